"""The manual's examples run, on the example app."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from pipeline import settings
from pipeline.proxy import mocks
from pipeline.tasks import invocation, options
from tests.driver import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(*languages, pages=PAGES):
    return [
        pytest.param(language, text, id=f"{page.stem}-{language}")
        for page in pages
        for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())
        if language in languages
    ]


@pytest.fixture
def notes(app):
    shutil.copytree(ROOT / "examples/notes", app.path, dirs_exist_ok=True)
    (app.path / "replay.jsonnet").unlink()
    return app


@pytest.mark.parametrize(("language", "text"), blocks("json", "jsonnet"))
def test_request_files_and_mock_rules(notes, language, text):
    path = notes.write("replay.jsonnet" if language == "jsonnet" else "booster-replay.json", text)
    if text.startswith("["):
        assert len(mocks.read(path)) == len(json.loads(text))
    else:  # a service's image would have to be pulled
        notes.run("replay:requests" if "services" in text else "replay:baseline")


@pytest.mark.parametrize(("language", "text"), blocks("toml"))
def test_settings(app, language, text):
    assert settings.read(app.write("hopgate.toml", text)) != settings.Settings()


@pytest.mark.parametrize(("language", "text"), blocks("sh", "yaml"))
def test_command_lines_are_understood(language, text):
    for line in re.findall(
        r"(?m)^(?:\s*- run: )?hopgate\b(.*)", text.replace("${{ matrix.php }}", "8.0")
    ):
        typed = invocation.read(shlex.split(line, comments=True))
        settings.check_words(typed.words)
        assert all(map(options.describe, typed.rest))
        assert not typed.task or typed.parsed()


def test_upgrading_step_by_step_ends_in_the_readmes_difference(notes):
    steps = blocks("jsonnet", "sh", pages=[ROOT / "docs/upgrading.md"])
    notes.write("replay.jsonnet", steps[0].values[1])
    env = notes.env | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    for step in steps[1:]:
        subprocess.run(["sh", "-ec", step.values[1]], cwd=notes.path, env=env, check=True)
    assert (notes.path / "hopgate.recording.json").exists()
    shutil.copy(ROOT / "examples/notes/replay.jsonnet", notes.path)
    (notes.path / "replay.crawl.jsonnet").unlink()
    assert blocks("text", pages=PAGES[:1])[0].values[1] in notes.hop(code=1).out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((.*?)\)", page.read_text())
    ):
        assert (page.parent / target).is_file()
        titles = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text()) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
        ]
