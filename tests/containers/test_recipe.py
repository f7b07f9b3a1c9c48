"""The default image, on stand-ins for the official one, and libfaketime from Debian."""

import json
import os
import struct
import subprocess

import pytest

from pipeline import assets
from pipeline.errors import Unavailable
from pipeline.runtime import conda, debian_child, recipe

BULLSEYE = "hopgate-test-php:7.4"
# It installs nothing, and fails in colour for any extension that PHP lacks.
STAND_IN = r"""FROM hopgate-test-php:8.2
RUN cd /usr/local/bin && ln -s /bin/true apt-get \
    && printf '%s\n' '#!/bin/sh' 'printf "\033[31mno compiler\033[0m\n" >&2' 'exit 1' \
        >docker-php-ext-install && chmod +x docker-php-ext-install
"""


@pytest.fixture
def stand_in_app(docker_app):
    build = ["docker", "build", "-q", "-t", "hopgate-test-bare:8.2", "-"]
    # A new id each time, so that the recipe is built and not found.
    stand_in = f"{STAND_IN}LABEL run={os.urandom(8).hex()}"
    subprocess.run(build, input=stand_in, text=True, check=True, capture_output=True)
    docker_app.settings = {
        "from": "8.2",
        "runtime": "docker",
        "base_image": "hopgate-test-bare:{php}",
        "composer_image": "hopgate-test-php:8.2",
    }
    docker_app.page("echo 1;")
    return docker_app


def test_a_build_asks_no_credential_helper(stand_in_app, tmp_path):
    folder = tmp_path / "docker"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"credsStore": "broken"}))
    (folder / "docker-credential-broken").write_text(f"#!/bin/sh\ntouch {folder}/asked\nexit 1")
    (folder / "docker-credential-broken").chmod(0o755)
    stand_in_app.env |= {"DOCKER_CONFIG": str(folder), "PATH": f"{folder}:{os.environ['PATH']}"}
    assert "Building" in stand_in_app.baseline().err
    assert not (folder / "asked").exists()


def test_a_failed_extension_is_named_alone_and_without_colours(stand_in_app):
    stand_in_app.settings["extensions"] = ["ctype", "gmp", "tidy"]
    said = stand_in_app.baseline(code=2).err
    assert "the extension gmp did not build for PHP 8.2" in said
    assert "| no compiler" in said.splitlines()[-1]
    assert not any(word in said for word in ("ctype", "tidy", "[0m"))


@pytest.mark.parametrize(
    ("name", "version", "ending"),
    [
        ("imap", "8.3", "|--with-kerberos --with-imap-ssl|"),
        ("imap", "8.4", "||imap"),
        ("mssql", "5.6", "|freetds-dev|--with-libdir=lib/ARCH|"),
        ("sodium", "7.1", "||libsodium"),
        ("sodium", "7.2", "|libsodium-dev||"),
        ("sqlsrv", "8.2", "||sqlsrv-5.12.0"),
        ("xdebug", "7.4", "||xdebug-3.1.6"),
    ],
)
def test_an_extension_comes_from_where_the_version_has_it(name, version, ending):
    lines = recipe.steps([name], version).splitlines()
    assert next(line for line in lines if line.startswith(f"{name}|")).endswith(ending)


def test_an_extension_that_a_version_cannot_have_is_refused_before_the_build():
    with pytest.raises(Unavailable, match="cannot have the extension pcov: it needs PHP 7"):
        recipe.steps(["pcov"], "5.6")


def test_imap_gets_its_library_on_a_debian_that_dropped_it(docker):
    script = """cd /usr/local/bin; ln -s /bin/true pecl; ln -s /bin/true docker-php-ext-enable
        echo "$2" | sh -c "$1" install /dev/stdin >/dev/null
        ls /usr/include/c-client/mail.h /etc/apt/sources.list.d/*"""
    installer = (assets.PHP / "install-extensions.sh").read_text()
    run = ["docker", "run", "--rm", "hopgate-test-php:8.4", "sh", "-c", script, "test"]
    done = subprocess.run([*run, installer, recipe.steps(["imap"], "8.4")], capture_output=True)
    assert done.stdout.split() == [b"/usr/include/c-client/mail.h"]


@pytest.fixture
def forge(tmp_path):
    forge = conda.Forge()
    forge.folder = tmp_path
    return forge


def test_the_clock_library_for_arm_comes_from_debian(docker, forge, monkeypatch):
    monkeypatch.setattr(conda, "_BULLSEYE", BULLSEYE)
    with open(forge.clock_library("arm64"), "rb") as library:
        assert struct.unpack("<4s14xH", library.read(20)) == (b"\x7fELF", 183)  # AArch64


def test_without_an_engine_arm_is_told_why_it_has_no_clock(forge, monkeypatch, capfd):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{forge.folder}/none.sock")
    assert forge.clock_library("arm64") is None
    assert "no Docker engine answers" in capfd.readouterr().err


def test_the_relay_can_set_the_clock_of_debians_library(docker, tmp_path):
    own = ["docker", "run", "--rm", "--network=none", BULLSEYE, "dpkg", "--print-architecture"]
    debian_child.fetch(BULLSEYE, subprocess.check_output(own, text=True).strip(), tmp_path / "it")
    code = """require '/php/processes.php';
        $processes = new Processes(array('PATH' => getenv('PATH')));
        $processes->newClock(array(
            'LD_PRELOAD' => '/it/lib/faketime/libfaketime.so.1',
            'FAKETIME' => '@1000000000 i1e-6',
            'FAKETIME_FMT' => '%s',
        ));
        $processes->setClock(pack('P', 42500000));
        proc_close($processes->start('php -r "echo time();"', '/', '/tmp/out', '/tmp/out'));
        readfile('/tmp/out');"""
    mounts = ["-v", f"{assets.PHP}:/php:ro", "-v", f"{tmp_path}/it:/it:ro"]
    run = ["docker", "run", "--rm", "--network=none", *mounts, "hopgate-test-php:8.2"]
    assert subprocess.check_output([*run, "php", "-r", code]) == b"1000000042"
