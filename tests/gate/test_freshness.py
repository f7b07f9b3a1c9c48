"""No cached result passes a changed app, and nothing but a repin changes the baseline."""

import json
import os
import shutil
import time

import pytest

from tests.driver import BIN, ON_OLD, ROOT, App, wait_for_line


@pytest.fixture
def green(app):
    app.page("echo 'one';")
    app.hop()
    return app


def test_a_cached_hop_starts_no_php_and_still_prints_its_verdict(green):
    os.utime(green.path / "index.php")
    green.write(".git/HEAD", "moved")
    rerun = green.hop()
    assert not rerun.started_php
    assert "Replay passed" in rerun.out


def test_adding_a_normalizer_starts_no_php(app):
    app.page("echo 'id ', random_int(1, 1 << 30);")
    app.hop(code=1)
    app.requests("/", normalize=[{"pattern": "id \\d+"}])
    assert not app.hop().started_php
    app.requests("/")
    assert not app.hop(code=1).started_php


def test_a_file_that_changed_but_kept_its_mtime_and_size(green):
    path = green.path / "index.php"
    before = path.stat()
    green.php("index.php", "echo 'two';")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1 file changed since (index.php)" in green.hop(code=1).out


@pytest.mark.parametrize("name", [".env", "vendor/lib/x.php", "node_modules/a/b.js"])
def test_every_file_of_the_app_counts(app, name):
    app.write(name, "one")
    app.page(f"readfile('{name}');")
    app.hop()
    app.write(name, "two")
    app.hop(code=1)


def test_a_truncated_report_is_written_again(green):
    for path in green.out.iterdir():
        path.write_text("x")
    assert not green.hop().started_php
    assert green.report()["passed"]
    assert "one" in green.transcript()


def test_a_changed_parameter_reruns_what_depends_on_it(app):
    app.page(f"echo getenv('MODE') ? var_export({ON_OLD}, true) : 'off';")
    app.hop()
    app.requests("/", serve={"env": {"MODE": "1"}})
    app.hop(code=1)


def test_an_input_edited_during_the_run_is_seen_by_the_next(app):
    app.page("usleep(500000); echo 'one';")
    app.baseline()
    process = app.start("hop:8.0")
    wait_for_line(process, "Replaying")
    app.php("index.php", "usleep(500000); echo 'two';")
    process.communicate()
    app.hop(code=1)


def test_a_step_that_reran_alone_makes_the_later_ones_stale(green):
    green.php("index.php", "echo 'two';")
    green.run("answers:8.0")
    assert not (green.out / "hop-php8.0.json").exists()
    green.run("compare:8.0", code=1)
    green.run("-s", "hop:8.0", code=1)


def test_a_request_added_after_an_edit_is_recorded_from_the_pinned_source(green):
    green.php("index.php", "echo 'two';")
    green.requests("/", "/?added")
    green.hop(code=1)
    assert (green.bodies(), green.differing()) == (["one", "one"], [1, 2])


@pytest.mark.parametrize(
    "words",
    [
        ["clean"],
        ["clean", "--forget"],
        ["forget"],
        ["forget", "replay:baseline"],
        ["reset-dep"],
        ["-a", "replay:baseline"],
    ],
)
def test_clean_and_forget_leave_the_baseline(green, words):
    green.php("index.php", "echo 'two';")
    green.run(*words)
    assert "recorded" not in green.hop(code=1).out
    green.requests("/", "/?added")
    green.baseline()
    assert green.bodies() == ["one", "one"]


def test_forget_makes_a_hop_run_again_and_ignore_is_refused(green):
    green.run("forget", "hop:8.0")
    assert green.hop().started_php
    green.run("ignore", "compare:8.0", code=2)


def test_repin_takes_the_working_tree_but_only_if_it_makes_a_good_baseline(green):
    green.php("index.php", "nope();")
    green.run("replay:repin", code=1)
    green.php("index.php", "echo 'two';")
    green.hop(code=1)
    green.run("replay:repin")
    green.hop()


def test_the_pin_holds_the_old_version_when_composer_json_moves_on(app):
    del app.settings["from"]
    app.write("composer.json", '{"require": {"php": "^7.4 || ^8.0"}}')
    app.page(f"var_dump({ON_OLD});")
    app.baseline()
    app.write("composer.json", '{"require": {"php": "^8.0"}}')
    app.requests("/", "/?added")
    app.hop(code=1)
    assert "replay:repin" in app.hop("from=8.0", code=2).err


def test_fixtures_come_from_the_working_tree_on_both_sides(app):
    app.write("seed/data.txt", "one")
    app.page("readfile('seed/data.txt');", serve={"fixtures": ["seed"]})
    app.hop()
    app.write("seed/data.txt", "two")
    app.hop()
    assert app.bodies() == ["two"]


def test_jsonnet_depends_on_its_imports_and_they_are_not_the_apps_source(app):
    app.php("index.php", "echo $_SERVER['REQUEST_URI'];")
    app.write("replay.jsonnet", "import 'lib/all.libsonnet'")
    app.write("lib/all.libsonnet", "{ requests: [{ path: '/', query: { p: 19.99 } }] }")
    app.hop()
    assert app.bodies() == ["/?p=19.99"]
    app.write(
        "lib/all.libsonnet",
        "{ requests: [{ path: '/', query: { p: 19.99 } }], normalize: ['csrf'] }",
    )
    assert not app.hop().started_php
    assert app.report()["normalizers"] == {"csrf": 0}


def test_list_tells_the_truth_and_runs_nothing(green):
    def statuses():
        listed = green.run("list", "-s")
        assert not listed.started_php
        return {
            line.split()[1]: line[0] for line in listed.out.splitlines() if len(line.split()) > 2
        }

    now = statuses()
    assert [
        now[name]
        for name in ("replay:baseline", "answers:8.0", "compare:8.0", "hop:8.0", "hop:8.1")
    ] == list("UUUUR")
    green.requests("/", normalize=["csrf"])
    assert [statuses()[name] for name in ("answers:8.0", "compare:8.0", "hop:8.0")] == list("URR")
    green.php("index.php", "echo 'two';")
    assert [statuses()[name] for name in ("replay:baseline", "answers:8.0")] == list("UR")


def test_a_saved_recording_is_the_baseline_on_a_fresh_checkout(app):
    app.page(
        "session_id('cookie' . 'secret0123456789'); header('X-Id: ' . session_id()); "
        "session_start(); error_log(session_id()); "
        "echo date('c'), filemtime(__FILE__), \"\\xff\";"
    )
    app.run("replay:record")
    saved = (app.path / "hopgate.recording.json").read_text()
    assert "cookiesecret" not in saved
    app.write(
        "hopgate.recording.json",
        "\ufeff" + json.dumps(json.loads(saved), indent=2, sort_keys=True).replace("\n", "\r\n"),
    )
    shutil.rmtree(app.state)
    os.utime(app.path / "index.php", (5, 5))
    fresh = app.hop()
    assert "the saved recording" in fresh.out
    assert "7.4" not in fresh.err
    app.requests("/", "/?added")
    assert "another request file" in app.hop(code=1).out
    assert "another request file" in app.run("replay:check", "--php", "8.0", code=1).out


def test_check_compares_with_the_saved_recording_not_the_pin(green):
    green.run("replay:record")
    green.php("index.php", "echo 'two';")
    green.run("replay:repin")
    green.hop()
    green.run("replay:check", "--php=8.0", code=1)


def test_a_recording_made_elsewhere_since_the_pin_is_not_passed_over(green, tmp_path):
    green.run("replay:record")
    green.hop()
    time.sleep(1)
    other = App(tmp_path / "other")
    other.page("echo 'two';")
    other.run("replay:record")
    shutil.copy(other.path / "hopgate.recording.json", green.path)
    assert "replay:unpin" in green.hop(code=2).err
    green.run("replay:record")
    green.hop()
    shutil.copy(other.path / "hopgate.recording.json", green.path)
    green.run("replay:unpin")
    assert "the saved recording" in green.hop(code=1).out


def test_a_pin_is_not_dropped_when_nothing_would_take_its_place(green):
    assert "does not exist" in green.run("replay:unpin", code=2).err
    green.run("replay:record")
    green.settings["baseline"] = {"ref": "HEAD"}
    assert "baseline.ref" in green.run("replay:unpin", code=2).err
    del green.settings["baseline"]
    assert "runtime" in green.run("replay:unpin", "runtime=docker", code=2).err
    green.requests("/", "/?added")
    assert "the pin is kept" in green.run("replay:unpin", code=2).err
    assert (green.state / "pin").exists()


def test_a_changed_fixture_that_is_loaded_as_code_is_named(app):
    app.php("lib/rates.php", "echo 1;")
    app.page("require 'lib/rates.php';", serve={"fixtures": ["lib"]})
    assert "Both sides ran" not in app.hop().out
    app.php("lib/rates.php", "echo 2;")
    assert "Both sides ran today's lib/rates.php" in app.hop().out


def test_the_baseline_says_why_it_is_recorded_again(green):
    green.requests("/", "/?added")
    assert "again from the pinned source, as the requests" in green.hop().err


@pytest.mark.parametrize("kind", ["thread", "process"])
def test_doit_runs_hops_side_by_side(app, kind):
    app.page('echo htmlspecialchars("it\'s");', serve={"setup": "touch /tmp/x"})
    words = ["-n", "2", "-P", kind, "hop:8.0", "hop:8.1", f"app={app.path}"]
    app.run(*words, command=[BIN / "doit"], cwd=ROOT, code=1)
    assert (app.report("8.0")["passed"], app.report("8.1")["passed"]) == (True, False)


def test_two_runs_at_once_both_tell_the_truth(app):
    app.page(f"usleep(300000); var_dump({ON_OLD});")
    runs = [app.start("hop:8.0"), app.start("hop:8.0"), app.start("hop:7.4")]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [1, 1, 0]
    assert sum("recorded" in out for out in outputs) == 1
