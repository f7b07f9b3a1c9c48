"""What every runtime promises. Each test runs in both."""

import os
import socket
import time

from tests.driver import ON_OLD
from tests.origin import origin


def test_the_app_reaches_no_listener_socket_variable_or_file_of_the_host(either, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    either.env["HOST_SECRET"] = "secret"
    with origin() as server, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path := str(tmp_path / "s"))
        unix.listen()
        unix.setblocking(False)
        code = f"""echo json_encode([@fsockopen('127.0.0.1', {server.port}), @fsockopen('unix://{path}'),
            getenv('HOST_SECRET'), file_exists('{tmp_path}/private.txt')]);"""
        either.php("reach.php", code)
        either.php("index.php", "readfile('/tmp/setup');")
        either.requests("/", "/reach.php", serve={"setup": "php reach.php >/tmp/setup"})
        either.hop()
        assert ["".join(body.split()) for body in either.bodies()] == [
            "[false,false,false,false]"
        ] * 2
        assert server.connections == 0


def test_every_replay_starts_from_the_same_state_and_the_app_is_untouched(either):
    either.write("data.txt", "fixture")
    either.write("gone.txt", "x")
    os.utime(either.path / "data.txt", (1_500_000_000, 1_500_000_000))
    either.page(
        """echo __DIR__, ' ', filemtime('data.txt'), ' ', file_get_contents('data.txt'), ' ';
        echo implode(',', array_slice(scandir('/tmp'), 2)), ' ', implode(',', glob('*.txt'));
        file_put_contents('data.txt', 'changed'); touch('data.txt', 1500000000);
        touch('/tmp/left'); mkdir('made'); chmod('made', 0); symlink('/etc', 'link.txt');""",
        serve={"setup": "echo seed >/tmp/seed && rm gone.txt && echo made >made.txt"},
    )
    before = either.snapshot()
    either.hop()
    assert either.bodies() == ["/app 1500000000 fixture seed data.txt,made.txt"]
    assert either.snapshot() == before
    assert "/tmp/left" in either.report()["files_written"]


def test_a_cache_file_written_on_the_old_php_cannot_pass_the_hop(either):
    either.page(
        f"if (!is_file('cache')) file_put_contents('cache', var_export({ON_OLD}, true)); "
        "readfile('cache');"
    )
    either.hop(code=1)


def test_setup_is_cached_as_files(either):
    either.page("readfile('/tmp/seed');", serve={"setup": "echo seed >/tmp/seed"})
    either.hop()
    either.requests("/", "/?more", serve={"setup": "echo seed >/tmp/seed"})
    rerun = either.hop()
    assert "Replaying" in rerun.err
    assert "Running setup" not in rerun.err


def test_a_setup_that_leaves_a_process_running_runs_inside_every_replay(either):
    either.php(
        "daemon.php",
        "$s = stream_socket_server('tcp://127.0.0.1:7000'); touch('/tmp/up');"
        " while ($c = stream_socket_accept($s, -1)) { fwrite($c, 'daemon'); fclose($c); }",
    )
    setup = "php daemon.php & until [ -e /tmp/up ]; do sleep 0.01; done"
    either.page("echo fgets(fsockopen('127.0.0.1', 7000));", serve={"setup": setup})
    either.hop()
    assert either.bodies() == ["daemon"]
    either.assert_nothing_runs()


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


def test_a_request_sees_the_same_second_on_both_sides_however_long_it_takes(either):
    either.php(
        "index.php",
        f"""if (!{ON_OLD}) usleep(600000); setlocale(LC_ALL, '');
        for ($i = 0; $i < 50000; $i++) time();
        echo date('c'), ' ', $_SERVER['REQUEST_TIME'] - time(), ' ',
            (int) (uniqid() !== uniqid()), ' ',
            file_get_contents('/tmp/at'), ' ',
                filemtime('/tmp/at') - file_get_contents('/tmp/at');""",
    )
    serve = {"clock": "2024-02-29T23:59:59Z", "setup": "php -r 'echo time();' >/tmp/at"}
    either.requests("/", "/", "/", serve=serve)
    either.hop()
    assert either.bodies() == [
        f"{moment}+00:00 0 1 1709251199 0"
        for moment in ("2024-02-29T23:59:59", "2024-03-01T00:00:00", "2024-03-01T00:00:01")
    ]


def test_the_clock_is_pinned_by_default_and_can_be_turned_off(either):
    either.page("echo time();")
    either.baseline()
    assert abs(int(either.bodies()[0]) - time.time()) < 120
    time.sleep(1.1)
    either.hop()
    either.requests("/", serve={"clock": False})
    either.baseline()
    time.sleep(1.1)
    assert "also varies" in either.hop(code=1).out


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


def test_a_setup_that_writes_to_shared_memory_runs_in_every_replay(either):
    either.page("readfile('/dev/shm/seed');", serve={"setup": "echo seeded >/dev/shm/seed"})
    either.hop()
    assert either.bodies() == ["seeded"]


def test_the_kernels_settings_are_read_only(either):
    either.page("echo implode(preg_grep('~ /proc/sys ~', file('/proc/mounts')));")
    either.baseline()
    assert either.bodies()[0].split()[3].startswith("ro,")


def test_a_cached_setup_leaves_what_a_fresh_one_does(either):
    either.page(
        "echo decoct(fileperms('d')), ' ', filemtime('d');",
        serve={"setup": "mkdir d"},
    )
    assert "no new normalizer" in either.run("replay:learn").out
    either.php("seed.php", f"mkdir('d'); chmod('d', {ON_OLD} ? 0700 : 0777);")
    either.requests("/", serve={"setup": "php seed.php", "fixtures": ["seed.php"]})
    assert "+ 40777" in either.hop(code=1).out
