"""Tasks, settings and flags on the command line."""

import pytest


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
