"""A site with probes, in a real sandbox."""

import os

from pipeline.gate import probes, serving
from pipeline.proxy.authority import Authority
from pipeline.recording.model import Answer
from pipeline.replay import phplog
from pipeline.replay.observer import Turn
from pipeline.replay.observers.errors import Errors
from pipeline.replay.observers.lines import Lines
from pipeline.requestfile.serve import Serve
from pipeline.runtime.native import Native
from pipeline.sandbox.calls import Upstreams
from pipeline.sandbox.site import SiteSpec
from pipeline.settings import Settings
from pipeline.workspace import tree
from pipeline.workspace.store import Store

FILES = {
    "index.php": "<?php\nerror_reporting(0);\nrequire 'config.php';\nif ($_GET)\n  @count(null);\n",
    "config.php": "<?php\n$a = 1;\n$b = 2;\n",
    "job.php": "<?php\nforeach ([1] as $a)\n  echo $a;\n",
    "garbled.php": "<?php if (",
    "refused.php": "<?php if (1) echo 1; function f($a, $a) {}",
}


def spec_of(folder):
    store = Store(folder / "files")
    files = {os.fsencode(name): store.put([text.encode()]) for name, text in FILES.items()}
    runtime = Native(folder, Settings(), folder, store)
    upstreams = Upstreams(Authority(folder / "ca"), [], [], [])
    php, serve = runtime.php("7.4", []), Serve(setup="php job.php")
    return SiteSpec(runtime, php, store, folder, tree.under(b"app", files), serve, upstreams)


def test_requests_and_jobs_tell_their_lines_and_hidden_errors(tmp_path):
    plain = spec_of(tmp_path)
    spec = probes.probed(plain)
    assert probes.probed(plain) == spec
    with serving.served(spec) as site:
        lines, errors = Lines(site), Errors(site)

        def seen(exchange):
            answer = Answer(1, "", "", "")
            for observer in (lines, errors):
                observer.see(
                    Turn(0, exchange, phplog.read(exchange.log, site.app), [], False), answer
                )
            return lines.count(lines.latest), [(e.file, e.line) for e, _ in answer.errors]

        assert seen(site.exchange(b"GET / HTTP/1.0\r\n\r\n", 30, 0)) == (5, [])
        assert seen(site.exchange(b"GET /?a HTTP/1.0\r\n\r\n", 30, 1)) == (6, [("index.php", 5)])
        assert seen(site.command("php job.php", 30, 2)) == (2, [])
        assert {*map(lines.place, lines.latest)} == {("job.php", 2), ("job.php", 3)}
        assert lines.map.unprobed == ["garbled.php", "refused.php"]
