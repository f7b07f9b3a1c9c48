"""The ladder of hops, with real upgrade commands."""

import pytest

from tests.driver import BIN


@pytest.fixture
def ladder(app, tmp_path):
    """Its upgrades rewrite it into code that only the next PHP runs."""
    app.page("echo strpos('abc', 'b') !== false ? 'yes' : 'no', htmlspecialchars(\"'\");\n// hop")
    app.write("up-8.0.sed", "s/strpos('abc', 'b') !== false/str_contains('abc', 'b')/")
    app.write("up-8.1.sed", "s|// hop|enum Suit {}|")
    app.log = tmp_path / "upgrades"
    app.settings |= {
        "hops": ["8.0", "8.1", "8.5"],
        "upgrade": f"echo {{php}} >>{app.log}; test ! -e up-{{php}}.sed || sed -i -f "
        f"up-{{php}}.sed "
        "index.php",
        "test": "php -l index.php",
    }
    return app


def test_a_red_hop_stops_the_ladder_and_the_same_command_resumes(ladder):
    ladder.commit()
    table = ladder.run(code=1).out.splitlines()[-3:]
    assert table == [
        "7.4 -> 8.0  passed: 1 answer",
        "8.0 -> 8.1  FAILED: 1 of 1 answers differ",
        "8.1 -> 8.5  not reached",
    ]
    code = (ladder.path / "index.php").read_text()
    assert "enum Suit" in code
    ladder.write("index.php", code.replace('"\'")', '"\'", ENT_COMPAT)'))
    resumed = ladder.run("-n", "2")
    assert "7.4 -> 8.0  passed before hop 8.1 rewrote the code" in resumed.out
    assert ladder.log.read_text().split() == ["8.0", "8.1", "8.5"]
    assert not ladder.run().started_php


def test_an_upgrade_runs_again_once_git_has_undone_it(ladder):
    ladder.commit()
    ladder.hop()
    ladder.git("checkout", ".")
    ladder.hop()
    assert ladder.log.read_text().split() == ["8.0", "8.0"]


def test_the_first_upgrade_refuses_an_app_that_git_could_not_restore(ladder):
    assert "could not restore" in ladder.run(code=2).err
    ladder.commit()
    ladder.write("new.php", "")
    assert "not committed: new.php" in ladder.run(code=2).err
    assert not ladder.log.exists()


def test_no_baseline_no_upgrade(ladder):
    ladder.requests({"path": "/", "expect": 404})
    ladder.commit()
    ladder.run(code=1)
    assert not ladder.log.exists()


def test_dry_runs_checks_and_single_steps_change_no_code(ladder):
    ladder.commit()
    dry = ladder.run("--dry-run")
    assert ("replay was skipped" in dry.out, dry.started_php) == (True, False)
    ladder.run("replay:record")
    ladder.run("replay:check", "--php", "8.0")
    ladder.run("compare:8.0")
    assert not ladder.log.exists()


@pytest.mark.parametrize("step", ["upgrade", "test"])
def test_a_failing_command_makes_the_hop_red(ladder, step):
    ladder.settings["hops"] = [{"php": "8.0", step: "echo oops; exit 4"}]
    ladder.commit()
    said = ladder.run(code=1)
    assert "exited with code 4" in said.out
    assert f"FAILED in its {step} step" in said.out
    assert ladder.report()["passed"] is False


def test_a_ladder_with_no_hops_does_not_pass(app):
    app.page("echo 1;")
    assert "lists no hops" in app.run(code=2).err


def test_a_changed_upgrade_command_runs_and_a_dropped_hop_settles_nothing(ladder):
    ladder.commit()
    ladder.run(code=1)
    ladder.settings |= {"hops": ["8.0"], "upgrade": "echo broken >index.php", "test": ""}
    assert "Replay failed on PHP 8.0" in ladder.run(code=1).out
    assert (ladder.path / "index.php").read_text() == "broken\n"


def test_a_ladder_that_doit_runs_without_its_dependencies_still_runs_its_hops(ladder):
    ladder.commit()
    assert "Replay failed on PHP 8.1" in ladder.run("-s", "ladder", code=1).out


@pytest.mark.parametrize(
    ("needed", "code"),
    [("compare:8.0", 0), ("compare:8.1", 1), ("hop:8.1", 1), ("ladder", 1), ("replay:repin", 2)],
)
def test_a_users_task_runs_only_if_what_it_depends_on_is_green(app, needed, code):
    app.page('echo htmlspecialchars("it\'s");')
    app.settings["hops"] = ["8.0", "8.1"]
    mine = {"actions": ["touch deployed"], "task_dep": [needed]}
    app.write("dodo.py", f"from pipeline.dodo import *\ndef task_deploy(): return {mine}")
    app.run("deploy", command=[BIN / "doit"], code=code)
    assert (app.path / "deployed").exists() == (code == 0)


def test_an_upgrade_that_failed_and_changed_nothing_settles_no_earlier_hop(app):
    app.page("echo 1;")
    app.settings["hops"] = ["8.0", {"php": "8.1", "upgrade": "false"}]
    app.commit()
    app.run(code=1)
    app.php("index.php", "echo 2;")
    assert "Replay failed on PHP 8.0" in app.hop(code=1).out


def test_upgrades_that_lead_back_to_the_start_are_not_taken_for_undone(app):
    app.page("echo 1;")
    app.write("version", "8.1\n")
    app.settings |= {"hops": ["8.0", "8.1"], "upgrade": "echo {php} >version"}
    app.commit()
    assert "not reached" not in app.run().out
    assert "Upgrading" not in app.run().err


def test_the_ladder_goes_on_when_the_pin_gives_way_to_its_own_recording(ladder):
    ladder.commit()
    ladder.run("replay:record")
    ladder.hop()
    ladder.run("replay:unpin")
    ladder.hop()
    assert ladder.log.read_text().split() == ["8.0"]


def test_a_hop_asked_for_by_name_is_judged_unless_this_very_tree_came_from_a_later_upgrade(app):
    app.page("echo 120;")
    app.settings["hops"] = ["8.0", {"php": "8.1", "upgrade": "echo 'enum Suit {}' >>index.php"}]
    app.commit()
    app.run()
    assert "is not judged again" in app.hop().out
    app.php("index.php", "echo count(null) + 120;")
    assert "Replay failed on PHP 8.0" in app.hop(code=1).out
