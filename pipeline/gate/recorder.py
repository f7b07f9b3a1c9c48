"""Replays the requests on one side, with every observer watching."""

import time
from collections.abc import Callable
from dataclasses import replace

import msgspec

from pipeline import console
from pipeline.gate import broken, serving
from pipeline.gate.side import Side, laid_over
from pipeline.recording.model import FORMAT, HOLDS, Answer, Summary
from pipeline.replay.observer import Observer
from pipeline.replay.observers.apache import ApachesWords
from pipeline.replay.observers.background import Background
from pipeline.replay.observers.calls import Calls
from pipeline.replay.observers.code import CodeCheck
from pipeline.replay.observers.credentials import Credentials
from pipeline.replay.observers.databases import Databases
from pipeline.replay.observers.effects import NamedEffects
from pipeline.replay.observers.errors import Errors
from pipeline.replay.observers.hosting import Hosting
from pipeline.replay.observers.mail import Mail
from pipeline.replay.observers.reach import Reach
from pipeline.replay.observers.source import LeakedSource
from pipeline.replay.observers.writes import Writes
from pipeline.replay.session import Session
from pipeline.requestfile import secrets
from pipeline.requestfile.model import Contents
from pipeline.requestfile.request import Request
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox.site import Site
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.sealed import Sealed, Writer
from pipeline.workspace.tree import Tree


def record(
    side: Side,
    setup: Sealed[bool] | None,
    keep: Callable[[Request, Answer], None],
    again: bool = False,
) -> Summary:
    """`again` says that this replay is to show what varies."""
    file, php, source = side.requests.file(), side.php(), side.source()
    spec = serving.installed(side)
    at_hand = spec.files if setup is None else laid_over(spec.files, setup)
    code = {path: entry for path, entry in spec.files.items() if at_hand.get(path) == entry}
    memo = side.folders.steps / f"compile-{side.name}"
    memo_key = sealed.digest(state.own_build(), php.build, file.contents.serve.ini)
    check = CodeCheck(tree.inside(in_tree(APP), code), memo, memo_key)
    spec = replace(spec, support_files=check.support_files)
    doing = f"Replaying {console.count(len(file.requests), 'request')} on PHP {php.version}"
    doing += " again, to see what varies" if again else ""
    with serving.hiding_secrets(side), serving.opened_for(spec, setup) as site:
        check.run(site)
        if again:
            site.run("exit")  # so that process ids vary, as they do between the sides
        writes = Writes(site)
        serving.serve(site, setup)
        writes.start()
        observers = [*_observers(site, file.contents, writes), check]
        observers.append(Hosting(site, side.machine.old_app().version))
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
            secrets=secrets.named(file, source),
            composer=side.vendor().instructions,
        )
        for observer in observers:
            summary = observer.finish(summary)
    return summary


def record_hop(side: Side, old: Summary, old_files: Tree, writer: Writer) -> Summary:
    summary = record(side, side.setup.result(), lambda _, answer: writer.add(answer))
    source, memo = side.source(), side.folders.steps / f"removed-{side.version}"
    files = laid_over(source.files, side.install.result())
    cannot_run = broken.found(old, old_files, summary, files, source.store, memo)
    return msgspec.structs.replace(summary, broken=[*cannot_run, *summary.broken])


def _observers(site: Site, contents: Contents, writes: Writes) -> list[Observer]:
    """Writes and calls come last, as the commands in `effects` may make some."""
    return [
        LeakedSource(site),
        ApachesWords(site),
        Errors(site),
        Mail(),
        Background(site),
        Databases(site),
        NamedEffects(site, contents.effects),
        writes,
        Reach(site),
        Calls(site),
        Credentials(),
    ]
