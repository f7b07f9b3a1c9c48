"""320 WordPress requests on PHP 8.2 in Docker, ten of which post a comment."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.measure import timed
from tests.debian import apps
from tests.driver import App, eventually

ROUNDS = 3
KINDS = [
    "/",
    "/?feed=rss2",
    "/?cat=1",
    "/?tag=tag1",
    "/?s=number",
    "/?paged=2",
    "/?m=202003",
    "/wp-login.php",
    "/?rest_route=/wp/v2/posts",
    "/?author=1",
]
COMMENTS = "/wp-comments-post.php"
# What is no path is the body of a comment's form.
PATHS = [
    f"comment_post_ID=5&author=A&email=a%40example.test&comment=Number+{n}" if n % 32 == 3 else path
    for n, path in enumerate(([f"/?p={n}" for n in range(4, 34)] + KINDS) * 8)
]
PATHS[-1] = "/wp-links-opml.php"
FORM = "application/x-www-form-urlencoded"
BARE_CLIENT = f"""
import socket, sys
for word in sys.argv[1:]:
    line, body = ("GET " + word, "") if word[0] == "/" else ("POST {COMMENTS}", word)
    more = f"Content-Type: {FORM}\\r\\nContent-Length: {{len(body)}}\\r\\n" if body else ""
    with socket.create_connection(("127.0.0.1", 8765)) as link:
        head = f"{{line}} HTTP/1.1\\r\\nHost: 127.0.0.1:8765\\r\\n{{more}}\\r\\n"
        link.sendall((head + body).encode())
        assert b"".join(iter(lambda: link.recv(1 << 16), b""))[9:12] in (b"200", b"302")
"""
CURL_AND_DIFF = f"""mkdir -p old new; n=0; at=http://127.0.0.1:8765
for word; do
    n=$((n + 1))
    case $word in /*) curl -si "$at$word" ;; *) curl -si -d "$word" $at{COMMENTS} ;; esac >new/$n
done
diff -r old new >/dev/null; cp new/* old"""
# WordPress takes one comment in 15 seconds from an address.
NO_FLOOD_CHECK = "add_filter('wp_is_comment_flood', '__return_false', 99);"


def docker(*words):
    return subprocess.run(
        ["docker", *words], check=True, capture_output=True, text=True
    ).stdout.strip()


def by_hand(app, opcache, client):
    """The seconds in all, and of those the database's start and the seeding."""
    name, apart = f"hopgate-bench-{os.getpid()}", {}

    def work():
        with ExitStack() as undo:
            docker("network", "create", "--internal", name)
            undo.callback(docker, "network", "rm", name)
            database = docker(
                "run", "-d", "--network", name, "--network-alias", "db", apps.DATABASE["image"]
            )
            undo.callback(docker, "rm", "-f", database)
            php = docker(
                "run",
                "-d",
                "--network",
                name,
                "-v",
                f"{app.path}:/app",
                "-w",
                "/app",
                "hopgate-test-php:8.2",
                "sleep",
                "999",
            )
            undo.callback(docker, "rm", "-f", php)
            wait = "while (!@fsockopen('db', 3306)) usleep(50000);"
            apart["services"] = timed(lambda: docker("exec", php, "php", "-r", wait))
            apart["setup"] = timed(lambda: docker("exec", php, "php", "seed.php"))
            docker(
                "exec",
                "-d",
                php,
                "php",
                "-d",
                f"opcache.enable={opcache}",
                "-q",
                "-S",
                "127.0.0.1:8765",
            )
            pid = json.loads(docker("inspect", php))[0]["State"]["Pid"]
            eventually(lambda: f":{8765:X} " in Path(f"/proc/{pid}/net/tcp").read_text())
            subprocess.run(
                ["nsenter", "-t", str(pid), "-n", *client, *PATHS], check=True, cwd=app.home
            )

    return timed(work), apart


def gated(app):
    app.run("forget", "hop:8.2")
    return timed(app.hop), app.report()["seconds"]


def made(folder, fresh):
    app = App(folder).use_docker()
    apps.wordpress(app.path)
    app.php("wp-content/mu-plugins/bench.php", NO_FLOOD_CHECK)
    posting = {"method": "POST", "path": COMMENTS, "headers": {"Content-Type": FORM}, "expect": 302}
    every = [{"path": w, "expect": 200} if w[0] == "/" else posting | {"body": w} for w in PATHS]
    # The first request fills WordPress's caches, as a sign-in would.
    sequences = [{"name": "first", "requests": every[:1] if fresh else every}]
    for start in range(1, len(every), 8) if fresh else ():
        sequences.append({"after": "first", "fresh": True, "requests": every[start : start + 8]})
    tokens = {"pattern": r'"nonce":"\K\w{10}|moderation-hash=\K\w{32}', "in": "all"}
    app.requests(sequences=sequences, serve=apps.SERVE, normalize=[tokens])
    app.hop()
    return app


def after_a_fix(app):
    """The seconds until `only=red` has its answer, and those of the whole hop."""
    page = app.path / PATHS[-1][1:]
    page.write_text((mended := page.read_text()) + "broken")
    whole = timed(lambda: app.hop(code=1))
    page.write_text(mended)
    began, process = time.perf_counter(), app.start("hop:8.2", "only=red")
    assert "passes now" in process.stdout.readline()
    answered = time.perf_counter() - began
    process.communicate()
    return answered, whole


def run(bench):
    app, one = made(bench.folder / "fresh", True), made(bench.folder / "plain", False)
    ways = {
        "hopgate's uncached hop, 41 fresh sequences": lambda: gated(app),
        "hopgate's uncached hop, one plain sequence": lambda: gated(one),
        "plain: php -S without opcache, curl, diff": lambda: by_hand(
            app, 0, ["sh", "-c", CURL_AND_DIFF, "sh"]
        ),
        "floor: php -S with opcache, a bare client": lambda: by_hand(
            app, 1, [sys.executable, "-c", BARE_CLIENT]
        ),
    }
    rounds = [[way() for way in ways.values()] for _ in range(ROUNDS)]
    net = []
    for name, results in zip(ways, zip(*rounds, strict=True), strict=True):
        net.append(median(total - apart["services"] - apart["setup"] for total, apart in results))
        database, seeding = (median(a[key] for _, a in results) for key in ("services", "setup"))
        bench.show(
            name, net[-1], " s", note=f"+ database {database:.1f} s, seeding {seeding:.1f} s"
        )
    fresh, in_one, plain, floor = net
    bench.show("plain / fresh sequences", plain / fresh, least=5)
    bench.show("fresh sequences / floor", fresh / floor, most=1)
    bench.show("one plain sequence / floor", in_one / floor, most=1.3)
    longest = median(results[0][1]["longest_rewind"] for results in rounds)
    bench.show("the longest way back to the snapshot", longest * 1000, " ms", most=100)
    hop, learning = median(each[0][0] for each in rounds), timed(lambda: app.run("replay:learn"))
    bench.show("replay:learn / hop", learning / hop, most=4, note=f"{learning:6.2f} s")
    answered, whole = after_a_fix(app)
    bench.show("only=red / the whole hop", answered / whole, most=0.25, note=f"{answered:6.2f} s")
    for each in (app, one):
        each.run("clean")
