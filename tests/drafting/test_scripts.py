"""`replay:init` on cron jobs and scripts for the command line."""

import pytest

from pipeline.code.command_line import Refuses, refuses
from tests.drafting.test_init import drafted


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("if (PHP_SAPI !== 'cli') { http_response_code(403); exit('No'); }", Refuses.THE_WEB),
        ("require 'a.php'; if ('cli' != php_sapi_name()) die();", Refuses.THE_WEB),
        ('if (substr(php_sapi_name(), 0, 3) != "cli"): return; endif;', Refuses.THE_WEB),
        ("PHP_SAPI === 'cli' or die('No');", Refuses.THE_WEB),
        ("if (PHP_SAPI == 'cli') { work(); } else { throw new Exception(); }", Refuses.THE_WEB),
        ("if (!App::is_cli()) die('No');", Refuses.THE_WEB),
        ("if (isset($_SERVER['REMOTE_ADDR'])) exit;", Refuses.THE_WEB),
        ("if (PHP_SAPI != 'cli' && $_GET['key'] != KEY) exit;", Refuses.SOME),
        ("if (PHP_SAPI === 'cli') exit;", Refuses.NOBODY),
        ("if (PHP_SAPI === 'cli-server') return false;", Refuses.NOBODY),
        ("if (PHP_SAPI !== 'cli') session_start();", Refuses.NOBODY),
        ("if (!isset($_SERVER['HTTP_HOST'])) exit;", Refuses.NOBODY),
        ("if (isset($_SERVER['HTTP_HOST']) && $_SERVER['HTTP_HOST'] != H) exit;", Refuses.NOBODY),
        ("if (isset($_SERVER['REQUEST_METHOD']) && $posted) { save(); exit; }", Refuses.NOBODY),
        ("function f() { if (PHP_SAPI !== 'cli') exit; }", Refuses.NOBODY),
    ],
)
def test_whom_a_script_turns_away(code, expected):
    assert refuses(f"<?php {code}".encode()) is expected


def test_scripts_are_drafted_by_kind_and_tried(app):
    app.php("index.php", "echo '<a href=/about.php>About</a>';")
    app.php("about.php", "echo 'About';")
    app.php("remind.php", "if (PHP_SAPI !== 'cli') exit('No'); echo count(null);")
    app.php("cron/daily.php", "echo 'daily';")
    app.php("cron/Base.php", "class Base {}")
    app.php("jobs/a b.php", "echo $argv[1];")
    app.write(
        "deploy/crontab",
        "\ufeffMAILTO=x\r\n# 1 * * * * php about.php\r\n"
        "*/5 * * * * www-data cd /srv/app/jobs && /usr/bin/php -q 'a b.php' --all"
        " >/dev/null 2>&1\r\n"
        "@daily curl https://example.test/about.php\r\n",
    )
    app.write("artisan", "#!/usr/bin/env php\n<?php echo $argv[1];")
    app.write("bin/export", "#!/usr/bin/php\n<?php echo 'Usage: export ID'; exit(64);")
    app.write("bin/install.php", "#!/usr/bin/php\n<?php echo 1;")
    app.write("bin/build", "#!/bin/sh\n")
    app.run("replay:init", "--crawl")
    *walked, scripts = drafted(app)["sequences"]
    assert {each["run"]: each.get("skip") for each in scripts["requests"]} == {
        "php 'jobs/a b.php' --all": None,
        "php remind.php": None,
        "php cron/daily.php": None,
        "php artisan schedule:run": None,
        "php bin/export": "on the old PHP it exited with 64: Usage: export ID",
        "php bin/install.php": "by its name, it installs or removes something",
    }
    assert "remind.php" not in str(walked)
    app.hop(code=1)
    assert [each["name"] for each in app.report()["differences"]] == ["run php remind.php"]
    app.run("replay:init", "--crawl")
    assert not (app.path / "replay.crawl.jsonnet").exists()
