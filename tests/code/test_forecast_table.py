"""Each row of configs/forecast.toml, on real PHPs."""

import subprocess

import pytest

from pipeline import assets
from pipeline.compare.forecast import is_refused_later, refusal
from pipeline.recording.model import PhpError
from pipeline.replay import phplog

ROWS = assets.table("forecast")["refusal"]
# No PHP before 7.3 can be fetched, so of the older rows only the refusal is run.
OLDEST = "7.3"


@pytest.fixture
def errors(binary, request):
    def of(version, example):
        php = [binary(version)]
        if "mb_" in example:  # which the native builds lack
            request.getfixturevalue("docker")
            image = f"hopgate-test-php:{'7.4' if version == '7.4' else '8.2'}"
            php = ["docker", "run", "--rm", "-i", "--network=none", "--pull=never", image, "php"]
        settings = ["log_errors=1", "display_errors=0", "error_reporting=-1", "error_log="]
        options = [word for setting in settings for word in ("-d", setting)]
        done = subprocess.run(
            [*php, *options], input=f"<?php {example}".encode(), capture_output=True
        )
        log = done.stderr.replace(b"Standard input code", b"/app/a.php")
        log = log.replace(b"PHP ", b"[00:00:00] PHP ")
        return done.returncode, [error for error, _ in phplog.read(log, "/app").errors]

    return of


@pytest.mark.parametrize(
    "row",
    [pytest.param(row, marks=[pytest.mark.slow] * ("mb_" in row["warning"])) for row in ROWS],
    ids=lambda row: row["examples"][0][:40],
)
def test_the_old_php_warns_and_the_later_one_refuses(errors, row):
    is_old = row["since"] <= OLDEST
    for example in row["examples"]:
        assert errors(OLDEST if is_old else row["since"], example)[0] == 255, example
        if not is_old:
            code, warned = errors("7.4", example)
            assert code == 0, example
            assert row["fix"] in [r.fix for e in warned if (r := refusal(e, "7.4.33"))], warned


@pytest.mark.parametrize(
    "example",
    ["echo $a;", "$a = '5 apples'; $a + 1;", "$a = 'text'; $a['1x'];", "foreach (null as $a);"],
)
def test_what_stays_a_warning_is_not_foreseen(errors, example):
    (code, warned), (later, _) = errors("7.4", example), errors("8.5", example)
    assert (code, later) == (0, 0)
    assert warned
    assert not any(is_refused_later(error, "7.4.33") for error in warned)


def test_a_php_that_refuses_it_already_foresees_nothing():
    warning = PhpError("warning", "A non-numeric value encountered", "a.php", 1)
    assert not is_refused_later(warning, "8.0.30")
