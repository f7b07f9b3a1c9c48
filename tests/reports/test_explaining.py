"""A red hop explains itself, and a green one says what it proved."""

import os
import pty
import subprocess
from xml.etree import ElementTree

from tests.driver import BIN, ON_OLD


def test_a_compile_error_that_breaks_every_page_is_one_group_in_a_few_lines(app):
    app.php("lib/text.php", "function first($s) {\n    return $s{0};\n}")
    app.php(
        "index.php",
        "require 'lib/text.php'; for ($i = 0; $i < 50; $i++) echo \"<p>$i {$_GET['n']}</p>\\n\";",
    )
    app.requests(*(f"/?n={n}" for n in range(26)))
    said = app.hop(code=1)
    assert len(said.text.splitlines()) < 25
    assert "1. Fatal at lib/text.php:3 (26 answers" in said.out
    assert "3 | return $s{0};" in said.out
    cause = app.report()["differences"][25]["cause"]
    assert (cause["file"], cause["line"], "curly braces" in cause["message"]) == (
        "lib/text.php",
        3,
        True,
    )


def test_the_well_known_kinds_are_labelled_and_the_largest_group_is_first(app):
    app.php("quote.php", "echo $_GET['n'], htmlspecialchars(\" O'Neil\");")
    app.php(
        "pdo.php",
        "echo json_encode((new PDO('sqlite::memory:'))->query('SELECT 1 AS n')->fetch(2));",
    )
    app.php(
        "sort.php",
        "$a = range(1, 40); usort($a, function () { return 0; }); echo implode(' ', $a);",
    )
    app.requests("/pdo.php", "/sort.php", "/quote.php?n=1", "/quote.php?n=2")
    app.run("hop:8.1", code=1)
    assert [
        (group["title"].partition(":")[0], group["requests"])
        for group in app.report("8.1")["groups"]
    ] == [
        ("Quote escaping", [3, 4]),
        ("PDO's native numbers", [1]),
        ("Same items, another order", [2]),
    ]


def test_accepting_twenty_pages_is_one_command_and_any_further_change_is_red(app):
    def page(price):
        app.php(
            "index.php",
            'echo htmlspecialchars("it\'s"), "\\n\\n<hr>\\n<hr>\\n", time(), \' \', '
            f"$_GET['n'] == 7 ? {price} : 5;",
        )

    page(5)
    paths = [f"/?n={n}" for n in range(20)]
    app.requests(*paths)
    assert (
        "Run `hopgate hop:8.1` first"
        in app.run("replay:accept", "--php=8.1", "--groups=1", "--reason=x", code=2).err
    )
    app.run("hop:8.1", code=1)
    page(6)  # not yet seen in a verdict, so not accepted
    app.run(
        "replay:accept", "--php", "8.1", "--groups", "1", "--reason", "flags=ENT_QUOTES is fine"
    )
    assert "flags=ENT_QUOTES is fine" in (app.path / "hopgate.accepted.toml").read_text()
    app.run("hop:8.1", code=1)
    assert app.differing("8.1") == [8]
    page(5)
    assert "20 differences accepted" in app.run("hop:8.5").out
    app.requests("/none", *paths)
    app.run("hop:8.1")
    page(6)
    app.run("hop:8.1", code=1)
    app.requests(*paths[8:])
    assert "no longer apply (8)" in app.run("hop:8.1").out
    assert "no longer apply" not in app.hop().out
    assert (
        "did not differ"
        in app.run("replay:accept", "--php=8.0", "--requests=1", "--reason=x", code=2).err
    )


def test_noise_is_marked_and_a_rule_suggested_but_the_hop_stays_red(app):
    app.php("noise.php", "echo 'sectok=', md5(uniqid());")
    app.php("both.php", f"echo 'sectok=', md5(uniqid()), ' ', (int) {ON_OLD};")
    app.php("change.php", f"var_dump({ON_OLD});")
    paths = ["/noise.php", "/both.php", "/change.php"]
    app.requests(*paths)
    app.hop(code=1)
    assert [each["noise"] for each in app.report()["differences"]] == ["all", "some", None]
    app.requests(*paths, normalize=app.report()["suggested_normalizers"])
    assert not app.hop(code=1).started_php
    assert app.differing() == [2, 3]


def test_reach_names_the_files_that_were_not_loaded_and_those_that_cannot_compile(app):
    app.page("register_shutdown_function(function () { require __DIR__ . '/late.php'; });")
    for name, code in {
        "late": "",
        "a": "function f() {}",
        "b": "function f() {}",
        "old": "echo $s{0};",
        "vendor/x": "",
    }.items():
        app.php(f"{name}.php", code)
    assert (
        "loaded 2 of the app's 5 PHP files. 1 of the others cannot compile" in app.hop(code=1).out
    )
    assert app.report()["reach"]["not_loaded"] == ["a.php", "b.php", "old.php"]


def test_junit_and_github_actions(app, tmp_path):
    app.php(
        "bad.php",
        f"echo \"\\x01\\x1b[2J\\n::error::forged\\n```\\n\"; {ON_OLD} || nope(); echo 'end';",
    )
    app.php("good.php", "echo 1;")
    app.requests("/good.php", "/bad.php")
    app.env |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "s.md"),
    }
    said = app.hop(code=1).out
    commands = [line for line in said.splitlines() if line.lstrip().startswith("::")]
    assert commands == [
        "::error file=app/bad.php,line=2,title=hopgate::Uncaught Error: "
        "Call to undefined function nope()"
    ]
    assert "\x1b" not in said
    assert (tmp_path / "s.md").read_text().startswith("### Replay failed on PHP 8.0")
    cases = ElementTree.parse(app.out / "hop-php8.0.xml").findall(".//testcase")
    assert [(case.get("name"), len(case.findall("failure"))) for case in cases] == [
        ("01 GET /good.php", 0),
        ("02 GET /bad.php", 1),
    ]


def test_a_terminal_gets_colour_and_the_changed_word_marked(app):
    app.page(f"echo 'the price is ', {ON_OLD} ? 'five' : 'nine';")
    app.baseline()
    ours, theirs = pty.openpty()
    app.env.pop("NO_COLOR", None)
    subprocess.run(
        [BIN / "hopgate", "hop:8.0"],
        cwd=app.path,
        env=app.env,
        stdout=theirs,
        stderr=subprocess.DEVNULL,
    )
    assert b"\x1b[32;7mnine\x1b[0m" in os.read(ours, 1 << 16)


def test_the_html_report_shows_the_apps_text_as_text(app, chromium):
    hostile = (
        '</table></details><script>document.title="ran"</script><img src=x '
        'onerror="document.title=1"><!--'
    )
    app.php(
        "index.php",
        f"echo '{hostile}', $_GET['n'], ' ', {ON_OLD} ? 'old' : 'new'; trigger_error('{hostile}');",
    )
    app.requests({"path": "/?n=alpha", "name": hostile}, "/?n=beta")
    app.hop(code=1)
    with chromium() as browser:
        tab, fetched = browser.new_page(color_scheme="light"), []
        tab.on("request", lambda request: fetched.append(request.url))
        tab.goto((app.out / "hop-php8.0.html").as_uri())
        assert tab.title().startswith("Failed")
        assert (len(fetched), tab.locator("img").count()) == (1, 0)
        assert tab.locator("td.new mark").first.inner_text() == "new"
        assert hostile in tab.inner_text("summary >> nth=1")
        tab.keyboard.type("/beta")
        assert tab.locator("details.item:visible").count() == 1
        light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):
            tab.keyboard.press(key)
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != light
        assert tab.locator("td.old:visible").count() == 1


def test_an_acceptance_covers_one_request_of_those_that_share_a_label(app):
    app.php("index.php", f"var_dump({ON_OLD});")
    app.requests(*({"method": "POST", "path": "/", "form": {"u": user}} for user in "ab"))
    for number in ("1", "2"):
        app.hop(code=1)
        app.run("replay:accept", "--php=8.0", "--requests", number, "--reason=fine")
    app.hop()


def test_effects_include_dotfiles_and_the_mail_that_a_command_sends(app):
    app.page(f"mkdir('up/a', 0777, true); file_put_contents('up/a/.x', (int) {ON_OLD});")
    app.php("cron.php", f"mail('a@example.invalid', 'Hi', 'sent ' . (int) {ON_OLD});")
    app.requests("/", effects={"files": ["up/*"], "commands": ["php cron.php"]})
    app.hop(code=1)
    diff = app.report()["differences"][0]["diff"]
    assert ("file: up/a/.x" in diff, "+ sent 0" in diff) == (True, True)


def test_a_group_names_every_edit_that_accepting_it_would_let_through(app):
    app.php("a.php", f"echo (int) {ON_OLD};")
    app.php(
        "b.php",
        f"echo {ON_OLD} ? 'was' : 'is', ' here', {ON_OLD} ? ' 5' : ' 7';",
    )
    app.requests("/a.php", "/b.php")
    assert "Also: 5 -> 7" in app.hop(code=1).out
    app.requests("/a.php")
    assert "replay:accept --php 8.0 --requests 1 " in app.hop(code=1).out
