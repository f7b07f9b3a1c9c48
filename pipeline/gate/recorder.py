"""Replays the requests on one side, with every observer watching."""

import time
from collections.abc import Callable
from dataclasses import replace

from pipeline import console
from pipeline.gate import serving
from pipeline.gate.side import Side
from pipeline.recording.model import FORMAT, HOLDS, Answer, Summary
from pipeline.replay.observer import Observer
from pipeline.replay.observers.background import Background
from pipeline.replay.observers.calls import Calls
from pipeline.replay.observers.code import CompileCheck
from pipeline.replay.observers.effects import NamedEffects
from pipeline.replay.observers.errors import Errors
from pipeline.replay.observers.mail import Mail
from pipeline.replay.observers.reach import Reach
from pipeline.replay.observers.source import LeakedSource
from pipeline.replay.observers.writes import Writes
from pipeline.replay.session import Session
from pipeline.requestfile.model import Contents
from pipeline.requestfile.request import Request
from pipeline.sandbox.site import Site
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Sealed


def record(
    side: Side,
    setup: Sealed[bool] | None,
    keep: Callable[[Request, Answer], None],
    again: bool = False,
) -> Summary:
    """`again` says that this replay is to show what varies."""
    file, php, source = side.requests.file(), side.php(), side.source()
    memo = side.folders.steps / f"compile-{side.version}"
    memo_key = sealed.digest(php.build, file.contents.serve.ini)
    check = CompileCheck(source.files if side.is_hop else {}, memo, memo_key)
    spec = replace(serving.installed(side), support_files=check.support_files)
    doing = f"Replaying {console.count(len(file.requests), 'request')} on PHP {php.version}"
    doing += " again, to see what varies" if again else ""
    with serving.served(spec, setup, check.start) as site:
        observers = [*_observers(site, file.contents), check]
        with site.timed("requests"), console.progress(doing, len(file.requests)) as advance:
            for request, answer in Session(site, file, observers).replay():
                if answer.failure or answer.status >= 500:
                    site.sandbox.check_services()
                keep(request, answer)
                advance()
        summary = Summary(
            fingerprint=side.machine.working.fingerprint(),
            php=php.version,
            runtime=spec.runtime.kind,
            extensions=php.extensions,
            instant=spec.instant,
            recorded_at=int(time.time()),
            source=source.content_digest,
            seconds=site.seconds,
            format=FORMAT,
            holds=HOLDS,
            composer=side.vendor().instructions,
        )
        for observer in observers:
            summary = observer.finish(summary)
    return summary


def _observers(site: Site, contents: Contents) -> list[Observer]:
    """Calls come last, as the commands in `effects` may make some."""
    return [
        LeakedSource(site),
        Errors(site),
        Mail(),
        Background(site),
        Writes(site),
        NamedEffects(site, contents.effects),
        Reach(site),
        Calls(site),
    ]
