"""Fresh sequences: where they start, and that `jobs` changes nothing."""

import os

import pytest

from tests.driver import ON_OLD

NOTES = """
$file = __DIR__ . '/data/notes.txt';
if (isset($_GET['add'])) file_put_contents($file, $_GET['add'], FILE_APPEND);
echo file_get_contents($file);
"""


def sequence(name, *paths, **more):
    return {"name": name, "requests": [{"path": path} for path in paths], **more}


def fresh(name, *paths, **more):
    return sequence(name, *paths, fresh=True, **more)


def recorded(app, jobs):
    app.run("replay:repin", f"jobs={jobs}")
    return app.transcript()


def test_a_fresh_sequence_sees_setup_and_its_chain_alone(either):
    either.php("index.php", NOTES)
    either.requests(
        sequences=[
            sequence("first", "/?add=a"),
            sequence("second", "/?add=b"),
            fresh("alone", "/?add=c"),
            fresh("after first", "/?add=d", after="first"),
            sequence("goes on", "/?add=e", after="after first"),
            fresh("after second", "/", after="second"),
            fresh("deep", "/", after="goes on"),
            sequence("third", "/"),
            {"name": "off", "fresh": True, "requests": [{"path": "/", "skip": True}]},
            sequence("after off", "/", after="off"),
        ],
        serve={"setup": "mkdir data; printf s >data/notes.txt", "clock": "2024-02-29T12:00:00Z"},
    )
    one = recorded(either, 1)
    assert either.bodies() == ["sa", "sab", "sc", "sad", "sade", "sb", "sade", "sab", "s"]
    assert recorded(either, 3) == one


def test_every_kind_of_change_to_the_files_is_taken_back(app):
    for name in ("kept.txt", "gone.txt", "tree/inner/leaf.txt", "swap/file.txt", "plain"):
        app.write(f"data/{name}", name)
    app.php("data/code.php", "return 'first';")
    app.php(
        "index.php",
        """
        session_id('same'); session_start();
        echo json_encode($_SESSION);
        system("find data cache -printf '%p %y %m %T@\\n' 2>&1 | sort; cat data/*.txt");
        $_SESSION['seen'] = 1;
        """,
    )
    app.php(
        "write.php",
        """
        system('cd data; echo more >>kept.txt; rm gone.txt plain; mv tree moved;'
            . 'rm -r swap; echo x >swap; mkdir -p plain/new ../cache; echo c >../cache/c;'
            . 'ln -s kept.txt link; chmod 700 . code.php');
        file_put_contents('data/code.php', "<?php return '$_GET[v]';");
        """,
    )
    app.php("code.php", "echo require 'data/code.php';")
    app.requests(
        sequences=[
            fresh("before", "/"),
            fresh("one", "/write.php?v=one", "/code.php"),
            fresh("two", "/write.php?v=two", "/code.php"),
            fresh("after", "/", "/code.php"),
        ],
        serve={"clock": "2024-02-29T12:00:00Z"},
    )
    app.baseline("jobs=1")
    before, _, one, _, two, after, code = app.bodies()
    assert (after, one, two, code) == (before, "one", "two", "first")
    assert "data/tree/inner/leaf.txt" in before


def test_a_written_file_has_the_second_of_its_step(app):
    app.php("write.php", "file_put_contents('made.txt', 'x'); echo time();")
    app.php("read.php", "echo filemtime('made.txt');")
    app.requests("/read.php", "/write.php", "/read.php", serve={"clock": "2024-02-29T12:00:00Z"})
    app.baseline()
    assert app.bodies()[1:] == ["1709208001", "1709208001"]


@pytest.mark.parametrize("kind", [sequence, fresh])
def test_a_request_that_is_added_elsewhere_moves_no_second(app, kind):
    app.php("index.php", "echo time();")
    seen = []
    for paths in (["/"], ["/", "/", "/"]):
        app.requests(sequences=[kind("one", *paths), kind("two", "/", "/")])
        app.baseline()
        seen.append(app.bodies()[-2:])
    assert seen[0] == seen[1]


def test_a_failure_has_no_knock_on(app):
    app.write("data/notes.txt", "")
    app.php("index.php", NOTES)
    app.php("break.php", f"if (!{ON_OLD}) unlink('data/notes.txt');")
    app.requests(sequences=[fresh("breaks", "/break.php"), fresh("writes", "/?add=a", "/")])
    app.hop("jobs=1", code=1)
    assert app.differing() == [1]


def test_a_sandbox_with_a_daemon_is_opened_anew(app):
    app.php(
        "index.php",
        "echo (int) @file_get_contents('/dev/shm/n'); file_put_contents('/dev/shm/n', 1);",
    )
    app.requests(
        sequences=[sequence("in", "/"), fresh("one", "/"), fresh("two", "/", after="in")],
        serve={"setup": "sleep 999 >/dev/null 2>&1 &"},
    )
    app.baseline("jobs=1")
    assert app.bodies() == ["0", "0", "1"]


def test_jobs_must_be_a_number(app):
    app.page("echo 1;")
    assert "write a number from 1 to 64" in app.hop("jobs=0", code=2).err


def test_a_chain_that_cannot_stand_alone_is_named(app):
    app.write("data/notes.txt", "")
    app.php("index.php", NOTES)
    needs = {"name": "needs", "requests": [{"path": "/", "expect": {"contains": "a"}}]}
    app.requests(sequences=[sequence("adds", "/?add=a"), needs, fresh("on", "/", after="needs")])
    assert 'comes after "needs", which fails without' in app.baseline(code=1).out


def test_every_sequence_hears_what_php_says_when_it_compiles(app):
    app.php("old.php", "$word = 'a'; echo $word{0};")
    app.php(
        "index.php", "ini_set('display_errors', 1); ini_set('log_errors', 0); require 'old.php';"
    )
    for name in ("old.php", "index.php"):
        os.utime(app.path / name, (1e9, 1e9))  # opcache does not keep a new file
    app.requests(sequences=[fresh(name, "/") for name in "abc"])
    app.baseline("jobs=1")
    assert ["curly braces" in body for body in app.bodies()] == [True] * 3
