"""What `replay:init` drafts can be run."""

import json
import subprocess
import tomllib

import pytest

from pipeline.draft import needs


def written(app):
    return tomllib.loads((app.path / "hopgate.toml").read_text())


def test_an_extension_that_cannot_be_had_switches_only_its_page_off(app):
    app.settings = None
    app.php("index.php", "echo '<a href=dir.php>Directory</a>';")
    app.php("dir.php", "ldap_connect();")
    app.php("lib/optional.php", "function f() { return gmp_add(1, 2); }")
    said = app.run("replay:init", "--crawl", "from=7.4").text
    assert ("extensions" in written(app), "lacks ldap, so" in said) == (False, True)
    app.hop()


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ("Call to undefined function bcadd()\nClass 'ZipArchive' not found", {"bcmath", "zip"}),
        ("PDOException: could not find driver", {"pdo_mysql"}),
        ("Your PHP appears to be missing the MySQL extension.", {"mysqli"}),
        ("These PHP extensions are missing:<ul><li>gd</li><li>gmp</li><li>curl", {"gd", "gmp"}),
        ("Download the zip, or see the calendar.", set()),
    ],
)
def test_the_extensions_that_a_failure_names(failure, expected):
    assert needs.named_by(failure, b"new PDO('mysql:host=db');", ["curl"]) == expected


def test_an_extension_that_composer_asks_for_can_be_waived(either):
    either.write("composer.json", json.dumps({"require": {"ext-ldap": "*"}}))
    if either.settings["runtime"] == "docker":  # its image has Composer, so there is an install
        manifest = {"require": {"ext-ldap": "*"}, "autoload": {"classmap": ["index.php"]}}
        either.write("composer.json", json.dumps(manifest | {"repositories": {"packagist": False}}))
    either.page("echo 1;")
    assert 'put waived_extensions = ["ldap"] in' in either.hop(code=2).text
    either.settings["waived_extensions"] = ["ldap"]
    either.hop()


def test_hops_are_those_of_the_local_images(docker_app):
    docker_app.settings = None
    docker_app.php("index.php", "echo 1;")
    docker_app.run("replay:init", "from=7.4", "runtime=docker", "image=hopgate-test-php:{php}")
    assert written(docker_app)["hops"] == ["8.2", "8.4"]


@pytest.mark.parametrize("line", ["", 'from = "7.3"\r\n'])
def test_the_command_lines_settings_join_an_existing_file(app, line):
    app.settings = None
    app.write("hopgate.toml", f'\ufeff# Mine\r\n{line}[baseline]\r\nref = "old"\r\n')
    app.php("index.php", "echo 1;")
    app.run("replay:init", "from=8.0", "runtime=native")
    expected = {"from": "8.0", "hops": ["8.1", "8.5"], "runtime": "native"}
    assert written(app) == expected | {"baseline": {"ref": "old"}}
    assert "# Mine" in (app.path / "hopgate.toml").read_text()


# The official image's shape: few extensions, and a program that adds one.
LEAN = r"""FROM hopgate-test-php:8.2
RUN phpdismod gd zip intl && cd /usr/local/bin && ln -s /bin/true apt-get \
    && printf '%s\n' '#!/bin/sh' 'for last; do :; done; phpenmod "$last"' >docker-php-ext-install \
    && chmod +x docker-php-ext-install && ln -s /bin/true docker-php-ext-configure
"""


@pytest.mark.slow
def test_the_extensions_that_the_app_fails_without_are_drafted(docker_app):
    app = docker_app
    build = ["docker", "build", "-q", "-t", "hopgate-test-lean:8.2", "-"]
    subprocess.run(build, input=LEAN, text=True, check=True, capture_output=True)
    app.settings = None
    app.write(
        "hopgate.toml",
        'base_image = "hopgate-test-lean:{php}"\ncomposer_image = "hopgate-test-php:8.2"\n',
    )
    app.php(
        "index.php",
        "extension_loaded('gd') or exit('The PHP extension gd is missing.');"
        "echo '<a href=?export>Export</a>'; if ($_GET) new ZipArchive;",
    )
    app.php("lib/optional.php", "function f() { return new NumberFormatter('de', 1); }")
    app.run("replay:init", "--crawl", "from=8.2", "runtime=docker")
    assert written(app)["extensions"] == ["gd", "zip"]
    assert "h.get('/?export', { expect: 200 })" in (app.path / "replay.jsonnet").read_text()


def test_a_captcha_does_not_make_a_draft_red(app):
    app.php("index.php", "echo '<a href=captcha.php>a</a> <a href=logo.php>b</a>';")
    for name, value in (("captcha", "random_bytes(9)"), ("logo", "1")):
        app.php(f"{name}.php", f"header('Content-Type: image/png'); echo \"\\0\", {value};")
    app.run("replay:init", "--crawl")
    app.run("replay:learn", "hop:8.0")
    assert "logo.php" in app.transcript()
