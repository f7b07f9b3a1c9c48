"""Fresh sequences with a database: whatever one wrote, the next finds the data as it was."""

import time

import pytest

from tests.containers.test_databases import KINDS, ask, kind, shop  # noqa: F401
from tests.containers.test_docker import docker as command
from tests.containers.test_docker import owned

WRITES = [
    ["INSERT INTO things (name) VALUES ('c'), ('d')"],
    [
        "UPDATE things SET name = 'x', share = share / 3, data = NULL",
        "UPDATE things SET id = id + 9",
    ],
    ["DELETE FROM things WHERE id = 1"],
    ["BEGIN", "INSERT INTO things (name) VALUES ('never')", "ROLLBACK"],
    ["UPDATE orders SET note = 'first' WHERE id = 1", "INSERT INTO visits VALUES ('new', 2)"],
    ["DELETE FROM parts", "INSERT INTO items VALUES (12, 2)"],
    *[["CREATE TABLE lazy AS SELECT id FROM things", "DELETE FROM lazy", "DELETE FROM bits"]] * 2,
]
NO_WAY_BACK = [["DELETE FROM visits WHERE hits = 1"], ["ALTER TABLE things ADD more INT"]]
TABLES = {
    "mysql": [
        "CREATE TABLE things (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT, share FLOAT, "
        "data BLOB, day DATE, twice INT AS (id2 * 2) VIRTUAL, id2 INT)",
        'SET sql_mode = ""',
        "INSERT INTO things (name, share, data, day) "
        'VALUES ("é", 0.1234567, 0xFF00, "2020-00-00"), ("b", 2, NULL, NULL)',
    ],
    "pgsql": [
        "CREATE TABLE things (id SERIAL PRIMARY KEY, name TEXT, share REAL, data BYTEA)",
        "INSERT INTO things (name, share) VALUES ($$é$$, 0.1234567), ($$b$$, 2)",
        "ALTER DATABASE shop SET work_mem = 1234",
    ],
}
PARTS = [
    "CREATE TABLE parts (id INT PRIMARY KEY)",
    "CREATE TABLE bits (id INT PRIMARY KEY, part INT, "
    "FOREIGN KEY (part) REFERENCES parts (id) ON DELETE CASCADE)",
    "INSERT INTO parts VALUES (1)",
    "INSERT INTO bits VALUES (5, 1)",
]
READ = """
ob_start(); $_GET['sql'] = ["INSERT INTO things (name) VALUES ('next')"]; require 'index.php';
foreach (['things', 'orders', 'items', 'visits', 'parts', 'bits'] as $table)
    echo bin2hex(serialize($db->query("SELECT * FROM $table")->fetchAll(PDO::FETCH_NUM))), "\\n";
echo $db->query(DRIVER)->fetchColumn();
"""


@pytest.mark.parametrize("writes", [WRITES, NO_WAY_BACK], ids=["rows", "no way back"])
def test_the_next_fresh_sequence_finds_the_data_as_it_was(shop, kind, writes):  # noqa: F811
    setting = (
        "'SHOW work_mem'" if kind.driver == "pgsql" else "'SELECT SUM(share * 1e7) FROM things'"
    )
    shop.php("read.php", READ.replace("DRIVER", setting))
    shop.write(
        "seed.sh", "php index.php " + " ".join(f"'{s}'" for s in TABLES[kind.driver] + PARTS)
    )
    read = {"fresh": True, "after": "in", "requests": [{"path": "/read.php"}]}
    sequences = [{"name": "in", "requests": [ask("INSERT INTO visits VALUES ('in', 3)")]}, read]
    for sql in writes:
        sequences += [read | {"requests": [ask(*sql)]}, read]
    # What is written outside the app's folders tells a sandbox that has been opened anew.
    shop.php("count.php", "file_put_contents('/var/n', 'x', FILE_APPEND); readfile('/var/n');")
    count = read | {"requests": [{"path": "/count.php"}]}
    sequences = [sequences[0], count, *sequences[1:], count]
    shop.requests(sequences=sequences, serve=shop.serve | {"setup": "sh seed.sh"})
    shop.baseline("jobs=1")
    _, _, *bodies, opened = shop.bodies()
    assert bodies[::2] == [bodies[0]] * (len(writes) + 1)
    assert opened == ("x" if writes is NO_WAY_BACK and kind.driver == "mysql" else "xx")


def test_a_hop_starts_one_container_for_setup_and_the_replay(docker_app):
    app = docker_app
    app.page(
        "readfile('made.txt'); echo filemtime('made.txt');", serve={"setup": "echo 1 >made.txt"}
    )
    app.hop()
    app.write("edit.txt", "")
    since = time.time()
    app.hop()
    owner = f"label=hopgate.owner={(app.state / 'owner').read_bytes().hex()}"
    window = ["--since", str(since), "--until", str(time.time())]
    assert len(command("events", *window, "-f", "event=start", "-f", owner).splitlines()) == 1
    assert not owned(app)
    app.run("forget", "answers:8.2")
    assert "Running setup" not in app.hop().err
