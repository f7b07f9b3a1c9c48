"""Two samples of a value teach a mask that holds for a third, and is no wider than the value."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest

from pipeline.compare.varied import set_aside
from pipeline.learn import variance
from pipeline.recording.model import Answer, Effect

ALPHANUMERIC = string.ascii_letters + string.digits
SALT = ALPHANUMERIC + "!@#$%^&*()-_ []{}<>~`+=,.;:/?|"


def letters(r, alphabet, size):
    return "".join(r.choices(alphabet, k=size))


def sharded(r):
    name = r.randbytes(16).hex()
    return f"files/{name[0]}/{name[1:3]}/{name}.txt"


def encrypted(r):
    """As Laravel's cookies. Each slash in it is escaped, so its length varies."""
    iv, value = (base64.b64encode(r.randbytes(size)).decode() for size in (16, 96))
    text = json.dumps({"iv": iv, "value": value, "mac": r.randbytes(32).hex(), "tag": ""})
    return quote(base64.b64encode(text.replace("/", "\\/").encode()), safe="")


def json_in_a_url(r):
    iv, payload = (base64.b64encode(r.randbytes(size)).decode() for size in (16, 32))
    text = json.dumps({"iv": iv, "mac": r.randbytes(20).hex(), "payload": payload})
    return quote(text.replace("/", "\\/").replace(" ", ""), safe="")


VALUES = {
    "JSON in a URL": json_in_a_url,
    "encrypted": encrypted,
    "salt": lambda r: f"'{letters(r, SALT, 64)}'",
    "password": lambda r: f"'{letters(r, SALT[:72], 20)}'",
    "base64": lambda r: base64.b64encode(r.randbytes(16)).decode(),
    "base64 in a URL": lambda r: quote(base64.b64encode(r.randbytes(16)), safe=""),
    "long base64": lambda r: quote(base64.b64encode(r.randbytes(100)), safe=""),
    "hex": lambda r: r.randbytes(8).hex(),
    "sharded": sharded,
    "word": lambda r: f"files/{letters(r, string.ascii_lowercase, 8)}.txt",
    "bcrypt in JSON": lambda r: "$2y$10$" + letters(r, ALPHANUMERIC + "./", 53).replace("/", "\\/"),
    "a large number": lambda r: str(r.randrange(1 << 31)),
    "bcrypt": lambda r: "$2y$10$" + letters(r, ALPHANUMERIC + "./", 53),
}


def is_same(first, second, now):
    a, b, c = (
        Answer(1, "", "", "", effects=[Effect("write", b"f", text.encode())])
        for text in (first, second, now)
    )
    varied = variance.between(a, b)
    return set_aside(a, varied) == set_aside(c, varied)


@pytest.mark.parametrize("kind", VALUES)
def test_a_third_sample_is_no_difference_and_the_text_around_it_is(kind):
    r = random.Random(1)
    for _ in range(300):
        a, b, c = (f"free: {VALUES[kind](r)}" for _ in range(3))
        assert is_same(a, b, c), (a, b, c)
        assert not is_same(a, b, c.replace("free", "paid")), (a, b, c)
        assert "%22mac" not in c or not is_same(a, b, c.replace("%22mac", "%22key")), (a, b, c)
        assert "files/" not in c or not is_same(a, b, c.replace("files/", "other/")), (a, b, c)


@pytest.mark.parametrize(
    ("first", "second", "now", "same"),
    [
        ("a3f9c1", "07be4d", "Array", False),
        ("/M15fDRjIibkI5neQOFz/w==", "/N70xhStGlKTBU4MmPLW/w==", "J64RtL3tPvMQuPKe5F2ubQ==", True),
        ("orderPaid65a1b2c3d4e5f", "orderPaid65a1b2c9f8e7d", "orderFree65a1b2c0a1b2c", False),
        ("aB3dE9", "x7YzQ1", "Array", False),
        ("/tmp/aB3dE9", "/tmp/x7YzQ1", "/tmp/0123456789abcaB3dE9", True),
        (f"$2y$10${'a1' * 26}a:user", f"$2y$10${'B2' * 26}B:user", f"$2y$12${'c' * 53}:user", True),
        (f"$2y$10${'a1' * 26}a:user", f"$2y$10${'B2' * 26}B:user", "$2y$10$:user", False),
        ("$2y$10$" + "a1" * 26 + "a", "$2y$10$" + "B2" * 26 + "B", "$2y$12$" + "c" * 53, True),
    ],
)
def test_a_value_keeps_its_shape_but_for_what_php_itself_changed(first, second, now, same):
    assert is_same(first, second, now) == same


def test_masking_twice_masks_no_more():
    a, b = (
        Answer(1, "", "", "", effects=[Effect("write", b"f", b'a:2:{i:0;s:5:"%s";}' % value)])
        for value in (b"12.75", b"38.11")
    )
    varied = variance.between(a, b)
    assert set_aside(set_aside(a, varied), varied) == set_aside(a, varied)
