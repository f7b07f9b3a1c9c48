"""The app's outbound calls, answered inside the sandbox."""

import json
import sys
from pathlib import Path

import pytest
import requests.certs

from tests.debian import apps
from tests.driver import ON_OLD
from tests.origin import entry, har, origin

OUTBOUND = {"outbound": {"har": "calls.har"}}


def test_calls_are_answered_with_no_change_to_the_app_and_from_the_top(either):
    either.write(
        "calls.har",
        har(
            entry("https://api.test/n", "1"),
            entry("https://api.test/n", "2"),
            entry("http://old.test:9001/", "plain"),
        ),
    )
    code = (
        "echo file_get_contents('https://api.test/n'), file_get_contents('http://old.test:9001/');"
    )
    either.php("index.php", code)
    either.requests(
        "/", "/", "/", serve=OUTBOUND | {"setup": "php index.php", "clock": "1999-01-01"}
    )
    either.hop()
    assert [body.partition("\n")[0] for body in either.bodies()] == ["1plain", "2plain", "2plain"]
    assert "call: GET https://api.test/n" in either.transcript()
    either.write(
        "calls.har", har(entry("https://api.test/n", "9"), entry("http://old.test:9001/", ""))
    )
    assert "recorded" in either.hop().out


def test_a_hop_that_changes_only_what_the_app_sends_goes_red(either):
    either.write("calls.har", har(entry("https://pay.test/charge?at=1", method="POST")))
    either.page(
        f"""$body = json_encode(['at' => random_int(1, 1 << 30), 'php' => PHP_VERSION,
            'paid' => $_GET && {ON_OLD}]);
        $post = ['method' => 'POST', 'header' => 'Content-Type: application/json',
            'content' => $body];
        echo file_get_contents('https://pay.test/charge?at=' . random_int(1, 1 << 30),
            false, stream_context_create(['http' => $post]));"""
    )
    either.requests("/", "/?x", serve={"outbound": {"har": "calls.har", "ignore": ["at"]}})
    assert '+     "paid": false' in either.hop(code=1).out
    assert either.differing() == [2]


def test_with_no_recording_a_call_is_listed_and_fails_alike(app):
    app.page("var_dump(@file_get_contents('https://nowhere.test/x'), @fsockopen('db.test', 3306));")
    said = app.hop().out
    assert "GET https://nowhere.test/x, LOOKUP db.test" in said


def test_a_call_that_the_app_does_not_wait_for_stays_with_its_request(app):
    app.php(
        "index.php",
        "if ($_GET) fwrite(fsockopen('hook.test', 80), \"GET /ping HTTP/1.1\\r\\nHost: "
        'hook.test\\r\\n\\r\\n");',
    )
    app.requests(*["/?go", "/"] * 20)
    app.hop()
    assert [call["number"] for call in app.report()["outbound"]] == list(range(1, 40, 2))


def test_with_a_recording_a_miss_refuses_the_baseline_unless_allowed(app):
    app.write("calls.har", har(entry("https://api.test/a")))
    app.write(
        "mocks.json",
        json.dumps(
            [
                {
                    "matcher": {"path": "/m"},
                    "action": {"type": "mock", "body": "mocked", "delayMs": 5},
                }
            ]
        ),
    )
    app.page(
        "echo @file_get_contents('https://api.test/b'), file_get_contents('https://api.test/m');"
    )
    app.requests("/", serve={"outbound": {"har": "calls.har", "mocks": "mocks.json"}})
    assert "Nearest: GET https://api.test/a" in app.baseline(code=1).out
    app.requests(
        "/", serve={"outbound": {"har": "calls.har", "mocks": "mocks.json", "allow_misses": True}}
    )
    app.hop()
    assert app.bodies()[0].startswith("mocked")


def test_recording_lets_only_the_named_hosts_through_and_keeps_no_secret(either):
    with origin() as allowed, origin() as other:
        either.page(
            f"echo file_get_contents('{allowed.url}/?api_key=' . 'k3y' . 'k3y'), "
            f"@file_get_contents('{other.url}');",
            serve=OUTBOUND,
        )
        assert "replay:outbound" in either.baseline(code=2).err
        either.run("replay:outbound", "--hosts", f"127.0.0.1:{allowed.port}")
        either.run("replay:record")
        either.run("replay:check", "--php", either.new)
        assert (allowed.connections, other.connections) == (1, 0)
    assert either.bodies()[0].startswith("from the origin")
    assert not any(
        "k3yk3y" in (either.path / name).read_text()
        for name in ("calls.har", "hopgate.recording.json")
    )


SOAP = '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body><r><v>soap</v></r></e:Body></e:Envelope>'
CLIENTS = {
    "curl": "$c = curl_init('https://api.test/'); curl_exec($c);",
    "curl with a CA bundle of its own": "$c = curl_init('https://api.test/'); curl_setopt($c, "
    "CURLOPT_CAINFO, "
    "'/app/own.pem'); "
    "curl_exec($c);",
    "streams with a CA bundle of their own": "readfile('https://api.test/', false, "
    "stream_context_create(['ssl' => "
    "['cafile' => "
    "'/app/own.pem']]));",
    "SoapClient": "echo str_replace('soap', 'ok', (new SoapClient(null, "
    "['location' => 'https://api.test/soap', 'uri' => 'urn:x']))->ask());",
    "Guzzle": "require '/usr/share/php/GuzzleHttp/autoload.php'; echo (new GuzzleHttp\\Client())->get('https://api.test/')->getBody();",
}


@pytest.mark.parametrize("runtime", ["native", "docker"])
def test_each_kind_of_client(app, request, runtime):

    app.new, names = (
        "8.5",
        [name for name in CLIENTS if name not in ("Guzzle", "curl with a CA bundle of its own")],
    )
    if runtime == "docker":
        app, names = request.getfixturevalue("docker_app"), list(CLIENTS)
    app.settings["from"] = app.new
    app.write("own.pem", Path(requests.certs.where()).read_bytes())
    soap = entry(
        "https://api.test/soap", method="POST", content={"mimeType": "text/xml", "text": SOAP}
    )
    app.write("calls.har", har(entry("https://api.test/"), soap))
    for number, name in enumerate(names):
        app.php(f"{number}.php", CLIENTS[name])
    app.requests(
        *(f"/{number}.php" for number in range(len(names))),
        serve=OUTBOUND,
        allow_weak_baseline=True,
    )
    app.hop()
    assert dict(zip(names, (body[:2] for body in app.bodies()), strict=True)) == dict.fromkeys(
        names, "ok"
    )


def test_a_phpcas_sign_in_passes_against_a_recorded_exchange(docker_app):
    app = docker_app
    apps.extract("/usr/share/php/CAS", app.path / "lib/CAS")
    apps.extract("/usr/share/php/Psr", app.path / "lib/Psr")
    app.php(
        "index.php",
        """set_include_path(__DIR__ . '/lib'); require 'Psr/Log/autoload.php';
            require 'CAS/source/CAS.php';
        phpCAS::client(CAS_VERSION_2_0, 'cas.test', 443, '/cas', 'http://127.0.0.1:8765');
        phpCAS::setCasServerCACert('/etc/ssl/certs/ca-certificates.crt');
        phpCAS::forceAuthentication(); echo 'Hello ', phpCAS::getUser();""",
    )
    success = "<cas:serviceResponse xmlns:cas='http://www.yale.edu/tp/cas'><cas:authenticationSuccess><cas:user>student</cas:user></cas:authenticationSuccess></cas:serviceResponse>"
    app.write(
        "calls.har",
        har(
            entry(
                "https://cas.test/cas/serviceValidate?service=http://127.0.0.1:8765/&ticket=ST-1",
                success,
            )
        ),
    )
    app.requests(
        {"path": "/", "expect": 302},
        "/?ticket=ST-1",
        {"path": "/", "expect": {"contains": "Hello student"}},
        serve=OUTBOUND,
    )
    app.hop()
    assert app.report()["outbound"][0]["outcome"] == "recorded"


def test_the_headers_that_the_app_sends_are_compared_and_its_credentials_are_not_shown(either):
    either.php(
        "index.php",
        f"""$lines = ['Content-Type: ' . ($_GET['n'] == 1 && {ON_OLD} ? 'text/a' : 'text/b'),
            'Authorization: Bearer k3y' . ($_GET['n'] == 2 && {ON_OLD} ? 'one' : 'two'),
            'User-Agent: PHP/' . PHP_MAJOR_VERSION, 'X-Try: ' . random_int(1, 1 << 30)];
        $post = ['http' => ['method' => 'POST', 'header' => $lines, 'content' => 'x']];
        @file_get_contents('https://api.test/', false, stream_context_create($post));""",
    )
    either.requests("/?n=1", "/?n=2", "/?n=3", serve={"outbound": {"ignore": ["X-Try"]}})
    assert "+ content-type: text/b" in either.hop(code=1).out
    assert either.differing() == [1, 2]
    assert not any(b"k3yone" in path.read_bytes() for path in either.out.iterdir())


def test_a_sandbox_that_may_not_take_calls_serves_only_an_app_that_makes_none(app):
    """As under an AppArmor profile that denies capabilities."""
    code = """from pipeline import cli
from pipeline.runtime import bubblewrap
bubblewrap._ISOLATION += ("--cap-drop", "CAP_NET_BIND_SERVICE")
exit(cli.main())"""
    command = [sys.executable, "-c", code]
    app.page("$_GET && readfile('http://api.test/');")
    app.run("hop:8.0", command=command)
    app.requests("/?call")
    assert "runtime=docker" in app.run("hop:8.0", command=command, code=2).err
