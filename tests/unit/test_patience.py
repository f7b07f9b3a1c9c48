"""A hop's time limits follow the old PHP."""

import os

import pytest

from pipeline.recording.model import TIMED_OUT, Answer
from pipeline.replay.patience import Patience, rounded
from pipeline.replay.tracks import Numbered
from pipeline.requestfile.request import Request


@pytest.fixture
def load(monkeypatch):
    return lambda times: monkeypatch.setattr(os, "getloadavg", lambda: [times * os.cpu_count()])


def limit(patience, number, **more):
    return patience.limited(Numbered(number, "", Request(path="/", **more))).timeout


def test_the_limit_follows_the_old_time_up_to_the_timeout(load):
    load(0.2)
    patience = Patience({2: rounded(1.3), 3: rounded(9)})
    assert [limit(patience, number) for number in (1, 2, 3)] == [10, 20, 30]
    assert [limit(patience, 1, timeout=stated) for stated in (2, 100)] == [2, 100]


def test_a_busy_machine_gets_longer(load):
    load(2.5)
    assert limit(Patience({}), 1) == 25


def test_after_one_has_hung_the_rest_get_less(load):
    load(1)
    (patience := Patience({})).see(Answer(1, "", "", "", failure=f"{TIMED_OUT} 10 s"))
    assert limit(patience, 2) == 3
