"""`php/` and `configs/`."""

import json
import os
import re
import subprocess

import jsonschema
import pytest

from pipeline import assets
from pipeline.draft import syntax
from pipeline.requestfile import jsonnet, load
from pipeline.runtime import recipe
from pipeline.schemas import schemas
from tests.driver import ROOT

# All the syntax and every function that the files use. Each is in PHP 5.5; check one before
# adding it.
KNOWN = json.loads((ROOT / "tests/unit/php55.json").read_text())


def beyond_5_5(source):
    # An attribute on a line of its own is a comment to an older PHP.
    root, found = syntax.parse(re.sub(rb"(?m)^ *#\[\w+\]$", b"", source)), set()
    waiting = [root]
    while waiting:
        node = waiting.pop()
        waiting += node.children
        found.add(node.type)
        if node.type == "function_call_expression" and node.children[0].type == "name":
            found.add(f"{syntax.text(node.children[0])}()")
        if node.type == "named_type" and not syntax.text(node)[0].isupper():
            found.add("a scalar type")
        if node.type in ("arguments", "formal_parameters") and node.children[-2].type == ",":
            found.add("a trailing comma")
        if node.child_by_field_name("return_type"):
            found.add("a return type")
        if node.type == "primitive_type" and syntax.text(node) != "array":
            found.add("a scalar type")
        if node.type == "const_element" and node.named_children[-1].type != "integer":
            found.add("a constant expression")
        if (
            node.type == "method_declaration"
            and syntax.text(node.child_by_field_name("name")) in KNOWN["reserved"]
        ):
            found.add("a reserved method name")
    return found - {*KNOWN["syntax"], *KNOWN["functions"]}


@pytest.mark.parametrize("path", sorted(assets.PHP.glob("*.php")), ids=lambda path: path.name)
def test_what_runs_beside_the_app_is_php_5_5(path):
    assert not beyond_5_5(path.read_bytes())


@pytest.mark.parametrize(
    "code",
    [
        "$a ?? 1;",
        "2 ** 3;",
        "f(...$a);",
        "fn() => 1;",
        "intdiv(1, 1);",
        "function (int $a) {};",
        "$a <=> $b;",
        "strlen($a,);",
    ],
)
def test_the_check_notices_newer_php(code):
    assert beyond_5_5(f"<?php {code}".encode())


def test_the_schemas_are_current_and_accept_the_example():
    for name, text in schemas().items():
        assert (assets.CONFIGS / name).read_text() == text, "run python -m pipeline.schemas"
    schema = json.loads(schemas()["replay.schema.json"])
    data, _ = jsonnet.evaluate(ROOT / "examples/notes/replay.jsonnet")
    jsonschema.validate(data | {"$comment": "fine"}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data | {"requets": []}, schema)


def test_the_examples_fingerprint_does_not_move():
    """Saved recordings hold it. If it moves, they are refused."""
    path = ROOT / "examples/notes/replay.jsonnet"
    assert load.check(path, *load.read(path)).fingerprint == "cacf209f6d65fb74a232a239c911b6a3"


def test_the_recipe_picks_each_extensions_variant_for_the_version():
    assert re.search(r"^gd\|.*\|--with-jpeg-dir", recipe.steps(["gd"], "5.6"))
    assert "|--with-jpeg --with-freetype --with-webp|" in recipe.steps(["gd"], "8.5")
    assert recipe.steps(["mysqli", "redis"], "7.4").endswith(
        "mysqli|||\nopcache|||\nredis|||redis-6.3.0\n"
    )
    assert ["mysql|" in recipe.steps(["mysql"], each) for each in ("5.6", "7.0")] == [True, False]


@pytest.mark.parametrize(
    ("release", "works", "result"),
    [
        ("bullseye", "//deb", "# deb http://snapshot.HOST/archive/debian/2022 bullseye main"),
        ("bullseye", "//archive", "deb http://archive.HOST/debian bullseye main"),
        ("jessie", "//archive", "deb [trusted=yes] http://archive.HOST/debian jessie main"),
        ("bullseye", "//snapshot", "deb http://snapshot.HOST/archive/debian/2022 bullseye main"),
        ("bullseye", "nowhere", None),
    ],
)
def test_the_recipe_finds_an_old_debians_packages(tmp_path, release, works, result):
    """The stand-in for apt succeeds with one kind of source only."""
    host, sources = ".".join(["debian", "org"]), tmp_path / "sources.list"
    sources.write_text(
        f"# deb http://snapshot.{host}/archive/debian/2022 {release} main\n"
        f"deb http://deb.{host}/debian {release} main\n"
        f"deb http://security.{host} {release}/updates main\n"
        f"deb http://deb.{host}/debian {release}-updates main\n"
    )
    (tmp_path / "apt-get").write_text(f"#!/bin/sh\ngrep -q '^deb .*{works}' {sources}")
    (tmp_path / "apt-get").chmod(0o755)
    command = ["sh", assets.PHP / "install-extensions.sh", "/dev/null", sources]
    done = subprocess.run(command, env={"PATH": f"{tmp_path}:{os.defpath}"})
    assert done.returncode == (result is None)
    lines = sources.read_text().replace(host, "HOST").splitlines()
    assert result in (None, lines[0])
    if works == "//archive":
        assert [line.split()[-3] for line in lines[1:]] == ["http://archive.HOST/debian-security"]
