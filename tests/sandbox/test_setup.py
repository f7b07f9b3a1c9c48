"""When setup is cached, in both runtimes."""

from tests.driver import ON_OLD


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


def test_a_setup_that_writes_to_shared_memory_runs_in_every_replay(either):
    either.page("readfile('/dev/shm/seed');", serve={"setup": "echo seeded >/dev/shm/seed"})
    either.hop()
    assert either.bodies() == ["seeded"]


def test_a_cached_setup_leaves_what_a_fresh_one_does(either):
    either.page(
        "echo decoct(fileperms('d')), ' ', filemtime('d');",
        serve={"setup": "mkdir d"},
    )
    assert "no new normalizer" in either.run("replay:learn").out
    either.php("seed.php", f"mkdir('d'); chmod('d', {ON_OLD} ? 0700 : 0777);")
    either.requests("/", serve={"setup": "php seed.php", "fixtures": ["seed.php"]})
    assert "+ 40777" in either.hop(code=1).out
