"""doit runs the graph, and what it says of it is true."""

import json

import pytest

from pipeline import assets
from pipeline.workspace import state
from tests.driver import ON_OLD


def results(app, *words, code=0):
    told = json.loads(app.run("-r", "json", *words, code=code).out)
    return {task["name"]: task["result"] for task in told["tasks"]}, told


def executed(app):
    return {name for name, result in results(app, "hop:8.0")[0].items() if result != "up-to-date"}


def test_doit_skips_what_is_fresh(app):
    app.page("echo 1;", serve={"setup": "touch /tmp/x"})
    app.hop()
    found, told = results(app, "hop:8.0")
    assert (len(found), executed(app), "Replay passed" in told["out"]) == (10, {"hop:8.0"}, True)
    app.requests("/", serve={"setup": "touch /tmp/x"}, normalize=["csrf"])
    assert executed(app) == {"replay:requests", "compare:8.0", "hop:8.0"}
    app.php("index.php", "echo 1; // edited")
    assert executed(app) == {"setup:8.0", "answers:8.0", "compare:8.0", "hop:8.0"}


def test_a_lost_database_starts_no_php(app):
    app.page("echo 1;")
    app.hop()
    (app.state / "doit.json").write_text("{")
    assert not app.hop().started_php
    assert executed(app) == {"hop:8.0"}


@pytest.mark.parametrize("hops", [["hop:8.0"], ["hop:8.0", "hop:8.1"], []])
def test_the_json_reporter_gets_the_exit_code_of_a_red_hop(app, hops):
    app.page("echo 1;")
    app.settings |= {"hops": ["8.0", "8.1"], "test": "exit 4"}
    found, told = results(app, *hops, code=1)
    assert found["test:8.0"] == "fail"
    assert any("exited with code 4" in (task["error"] or "") for task in told["tasks"])


def test_info_shows_real_files_and_why_a_task_would_run(app):
    app.page(f"var_dump({ON_OLD});")
    app.hop(code=1)
    said = app.run("info", "compare:8.0").out
    needs, _, targets = said.partition("targets")
    assert "up-to-date" in needs
    assert all(f"{app.state}/steps/{name}\n" in needs for name in ("baseline", "answers-8.0"))
    assert "steps/compare-8.0" in targets
    assert "steps/baseline" in app.run("info", "replay:baseline").out.partition("targets")[2]
    assert "it has passed" in app.run("info", "hop:8.0", code=1).out
    app.php("index.php", "echo 1;")
    assert "its result is fresh" in app.run("info", "compare:8.0", code=1).out


def test_a_change_in_a_nested_folder_is_a_new_build_of_hopgate(tmp_path, monkeypatch):
    (path := tmp_path / "a/b/c/d.py").parent.mkdir(parents=True)
    monkeypatch.setattr(assets, "PACKAGE", tmp_path)
    builds = set()
    for text in ("one", "longer"):
        path.write_text(text)
        builds.add(state.own_build.__wrapped__())
    assert len(builds) == 2


def test_a_request_keeps_its_id_when_others_are_added(app):
    def ids():
        app.hop(code=1)
        return [each["id"] for each in app.report()["differences"]]

    app.php("index.php", f"var_dump({ON_OLD});")
    twins = {"requests": [{"path": "/"}, {"path": "/"}]}
    app.requests(sequences=[twins])
    first = ids()
    app.requests("/", sequences=[{"requests": [{"path": "/?a"}]}, twins])
    assert (ids()[2:], len({*ids()})) == (first, 4)
