"""Every task once, as multiples of an empty doit run: small and large, in both runtimes."""

import time

from benchmarks.measure import timed
from tests.driver import BIN, ON_OLD, ROOT

SIZES = {"small": (10, 10), "large": (5_000, 1_000)}


def run(bench):
    rows = {}
    for runtime in ("native", "docker"):
        for size, (files, answers) in SIZES.items():
            app = bench.app(
                f"{runtime}-{size}", files, answers, 20, serve={"setup": "touch /tmp/seeded"}
            )
            for what, seconds in each_task(app.use_docker() if runtime == "docker" else app):
                rows.setdefault(what, []).append(seconds)
    unit = bench.empty_doit
    print(f"{'':<34}{'native':>9}{'(large)':>9}{'docker':>9}{'(large)':>9}")
    for what, seconds in rows.items():
        print(f"{what:<34}" + "".join(f"{each / unit:9.1f}" for each in seconds))

    app = bench.app("unlike")
    app.page(
        f"for ($i = 0; $i < 50000; $i++) echo '<p>', md5($i . (int) {ON_OLD}), "
        "$_GET ? '</p>' : \"</p>\\n\";"
    )
    app.requests("/", "/?one-line")
    app.run("answers:8.0")
    bench.against_doit("comparing two pairs of unlike 2 MB pages", timed(lambda: app.hop(code=1)))


def each_task(app):
    def took(*words, code=0, **options):
        return timed(lambda: app.run(*words, code=code, **options))

    new, page = app.new, (app.path / "index.php").read_text()
    time.sleep(2)
    for task in (
        "replay:requests",
        "replay:baseline",
        *(f"{step}:{new}" for step in ("install", "setup", "answers", "compare")),
    ):
        yield task.replace(new, "X.Y"), took(task)
    yield "hop, cached", took(f"hop:{new}")
    yield (
        "hop, cached, through doit",
        took(f"hop:{new}", f"app={app.path}", command=[BIN / "doit"], cwd=ROOT),
    )
    yield "list -s", took("list", "-s")
    yield "replay:record", took("replay:record")
    yield "replay:check", took("replay:check", "--php", new)
    app.write("index.php", page + "// edited")
    yield "hop after an edit, green", took(f"hop:{new}")
    app.write("index.php", page + "echo 'changed';")
    yield "hop after an edit, all red", took(f"hop:{new}", code=1)
    yield (
        "replay:accept",
        took("replay:accept", "--php", new, "--groups", "1", "--reason", "timing"),
    )
    yield "replay:repin", took("replay:repin")
    yield "replay:learn", took("replay:learn")
    yield "replay:init --crawl", took("replay:init", "--crawl")
    yield "clean", took("clean")
