"""`replay:outbound`: records the app's outbound calls, with the named hosts let through."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline import console
from pipeline.errors import HopgateError
from pipeline.gate import serving
from pipeline.gate.side import Side
from pipeline.proxy import writer
from pipeline.proxy.har import Entry
from pipeline.recording.model import UNANSWERED
from pipeline.replay.observers.calls import Calls
from pipeline.replay.observers.effects import NamedEffects
from pipeline.replay.player import Player
from pipeline.requestfile import load
from pipeline.requestfile.load import RequestFile

DEFAULT_NAME = "hopgate.outbound.har"


def record(
    path: Path, old_side: Callable[[RequestFile], Side], hosts: str, keep_secrets: bool
) -> None:
    allowed = [host.lower() for host in re.split(r"[,\s]+", hosts.strip())]
    for host in allowed:
        if (
            not re.fullmatch(r"[\w.-]+(?::[0-9]{1,5})?", host)
            or int(host.partition(":")[2] or 0) > 65535
        ):
            raise HopgateError(
                f'--hosts: "{host}" is not a host. Write names such as api.example.com or '
                "localhost:9000."
            )
    request_file = load.check(path, *load.read(path))
    request_file.require_requests()
    outbound = request_file.contents.serve.outbound
    absent = [name for name in outbound.har if not (path.parent / name).exists()]
    target = path.parent / (absent or outbound.har or [DEFAULT_NAME])[0]
    if target.exists():
        raise HopgateError(
            f"{target} exists already. Remove it to record again, "
            "or add a new name to serve.outbound.har."
        )
    outbound.har = [name for name in outbound.har if name not in absent]
    side, passed = old_side(request_file), list[Entry]()
    side.install.run()
    spec = serving.installed(side)
    upstreams = spec.upstreams and replace(spec.upstreams, real_hosts=allowed, passed=passed)
    if spec.runtime.root:
        raise HopgateError("Recording outbound calls needs the sandbox. Use the Docker runtime.")
    with Player(
        partial(serving.served, replace(spec, upstreams=upstreams)),
        request_file,
        lambda site: [NamedEffects(site, request_file.contents.effects), Calls(site)],
    ) as player:
        calls = [call for _, answer in player.play() for call in answer.calls]
        player.finish()
    for call in dict.fromkeys(call for call in calls if call.outcome in UNANSWERED):
        console.say(f"Not recorded: {call.method} {console.printable(call.url).partition('?')[0]}")
        is_allowed = any(host.encode() in call.url.lower() for host in allowed)
        console.say(f"  {call.why if is_allowed else 'Its host is not among --hosts.'}")
    if not passed:
        raise HopgateError(
            f"The app made no call to {', '.join(allowed)} that was answered, so nothing was saved."
        )
    writer.write(target, passed, keep_secrets)
    console.say(
        f"Saved {console.count(len(passed), 'call')} in {target}. Read it before you commit it."
    )
    if not absent:
        console.say(f'To use it, set serve.outbound.har to "{target.name}" in {path.name}.')
