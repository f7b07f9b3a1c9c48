"""What is pinned beside the clock: random numbers, the times of files, and free disk space."""

import hashlib

import pytest

from pipeline import assets

DRAWS = """$a = range(1, 20); shuffle($a);
echo implode(',', $a), ' ', rand(1, 1000), ' ', array_rand($a), ' ', str_shuffle('abcdef'), ' ',
    mt_rand(0, PHP_INT_MAX), ' ', json_encode(error_get_last());"""


def test_a_step_draws_the_same_on_both_sides_and_each_php_in_it_draws_its_own(either):
    either.php("index.php", DRAWS)
    either.php("id.php", "echo mt_rand(), ' ';")
    either.php("jobs.php", "echo mt_rand(), ' ', shell_exec('php id.php; php id.php');")
    either.requests("/", "/", "/jobs.php", {"run": "php id.php; php id.php"})
    either.hop()
    first, second, *ids = either.bodies()
    assert first != second
    assert first.endswith(" null")
    assert len({*" ".join(ids).split()}) == 5


def test_an_apps_own_seed_still_shows_what_php_8_2_changed(docker_app):
    docker_app.page("mt_srand(1); echo mt_rand(0, PHP_INT_MAX);")
    docker_app.hop(code=1)


def test_a_file_has_the_pinned_time_as_soon_as_it_is_written_and_the_disk_never_fills(either):
    either.php(
        "index.php",
        """$was = @filemtime('/tmp/f'); file_put_contents('/tmp/f', 'x', FILE_APPEND);
        clearstatcache(); $open = fstat(fopen('/tmp/f', 'r')); touch('/tmp/g', 5);
        echo json_encode([$was, filemtime('/tmp/f'), filectime('/tmp/f'), $open['mtime'],
            filemtime('/tmp/g'), disk_free_space('.') >> 30, @disk_free_space('/none')]);""",
    )
    either.requests("/", "/", serve={"clock": "2001-09-09T01:46:40Z"}, compare={"json": "exact"})
    either.hop()
    assert either.bodies() == [
        "[false,1000000000,1000000000,1000000000,5,64,false]",
        "[1000000000,1000000001,1000000001,1000000001,5,64,false]",
    ]


def test_a_databases_random_numbers_are_pinned_and_differ_between_connections(docker_app):
    docker_app.page(
        """foreach ([1, 2] as $_)
            echo (new mysqli('db', 'root', ''))->query('SELECT RAND()')->fetch_row()[0], ' ';""",
        serve={"services": [{"name": "db", "image": "hopgate-test-mariadb"}]},
    )
    docker_app.hop()
    assert len({*docker_app.bodies()[0].split()}) == 2


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_library_was_built_from_todays_source(machine):
    digest = hashlib.sha256((assets.PHP / "stat.c").read_bytes()).hexdigest().encode()
    assert digest in (assets.PHP / f"stat-{machine}.so").read_bytes(), "run php/build-stat.sh"
