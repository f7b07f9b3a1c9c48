from functools import partial

import pytest

from pipeline.explore import browser_tab
from pipeline.gate import serving
from pipeline.gate.parts import assembled
from pipeline.gate.run import Run, read_settings
from pipeline.replay.player import Player
from pipeline.requestfile import load
from pipeline.workspace.store import Store


@pytest.fixture
def player_for(app, monkeypatch):
    """A Player of the app, in this process."""
    monkeypatch.setenv("XDG_STATE_HOME", app.env["XDG_STATE_HOME"])

    def make(**data):
        folders, settings = read_settings(app.path, {"from": "7.4", "runtime": "native"}, app.path)
        file = load.check(app.path / "replay.jsonnet", data, {})
        store = Store(folders.state / "files")
        side = assembled(folders, settings, Run(), store, file).baseline.side()
        side.install.run()
        return Player(partial(serving.served, serving.installed(side)), file, lambda _: [])

    return make


@pytest.fixture
def has_browser():
    if why := browser_tab.lacks():
        pytest.skip(why)


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setattr(browser_tab, "find_spec", lambda _: None)
