"""MySQL, MariaDB and PostgreSQL as services: dumps, ways in, the clock and written rows."""

import gzip
import json
import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from tests.containers.test_docker import docker, owned
from tests.debian.apps import DATABASE
from tests.driver import ON_OLD

CLOCK, INSTANT = "2021-03-04T05:06:07Z", 1614834367
MYSQL_DUMP = """/*M!999999\\- enable the sandbox mode */
-- Host: localhost    Database: live
-- Server version\t10.6.4-MariaDB-log
SET @@GLOBAL.GTID_PURGED='3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5,
3e11fa47-71ca-11e1-9e33-c80aa9429563:1';
CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(50), total DECIMAL(8, 2),
    made TIMESTAMP DEFAULT CURRENT_TIMESTAMP) CHARSET utf8mb4;
CREATE TABLE items (id INT PRIMARY KEY, order_id INT,
    FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
CREATE TABLE visits (page VARCHAR(50), hits INT) ENGINE MyISAM;
/*!50001 CREATE DEFINER=`gone`@`10.0.0.1` SQL SECURITY DEFINER VIEW notes
    AS SELECT note FROM orders */;
CREATE USER gone IDENTIFIED BY 'word';
GRANT ALL ON shop.* TO gone;
FLUSH PRIVILEGES;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`gone`@`%`*/ /*!50003 TRIGGER t BEFORE INSERT ON items
    FOR EACH ROW SET NEW.id = NEW.id */;;
DELIMITER ;
INSERT INTO orders (id, note) VALUES (1, 'café'), (2, NULL);
INSERT INTO items VALUES (10, 1), (11, 2);
INSERT INTO visits VALUES ('home', 1), ('home', 1);
"""
POSTGRES_DUMP = """\\restrict abc
-- Dumped from database version 15.4
SET a_newer_servers_setting = 0;
DROP TABLE public.orders;
CREATE TABLE public.orders (id int PRIMARY KEY, note text, total numeric(8, 2),
    made timestamp DEFAULT CURRENT_TIMESTAMP);
ALTER TABLE public.orders OWNER TO gone;
CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE);
CREATE UNLOGGED TABLE visits (page text, hits int);
CREATE VIEW notes AS SELECT note FROM orders;
GRANT SELECT ON notes TO gone;
COPY orders (id, note) FROM stdin;
1\tcafé
2\t\\N
\\.
INSERT INTO items VALUES (10, 1), (11, 2);
INSERT INTO visits VALUES ('home', 1), ('home', 1);
\\unrestrict abc
"""
PAGE = """
$db = new PDO("DRIVER:dbname=shop;" . ($_GET['at'] ?? 'host=localhost'), 'clerk', 'any password',
    [PDO::ATTR_ERRMODE => PDO::ERRMODE_EXCEPTION, PDO::ATTR_PERSISTENT => isset($_GET['stays'])]);
$db->exec("SET NAMES 'utf8'");
foreach ($_GET['sql'] ?? array_slice($argv, 1) as $sql) {
    $result = $db->query(str_replace('SIDE', ON_OLD ? 'old' : 'new', $sql));
    if ($result->columnCount()) echo implode('|', $result->fetch(PDO::FETCH_NUM)), "\\n";
}""".replace("ON_OLD", ON_OLD)


@dataclass
class Kind:
    image: str
    dump: str
    driver: str
    variable: str
    epoch: str
    socket: str


MYSQL = (MYSQL_DUMP, "mysql", "MYSQL_DATABASE", "UNIX_TIMESTAMP()", "unix_socket=/tmp/mysql.sock")
KINDS = {
    "mariadb": Kind("hopgate-test-official-mariadb", *MYSQL),
    "postgres": Kind(
        "hopgate-test-official-postgres",
        *(POSTGRES_DUMP, "pgsql", "POSTGRES_DB", "extract(epoch FROM now())::int", ""),
    ),
}
if image := os.environ.get("HOPGATE_TESTS_MYSQL_IMAGE"):
    KINDS["mysql"] = Kind(image, *MYSQL)


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def shop(docker_app, kind):
    app = docker_app
    app.settings["image"] = "hopgate-test-pgsql:{php}"
    app.php("index.php", PAGE.replace("DRIVER", kind.driver))
    app.write("data/shop.sql.gz", gzip.compress(b"\xef\xbb\xbf" + kind.dump.encode()))
    service = {"name": "db", "image": kind.image, "env": {kind.variable: "shop"}}
    app.serve = {"clock": CLOCK, "services": [service | {"load": "data/shop.sql.gz"}]}
    yield app
    app.run("clean")


def ask(*sql, **more):
    return {"path": "/", "query": {"sql": list(sql), **more}}


def written(app):
    """Each answer's rows, on one line each."""
    blocks = ("\n" + app.transcript()).split("\n=== ")[1:]
    rows = (re.findall(r"(?m)^\W*row: \w+, (.*(?:\n(?!\W*row: ).+)*)", block) for block in blocks)
    return [[" / ".join(map(str.strip, row.split("\n"))) for row in found] for found in rows]


def cached(app):
    label = f"hopgate.data.app=hopgate.owner={(app.state / 'owner').read_bytes().hex()}"
    return docker("volume", "ls", "-q", "--filter", f"label={label}").split()


def test_every_way_in_leads_to_the_dump_at_the_requests_second(shop, kind):
    shop.php("files.php", "echo implode(' ', glob('data/*')), 'none';")
    places = ["host=localhost", "host=127.0.0.1", "host=db", "host=sql.example.test", kind.socket]
    note = "SELECT note FROM notes WHERE note IS NOT NULL"
    shop.requests(
        *(ask(note, f"SELECT {kind.epoch}", at=place) for place in places),
        *[ask(f"SELECT {kind.epoch}", stays=1)] * 2,
        ask("SELECT made FROM orders"),
        ask("SELECT repeat('x', 3000000)", f"SELECT length('{'y' * 3000}')"),
        "/files.php",
        serve=shop.serve,
    )
    assert shop.hop().err.count("Loading shop.sql.gz") == 1
    *bodies, large, files = shop.bodies()
    assert bodies == [
        *(f"café\n{INSTANT + second}" for second in range(5)),
        *(str(INSTANT + second) for second in (5, 6)),
        "2021-03-04 05:06:07",
    ]
    assert large.endswith("x\n3000")
    assert files == "none"
    assert not owned(shop) + owned(shop, "network") + owned(shop, "volume")


def test_rows_are_shown_at_the_request_that_wrote_them(shop):
    setup = (
        "php index.php 'CREATE TABLE seeded (id INT PRIMARY KEY)' 'INSERT INTO seeded VALUES (1)'"
    )
    late = "CREATE TABLE late (id INT PRIMARY KEY, a INT, b INT)"
    steps = [
        (["SELECT 1"], []),
        (
            ["INSERT INTO orders (id, note, total) VALUES (3, 'it''s é', 1.5)"],
            [
                "table orders, id=3 / added / note: 'it''s é' / total: '1.50' / "
                "made: '2021-03-04 05:06:08'"
            ],
        ),
        (
            [f"UPDATE orders SET note = '{note}' WHERE id = 2" for note in ("x", "SIDE")],
            ["table orders, id=2 / changed / note: 'old'"],
        ),
        (["BEGIN", "DELETE FROM orders", "ROLLBACK"], []),
        (["INSERT INTO seeded VALUES (2)", "DELETE FROM seeded"], ["table seeded, id=1 / removed"]),
        (
            ["DELETE FROM orders WHERE id = 1"],
            ["table items, id=10 / removed", "table orders, id=1 / removed"],
        ),
        (["UPDATE visits SET hits = 2"], ["table visits / changed / page: 'home' / hits: 2"] * 2),
        (["TRUNCATE visits"], ["table visits / ran / TRUNCATE visits"]),
        (
            [late, "INSERT INTO late VALUES (1, 1, NULL)"],
            [f"table late / ran / {late}", "table late, id=1 / added / a: 1 / b: NULL"],
        ),
        (
            ["ALTER TABLE late ADD c INT", "UPDATE late SET c = 5"],
            ["table late / ran / ALTER TABLE late ADD c INT", "table late, id=1 / changed / c: 5"],
        ),
        (["CREATE TEMPORARY TABLE scratch (a INT)", "INSERT INTO scratch VALUES (1)"], []),
        (
            ["BEGIN", "INSERT INTO seeded VALUES (3)", "SAVEPOINT s",
             "INSERT INTO seeded VALUES (4)", "ROLLBACK TO SAVEPOINT s", "COMMIT"],
            ["table seeded, id=3 / added"],
        ),
    ]  # fmt: skip
    shop.requests(*(ask(*sql) for sql, _ in steps), serve=shop.serve | {"setup": setup})
    said = shop.hop(code=1).text
    assert written(shop) == [rows for _, rows in steps]
    assert shop.differing() == [3]
    assert "+ note: 'new'" in said


def test_a_dump_is_part_of_the_requests_and_its_faults_are_named(shop, kind):
    shop.requests(ask("SELECT count(*) FROM orders"), serve=shop.serve)
    shop.write("data/shop.sql.gz", f"{kind.dump}INSERT INTO orders (id) VALUES (7);\n")
    shop.baseline()
    (first,) = cached(shop)
    shop.write("data/shop.sql.gz", f"{kind.dump}INSERT INTO orders (id) VALUES (7), (8);\n")
    shop.baseline()
    assert shop.bodies() == ["4"]
    (second,) = cached(shop)
    assert second != first
    shop.run("clean")
    assert not cached(shop)
    shop.write(
        "data/shop.sql.gz", f"{kind.dump}INSERT INTO nonesuch VALUES (1);\n".replace("\n", "\r\n")
    )
    line = kind.dump.count("\n") + 1
    assert re.search(f"shop.sql.gz, line {line}: .*nonesuch", shop.baseline(code=2).err)
    assert not cached(shop)


def test_init_drafts_the_service_from_a_dump(shop, kind):
    shop.php(
        "index.php",
        "require 'config.php'; echo $db->query('SELECT count(*) FROM orders')->fetchColumn();"
        "echo implode(glob('data/*'));",
    )
    shop.php("config.php", f"$db = new PDO('{kind.driver}:host=localhost;dbname=shop', 'u', 'p');")
    shop.run(
        "replay:init", "--crawl", "--json", "--dump", "data/shop.sql.gz", "--db-image", kind.image
    )
    shop.hop()
    assert "2" in shop.bodies()


@pytest.mark.parametrize(
    ("head", "image"),
    [
        (MYSQL_DUMP, "mariadb:10.6"),
        (POSTGRES_DUMP, "postgres:15"),
        (
            "-- MySQL dump 10.19  Distrib 10.3.39-MariaDB\n-- Server version\t5.7.44-log",
            "mysql:5.7",
        ),
        ("-- phpMyAdmin SQL Dump\r\n-- Server version: 8.0.36\r\n", "mysql:8.0"),
        ("CREATE TABLE t (a INT);", "mariadb:10.11"),
    ],
    ids=range(5),
)
def test_the_drafted_image_is_that_of_the_dumped_server(app, head, image):
    app.php("index.php", "echo 1;")
    app.php("config-sample.php", "define('DB_NAME', 'your_name_here');")
    app.php("config.php", "// define('DB_NAME', 'old');\ndefine( 'DB_NAME', 'shop' );")
    app.write("dump.sql", head.encode("utf-16"))
    app.run("replay:init", "--json", "--dump", "dump.sql")
    (service,) = json.loads((app.path / "booster-replay.json").read_text())["serve"]["services"]
    assert (service["image"], *service["env"].values()) == (image, "shop")


def test_a_dump_that_is_missing_or_cut_short_is_refused(app):
    app.page("echo 1;", serve={"services": [DATABASE | {"load": ["gone.sql"]}]})
    assert "gone.sql, which is not a file" in app.baseline(code=2).err
    (app.path / "booster-replay.json").unlink()
    app.write("cut.sql.gz", gzip.compress(MYSQL_DUMP.encode())[:-20])
    assert "cut.sql.gz cannot be read" in app.run("replay:init", "--dump", "cut.sql.gz", code=2).err


def test_a_service_with_its_own_login_command_and_test_still_works(docker_app):
    app = docker_app
    service = {
        "name": "db",
        "image": KINDS.get("mysql", KINDS["mariadb"]).image,
        "env": {"MYSQL_ROOT_PASSWORD": "secret", "MYSQL_DATABASE": "shop"},
        "command": "--port=3307 --sql-mode=",
        "ready": "mysqladmin ping",
    }
    app.php(
        "seed.php",
        """mysqli_report(MYSQLI_REPORT_ALL & ~MYSQLI_REPORT_INDEX);
        $db = mysqli_connect('db', 'root', 'secret', 'shop', 3307);
        $db->query("CREATE USER clerk IDENTIFIED BY 'word'");
        $db->query('GRANT ALL ON shop.* TO clerk');
        $db->query("CREATE TABLE t (id BIGINT UNSIGNED NOT NULL UNIQUE, e ENUM('a', 'b''c'),
            s SET('x', 'y'), d DATETIME, b BLOB, l VARCHAR(9) CHARSET latin1, t TIME, j JSON)");""",
    )
    app.page(
        """$db = mysqli_connect('db', 'clerk', 'word', 'shop', 3307);
        $db->prepare("INSERT INTO t VALUES (18446744073709551615, 'b''c', 'y,x', 0, 0xFF00, 0xE9,
            '-30:00:01', '[1]')")->execute();""",
        serve={"setup": "php seed.php", "services": [service]},
    )
    app.baseline()
    assert written(app) == [
        [
            "table t, id=18446744073709551615 / added / e: 'b''c' / s: 'x,y' / "
            "d: '0000-00-00 00:00:00' / b: hex:ff00 / l: 'é' / t: '-30:00:01' / j: '[1]'"
        ]
    ]
    app.run("clean")


@pytest.mark.parametrize("kind", [KINDS["postgres"]])
def test_a_dump_in_postgresqls_custom_format(shop, kind):
    script = """PATH=$PATH:$(echo /usr/lib/postgresql/*/bin); cd /tmp
        { initdb d && pg_ctl -D d -w start && psql -c 'CREATE TABLE t AS SELECT 7'; } >&2
        pg_dump -Fc"""
    run = ["docker", "run", "--rm", "--network=none", "--user=postgres", "--entrypoint=sh"]
    made = subprocess.run([*run, kind.image, "-c", script], capture_output=True, check=True)
    shop.write("data/shop.sql.gz", made.stdout)
    shop.requests(ask("SELECT * FROM t"), serve=shop.serve)
    shop.baseline()
    assert shop.bodies() == ["7"]
