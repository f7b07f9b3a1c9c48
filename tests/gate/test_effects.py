"""What the app does beside answering."""

import pytest

from tests.driver import ON_OLD


def test_work_left_in_the_background_belongs_to_its_request(either):
    either.php("index.php", "if ($_GET) exec('(sleep 0.2; php job.php &) >/dev/null 2>&1 &');")
    either.php(
        "job.php",
        "usleep(200000); @file_get_contents('http://hook.test/');"
        f"mail('a@b.invalid', 'Hi', +{ON_OLD});",
    )
    either.requests("/?job", "/", "/?job", serve={"setup": "sleep 600 >/dev/null 2>&1 &"})
    either.hop(code=1)
    assert either.differing() == [1, 3]
    assert [call["number"] for call in either.report()["outbound"]] == [1, 3]


@pytest.mark.parametrize(("when", "code"), [("true", 0), (f"!{ON_OLD}", 1)])
def test_a_process_that_never_ends_is_waited_for_once_and_compared(app, when, code):
    app.php("index.php", f"if ({when}) exec('sleep 600 >/dev/null 2>&1 &');")
    app.requests({"path": "/", "timeout": 1}, {"path": "/", "timeout": 3000})
    assert "not waited for: sleep 600." in app.hop(code=code).out
    assert app.differing() == [1] * code
    app.assert_nothing_runs()


@pytest.mark.parametrize(("column", "code"), [("name", 1), ("name TEXT PRIMARY KEY", 0)])
def test_the_order_of_rows_counts_where_they_have_no_key(app, column, code):
    app.page(
        f"""$rows = {ON_OLD} ? "('a'), ('b')" : "('b'), ('a')";
        $database = new PDO('sqlite:/tmp/db');
        $database->exec("CREATE TABLE t ({column}); INSERT INTO t VALUES $rows");""",
        effects={"sqlite": ["/tmp/db"]},
    )
    app.hop(code=code)


def test_a_saved_recording_holds_no_session_id_wherever_the_app_repeats_it(app):
    app.php(
        "index.php",
        """session_id('secret' . (7 * 10 ** 18)); session_start(); $id = session_id();
        header("Location: /?s=$id"); trigger_error($id); mail('a@b.invalid', $id, 'x');
        @file_get_contents("http://api.test/$id"); echo urlencode("s=$id"), ' one';""",
    )
    app.requests("/", "/", effects={"files": ["/tmp/sess_*"]})
    app.run("replay:record")
    saved = (app.path / "hopgate.recording.json").read_text()
    assert ("sess_" in saved, "000000000000" in saved) == (True, False)
    app.run("replay:check", "--php=8.0")
    page = app.path / "index.php"
    page.write_text(page.read_text().replace("7 * 10", "8 * 10"))
    app.run("replay:check", "--php=8.0", code=1)
