"""Files as people save and mistype them, odd apps, and answers past the limits."""

import gzip
import json
import os
import resource

import pytest

from tests.driver import BIN, ON_OLD, ROOT, App


def refusal(app, name, content, *words):
    app.php("index.php", "echo 1;")
    app.write(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return app.run("replay:requests", *words, code=2).err


def test_all_problems_of_a_file_are_listed_in_one_go(app):
    said = refusal(
        app,
        "booster-replay.json",
        {
            "$comment": "fine",
            "todo": "review",
            "normalize": ["csrff", {"pattern": "("}],
            "serve": {"docroot": "../up", "stup": "x", "env": {"A": []}},
            "sequences": [
                {
                    "name": "notes",
                    "requests": [
                        {"path": "nope", "capture": {"a": "no group"}, "form": {}, "body": ""},
                        {
                            "name": "read back",
                            "path": "/{{id}}",
                            "heders": {},
                            "todo": "pick an id",
                        },
                    ],
                },
                {"name": "notes", "requests": []},
            ],
        },
    )
    for problem in (
        "the file still has a todo: review",
        '"csrff" is not a preset. Did you mean "csrf"?',
        "normalize[1].pattern: not a valid PCRE pattern",
        'serve.docroot: "../up" leaves the app',
        'unknown key "stup". Did you mean "setup"?',
        "serve.env.A should be text in quotes",
        '"nope" is not a path',
        "has no group",
        "has form and body",
        'request 2 "read back" uses {{id}}, which no earlier request in "notes" captures',
        'requests[1] "read back" has the unknown key "heders". Did you mean "headers"?',
        'request 2 "read back" still has a todo',
        'two sequences are named "notes"',
        'sequence "notes" is empty',
    ):
        assert problem in said


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("booster-replay.json", '{"requests": [{"path": "/"},]}', "line 1, column"),
        ("booster-replay.json", '{"requests": [],\n}', "Remove the comma"),
        ("booster-replay.json", "{\n// why\n}", "no comments"),
        ("booster-replay.json", "{\u201cversion\u201d: 1}", "straight double quotes"),
        ("booster-replay.json", '{"version":\xa01}', "invisible"),
        ("booster-replay.json", "```json\n{}\n```", "``` lines"),
        ("booster-replay.json", '{"requests": [\n', "cut short"),
        ("booster-replay.json", "\n", "is empty"),
        ("booster-replay.json", '{"requests": [{"path": "/", "expect": "ok"}]}', "whole number"),
        ("booster-replay.json", '{"normalize": [{"field": "a", "pattern": "a"}]}', "give one of"),
        ("booster-replay.json", '{"requests": [], "requests": []}', '"requests" twice'),
        ("booster-replay.json", '{"serve": {"fixtures": ["."]}}', "the same code"),
        ("booster-replay.json", "{}", "no request to send"),
        ("booster-replay.json", "[]", "should be an object"),
        ("booster-replay.json", '{"version": 2}', "version should be 1"),
        (
            "booster-replay.json",
            '{"requests": [{"path": "/", "name": "\\ud800"}]}',
            "half of a Unicode",
        ),
        ("booster-replay.json", "{}".encode("utf-16"), "Save the file as UTF-8"),
        ("booster-replay.json", "[" * 10_000 + "]" * 10_000, "nests deeper"),
        ("replay.jsonnet", "{ a: }", "replay.jsonnet:1:6"),
        ("replay.jsonnet", "import 'gone.libsonnet'", "no such file"),
        ("replay.jsonnet", "local f(n) = f(n + 1); f(0)", "max stack"),
        ("replay.jsonnet", "local f(n) = f(n + 1) tailstrict; f(0)", "did not finish"),
        ("replay.jsonnet", "std.range(0, 2e9)", "did not finish"),
        (
            "replay.jsonnet",
            "{ requests: [{ path: '/', json: 12345678901234567890 }] }",
            "put it in quotes",
        ),
        ("hopgate.toml", 'hop = ["8.0"]', 'Did you mean "hops"?'),
        ("hopgate.toml", "from = 7.4", "should be text in quotes"),
        ("hopgate.toml", 'hops = ["8.1", "8.0"]', "must go up"),
        ("hopgate.toml", 'hops = ["8"]', "not a PHP version"),
        ("hopgate.toml", "from = ", "hopgate.toml: Invalid value"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistyped_file_names_the_place(app, name, content, said):
    app.settings = None
    assert said in refusal(app, name, content)


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["fro=7.4"], 2, 'Did you mean "from"?'),
        (["runtime=podman"], 2, "native or docker"),
        (["hop:8"], 2, "names no task"),
        (["hop"], 2, "names no task"),
        (["hop:9*"], 2, "names no task"),
        (["replay"], 2, "is not a task"),
        (["replay:basline"], 2, 'Did you mean "replay:baseline"?'),
        (["hops:*"], 2, "is not a task"),
        (["clean", "--help"], 0, "--dry-run"),
        (["learn"], 2, 'Did you mean "replay:learn"?'),
        (["hpo:8.0"], 2, 'Did you mean "hop:8.0"?'),
        (["replay:check"], 2, "--php"),
        (["app=nowhere"], 2, "is not a folder"),
        (["hop:8.0", "--help"], 0, "replay and compare on PHP 8.0"),
        (["replay:accept", "--help"], 0, "--reason"),
        (["--help"], 0, "replay:baseline"),
        (["list"], 0, "send the requests to PHP 8.0"),
    ],
)
def test_the_command_line(app, words, code, said):
    app.page("echo 1;")
    assert said in app.run(*words, code=code).text


def test_boosters_flags(app, tmp_path):
    app.php("index.php", "echo 1;")
    app.write("composer.json", '{"require": {"a/b": "1"}}')
    (tmp_path / "r.json").write_text('{"requests": [{"path": "/"}]}')
    app.run(
        "hop:8.0",
        "--path",
        "app",
        "--replay=r.json",
        "--replay-out=app/made/here",
        "--no-install",
        cwd=tmp_path,
    )
    assert (app.path / "made/here/hop-php8.0.json").exists()
    assert not app.run("hop:8.0", "file=../r.json", "out=made/here", "install=no").started_php


def test_a_bom_and_crlf_change_nothing(app):
    app.php("index.php", "echo file_get_contents('php://input');")
    source = "{ requests: [{ method: 'PUT', path: '/', body: |||\n  a\n  b\n||| }] }\n"
    app.write("replay.jsonnet", source)
    app.hop()
    app.settings = None
    for name in ("replay.jsonnet", "hopgate.toml"):
        app.write(name, "\ufeff" + (app.path / name).read_text().replace("\n", "\r\n"))
    assert not app.hop().started_php


def test_letter_case_and_the_spelling_of_a_number_change_nothing(app):
    app.php("index.php", "echo 1;")
    app.requests({"path": "/", "method": "GET", "expect": 200})
    app.hop()
    app.settings |= {"runtime": "Native", "sandbox": "REQUIRED"}
    for status in ("200", 200.0):
        app.requests({"path": "/", "method": " get ", "expect": status})
        assert not app.hop().started_php


@pytest.mark.parametrize("program", ["hopgate", "doit"])
def test_a_locale_that_is_not_utf8_changes_nothing(tmp_path, program):
    app = App(tmp_path, "äpp")
    app.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    app.php("größe/index.php", "echo getenv('NAME');")
    app.write("größe.libsonnet", "{ docroot: 'größe', env: { NAME: 'Zoë' } }")
    app.write("replay.jsonnet", "{ serve: import 'größe.libsonnet', requests: [{ path: '/' }] }")
    app.run("hop:8.0", f"app={app.path}", command=[BIN / program], cwd=ROOT)
    assert app.bodies() == ["Zoë"]


def test_odd_names_and_links(either, tmp_path):
    app = App(tmp_path, "my äpp's $HOME")
    app.settings, app.env, app.new = either.settings, either.env, either.new
    (tmp_path / "shared.txt").write_text("outside ")
    app.write("dïr x/a b.txt", "inside ")
    app.write(os.fsdecode(b"latin\xe9.php"), "")
    links = {
        "out": tmp_path / "shared.txt",
        "abs": app.path / "dïr x",
        "rel": "dïr x/a b.txt",
        "gone": "nowhere",
        "loop": ".",
    }
    for name, target in links.items():
        (app.path / name).symlink_to(target)
    os.mkfifo(app.path / "pipe")
    app.page("readfile('out'); readfile('abs/a b.txt'); readfile('loop/rel');")
    app.run("replay:record")
    app.hop()
    assert app.bodies() == ["outside inside inside"]
    (tmp_path / "shared.txt").write_text("changed ")
    app.hop(code=1)
    (app.path / "up").symlink_to("..")
    assert "exclude" in app.hop(code=2).err
    app.settings["exclude"] = ["up"]
    app.hop(code=1)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def test_answers_past_the_limits_are_differences_under_a_cap_on_memory(app):
    app.write("bomb.gz", gzip.compress(bytes(10 << 20)) * 100)
    pages = {
        "endless": "while (true) echo str_repeat('x', 1 << 16);",
        "huge": "for ($i = 0; $i < 200; $i++) echo str_repeat('x', 1 << 20);",
        "bomb": "header('Content-Encoding: gzip'); readfile('bomb.gz');",
        "deep": "header('Content-Type: application/json'); echo str_repeat('[', 10000), "
        "str_repeat(']', 10000);",
    }
    for name, code in pages.items():
        app.php(f"{name}.php", f"if ({ON_OLD}) exit('{name}'); {code}")
    app.requests(*(f"/{name}.php" for name in pages))
    app.baseline()
    app.run("hop:8.0", code=1, preexec_fn=capped)
    diffs = [each["diff"] for each in app.report()["differences"]]
    assert ["over the limit of 64 MB" in diff for diff in diffs] == [True, True, True, False]


def test_a_normalizer_that_hits_the_match_limit_is_an_error_that_names_it(app):
    app.page("echo str_repeat('a', 60), 'b';", normalize=[{"name": "greedy", "pattern": "(a+)+$"}])
    assert 'The normalizer "greedy"' in app.hop(code=2).err


def test_git_and_what_is_excluded_are_never_read(app):
    app.page("echo implode(' ', glob('{,.}*[a-z]', GLOB_BRACE));")
    for name in (".git/pack", "lib/.git/pack", "node_modules/huge"):
        os.truncate(app.write(name, ""), 30 << 30)
    assert "over the limit" in app.hop(code=2).err
    app.settings["exclude"] = ["node_modules"]
    app.hop()
    assert app.bodies() == ["index.php lib"]
