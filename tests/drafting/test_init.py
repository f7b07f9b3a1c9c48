"""`replay:init`, from routes, from a crawl and from a HAR."""

import json
import re
import shutil
import socket
import subprocess
import tomllib

import pytest

from pipeline.draft import routes
from pipeline.requestfile import jsonnet
from tests.driver import ROOT, eventually
from tests.origin import entry, har


def listed(found):
    return [f"{route.method} {route.path}" for route in found]


def drafted(app, name="replay.jsonnet"):
    return jsonnet.evaluate(app.path / name)[0]


def test_laravel_routes_with_groups_prefixes_and_resources():
    web = b"""<?php
    // Route::get('/commented', 'A@a');
    Route::get('/', 'A@a')->name('home');
    Route::middleware('auth')->prefix('admin')->group(function () {
        Route::group(['prefix' => 'v1', 'as' => 'x'], function ()
            { Route::match(['get', 'post'], 'a/{id?}', 'A@a'); });
        Route::resource('photos.tags', 'T')->only(['index', 'update']);
    });
    Route::resource('notes', 'N', ['except' => ['create', 'edit', 'update', 'destroy']]);
    Auth::routes(['register' => false, 'reset' => false]);
    $text = "Route::get('/in-a-string')";"""
    found = routes.laravel(
        {"routes/web.php": web, "routes/api.php": b"<?php Route::post('ping', fn() => 1);"}
    )
    assert listed(found) == [
        *("GET /", "GET /admin/v1/a", "POST /admin/v1/a"),
        *("GET /admin/photos/{photo}/tags", "PUT /admin/photos/{photo}/tags/{id}"),
        *("GET /notes", "POST /notes", "GET /notes/{id}"),
        *("GET /login", "POST /login", "POST /api/ping"),
    ]


def test_slim_routes():
    source = b"""<?php
    $app->get('/batches/:id', function ($id) use ($app) { $app->request()->get('/not', 1);
        $cache->get('/no', 1); });
    $app->map('/both(/:page)', 'f')->via('GET', 'POST');
    $app->group('/api', function ($group)
        { $group->map(['PUT'], '/x/{id:[0-9]+}[/{more}]', 'f'); $this->get('', 'f'); });"""
    assert listed(routes.slim({"index.php": source})) == [
        "GET /batches/{id}",
        "GET /both",
        "POST /both",
        "PUT /api/x/{id}",
        "GET /api",
    ]


def test_entry_points_get_todos_and_nothing_is_overwritten(app):
    app.settings = None
    app.write("composer.json", '{"require": {"php": ">=7.3"}}')
    app.php("public/index.php", "echo 'csrf'; // $_POST")
    app.php(
        "public/save.php",
        "echo $_POST['title'], $_GET['id'], mb_strlen(''), "
        "function_exists('curl_init') && curl_init();",
    )
    app.write("themes/x/node_modules/a.js", "")
    app.php("public/Model.php", "class Model {}")
    app.php("public/guarded.php", "defined('APP') or die(); echo 1;")
    app.php("public/includes/head.php", "echo 1;")
    app.run("replay:init")
    data = drafted(app)
    assert (data["serve"]["docroot"], "normalize" in data) == ("public", False)
    assert [(r.get("method"), r["path"], "todo" in r) for r in data["requests"]] == [
        *((None, "/", False), (None, "/save.php", False), (None, "/save.php", True)),
        *(("POST", "/save.php", True), (None, "/hopgate-no-such-page", False)),
    ]
    assert data["requests"][3]["form"] == {"title": ""}
    settings = tomllib.loads((app.path / "hopgate.toml").read_text())
    assert settings == {
        "from": "7.3",
        "hops": ["7.4", "8.0", "8.1", "8.5"],
        "exclude": ["themes/x/node_modules"],
    }
    assert app.baseline(code=2).err.count("still has a todo") == 3
    before = app.snapshot()
    assert "never overwritten" in app.run("replay:init", "--json", code=2).err
    assert app.snapshot() == before
    (app.path / "replay.jsonnet").unlink()
    app.run("replay:init", "--json")
    assert json.loads((app.path / "booster-replay.json").read_text()) == data | {"version": 1}


def test_three_commands_give_a_true_verdict_on_an_app_that_nobody_described(app):
    app.settings = None
    app.php(
        "style.php",
        "header('Content-Type: text/css'); echo 'a { top: ', 0 == 'auto' ? 0 : 1, ' }';",
    )
    app.php(
        "index.php",
        """echo '<link rel=stylesheet href="style.php"><p>',
            htmlspecialchars(json_encode($_GET)), '</p>';
        foreach (['about', 'news', 'help', 'terms'] as $page)
            echo "<a href='?page=$page'>$page</a>";
        for ($id = 1; $id < 99; $id++) echo "<a href='?page=item&amp;id=$id'>item</a>";
        echo '<a href="https://elsewhere.test/">x</a><a href="?do=delete&id=1">x</a>
            <a href="?t={{x}}">x</a>';
        echo '<a href="index.php?page=terms">the same page</a>';
        echo '<form><input name=q></form><form method=post><input name=title>';
        echo '<input type=hidden name=sectok value="', md5(uniqid()), '"></form>';""",
    )
    app.run("replay:init", "--crawl")
    data = drafted(app)
    sent = [each for part in data["sequences"] for each in part["requests"]]
    paths = {each["path"] for each in sent}
    assert {"/", "/style.php", "/?page=terms", "/?q=Sample", "/?do=delete&id=1"} <= paths
    assert not any("index.php" in path for path in paths)
    opened = {each["path"] for each in sent if each.get("method", "GET") == "GET"}
    assert sum("item" in path for path in opened) <= 3
    assert {"sectok": "{{sectok}}", "title": "Sample"} in [each.get("form") for each in sent]
    assert "Firefox" in data["defaults"]["headers"]["User-Agent"]
    assert all(each["fresh"] and each["found_by"] for each in data["sequences"])
    app.run("replay:learn")
    app.run(code=1)
    assert [each["name"] for each in app.report()["differences"]] == ["GET /style.php"]


@pytest.fixture
def notes(app):
    shutil.copytree(ROOT / "examples/notes", app.path, dirs_exist_ok=True)
    return app


def test_a_crawl_goes_on_from_a_sign_in_and_does_not_sign_out(app):
    app.php(
        "index.php",
        """session_start();
        if ($_POST) { $_SESSION['in'] = 1; exit(header('Location: /')); }
        if (isset($_GET['bye'])) { $_SESSION = []; exit('Bye'); }
        if (!$_SESSION) exit('<form method=post><input type=password name=password></form>');
        echo 'Private <a href=?bye>x</a> <a href=?logout>x</a> <a href=?p=one>x</a>
            <a href=?p=two>x</a>';""",
    )
    app.requests(
        sequences=[
            {"name": "in", "requests": [{"method": "POST", "path": "/", "form": {"password": "x"}}]}
        ]
    )
    before = (app.path / "booster-replay.json").read_text()
    app.run("replay:init", "--crawl")
    assert (app.path / "booster-replay.json").read_text() == before
    app.hop()
    answers = dict(re.findall(r"(?s)=== [^\n]* GET (/\?\S+)\n.*?\n\n(\w+)", app.transcript()))
    assert answers.items() >= {"/?p=one": "Private", "/?p=two": "Private", "/?bye": "Bye"}.items()
    app.run("replay:init", "--crawl")
    app.hop()


def test_a_real_browsers_har_becomes_a_sequence_that_replays(notes, chromium, binary, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {"cwd": notes.path, "env": {"TMPDIR": str(tmp_path)}}
    subprocess.run([binary("7.4"), "replay/seed.php"], check=True, **options)
    with (
        subprocess.Popen(
            [binary("7.4"), "-q", "-S", f"127.0.0.1:{port}", "-t", "public"], **options
        ) as server,
        chromium() as browser,
    ):
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            tab = browser.new_page(record_har_path=tmp_path / "visit.har")
            tab.goto(f"http://127.0.0.1:{port}/login")
            for fields in ({"user": "editor", "password": "example"}, {"title": "From a browser"}):
                for name, value in fields.items():
                    tab.fill(f"[name={name}]", value)
                with tab.expect_navigation():
                    tab.click("button")
                tab.wait_for_load_state("networkidle")
            tab.context.close()
        finally:
            server.kill()
    notes.run("replay:init", "--har", tmp_path / "visit.har")
    path = notes.path / "replay.har.jsonnet"
    text = path.read_text()
    assert not any(word in text for word in ("example", "PHPSESSID", str(port), "/notes/3"))
    assert "fill in password" in notes.baseline(code=2).err
    data = drafted(notes, path.name)
    for request in (each for each in data["sequences"][0]["requests"] if each.pop("todo", None)):
        request["form"]["password"] = "example"
    path.write_text(json.dumps(data))
    notes.run("hop:7.4")
    assert "<h1>From a browser</h1>" in notes.transcript()


def test_a_har_with_nothing_of_the_app_is_explained(notes, tmp_path):
    (tmp_path / "empty.har").write_text(har())
    assert "no request to" in notes.run("replay:init", "--har", tmp_path / "empty.har", code=2).err


def test_keys_in_a_har_become_todos(notes, tmp_path):
    xml = {"mimeType": "text/xml", "text": "<password>k3yk3yk3y</password>"}
    visit = entry("http://app.test/?api_key=k3yk3yk3y&key=name", method="POST", post=xml)
    visit["request"]["headers"] = [{"name": "X-Api-Key", "value": "k3yk3yk3y"}]
    (tmp_path / "visit.har").write_text(har(visit))
    notes.run("replay:init", "--har", tmp_path / "visit.har")
    (request,) = drafted(notes, "replay.har.jsonnet")["sequences"][0]["requests"]
    assert ("k3y" in json.dumps(request), request["query"][1]) == (False, ["key", "name"])
    assert "api_key, X-Api-Key, what is REDACTED" in request["todo"]
