"""A mistyped file gets a message that names the place."""

import json

import pytest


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
        pytest.param(
            "replay.jsonnet",
            "local f(n) = f(n + 1) tailstrict; f(0)",
            "did not finish",
            marks=pytest.mark.slow,
        ),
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
