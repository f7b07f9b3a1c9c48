"""What learning hides is as narrow as what varied, and takes few rules."""

import hashlib
import json
import random
import struct

import pytest

from pipeline.compare.view import Viewer
from pipeline.learn import steady
from pipeline.recording import images
from pipeline.recording.model import FORMAT, HOLDS, Answer, Effect, Summary
from pipeline.recording.stored import Recording
from pipeline.requestfile import load
from pipeline.requestfile.model import NormalizerEntry
from pipeline.requestfile.outline import Comparison
from pipeline.workspace import sealed

TIPS = ["Drink water", "Go for a walk", "Call your mother", "Read a book", "Sleep early"]


def answers(app, chance):
    pages = app(chance)
    for number, page in enumerate(pages if isinstance(pages, list) else [pages], 1):
        found = Answer(number, "s", "", f"GET /{number}", 200, [("content-type", b"text/html")])
        for name, value in (page if isinstance(page, dict) else {"body": page}).items():
            setattr(found, name, value.encode() if isinstance(value, str) else value)
        yield found


class Learned:
    """`app` makes one run's pages from a source of chance."""

    def __init__(self, folder, app, seed, runs=6):
        self.chance = random.Random(seed)

        def record(writer):
            for each in answers(app, self.chance):
                writer.add(each)
            return Summary("", "7.4.33", "", [], 0, 0, "", format=FORMAT, holds=HOLDS)

        made = [Recording(sealed.write(folder / str(n), "", Summary, record)) for n in range(runs)]
        self.lesson = steady.lesson(Comparison(), made)
        written = [NormalizerEntry(**each.as_written()) for each in self.lesson.normalizers]
        self._viewer = Viewer(Comparison(tuple(load.expand(written))))
        self._baseline = [*map(self._viewer.view, made[0].answers())]
        assert not self.lesson.unsteady
        assert all(self.passes(app) for _ in range(20))

    def passes(self, app):
        return [*map(self._viewer.view, answers(app, self.chance))] == self._baseline


@pytest.fixture(params=range(3))
def learn(request, tmp_path):
    return lambda app, runs=6: Learned(tmp_path, app, request.param, runs)


@pytest.mark.parametrize("places", [3, 40])
def test_a_token_gets_one_rule_wherever_it_shows_and_steady_ones_are_compared(learn, places):
    def app(r, steady="c0ffee" * 5 + "12"):
        token = r.randbytes(16).hex()
        links = "".join(f"<a href='?{'k' * n}ey={token}'>x</a>\n" for n in range(places))
        return [
            f"{links}<td>{token}</td><td>{token}</td><img src='/avatar/{steady}'>",
            {"headers": [("location", f"/?next={token}".encode())]},
            {"effects": [Effect("mail", b"", f"Open /reset/{token}".encode())]},
            f"<td>{steady}</td>",
        ]

    learned = learn(app, runs=2)
    assert len(learned.lesson.normalizers) == 1
    assert not learned.passes(lambda r: app(r, "d" + "c0ffee" * 5 + "1"))


def test_a_steady_token_in_the_same_place_as_a_random_one_is_compared(learn):
    def app(r, seeded="a1" * 16):
        return "".join(f"<li>Key of a row: {key}\n" * 9 for key in (seeded, r.randbytes(16).hex()))

    assert not learn(app).passes(lambda r: app(r, "b2" * 16))


@pytest.mark.parametrize(
    "change",
    [
        {"more": 5000},
        {"code": "0"},
        {"token": "Array"},
        {"token": ""},
        {"token": "0" * 32},
        {"token": "a1b2c3d4"},
        {"token": hashlib.md5(b"").hexdigest()},
    ],
    ids=str,
)
def test_a_masked_value_keeps_its_shape_and_size(learn, change):
    def app(r, more=0, code=None, token=None):
        token = r.randbytes(16).hex() if token is None else token
        return (
            f"<p>Total: {100 + more + r.randrange(100, 1000) / 100:g} EUR</p>\n"
            f"<p>Your code: {code or r.randrange(10**5, 10**6)}</p>\n<p>Reset token: {token}</p>"
        )

    assert not learn(app).passes(lambda r: app(r, **change))


LISTS = {
    "tags": lambda items: "<ul>" + "".join(f"<li>{a} <b>{b}</b></li>" for a, b in items) + "</ul>",
    "rows": lambda items: "\n".join(f"<tr>\n<td>{a}</td>\n<td>{b}</td>\n</tr>" for a, b in items),
    "lines": lambda items: "\n".join(f"{a} costs {b}" for a, b in items),
    "words": lambda items: "Order: " + ", ".join(f"{a}{b}" for a, b in items) + ".",
    "JSON": lambda items: json.dumps([{"name": a, "price": b} for a, b in items]),
}


@pytest.mark.parametrize("kind", LISTS)
def test_a_shuffled_list_is_compared_sorted_and_a_steady_one_in_order(learn, kind):
    def app(r, prices=(1, 22, 3, 45, 5, 67), steps=("one", "two")):
        items = r.sample([*zip(["Pen", "Ink", "Pad", "Map", "Cup", "Hat"], prices, strict=True)], 6)
        ordered = "".join(f"<li>{step}</li>" for step in steps)
        return f"<h1>Shop</h1>\n{LISTS[kind](items)}\n<h2>Steps</h2><ol>{ordered}</ol>"

    learned = learn(app)
    assert [bool(each.sort) for each in learned.lesson.normalizers] == [True]
    assert not learned.passes(lambda r: app(r, prices=(22, 1, 3, 45, 5, 67)))
    assert not learned.passes(lambda r: app(r, steps=("two", "one")))


@pytest.mark.parametrize("joint", ["\n", ""])
def test_picks_are_masked_one_by_one_and_what_lies_between_is_compared(learn, joint):
    def app(r, balance="0.00", label="Tip", tips=TIPS):
        first, second = (f"<p class=tip>{label}: {r.choice(tips)}</p>" for _ in range(2))
        return joint.join([first, "<h1>Account</h1>", f"<p>Balance: {balance}</p>", second])

    learned = learn(app)
    for change in ({"balance": "100.00"}, {"label": "Top"}, {"tips": ["Array"]}, {"tips": [""]}):
        assert not learned.passes(lambda r, change=change: app(r, **change))


def test_a_pick_with_markup_in_one_long_line_hides_no_more_than_itself(learn):
    def app(r, end="end"):
        tip = r.choice(["<b>Drink</b> water", "Walk", "Call <i>home</i>", "<a>Read</a>", "Nap"])
        return f"<p>Tip: {tip}</p><h1>Logo</h1><img src='{'QUJD' * 50_000}'>{end}"

    assert not learn(app).passes(lambda r: app(r, "and"))


def test_a_stretch_that_an_earlier_release_learned_is_still_hidden(tmp_path):
    (tmp_path / "hopgate.normalizers.toml").write_text(
        "[[normalize]]\nname = 'unsteady: s / GET /1'\npattern = '(?s)<ul>\\K.*(?=</ul>)'\n"
        "replace = '<UNSTEADY>'\nin = 'page'\nrequests = ['s / GET /1']\n"
    )
    viewer = Viewer(load.check(tmp_path / "a.json", {}, {}).comparison(tmp_path))
    (answer,) = answers(lambda _: "<ul>1\n2</ul>", None)
    assert viewer.view(answer)[1].text == b"<ul><UNSTEADY></ul>"


def test_a_random_image_is_compared_by_type_and_size(learn):
    def app(r, width=120, start=b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"):
        return start + struct.pack(">II", width, 40) + r.randbytes(r.randrange(500, 900))

    learned = learn(app)
    assert not learned.passes(lambda r: app(r, width=121))
    assert not learned.passes(lambda r: app(r, start=b"Warning: "))


@pytest.mark.parametrize(
    ("start", "said"),
    [
        (b"GIF89a\x03\x00\x02\x00", b"GIF image, 3 x 2 pixels"),
        (b"\xff\xd8\xff\xe0\0\4xx\xff\xc2\0\x11\x08\0\2\0\3", b"JPEG image, 3 x 2 pixels"),
        (b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0/\x02\x40\0\0", b"WebP image, 3 x 2 pixels"),
        (b"\xff\xd8\xff\xe0\0", b"JPEG image, with no size"),
        (b"BMW", None),
    ],
)
def test_an_images_size_is_read_from_its_start(start, said):
    assert images.described(start) == said
