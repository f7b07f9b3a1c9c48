"""The pinned clock, in both runtimes."""

import time

from tests.driver import ON_OLD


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
