"""A saved recording holds no secret, and gives the verdict that the pin gives."""

import pytest

from tests.driver import ON_OLD

POST = """function post($body, $headers = []) {
    $post = ['method' => 'POST', 'content' => $body, 'header' => $headers];
    @file_get_contents('http://api.test/', false, stream_context_create(['http' => $post]));
}"""


def test_a_saved_recording_holds_no_session_id_wherever_the_app_repeats_it(app):
    app.php(
        "index.php",
        """session_id('secret' . (7 * 10 ** 18)); session_start(); $id = session_id();
        header("Location: /?s=$id"); trigger_error($id); mail('a@b.invalid', $id, 'x');
        @file_get_contents("http://api.test/$id"); echo urlencode("s=$id"), " ci_session$id";""",
    )
    app.requests("/", "/", effects={"files": ["/tmp/sess_*"]})
    app.run("replay:record")
    saved = (app.path / "hopgate.recording.json").read_text()
    assert ("sess_" in saved, "000000000000" in saved) == (True, False)
    app.run("replay:check", "--php=8.0")
    page = app.path / "index.php"
    page.write_text(page.read_text().replace("7 * 10", "8 * 10"))
    app.run("replay:check", "--php=8.0", code=1)


def test_it_holds_no_credential_from_a_header(app):
    names = "['Ocp-Apim-Subscription-Key: ', 'Authentication: ', 'X-Other: Bearer ', 'Cookie: a=']"
    app.page(f"{POST} foreach ({names} as $start) post('', [$start . 'k3y' . 'k3y']);")
    app.run("replay:record")
    assert "k3yk3y" not in (app.path / "hopgate.recording.json").read_text()


def test_a_hidden_number_differs_from_a_hidden_string(app):
    app.page(f"{POST} post(json_encode(['session_id' => {ON_OLD} ? '42' : 42]));")
    app.run("replay:record")
    app.run("replay:check", "--php=8.0", code=1)


@pytest.mark.parametrize(
    "code",
    [
        "setcookie('c', $id = uniqid('cart')); echo \"<a href='?c=$id'>\";",
        "setcookie('t', $t = (int) (microtime(true) * 1000)); echo \"since $t.\";",
        "post(json_encode(['token' => uniqid(), 'otp' => random_int(100000, 999999)]));",
        "post('reset_token=rst_' . md5(uniqid()) . '&api_key=' . md5('steady'));",
        "post(json_encode(['token' => 'checkout_order_' . uniqid() . '-1001']));",
        """$parts = ['{"alg":"HS256","typ":"JWT"}', random_bytes(18), random_bytes(18)];
        post(json_encode(['token' => implode('.', array_map('base64_encode', $parts))], 64));""",
        "for ($i = 0; $i < 25; $i++) post('api_key=' . md5($i) . '&token=' . uniqid() . '&');",
    ],
    ids=["a prefix", "a time", "short ones", "beside a steady one", "tags", "a JWT", "many"],
)
def test_rules_that_were_learned_on_the_pin_hold(app, code):
    app.page(f"{POST} {code}")
    app.run("replay:learn")
    app.run("replay:record")
    app.run("replay:check", "--php=8.0")


def test_an_acceptance_beside_a_secret_holds_against_both(app):
    app.page(
        f"{POST} setcookie('u', 'margaret1984'); echo 'margaret1984 ', (int) {ON_OLD};"
        f"post('api_key=k3yk3y&n=' . (int) {ON_OLD});"
    )
    app.hop(code=1)
    app.run("replay:accept", "--php=8.0", "--requests=1", "--reason=fine")
    app.hop()
    app.run("replay:record")
    assert "1 difference accepted" in app.run("replay:check", "--php=8.0").out


@pytest.mark.parametrize(
    "code",
    [
        "file_get_contents('http://api.test/?a=1&api_key=' . $secret);",
        'post("<password><![CDATA[$secret]]></password>");',
        "post('data=' . urlencode(json_encode(['api_key' => $secret])));",
        "post(json_encode(['secret' => \"$secret?sig=1\"]));",
        "post(json_encode(['token' => $secret . '.' . uniqid()]));",
        """setcookie('a', $secret . md5(1)); setcookie('b', 'other' . md5(1));
        echo $secret . md5(1);""",
    ],
    ids=["a warning", "CDATA", "JSON in a form", "nested", "beside a nonce", "alike cookies"],
)
def test_neither_it_nor_an_acceptance_holds_a_secret(app, code):
    app.page(
        f"{POST} $secret = str_repeat('k3y', 6); {code} {ON_OLD} || post('api_key=' . $secret);",
        normalize=[{"pattern": r"\.\K[0-9a-f]{13}"}],
        compare={"errors": "warning"},
    )
    app.hop(code=1)
    app.run("replay:accept", "--php=8.0", "--requests=1", "--reason=fine")
    app.run("replay:record")
    assert not any("k3yk3y" in path.read_text() for path in app.path.glob("hopgate.*"))
    app.run("replay:check", "--php=8.0")
