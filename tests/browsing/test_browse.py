import json
import re
import signal
import socket
from contextlib import contextmanager

import pytest
import requests

from pipeline.explore.disguise import readdressed
from pipeline.explore.doorway import is_own_tab
from pipeline.sandbox.origin import Origin

URL = "https://www.shop.test"
SHOP = r"""
session_start(['cookie_secure' => true, 'cookie_domain' => '.shop.test']);
if (empty($_SERVER['HTTPS']) || $_SERVER['HTTP_HOST'] !== 'www.shop.test') exit('wrong address');
$_SESSION['t'] = $_SESSION['t'] ?? base64_encode(random_bytes(24)) . '&';
if ($_POST) {
    if ($_POST['t'] !== $_SESSION['t'] || $_POST['pass'] !== 'w0rd-w0rd') exit('refused');
    $_SESSION['got'] = bin2hex(file_get_contents($_FILES['f']['tmp_name'])) . " $_POST[back]";
    exit(header('Location: https://www.shop.test/?done', true, 303));
}
echo '<a href="https://www.shop.test/next">PHP ', PHP_MAJOR_VERSION, '</a> ',
    bin2hex(@$_SESSION['got']),
    '<input type=hidden name=t value="', htmlspecialchars($_SESSION['t']), '">', @$_COOKIE['other'];
"""
GOT = b"89ff00 https://www.shop.test/cart".hex()


@contextmanager
def browsing(app, *words):
    process = app.start("replay:browse", "--port", "0", *words)
    try:
        lines = iter(process.stdout.readline, "")
        said = next((line for line in lines if " is at " in line), None)
        assert said, process.communicate()
        with requests.Session() as client:
            client.trust_env = False
            yield client, said.split()[-1]
    finally:
        process.send_signal(signal.SIGINT)
        said = "".join(process.communicate(timeout=60))
    assert process.returncode == 0, said
    assert "w0rd" not in said


def test_a_visit_is_recorded_replays_and_can_be_taken_up_again_on_the_new_php(app):
    app.php("index.php", SHOP)
    app.write("style.css", "a {}")
    app.requests(serve={"url": URL})
    with browsing(app, "--record", "upload") as (client, address):
        client.cookies["other"] = "of-another-port"
        page = client.get(address).text
        assert f'<a href="{address}next">PHP 7' in page
        assert "another-port" not in page
        assert client.get(f"{address}style.css").text == "a {}"
        token = re.search('value="(.*)amp;', page)[1]
        form = {"t": token, "pass": "w0rd-w0rd", "back": f"{address}cart"}
        done = client.post(address, form, files={"f": ("a.png", b"\x89\xff\x00")})
        assert (done.url, GOT in done.text) == (f"{address}?done", True)
        foreign = client.get(f"{address}?foreign", headers={"Origin": "http://evil.test"})
        assert foreign.status_code == 403
        # The app is not locked meanwhile.
        app.run("replay:requests", code=None)
    draft = (app.path / "booster-replay.browse.jsonnet").read_text()
    assert not re.search(r"style\.css|foreign|127\.0\.0\.1", draft)
    app.write("booster-replay.json", json.dumps({"serve": {"url": URL}, "normalize": [TOKEN]}))
    app.baseline()
    assert GOT in app.bodies()[2]
    with browsing(app, "--php", "8.0", "--request", "3") as (client, address):
        assert address.endswith("/?done")
        page = client.get(address)
        assert ("PHP 8" in page.text, GOT in page.text, "PHPSESSID" in page.cookies) == (True,) * 3
    app.assert_nothing_runs()


TOKEN = {"pattern": 'value="[^"]+"', "replace": "TOKEN"}


def test_bad_options_are_refused_before_anything_starts(app):
    app.page("")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, said in (
            (["--port", str(taken.getsockname()[1])], "Choose another with --port"),
            (["--port", "70000"], "is no port"),
            (["--request", "2"], "has 1 request"),
            (["--request", "1", "--record", "x"], "Drop --request or --record"),
        ):
            assert said in app.run("replay:browse", *words, code=2).text


@pytest.mark.parametrize(
    ("headers", "is_let_in"),
    [
        ({}, True),
        ({"host": "localhost:9", "sec-fetch-site": "none"}, True),
        ({"sec-fetch-site": "same-origin", "origin": "null"}, True),
        ({"referer": "http://127.0.0.1:9/a"}, True),
        ({"host": "rebound.test:9", "sec-fetch-site": "same-origin"}, False),
        ({"sec-fetch-site": "cross-site"}, False),
        ({"sec-fetch-site": "same-site"}, False),
        ({"origin": "http://127.0.0.1:90"}, False),
        ({"origin": "null"}, False),
    ],
)
def test_only_the_users_own_tab_is_let_in(headers, is_let_in):
    assert is_own_tab(9, list(({"host": "127.0.0.1:9"} | headers).items())) is is_let_in


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("https://www.shop.test/a http://www.shop.test", "http://127.0.0.1:9/a http://127.0.0.1:9"),
        ("src=//www.shop.test:443/a", "src=//127.0.0.1:9/a"),
        (r"https:\/\/www.shop.test\/a", r"http:\/\/127.0.0.1:9\/a"),
        ("to=https%3A%2F%2Fwww.shop.test%2Fa", "to=http%3A%2F%2F127.0.0.1%3A9%2Fa"),
        ("//www.shop.test.org //www.shop.test:81 a@www.shop.test", None),
    ],
)
def test_the_apps_address_is_replaced_however_it_is_spelled(text, moved):
    found = readdressed(text.encode(), Origin(URL), Origin("http://127.0.0.1:9"))
    assert found.decode() == (moved or text)
