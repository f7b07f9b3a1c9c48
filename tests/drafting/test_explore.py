"""`replay:init --crawl`, on whole apps."""

import re
import shutil

import pytest

from tests.drafting.test_init import drafted
from tests.driver import ROOT

ABILITIES = {
    *("sign-in", "token", "form", "button", "option", "setting", "upload", "apostrophe"),
    *("stored value", "job", "orphan", "script", "confirmation", "repetition"),
    *("parameter", "constant", "route"),
}
SIGN_IN = {
    "name": "sign in",
    "requests": [
        {"method": "POST", "path": "/login.php", "form": {"user": "pat", "password": "open sesame"}}
    ],
}


@pytest.fixture
def desk(app):
    shutil.copytree(ROOT / "tests/drafting/desk", app.path, dirs_exist_ok=True)
    return app


def bugs(transcript):
    blocks = transcript.read_text().split("\n=== ")
    return {(at, line) for at, b in enumerate(blocks) for line in re.findall(r"(?m)^bug .*", b)}


def test_the_readmes_commands_find_the_bug_behind_each_ability(desk):
    desk.settings["hops"] = ["8.1"]
    desk.requests(sequences=[SIGN_IN])
    said = desk.run("replay:init", "--crawl").out
    assert "Nothing more promised new lines" in said
    desk.run("replay:learn")
    desk.run(code=1)
    changed = bugs(desk.out / "baseline-php7.4.txt") - bugs(desk.out / "hop-php8.1.txt")
    assert {line[4:].partition(":")[0] for _, line in changed} == ABILITIES
    desk.run("hop:7.4")


def test_the_same_effort_gives_the_same_draft_and_a_second_run_adds_to_it(desk):
    desk.requests(sequences=[SIGN_IN])
    path, texts = desk.path / "booster-replay.crawl.jsonnet", set()
    for jobs in (1, 3):
        path.unlink(missing_ok=True)
        said = desk.run(f"jobs={jobs}", "replay:init", "--crawl", "--limit", "90").out
        texts.add(path.read_text())
    assert len(texts) == 1
    assert ("--limit stopped it" in said, "Left untried: " in said) == (True, True)
    again = desk.run("replay:init", "--crawl", "--limit", "200").out
    lines = [int(re.search(r"now runs (\d+)", each)[1]) for each in (said, again)]
    assert lines[0] < lines[1]
    first, second = (
        [each["requests"] for each in drafted(desk, f"booster-replay.{name}.jsonnet")["sequences"]]
        for name in ("crawl", "crawl02")
    )
    assert not any(each in first for each in second)


def test_relative_links_that_breed_paths_do_not_hide_a_deep_page(app):
    app.php(
        "public/index.php",
        """$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
        $next = ['/a' => '/b', '/b' => '/c', '/c' => '/d', '/d' => '/cart'];
        if (isset($next[$path])) exit("<a href='$next[$path]'>on</a>");
        if ($path == '/' . strrev('trac')) exit('Cart');
        echo '<a href=news/>n</a><a href=help/>h</a><a href=team/>t</a><a href=/a>a</a>';""",
    )
    said = app.run("replay:init", "--crawl").out
    paths = [r["path"] for each in drafted(app)["sequences"] for r in each["requests"]]
    assert "/cart" in paths
    assert int(re.search(r"Explored with (\d+)", said)[1]) < 40


def test_a_session_that_is_tied_to_the_browsers_name_is_kept(app):
    app.php(
        "index.php",
        """session_start();
        $browser = $_SERVER['HTTP_USER_AGENT'] ?? 'none';
        if ($_POST) { $_SESSION['in'] = $browser; exit(header('Location: /')); }
        if (($_SESSION['in'] ?? '') !== $browser) exit('<form><input type=password name=p></form>');
        echo 'Private';""",
    )
    sign_in = {"method": "POST", "path": "/", "form": {"password": "x"}}
    app.requests(sequences=[{"name": "in", "requests": [sign_in]}])
    app.run("replay:init", "--crawl")
    app.hop()
    assert "Private" in app.bodies()


@pytest.mark.parametrize("words", [("--minutes", "0"), ("--minutes", "nan"), ("--limit", "0")])
def test_an_effort_of_nothing_is_refused(app, words):
    app.php("index.php", "echo 1;")
    assert "a number above 0" in app.run("replay:init", "--crawl", *words, code=2).err
