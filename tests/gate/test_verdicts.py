"""True verdicts on real PHP."""

import json
import shutil
from pathlib import Path

import pytest

from tests.driver import ON_OLD, ROOT

PAGES = ROOT / "tests/pages"
TRUTH = json.loads((PAGES / "truth.json").read_text())


def assert_true_verdicts(app):
    app.run("-n", "2", "hop:7.3", "hop:8.0", "hop:8.1", "hop:8.5", code=1)
    for version in ("7.3", "8.0", "8.1", "8.5"):
        red = {each["name"].removeprefix("GET /") for each in app.report(version)["differences"]}
        assert red == {name for name, t in TRUTH.items() if version in t["differs_from_7.4_on"]}
        assert app.report(version)["php"].startswith(version)


def test_each_page_gets_its_true_verdict(app):
    shutil.copytree(PAGES, app.path, dirs_exist_ok=True)
    app.requests(*(f"/{name}" for name in TRUTH))
    assert_true_verdicts(app)


def test_presets_and_learned_rules_hide_none_of_them(app):
    shutil.copytree(PAGES, app.path, dirs_exist_ok=True)
    app.php(
        "noisy.php", "echo '<p>Served in ', random_int(1, 1 << 30), ' ms, id ', uniqid(), '</p>';"
    )
    presets = ["csrf", "session-id", "asset-hash", "preload-hints", "inertia"]
    app.requests("/noisy.php", *(f"/{name}" for name in TRUTH), normalize=presets)
    app.run("replay:learn")
    assert_true_verdicts(app)


@pytest.mark.parametrize("front_controller", [None, "index.php"])
def test_unknown_paths_and_static_files_pass_from_7_4_to_8_5(app, front_controller):
    app.php(
        "index.php", "http_response_code($_SERVER['REQUEST_URI'] == '/' ? 200 : 404); echo 'page';"
    )
    names = [
        "a.js",
        "a.mjs",
        "a.css",
        "a.woff2",
        "a.ico",
        "a.xml",
        "a.map",
        "README",
        "d/index.html",
    ]
    for name in names:
        app.write(name, f"content of {name}")
    paths = ["/", "/nope", "/nope.png", "/d", "/d/", "/a.js/x", *(f"/{name}" for name in names)]
    others = [{"method": method, "path": "/a.css"} for method in ("PUT", "HEAD", "DELETE", "POST")]
    app.requests(*paths, *others, serve={"front_controller": front_controller})
    app.run("hop:8.5")
    assert "content of a.woff2" in app.transcript()


def test_the_verdict_reads_as_the_manual_says(app):
    app.php(
        "c.php",
        "header('Content-Type: application/json'); echo json_encode(['code' => 'abc', "
        "'zero' => 0 == 'abc']);",
    )
    app.requests({"path": "/c.php", "name": "a word", "query": {"code": "abc"}}, "/none")
    assert "Replay: recorded 2 answers on PHP 7.4 from booster-replay.json." in app.baseline().out
    assert app.hop(code=1).out.splitlines()[:6] == [
        "Replay failed on PHP 8.0: 1 of 2 answers differ from the baseline from PHP 7.4.",
        "First difference: 01 requests / a word: GET /c.php?code=abc (- baseline, + now)",
        "    {",
        '        "code": "abc",',
        '  -     "zero": true',
        '  +     "zero": false',
    ]
    report = app.report()
    assert (report["passed"], report["differences"][0]["name"]) == (False, "a word")
    same = app.run("hop:7.4").out
    assert "Replay passed: all 2 answers match the baseline from PHP 7.4." in same
    assert "same PHP version" in same


def test_errors_are_counted_and_never_compared_unless_asked(app):
    app.page("for ($i = 0; $i < 3; $i++) strlen(null); echo 'ok';")
    assert "PHP logged 3 errors (1 distinct, 1 new)" in app.run("hop:8.1").out
    assert (
        (app.out / "hop-php8.1.php-errors.txt").read_text().startswith("3 x Deprecated: strlen()")
    )
    app.requests("/", compare={"errors": "warning"})
    app.run("hop:8.1")
    app.requests("/", compare={"errors": True})
    assert not app.run("hop:8.1", code=1).started_php


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        ("sleep(60)", "no answer within 1 s"),
        ("posix_kill(getmypid(), 9)", "the server died"),
        ("{ echo 'ok'; flush(); posix_kill(getmypid(), 11); }", "the server died"),
    ],
)
def test_a_request_that_hangs_or_kills_the_server_is_a_difference(app, harm, said):
    app.php("bad.php", f"if (!{ON_OLD}) {harm};\necho 'ok';")
    app.php("good.php", "echo 'good', time();")
    app.requests({"path": "/bad.php", "timeout": 1}, "/good.php")
    assert said in app.hop(code=1).out
    assert app.differing() == [1]
    app.assert_nothing_runs()


def test_a_secure_session_cookie_is_sent_back(app):
    app.php(
        "in.php",
        "session_set_cookie_params(0, '/else', 'example.invalid', true); session_start(); "
        "$_SESSION['u'] = 1;",
    )
    app.php(
        "me.php",
        "session_start(); if (empty($_SESSION)) header('Location: /in.php'); "
        f"else var_dump({ON_OLD});",
    )
    app.requests("/in.php", "/me.php")
    app.hop(code=1)
    assert app.differing() == [2]


def test_two_versions_that_resolve_to_one_binary_are_refused(app, binary):
    app.page("echo 'same';")
    app.settings["php"] = {"7.4": binary("7.4"), "8.0": binary("7.4")}
    assert "not 8.0" in app.hop(code=2).err


def test_a_named_binary_outside_conda_serves(app, binary, tmp_path):
    wrapper = tmp_path / "bin" / "php7.4"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {binary("7.4")} "$@"\n')
    wrapper.chmod(0o755)
    app.page(f"var_dump({ON_OLD});", serve={"setup": "php -r 'touch(\"/tmp/x\");'"})
    app.settings["php"] = {"7.4": str(wrapper)}
    app.hop(code=1)


def test_a_version_that_cannot_be_had_lists_those_that_can(app):
    app.page("echo 1;")
    del app.settings["runtime"]
    said = app.run("hop:9.9", code=2).err
    assert "7.4, 8.0, 8.1" in said
    assert "no Docker engine answers" in said


def test_a_failing_setup_refuses_the_baseline_and_reddens_a_hop(app):
    app.php("seed.php", f"if (!{ON_OLD}) {{ echo 'no seed'; exit(3); }}")
    app.page("echo 1;", serve={"setup": "php seed.php"})
    assert "exited with code 3:\n  | no seed" in app.hop(code=1).out
    assert app.report()["passed"] is False
    app.requests("/", serve={"setup": "false"})
    assert "was refused" in app.baseline(code=1).out


def test_a_missed_capture_is_a_difference_and_what_follows_is_knock_on(app):
    app.php("a.php", f"echo {ON_OLD} ? 'id=7' : 'none';")
    app.php("b.php", "echo 'got ', $_GET['id'];")
    later = {"after": "requests", "requests": [{"path": "/b.php?id={{id}}"}]}
    first = {"path": "/a.php", "capture": {"id": "id=(\\d+)"}}
    app.requests(first, "/b.php?id={{id}}", sequences=[later])
    assert "Knock-on of request 1" in app.hop(code=1).out
    assert [each["follows"] for each in app.report()["differences"]] == [None, 1, 1]


def test_the_whole_output_of_a_command_that_failed_is_kept(app):
    app.page("echo 1;", serve={"setup": "seq 100; false"})
    path = app.baseline(code=1).out.partition("All of its output: ")[2].strip()
    assert Path(path).read_text().split() == [str(n) for n in range(1, 101)]


def test_a_warning_that_only_got_a_capital_letter_is_not_new(app):
    app.page("fopen('missing', 'r');", compare={"errors": "warning"})
    assert "1 distinct, 0 new" in app.hop().out


def test_json_keys_in_another_order_pass_and_are_counted(app):
    app.php(
        "index.php", f"echo json_encode({ON_OLD} ? ['a' => 1, 'b' => 2] : ['b' => 2, 'a' => 1]);"
    )
    app.php("same.php", f"echo json_encode(['a' => '\"b\":', 'b' => 2], {ON_OLD} ? 128 : 0);")
    app.requests("/", "/same.php")
    assert "keys came in another order in 1 answer: 1." in app.hop().out


def test_a_newline_after_a_closing_tag_is_red(app):
    app.php("helpers.php", "")
    app.page("require 'helpers.php'; header('Content-Type: text/xml'); echo '<?xml ?><a/>';")
    app.hop()
    app.php("helpers.php", "?>\n")
    assert '+ (starts with whitespace: "\\n")' in app.hop(code=1).out
