"""`install:X.Y`, with the real Composer."""

import io
import json
import os
import shutil
import subprocess
import zipfile

import pytest

from tests.driver import ON_OLD
from tests.origin import origin

LIBRARY = {"name": "acme/lib", "version": "1.0.0", "autoload": {"files": ["lib.php"]}}


def require(app, repository, **more):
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


@pytest.mark.parametrize("place", ["packages/lib", "../lib"])
@pytest.mark.parametrize("runtime", ["native_app", "docker_app"])
def test_a_path_dependency_is_installed_in_the_copy_and_pinned_with_the_app(
    request, runtime, place
):
    app = request.getfixturevalue(runtime)
    app.write(f"{place}/composer.json", json.dumps(LIBRARY))
    app.php(f"{place}/lib.php", "function lib() { return 'one'; }")
    require(app, {"type": "path", "url": place})
    before = app.snapshot()
    app.hop()
    assert (app.bodies(), app.snapshot()) == (["one"], before)
    app.write("unrelated.txt", "")
    assert "the install" not in app.hop().err
    app.php(f"{place}/lib.php", "function lib() { return 'two'; }")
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
