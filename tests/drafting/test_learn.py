"""`replay:learn`"""

import base64
import random
import shutil
import tomllib
import uuid

import pytest

from pipeline.compare.view import Viewer
from pipeline.learn.learner import Learner
from pipeline.recording.model import Answer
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
    "in a URL": lambda r: f"?s=«%22iv%22%3A%22{r.randbytes(8).hex()}%22%2C%22n%22%3A%22»",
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
        learner.see(first := Answer(number, "s", "", "GET /" + "x" * number), views)
        firsts.append((first, views[0]))
    return learner.normalizers(firsts), learner.unsteady


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", PAGES)
def test_a_rule_hides_the_value_and_nothing_beside_it(name, seed):
    chance = random.Random(seed)

    def page(chance, a="12", b="34"):
        return PAGES[name](chance).replace("«", a).replace("»", b)

    rules, unsteady = learned([page], chance)
    viewer = Viewer(Comparison(tuple(rules)))
    assert (len(rules), unsteady) == (1 + (name == "two numbers"), {})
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
def test_shuffles_and_random_picks_are_not_taken_for_values(page):
    rules, unsteady = learned([page], random.Random(1))
    assert (rules, list(unsteady)) == ([], [0])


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


def test_a_steady_decimal_among_random_ones_is_not_taken_for_chance():
    pages = [lambda r: f"Load factor: {r.random():.4f}"] * 2 + [lambda _: "Load factor: 0.3125"]
    (rule,), _ = learned(pages, random.Random(1))
    assert rule.requests == ("GET /", "GET /x")


def test_learning_runs_setup_again_uses_the_old_php_only_and_shows_what_it_cannot_steady(app):
    app.php("index.php", "echo 'salt=', file_get_contents('/tmp/salt'), ' ', (int) (0 == 'a');")
    app.php("list.php", 'echo "Rows:", str_repeat("\\nrow", random_int(1, 9999)), "\\nend";')
    app.php("go.php", "header('Location: /?state=' . uniqid());")
    serve = {"setup": "php -r 'echo md5(random_bytes(9));' >/tmp/salt"}
    requests = [{"path": path} for path in ("/", "/list.php", "/go.php")]
    app.requests(sequences=[{"name": "crawler stats", "requests": requests}], serve=serve)
    said = app.run("replay:learn", code=1)
    assert "GET /list.php: lines that come and go\n    one run: " in said.out
    assert "row end" in said.out
    assert "PHP 8" not in said.err
    rules = tomllib.loads((app.path / "hopgate.normalizers.toml").read_text())["normalize"]
    assert sorted(rule["name"] for rule in rules) == [
        "13 hex digits after state",
        "32 hex digits after salt",
    ]
    app.hop(code=1)
    assert app.differing() == [1, 2]


def test_a_drafted_request_that_will_not_hold_still_is_switched_off_and_must_not_die(app):
    rows = 'echo "id=7", str_repeat("\\nrow", random_int(1, 9999));'
    app.php("index.php", rows)
    app.php("next.php", "echo $_GET['id'];")
    requests = [{"path": "/", "capture": {"id": "id=(7)"}}, {"path": "/next.php?id={{id}}"}]
    app.requests(sequences=[{"found_by": "crawl", "requests": requests}])
    written = (app.path / "booster-replay.json").read_text()
    assert "Switched off 1 drafted request" in app.run("replay:learn").out
    assert (app.path / "booster-replay.json").read_text() == written
    assert "baseline again" not in app.hop().text
    assert app.bodies() == ["(switched off: not compared)", "7"]
    app.php("index.php", rows + "each($_GET);")
    app.hop(code=1)
    assert app.differing() == [1]


def test_a_drafted_request_that_misses_its_expect_is_switched_off_but_a_sign_in_is_needed(app):
    app.php("index.php", "echo 'page ', $_GET['n'];")
    fine = [{"path": f"/?n={n}"} for n in range(3)]
    missing = {"name": "first", "found_by": "crawl", "requests": [{"path": "/", "expect": 302}]}
    app.requests(sequences=[missing, {"after": "first", "requests": fine}])
    assert "not the expected 302" in app.baseline(code=1).text
    app.requests(sequences=[missing, {"requests": fine}])
    app.hop()
    assert app.bodies()[:2] == ["(switched off: not compared)", "page 0"]


def test_a_token_or_a_code_that_stops_varying_is_red(app):
    token = "md5(0 == 'a' ? random_bytes(9) : 'fixed')"
    app.php("token.php", f"echo 'Token: ', {token};")
    app.php("code.php", "echo 'Code: ', 0 == 'a' ? random_int(100000, 999999) : 481516;")
    app.php("cookie.php", f"setcookie('remember', {token});")
    app.php("fine.php", "echo 'Token: ', md5(random_bytes(9));")
    app.requests("/token.php", "/code.php", "/cookie.php", "/fine.php")
    app.run("replay:learn")
    app.hop(code=1)
    assert app.differing() == [1, 2, 3]


def test_a_written_binary_file_that_varies_keeps_its_kind_and_size(app):
    write = "echo __FILE__; file_put_contents('/tmp/f', %s . random_bytes(%s));"
    gif = "'GIF89a' . pack('vv', 0 == 'a' ? 30 : 31, 20)"
    app.php("image.php", write % (gif, "random_int(500, 900)"))
    app.php("cut.php", write % ('"\\0"', "0 == 'a' ? 5000 : 20"))
    app.php("fine.php", write % ('"\\0"', "0 == 'a' ? 5000 : 5001"))
    app.requests("/image.php", "/cut.php", "/fine.php")
    app.hop(code=1)
    assert app.differing() == [1, 2]


def test_the_real_time_that_a_database_shows_is_masked_and_the_pinned_one_is_not(docker_app):
    app, ask = docker_app, "echo '%s ', $db->query(\"%s\")->fetch_row()[0], '.';"
    made = "SELECT LEFT(create_time, 16) FROM information_schema.tables WHERE table_name = 'notes'"
    db = "$db = new mysqli('db', 'root', '');"
    app.php(
        "seed.php",
        db + "$db->query('CREATE DATABASE a'); $db->query('CREATE TABLE a.notes (n INT)');",
    )
    app.php("real.php", db + ask % ("Created", made))
    app.php("pinned.php", db + ask % ("Today", "SELECT LEFT(NOW(), 16)"))
    services = [{"name": "db", "image": "hopgate-test-mariadb"}]
    app.requests("/real.php", "/pinned.php", serve={"setup": "php seed.php", "services": services})
    app.run("replay:learn")
    (rule,) = tomllib.loads((app.path / "hopgate.normalizers.toml").read_text())["normalize"]
    assert (rule["name"], rule["requests"]) == ("a time after Created", ["GET /real.php"])
