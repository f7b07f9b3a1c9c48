"""Every header is compared, and so are cookies' values and attributes."""

from tests.driver import ON_OLD

CHANGES = [
    "header('Refresh: 0; url=/' . $v);",
    "header('Cache-Control: ' . ($v ? 'private' : 'public'));",
    "$v && header('WWW-Authenticate: Basic');",
    "header('Content-Disposition: attachment; filename=' . $v);",
    "header('X-Powered-By: shop ' . $v);",
    "setcookie('role', $v ? 'guest' : 'admin');",
    "setcookie('a', 'b', ['httponly' => (bool) $v]);",
    "setcookie('a', 'b', time() + 60 + $v);",
    "session_set_cookie_params(['samesite' => $v ? 'Strict' : 'Lax']); session_start();",
    "setcookie('a', $v); setcookie('a', 1 - $v);",
]


def test_each_change_is_red_and_what_php_words_by_itself_is_not(app):
    cases = "".join(f"case {n}: {code} break;" for n, code in enumerate(CHANGES))
    app.php(
        "index.php", f"$v = (int) {ON_OLD}; switch ((int) $_GET['n']) {{ {cases} }} echo 'page';"
    )
    app.php(
        "same.php",
        f"""session_start(); setcookie('a', 'b c', time() + 60, '/', '', true, true);
        setcookie('d', '');
        foreach ({ON_OLD} ? ['A', 'B'] : ['B', 'A'] as $name) header("X-$name: 1");""",
    )
    app.requests(
        *(f"/?n={n}" for n in range(len(CHANGES))),
        sequences=[{"requests": [{"path": "/same.php"}]}],
    )
    app.settings["from"], app.new = "7.3", "8.5"
    app.hop(code=1)
    assert app.differing() == list(range(1, len(CHANGES) + 1))
    assert "+ cookie: role=admin" in app.report()["differences"][5]["diff"]
