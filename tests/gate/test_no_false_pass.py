"""Seeded hunts for a false pass, with caching on throughout."""

import random
import re
import shutil
import zlib

import pytest

from tests.debian import apps
from tests.driver import App

PLANTED = """
$v = require __DIR__ . '/../planted.php';
Route::get('/page', function () use ($v) {
    mail($v['mail to'] . '@example.invalid', $v['subject'], $v['mail body']);
    $post = ['method' => $v['method'], 'content' => $v['sent'], 'header' => [
        'Content-Type: text/plain', "X-A: {$v['sent header']}", "Authorization: {$v['sent key']}"]];
    exec("(sleep 0.01; echo {$v['late file']} >/tmp/late.out) >/dev/null &");
    @file_get_contents("http://{$v['host']}.test/?q={$v['query']}",
        false, stream_context_create(['http' => $post]));
    $database = new PDO('sqlite:/tmp/db');
    $database->exec('CREATE TABLE t (a, b)');
    $database->prepare('INSERT INTO t VALUES (?, CAST(? AS BLOB))')->execute([$v['row'],
        $v['blob']]);
    file_put_contents("/tmp/{$v['file name']}.out", $v['file']);
    file_put_contents('/tmp/log', $v['command']);
    setcookie($v['cookie'], 'x');
    $headers = ['Content-Type' => "text/html; v={$v['type']}", 'Allow' => $v['allow'],
        'Location' => $v['location'], 'X-Extra' => $v['header']];
    return response(page($v['text']) . $v['beside a mask'] . ' ' . csrf_token()
        . "\\xe9{$v['latin-1']}", 200 + crc32($v['status']) % 3, $headers);
});
Route::get('/json', function () use ($v) {
    return [$v['key'] => ['deep' => [$v['value'], crc32($v['number']) / 7]]];
});
Route::get('/binary', function () use ($v) {
    return response("\\0" . $v['binary'], 200, ['Content-Type' => 'image/png']);
});
"""
KINDS = list(dict.fromkeys(re.findall(r"\$v\['(.*?)'\]", PLANTED)))


def changed(kind, value, chance):
    if kind == "method":
        return chance.choice(["PUT", "PATCH", "DELETE"])
    while True:
        at, letter = chance.randrange(len(value)), chance.choice("abcdefgh0123")
        new = chance.choice(
            [
                value[:at] + letter + value[at + 1 :],
                value[:at] + letter + value[at:],
                value[:at] + value[at + 1 :],
            ]
        )
        if new != value and (
            kind != "status" or zlib.crc32(new.encode()) % 3 != zlib.crc32(value.encode()) % 3
        ):
            return new


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_a_hundred_planted_changes_in_a_laravel_app_are_all_caught(app, docker, seed):
    apps.laravel(app.path)
    app.settings["from"] = app.new = "8.5"
    app.settings["exclude"] = [
        f"vendor/debian/{name}"
        for name in ("PhpMyAdmin", "Composer", "Twig", "getid3", "phpseclib")
    ]
    routes = app.path / "routes/web.php"
    routes.write_text(routes.read_text() + PLANTED)
    values = dict.fromkeys(KINDS, "value") | {"method": "POST"}

    def plant(values):
        app.php(
            "planted.php", f"return [{', '.join(f'{k!r} => {v!r}' for k, v in values.items())}];"
        )

    plant(values)
    app.requests(
        "/page",
        "/json",
        "/binary",
        serve={"docroot": "public", "front_controller": "index.php"},
        compare={"headers": ["X-Extra"]},
        effects={"sqlite": ["/tmp/db"], "files": ["/tmp/*.out"], "commands": ["cat /tmp/log"]},
    )
    app.run("replay:learn")
    app.hop()
    chance = random.Random(seed)
    for round_ in range(100):
        kind = KINDS[round_ % len(KINDS)]
        plant(values | {kind: changed(kind, values[kind], chance)})
        assert app.hop(code=None).code == 1, kind
    plant(values)
    app.hop()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_any_series_of_edits_runs_and_kills_gives_the_verdict_of_a_run_from_nothing(
    app, seed, tmp_path
):
    chance = random.Random(seed)
    names = ["a.txt", "b/c.txt", "seed.txt"]
    app.php("index.php", "@readfile($_GET['f']);")
    for name in names:
        app.write(name, "1")
    paths, normalize = ["/?f=a.txt"], []

    def write_requests(each):
        each.requests(*paths, normalize=normalize, serve={"setup": "cat seed.txt >/tmp/s || true"})

    write_requests(app)
    app.baseline()
    pinned = shutil.copytree(app.path, tmp_path / "pinned")
    for round_ in range(24):
        match chance.choice(
            ["edit", "edit", "remove", "request", "normalizer", "kill", "clean", "step"]
        ):
            case "edit":
                app.write(chance.choice(names), chance.choice("112"))
            case "remove":
                (app.path / chance.choice(names)).unlink(missing_ok=True)
            case "request":
                paths = [f"/?f={name}" for name in chance.sample(["a.txt", "b/c.txt", "/tmp/s"], 2)]
            case "normalizer":
                normalize = [] if normalize else [{"pattern": "2", "replace": "1"}]
            case "kill":
                process = app.start("hop:8.0")
                process.stderr.readline()
                process.kill()
                process.communicate()
            case "clean":
                app.run(chance.choice(["clean", "forget"]))
            case "step":
                app.run(chance.choice(["setup:8.0", "answers:8.0"]))
        write_requests(app)
        if round_ % 3 == 2:
            fresh = App(tmp_path / str(round_))
            shutil.copytree(pinned, fresh.path, dirs_exist_ok=True)
            write_requests(fresh)
            fresh.baseline()
            shutil.rmtree(fresh.path)
            shutil.copytree(app.path, fresh.path)
            assert (app.hop(code=None).code, app.differing()) == (
                fresh.hop(code=None).code,
                fresh.differing(),
            )
