"""`hopgate proxy`, with real clients."""

import json
import os
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.proxy.authority import HASHED_NAME, Authority
from tests.driver import BIN, ROOT
from tests.origin import entry, har, origin

URL = "https://api.test/items"


def run(folder, *words, program="hopgate", cwd=None):
    command = [BIN / program, "proxy", "--ca-dir", folder / "ca", *words]
    done = subprocess.run(command, cwd=cwd or folder, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_curl_requests_and_chromium_work_through_it(proxy, chromium, scheme):
    page = {"mimeType": "text/html", "text": "<body><script src=/a.js></script>"}
    script = {"mimeType": "text/javascript", "text": "document.body.append('from the script')"}
    running = proxy(
        entry("https://site.test/", content=page), entry("https://site.test/a.js", content=script)
    )
    url = f"{scheme}://site.test/"
    assert running.ask(url).text == page["text"]
    curl = ["curl", "-sS", "--proxy", running.url, "--cacert", running.ca, url, url]
    assert subprocess.check_output(curl, text=True) == page["text"] * 2
    with chromium(proxy={"server": running.url}) as browser:
        tab = browser.new_page(ignore_https_errors=True)
        tab.goto(url)
        assert tab.inner_text("body") == "from the script"


def test_a_miss_is_a_504_and_never_reaches_the_server(proxy):
    running = proxy(entry(URL))
    with origin() as server:
        for url in (server.url, server.url.replace("http", "https")):
            reply = running.ask(url)
            assert (reply.status_code, reply.text.splitlines()[0]) == (504, "not in recording")
            assert reply.headers["Content-Type"].startswith("text/plain")
        assert server.connections == 0
    running.ask(URL)
    said = running.stop()
    assert f"[1 answered, 2 missed] 200 recorded GET {URL}" in said
    assert f"1 x GET {server.url}/" in said.partition("Missed:")[2]


def test_repeats_keep_their_order_under_concurrent_clients(proxy):
    running = proxy(*(entry("http://api.test/n", str(n)) for n in range(60)))
    with ThreadPoolExecutor(8) as pool:
        got = pool.map(lambda _: int(running.ask("http://api.test/n").text), range(64))
    assert sorted(got) == [*range(60), 59, 59, 59, 59]


def talk(port, *pieces):
    with socket.create_connection(("127.0.0.1", port), 10) as client:
        for piece in pieces:
            client.sendall(piece)
            time.sleep(0.05)
        client.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: client.recv(65536), b""))


def test_pipelined_chunked_and_expecting_requests(proxy):
    post = {"mimeType": "text/plain", "text": "abc"}
    running = proxy(
        entry("http://a.test/", "slow", timings={"wait": 100}),
        entry("http://a.test/", "x", "POST"),
        entry("http://a.test/", "fast", "POST", post=post),
        words=["--timing"],
    )
    chunked = (
        b"POST http://a.test/ HTTP/1.1\r\nTransfer-Encoding: "
        b"chunked\r\n\r\n1\r\na\r\n2\r\nbc\r\n0\r\n\r\n"
    )
    got = talk(running.port, b"GET http://a.test/ HTTP/1.1\r\n\r\n" + chunked)
    assert got.index(b"slow") < got.index(b"fast")
    head = b"POST http://a.test/ HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\n"
    assert talk(running.port, head, b"abc").startswith(b"HTTP/1.1 100")
    upgrade = (
        b"POST http://a.test/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: "
        b"3\r\n\r\nabc"
    )
    assert talk(running.port, upgrade).endswith(b"fast")


def test_websockets_grpc_other_protocols_and_distrust_are_misses(proxy):
    running = proxy(entry(URL), entry(URL, method="POST"))
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert running.ask(URL, headers=upgrade).status_code == 504
    assert running.ask(URL, "POST", headers={"Content-Type": "application/grpc"}).status_code == 504
    assert b"504" in talk(
        running.port, b"CONNECT git.test:22 HTTP/1.1\r\n\r\n", b"SSH-2.0-client\r\n"
    )
    assert subprocess.run(["curl", "-s", "--proxy", running.url, URL]).returncode == 60
    time.sleep(0.2)
    said = running.stop()
    assert "0 answered, 4 missed." in said
    assert "does not trust the proxy's CA" in said


def test_the_ca_is_made_once_and_its_key_is_private(tmp_path):
    first = Authority(tmp_path).certificate.read_bytes()
    assert Authority(tmp_path).certificate.read_bytes() == first
    assert (tmp_path / "ca-key.pem").stat().st_mode & 0o777 == 0o600
    hashed = subprocess.check_output(["openssl", "x509", "-hash", "-noout"], input=first).decode()
    assert f"{hashed.strip()}.0" == HASHED_NAME


def test_mock_rules_win_over_the_recording(proxy, tmp_path):
    def rule(action, **matcher):
        return {"name": "rule", "matcher": matcher, "action": action}

    rules = [
        rule({"type": "block"}) | {"enabled": False},
        rule(
            {
                "type": "mock",
                "status": 418,
                "headers": [["X", "1"]],
                "body": "aGk=",
                "base64": True,
            },
            methods=["get"],
            host="*.TEST",
            path="/it*",
            urlContains="mock",
        ),
        rule({"type": "block"}, path="/ads/*"),
        rule({"type": "delay", "ms": 1}, host="api.test"),
    ]
    (tmp_path / "m.json").write_text(json.dumps({"rules": rules}))
    running = proxy(entry(URL), entry(f"{URL}?mock"), words=["--mocks", "m.json"])
    mocked = running.ask(f"{URL}?mock")
    assert (mocked.status_code, mocked.headers["X"], mocked.text) == (418, "1", "hi")
    assert running.ask("http://x.test/ads/a/b").status_code == 502
    assert running.ask(URL).text == "ok"
    (tmp_path / "m.json").write_text(json.dumps([rule({"type": "rewrite", "to": "x"})]))
    assert '"rewrite" is not supported' in run(tmp_path, "--mocks", "m.json").stderr


def test_timing_waits_without_holding_up_other_requests(proxy):
    running = proxy(entry(f"{URL}/slow", timings={"wait": 600_000}), entry(URL), words=["--timing"])
    with socket.create_connection(("127.0.0.1", running.port)) as slow:
        slow.sendall(b"GET http://api.test/items/slow HTTP/1.1\r\n\r\n")
        assert running.ask(URL, timeout=30).text == "ok"
        with pytest.raises(BlockingIOError):
            slow.recv(1, socket.MSG_DONTWAIT)


def test_passthrough_verifies_the_servers_certificate(proxy, tmp_path, monkeypatch):
    theirs = Authority(tmp_path / "theirs")
    with origin(theirs.context("127.0.0.1")) as server:
        running = proxy(entry(URL), words=["--passthrough"])
        refused = running.ask(server.url)
        assert (refused.status_code, server.seen) == (502, [])
        assert "CERTIFICATE_VERIFY_FAILED" in refused.text
        assert running.ask(running.url).status_code == 502
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(theirs.certificate))
        assert proxy(entry(URL), words=["--passthrough"]).ask(server.url).text == "from the origin"


def test_what_is_recorded_has_no_secrets_and_still_replays(proxy, tmp_path):
    def sign_in(running, secret, user="ada"):
        headers = {
            "Authorization": f"Bearer {secret}",
            "Cookie": f"sid={secret}",
            "X-Api-Key": secret,
        }
        return running.ask(
            f"{server.url}/in?api_key={secret}&v=1",
            "POST",
            json={"u": user, "password": secret},
            headers=headers,
        )

    with origin() as server:
        running = proxy(words=["--passthrough", "--record", "new.har"])
        for user in ("ada", "bo"):
            body = json.dumps({"access_token": "s3cret", "name": user}).encode()
            server.reply = (
                200,
                [("Content-Type", "application/json"), ("Set-Cookie", "sid=s3cret; Path=/")],
                body,
            )
            assert sign_in(running, "s3cret", user).json()["access_token"] == "s3cret"
        assert server.seen[0][2]["Authorization"] == "Bearer s3cret"
        running.stop()
    text = (tmp_path / "new.har").read_text()
    assert "s3cret" not in text
    first = json.loads(text)["log"]["entries"][0]
    assert {"startedDateTime", "time", "request", "response", "cache", "timings"} <= first.keys()
    assert sign_in(proxy(words=["--har", "new.har"]), "another", "bo").json()["name"] == "bo"
    assert "exists already" in run(tmp_path, "--passthrough", "--record", "new.har").stderr


@pytest.mark.parametrize("program", ["hopgate", "doit"])
def test_a_command_runs_with_its_arguments_intact(tmp_path, program):
    (tmp_path / "r.har").write_text(har(entry(URL)))
    script = f"import requests, sys; print(requests.get('{URL}').text, sys.argv[1:])"
    words = [
        "--har",
        tmp_path / "r.har",
        "--fail-on-miss",
        "--",
        sys.executable,
        "-c",
        script,
        "a=b",
        "--help",
        "x y",
    ]
    done = run(tmp_path, *words, program=program, cwd=ROOT)
    assert (done.returncode, done.stdout) == (0, "ok ['a=b', '--help', 'x y']\n")


@pytest.mark.parametrize(
    ("flags", "own", "code"), [([], 0, 0), (["--fail-on-miss"], 0, 1), (["--fail-on-miss"], 7, 7)]
)
def test_exit_codes_with_a_miss(tmp_path, flags, own, code):
    (tmp_path / "r.har").write_text(har(entry(URL)))
    done = run(
        tmp_path, "--har", "r.har", *flags, "--", "sh", "-c", f"curl -s {URL}/none; exit {own}"
    )
    assert done.returncode == code
    assert f"1 x GET {URL}/none" in done.stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"<html>", "not valid JSON"),
        (b"{}", "is not a HAR"),
        (b"[" * 100_000, "nests deeper"),
        (har().encode("utf-16"), "UTF-8"),
        (har(entry(URL, status=0)).encode(), "1 cannot: it failed when it was recorded"),
    ],
    ids=range(5),
)
def test_a_wrong_file_is_explained_before_it_listens(tmp_path, content, said):
    (tmp_path / "r.har").write_bytes(content)
    done = run(tmp_path, "--har", "r.har")
    assert (done.returncode, "Listening" in done.stderr) == (2, False)
    assert said in done.stderr


def test_a_har_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "r.har").touch()
    os.truncate(tmp_path / "r.har", 2 << 30)
    assert "limit of 1,024 MB" in run(tmp_path, "--har", "r.har").stderr


def test_text_from_a_client_cannot_drive_the_terminal(proxy):
    running = proxy(entry("https://api.test/\x1b[2Jx"))
    running.ask(URL)
    assert "\x1b" not in running.stop()


def test_a_strict_tls_client_accepts_its_certificates(proxy):
    running = proxy(entry(URL))
    context = ssl.create_default_context(cafile=running.ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with socket.create_connection(("127.0.0.1", running.port)) as client:
        client.sendall(b"CONNECT api.test:443 HTTP/1.1\r\n\r\n")
        client.recv(100)
        with context.wrap_socket(client, server_hostname="api.test") as tls:
            tls.sendall(b"GET /items HTTP/1.1\r\nHost: api.test\r\n\r\n")
            assert tls.recv(1000).endswith(b"\r\n\r\nok")


def test_a_mock_rule_with_a_mistyped_method_is_refused(tmp_path):
    rule = {"matcher": {"methods": ["GET, POST"]}, "action": {"type": "block"}}
    (tmp_path / "m.json").write_text(json.dumps([rule]))
    assert "is not an HTTP method" in run(tmp_path, "--mocks", "m.json").stderr
