"""`install:X.Y`, with the real Composer."""

import io
import json
import os
import shutil
import subprocess
import zipfile

import pytest

from pipeline.workspace import state
from tests.driver import ON_OLD
from tests.origin import origin

LIBRARY = {"name": "acme/lib", "version": "1.0.0", "autoload": {"files": ["lib.php"]}}


def require(app, repository, /, **more):
    manifest = {
        "require": {"acme/lib": "*"},
        "repositories": [repository, {"packagist.org": False}],
    }
    app.write("composer.json", json.dumps(manifest | more))
    app.page(
        "require 'vendor/autoload.php'; echo lib(), getenv('COMPOSER_AUTH'), "
        "implode(glob('auth.*'));"
    )


@pytest.fixture
def native_app(app):
    """conda-forge's 8.5 has the extensions that Debian's Composer needs."""
    if not shutil.which("composer"):
        pytest.skip("Composer is not installed")
    app.settings["from"] = app.new = "8.5"
    return app


@pytest.mark.parametrize("place", ["packages/lib", "../lib", "~/lib", "APP/lib"])
@pytest.mark.parametrize("runtime", ["native_app", "docker_app"])
def test_a_path_dependency_is_installed_in_the_copy_and_pinned_with_the_app(
    request, runtime, place
):
    app = request.getfixturevalue(runtime)
    app.env |= {"HOME": str(app.home), "XDG_CACHE_HOME": str(state.shared_cache().parent)}
    require(app, {"type": "path", "url": place.replace("APP", str(app.path))})
    place = place.replace("~", "..").replace("APP", ".")
    write_library(app, "one", place)
    before = app.snapshot()
    app.hop()
    assert (app.bodies(), app.snapshot()) == (["one"], before)
    app.write("unrelated.txt", "")
    assert place == "./lib" or "the install" not in app.hop().err
    write_library(app, "two", place)
    app.run("clean")
    app.requests("/", "/?added")
    app.hop(code=1)
    assert app.bodies() == ["one", "one"]


def test_credentials_reach_the_install_only_and_downloads_are_shared(native_app):
    app, packed = native_app, io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("lib.php", "<?php function lib() { return 'private'; }")
    with origin() as server:
        server.reply = (200, [], packed.getvalue())
        package = LIBRARY | {
            "dist": {"type": "zip", "url": f"{server.url}/{os.urandom(8).hex()}.zip"}
        }
        require(app, {"type": "package", "package": package}, config={"secure-http": False})
        app.write("auth.json", json.dumps({"bearer": {f"127.0.0.1:{server.port}": "s3cret"}}))
        app.hop()
        assert [headers["Authorization"] for _, _, headers, _ in server.seen] == ["Bearer s3cret"]
    assert app.bodies() == ["private"]
    assert subprocess.run(["grep", "-rq", "s3cret", app.state]).returncode == 1


def test_a_vendor_that_matches_its_lock_needs_no_composer(app):
    app.write("composer.json", '{"require": {"acme/lib": "*"}}')
    app.write(
        "composer.lock",
        json.dumps({"packages": [LIBRARY], "packages-dev": [{"name": "acme/test"}]}),
    )
    app.write("vendor/composer/installed.json", json.dumps({"packages": [LIBRARY]}))
    app.php("vendor/autoload.php", "")
    app.page(f"var_dump({ON_OLD});")
    app.env["PATH"] = "/nowhere"
    assert "the install" not in app.hop(code=1).err
    app.write("composer.lock", json.dumps({"packages": [LIBRARY | {"version": "2.0.0"}]}))
    assert "no Composer" in app.hop(code=2).err


def test_an_install_that_the_new_php_refuses_makes_the_hop_red(docker_app):
    docker_app.write("lib/composer.json", json.dumps(LIBRARY | {"require": {"php": "^7"}}))
    docker_app.php("lib/lib.php", "function lib() {}")
    require(docker_app, {"type": "path", "url": "lib"})
    assert "requires php ^7" in docker_app.hop(code=1).out


def write_library(app, value, place="lib", **more):
    app.write(f"{place}/composer.json", json.dumps(LIBRARY | more))
    app.php(f"{place}/lib.php", f"function lib() {{ return '{value}'; }}")


def install_by_hand(app, *words):
    command = ["composer", "install", "-q", "--no-interaction", *words]
    subprocess.run(
        command, cwd=app.path, check=True, env=app.env | {"COMPOSER_ALLOW_SUPERUSER": "1"}
    )


def change_manifest(app, **changes):
    path = app.path / "composer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


COPIED = {"type": "path", "url": "lib", "options": {"symlink": False}}


@pytest.mark.parametrize("by_commit", [False, True])
def test_a_vendor_that_holds_an_old_copy_of_a_path_package_is_not_trusted(native_app, by_commit):
    app = native_app
    write_library(app, "one")
    require(app, COPIED)
    app.write(".gitignore", "vendor")
    install_by_hand(app)
    if by_commit:
        app.commit()
        app.settings["baseline"] = {"ref": "HEAD"}
    else:
        assert "the install" not in app.hop().err
    write_library(app, "two")
    if by_commit:
        shutil.rmtree(app.path / "vendor")
        install_by_hand(app)
    app.hop(code=1)
    assert (app.bodies(), "+ two" in app.report()["differences"][0]["diff"]) == (["one"], True)


@pytest.mark.parametrize("by_commit", [False, True])
def test_a_changed_autoload_section_reaches_its_own_side_only(native_app, by_commit):
    app = native_app
    for name in ("old", "new"):
        app.php(f"{name}.php", f"echo '{name}';")
    app.write("composer.json", '{"autoload": {"files": ["old.php"]}}')
    change_manifest(app, repositories=[{"packagist.org": False}])
    app.page("require 'vendor/autoload.php';")
    app.write(".gitignore", "vendor")
    install_by_hand(app)
    app.commit()
    if by_commit:
        app.settings["baseline"] = {"ref": "HEAD"}
    else:
        app.run("replay:record")
    change_manifest(app, autoload={"files": ["new.php"]})
    if by_commit:
        install_by_hand(app)
    assert "- old\n  + new" in app.hop(code=1).out
    if not by_commit:
        app.run("replay:check", "--php", app.new, code=1)


@pytest.mark.parametrize("has_lock", [False, True])
def test_a_vendor_that_breaks_a_changed_constraint_is_not_trusted(native_app, has_lock):
    app = native_app
    write_library(app, "one")
    require(app, COPIED, config={"lock": has_lock})
    install_by_hand(app)
    change_manifest(app, require={"acme/lib": "^1.0", "php": ">=8.5"})
    assert "the install" not in app.hop().err
    change_manifest(app, require={"acme/lib": "^2"})
    assert "the install" in app.hop(code=1).out


def test_a_vendor_without_dev_packages_is_installed_without_them(native_app):
    app = native_app
    write_library(app, "one")
    write_library(app, "tool", "tool", name="acme/tool")
    require(app, COPIED | {"url": "*l*"}, **{"require-dev": {"acme/tool": "*"}})
    app.page("require 'vendor/autoload.php'; echo lib(), implode(glob('vendor/acme/*'));")
    install_by_hand(app, "--no-dev")
    app.baseline()
    app.write("lib/more.php", "")
    assert "the install" in app.hop().err


def test_what_leaves_no_mark_in_vendor_needs_no_composer(native_app):
    app = native_app
    write_library(app, "one")
    require(app, COPIED, autoload={"psr-4": {"A\\": "a", "B\\": "b"}})
    install_by_hand(app)
    app.page("echo 1;")
    app.env["PATH"] = "/nowhere"
    app.hop()
    change_manifest(
        app, autoload={"psr-4": {"B\\": "b", "A\\": "a"}}, scripts={"post-install-cmd": "true"}
    )
    app.settings["exclude"] = ["vendor/acme/lib"]
    app.hop()
    (app.path / "composer.json").unlink()
    app.write("composer.lock", json.dumps({"packages": [LIBRARY | {"version": "2.0.0"}]}))
    app.hop()


def test_a_locked_package_that_rules_the_new_php_out_is_named(app):
    locked = json.dumps({"packages": [LIBRARY | {"require": {"php": "^7.2"}}]})
    for name in ("composer.lock", "vendor/composer/installed.json"):
        app.write(name, locked)
    app.php("vendor/autoload.php", "")
    app.page("echo 1;")
    assert "do not allow PHP 8.0 (1): acme/lib (^7.2)" in app.hop().out


def test_a_script_that_runs_for_want_of_a_lock_makes_every_file_an_input(native_app):
    app = native_app
    write_library(app, "")
    require(app, COPIED, scripts={"post-update-cmd": "cp value.txt vendor/"})
    app.page("readfile('vendor/value.txt');")
    app.write("value.txt", "one")
    app.hop()
    app.write("value.txt", "two")
    app.hop(code=1)


def test_a_class_map_behind_a_link_is_an_input(native_app):
    app = native_app
    write_library(app, "")
    require(app, COPIED, autoload={"classmap": ["classes"]})
    app.php("real/a.php", "class A {}")
    (app.path / "classes").symlink_to("real")
    app.page("require 'vendor/autoload.php'; var_dump(class_exists('B'));")
    app.hop()
    app.php("real/b.php", "class B {}")
    app.hop(code=1)


def test_a_local_archive_is_an_input_and_is_not_taken_from_the_downloads(docker_app):
    app = docker_app
    require(
        app, {"type": "package", "package": LIBRARY | {"dist": {"type": "zip", "url": "l.zip"}}}
    )
    for value, code in (("one", 0), ("two", 1)):
        with zipfile.ZipFile(app.path / "l.zip", "w") as archive:
            archive.writestr("lib.php", f"<?php function lib() {{ return '{value}'; }}")
        app.hop(code=code)


def test_composers_options_are_an_input_and_excuse_an_extension(native_app):
    app = native_app
    write_library(app, "one", require={"ext-nonesuch": "*", "php": "^7"})
    require(app, COPIED, require={"acme/lib": "*", "ext-nonesuch": "*"})
    app.env["COMPOSER_IGNORE_PLATFORM_REQS"] = "1"
    app.hop()
    app.env |= {"COMPOSER_IGNORE_PLATFORM_REQS": "0", "COMPOSER_IGNORE_PLATFORM_REQ": "ext-*"}
    assert "requires php ^7" in app.hop(code=1).out


def test_the_users_own_repositories_are_used_and_a_failed_install_keeps_no_secret(native_app):
    app, home = native_app, native_app.home / "composer"
    home.mkdir()
    app.env["COMPOSER_HOME"] = str(home)
    app.write("composer.json", '{"require": {"acme/lib": "*"}}')
    app.write("sub/composer.json", "{}")
    app.write("sub/auth.json", '{"bearer": {"other.test": "s3cret"}}')
    app.page("echo 1;")
    with origin() as server:
        server.reply = (200, [], b'{"packages": {}}')
        mirror = {"packagist.org": {"type": "composer", "url": server.url}}
        config = {"secure-http": False, "bearer": {f"127.0.0.1:{server.port}": "s3cret"}}
        (home / "config.json").write_text(json.dumps({"repositories": mirror, "config": config}))
        assert "could not be found" in app.baseline(code=1).out
        assert server.seen[0][2]["Authorization"] == "Bearer s3cret"
    assert subprocess.run(["grep", "-rq", "s3cret", app.state]).returncode == 1
