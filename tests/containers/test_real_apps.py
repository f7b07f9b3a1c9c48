"""Debian's WordPress and phpMyAdmin, and an app on Debian's Laravel."""

import os

import pytest

from pipeline.requestfile import jsonnet
from tests.debian import apps

REPLAYS = int(os.environ.get("HOPGATE_TESTS_REPLAYS", 2))
PLANTED = (
    "add_filter('the_title', function ($title) { return $title . (range('1', "
    "'2')[0] === 1 ? '' : '!'); });"
)


def test_wordpress_goes_from_7_4_to_8_4_and_a_planted_bug_reddens_the_right_hop(docker_app):
    app = docker_app
    apps.wordpress(app.path)
    app.settings["hops"] = ["8.2", "8.4"]
    post = {"post_ID": "{{id}}", "_wpnonce": "{{nonce}}", "action": "editpost", "post_type": "post"}
    post |= {"post_title": "A new post", "content": "Written by the gate", "publish": "Publish"}
    app.php(
        "wp-content/mu-plugins/classic.php",
        "add_filter('use_block_editor_for_post', '__return_false');",
    )
    captures = {"id": "name='post_ID' value='(\\d+)", "nonce": 'name="_wpnonce" value="(\\w+)'}
    app.requests(
        "/",
        *apps.WORDPRESS_SIGN_IN,
        {"path": "/wp-admin/post-new.php", "capture": captures},
        {"method": "POST", "path": "/wp-admin/post.php", "form": post, "expect": 302},
        {"path": "/?p={{id}}", "expect": {"status": 200, "contains": "Written by the gate"}},
        # Its update check sends MariaDB's version, which PHP 8 reports without the 5.5.5 prefix.
        serve=apps.SERVE | {"outbound": {"ignore": ["mysql"]}},
    )
    app.run("replay:learn")
    assert app.run().out.splitlines()[-2:] == [
        "7.4 -> 8.2  passed: 6 answers",
        "8.2 -> 8.4  passed: 6 answers",
    ]
    app.php("wp-content/mu-plugins/planted.php", PLANTED)
    app.run(code=1)
    assert (app.differing("8.2"), app.differing("8.4")) == ([], [1, 6])


def test_a_laravel_app_is_drafted_by_artisan_and_passes(docker_app):
    app = docker_app
    apps.laravel(app.path)
    app.run("replay:init")
    data = jsonnet.evaluate(app.path / "replay.jsonnet")[0]
    assert (data["serve"].pop("todo") != "", data["serve"]) == (
        True,
        {"docroot": "public", "front_controller": "index.php"},
    )
    assert {"/about", "/admin/reports", "/shop/{letter}/{id}"} <= {
        each["path"] for each in data["requests"]
    }
    (app.path / "replay.jsonnet").unlink()
    app.requests(*(each for each in data.pop("requests") if "todo" not in each), **data)
    app.run("replay:learn")
    app.hop()


def wordpress(app):
    apps.wordpress(app.path)
    return apps.SERVE, apps.WORDPRESS_SIGN_IN


def sign_in(path, form, **captures):
    fields = form | {name: f"{{{{{name}}}}}" for name in captures}
    return [
        {"path": path, "capture": captures},
        {"method": "POST", "path": path, "form": fields, "expect": 302},
    ]


def phpmyadmin(app):
    captures = {name: f'name="{name}" value="([^"]+)"' for name in ("token", "set_session")}
    return apps.phpmyadmin(app.path), sign_in(
        "/index.php", {"pma_username": "root", "pma_password": "x"}, **captures
    )


def laravel(app):
    apps.laravel(app.path)
    serve = {"docroot": "public", "front_controller": "index.php"}
    return serve, sign_in("/login", {"password": "fixture"}, _token='name="_token" value="(\\w+)')


@pytest.mark.parametrize("make", [wordpress, phpmyadmin, laravel])
def test_a_crawl_and_learning_give_a_steady_gate_with_no_normalizer_by_hand(docker_app, make):
    app = docker_app
    serve, requests = make(app)
    app.requests(serve=serve, sequences=[{"name": "sign in", "requests": requests}])
    app.run("replay:init", "--crawl", "--limit", "250")
    app.run("replay:learn")
    assert len({body for body in app.bodies() if len(body) > 200}) >= 50
    for _ in range(REPLAYS):
        app.run("forget", "hop:7.4")
        assert app.run("hop:7.4").started_php
