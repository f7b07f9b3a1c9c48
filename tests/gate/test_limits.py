"""Answers and patterns past the limits."""

import gzip
import os
import resource

import pytest

from tests.driver import ON_OLD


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


@pytest.mark.parametrize("end", ["\\n", ","], ids=["lines", "one line"])
@pytest.mark.slow
def test_one_changed_byte_in_60_mb_is_reported_within_600_mb(app, end):
    app.page(
        f"""for ($i = 0; $i < 60 << 14; $i++) echo str_pad("row  $i", 63, '.'), "{end}";
        echo (int) {ON_OLD};"""
    )
    process = app.start("hop:8.0")
    _, status, used = os.wait4(process.pid, 0)
    assert (os.waitstatus_to_exitcode(status), used.ru_maxrss < 600_000) == (1, True), used
    assert app.report()["differences"][0]["diff"].endswith("0")
