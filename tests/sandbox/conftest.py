import pytest


@pytest.fixture
def apache_app(docker_app):
    docker_app.settings["image"] = "hopgate-test-apache:{php}"
    return docker_app


@pytest.fixture(params=["builtin", "apache"])
def served(request, app):
    """The app, and the `serve` section that chooses each server."""
    if request.param == "apache":
        request.getfixturevalue("apache_app")
    else:
        app.new = "8.1"
    return app, {"server": request.param}
