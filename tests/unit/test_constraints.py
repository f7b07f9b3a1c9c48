"""Composer's version constraints."""

import json
import random
import shutil
import subprocess

import pytest

from pipeline.composer.constraint import allows, lowest


@pytest.mark.parametrize(
    ("constraint", "version"),
    [
        ("^7.2.5|^8.0", "7.2"),
        ("~8.1 || ^7.4", "7.4"),
        (">=5.6 <8", "5.6"),
        ("< 8.0, >= 7.1", "7.1"),
        ("7.3.*", "7.3"),
        ("7.1 - 7.4", "7.1"),
        (">=7", "7.0"),
        ("<8,>=7.1", "7.1"),
        ("!=7.2,>=7.1", "7.1"),
        ("*", None),
    ],
)
def test_the_lowest_php_that_a_constraint_allows(constraint, version):
    assert lowest(constraint) == version


def test_constraints_are_read_as_composer_reads_them(binary):
    if not (composer := shutil.which("composer")):
        pytest.skip("Composer is not installed")
    chance = random.Random(1)

    def number(most=3):
        return ".".join(str(chance.randrange(3)) for _ in range(chance.randint(1, most)))

    def term():
        operator = chance.choice(["^", "~", ">=", ">", "<", "<=", "", "v", ">= "])
        return chance.choice([*[operator + number()] * 4, f"{number(2)}.*"])

    def choice():
        terms = [term() for _ in range(chance.randint(1, 2))]
        return chance.choice(
            [" ".join(terms), ",".join(terms), " - ".join(sorted([number(), number()]))]
        )

    cases = [
        (
            "||".join(choice() for _ in range(chance.randint(1, 2))),
            f"{number(1)}.{number(1)}.{number(1)}",
        )
        for _ in range(3000)
    ]
    code = """set_include_path('/usr/share/php');
        require is_file('/usr/share/php/Composer/Semver/autoload.php')
            ? 'Composer/Semver/autoload.php' : "phar://$argv[1]/vendor/autoload.php";
        foreach (json_decode(fgets(STDIN)) as [$constraint, $version])
            echo (int) Composer\\Semver\\Semver::satisfies($version, $constraint);"""
    command = [binary("8.1"), "-r", code, composer]
    said = subprocess.check_output(command, input=json.dumps(cases), text=True)
    assert [case for case, it in zip(cases, said, strict=True) if allows(*case) != int(it)] == []
