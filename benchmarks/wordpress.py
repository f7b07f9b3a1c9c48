"""320 WordPress requests on PHP 8.2 in Docker, three ways."""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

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
PATHS = ([f"/?p={n}" for n in range(4, 34)] + KINDS) * 8
BARE_CLIENT = """
import socket, sys
for path in sys.argv[1:]:
    with socket.create_connection(("127.0.0.1", 8765)) as link:
        link.sendall(f"GET {path} HTTP/1.1\\r\\nHost: 127.0.0.1:8765\\r\\n\\r\\n".encode())
        assert b"".join(iter(lambda: link.recv(1 << 16), b""))[9:12] == b"200"
"""
CURL_AND_DIFF = (
    'mkdir -p old new; n=0; for path; do n=$((n + 1)); curl -si "http://127.0.0.1:8765$path" >'
    "new/$n; done; diff -r old new >/dev/null; cp new/* old"
)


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


def run(bench):
    app = App(bench.folder / "wordpress").use_docker()
    apps.wordpress(app.path)
    app.requests(
        *({"path": path, "expect": 200} for path in PATHS),
        serve=apps.SERVE,
        normalize=[{"pattern": r'"nonce":"\K\w{10}'}],
    )
    app.hop()
    ways = {
        "hopgate's uncached hop": lambda: gated(app),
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
        net.append(
            statistics.median(
                total - apart["services"] - apart["setup"] for total, apart in results
            )
        )
        database, seeding = (
            statistics.median(apart[key] for _, apart in results) for key in ("services", "setup")
        )
        bench.show(
            name, net[-1], " s", note=f"+ database {database:.1f} s, seeding {seeding:.1f} s"
        )
    bench.show("plain / hopgate", net[1] / net[0], least=3)
    bench.show("hopgate / floor", net[0] / net[2], most=1.3)
