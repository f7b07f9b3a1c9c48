"""A baseline that is broken, or that proves nothing, is refused."""

import pytest

from tests.driver import ON_OLD


@pytest.mark.parametrize(
    ("code", "requests", "said"),
    [
        (
            "http_response_code(500);",
            [{"path": "/", "expect": 200}],
            "answered 500, not the expected 200",
        ),
        (
            "echo 'Hi';",
            [{"path": "/", "expect": {"contains": "Welcome"}}],
            'the expected "Welcome"',
        ),
        (
            "echo 'Hi';",
            [{"path": "/", "capture": {"id": "id=(\\d+)"}}],
            'capture "id" found nothing',
        ),
        ("http_response_code(500);", ["/"], "allow_weak_baseline"),
        ("echo 'x'; flush(); nope();", ["/"], "undefined function nope"),
        ("echo 'same';", ["/a", "/b", "/c"], "one and the same answer"),
        ("sleep(9);", [{"path": "/", "timeout": 0.3}], "no answer within"),
    ],
)
def test_a_baseline_that_is_broken_or_proves_nothing_is_refused_and_pins_nothing(
    app, code, requests, said
):
    app.php("index.php", code)
    app.requests(*requests, serve={"front_controller": "index.php"})
    assert said in app.hop(code=1).out
    assert not (app.state / "pin").exists()


def test_a_weak_baseline_can_be_allowed(app):
    app.page("http_response_code(503);", allow_weak_baseline=True)
    app.hop()


def test_one_fatal_among_good_answers_is_refused_with_its_cause(app):
    app.php("index.php", "echo 'home';")
    app.php("cart.php", f"echo '<p>Your cart'; flush(); mb_strlen(''); var_dump({ON_OLD});")
    app.requests("/", "/cart.php")
    said = app.hop(code=1).out
    assert "GET /cart.php: PHP dies here" in said
    assert "It answered 200: Your cart" in said
    assert 'extensions = ["mbstring"]' in said
    app.requests("/", {"path": "/cart.php", "expect": 200})
    assert "ends in a fatal error on both sides" in app.hop().out


@pytest.mark.parametrize("more", [[], ["/style.css"]])
def test_an_app_that_only_sends_to_https_is_refused(app, more):
    app.write("style.css", "a {}")
    app.php(
        "index.php",
        "empty($_SERVER['HTTPS']) ? header('Location: https://a.test' . $_SERVER['REQUEST_URI'])"
        " : print $_SERVER['REQUEST_URI'];",
    )
    paths = ["/", "/cart", "/about", *more]
    app.requests(*paths, serve={"front_controller": "index.php"})
    said = app.hop(code=1).out
    assert ("only redirects" in said, "It answered 302 to https://a.test/" in said) == (True, True)
    app.requests(*paths, serve={"front_controller": "index.php", "env": {"HTTPS": "on"}})
    app.hop()


def test_a_phtml_page_is_run(app):
    app.php("price.phtml", f"var_dump({ON_OLD});")
    app.requests("/price.phtml")
    assert "+ bool(false)" in app.hop(code=1).out


@pytest.mark.parametrize("name", ["db.inc", "page.php5", "config.php.bak", "tool"])
def test_an_answer_that_is_php_source_is_never_kept(app, name):
    app.php(name, "$password = 'k3yk3yk3y';")
    app.write("notes.md", "Start a file with <?php and go on.")
    app.php("index.php", f"{ON_OLD} ? print '<a href={name}>' : readfile('{name}');")
    app.requests("/", "/notes.md", f"/{name}")
    said = app.run("replay:record", code=1)
    assert ("sent PHP source" in said.out, "k3yk3y" in said.text) == (True, False)
    app.requests("/", "/notes.md")
    assert f"This answer was the file {name}" in app.hop(code=1).out
    assert not any(b"k3yk3y" in path.read_bytes() for path in app.out.iterdir())
