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
    assert "Setup left " in either.hop(code=1).out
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


def test_the_order_of_mails_counts_within_one_process_and_not_between_jobs(app):
    app.php(
        "job.php",
        f"usleep(({ON_OLD} ? $argv[1] : 9 - $argv[1]) * 30000); mail('a@b.invalid', $argv[1], '');",
    )
    app.php("index.php", 'foreach ([1, 1, 1, 8] as $n) exec("php job.php $n >/dev/null &");')
    app.php("own.php", f"foreach ({ON_OLD} ? [1, 2] : [2, 1] as $n) mail('a@b.invalid', $n, '');")
    app.php("run.php", "exec('php own.php');")
    app.requests("/", "/own.php", "/run.php", "/none", effects={"commands": ["php own.php"]})
    app.hop(code=1)
    assert (app.differing(), app.bodies()[0].count("Subject: 1")) == ([2, 3, 4], 3)


def test_a_daemon_is_the_same_whatever_the_path_of_its_php(docker_app):
    docker_app.php("worker.php", "sleep(600);")
    docker_app.php("index.php", "exec(PHP_BINARY . ' worker.php >/dev/null &');")
    docker_app.requests({"path": "/", "timeout": 1})
    assert "not waited for: php worker.php" in docker_app.hop().out
