"""What each release stored still opens. The samples were written by those releases."""

import json
import shutil

import pytest

from pipeline.recording import stored
from tests.driver import ROOT


def test_what_format_1_stored_still_opens(app):
    shutil.copytree(ROOT / "tests/formats/1/app", app.path, dirs_exist_ok=True)
    assert "1 difference accepted" in app.hop().out
    (app.path / "hopgate.recording.json").unlink()
    shutil.copytree(ROOT / "tests/formats/1/state", app.state, dirs_exist_ok=True)
    app.php("index.php", "echo 'changed';")
    assert "the source pinned 2027-01-02" in app.hop(code=1).out


@pytest.mark.parametrize("format_", [1, 2])
def test_a_saved_recording_is_compared_on_what_its_format_holds(app, format_):
    shutil.copytree(ROOT / f"tests/formats/{format_}/calls", app.path, dirs_exist_ok=True)
    assert "1 difference accepted" in app.hop().out
    page = app.path / "index.php"
    page.write_text(page.read_text().replace("Bearer sample", "Bearer other"))
    app.hop(code=0 if format_ == 1 else 1)
    page.write_text(page.read_text().replace("api.test", "other.test"))
    app.hop(code=1)


def test_what_0_2_0_stored_still_opens(app):
    shutil.copytree(ROOT / "tests/formats/2/app", app.path, dirs_exist_ok=True)
    app.settings = None
    said = app.run("replay:check", "--php=8.0").out
    assert ("1 difference accepted" in said, "earlier hopgate, and lacks" in said) == (True, True)
    (app.path / "hopgate.recording.json").unlink()
    shutil.copytree(ROOT / "tests/formats/2/state", app.state, dirs_exist_ok=True)
    (baseline,) = map(stored.read, app.state.glob("baseline.*"))
    assert ("x-note", b"caf\xe9") in baseline.answer(1).headers
    said = app.run()
    assert "the source pinned 2027-01-04 12:52" in said.out
    assert ("1 difference accepted" in said.out, "Upgrading" in said.err) == (True, False)
    sample = json.loads((ROOT / "tests/formats/2/report.json").read_text())
    assert sample.keys() <= app.report().keys()
    assert sample["reach"].items() <= app.report()["reach"].items()
