"""`replay:learn`"""

import base64
import random
import shutil
import tomllib
import uuid

import pytest

from pipeline.compare.view import Viewer
from pipeline.learn.learner import Learner
from pipeline.requestfile.outline import Comparison
from tests.unit.test_compare import answer

# Each has a value that varies, with steady neighbours (« and ») right beside it.
PAGES = {
    "hex": lambda r: f"<a href='?id=«&sectok={r.randbytes(16).hex()}&p=»'>",
    "nonce": lambda r: f'<script a="«" nonce="{base64.b64encode(r.randbytes(16)).decode()}">»',
    "two numbers": lambda r: f"« Rendered in {r.random():.4f}s, {r.randrange(10**4)} kB »",
    "uuid": lambda r: f'{{"total":"«","request":"{uuid.UUID(int=r.getrandbits(128))}","n":"»"}}',
    "joined": lambda r: f"ref: «-{r.randbytes(6).hex()}-»-{r.randbytes(6).hex()}",
    "uniqid": lambda r: f'<div id="widget{r.getrandbits(51) | 1 << 51:x}">«</div>»',
    "alone": lambda r: f"{r.randbytes(20).hex()}\n«\n»",
    "a steady twin": lambda r: (
        f'<i name=sum value="«{"c" * 30}"><i name=key value="{r.randbytes(16).hex()}">»'
    ),
    "a row": lambda r: (
        f"<td>Price</td><td>«</td><td>Took</td><td>{r.randrange(10**6)}</td><td>»</td>"
    ),
    "time": lambda r: f"« at 2024-03-01 10:{r.randrange(10, 60)}:{r.randrange(10, 60)} »",
    "iso": lambda r: f"«<at>2024-03-01T10:{r.randrange(10, 60)}:{r.randrange(10, 60)}+00:00</at>»",
    "a fraction": lambda r: f"Due 2024-03-« 10:00:».{r.randrange(10**6):06d}",
    "microtime": lambda r: f"at 17000000«.{r.randrange(1, 10**4)} »",
    "password": lambda r: (
        '« <input data-pw="' + "".join(r.choices("abcXYZ123!@#$%^*()", k=24)) + '"> »'
    ),
}


def learned(pages, chance, runs=6):
    viewer, learner, firsts = Viewer(Comparison()), Learner(), []
    for number, page in enumerate(pages):
        views = [viewer.normalized(answer(page(chance))) for _ in range(runs)]
        learner.see(number, request := "GET /" + "x" * number, views)
        firsts.append((number, request, views[0]))
    return learner.normalizers(firsts), learner.unsteady


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", PAGES)
def test_a_rule_hides_the_value_and_nothing_beside_it(name, seed):
    chance = random.Random(seed)

    def page(chance, a="12", b="34"):
        return PAGES[name](chance).replace("«", a).replace("»", b)

    rules, unsteady = learned([page], chance)
    viewer = Viewer(Comparison(tuple(rules)))
    assert (len(rules), unsteady) == (1, {})
    steady = viewer.view(answer(page(chance)))
    assert all(viewer.view(answer(page(chance))) == steady for _ in range(30))
    assert viewer.view(answer(page(chance, a="13"))) != steady
    assert viewer.view(answer(page(chance, b="35"))) != steady


def test_one_rule_covers_all_the_pages_that_share_it():
    pages = [
        lambda r, n=n: f"<h1>Page {'xyz'[n]}</h1><a href='/p{n}?sectok={r.randbytes(16).hex()}'>"
        for n in range(3)
    ]
    (rule,), _ = learned(pages, random.Random(1))
    assert rule.name == "32 hex digits after sectok"


@pytest.mark.parametrize(
    "page",
    [
        lambda r: "".join(f"<li>{n}</li>" for n in r.sample(range(100, 110), 10)),
        lambda r: "\n".join(f"<li>item {n}</li>" for n in r.sample(range(10), 10)),
        lambda r: "Tip: {} costs {}".format(
            *r.choice([("Pen", 1), ("Ink", 22), ("Pad", 3), ("Map", 45)])
        ),
    ],
)
def test_shuffles_and_random_picks_are_named_not_hidden(page):
    rules, unsteady = learned([page], random.Random(1))
    assert (rules, list(unsteady)) == ([], [0])


def test_learning_runs_setup_again_uses_the_old_php_only_and_names_what_it_cannot_steady(app):
    app.php("index.php", "echo 'salt=', file_get_contents('/tmp/salt'), ' ', (int) (0 == 'a');")
    app.php("list.php", '$a = range(1, 30); shuffle($a); echo implode("\\n", $a);')
    app.php("go.php", "header('Location: /?state=' . uniqid());")
    serve = {"setup": "php -r 'echo md5(mt_rand());' >/tmp/salt"}
    app.requests("/", "/list.php", "/go.php", serve=serve)
    said = app.run("replay:learn", code=1)
    assert "GET /list.php: the same items in another order, such as a shuffled list" in said.out
    assert "PHP 8" not in said.err
    rules = tomllib.loads((app.path / "hopgate.normalizers.toml").read_text())["normalize"]
    assert [rule["name"] for rule in rules] == [
        "32 hex digits after salt",
        "13 hex digits after state",
    ]
    app.hop(code=1)
    assert app.differing() == [1, 2]


def test_of_a_crawled_page_that_will_not_hold_still_only_that_stretch_is_left_out(app):
    page = (
        'echo "<h1>%s</h1>\\n"; $a = range(1, 30); shuffle($a); echo implode("\\n", $a), '
        '"\\n<p>%s</p>";'
    )
    app.php("index.php", page % ("Top", "End"))
    app.requests(sequences=[{"found_by": "crawl", "requests": [{"path": "/"}]}])
    assert "shuffled list" in app.run("replay:learn").out
    assert "a stretch is not compared" in app.hop().out
    for edges in (("Tip", "End"), ("Top", "And")):
        app.php("index.php", page % edges)
        app.hop(code=1)


def test_a_sequence_is_not_taken_for_a_draft_by_its_name(app):
    app.php("index.php", '$a = range(1, 30); shuffle($a); echo implode("\\n", $a);')
    app.requests(sequences=[{"name": "crawler stats", "requests": [{"path": "/"}]}])
    assert "could not be steadied" in app.run("replay:learn", code=1).out
    assert not (app.path / "hopgate.normalizers.toml").exists()


def test_a_steady_number_on_another_page_is_not_taken_for_chance():
    pages = [lambda r: f"Total: {r.randrange(3)}"] * 3 + [lambda _: "Total: 100"]
    (rule,), _ = learned(pages, random.Random(1))
    assert rule.requests == ("GET /", "GET /x", "GET /xx")


def test_only_a_value_that_the_app_calls_a_token_is_hidden_in_requests_added_later():
    pages = [lambda r: f"annonce={r.randbytes(16).hex()} nonce={r.randbytes(16).hex()}"] * 2
    rules, _ = learned(pages, random.Random(1))
    assert {rule.name: rule.requests for rule in rules} == {
        "32 hex digits after annonce": ("GET /", "GET /x"),
        "32 hex digits after nonce": (),
    }


def test_learning_against_a_saved_recording_does_not_take_its_hidden_secrets_for_noise(app):
    app.page("@file_get_contents('http://api.test/?api_key=' . md5('steady'));")
    app.run("replay:record")
    shutil.rmtree(app.state)
    assert "no new normalizer" in app.run("replay:learn").out


def test_a_time_is_hidden_with_its_hour_and_its_day():
    rules, _ = learned([lambda r: f"<at>2024-03-01T10:00:{r.randrange(10, 60)}Z"], random.Random(1))
    views = {
        Viewer(Comparison(tuple(rules))).view(answer(f"<at>{t}Z"))
        for t in ("2024-03-01T10:00:01", "2025-04-02T11:30:00")
    }
    assert len(views) == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_timing_that_is_often_the_same_gets_one_rule(seed):
    def page(word):
        return lambda r: (
            f"{word} words<p>Generated in 0.0000{r.choices('3456', [1, 20, 3, 1])[0]} s"
        )

    pages = [page(word * 3) for word in "abcdefghijkl"]
    (rule,), unsteady = learned(pages, random.Random(seed), runs=4)
    assert (len(rule.requests), unsteady) == (12, {})


@pytest.mark.slow
def test_learning_waits_for_the_minute_that_a_written_file_shows(app):
    app.page("file_put_contents('/tmp/f', 1); echo 'Saved ', date('H:i', filemtime('/tmp/f'));")
    assert "a time after Saved" in app.run("replay:learn").out


def test_a_steady_decimal_among_random_ones_is_not_taken_for_chance():
    pages = [lambda r: f"Load factor: {r.random():.4f}"] * 2 + [lambda _: "Load factor: 0.3125"]
    (rule,), _ = learned(pages, random.Random(1))
    assert rule.requests == ("GET /", "GET /x")
