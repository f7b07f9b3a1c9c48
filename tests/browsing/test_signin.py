import json

import pytest

from pipeline.errors import Red
from pipeline.explore import signin
from pipeline.explore.signin_forms import Credentials
from pipeline.replay import encode
from pipeline.requestfile.request import Request

PASSWORD = "s3cret &word"
# One wrong password locks the account for good.
START = r"""
session_start();
$token = $_SESSION['token'] = $_SESSION['token'] ?? base64_encode(random_bytes(30)) . '&"';
$hidden = '<input type="hidden" value="' . htmlspecialchars($token) . '" name="t">';
$in = json_decode(file_get_contents('php://input'), true) ?: $_POST;
function check($user, $password, $has_token = true) {
    if ($has_token && $user === 'ann' && $password === 's3cret &word' && !is_file('/tmp/locked')) {
        return $_SESSION['in'] = true;
    }
    touch('/tmp/locked');
    echo '<p>No user has the password ', htmlspecialchars($password), '</p>';
}
"""
HOME = "echo empty($_SESSION['in']) ? '<p>Hello, guest</p>%s' : '<a href=/logout.php>Leave</a>';"
FORM = """
if ($in && check($in['u'], $in['k'], $in['t'] === $token)) exit(header('Location: ./'));
echo "<form method=post>$hidden<input name=u><input type=password name=k><button>Go</form>";
"""
SCRIPTED = "echo '<input id=who><input id=word type=password><button id=go>Go</button>',"
APPS = {
    "a linked form": {"index.php": HOME % '<a href="/door.php">Sign in</a>', "door.php": FORM},
    "a second form, for staff, that nothing links to": {
        "index.php": "echo '<a href=login.php>Log in</a>';",
        "login.php": "if ($_POST) echo 'No customer'; ?><form method=post><input name=u>"
        "<input type=password name=k></form>",
        "office/index.php": "if (empty($_SESSION['in'])) exit(header('Location: login.php')); "
        "echo 'Orders';",
        "office/login.php": FORM,
    },
    "two steps": {
        "index.php": HOME % "",
        "login.php": """
        if (isset($in['k']) && check($_SESSION['u'], $in['k'])) exit(header('Location: /'));
        if (isset($in['email'])) $_SESSION['u'] = $in['email'];
        echo '<form method=post><input ', $in ? 'type=password name=k' : 'name=email', '></form>';
        """,
    },
    "a script that serializes the form": {
        "index.php": HOME % "<form id=f><input name=u><input type=password name=k></form>"
        + "echo '<script src=/app.js></script>';",
        "app.js": "$('#f').submit(function () { $.post('x/check.php', $(this).serialize()); });",
        "x/check.php": "check($in['u'], $in['k']);",
    },
    "a script that builds JSON": {
        "index.php": "if (!empty($_SESSION['in'])) exit('Orders');"
        + SCRIPTED
        + """"<script>
        go.onclick = () => fetch('/api.php', {method: 'POST', body: JSON.stringify({
            do: 'enter', a: document.querySelector('#who').value, b: word.value})});</script>";""",
        "api.php": "if ($in['do'] === 'enter') check($in['a'], $in['b']);",
    },
    "a page that only greets": {
        "index.php": "echo empty($_SESSION['in']) ? '<p>Hello, guest</p>' : '<p>Your orders</p>';",
        "signin.php": FORM,
    },
    "a form that is sent by GET": {
        "index.php": "if ($_GET) check($_GET['u'], $_GET['k']);"
        + HOME % "<form><input name=u><input type=password name=k></form>"
    },
    "HTTP Basic": {
        "index.php": """
        if (@$_SERVER['PHP_AUTH_PW'] === 's3cret &word') exit($_SESSION['in'] = 'Orders');
        header('WWW-Authenticate: Basic realm="x"', true, 401);"""
    },
}
# Its form is drawn by a script, its password is encoded, and it is known by a token alone.
ONE_PAGE_APP = {
    "index.php": """?><body><script>
    document.body.innerHTML = '<input name=user><input type=pass' + 'word><button>Go</button>';
    const [who, word, go] = document.body.children, api = ['/a', 'pi.php'].join('');
    go.onclick = async () => {
        const body = JSON.stringify([who.value, btoa(word.value)]);
        const sent = await fetch(api, {method: 'POST', body});
        fetch(api, {headers: {Authorization: 'Bearer ' + (await sent.json()).token}});
    };</script>""",
    "api.php": """
    if ($in) exit(check($in[0], base64_decode($in[1])) ? json_encode(['token' => $token]) : '');
    @$_SERVER['HTTP_AUTHORIZATION'] === "Bearer $token" ? print('[1]') : http_response_code(401);
    """,
}


def write(app, files):
    for name, code in files.items():
        app.php(name, START + code) if name.endswith(".php") else app.write(name, code)
    app.php("whoami.php", "session_start(); echo empty($_SESSION['in']) ? 'guest' : 'ann';")


def ask_after(player_for, sequence, path):
    with player_for(sequences=[json.loads(json.dumps(sequence))]) as player:
        return player.send(Request(path=path), player.start("next", "sign in"))


@pytest.mark.parametrize("kind", APPS)
def test_the_sign_in_is_found_without_a_browser_and_works_in_a_new_sandbox(
    app, player_for, no_browser, kind
):
    write(app, APPS[kind])
    with player_for() as player:
        sequence, said = signin.find(player, Credentials("ann", PASSWORD))
    labels = [encode.label(Request(**each)) for each in sequence["requests"]]
    assert "s3cret" not in " ".join([said, *labels])
    assert ask_after(player_for, sequence, "/whoami.php").body == b"ann"


def test_a_browser_finds_what_the_source_does_not_tell(app, player_for, has_browser):
    write(app, ONE_PAGE_APP)
    with player_for() as player:
        sequence, said = signin.find(player, Credentials("ann", PASSWORD))
    assert "in a browser" in said
    assert ask_after(player_for, sequence, "/api.php").body == b"[1]"


def failure(app, player_for, files, password=PASSWORD):
    write(app, files)
    with player_for() as player, pytest.raises(Red) as raised:
        signin.find(player, Credentials("ann", password))
    return str(raised.value)


def test_a_failure_says_what_was_tried_and_hides_the_password(app, player_for, no_browser):
    said = failure(app, player_for, APPS["a linked form"], "n0t<it>")
    assert "POST /door.php with u and k: not signed in" in said
    assert "No user has the password HIDDEN_PASSWORD" in said
    assert "n0t" not in said
    assert "Playwright is not installed" in said
    assert "No sign-in form is at / (200)" in said


@pytest.mark.parametrize(
    ("then", "why"),
    [
        ("<form><input name=otp></form>", "second factor"),
        ("<p>Your account waits for approval</p>", "not signed in"),
    ],
)
def test_a_right_password_that_opens_nothing_is_no_sign_in(app, player_for, no_browser, then, why):
    home = f"echo empty($_SESSION['in']) ? '<p>Hello</p>' : '{then}';"
    once = "unset($_SESSION['in']);" * ("approval" in then)
    assert why in failure(app, player_for, {"index.php": home + once, "login.php": FORM})


ECHOING = {
    "index.php": HOME % '<a href="/door.php">Sign in</a>' + "echo @$_SESSION['typed'];",
    "door.php": "$_SESSION['typed'] = @$in['k'];" + FORM,
}


@pytest.mark.parametrize("exists", [False, True])
def test_init_drafts_the_sign_in_and_no_report_has_the_password(app, exists):
    write(app, ECHOING)
    if exists:
        app.requests("/whoami.php")
        app.php("members.php", "session_start();\nif (!empty($_SESSION['in'])) {\necho 'in';\n}")
    crawl = ["--crawl", "--limit", "200"] * exists
    said = app.run("replay:init", "--user", "ann", "--password", PASSWORD, *crawl).text
    assert "Signed in by POST /door.php with u and k" in said
    draft = app.path / ("booster-replay.signin.jsonnet" if exists else "replay.jsonnet")
    assert PASSWORD in draft.read_text()
    if exists:
        assert "after: 'sign in'" in (app.path / "booster-replay.crawl.jsonnet").read_text()
    said += app.baseline().text
    assert "HIDDEN_PASSWORD" in app.transcript()
    assert "s3cret" not in said + "".join(each.read_text() for each in app.out.iterdir())


def test_a_user_without_a_password_is_refused(app):
    app.php("index.php", "")
    assert "Add --password" in app.run("replay:init", "--user", "ann", code=2).text
