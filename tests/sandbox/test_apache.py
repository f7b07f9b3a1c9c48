"""What only Apache does, and how it is chosen."""

import json

import pytest

from pipeline.sandbox import htaccess
from tests.debian import apps

RULES = """RewriteEngine On
RewriteCond %{HTTPS} off
RewriteRule ^ https://%{HTTP_HOST}%{REQUEST_URI} [R=301,L]
RewriteRule ^moved$ /about [R=301,L]
RewriteRule ^about$ index.php?page=about [L]
Header set X-Frame-Options DENY
"""


def drafted(app, *words):
    app.run("replay:init", "--crawl", "--json", *words)
    file = json.loads((app.path / "booster-replay.json").read_text())
    sent = [each for part in file["sequences"] if "skip" not in part for each in part["requests"]]
    return file["serve"], {each["path"]: each["expect"] for each in sent if "skip" not in each}


def test_rules_apply_and_apaches_own_words_do_not_differ(apache_app):
    app = apache_app
    del app.settings["runtime"]
    app.write(".htaccess", RULES)
    app.write("private/.htaccess", "Deny from all\n")
    app.write("list/.htaccess", "Options +Indexes\nIndexOptions FancyIndexing HTMLTable\n")
    app.write("lost/.htaccess", "ErrorDocument 404 /none.html\n")
    app.write("list/a.js", "let a")
    targets = ("about", "moved", "private/", "list/", "lost/x")
    links = "".join(f'<a href="/{to}">x</a>' for to in targets)
    app.php("index.php", f"echo PHP_SAPI, ' ', $_GET['page'] ?? '{links}';")
    serve, statuses = drafted(app)
    assert (serve["server"], serve["url"]) == ("apache", "https://localhost")
    assert (
        statuses.items()
        >= {"/about": 200, "/moved": 301, "/private/": 403, "/list/a.js": 200}.items()
    )
    assert "not apply" not in app.hop().text
    assert {"apache2handler about", "Status 301", "Status 403", "Status 404"} <= {*app.bodies()}


def test_only_the_apps_own_validators_are_sent(apache_app):
    app = apache_app
    app.write(".htaccess", "FileETag MTime\n")
    app.write("a.txt", "text")
    app.php("index.php", "header('ETag: \"own\"'); echo 'page';")
    post = {"method": "POST", "path": "/", "body": "x", "headers": {"Expect": "100-continue"}}
    app.requests(
        *("/a.txt", {"method": "DELETE", "path": "/a.txt"}, post),
        serve={"server": "apache"},
        compare={"headers": ["etag", "last-modified", "allow"]},
    )
    app.hop()
    seen = [line for line in app.transcript().splitlines() if line.startswith(("et", "la", "al"))]
    assert seen == ["allow: GET,HEAD,OPTIONS,POST,TRACE", 'etag: "own"']
    assert app.bodies()[2] == "page"


def test_a_rule_that_apache_refuses_is_named(apache_app):
    apache_app.write(".htaccess", "Nonsense on\n")
    apache_app.page("echo 1;", serve={"server": "apache"})
    assert "Invalid command 'Nonsense'" in apache_app.baseline(code=1).out


def test_without_docker_the_rules_that_were_not_applied_are_named(app):
    app.write(".htaccess", RULES)
    app.php("index.php", "echo 'home';")
    assert "server" not in drafted(app)[0]
    assert ".htaccess (RewriteCond, RewriteRule, Header)" in " ".join(app.hop().out.split())


def test_apache_needs_docker_and_an_image_that_has_it(docker_app):
    docker_app.page("echo 1;", serve={"server": "apache"})
    assert "libapache2-mod-php" in docker_app.hop(code=2).text
    assert "Docker only" in docker_app.hop("runtime=native", code=2).text


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("<IfModule php7_module>\nSetEnv A 1\n</IfModule>", [1]),
        ('<Files a>\n<ifmodule "mod_php7.c">\nphp_flag engine off\n</ifmodule>\n</Files>', [2]),
        ("<IfModule mod_php5.c>\nSetEnv A 1\n</IfModule>", []),
        ("<IfModule !mod_php.c>\nSetEnv A 1\n</IfModule>", [1]),
        ("<IfModule mod_php7.c>\n# nothing\n</IfModule>\n</Extra>\n<>", []),
        ("<IfModule mod_php7.c>\nSetEnv A 1\n</IfModule>\nSetEnv A 1", []),
        ("<IfModule mod_php7.c>\nSetEnv A 1\n</IfModule>\n<IfModule mod_php8.c>\nSetEnv A 1", [1]),
    ],
)
def test_blocks_that_stop_applying(text, lost):
    assert [each.line for each in htaccess.lost(list(htaccess.parsed(text)), "7.4", "8.0")] == lost


def test_wordpress_with_pretty_permalinks_and_https_is_crawled(apache_app):
    app = apache_app
    apps.wordpress(app.path)
    for name, old, new in (
        ("wp-config.php", "http://127.0.0.1:8765", "https://blog.example.test"),
        ("seed.php", "'permalink_structure', ''", "'permalink_structure', '/%postname%/'"),
    ):
        app.write(name, (app.path / name).read_text().replace(old, new))
    app.write(
        ".htaccess",
        "RewriteEngine On\nRewriteCond %{REQUEST_FILENAME} !-f\n"
        "RewriteCond %{REQUEST_FILENAME} !-d\nRewriteRule . /index.php [L]\n",
    )
    app.requests(serve=apps.SERVE | {"server": "apache"})
    said = app.run("replay:init", "--crawl", code=2).text
    assert 'url: "https://blog.example.test"' in said
    app.requests(serve=apps.SERVE | {"server": "apache", "url": "https://blog.example.test"})
    app.run("replay:init", "--crawl", "--limit", "50")
    assert "/post-number-" in next(app.path.glob("*.crawl.jsonnet")).read_text()
