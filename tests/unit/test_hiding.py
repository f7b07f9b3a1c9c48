"""What stands for a secret."""

from pipeline.proxy import secrets


def test_short_secrets_that_differ_stay_different_when_hidden():
    assert len({secrets.comparable(b"%d" % number) for number in range(1000)}) == 1000


def test_nothing_is_left_of_a_secret_in_another_script():
    for value in ("пароль-пароль".encode(), b"%D0%BF" * 6, b"\\u043f" * 6):
        assert secrets.comparable(value).startswith(b"HIDDEN-")
