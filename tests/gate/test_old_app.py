"""The baseline is of the old app, whole, and today's code never quietly takes its place."""

import shutil
import subprocess
import time

import pytest

from tests.driver import ON_OLD, App


@pytest.fixture
def green(app):
    app.page("echo 'one';")
    app.hop()
    return app


def test_a_cache_of_code_that_the_app_makes_again_can_be_excluded(app):
    app.php("cache/t.php", "echo 1;")
    app.page("@mkdir('cache'); file_put_contents('cache/t.php', 1); require 'cache/t.php';")
    app.hop()
    app.settings["exclude"] = ["cache/*"]
    app.hop()


def test_a_new_exclude_cannot_take_a_page_out_of_the_gate(green):
    green.settings["exclude"] = ["ind*"]
    assert "now covers index.php" in green.hop(code=2).err


@pytest.mark.parametrize("saved", [False, True])
def test_what_is_excluded_after_the_pin_is_gone_from_both_sides(app, saved):
    app.write("logs/a/old.log", "x")
    app.page("echo 'page';", serve={"clock": False})
    app.baseline()
    if saved:
        time.sleep(1)
        app.requests("/", "/?added", serve={"clock": False})
        app.run("replay:record")
    app.settings["exclude"] = ["logs"]
    assert "0 files changed" in app.hop().out
    app.write("logs/new.php", "<?php echo $s{0};")
    app.hop()
    app.settings["exclude"] = []
    assert "1 file changed" in app.hop(code=1).out


@pytest.mark.parametrize("more", [[], ["/?added"]])
def test_a_new_exclude_cannot_change_an_answer(app, more):
    app.write("tpl/a.html", "Total: %d")
    app.write("docs/a.txt", "unused")
    app.page(f"echo uniqid(), \"\\n\"; printf(@file_get_contents('tpl/a.html'), {ON_OLD});")
    app.hop(code=1)
    app.requests("/", *more)
    app.settings["exclude"] = ["tpl"]
    assert "changes the answer to 01 requests / GET /" in app.hop(code=2).err
    app.settings["exclude"] = ["docs"]
    app.hop(code=1)


def test_a_new_exclude_cannot_change_a_write(app):
    app.write("tpl/a.txt", "Total: %d")
    app.page(f"file_put_contents('bill', sprintf(@file_get_contents('tpl/a.txt'), {ON_OLD}));")
    app.hop(code=1)
    app.settings["exclude"] = ["tpl"]
    assert "changes the answer to 01" in app.hop(code=2).err


def test_baseline_ref_pins_a_commit(app):
    app.write(".gitignore", ".env\n")
    app.write(".gitattributes", "index.php export-ignore\n")
    app.write(".env", "ignored ")
    app.page("readfile('.env'); echo 'one';")
    app.commit()
    app.git("tag", "old")
    app.php("index.php", "readfile('.env'); echo 'two';")
    app.commit()
    app.settings["baseline"] = {"ref": "old"}
    assert "on commit" in app.hop(code=1).out
    assert app.bodies() == ["ignored one"]
    app.settings["baseline"] = {"ref": "nonesuch"}
    assert "fetch-depth" in app.hop(code=2).err


def test_code_that_git_ignores_cannot_stand_in_for_the_commits(app):
    app.write(".gitignore", "local\nconfig.php\n")
    for name in ("local/l.php", "config.php"):
        app.php(name, "echo 1;")
    app.page("require 'config.php';")
    app.commit()
    app.settings["baseline"] = {"ref": "HEAD"}
    assert "Git ignores local/l.php, so" in app.hop().out
    app.requests("/", "/local/l.php")
    assert "local/l.php, which git ignores" in app.hop(code=1).out
    app.requests("/", "/local/l.php", serve={"fixtures": ["local"]})
    app.hop()


def test_a_router_that_came_after_the_pin_can_serve_both_sides(green):
    green.php("router.php", "require 'index.php';")
    green.requests("/any", serve={"front_controller": "router.php"})
    assert "list it in serve.fixtures" in green.hop(code=2).err
    green.requests("/any", serve={"front_controller": "router.php", "fixtures": ["router.php"]})
    green.hop()
    green.php("index.php", "echo 'two';")
    green.hop(code=1)
    green.requests("/", serve={"fixtures": ["index.php"]})
    assert "the same code" in green.hop(code=2).err


def test_a_first_pin_says_so_and_ci_takes_none_unasked(app):
    app.page("echo 1;")
    app.settings["hops"] = ["8.0"]
    app.env["CI"] = "true"
    for words in (["hop:8.0"], ["compare:8.0"], [], ["replay:learn", "hop:8.0"]):
        assert "CI is set" in app.run(*words, code=2).err
    assert "This is the first pin" in app.run("replay:baseline", "hop:8.0").out
    assert "first pin" not in app.hop().out


@pytest.mark.parametrize("how", ["mv", "cp -r", "git clone -q"])
def test_a_checkout_elsewhere_finds_its_pin(app, how):
    app.page("echo 'one';")
    app.commit()
    app.baseline()
    app.php("index.php", "echo 'two';")
    app.commit()
    subprocess.run([*how.split(), app.path, app.home / "other"], check=True)
    other = App(app.home, "other")
    other.env["CI"] = "true"
    other.requests("/", "/?added")
    assert f"has taken that of {app.path}" in other.hop(code=1).out
    assert other.bodies() == ["one", "one"]


def test_a_checkout_is_told_of_pins_that_disagree_and_another_app_takes_none(app):
    app.page("echo 'one';")
    app.commit()
    app.baseline()
    second, third, stranger = (App(app.home, name) for name in ("second", "third", "stranger"))
    for each in (second, third):
        shutil.copytree(app.path, each.path, dirs_exist_ok=True)
    second.php("index.php", "echo 'two';")
    second.run("replay:repin")
    assert "have different ones" in third.hop(code=2).err
    stranger.page("echo 'another app';")
    stranger.commit()
    assert "first pin" in stranger.hop().out
