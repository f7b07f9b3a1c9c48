"""What the app is sent, and how it is served."""

import gzip
import json
import os

from tests.driver import ON_OLD

ECHO = """echo json_encode(['uri' => $_SERVER['REQUEST_URI'], 'headers' => getallheaders(),
    'post' => $_POST,
  'input' => file_get_contents('php://input'), 'cookies' => $_COOKIE,
  'files' => array_map(function ($f)
      { return [$f['name'], file_get_contents($f['tmp_name'])]; }, $_FILES)]);"""


def seen(app, *requests, **rest):
    app.php("index.php", ECHO)
    app.requests(*requests, serve={"front_controller": "index.php"}, **rest)
    app.baseline()
    return [json.loads(body) for body in app.bodies()]


def test_the_path_goes_out_as_typed_with_no_added_header(app):
    dots, odd, query = seen(
        app, "/a/../b/%7E//c", "/é x?q=1#f", {"path": "/?a=1", "query": [["b", "x y"], ["b", 2]]}
    )
    assert dots["uri"] == "/a/../b/%7E//c"
    assert dots["headers"] == {"Host": "127.0.0.1:8765"}
    assert odd["uri"] == "/%C3%A9%20x?q=1%23f"
    assert query["uri"] == "/?a=1&b=x+y&b=2"


def test_bodies(app):
    app.write("note.txt", "uploaded")
    form, compact, null, raw, upload = seen(
        app,
        {"method": "post", "path": "/", "form": {"z": [1, True], "a": {"k": False}, "$p": 19.99}},
        {"method": "PUT", "path": "/", "json": {"b": 12345678901234567890, "a": ["é", 19.99]}},
        {"method": "POST", "path": "/", "json": None},
        {"method": "POST", "path": "/", "body": "{{!name}}", "headers": {"x-a": "mine"}},
        {"method": "POST", "path": "/", "form": {"t": "x"}, "files": {"f": "note.txt"}},
        defaults={"headers": {"X-A": "default"}},
    )
    assert form["input"] == "z%5B0%5D=1&z%5B1%5D=1&a%5Bk%5D=0&%24p=19.99"
    assert compact["input"] == '{"b":12345678901234567890,"a":["é",19.99]}'
    assert (null["input"], null["headers"]["X-A"]) == ("null", "default")
    assert (raw["input"], raw["headers"]["x-a"], "X-A" in raw["headers"]) == (
        "{{name}}",
        "mine",
        False,
    )
    assert (upload["post"], upload["files"]) == ({"t": "x"}, {"f": ["note.txt", "uploaded"]})


def test_a_capture_is_escaped_for_where_it_goes(app):
    app.php("give.php", r"""header('x-id: 42'); echo '"[a&b \"c\"', "\r\n", 'X: 1]"';""")
    give = {"path": "/give.php", "capture": {"v": "(?s)\\[(.*)\\]", "id": "X-Id: (\\d+)"}}
    app.php("index.php", ECHO)
    use = {
        "method": "POST",
        "path": "/",
        "query": {"q": "{{v}}"},
        "json": ["{{v}}"],
        "headers": {"H": "{{id}} {{v}}"},
    }
    app.requests(give, use)
    app.baseline()
    got = json.loads(app.bodies()[1])
    assert got["uri"] == "/?q=a%26b+%5C%22c%5C%22%0D%0AX%3A+1"
    assert json.loads(got["input"]) == ['a&b \\"c\\"\r\nX: 1']
    assert got["headers"]["H"].startswith("42 a&b")
    assert "X" not in got["headers"]


def test_the_jar(app):
    app.php("set.php", "foreach (['a', 'b', 'c', 'd'] as $n) setcookie($n, 'v', time() + 60);")
    app.php(
        "del.php",
        "setcookie('a', ''); header('Set-Cookie: b=v; expires=Thu, "
        "01-Jan-2015 00:00:00 GMT', false);",
    )
    app.php("show.php", "echo http_build_query($_COOKIE);")
    show = {"path": "/show.php"}
    app.requests(
        "/set.php",
        "/del.php",
        show | {"cookies": {"c": 5}},
        show,
        sequences=[
            {"name": "fresh", "requests": [show]},
            {"name": "on", "after": "requests", "requests": [show]},
        ],
        serve={"clock": "2020-01-01T00:00:00Z"},
    )
    app.baseline()
    assert app.bodies()[2:] == ["c=5&d=v", "c=v&d=v", "", "c=v&d=v"]
    assert "set-cookie: a (removed)" in app.transcript()


def test_scripts_see_what_apache_would_give_them(app):
    show = """function f() { global $g; return $g; } $g = 'global';
        echo $_SERVER['SCRIPT_NAME'], ' ', $_SERVER['PHP_SELF'], ' ',
            $_SERVER['PATH_INFO'] ?? '-', ' ',
            getcwd(), ' ', f(), ' ', $_SERVER['MODE'], getenv('MODE'), ini_get('precision');"""
    for name in ("public/index.php", "public/sub/page.php", "public/sub/index.php"):
        app.php(name, show)
    app.write("secret.txt", "outside the docroot")
    serve = {
        "docroot": "public",
        "front_controller": "index.php",
        "env": {"MODE": 1},
        "ini": {"precision": 5},
    }
    app.requests("/hello/Joe.Smith", "/sub/page.php/x/y.z", "/sub/", "/../secret.txt", serve=serve)
    app.run("hop:8.5")
    assert app.bodies() == [
        "/index.php /index.php - /app/public global 115",
        "/sub/page.php /sub/page.php/x/y.z /x/y.z /app/public/sub global 115",
        "/sub/index.php /sub/index.php - /app/public/sub global 115",
        "/index.php /index.php - /app/public global 115",
    ]


def test_ini_and_env_reach_setup_and_the_server(app):
    app.php("pre.php", "echo 'pre ';")
    tricky = 'a "b" \\ ${HOME}; c'
    serve = {
        "setup": 'php -r \'echo ini_get("user_agent"), getenv("A");\' >/tmp/seen',
        "env": {"A": "it's", "EMPTY": ""},
        "ini": {
            "user_agent": tricky,
            "error_reporting": "E_ALL & ~E_NOTICE",
            "auto_prepend_file": "/app/pre.php",
        },
    }
    app.page(
        "readfile('/tmp/seen'); var_export([error_reporting() & E_NOTICE, getenv('EMPTY')]);",
        serve=serve,
    )
    app.run("hop:8.5")
    assert app.bodies()[0] == f"pre {tricky}it'sarray (\n0 => 0,\n1 => '',\n)"


def test_compressed_and_cut_bodies_are_compared_as_a_client_sees_them(app):

    app.write("a.gz", gzip.compress(b"packed text", 1))
    app.write("b.gz", gzip.compress(b"packed text", 9, mtime=5))
    app.php("z.php", f"header('Content-Encoding: gzip'); readfile({ON_OLD} ? 'a.gz' : 'b.gz');")
    app.php("cut.php", f"header('Content-Length: ' . ({ON_OLD} ? 4 : 9)); echo 'four';")
    app.php("odd.php", f"header('Bad Name: x'); header('Location: /\\xe9' . (int) {ON_OLD});")
    app.requests("/z.php", "/cut.php", "/odd.php")
    app.hop(code=1)
    assert (app.bodies()[0], app.differing()) == ("packed text", [2, 3])


def test_a_php_file_that_the_app_rewrites_is_read_again(app):
    app.php("value.php", "return 0;")
    code = (
        "echo require 'value.php'; file_put_contents('value.php', '<?php return ' . "
        "$_GET['n'] . ';');"
    )
    app.php("index.php", code + " echo require 'value.php';")
    app.requests(*(f"/?n={n}" for n in range(1, 5)), serve={"clock": "2100-01-01"})
    app.run("hop:8.5")
    assert [body[:2] for body in app.bodies()] == ["01", "12", "23", "34"]


def test_opcache_keeps_the_apps_files_when_the_clock_is_behind_them(app):

    app.page("var_dump(opcache_is_script_cached(__FILE__));", serve={"clock": "2001-01-01"})
    os.utime(app.path / "index.php", (1_500_000_000, 1_500_000_000))
    app.hop()
    assert app.bodies() == ["bool(true)"]


def test_a_chatty_log_does_not_freeze_the_server(app):
    app.page(
        "for ($i = 0; $i < 50000; $i++) { error_log(str_repeat('x', 99)); echo $none; "
        "} echo 'done';"
    )
    app.hop()
    assert app.bodies() == ["done"]


def test_a_sequence_with_every_request_skipped_hands_on_its_cookies_and_captures(app):
    app.php("index.php", "setcookie('in', '1'); echo 'id=7 ', json_encode([$_GET, $_COOKIE]);")
    app.requests(
        {"path": "/", "capture": {"id": "id=(\\d)"}},
        sequences=[
            {"name": "off", "after": "requests", "requests": [{"path": "/", "skip": True}]},
            {"after": "off", "requests": [{"path": "/?id={{id}}"}]},
        ],
    )
    app.baseline()
    assert app.bodies()[1] == 'id=7 [{"id":"7"},{"in":"1"}]'


def test_a_command_does_not_count_as_the_file_that_effects_names(app):
    app.page("echo 1;", effects={"files": ["*.log"], "commands": ["echo app.log"]})
    assert "no such file appeared" in app.baseline(code=1).out
