"""Hops of an app whose dump has a million rows."""

import statistics
import sys
import time

from pipeline.recording.model import Summary
from pipeline.workspace import sealed
from tests.driver import App, wait_for_line

ROWS, REQUESTS, ROUNDS = 1_000_000, 300, 3
SERVERS = {
    "PostgreSQL": ("hopgate-test-official-postgres", "pgsql", "POSTGRES_DB"),
    "MariaDB": ("hopgate-test-official-mariadb", "mysql", "MYSQL_DATABASE"),
}
# One request in ten writes.
PAGE = """$db = new PDO('%s:host=localhost;dbname=shop', 'clerk', 'word');
$n = (int) $_GET['n'];
if ($n %% 10 == 0) $db->exec("UPDATE orders SET total = total + 1 WHERE id = $n");
for ($from = $n * 1000; $from < $n * 1000 + 200; $from += 20) {
    foreach ($db->query("SELECT * FROM orders WHERE id >= $from ORDER BY id LIMIT 20") as $row) {
        echo '<li>', htmlspecialchars($row['note']), ': ', $row['total'], "</li>\\n";
    }
}"""
# hopgate with its reading of rows taken out, and all else the same.
UNWATCHED = """
from pipeline.replay.databases.logs import Logs
Logs.expect = Logs.written = lambda *_: []
from pipeline.cli import main
main()
"""


def dump():
    yield "CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(60), total INT);\n"
    for start in range(0, ROWS, 1000):
        rows = (
            f"({n}, 'order number {n} of the shop', {n % 997})" for n in range(start, start + 1000)
        )
        yield f"INSERT INTO orders VALUES {', '.join(rows)};\n"


def hop(app, edit, command=None):
    """The seconds until its first request, and those of its requests."""
    app.write("edited.txt", edit)
    began = time.perf_counter()
    process = app.start("hop:8.2", command=command)
    wait_for_line(process, "Replaying")
    waited = time.perf_counter() - began
    output = process.communicate()
    assert process.returncode in (0, 1), output
    return waited, sealed.read(app.state / "steps/answers-8.2", Summary).meta.seconds["requests"]


def run(bench):
    for name, (image, driver, variable) in SERVERS.items():
        app = App(bench.folder / name).use_docker()
        app.settings["image"] = "hopgate-test-pgsql:{php}"
        app.php("index.php", PAGE % driver)
        app.write("shop.sql", "".join(dump()))
        service = {"name": "db", "image": image, "env": {variable: "shop"}, "load": "shop.sql"}
        app.requests(*(f"/?n={n}" for n in range(REQUESTS)), serve={"services": [service]})
        app.hop()
        watched, unwatched = [], []
        for number in range(ROUNDS):
            watched.append(hop(app, f"with {number}"))
            unwatched.append(hop(app, f"without {number}", [sys.executable, "-c", UNWATCHED]))
        app.run("clean")
        waited, with_rows = map(statistics.median, zip(*watched, strict=True))
        without = statistics.median(seconds for _, seconds in unwatched)
        bench.show(f"{name}: a second hop starts its requests after", waited, "s", most=5)
        what, note = f"{name}: requests with rows compared, against without", f"{with_rows:6.2f} s"
        bench.show(what, with_rows / without, most=1.2, note=note)
