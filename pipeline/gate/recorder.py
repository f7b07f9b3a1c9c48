"""Replays the requests on one side, with every observer watching."""

import operator
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeVar

import msgspec

from pipeline import console
from pipeline.gate import broken, serving
from pipeline.gate.side import Side, laid_over
from pipeline.learn import repeats
from pipeline.recording.model import FORMAT, HOLDS, STEADIED, Answer, Summary
from pipeline.replay import abreast, patience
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
from pipeline.replay.player import Hooks, Player
from pipeline.replay.tracks import Numbered, Tracks, in_playing_order
from pipeline.requestfile import secrets
from pipeline.requestfile.model import Contents
from pipeline.requestfile.request import Request
from pipeline.runtime import relay
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox.site import Site, SiteSpec
from pipeline.workspace import sealed, state, tree
from pipeline.workspace.sealed import Sealed, Writer
from pipeline.workspace.tree import Tree

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How a replay differs from the usual one."""

    again: bool = False  # it is to show what varies, and need not check the code
    purpose: str = ""  # for the line that tells of it
    only: Collection[str] | None = None  # sequences; those that they depend on are replayed too
    sandboxes: int | None = None
    change_spec: Callable[[SiteSpec], SiteSpec] = lambda spec: spec
    observers: Callable[[Site], Sequence[Observer]] | None = None  # in place of the usual ones
    rehearsed: Callable[[Request, Answer], None] = lambda *_: None
    slow: Mapping[int, int] | None = None  # what the requests took on the old PHP
    is_given_up: Callable[[], bool] = lambda: False


def record(
    side: Side,
    setup: Sealed[bool] | None,
    keep: Callable[[Request, Answer], None],
    plan: Plan | None = None,
) -> Summary:
    plan = plan or Plan()
    file, installed = side.requests.file(), serving.installed(side)
    spec = plan.change_spec(installed)
    check = _code_check(side, installed, setup)
    every = Tracks(file)
    tracks = every.every if plan.only is None else every.needed_for(plan.only)
    tracks = in_playing_order(tracks, backwards=plan.again)
    empty, parts = _summary(side, spec), list[Summary]()

    @contextmanager
    def open_site() -> Iterator[Site]:
        with serving.opened_for(spec, setup, side if spec is installed else None) as site:
            if spec is installed and not plan.again:
                check.run(site)
            if plan.again:
                site.run("exit")  # so that process ids vary, as they do between the sides
                site.clock.run_late()
            serving.serve(site, setup)
            began[site] = time.monotonic()
            yield site

    def observers(site: Site) -> list[Observer]:
        return [*_observers(site, file.contents), Hosting(site, side.machine.old_app().version)]

    def closing(site: Site, found: Sequence[Observer]) -> None:
        seconds.append(site.seconds | {"requests": round(time.monotonic() - began.pop(site), 3)})
        parts.append(reduce(lambda summary, each: each.finish(summary), found, empty))

    def before(each: Numbered) -> Request:
        if plan.is_given_up():
            raise CancelledError
        return each.request if plan.slow is None else waiting.limited(each)

    def after(answer: Answer, took: float) -> None:
        waiting.see(answer)
        if rounded := patience.rounded(took):
            slow[answer.number] = rounded

    waiting, slow = patience.Patience(plan.slow or {}), dict[int, int]()
    seconds: list[dict[str, float]] = []
    began: dict[Site, float] = {}
    side.machine.spares.wait()  # for their copies of the app
    player = partial(
        Player,
        open_site,
        file,
        plan.observers or observers,
        Hooks(plan.rehearsed, closing, before, after),
    )
    players = [player] * min(len(tracks) or 1, plan.sandboxes or sandboxes(side))
    total = sum(len(leg.requests) for track in tracks for leg in track.legs)
    doing = f"Replaying {console.count(total, 'request')} on PHP {spec.php.version}"
    doing += plan.purpose or " again, to see what varies" * plan.again
    with (
        serving.hiding_secrets(side),
        abreast.played(players, tracks, side.folders.steps, side.machine.spares.leave) as answers,
        console.progress(doing, total) as advance,
    ):
        for request, answer in answers:
            keep(request, answer)
            advance()
    longest = {name: max(each.get(name, 0) for each in seconds) for one in seconds for name in one}
    summary = check.finish(reduce(_merged, parts))
    return msgspec.structs.replace(
        summary, seconds=longest, slow=dict(sorted(slow.items())), recorded_at=int(time.time())
    )


def side_by_side(side: Side, runs: Sequence[Callable[[Plan], T]]) -> list[T]:
    """Shares the sandboxes among several replays. Each gets the plan to start from."""
    most, results = sandboxes(side), list[T]()
    given_up = threading.Event()
    for start in range(0, len(runs), most):
        batch = runs[start : start + most]
        plan = Plan(sandboxes=most // len(batch), is_given_up=given_up.is_set)
        with ThreadPoolExecutor(len(batch)) as pool:
            try:
                results += pool.map(operator.call, batch, [plan] * len(batch))
            except BaseException as failure:
                given_up.set()
                if not isinstance(failure, Exception):
                    relay.hang_up_all()
                raise
    return results


def sandboxes(side: Side) -> int:
    """With no isolation, all would have one folder."""
    return 1 if side.machine.runtime().root else side.settings.sandboxes


def _code_check(side: Side, spec: SiteSpec, setup: Sealed[bool] | None) -> CodeCheck:
    at_hand = spec.files if setup is None else laid_over(spec.files, setup)
    code = {path: entry for path, entry in spec.files.items() if at_hand.get(path) == entry}
    memo = side.folders.steps / f"compile-{side.name}"
    key = sealed.digest(state.own_build(), spec.php.build, spec.serve.ini)
    return CodeCheck(tree.inside(in_tree(APP), code), memo, key)


def _summary(side: Side, spec: SiteSpec) -> Summary:
    return Summary(
        fingerprint=side.machine.working.fingerprint(),
        php=spec.php.version,
        runtime=spec.runtime.kind,
        extensions=spec.php.extensions,
        instant=spec.instant,
        recorded_at=0,
        source=side.source().content_digest,
        format=FORMAT,
        holds=tuple(each for each in HOLDS if each != STEADIED or spec.is_steadied),
        secrets=secrets.named(side.requests.file(), side.source()),
        composer=side.vendor().instructions,
    )


def _merged(one: Summary, other: Summary) -> Summary:
    """What two sandboxes saw. Their lists are joined, the same whichever played what."""
    joined = {}
    for name in one.__struct_fields__:
        if isinstance(a := getattr(one, name), list) and a != (b := getattr(other, name)):
            joined[name] = sorted({*a, *b}, key=str)
    return msgspec.structs.replace(one, **joined)


def record_hop(
    side: Side, old: Summary, old_files: Tree, writer: Writer, only: Collection[str] | None = None
) -> Summary:
    plan = Plan(only=only, slow=old.slow)
    first, second = list[Answer](), list[Answer]()

    def keep(_: Request, answer: Answer) -> None:
        writer.add(answer)
        first.extend([answer] if answer.sequence in old.asked_twice else [])

    summary = record(side, side.setup.result(), keep, plan)
    if first and only is None and not any(each.failure for each in first):
        plan = Plan(again=True, only=old.asked_twice, sandboxes=1, slow=old.slow)
        record(side, None, lambda _, answer: second.append(answer), plan)
        summary = msgspec.structs.replace(summary, repeated=repeats.between(first, second))
    source, memo = side.source(), side.folders.steps / f"removed-{side.version}"
    files = laid_over(source.files, side.install.result())
    cannot_run = broken.found(old, old_files, summary, files, source.store, memo)
    return msgspec.structs.replace(summary, broken=[*cannot_run, *summary.broken])


def _observers(site: Site, contents: Contents) -> list[Observer]:
    """Writes and calls come last, as the commands in `effects` may make some."""
    return [
        LeakedSource(site),
        ApachesWords(site),
        Errors(site),
        Mail(),
        Background(site),
        Databases(site),
        NamedEffects(site, contents.effects),
        Writes(site),
        Reach(site),
        Calls(site),
        Credentials(),
    ]
