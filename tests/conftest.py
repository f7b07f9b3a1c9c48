import os
import shutil
import subprocess
from functools import cache

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from pipeline import locks
from pipeline.runtime.conda import Forge
from pipeline.workspace import state
from tests.driver import ROOT, App

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
settings.load_profile("seeded")

SLOW = ("apache", "faults", "installing", "manual", "saved_secrets", "servers")


@cache
def _docker_lacks():
    if (
        not shutil.which("docker")
        or subprocess.run(["docker", "info"], capture_output=True).returncode
    ):
        return "no Docker engine runs here"
    with locks.locked(state.shared_cache() / "test-images.lock"):
        built = subprocess.run([ROOT / "tests/debian/build.sh"], capture_output=True, text=True)
    return built.returncode and f"the test images need root and debootstrap: {built.stderr[-200:]}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("HOPGATE_TESTS_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"no skip is allowed here: {report.longrepr}"
    return report


def pytest_itemcollected(item):
    if item.path.parent.name == "containers" or item.path.stem.removeprefix("test_") in SLOW:
        item.add_marker(pytest.mark.slow)


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)


@pytest.fixture
def docker():
    if lacks := _docker_lacks():
        pytest.skip(lacks)


@pytest.fixture
def docker_app(app, docker):
    return app.use_docker()


@pytest.fixture(params=["native", pytest.param("docker", marks=pytest.mark.slow)])
def either(request, app):
    """The app, in each runtime."""
    return request.getfixturevalue("docker_app") if request.param == "docker" else app


@pytest.fixture(scope="session")
def binary():
    return lambda version: str(Forge().php(version))


@pytest.fixture(scope="session")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    # It resolves no name, so that its own background traffic goes nowhere.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield lambda args=(), **more: playwright.chromium.launch(
            executable_path=path, args=[*offline, *args], **more
        )
