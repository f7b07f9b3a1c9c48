"""Every replay starts from the same state, in both runtimes."""

import os

from tests.driver import ON_OLD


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
