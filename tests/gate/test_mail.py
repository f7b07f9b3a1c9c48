"""Mail by SMTP and by mail(), and connections that the sandbox refuses."""

import base64
import socket
import subprocess

import pytest

from pipeline.compare import mail
from pipeline.recording.model import REFUSED, Answer, Call, Effect
from tests.debian import apps
from tests.driver import ON_OLD

PASSWORD = "pa55-of-the-mailbox"
TO = f"({ON_OLD} ? 'customer@example.test' : 'everyone@example.test')"


@pytest.fixture
def listeners():
    """Two of this machine's, as queries: one on loopback, and one on another of its addresses."""
    hosts = ("127.0.0.1", subprocess.check_output(["hostname", "-I"], text=True).split()[0])
    with socket.create_server((hosts[0], 0)) as near, socket.create_server((hosts[1], 0)) as far:
        yield ["h={}&p={}".format(*each.getsockname()) for each in (near, far)]


def test_smtp_is_taken_on_any_host_and_refused_connections_are_listed(either, listeners):
    app = either
    app.php(
        "index.php",
        f"""$to = {TO}; $s = fsockopen($_GET['h'], $_GET['p']);
        $text = "HELO a\\r\\nMAIL FROM:<a@example.test>\\r\\nRCPT TO:<$to>\\r\\nDATA\\r\\n"
            . "Subject: Hi\\r\\n\\r\\nText\\r\\n.\\r\\nQUIT\\r\\n";
        $pieces = isset($_GET['lf']) ? str_split(str_replace("\\r", '', $text)) : [$text];
        foreach ($pieces as $piece) {{ fwrite($s, $piece); usleep(200); }}
        if (isset($_GET['lf'])) stream_get_contents($s);""",
    )
    app.php("try.php", f"if (!isset($_GET['old']) || {ON_OLD}) @fsockopen($_GET['h'], $_GET['p']);")
    app.php(
        "self.php",
        "$get = function_exists('curl_init') ? 'curl_init' : 'readfile';"
        "$sent = $get('http://localhost:8765/plain.txt'); is_int($sent) || curl_exec($sent);",
    )
    app.write("plain.txt", "text")
    app.requests(
        *("/?h=localhost&p=25", "/?h=mail.example.test&p=587&lf", "/?h=ssl://mx.test&p=465"),
        *(f"/try.php?{listeners[0]}&old", f"/try.php?{listeners[1]}", "/try.php?h=mx.test&p=25"),
        "/self.php",
    )
    said = app.hop(code=1).text
    assert app.differing() == [1, 2, 3, 4]
    assert "everyone@example.test" in said
    assert "REFUSED a connection to an outside IP address, SMTP mx.test:25" in said
    blocks = app.transcript().split("\n=== ")[-7:]
    assert "to <customer@example.test> by SMTP at mail.example.test:587\n" in blocks[1]
    assert ["Subject: Hi\n\nText" in each for each in blocks[:3]] == [True] * 3
    assert [n for n, each in enumerate(blocks, 1) if "REFUSED" in each] == [4, 5]
    assert "LOOKUP" not in app.transcript()


def test_phpmailer_and_swiftmailer_are_steady_and_decoded(docker_app):
    app = docker_app
    apps.extract("/usr/share/wordpress/wp-includes/PHPMailer", app.path / "vendor/PHPMailer")
    for name in ("Swift", "Egulias", "Doctrine"):
        apps.extract(f"/usr/share/php/{name}", app.path / "vendor" / name)
    text = (
        f"$text = 'Grüße, ' . (isset($_GET['bug']) && !{ON_OLD} ? 'nobody' : 'Zoë') . \"\\n.\\n\";"
    )
    app.php(
        "phpmailer.php",
        f"""foreach (glob('vendor/PHPMailer/*.php') as $file) require $file;
        {text} $m = new PHPMailer\\PHPMailer\\PHPMailer(true);
        if ($_GET['p']) $m->isSMTP();
        $m->Host = $_GET['h']; $m->Port = $_GET['p']; $m->SMTPSecure = $_GET['s'];
        $m->SMTPAuth = true; $m->AuthType = $_GET['a'];
        $m->Username = 'shop'; $m->Password = '{PASSWORD}';
        $m->CharSet = 'UTF-8'; $m->Encoding = 'base64'; $m->Subject = str_repeat('Größe ', 20);
        $m->setFrom('shop@example.test'); $m->addAddress('a@example.test', 'Zoë');
        $m->addBCC('hidden@example.test'); $m->msgHTML("<p>$text</p>");
        $m->addStringAttachment(str_repeat("\\0\\1", 300000), 'a.bin'); var_dump($m->send());""",
    )
    app.php(
        "swift.php",
        f"""set_include_path(__DIR__ . '/vendor'); require 'Swift/autoload.php'; {text}
        $t = new Swift_SmtpTransport($_GET['h'], $_GET['p'], $_GET['s']);
        $t->setUsername('shop')->setPassword('{PASSWORD}');
        $m = (new Swift_Message('Größe'))->setFrom('shop@example.test')->setTo('a@example.test');
        $cid = $m->embed(new Swift_Image("GIF89a\\0", 'a.gif', 'image/gif'));
        $m->setBody("<img src='$cid'>$text", 'text/html')->addPart($text, 'text/plain');
        var_dump((new Swift_Mailer($t))->send($m));""",
    )
    ways = ("h=smtp.example.test&p=587&s=tls&a=LOGIN", "h=smtp.example.test&p=465&s=ssl&a=PLAIN")
    ways += ("h=localhost&p=25&s=&a=", "h=127.0.0.1&p=25&s=tls&a=&bug")
    paths = [f"/{page}.php?{way}" for page in ("phpmailer", "swift") for way in ways]
    app.requests(*paths, "/phpmailer.php?h=&p=&s=&a=")
    said = app.hop(code=1).text
    assert app.differing() == [4, 8], said
    assert "Grüße, nobody" in said
    transcript = app.transcript()
    assert transcript.count("Subject: Größe") == 9
    assert "<hidden@example.test> by SMTP at smtp.example.test:587 with TLS after a" in transcript
    assert "(600,000 bytes of binary" in transcript
    secrets = (PASSWORD.encode(), base64.b64encode(PASSWORD.encode()))
    kept = [*app.out.iterdir(), *app.state.glob("baseline*")]
    assert not [path for path in kept for each in secrets if each in path.read_bytes()]


def test_gaining_mixed_line_ends_is_red_and_proper_ones_are_not(app):
    app.php(
        "index.php",
        "mail('b@club.test', 'Dues', 'Pay.', implode($_GET['end'], ['From: a@club.test', 'X: 1']),"
        " '-fa@club.test');",
    )
    app.requests("/?end=%0A", "/?end=%0D%0A")
    app.env["PYTHONPROFILEIMPORTTIME"] = "1"
    said = app.hop(code=1).text
    assert ("both CRLF and bare LF" in said, app.differing()) == (True, [1])
    assert ("pipeline.sandbox.calls" in said, "aiosmtpd" in said) == (True, False)


def test_a_mail_server_that_setup_starts_keeps_its_port(app):
    app.php(
        "sink.php",
        "$s = stream_socket_server('tcp://127.0.0.1:25'); touch('/tmp/up');"
        'while ($c = stream_socket_accept($s)) fwrite($c, "220 mine\\n");',
    )
    app.page(
        "echo fgets(fsockopen('localhost', 25));"
        "$s = fsockopen('mx.test', 25); fwrite($s, \"QUIT\\r\\n\"); stream_get_contents($s);",
        serve={"setup": "php sink.php & until [ -e /tmp/up ]; do sleep 0.05; done"},
    )
    assert "SMTP mx.test:25" in app.hop().text
    assert app.bodies()[0].startswith("220 mine")


def test_a_recording_from_before_smtp_saw_only_the_look_up():
    by_smtp = Effect("mail", b"from <a> to <b> by SMTP at mx.test:587 with TLS", b"Hi")
    plain, refused = Effect("mail", b"", b"Hi"), Call(REFUSED, b"a connection", "failed")
    seen = mail.without_smtp(Answer(1, "", "", "GET /", calls=[refused], effects=[by_smtp, plain]))
    assert (seen.calls, seen.effects) == ([Call("LOOKUP", b"mx.test", "failed")], [plain])


def test_a_plain_mail_keeps_its_spelling():
    raw = b"To: a\r\nSubject: b =3D\r\n c\r\nContent-Type: text/html\r\n\r\none\r\ntwo=20\r\n"
    expected = b"To: a\nSubject: b =3D\n c\nContent-Type: text/html\n\none\r\ntwo=20\n"
    assert mail.spelled(raw) == expected


MULTIPART = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n%s\n--b--\n"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b"Subject: =?utf-8?Q?=C3=A4?=\n\n", "Subject: ä\n\n".encode()),
        (b"Subject: =?nothing?Q?a?=\n\n", b"Subject: =?nothing?Q?b?=\n\n"),
        (
            b"Content-Transfer-Encoding: base64\n\nYQ==",
            b"Content-Transfer-Encoding: base64\n\nYQ==!",
        ),
        (MULTIPART % b"\ntext", MULTIPART.removesuffix(b"--b--\n") % b"\ntext"),
        (MULTIPART % b"\ntext", MULTIPART % b"\ntext" + b"Warning"),
        tuple(MULTIPART % b"Content-Disposition: attachment\n\na%sb" % e for e in (b"\n", b"\r\n")),
        (b"Message-ID: <1@a.test>\n\n", b"Message-ID: <1@>\n\n"),
    ],
)
def test_decoding_hides_no_damage(one, other):
    assert mail.spelled(one) != mail.spelled(other)
