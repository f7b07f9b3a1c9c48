"""What only the Docker runtime does: services, images, and leaving nothing on the engine."""

import json
import signal
import subprocess

import pytest

from tests.debian.apps import DATABASE
from tests.driver import ON_OLD, eventually, wait_for_line

IMAGE = "hopgate-test-php:7.4"
WEB = {
    "name": "web",
    "image": IMAGE,
    "command": ["php", "-S", "0.0.0.0:80"],
    "ready": "php -r 'exit((int) !@fsockopen(\"127.0.0.1\", 80));'",
}


def docker(*words, **options):
    return subprocess.run(
        ["docker", *words], check=True, capture_output=True, text=True, **options
    ).stdout


def owned(app, kind="container"):
    label = f"hopgate.owner={(app.state / 'owner').read_bytes().hex()}"
    return docker(
        kind, "ls", "-q", *["-a"] * (kind == "container"), "--filter", f"label={label}"
    ).split()


def hanging(app):
    """A hop in the middle of a request, with a service beside it."""
    app.page(f"{ON_OLD} || sleep(25);", serve={"services": [WEB]})
    app.baseline()
    process = app.start("hop:8.2")
    wait_for_line(process, "Replaying")
    return process, json.loads(docker("inspect", *owned(app)))


def assert_gone(app, containers):
    assert eventually(lambda: not owned(app) + owned(app, "network"))
    volumes = {mount["Name"] for each in containers for mount in each["Mounts"]}
    assert len(volumes) == 3
    assert eventually(lambda: not volumes & {*docker("volume", "ls", "-q").split()})
    app.assert_nothing_runs()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_after_a_signal(docker_app, number):
    process, containers = hanging(docker_app)
    process.send_signal(number)
    process.communicate()
    assert number == signal.SIGKILL or not owned(docker_app)
    assert_gone(docker_app, containers)


def test_isolation_and_a_container_killed_mid_replay(docker_app):
    process, containers = hanging(docker_app)
    (network,) = json.loads(docker("network", "inspect", *owned(docker_app, "network")))
    assert network["Internal"]
    assert "inet " not in subprocess.check_output(
        ["ip", "addr", "show", f"br-{network['Id'][:12]}"], text=True
    )
    assert {mount["Type"] for each in containers for mount in each["Mounts"]} == {"volume"}
    docker("kill", next(each["Id"] for each in containers if each["Mounts"]))
    assert "The sandbox stopped" in process.communicate()[1]
    assert process.returncode == 2
    assert_gone(docker_app, containers)


def test_the_next_run_removes_what_a_killed_one_left_and_nothing_else(docker_app):
    docker_app.page("echo 1;")
    docker_app.baseline()
    docker(
        "create",
        "--label",
        f"hopgate.owner={(docker_app.state / 'owner').read_bytes().hex()}",
        IMAGE,
        "true",
    )
    other = docker("create", "--label", "hopgate.owner=another-app", IMAGE, "true").strip()
    docker_app.hop()
    assert not owned(docker_app)
    assert docker("rm", other).strip() == other


def test_a_service_is_awaited_reachable_by_name_and_fresh_for_every_replay(docker_app):
    app = docker_app
    app.php("seed.php", "mysqli_connect('db', 'root')->query('CREATE DATABASE made') or exit(1);")
    app.page(
        "echo mysqli_connect('db', 'root', '', 'made')->query('CREATE TABLE t (a INT)');",
        serve={"setup": "php seed.php", "services": [DATABASE]},
    )
    del app.settings["runtime"]
    assert "Runtime: docker" in app.hop().err
    assert app.bodies() == ["1"]
    assert not owned(app) + owned(app, "network")


def test_a_service_is_awaited_by_its_health_check(docker_app):
    recipe = (
        f"FROM {IMAGE}\nHEALTHCHECK --interval=1s CMD test -e /up\nCMD sleep 1; touch /up; "
        "exec php -S 0.0.0.0:80"
    )
    docker("build", "-t", "hopgate-test-healthy", "-", input=recipe)
    docker_app.page(
        "var_dump((bool) fsockopen('web', 80));",
        serve={"services": [{"name": "web", "image": "hopgate-test-healthy"}]},
    )
    assert "these services is not compared: web" in docker_app.hop().out
    assert docker_app.bodies() == ["bool(true)"]


def test_a_service_that_dies_shows_its_log(docker_app):
    dying = WEB | {"command": ["sh", "-c", "echo Bad $WHY; exit 3"], "env": {"WHY": "sunshine1"}}
    docker_app.page("echo 1;", serve={"services": [dying]})
    said = docker_app.baseline(code=2).err
    assert '"web" stopped with code 3' in said
    assert "| Bad HIDDEN_WHY" in said
    assert not owned(docker_app) + owned(docker_app, "network")


def test_a_setup_that_writes_outside_the_app_runs_in_every_replay(docker_app):
    docker_app.page("readfile('/etc/seeded');", serve={"setup": "echo seeded >/etc/seeded"})
    docker_app.hop()
    assert docker_app.bodies() == ["seeded"]


def test_one_image_for_two_versions_is_refused(docker_app):
    docker_app.page("echo 1;")
    assert "is PHP 7.4.33, not 8.2" in docker_app.hop(f"image={IMAGE}", code=2).err


def test_an_image_that_cannot_load_the_clock_gives_both_sides_the_real_one(docker_app):
    # PHP's shell is gone, so no child of it can be started with the library.
    docker(
        "build",
        "-t",
        "hopgate-test-no-clock",
        "-",
        input="FROM hopgate-test-php:8.2\nRUN echo disable_functions=shell_exec >"
        "/etc/php/8.2/cli/conf.d/x.ini",
    )
    docker_app.settings["image"] = {"7.4": IMAGE, "8.2": "hopgate-test-no-clock"}
    docker_app.page("echo date('Y');", serve={"clock": "2001-01-01"})
    docker_app.baseline()
    assert docker_app.bodies() == ["2001"]
    assert "both sides use the real clock" in docker_app.hop().err
    assert docker_app.bodies() != ["2001"]


def on_a_stand_in(app, more=""):
    """The stand-in's docker-php-ext-install takes Debian's package in place of compiling."""
    script = r"#!/bin/sh\nfor name; do :; done; apt-get install -y php-$name\n"
    recipe = (
        f"FROM hopgate-test-php:8.2\nRUN printf '{script}' >"
        "/usr/local/bin/docker-php-ext-install && chmod +x /usr/local/bin/* && ln -s "
        "/usr/share/php /usr/local/share/php"
    )
    docker("build", "-t", f"hopgate-test-base{bool(more):d}:8.2", "-", input=recipe + more)
    app.settings = {
        "from": "8.2",
        "extensions": ["gmp"],
        "base_image": f"hopgate-test-base{bool(more):d}:{{php}}",
        "composer_image": "hopgate-test-php:8.2",
    }
    return app


def test_the_recipe_builds_on_a_stand_in_for_the_official_image(docker_app):
    app = on_a_stand_in(docker_app, "\nENV OLDER=1")
    app.write("composer.json", '{"require": {"ext-bcmath": "*"}}')
    app.page("echo bcadd(1, 2), gmp_add(2, 2), exec('composer --version 2>&1 | cut -c 1-8');")
    assert "Runtime: docker, as PHP 8.2 cannot be had natively." in app.hop().err
    assert app.bodies() == ["34Composer"]
    assert "Building" not in app.hop().err
    on_a_stand_in(app, "\nENV NEWER=1")
    assert "Building" in app.hop().err


def test_with_no_engine_it_says_what_is_missing(app):
    del app.settings["runtime"]
    app.page("echo 1;")
    assert "Runtime: native" in app.baseline().err
    app.settings["extensions"] = ["mysqli"]
    assert "lacks mysqli" in app.hop(code=2).err
    app.settings["extensions"] = ["mysql"]  # PHP 7 dropped it
    app.hop()
    app.requests("/", serve={"services": [DATABASE]})
    said = app.hop(code=2).err
    assert "serve.services needs Docker" in said
    assert "no-engine.sock (No such file or directory). Start one" in said


def test_an_images_own_variables_and_volumes_change_no_verdict(docker_app):
    recipe = f"""FROM {IMAGE}
        RUN mkdir /more && mv /etc/php/7.4/cli/conf.d/*mbstring* /more
        ENV PHP_INI_SCAN_DIR=:/more PHP_VERSION=7.4 http_proxy=http://proxy.test:3128 KEPT=yes
        VOLUME /data"""
    docker("build", "-t", "hopgate-test-own-ways", "-", input=recipe)
    docker_app.settings["image"] = "hopgate-test-own-ways"
    docker_app.page(
        """echo mb_strlen('ab'), getenv('PHP_VERSION'), getenv('http_proxy'), getenv('KEPT');
        readfile('/data/seed');""",
        serve={"setup": "echo seeded >/data/seed"},
    )
    docker_app.baseline()
    assert docker_app.bodies() == ["2yesseeded"]


def test_a_context_that_does_not_exist_is_not_passed_over(docker_app):
    docker_app.env.pop("DOCKER_HOST", None)
    docker_app.env["DOCKER_CONTEXT"] = "nonesuch"
    docker_app.page("echo 1;")
    assert "context does not exist" in docker_app.baseline(code=2).err


def test_each_side_gets_the_extensions_of_its_own_source(docker_app):
    app = on_a_stand_in(docker_app)
    app.write("composer.json", '{"require": {"ext-bcmath": "*"}}')
    app.page("echo bcadd(1, 2);")
    app.baseline()
    app.write("composer.json", "{}")
    assert "undefined function bcadd" in app.hop(code=1).out


def test_an_extension_that_only_the_new_source_asks_for_is_not_asked_of_the_old_php(app):
    app.page("echo 1;")
    app.baseline()
    app.write("composer.json", '{"require": {"ext-mbstring": "*"}}')
    app.requests("/", "/?added")
    assert "recorded 2 answers" in app.run("hop:8.5").out
