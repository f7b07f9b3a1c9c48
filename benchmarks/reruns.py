"""Cached reruns and drafting, as multiples of an empty doit run."""

import time

from benchmarks.measure import median
from tests.driver import BIN, ROOT

JSON_PAGE = """header('Content-Type: application/json'); $rows = [];
for ($i = 0; $i < 230; $i++) $rows[] = ['id' => $i, 'name' => md5("$_GET[n] $i"),
    'price' => $i + .25, 'tags' => ['a', 'b']];
echo json_encode(['_token' => md5(random_bytes(9)), 'rows' => $rows]);"""


def run(bench):
    for files, most in ((2_000, 4), (30_000, 8)):
        unchanged(bench, files, most)
    for kind in ("HTML", "JSON"):
        normalizer_added(bench, kind)
    drafting(bench)


def unchanged(bench, files, most):
    app = bench.app(f"files-{files}", files, answers=20)
    time.sleep(2)  # a file's hash is remembered once the file has stood still
    app.hop()
    bench.against_doit(f"nothing changed, {files:,} files: hopgate", median(app.hop), most)
    doit = median(lambda: app.run("hop:8.0", f"app={app.path}", command=[BIN / "doit"], cwd=ROOT))
    bench.against_doit(f"nothing changed, {files:,} files: doit", doit, most)


def normalizer_added(bench, kind):
    app = bench.app(kind, answers=1000, kilobytes=20)
    if kind == "JSON":
        app.php("index.php", JSON_PAGE)
    app.hop()

    def add(n):
        app.requests(*app.paths, normalize=["csrf", {"pattern": f"request-{n}-[0-9a-f]{{12}}"}])

    def rerun():
        assert not app.hop().started_php

    bench.against_doit(
        f"a normalizer added, 1,000 {kind} answers of 20 KB", median(rerun, before=add), 6
    )


def drafting(bench):
    app = bench.app("draft", answers=0)
    row = "<tr><td><?php echo htmlspecialchars($row['name']); ?></td></tr>\n"
    for n in range(5000):
        reads = "if (isset($_POST['name'])) { save($_POST['name'], $_GET['id']); }\n" * (n % 4 == 0)
        app.php(
            f"{'lib' if n % 2 else 'pages'}/d{n // 50}/p{n}.php",
            f"require 'db.php';\n{reads}?>\n{row * 50}",
        )
    app.settings = None

    def remove(_):
        for name in ("booster-replay.json", "replay.jsonnet", "hopgate.toml"):
            (app.path / name).unlink(missing_ok=True)

    bench.against_doit(
        "replay:init, 5,000 PHP files", median(lambda: app.run("replay:init"), 3, remove), 20
    )
