"""What the terminal, the page and the files for CI say."""

import json
import shlex
from xml.etree import ElementTree

import pytest

from pipeline.compare.explained import Explained, FileLines, Foreseen
from pipeline.compare.source import Excerpts
from pipeline.compare.verdict import Context
from pipeline.recording.model import Call, Effect, PhpError
from pipeline.report import junit, page, terminal, work
from pipeline.report.files import Files
from tests.driver import ON_OLD
from tests.reports.judged import judged


def printed(verdict, tmp_path, width=120, height=40):
    files = Files(tmp_path.relative_to(tmp_path), "hop", "8.1")
    return terminal.text(verdict, files, files, width, height)


def fatal(line):
    error = PhpError("fatal", "Uncaught TypeError: " + "long words " * 12, "lib/page.php", line)
    return {"status": 500, "errors": [(error, 1)]}


@pytest.mark.parametrize(("width", "height"), [(120, 40), (80, 40), (200, 30)])
def test_forty_causes_fit_one_screen_and_point_to_the_rest(tmp_path, width, height):
    forecast = [Foreseen("lib/more.php", n, f"No {n}", "Test it.", [1]) for n in range(1, 41)]
    verdict = judged(
        [("<p>page</p>\n" * 50, fatal(n)) for n in range(1, 41)],
        code="count($rows);\n" * 50,
        explained=Explained(forecast),
    )
    lines = printed(verdict, tmp_path, width, height).splitlines()
    assert height - 6 <= sum(-(-len(line) // width) for line in lines) < height
    assert sum("more, in the report." in line for line in lines) == 2


def test_what_fails_cannot_run_and_will_fail_is_one_list_with_most_requests_first():
    forecast = [
        Foreseen("b.php", 1, "count(): no", "Test it.", [1, 2, 3]),
        Foreseen("lib/page.php", 7, "count(): no", "Test it first.", [1, 2]),
    ]
    broken = {"broken": [PhpError("fatal", "each() is gone", "a.php", 2)]}
    verdict = judged([("", fatal(7))], new=broken, explained=Explained(forecast))
    assert [(w.cause.error.file, w.state, w.requests, w.fix) for w in work.lines(verdict)] == [
        ("b.php", "will fail", [1, 2, 3], "Test it."),
        ("lib/page.php", "fails", [1, 2], "Test it first."),
        ("a.php", "cannot run", [], ""),
    ]


def test_many_lines_with_one_message_are_one_item(tmp_path):
    forecast = [Foreseen("a.php", n, "Not static", "Make it so.", [1]) for n in range(1, 200)]
    verdict = judged([("1", "0")], explained=Explained(forecast))
    assert "a.php:1 (forecast, 1 request) and 198 more lines" in printed(verdict, tmp_path)


def test_a_forecast_alone_is_a_caution(tmp_path):
    verdict = judged([("", "")], explained=Explained([Foreseen("b.php", 4, "no", "", [1])]))
    assert (verdict.passed, "b.php:4" in printed(verdict, tmp_path)) == (True, True)


def test_a_partial_replay_never_passes(tmp_path):
    verdict = judged([("", "")], context=Context(is_partial=True))
    junit.write(tmp_path / "hop.xml", verdict)
    assert ElementTree.parse(tmp_path / "hop.xml").getroot().get("failures") == "1"
    assert (verdict.passed, "has not passed" in printed(verdict, tmp_path)) == (False, True)


def test_what_was_tested_is_counted():
    did = {
        "effects": [
            Effect("row", b"", b"", table=b"notes"),
            Effect("mail", b"", b"Subject: Hi\n\n"),
        ],
        "calls": [Call("GET", b"http://a.test/x?y=1", "recorded")],
    }
    tested = judged([(did, did), ("", "")]).tested
    assert (tested.flows, tested.pages) == ({"s": 2}, {"GET /*": 2})
    assert (tested.tables, tested.mail) == ({"notes": 1}, {"Hi": 1})
    assert tested.calls == {"GET http://a.test/x": 1}


def test_many_small_folders_count_with_their_parent():
    files = [FileLines(f"inc/lang/{n}/a.php", [1, 2], []) for n in range(200)]
    reach = judged([("", "")], explained=Explained(reach=files)).reach
    assert reach.folders == [("inc/lang", 400, 0)]


def test_reach_is_summed_by_folder_with_the_largest_parts_that_did_not_run():
    files = [
        FileLines("app/admin/a.php", list(range(1, 91)), [1, 2, 50]),
        FileLines("app/b.php", [1, 2, 3, 4], [1, 2, 3, 4]),
        FileLines("lib/deep/c.php", [1, 2, 3], [1]),
    ]
    reach = judged([("", "")], code="x();\n" * 90, explained=Explained(reach=files)).reach
    assert reach.folders == [("app/admin", 90, 3), ("lib", 3, 1), ("app", 4, 4)]
    assert [(p.first, p.last) for p in reach.largest] == [(3, 49), (51, 90), (2, 3)]
    assert reach.largest[1].source[0] == (48, "x();")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("config.php", "$a = 'hunter2';"),
        ("inc/db.inc.php", "return ['x' => \"hunter2\"];"),
        ("a.php", "define('DB_PASSWORD', 'hunter2');"),
        ("a.php", "$dbpass = 'hunter2'; // or hunter2"),
        ("a.php", "// the password is hunter2"),
        ("a.php", "$a = ['smtpPass' =>\n'hunter2'];"),
        ("a.php", "new PDO(\n'mysql:host=db',\n'root',\n'hunter2'\n);"),
        ("a.php", "mysqli_connect('db', 'root', 'it\\'s hunter2');"),
        ("a.php", "if ($_POST['pw'] == 'hunter2') {"),
        ("a.php", "$secret = <<<EOT\nhunter2;\nhunter2\nEOT;"),
        ("a.php", "$secret = 'one;\nhunter2;\nhunter2';"),
        ("a.php", "get('https://me:hunter2@a.test/');"),
        ("a.php", "get('https://a.test/?key=hunter2');"),
        ("a.php", "pay('sk_live_51h8hunter2a9bc3d');"),
        ("a.php", "$pin = 20002;"),
    ],
)
def test_source_is_shown_without_its_secrets(path, code):
    source = Excerpts(lambda _: f"<?php\n{code}\n".encode(), lambda text: text)
    for shown in (repr(source.lines(path, 1, 9)), *(source.line(path, n) for n in range(9))):
        assert ("hunter2" in shown, "20002" in shown) == (False, False)


def test_other_source_is_shown_as_it_is():
    code = "check($_POST['password']);\nif ($code == 'abc') {\n    utf8_to_iso88591_string('a:b');"
    shown = Excerpts(lambda _: code.encode(), lambda text: text).lines("a.php", 1, 3)
    assert "\n".join(text for _, text in shown) == code


def test_the_page_opens_what_a_link_leads_to_and_what_paper_needs(tmp_path, chromium):
    forecast = [Foreseen("a.php", n, f"No {n // 2}", "Mend it.", [1]) for n in range(2, 60)]
    pairs = [("a\n.\nx", "b\n.\nx")] * 7 + [("a\n.\nx", "b\n.\ny")] * 2
    verdict = judged(pairs, code="f();\n" * 60, explained=Explained(forecast))
    page.write(tmp_path / "hop.html", verdict)
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto((tmp_path / "hop.html").as_uri())
        tab.click("a[href='#request-9']:visible")
        tab.locator("#request-9 table").wait_for()
        assert tab.locator(".state:visible").count() == 12
        tab.emulate_media(media="print")
        tab.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert tab.locator(".state:visible").count() == 29
        assert (tab.is_visible(".signature"), tab.is_visible("nav")) == (True, False)


def test_a_ladder_is_handed_over(app, tmp_path):
    app.settings |= {"hops": ["8.0", "8.1"], "probes": True}
    app.php(
        "index.php",
        f"if ({ON_OLD}) {{ echo 'old'; }} else {{ echo 'new'; }}\n"
        'echo "\\n<hr>\\n", htmlspecialchars("it\'s");',
    )
    app.php("admin/unused.php", "$password = 'hunter2';\necho '<b>unused</b>';")
    app.requests("/")
    app.commit()
    words = [f"app={app.path}"]
    said = app.run("hop:8.1", *words, code=1, cwd=tmp_path).out
    assert "Suspect: index.php:2 was true" in said
    report, commit = app.report("8.1"), app.git("rev-parse", "HEAD").stdout.decode().strip()
    assert (report["app"], report["commit"], report["uncommitted"]) == ("app", commit, 0)
    typed = {f"out={app.out}", *words}
    assert {*shlex.split(report["differences"][0]["repeat"])} == {
        "hopgate",
        "hop:8.1",
        "only=1",
        *typed,
    }
    assert report["differences"][0]["browse"] in said
    _, *repeat = shlex.split(report["differences"][0]["repeat"])
    assert "Only these were replayed" in app.run(*repeat, code=1, cwd=tmp_path).out

    quotes = 1 + [g["title"].startswith("Quote") for g in report["groups"]].index(True)
    said = app.run("replay:accept", "--php=8.1", f"--groups={quotes}", "--reason=quotes").out
    assert "Other edits stay red in 1" in said
    app.run("hop:8.1", code=1)
    assert [group["title"] for group in app.report("8.1")["groups"]] == ["old -> new"]
    app.run("replay:accept", "--php=8.1", "--groups=1", "--reason=meant")
    assert "no longer apply" not in app.run().out

    ladder = (app.out / "hopgate-ladder.html").read_text()
    assert ("2 of 2 hops passed" in ladder, 'href="hop-php8.0.html"' in ladder) == (True, True)
    html = (app.out / "hop-php8.1.html").read_text()
    assert all(text in html for text in (commit[:10], "meant", "&lt;b&gt;unused", "admin/unused"))
    assert "hunter2" not in html + json.dumps(app.report("8.1"))
    coverage, reach = ElementTree.parse(app.out / "hop-php8.1.cobertura.xml"), app.report()["reach"]
    hits = [line.get("hits") for line in coverage.iterfind(".//class/lines/line")]
    assert (len(hits), hits.count("1")) == (reach["lines"], reach["lines_run"]) == (4, 2)

    app.php("admin/unused.php", "")
    app.hop()
    assert "1 of 2 hops passed" in (app.out / "hopgate-ladder.html").read_text()
