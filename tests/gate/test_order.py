"""Tasks on one line run in the order typed."""

import pytest

from tests.driver import BIN, ON_OLD

DOIT = {"command": [BIN / "doit"]}


def with_dodo(app, tasks=""):
    app.write("dodo.py", f"import doit\nfrom pipeline.dodo import *\n{tasks}")


@pytest.mark.parametrize("how", [{}, DOIT], ids=["hopgate", "doit"])
def test_a_red_hop_stops_the_repin_after_it(app, how):
    with_dodo(app)
    app.page("echo 'one';")
    app.baseline()
    app.php("index.php", "echo 'two';")
    assert "Replay failed" in app.run("hop:8.0", "replay:repin", code=1, **how).out
    app.hop(code=1)
    assert "Replay passed" in app.run("replay:repin", "hop:8.0", **how).out


def test_a_hop_runs_before_the_proxy_after_it(app):
    app.page(f"var_dump({ON_OLD});")
    app.write("m.json", '[{"matcher": {"path": "/"}, "action": {"type": "block"}}]')
    proxy = ["proxy", "--mocks", "m.json", "--", "touch", "ran"]
    app.run("hop:8.0", *proxy, code=1)
    assert not (app.path / "ran").exists()
    assert "Replay passed" in app.run("hop:7.4", *proxy).out
    assert (app.path / "ran").exists()


def test_a_hop_sees_what_was_learned_and_accepted_before_it(app):
    app.page(f"echo 'id=', bin2hex(random_bytes(16)), ' ', (int) {ON_OLD};")
    app.run("replay:learn", "hop:7.4")
    app.hop(code=1)
    app.run("replay:accept", "--php", "8.0", "--requests=1", "--reason", "hop:8.1", "hop:8.0")


def test_a_hop_after_unpin_uses_the_saved_recording(app):
    app.page("echo 1;")
    app.run("replay:record")
    assert "the saved recording" in app.run("replay:unpin", "hop:8.0").out
    assert not (app.state / "pin").exists()


@pytest.mark.parametrize("slip", [["replay:chek"], ["replay:check"], ["replay:repin", "--nope"]])
def test_a_slip_late_in_the_line_is_refused_before_anything_runs(app, slip):
    app.page("echo 1;")
    assert not app.run("hop:8.0", *slip, code=2).started_php


def test_hops_with_upgrades_cannot_go_down(app):
    app.page("echo 1;")
    app.settings |= {"hops": ["8.0", "8.1"], "upgrade": "true"}
    assert "Write hop:8.0 hop:8.1" in app.run("hop:8.1", "hop:8.0", code=2).err


def test_the_users_own_task_gets_its_variables_and_its_place(app):
    app.page("echo 'one';")
    edit = """f"echo {doit.get_var('target')} >>index.php\""""
    with_dodo(app, f"def task_mine(): return {{'actions': [{edit}]}}")
    said = app.run("hop:8.0", "mine", "hop:8.1", "target=prod", code=1, **DOIT).out
    assert said.index("Replay passed") < said.index(".  mine") < said.index("Replay failed")
    app.run("mine", "target=again", **DOIT)
    assert (app.path / "index.php").read_text().endswith("prod\nagain\n")
    app.run("list", "target=prod", **DOIT)
    assert 'Did you mean "runtime"' in app.run("hop:8.0", "runtim=docker", code=2, **DOIT).err


def test_the_users_own_task_does_not_run_after_a_red_hop(app):
    app.page(f"var_dump({ON_OLD});")
    with_dodo(app, "def task_deploy(): return {'actions': ['touch deployed']}")
    app.run("hop:8.0", "deploy", code=1, **DOIT)
    assert not (app.path / "deployed").exists()


def test_every_pin_that_was_replaced_can_be_got_back(app):
    def old_page():
        app.requests("/", f"/?{len(seen)}")  # so that the pinned files are served again
        app.baseline()
        return app.bodies()[0]

    app.page("echo 'one';")
    app.baseline()
    assert "nothing to undo" in app.run("replay:repin", "--undo", code=2).err
    for word in ("two", "three"):
        app.php("index.php", f"echo '{word}';")
        assert "--undo" in app.run("replay:repin").out
    app.run("clean")
    seen = []
    for _ in range(3):
        app.run("replay:repin", "--undo")
        seen.append(old_page())
    assert seen == ["two", "one", "three"]
