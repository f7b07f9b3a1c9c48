"""Which of the app's files are served."""

import os

from tests.driver import App


def test_odd_names_and_links(either, tmp_path):
    app = App(tmp_path, "my äpp's $HOME")
    app.settings, app.env, app.new = either.settings, either.env, either.new
    (tmp_path / "shared.txt").write_text("outside ")
    app.write("dïr x/a b.txt", "inside ")
    app.write(os.fsdecode(b"latin\xe9.php"), "")
    links = {
        "out": tmp_path / "shared.txt",
        "abs": app.path / "dïr x",
        "rel": "dïr x/a b.txt",
        "gone": "nowhere",
        "loop": ".",
    }
    for name, target in links.items():
        (app.path / name).symlink_to(target)
    os.mkfifo(app.path / "pipe")
    app.page("readfile('out'); readfile('abs/a b.txt'); readfile('loop/rel');")
    app.run("replay:record")
    app.hop()
    assert app.bodies() == ["outside inside inside"]
    (tmp_path / "shared.txt").write_text("changed ")
    app.hop(code=1)
    (app.path / "up").symlink_to("..")
    assert "exclude" in app.hop(code=2).err
    app.settings["exclude"] = ["up"]
    app.hop(code=1)


def test_git_and_what_is_excluded_are_never_read(app):
    app.page("echo implode(' ', glob('{,.}*[a-z]', GLOB_BRACE));")
    for name in (".git/pack", "lib/.git/pack", "node_modules/huge"):
        os.truncate(app.write(name, ""), 30 << 30)
    assert "over the limit" in app.hop(code=2).err
    app.settings["exclude"] = ["node_modules"]
    app.hop()
    assert app.bodies() == ["index.php lib"]
