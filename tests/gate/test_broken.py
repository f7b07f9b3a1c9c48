"""Code that the new PHP cannot run makes a hop red, reached or not."""

from xml.etree import ElementTree


def broken(app):
    return [(each["file"], each["line"]) for each in app.report()["broken"]]


def test_files_that_no_longer_compile_and_names_that_are_gone(either):
    either.page("echo 'home';")
    dead = {
        "büro.php": "echo $s{0};",
        "lib/pdf/vendor/x/Pdf.php": "\necho $s{0};",
        "list.php": "function f($a) { return each($a); }",
    }
    harmless = {
        "guarded.php": "if (function_exists('get_magic_quotes_gpc')) get_magic_quotes_gpc();",
        "never.php": "this did not compile before",
        "vendor/x/tests/Old.php": "echo $s{0};",
    }
    for name, code in (dead | harmless).items():
        either.php(name, code)
    said = either.hop(code=1).out
    assert "1 of 1 answers match the baseline from PHP 7.4, but the code cannot run in 3" in said
    assert f"list.php:2: each() is not in PHP {either.new}" in said
    assert broken(either) == [("büro.php", 2), ("lib/pdf/vendor/x/Pdf.php", 3), ("list.php", 2)]
    failures = ElementTree.parse(either.out / f"hop-php{either.new}.xml").findall(".//failure")
    assert (either.report()["passed"], len(failures)) == (False, 3)
    for name in dead:
        either.php(name, "echo $s[0];")
    either.hop()


def test_dead_code_is_accepted_by_file_or_folder_and_no_further(app):
    app.page("echo 'home';")
    for name in ("old/a.php", "old/b.php", "older.php"):
        app.php(name, "echo $s{0};")
    app.run("replay:record")
    app.run("replay:check", "--php=8.0", code=1)
    accept = ["replay:accept", "--php=8.0", "--reason=unused", "--files"]
    assert "no broken code" in app.run(*accept, "ol", code=2).err
    app.run(*accept, "./old/")
    assert not app.run("replay:check", "--php=8.0", code=1).started_php
    assert broken(app) == [("older.php", 2)]
    app.run(*accept, "older.php")
    assert "Accepted as dead code that cannot run (3)" in app.run("hop:8.1").out


def test_a_file_that_the_upgrade_adds_or_setup_removes(app):
    app.php("install.php", "echo 1;")
    app.page("echo 'home';", serve={"setup": "rm install.php"})
    app.hop()
    app.php("new.php", "enum Suit {}")
    app.hop(code=1)
    app.run("hop:8.1")


def test_every_verdict_counts_what_is_switched_off(app):
    app.php("index.php", "echo 1;")
    form = [{"path": "/"}, {"method": "POST", "path": "/", "form": {"a": ""}}]
    app.requests(
        "/", {"path": "/out", "skip": True}, sequences=[{"skip": "fill in", "requests": form}]
    )
    said = "not sent: 3 requests, 1 of them forms."
    assert said in app.hop().out
    assert said in (app.out / "hop-php8.0.html").read_text()
    assert ElementTree.parse(app.out / "hop-php8.0.xml").find(".//skipped") is not None
    assert app.report()["not_sent"] == 3
