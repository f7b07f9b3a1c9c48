"""A new fatal error is red, wherever it hides. One that both sides have is not new."""

import pytest

from pipeline.compare import causes
from pipeline.recording.model import Answer, PhpError

HANDLER = "set_exception_handler(function ($e) { error_log($e->getMessage()); });"
JOB = "exec('php job.php >/dev/null 2>&1 &');"


@pytest.mark.parametrize(
    ("page", "job"),
    [
        ("header('Location: /thanks'); FAULT", ""),
        ("ini_set('log_errors', 0); echo 'page'; flush(); FAULT", ""),
        (f"{HANDLER} echo 'page'; FAULT", ""),
        ("register_shutdown_function(function () { FAULT }); echo 'page'; flush();", ""),
        ("error_reporting(0); register_shutdown_function(function () { FAULT }); flush();", ""),
        ("ini_set('log_errors', 0); class A { function __destruct() { FAULT } } $a = new A;", ""),
        (JOB, "if (count(get_included_files()) == 1) { FAULT }"),
        (JOB, "FAULT"),
        (JOB, f"{HANDLER} FAULT"),
        ("shell_exec(PHP_BINARY . ' -d log_errors=0 job.php');", "debug_backtrace(); FAULT"),
    ],
)
def test_a_new_fatal_behind_an_unchanged_answer(app, page, job):
    def write(fault):
        app.php("index.php", page.replace("FAULT", fault))
        app.php("job.php", job.replace("FAULT", fault))

    write("count(null);")
    app.write("thanks", "Thanks")
    app.requests("/", "/thanks")
    app.hop(code=1)
    cause = app.report()["differences"][0]["cause"]
    assert (cause["file"], cause["line"]) == ("job.php" if job else "index.php", 2)
    write("count([]);")
    app.hop()


def test_the_apps_handler_gets_the_exception_as_it_was_thrown(app):
    app.page(
        """set_exception_handler(function ($e) { http_response_code(404);
            echo get_class($e), $e->getLine(),
                implode(preg_grep('/hop/', array_keys($GLOBALS))); });
        throw new LogicException('no such page');"""
    )
    app.hop()
    assert app.bodies() == ["LogicException5"]


def test_a_job_runs_once_with_its_arguments_and_its_exit_code(app):
    app.php("job.php", "echo $argv[1], (int) ($argv[0] == basename(__FILE__)); exit(3);")
    app.write("tool", "#!/usr/bin/env php\n<?php if (!debug_backtrace()) echo ' main';")
    app.page("echo exec('php job.php a', $lines, $code), $code, exec('php tool');")
    app.hop()
    assert app.bodies() == ["a13 main"]


def test_an_acceptance_does_not_cover_a_new_fatal(app):
    app.page('echo htmlspecialchars("it\'s"); flush();')
    app.run("hop:8.1", code=1)
    app.run("replay:accept", "--php=8.1", "--requests=1", "--reason=quotes", "hop:8.1")
    app.php("index.php", 'echo htmlspecialchars("it\'s"); flush(); count(null);')
    assert "TypeError" in app.run("hop:8.1", code=1).out


def test_a_warning_in_the_apps_own_log_is_seen_and_older_lines_are_not(app):
    old = 'PHP Warning:  Undefined array key "a" in /app/index.php on line 2'
    app.write("own.log", f"[01-Jan-2020 00:00:00 UTC] {old}\n")
    code = "ini_set('error_log', __DIR__ . '/own.log'); $list = []; echo $list['a'];"
    app.page(code, compare={"errors": "warning"})
    assert "Undefined array key" in app.hop(code=1).out


def test_a_fatal_that_both_sides_have_is_not_new(app):
    app.php("index.php", "echo 'page'; flush(); new Missing();")
    app.requests({"path": "/", "expect": 200}, "/job.php")
    app.php("job.php", "echo 1;")
    assert "0 new" in app.hop().out


@pytest.mark.parametrize(
    ("old", "new", "line", "is_new"),
    [
        (
            "Call to undefined function f()",
            "Uncaught Error: Call to undefined function f()",
            9,
            False,
        ),
        ("Uncaught exception 'E' with message 'No'", "Uncaught Exception: No", 9, False),
        (
            "Call to a member function x() on a non-object",
            "Call to a member function x() on null",
            1,
            False,
        ),
        (
            "Unsupported operand types",
            "Uncaught TypeError: Unsupported operand types: array + int",
            1,
            False,
        ),
        (
            "Call to undefined function f()",
            "Uncaught Error: Call to undefined function g()",
            9,
            True,
        ),
        (
            "Call to undefined function f()",
            "Uncaught DivisionByZeroError: Division by zero",
            1,
            True,
        ),
    ],
)
def test_a_fatal_is_known_in_the_words_of_another_php(old, new, line, is_new):
    was, now = (
        Answer(1, "s", "", "GET /", errors=[(PhpError("fatal", message, "a.php", at), 1)])
        for message, at in ((old, 1), (new, line))
    )
    assert bool(causes.new_in(was, now)) == is_new
