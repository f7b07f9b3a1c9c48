"""What crosses the relay, in both runtimes."""

from tests.driver import ON_OLD


def test_the_app_can_call_itself(either):
    either.page(
        "$n = (int) @$_GET['n']; echo $n < 2 ? file_get_contents('http://127.0.0.1:8765/?n=' "
        ". ($n + 1)) : '', $n;"
    )
    either.hop()
    assert either.bodies() == ["210"]


def test_large_bodies_cross_the_relay_in_both_directions(either):
    either.php("index.php", "$in = file_get_contents('php://input'); echo $in, $in;")
    either.requests({"method": "PUT", "path": "/", "body": "0123456789" * 300_000})
    either.hop()
    assert either.bodies() == ["0123456789" * 600_000]


def test_a_hop_that_changes_only_a_mail_or_a_row_or_a_file_goes_red(either):
    value = f"var_export({ON_OLD}, true)"
    either.php(
        "mail.php",
        f"mail('a@example.invalid', 'Hi', 'Paid: ' . ($_GET ? {value} : ''), 'From: "
        "b@example.invalid');",
    )
    either.php(
        "row.php",
        "$d = new PDO('sqlite:/tmp/db'); $d->exec('CREATE TABLE t (v)'); "
        f"$d->prepare('INSERT INTO t VALUES (?)')->execute([{value}]);",
    )
    either.php(
        "file.php",
        "unlink('/tmp/db'); mkdir('out/a', 0777, true); file_put_contents('out/a/r.csv', "
        f"{value});",
    )
    either.php("log.php", f"unlink('out/a/r.csv'); file_put_contents('/tmp/log', {value});")
    paths = ["/mail.php", "/mail.php?v", "/row.php", "/file.php", "/log.php"]
    either.requests(
        sequences=[{"name": path, "requests": [{"path": path}]} for path in paths],
        effects={
            "sqlite": "/tmp/db",
            "files": ["out/**/*.csv"],
            "commands": ["cat /tmp/log || true"],
        },
        allow_weak_baseline=True,
    )
    either.hop(code=1)
    diffs = {each["number"]: each["diff"] for each in either.report()["differences"]}
    assert list(diffs) == [2, 3, 4, 5]
    assert "+ Paid: false" in diffs[2]
    assert "+ t: v='false'" in diffs[3]
    assert "file: out/a/r.csv" in diffs[4]
    assert "command: cat /tmp/log" in diffs[5]
