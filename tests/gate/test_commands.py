"""`run` steps."""

import subprocess

import pytest

from pipeline.replay import shell
from tests.driver import ON_OLD

HOSTILE = "a  b'\"; touch made $(touch made) `touch made` * \\"


@pytest.mark.parametrize(
    "word",
    [
        "{{v}}",
        '"{{v}}"',
        "'{{v}}'",
        '"$(printf %s {{v}})"',
        "\"$(printf %s '{{v}}')\"",
        "''{{v}}",
    ],
)
def test_a_captured_value_stays_one_word_of_text(word, tmp_path):
    script = shell.script(f"printf '[%s]' \"it's\" \\' {word} {{{{!v}}}}", {"v": HOSTILE})
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, [*tmp_path.iterdir()]) == (f"[it's]['][{HOSTILE}][{{{{v}}}}]", [])


def test_a_command_is_watched_as_a_request_is(either):
    app = either
    app.php("index.php", "echo $_GET ? json_encode($_GET) : 'id=a b;$(c)';")
    app.php("job.php", "echo date('Y-m-d H:i:s'), ' got ', $argv[1]; fwrite(STDERR, '!'); exit(3);")
    app.php("fatal.php", "echo count(null);")
    app.php("late.php", f"usleep(200000); mail('a@b.test', 'Late', {ON_OLD} ? 'old' : 'new');")
    app.php("write.php", f"file_put_contents('out.txt', {ON_OLD} ? 'old' : 'new');")
    app.php("spaces.php", f"echo {ON_OLD} ? 'a  b' : 'a b';")
    app.requests(
        {"path": "/", "capture": {"id": "id=(.*)"}},
        {"run": "php job.php {{id}}", "expect": 3, "capture": {"got": "got (.*)!"}},
        {"path": "/", "query": {"v": "{{got}}"}, "expect": {"contains": "a b;$(c)"}},
        {"run": "php fatal.php"},
        {"run": "php late.php &"},
        {"run": "php spaces.php"},
        {"run": "php write.php"},
        serve={"clock": "2024-03-01T09:00:00Z"},
        effects={"files": ["out.txt"]},
    )
    said = app.hop(code=1).text
    assert app.differing() == [4, 5, 6, 7]
    assert "exit code: 3\n\n2024-03-01 09:00:01 got a b;$(c)!" in app.transcript()
    assert "fatal.php:2" in said
    assert "loaded 6 of the app's 6" in said


def test_a_baseline_in_which_a_command_fails_is_refused(app):
    app.php("index.php", "echo 1;")
    app.requests({"run": "echo no database; exit 2"}, {"run": "true", "expect": 1})
    said = app.baseline(code=1).text
    assert all(text in said for text in ("`expect: 2`", "no database", "not the expected 1"))


def test_a_command_that_hangs_is_stopped_with_its_children(app):
    app.php("index.php", "usleep(500000); echo (int) file_exists('late');")
    app.php("loop.php", f"if (!{ON_OLD}) {{ usleep(1200000); touch('late'); sleep(99); }}")
    app.requests({"run": "php loop.php | cat", "timeout": 1}, "/")
    assert "no answer within 1 s" in app.hop(code=1).text
    assert app.differing() == [1]


def test_a_command_that_runs_another_php_is_refused(app, binary):
    app.settings["sandbox"] = "off"
    app.php("job.php", "echo 1;")
    app.requests({"run": f"{binary('8.0')} job.php"})
    assert "Start the script with plain `php`" in app.baseline(code=2).text


def test_a_step_is_a_request_or_a_command(app):
    app.php("index.php", "echo 1;")
    app.requests(
        {"run": "true", "path": "/"},
        {"name": "neither"},
        {"run": "true", "expect": 302},
        {"path": "/", "expect": 0},
        {"run": "echo {{id}}"},
    )
    said = app.baseline(code=2).text
    expected = ('has no "path"', '"path" is missing', "no exit code", "no HTTP status", "{{id}}")
    assert [text for text in expected if text not in said] == []


def test_a_script_that_turns_the_web_away_is_not_reached_over_http(app):
    app.php("index.php", "echo 1;")
    app.php("cron.php", "if (PHP_SAPI !== 'cli') exit('Not here'); echo 2;")
    app.requests("/", "/cron.php")
    assert "loaded 1 of the app's 2" in app.hop().text
