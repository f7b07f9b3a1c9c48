"""The contract of a server. Each test runs on both."""

import json

import pytest

from tests.driver import ON_OLD

VALUE = f"var_export({ON_OLD}, true)"


def test_requests_reach_scripts_and_files(served):
    app, serve = served
    show = """echo $_SERVER['SCRIPT_NAME'], ' ', $_SERVER['PATH_INFO'] ?? '-', ' ', getcwd(), ' ',
        $_SERVER['MODE'], getenv('MODE'), ' ', $_SERVER['SERVER_PORT'], ' ',
        $_SERVER['REMOTE_PORT'], ' ', count(preg_grep('/hopgate/', array_keys($GLOBALS)));"""
    app.php("public/index.php", show)
    app.php("public/sub/page.php", show)
    app.php("public/clock.php", "echo date('c'), ' ', exec('date +%Y');")
    app.write("public/a.js", "let a")
    app.php(
        "public/write.php",
        """foreach (['/app/made', '/tmp/seeded', '/app/public/a.js'] as $path)
            echo (int) is_writable($path), file_put_contents($path, 'x');
        system('echo ok >>/tmp/seeded && cat /tmp/seeded');
        echo move_uploaded_file($_FILES['f']['tmp_name'], '/app/up') ? filesize('/app/up') : '';""",
    )
    serve |= {"docroot": "public", "front_controller": "index.php", "env": {"MODE": "m"}}
    serve |= {"setup": "touch made /tmp/seeded", "clock": "2001-02-03T04:05:06Z"}
    upload = {"method": "POST", "path": "/write.php", "files": {"f": {"content": "hello"}}}
    app.requests("/any/path", "/sub/page.php/x", "/clock.php", "/a.js", upload, serve=serve)
    assert "loaded 4 of the app's 4 PHP files" in app.hop().out
    assert app.bodies() == [
        "/index.php - /app/public mm 8765 50000 0",
        "/sub/page.php /x /app/public/sub mm 8765 50000 0",
        "2001-02-03T04:05:08+00:00 2001",
        "let a",
        "111111xok\n5",
    ]


def test_what_a_request_does_beside_answering_is_compared(served):
    app, serve = served
    app.php("mail.php", f"mail('a@example.invalid', 'Hi', {VALUE});")
    app.php("call.php", f"@file_get_contents('https://api.test/' . {VALUE});")
    app.php("start.php", "exec('php job.php >/dev/null 2>&1 &');")
    app.php("job.php", f"usleep(200000); mail('a@example.invalid', 'Job', {VALUE});")
    app.php("self.php", "echo file_get_contents('http://127.0.0.1:8765/mail.php');")
    app.php("fatal.php", "ini_set('log_errors', '0'); $none = null; echo count($none);")
    app.php(
        "handled.php",
        """set_exception_handler(function () { echo 'sorry'; }); echo 'once ';
        if (isset($_GET['always']) || isset($argv[1])) throw new Exception('no');
        $none = null; @count($none); echo 'sorry';""",
    )
    app.php("run.php", "system('php handled.php always');")
    paths = ["mail", "call", "start", "self", "fatal", "handled"]
    same = ["/handled.php?always", "/run.php", "/none"]
    app.requests(*(f"/{each}.php" for each in paths), *same, serve=serve)
    app.hop(code=1)
    found = {each["number"]: json.dumps(each) for each in app.report()["differences"]}
    assert list(found) == [1, 2, 3, 4, 5, 6]
    assert "api.test/false" in found[2]
    assert "must be of type Countable" in found[5]
    assert "must be of type Countable" in found[6]
    assert app.bodies()[6:8] == ["once sorry"] * 2


def test_the_replay_goes_on_after_a_hang_and_a_crash(served):
    app, serve = served
    app.php("hang.php", f"while (!{ON_OLD}) usleep(1000);")
    app.php("crash.php", f"if (!{ON_OLD}) {{ exec('kill -SEGV ' . getmypid()); sleep(5); }}")
    app.php("index.php", "echo date('Y');")
    app.requests({"path": "/hang.php", "timeout": 3}, "/crash.php", "/", serve=serve)
    app.hop(code=1)
    hung, crashed = (each["diff"] for each in app.report()["differences"])
    assert "no answer within 3 s" in hung
    assert "the server died" in crashed


@pytest.mark.parametrize(
    ("url", "seen"),
    [
        ("https://www.shop.test", "www.shop.test www.shop.test 443 https on"),
        ("HTTP://Shop.test:8080/", "shop.test:8080 shop.test 8080 http -"),
    ],
)
def test_the_app_has_its_own_address_also_when_it_calls_itself(served, url, seen):
    app, serve = served
    app.php(
        "index.php",
        """echo implode(' ', array_map(function ($name) { return $_SERVER[$name] ?? '-'; },
            ['HTTP_HOST', 'SERVER_NAME', 'SERVER_PORT', 'REQUEST_SCHEME', 'HTTPS']));""",
    )
    own = "$own = $_SERVER['REQUEST_SCHEME'] . '://' . $_SERVER['HTTP_HOST'];"
    app.php(
        "self.php",
        own + 'echo file_get_contents("$own/"), "|"; '
        '$curl = function_exists("curl_init"); '
        '$curl ? curl_exec(curl_init("$own/")) : readfile("$own/");',
    )
    app.php("echo.php", "echo file_get_contents('php://input');")
    big = {"method": "PUT", "path": "/echo.php", "body": "0123456789" * 500_000}
    app.requests("/", "/self.php", big, serve=serve | {"url": url})
    assert "cannot call itself" not in app.hop().text
    assert app.bodies() == [seen, f"{seen}|{seen}", big["body"]]


def test_the_apps_own_settings_apply_by_folder(served):
    app, serve = served
    show = """foreach (['precision', 'upload_max_filesize', 'max_input_vars', 'user_agent',
        'error_reporting', 'session.save_path', 'display_errors'] as $name)
        echo ini_get($name), '|';"""
    for name in ("index.php", "sub/index.php", "sub/special.php"):
        app.php(name, show)
    app.php("pre.php", "echo 'pre|';")
    app.php("post.php", "echo 'post';")
    app.php("sub/old.php", "echo htmlspecialchars($_GET['q'] ?? null);")
    app.write(
        ".user.ini",
        "\ufeffprecision=5\r\nmax_input_vars = 77\r\nerror_reporting=E_ERROR | E_DEPRECATED\r\n"
        "user_agent=theirs\r\nauto_prepend_file=/app/pre.php\r\n",
    )
    app.write(
        ".htaccess",
        'PHP_VALUE upload_max_filesize \\\r\n "9M"\r\nphp_value user_agent theirs\r\n'
        "php_value session.save_path /home/someone/sessions\r\n"
        "<IfModule mod_php5.c>\r\nphp_value precision 1\r\n</IfModule>\r\n",
    )
    app.write(
        "sub/.htaccess",
        "php_flag display_errors On\nphp_value auto_prepend_file none\n"
        "php_value auto_append_file /app/post.php\nphp_value max_input_vars 88\n"
        "<Files spec*.php>\nphp_value precision 7\n</Files>\n",
    )
    serve["ini"] = {"user_agent": 'mine "x"'}
    app.requests("/", "/sub/", "/sub/special.php", "/sub/old.php", serve=serve)
    said = " ".join(app.hop(code=1).out.split())
    is_apache = serve["server"] == "apache"
    in_sub = f'9M|{88 if is_apache else 77}|mine "x"|8193|/tmp|1|post'
    assert app.bodies()[:3] == ['pre|5|9M|77|mine "x"|8193|/tmp|0|', f"5|{in_sub}", f"7|{in_sub}"]
    assert (app.differing(), app.report()["broken"]) == ([4], [])
    assert "Deprecated" in app.report()["differences"][0]["diff"]
    assert "loaded 6 of the app's 6 PHP files" in said
    assert "session.save_path in .htaccess" in said
    assert ("max_input_vars in sub/.htaccess" in said) != is_apache


def test_a_block_for_the_old_mod_php_is_red_until_it_has_a_twin(served):
    app, serve = served
    block = "<IfModule mod_php{}.c>\n  php_value max_input_vars 5000\n{}</IfModule>\n"
    old = "# limits\n" + block.format(7, "  php_flag track_errors off\n")
    app.write(".htaccess", old)
    app.page("echo 'the same';", serve=serve)
    app.hop(code=1)
    (broken,) = app.report()["broken"]
    assert (broken["file"], broken["line"], app.differing()) == (".htaccess", 2, [])
    assert "this is lost: max_input_vars. " in broken["message"]
    app.write(".htaccess", old + block.format("", ""))
    app.hop()
