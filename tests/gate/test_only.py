"""`only=` brings a red verdict sooner, and never a green one."""

import pytest

from tests.driver import ON_OLD
from tests.gate.test_fresh import fresh, sequence


@pytest.fixture
def red(app):
    app.php("in.php", "setcookie('who', 'editor');")
    app.php("bug.php", f"echo $_COOKIE['who'], {ON_OLD} ? 1 : 2;")
    app.php("index.php", "echo 'fine';")
    app.requests(
        sequences=[
            sequence("in", "/in.php"),
            fresh("good", "/", "/?2"),
            fresh("bad", "/", "/bug.php", after="in"),
        ]
    )
    app.hop(code=1)
    return app


def test_what_is_still_red_stops_the_hop(red):
    red.php("bug.php", "echo $_COOKIE['who'], 3;")
    result = red.hop("only=red", code=1)
    assert "Replaying 2 requests" in result.err
    assert "Replaying 5" not in result.err
    assert (red.differing(), red.report()["partial"]) == ([5], True)
    assert "editor3" in result.out


def test_green_comes_from_the_whole_hop_alone(red):
    red.php("bug.php", "echo $_COOKIE['who'], 1;")
    red.php("index.php", "echo isset($_GET[2]) ? 'broken' : 'fine';")
    assert "What was red passes now" in red.hop("only=red", code=1).out
    assert (red.differing(), red.report()["partial"]) == ([3], False)
    red.php("index.php", "echo 'fine';")
    red.hop("only=red")
    assert red.report()["passed"]
    assert not red.hop("only=red").started_php


def test_one_request_is_repeated_and_its_difference_can_be_accepted(red):
    assert "Replaying 2 requests" in red.hop("only=5", code=1).err
    red.run("replay:accept", "--php", red.new, "--groups", "1", "--reason", "meant")
    assert not red.hop().started_php
    assert "numbered from 1 to 5" in red.hop("only=6", code=2).text
    assert "write only=red" in red.hop("only=blue", code=2).text
