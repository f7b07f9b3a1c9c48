"""No value of .env, serve.env or a credential header reaches a file that is made to be shared."""

import base64
import hashlib
import json
import shutil

import pytest

from tests.driver import ON_OLD

ENV = """\ufeffHOOK=https://hooks.test/services/T0/k3yhook1234567\r
export SMS='sunshine1' # a comment\r
ODD="k3y a/b&c"\r
DSN=mysql://shop:k3ydsn@db/shop\r
APP_ENV=production\r
DB_PASSWORD=password\r
"""
PAGE = """$n = (int) ON_OLD; $sms = trim(explode("'", file_get_contents('.env'))[1]);
$k = 'k3' . 'y'; $odd = "$k a/b&c"; $sent = $_SERVER['HTTP_X_API_KEY'];
function call($url, $header = '') {
    file_get_contents($url, false, stream_context_create(['http' => ['header' => $header]]));
}
echo "production password $n {$k}bearer99 $sent ", getenv('MORE'), " {$k}dsn\\n";
echo json_encode($odd), htmlspecialchars($odd), base64_encode($odd);
call("https://hooks.test/services/T0/{$k}hook1234567");
call("http://sms.test/$sms/send?n=$n&a=" . urlencode($odd), "Authorization: Bearer {$k}bearer99");
header("X-Auth-Token: {$k}answer77"); setcookie('c', $sms);
mail('a@b.invalid', $sms, base64_encode("Use $odd now"), 'Content-Transfer-Encoding: base64');
file_put_contents("$sms.txt", "$n $odd"); $n || trigger_error($sms, E_USER_ERROR); // sunshine1"""


@pytest.fixture
def leaky(app):
    app.write(".env", ENV)
    app.php("index.php", "ob_start();" + PAGE.replace("ON_OLD", ON_OLD))
    request = {"path": "/?k=k3yserve1", "headers": {"X-Api-Key": "k3yrequest1"}}
    app.requests(request, serve={"env": {"MORE": "k3yserve1"}})
    app.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(app.out / "summary.md")}
    return app


def assert_no_leak(app):
    shared = [*app.out.iterdir(), *app.path.glob("hopgate.*")]
    for path in shared:
        text = path.read_text()
        assert not any(word in text for word in ("k3y", "sunshine1", "azN5", "VXNlIGsz")), (
            path,
            text,
        )


def test_reports_the_recording_and_acceptances_hold_none(leaky):
    leaky.run("replay:record")
    assert_no_leak(leaky)
    assert "sms.test/HIDDEN_SMS/send" in leaky.transcript()
    assert "production password 1" in leaky.transcript()
    leaky.hop(code=1)
    leaky.run("replay:accept", "--php=8.0", "--requests=1", "--reason=fine", "hop:8.0")
    assert_no_leak(leaky)
    shutil.rmtree(leaky.state)
    assert "1 difference accepted" in leaky.run("replay:check", "--php=8.0").out
    assert_no_leak(leaky)


@pytest.mark.parametrize("task", [["hop:7.4"], ["replay:check", "--php=7.4"]])
def test_a_changed_secret_is_a_difference_and_an_unused_one_is_not(leaky, task):
    leaky.run("replay:record")
    leaky.write(".env", ENV + "NEW=production password\nOTHER=k3yunused\n")
    leaky.run(*task)
    leaky.write(".env", ENV.replace("sunshine1", "sunshine2"))
    assert "A secret has another value" in leaky.run(*task, code=1).out
    assert_no_leak(leaky)


def test_a_failing_commands_output_holds_none(leaky):
    leaky.settings["test"] = "cat .env; false"
    leaky.hop(code=1)
    assert "HIDDEN_SMS" in leaky.report()["failure"]
    assert_no_leak(leaky)


def test_what_stands_for_a_password_in_the_source_is_salted(app):
    app.page("@file_get_contents('http://sms.test/?password=sunshine' . 1);")
    found = set()
    for _ in range(2):
        app.write("salt", str(found))
        app.run("replay:repin", "replay:record")
        saved = json.loads((app.path / "hopgate.recording.json").read_text())
        found.add(saved["answers"][0]["calls"][0]["url"]["text"])
    assert len(found) == 2
    assert hashlib.sha256(b"sunshine1").hexdigest()[:16] not in str(found)


def test_none_is_left_in_a_part_a_trace_or_a_rarer_encoding(app):
    lines = [
        "STORAGE_CONNECTION=AccountName=a;AccountKey=k3yaccount",
        "LONG=k3ylongerthanfifteenbytes",
        "DB_PASS=k3ylive ; the live one",
        'PEM="-----BEGIN KEY-----\nk3yAAAAAAAAAAAAAAAAAAAA\n-----END KEY-----"',
        "HOOK=https://h.test/T0/kEyBBBBccccDDDD",
        'ODD="k3y <é>&\'"',
    ]
    app.write(".env", "\n".join(lines))
    app.write("keys", "first\n")
    app.php(
        "index.php",
        """$k = 'k3' . 'y'; $odd = "$k <é>&'"; function f($a) { echo new Exception; }
        f("{$k}longerthanfifteenbytes"); echo " {$k}account {$k}live /T0/kEyBBBBccccDDDD ",
        urlencode(urlencode($odd)), htmlentities($odd), json_encode($odd, 15),
        $_SERVER['PHP_AUTH_PW'];
        file_put_contents('keys', "{$k}AAAAAAAAAAAAAAAAAAAA\n-----END KEY-----", FILE_APPEND);""",
    )
    basic = base64.b64encode(b"me:k3ybasic").decode()
    app.requests({"path": "/", "headers": {"Authorization": f"Basic {basic}"}})
    app.run("replay:record")
    assert_no_leak(app)
    assert "kEyB" not in app.transcript()


@pytest.mark.parametrize("more", [{"serve": {"setup": "cat .env; false"}}, {}])
def test_a_refusal_holds_none(app, more):
    app.write(".env", "SMS=sunshine1")
    app.page("readfile('.env'); missing();", **more)
    said = app.baseline(code=1).out
    assert ("HIDDEN_SMS" in said, "sunshine1" in said) == (True, False)


def test_a_rule_that_spells_a_value_out_still_holds(app):
    app.write(".env", "SHOP=acme-shop")
    app.page(
        f"setcookie('acme-shop_ab', (int) {ON_OLD}); echo 'acme-shop', random_int(1, 1 << 30);",
        normalize=[{"name": "order", "pattern": r"acme\-shop\d+"}],
        compare={"ignore_cookies": ["acme-shop_*"]},
    )
    app.hop()
