"""Files give the same result however they were saved, and in any locale."""

import pytest

from tests.driver import BIN, ROOT, App


def test_a_bom_and_crlf_change_nothing(app):
    app.php("index.php", "echo file_get_contents('php://input');")
    source = "{ requests: [{ method: 'PUT', path: '/', body: |||\n  a\n  b\n||| }] }\n"
    app.write("replay.jsonnet", source)
    app.hop()
    app.settings = None
    for name in ("replay.jsonnet", "hopgate.toml"):
        app.write(name, "\ufeff" + (app.path / name).read_text().replace("\n", "\r\n"))
    assert not app.hop().started_php


def test_letter_case_and_the_spelling_of_a_number_change_nothing(app):
    app.php("index.php", "echo 1;")
    app.requests({"path": "/", "method": "GET", "expect": 200})
    app.hop()
    app.settings |= {"runtime": "Native", "sandbox": "REQUIRED"}
    for status in ("200", 200.0):
        app.requests({"path": "/", "method": " get ", "expect": status})
        assert not app.hop().started_php


@pytest.mark.parametrize("program", ["hopgate", "doit"])
def test_a_locale_that_is_not_utf8_changes_nothing(tmp_path, program):
    app = App(tmp_path, "äpp")
    app.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    app.php("größe/index.php", "echo getenv('NAME');")
    app.write("größe.libsonnet", "{ docroot: 'größe', env: { NAME: 'Zoë' } }")
    app.write("replay.jsonnet", "{ serve: import 'größe.libsonnet', requests: [{ path: '/' }] }")
    app.run("hop:8.0", f"app={app.path}", command=[BIN / program], cwd=ROOT)
    assert app.bodies() == ["Zoë"]
