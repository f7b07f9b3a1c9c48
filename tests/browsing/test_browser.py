import select
import socket
from contextlib import ExitStack

import pytest

from pipeline.explore import browser, browser_tab
from pipeline.explore.traffic import Traffic
from pipeline.recording.model import Answer
from pipeline.replay.session import Visitor
from pipeline.sandbox.origin import Origin

PAGE = r"""session_start(); $_SESSION['t'] = bin2hex(random_bytes(12)); ?>
<body data-token="<?= $_SESSION['t'] ?>"><img src="/picture.php">
<script src="https://cdn.invalid/a.js"></script>
<?php foreach (range(1, 20) as $id) echo "<button class=row data-do=edit data-id=$id>Edit</button>
    <button class=row data-do=delete data-id=$id>Delete</button><a href=/?page=$id>Page</a>"; ?>
<a href="/logout.php" onclick="call('logout', {}); return false">Leave</a>
<div id=dialog></div>
<script>
const call = (what, fields) => fetch('/a' + 'pi.php?what=' + what, {method: 'POST',
    headers: {'X-Token': document.body.dataset.token}, body: new URLSearchParams(fields)});
setInterval(() => call('poll', {}), 5000);
document.addEventListener('click', async ({target}) => {
    if (target.matches('.row') && !dialog.innerHTML) {
        dialog.innerHTML = await (await call('dialog', {...target.dataset})).text();
    } else if (target.matches('#save') && confirm('Sure?')) {
        document.cookie = 'sure=yes';
        const body = new FormData(target.form);
        setTimeout(() => fetch('/api.php?what=save', {method: 'POST', body}), 800);
    }
});
</script>"""
API = r"""session_start();
if ($_GET['what'] === 'dialog' && $_SERVER['HTTP_X_TOKEN'] === $_SESSION['t']) {
    $_SESSION['once'] = base64_encode(random_bytes(20)) . '&';
    echo '<form><input type=hidden name=once value="', htmlspecialchars($_SESSION['once']), '">',
        "<input type=hidden name=do value=$_POST[do]>",
        $_POST['do'] === 'edit' ? '<input name=title><input type=file name=logo>' : '',
        '<button type=button>Cancel</button><button type=button id=save>Save</button></form>';
} elseif ($_GET['what'] === 'save' && $_POST['once'] === $_SESSION['once'] && $_COOKIE['sure']) {
    echo "$_POST[do] done", empty($_POST['title']) || !$_FILES['logo']['size'] ? '' : ' in full';
}"""


def test_what_scripts_send_is_drafted_as_http_that_replays(app, player_for, has_browser, capsys):
    app.php("index.php", PAGE)
    app.php("api.php", API)
    serve = {"url": "https://shop.example.test"}
    with player_for(serve=serve) as player:
        chains = browser.walk(player, None, ["/", "/?again"], 100, 100)
    assert "may not load scripts from cdn.invalid" in capsys.readouterr().err
    sequences = [{"fresh": True, "requests": each} for each in chains]
    with player_for(serve=serve, sequences=sequences) as player:
        last = {answer.sequence: answer for _, answer in player.play()}
    assert sorted((each.request.partition("=")[2], each.body) for each in last.values()) == [
        ("poll", b""),
        ("save", b"delete done"),
        ("save", b"edit done"),
        ("save", b"edit done in full"),
    ]


@pytest.mark.slow
def test_a_page_that_hangs_is_left_for_the_next(app, player_for, has_browser, monkeypatch, capsys):
    monkeypatch.setattr(browser_tab, "_PAGE_SECONDS", 5)
    app.php("hangs.php", "?><button onclick='for (;;);'>Go</button>")
    app.php("index.php", "?><button onclick=\"fetch('/found')\">Go</button>")
    with player_for() as player:
        chains = browser.walk(player, None, ["/hangs.php", "/"], 100, 100)
    assert chains == [[{"path": "/"}, {"path": "/found"}]]
    assert "gave up on /hangs.php" in capsys.readouterr().err


def test_without_a_browser_it_says_what_is_lacking(app, player_for, no_browser, capsys):
    app.php("index.php", "")
    with player_for() as player:
        assert browser.walk(player, None, ["/"], 10, 10) == []
    assert "hopgate[browser]" in capsys.readouterr().err
    assert "hopgate[browser]" in browser.lacks()


WAYS_OUT = """<body>
<link rel=preconnect href=http://HOST><link rel=prefetch href=http://HOST/prefetch>
<link rel=stylesheet href=http://HOST/a.css><script src=http://HOST/a.js></script>
<script type=speculationrules>{"prefetch": [{"urls": ["http://HOST/early"]}]}</script>
<iframe src=http://HOST/frame></iframe><iframe src=/redirect></iframe><img src=http://HOST/a.png>
<script>
const ways = [
    () => fetch('http://HOST/fetch'), () => fetch('https://HOST/fetch'), () => fetch('/redirect'),
    () => new WebSocket('ws://HOST/'), () => new WebSocket('wss://HOST/'),
    () => new Worker(URL.createObjectURL(new Blob([`fetch('http://HOST/worker');
        new WebSocket('ws://HOST/'); new WebTransport('https://HOST/')`]))),
    () => navigator.serviceWorker.register('/worker.js'),
    () => navigator.sendBeacon('http://HOST/beacon'), () => open('http://HOST/popup'),
    async () => {
        const peer = new Peer({iceServers: [{urls: 'stun:HOST'},
            {urls: 'turn:HOST?transport=tcp', username: 'a', credential: 'b'}]});
        peer.createDataChannel('a');
        await peer.setLocalDescription();
        while (peer.iceGatheringState !== 'complete') await fetch('/wait');
    },
];
Promise.allSettled(ways.map(async (way) => way())).then(() => fetch('/tried'));
</script>"""


def test_the_browser_reaches_no_port_of_this_machine(has_browser, monkeypatch, tmp_path):
    # WebRTC is put back, so that the test also covers the flags behind its removal.
    script = (browser_tab.assets.CONFIGS / "browser.js").read_text()
    (tmp_path / "browser.js").write_text(f"(window.Peer = RTCPeerConnection, {script})")
    browser_tab.assets.table("browser")
    monkeypatch.setattr(browser_tab.assets, "CONFIGS", tmp_path)
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(tcp.getsockname())
        asked = []

        def send(request, _):
            asked.append(request.path)
            answer = Answer(1, "", "", "", 200, [("content-type", b"text/html")])
            if request.path == "/redirect":
                answer.status, answer.headers = 302, [("location", f"http://{host}/".encode())]
            answer.body = WAYS_OUT.replace("HOST", host).encode() * (request.path == "/")
            return answer

        tab = stack.enter_context(browser_tab.opened(Origin(), None))
        tab.traffic = Traffic(send, Visitor(""), Origin())
        for name in ("127.0.0.1", "localhost"):
            host = f"{name}:{tcp.getsockname()[1]}"
            tab.show(tab.traffic.fetch("GET", "/"))
            tab.call("settle")
        assert asked.count("/tried") == 2
        assert "/worker.js" not in asked
        assert select.select([tcp, udp], [], [], 0)[0] == []
