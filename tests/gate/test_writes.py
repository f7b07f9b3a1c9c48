"""What requests write is compared, with nothing named in `effects`."""

import os

import pytest

from tests.driver import ON_OLD

SHOP = """$d = new PDO('sqlite:shop.sqlite'); $d->exec('PRAGMA journal_mode=WAL');
    $d->exec('CREATE TABLE orders (id INTEGER PRIMARY KEY, free, note)');
    $d->exec("INSERT INTO orders VALUES (1, 0, 'first'), (2, 0, 'second')");"""
WRITES = [
    "file_put_contents('export.csv', \"3,$v\\n\", FILE_APPEND);",
    "@mkdir('a/b/ü', 0777, true); file_put_contents('a/b/ü/new.txt', $v);",
    "file_put_contents('/tmp/t', $v); rename('/tmp/t', 'a/b/ü/moved.txt');",
    "$v || unlink('old.txt');",
    'touch("flag$v");',
    "touch('private'); chmod('private', $v ? 0600 : 0666);",
    'exec("echo packed $v | gzip >pack.gz");',
    "file_put_contents('image', \"\\0$v\");",
    "file_put_contents('same.txt', $v ? 'aa' : 'bb');",
    "rename('folder', $v ? 'one' : 'two');",
    '$d->exec("UPDATE orders SET free = $v + 5 WHERE id = 2");',
    "$d->exec(\"INSERT INTO orders VALUES (3, $v, 'third')\");",
    "$v || $d->exec('DELETE FROM orders WHERE id = 1');",
]


def each_write(app):
    for name in ("old.txt", "same.txt", "folder/inside.txt"):
        app.write(name, "xx")
    app.write("export.csv", "1,0\n2,0\n")
    app.php("seed.php", SHOP)
    cases = "".join(f"case {n}: {code} break;\n" for n, code in enumerate(WRITES))
    app.php(
        "index.php",
        f"$v = (int) {ON_OLD}; $d = new PDO('sqlite:shop.sqlite');"
        f"switch ((int) ($_GET['n'] ?? -1)) {{ {cases} }} echo 'done';",
    )
    return [path for n in range(len(WRITES)) for path in (f"/?n={n}", "/")]


@pytest.mark.parametrize("has_perl", [True, False])
def test_each_kind_of_write_is_shown_at_the_request_that_made_it(either, has_perl):
    serve = {"setup": "php seed.php"}
    if not has_perl:
        either.write("bin/perl", "#!/bin/sh\nexit 127").chmod(0o755)
        serve = {
            "setup": "php seed.php; sleep 600 >&- 2>&- &",
            "env": {"PATH": f"/app/bin:{os.defpath}"},
        }
    either.requests(*each_write(either), serve=serve)
    either.hop(code=1)
    diffs = {each["number"]: each["diff"] for each in either.report()["differences"]}
    assert list(diffs) == list(range(1, 2 * len(WRITES), 2))
    assert "write: export.csv\n  changed\n  at line 3:\n- now: 3,1\n+ now: 3,0" in diffs[1]
    assert "+ packed 0" in diffs[13]
    assert "row: shop.sqlite, table orders, id=2\n  changed\n- free: 6\n+ free: 5" in diffs[21]
    either.run("hop:7.4")
    assert either.report("7.4")["writes"] >= len(WRITES) - 2


def test_sessions_caches_and_logs_are_left_out_and_counted(app):
    names = ["var/cache/a", "templates_c/b.php", "logs/c", "d.log", "storage/framework/views/e"]
    app.page(
        f"""session_start(); $_SESSION['v'] = $v = (int) {ON_OLD};
        foreach ({names} as $name)
            {{ @mkdir(dirname($name), 0777, true); file_put_contents($name, $v); }}
        (new PDO('sqlite:db'))->exec("CREATE TABLE sessions (id TEXT PRIMARY KEY, data);
            INSERT INTO sessions VALUES ('abc', $v)");"""
    )
    assert "sessions, caches and logs (7)" in app.hop().out


@pytest.mark.parametrize(
    "code",
    [
        "mkdir('blog'); file_put_contents('blog/catalog', $v);",
        "file_put_contents('geocache.csv', $v);",
        "(new PDO('sqlite:db'))->exec(\"CREATE TABLE sessions (id INTEGER PRIMARY KEY, room);"
        'INSERT INTO sessions VALUES (1, $v)");',
    ],
)
def test_what_is_only_named_like_them_is_compared(app, code):
    app.page(f"$v = (int) {ON_OLD}; {code}")
    app.hop(code=1)


def test_effects_ignore_takes_files_tables_and_columns_and_starts_no_php(app):
    app.page(
        f"""$v = (int) {ON_OLD}; mkdir('out'); file_put_contents('out/a.csv', $v); {SHOP}
        $d->exec("UPDATE orders SET note = $v; CREATE TABLE hits (n);
            INSERT INTO hits VALUES ($v)");"""
    )
    app.hop(code=1)
    globs = ["out", "hits", "orders.note"]
    for missing in globs:
        app.requests("/", effects={"ignore": [*{*globs} - {missing}, "orders.free"]})
        assert not app.hop(code=1).started_php
    app.requests("/", effects={"ignore": globs})
    assert "out, hits, orders.note by effects.ignore" in app.hop().out


NOISY = """$id = bin2hex(random_bytes(8)); header("X-Request-Id: web1-$id"); session_start();
    setcookie('seen', base64_encode(random_bytes(20)), 0, '/PATH');
    mkdir("up/$id", 0777, true); file_put_contents("up/$id/" . uniqid() . '.txt', 'UPLOAD');
    file_put_contents('users',
        "ann:" . password_hash('x', PASSWORD_BCRYPT, ['cost' => 4]) . ":ROLE\\n");
    $d = new PDO('sqlite:db'); $d->exec('CREATE TABLE IF NOT EXISTS t (id TEXT PRIMARY KEY, a, b)');
    foreach (['TOTAL', 7] as $total) $d->prepare('INSERT INTO t VALUES (?, ?, ?)')->execute(
        [md5(random_bytes(9)), $total, serialize([(string) microtime(true), 'NAME'])]);"""


def test_exactly_what_varies_is_set_aside(app):
    app.php("index.php", NOISY)
    app.requests("/", "/")
    app.run("replay:record")
    for _ in range(3):
        app.run("forget", "hop:8.0")
        assert "what varies on the old PHP" in app.hop().out
    app.run("replay:check", "--php=8.0")
    edits = {word: f"{word}x" for word in ("web1", "PATH", "UPLOAD", "ROLE", "TOTAL", "NAME")}
    for old, new in (edits | {"md5(random_bytes(9))": "$total . $id[0] . time()"}).items():
        app.php("index.php", NOISY.replace(old, new))
        app.run("replay:check", "--php=8.0", code=1)
    app.php("index.php", NOISY.replace("ROLE", "EDITOR"))
    app.hop(code=1)
    app.run("replay:accept", "--php=8.0", "--requests=1,2", "--reason=renamed")
    app.run("forget", "hop:8.0")
    app.hop()


def test_a_serialized_object_is_text_and_only_its_id_is_set_aside(app):
    made = "class A { private $free, $id; function __construct($v) { $this->free = $v;"
    made += "$this->id = uniqid() . getmypid(); } }"
    app.page(f"{made} file_put_contents('a', serialize(new A({ON_OLD})));")
    app.run("hop:7.4")
    app.hop(code=1)


def test_a_process_id_is_set_aside_when_the_baseline_is_recorded_again(app):
    app.page("file_put_contents('pid', getmypid());")
    app.baseline()
    app.requests("/", "/?added")
    app.hop()
