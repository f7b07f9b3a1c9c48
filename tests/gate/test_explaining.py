"""What probes add to a verdict: reach, hidden errors, the forecast and suspects."""

import shutil

import pytest

FAULTY = """error_reporting(0);
require 'start.php';
echo count($items);
echo @(WORD);
if (isset($_GET['more'])) {
    echo 'word' * 2;
}
function unused() {
    return 1;
}"""


@pytest.fixture
def app(app):
    app.settings["probes"] = True
    return app


def forecast(app):
    return [(each["line"], each["requests"]) for each in app.report()["forecast"]]


def faulty(app):
    app.php("index.php", FAULTY)
    guarded = "function_exists('get_magic_quotes_gpc') && get_magic_quotes_gpc();"
    app.php("start.php", f"$items = null; {guarded}")
    app.requests("/", "/?more")


def test_the_first_hop_foresees_every_fatal_and_later_ones_only_what_is_left(app):
    faulty(app)
    assert "to see why" not in app.hop(code=1).err
    assert forecast(app) == [(4, [1, 2]), (5, [1, 2]), (7, [2])]
    assert (app.report()["reach"]["lines_run"], app.report()["reach"]["lines"]) == (7, 8)
    assert len(app.report()["baseline_php_errors"]) == 4

    app.php("start.php", "$items = [];")
    app.php("index.php", "\n\n" + FAULTY)
    assert "with probes" not in app.hop(code=1).err
    assert forecast(app) == [(7, [1, 2]), (9, [2])]

    app.php("index.php", FAULTY.replace("(WORD)", "('WORD')").replace("'word' * 2", "0"))
    assert "with probes" not in app.hop().err
    assert forecast(app) == []


def test_each_line_that_will_not_compile_is_named_though_php_stops_at_the_first(app):
    app.php("text.php", "$a = 'text';\necho $a{0};\necho $a{1};")
    app.page("error_reporting(0); require 'text.php';")
    app.hop(code=1)
    assert ([each["line"] for each in app.report()["broken"]], forecast(app)) == ([3], [(4, [1])])


def test_a_hop_whose_setup_dies_still_gives_the_forecast(app):
    faulty(app)
    app.requests("/", "/?more", serve={"setup": "php index.php"})
    assert "index.php:7: A non-numeric value encountered. Cast" in app.hop(code=1).out
    assert forecast(app) == [(4, [1, 2]), (5, [1, 2]), (7, [2])]


def test_a_saved_recording_carries_the_forecast_and_no_secret(app):
    faulty(app)
    app.write(".env", "API_KEY=correct-horse-battery\n")
    warnings = ["correct-horse-battery", "https://api.test/?key=staple", "a1b2c3d4e5f6a7b8c9"]
    app.php("start.php", "".join(f"@trigger_error('{each}');" for each in warnings))
    app.run("replay:record")
    saved = (app.path / "hopgate.recording.json").read_text()
    assert "https://api.test/..." in saved
    assert not any(word in saved for word in ("horse", "staple", "a1b2c3"))
    shutil.rmtree(app.state)
    app.php("index.php", "\n" + FAULTY)
    assert "PHP 7.4" not in app.hop(code=1).err
    assert forecast(app) == [(5, [1, 2]), (6, [1, 2]), (8, [2])]


def test_a_silent_difference_gets_its_line_and_a_caught_exception_is_the_cause(app):
    app.php("pin.php", "function unlocks($pin, $code) {\n    return $pin == $code;\n}")
    app.php(
        "vendor/kernel.php",
        """function handle($page) {
            try { throw new Exception('routine'); } catch (Exception $e) {}
            try { $page(); } catch (Throwable $e) { echo 'Sorry'; }
        }""",
    )
    app.php(
        "index.php",
        """require 'pin.php'; require 'vendor/kernel.php';
        if ('' == 0) { $old = true; }
        handle(function () {
            if (isset($_GET['pin'])) echo unlocks(0, 'abc') ? 'open' : 'shut';
            if (isset($_GET['count'])) echo @count(null);
        });""",
    )
    app.requests("/", "/?pin", "/?count")
    app.hop(code=1)
    silent, caught = app.report()["differences"]
    suspect = silent["suspect"]
    assert (suspect["file"], suspect["line"], suspect["was"]) == ("pin.php", 3, "was true")
    assert (caught["cause"]["file"], caught["cause"]["line"]) == ("index.php", 6)
    assert caught["cause"]["message"].startswith("TypeError: count()")

    app.requests("/", "/?pin", "/?count", normalize=["csrf"])
    assert not app.hop(code=1).started_php
    assert app.report()["differences"][0]["suspect"] == suspect


def test_an_app_that_refuses_probes_still_gets_its_verdict(app):
    check = "if (strpos(file_get_contents(__FILE__), 'Hop' . 'gate')) exit(1);"
    app.php("seed.php", check + " mkdir('/tmp/private', 0700);")
    app.page("echo 1;", serve={"setup": "php seed.php"})
    assert "did not run with probes" in app.hop().text
    assert app.report()["reach"]["lines"] is None


@pytest.mark.slow
def test_under_apache(docker_app):
    app = docker_app
    app.settings["image"] = "hopgate-test-apache:{php}"
    faulty(app)
    app.requests("/", "/?more", serve={"server": "apache"})
    app.hop(code=1)
    assert forecast(app) == [(4, [1, 2]), (5, [1, 2]), (7, [2])]
