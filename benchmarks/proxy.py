"""One HAR of 10,000 entries and 16 keep-alive connections, beside mitmproxy's server replay."""

import json
import random
import re
import selectors
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.driver import BIN, ROOT, eventually

ENTRIES, CONNECTIONS, SECONDS = 10_000, 16, 5
HOST = "api.test"


def target(n):
    return f"/items/{n}?page={n % 7}&sort=name"


def scheme(n):
    return "https" if n % 2 else "http"


def write_har(path, entries, size):
    with path.open("w") as file:
        file.write(
            '{"log": {"version": "1.2", "creator": {"name": "bench", "version": "1"}, "entries": ['
        )
        for n in range(entries):
            common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1, "bodySize": -1}
            headers = [
                {"name": "Content-Type", "value": "application/json"},
                {"name": "ETag", "value": f'"{n}"'},
            ]
            body = json.dumps({"id": n, "text": "lorem ipsum " * (size // 12), "end": "END"})
            entry = {
                "startedDateTime": "2024-01-01T00:00:00.000Z",
                "time": 20,
                "timings": {"send": 1, "wait": 18, "receive": 1},
                "request": {
                    "method": "GET",
                    "url": f"{scheme(n)}://{HOST}{target(n)}",
                    "headers": [],
                    **common,
                },
                "response": {
                    "status": 200,
                    "statusText": "OK",
                    "headers": [*headers, {"name": "Content-Length", "value": str(len(body))}],
                    **common,
                },
            }
            entry["response"]["content"] = {
                "mimeType": "application/json",
                "size": len(body),
                "text": body,
            }
            file.write(("," if n else "") + json.dumps(entry))
        file.write("]}}")


def connect(port, tls):
    link = socket.create_connection(("127.0.0.1", port), 120)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not tls:
        return link
    link.sendall(f"CONNECT {HOST}:443 HTTP/1.1\r\nHost: {HOST}:443\r\n\r\n".encode())
    link.recv(1000)
    return ssl._create_unverified_context().wrap_socket(link, server_hostname=HOST)


def message(n):
    return (
        f"GET {'' if n % 2 else f'http://{HOST}'}{target(n)} HTTP/1.1\r\nHost: {HOST}\r\nAccept: "
        "*/*\r\n\r\n"
    ).encode()


def receive(link):
    data = b""
    while not data.endswith(b'"END"}'):
        data += link.recv(1 << 16)
        assert data.startswith(b"HTTP/1.1 200"), data[:200]


def requests_a_second(port, tls):
    order = [message(n) for n in random.Random(1).sample(range(tls, ENTRIES, 2), ENTRIES // 2)]
    with selectors.DefaultSelector() as ready:
        for n in range(CONNECTIONS):
            ready.register(link := connect(port, tls), selectors.EVENT_READ)
            link.sendall(order[n])
        done, began = 0, time.perf_counter()
        while time.perf_counter() - began < SECONDS:
            for key, _ in ready.select(1):
                receive(key.fileobj)
                done += 1
                key.fileobj.sendall(order[done % len(order)])
        seconds = time.perf_counter() - began
        for key in ready.get_map().values():
            key.fileobj.close()
    return done / seconds


@contextmanager
def started(command):
    """Yields the port, the seconds until its first answer, and a function for its peak memory."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0, 300)
            with connect(port, False) as link:
                link.sendall(message(0))
                receive(link)
            status = Path(f"/proc/{process.pid}/status")
            yield (
                port,
                time.perf_counter() - began,
                lambda: int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1024,
            )
        finally:
            process.kill()


def run(bench):
    write_har(har := bench.folder / "bench.har", ENTRIES, 2000)
    ours = [BIN / "hopgate", "proxy", "--har", har, "--ca-dir", bench.folder / "ca", "--port"]
    # It must answer from the HAR alone, and never open a connection.
    options = [
        "server_replay_reuse=true",
        "server_replay_extra=kill",
        "connection_strategy=lazy",
        "upstream_cert=false",
        f"confdir={bench.folder}",
    ]
    theirs = [
        ROOT / ".venv-bench/bin/mitmdump",
        "-q",
        "--server-replay",
        har,
        *(f"--set={each}" for each in options),
        "--listen-host=127.0.0.1",
        "-p",
    ]
    results = []
    for command in (ours, theirs):
        with started(command) as (port, seconds, peak):
            results.append(
                (requests_a_second(port, False), requests_a_second(port, True), seconds, peak())
            )
    goals = {
        "requests a second over HTTP": {"least": 10},
        "requests a second over HTTPS": {"least": 10},
    }
    goals |= {"seconds until ready": {"most": 0.25}, "peak memory in MB": {"most": 1}}
    for (what, goal), a, b in zip(goals.items(), *results, strict=True):
        bench.show(f"{what}, hopgate / mitmproxy", a / b, note=f"{a:,.1f} / {b:,.1f}", **goal)
    write_har(har, ENTRIES, 52_000)
    with started(ours) as (_, seconds, peak):
        bench.show(
            f"a HAR of {har.stat().st_size >> 20} MB is ready in",
            seconds,
            " s",
            note=f"{peak():,.0f} MB at the peak",
        )
