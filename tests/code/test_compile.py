import os
import subprocess

import pytest

from pipeline import assets

BROKEN = b"<?php\n\nif ("


@pytest.fixture(params=["7.4", "8.0", "8.5"])
def php(request, binary):
    return binary(request.param)


def faults(php, folder, files, code=0):
    for name, source in files.items():
        if source is not None:
            (folder / os.fsdecode(name)).write_bytes(source)
    (folder / "list").write_bytes(b"\0".join(files))
    done = subprocess.run(
        [php, "-d", "display_errors=0", assets.PHP / "compile.php", "list"],
        cwd=folder,
        env={"LC_ALL": "C"},
        capture_output=True,
    )
    assert done.returncode == code
    fields = iter(done.stdout.split(b"\0"))
    return {path: (int(line), said) for path, line, said in zip(*[fields] * 3, strict=False)}


def test_a_broken_file_is_found_whatever_its_name(php, tmp_path):
    names = ["büro.php".encode(), b"\xff.php", b"-v.php", b"a'b $c.php", b"a \nb", b"data:,a"]
    names += [b"a in b on line 9.php", b"./0"]
    found = faults(php, tmp_path, {b"good.php": b"<?php"} | dict.fromkeys(names, BROKEN))
    assert list(found) == names
    assert len(set(found.values())) == 1
    assert found[names[0]][0] == 3


def test_a_message_is_whole_and_names_no_path(php, tmp_path):
    files = {b"a": b"<?php\nbreak;", b"b": b"<?php function f() {}\nfunction f() {}"}
    found = faults(php, tmp_path, files)
    assert found[b"a"] == (2, b"'break' not in the 'loop' or 'switch' context")
    assert found[b"b"][1].endswith(b" f() (previously declared in this file:1)")


def test_no_file_is_run(php, tmp_path):
    assert not faults(php, tmp_path, {b"a": b"<?php touch('ran');", b"b": b""})
    assert not (tmp_path / "ran").exists()


def test_files_that_clash_are_each_judged_alone(php, tmp_path):
    good = b"<?php function f() {} class A { function m() {} } class B extends A {}"
    files = {
        b"a": good,
        b"b": good,
        b"c": b"<?php class C extends A { static function m() {} }",
        b"d": b"<?php class A { final function n() {} } class B extends A { function n() {} }",
        b"e": b"#!/usr/bin/env php\n<?php namespace N;",
        b"f": b"<?php function strlen() {}",
        b"g": b"<?php class G extends Exception { function getMessage() {} }",
    }
    assert list(faults(php, tmp_path, files)) == [b"d", b"f", b"g"]


def test_files_that_clash_do_not_cost_a_process_each(php, tmp_path):
    sources = [b"<?php function f() {} class A {}", b"<?php namespace N; function f() {}"]
    files = {b"%d" % number: sources[number % 2] for number in range(2000)}
    before = os.times()
    assert list(faults(php, tmp_path, files | {b"last": BROKEN})) == [b"last"]
    assert os.times().children_user - before.children_user < 2


def test_a_file_that_crashes_the_compiler_is_reported_and_the_rest_are_checked(php, tmp_path):
    deep = b"<?php $a" + b"->b()" * 1_000_000 + b";"
    found = faults(php, tmp_path, {b"deep": deep, b"next": BROKEN})
    assert list(found) == [b"deep", b"next"]
    assert found[b"deep"][1].startswith((b"PHP crashes", b"Maximum call stack size"))


def test_a_file_that_cannot_be_read_fails_the_check(php, tmp_path):
    assert list(faults(php, tmp_path, {b"gone": None, b"next": BROKEN}, code=1)) == [b"next"]
