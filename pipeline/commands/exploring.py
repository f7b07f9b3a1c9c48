"""`replay:init --crawl`: explores the old app with probes, and proves the draft without them."""

import math
import os
import re
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any
from urllib.parse import quote, unquote

from pipeline import assets, console
from pipeline.commands import crawl
from pipeline.commands.crawl import OldSide
from pipeline.console import count
from pipeline.draft.requests import CRAWLED, UNKNOWN_PATH, DraftSequence, numbered
from pipeline.draft.routes import Route
from pipeline.errors import HopgateError, Red
from pipeline.explore import clicking, standing, start, trails
from pipeline.explore.action import FORM, QUERY, RUN, Action, Field, link
from pipeline.explore.crew import Crew
from pipeline.explore.explorer import App, Explorer
from pipeline.explore.finds import Find
from pipeline.explore.proof import Proof
from pipeline.explore.trial import Place, Trial
from pipeline.gate import probes, recorder, serving
from pipeline.replay.observer import Observer
from pipeline.replay.observers.background import Background
from pipeline.replay.observers.calls import Calls
from pipeline.replay.observers.databases import Databases
from pipeline.replay.observers.errors import Errors
from pipeline.replay.observers.lines import Lines
from pipeline.replay.observers.source import LeakedSource
from pipeline.replay.observers.writes import Writes
from pipeline.requestfile.checks import PLACEHOLDER
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request, Sequence
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox import probe_map
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import Site, SiteSpec
from pipeline.workspace import sealed

# A draft has this share of the requests that exploring sent, so a slow app gets a shorter one.
_DRAFTED_SHARE, _FEWEST_DRAFTED, _MOST_DRAFTED = 1 / 6, 700, 2000
# After so many requests. Links come first, as they show which files are only included.
_ROUTES_FROM, _BROWSER_FROM, _BROWSER_UNTIL = 200, 1000, 2500
_BROWSERS_SHARE = 0.2  # of the time, at most
_MOST_FAILED = 40
_STRIDE = 50  # requests between two looks at the app's deaths


def browser_headers(data: dict[str, Any]) -> dict[str, str]:
    address = (data.get("serve", {}).get("url") or Origin().url).rstrip("/")
    return {**assets.table("exploring")["headers"], "Referer": f"{address}/"}


def _checking(site: Site) -> list[Observer]:
    return [LeakedSource(site), Errors(site), Background(site), Calls(site)]


def _steering(site: Site) -> list[Observer]:
    return [*_checking(site), Databases(site), Writes(site), Lines(site)]


def explore(
    old_side: OldSide,
    file: RequestFile,
    routes: list[Route],
    options: Namespace,
    hear: Callable[[str], None],
) -> dict[str, Any]:
    """The new sequences and their `defaults`. `hear` is told each way in which the app dies."""
    if not 0 < options.minutes < math.inf or (options.limit is not None and options.limit < 1):
        raise HopgateError("--minutes and --limit take a number above 0. Correct it.")
    deadline = time.monotonic() + 60 * options.minutes
    side, sign_in = old_side(file), start.sign_in(file, options.sequence)
    spec, size = crawl.installed(old_side, file), recorder.sandboxes(side)
    probed, after = probes.probed(spec), sign_in.name if sign_in else None
    app = _app(spec, probed, sign_in)
    stated = {name.lower() for name in file.contents.defaults.headers}
    wanted = browser_headers({"serve": {"url": spec.serve.url}})
    headers = {name: value for name, value in wanted.items() if name.lower() not in stated}
    memo, key = side.folders.steps / "explored", side.source().content_digest
    goes_on = any((each.found_by or "").startswith(CRAWLED) for each in file.sequences)
    barren = (sealed.load(memo, set[int], key) if goes_on else None) or set()
    with (
        serving.hiding_secrets(side),
        Crew().at_work(partial(crawl.player, probed, file, _steering), size) as hands,
        console.progress(f"Exploring for up to {options.minutes:g} min") as advance,
    ):
        begun = hands.give(partial(start.found, app, after, headers)).result()
        explorer = Explorer(app, begun.walker, barren)
        _seed(explorer, file, begun.homes)
        most = options.limit or math.inf

        def run(until: float) -> bool:
            has_more, heard = True, len(explorer.deaths)
            while has_more and explorer.sent < min(until, most) and time.monotonic() < deadline:
                stride = min(until, most, explorer.sent + _STRIDE)
                has_more = explorer.run(hands, stride, deadline, advance)
                for death in explorer.deaths[heard:]:
                    hear(death)
                heard = len(explorer.deaths)
            return has_more

        run(_ROUTES_FROM)
        _seed_routes(explorer, spec.serve.docroot, [*begun.homes, None], routes)
        run(_BROWSER_FROM)
        if explorer.sent < most and (left := deadline - time.monotonic()) > 0:
            wait = clicking.begun(
                explorer, hands, min(left, 60 * options.minutes * _BROWSERS_SHARE)
            )
            run(_BROWSER_UNTIL)
            wait()
        has_more = run(math.inf)
    room = min(max(int(explorer.sent * _DRAFTED_SHARE), _FEWEST_DRAFTED), _MOST_DRAFTED)
    chosen, left_out = explorer.finds.chosen(room, begun.probes, begun.warned, _is_drafted(file))
    taken = {str(each.name) for each in file.contents.sequences}
    with (
        serving.hiding_secrets(side),
        Crew().at_work(partial(crawl.player, spec, file, _checking), size) as hands,
        console.progress("Trying the draft") as advance,
    ):
        sequences, proved = Proof(begun.walker, begun.homes).sequences(
            hands, chosen, taken, advance
        )
    if not (goes_on or any(0 < status < 400 for each in proved for status in each.statuses)):
        failed = [f"{url}: {why}" for _, url, why in explorer.failed.values()]
        raise Red(
            "Exploring found no page that works, so no request was drafted. Write a request file "
            "with only a `serve` section (docroot, url, setup, services), and try again.\n  "
            + console.some(failed, 3)
        )
    sealed.save(memo, explorer.barren, key)
    stop = "--limit" if explorer.sent >= most else "--minutes" if has_more else ""
    reached = {*explorer.finds.probes(proved), *begun.probes}
    _tell(explorer, app, reached, stop, left_out, len(chosen) - len(proved))
    defaults = {"defaults": {"headers": dict(begun.walker.headers)}} if begun.walker.headers else {}
    return defaults | {"sequences": [*sequences, *_failed(explorer, file, taken)]}


def _app(spec: SiteSpec, probed: SiteSpec, sign_in: Sequence | None) -> App:
    def source(path: str) -> bytes | None:
        inside = in_tree(os.path.normpath(f"{APP}/{path}"))
        entry = spec.files.get(inside)
        return spec.store.read(inside, entry) if entry and entry.content else None

    @cache
    def served(path: str) -> bytes | None:
        name = unquote(path, errors="surrogateescape").replace("\0", "")
        found = source(f"{spec.serve.docroot}/{name}")
        return found if found is None or name.endswith((".js", ".php")) else b""

    password = (standing.password_in(sign_in) or "") if sign_in else None
    return App(spec.php.version, probe_map.of(probed), source, served, password)


def _seed(
    explorer: Explorer, file: RequestFile, homes: dict[str | None, tuple[str, object]]
) -> None:
    def add(kind: str, group: object, after: str | None, action: Action) -> None:
        explorer.frontier.add(kind, group, Place(after), [Trial(kind, Place(after), (action,))])

    for after, (home, _) in homes.items():
        add("link", home, after, link(home))
    for after in (*homes, None):
        add("link", "/", after, link("/"))
    add("link", UNKNOWN_PATH, None, link(UNKNOWN_PATH))
    for command in dict.fromkeys(each.run for each in file.requests if each.run):
        action = Action(RUN, command)
        may_be_a_console = not command.endswith(".php") or action.is_named("console")
        if "{{" not in command and (may_be_a_console or action.is_named("job")):
            add("link", command, None, action)


def _seed_routes(
    explorer: Explorer, docroot: str, visitors: list[str | None], routes: list[Route]
) -> None:
    for route in routes:
        path = quote(re.sub(r"\{\w+\}", "1", route.path), errors="surrogateescape")
        name = route.path + "index.php" * route.path.endswith("/")
        script = os.path.normpath(f"{docroot}/{name}")
        place = QUERY if route.method == "GET" else FORM
        fields = tuple(Field(place, name, kind="text") for name in route.fields)
        for after in visitors:
            action = Action(route.method, path, fields, is_form=route.method != "GET")
            explorer.frontier.route(Place(after), action, script)


def _is_drafted(file: RequestFile) -> Callable[[Find], bool]:
    def sent(after: str | None, request: Request) -> str:
        """Whatever its captures are called."""
        form = sorted(request.form or ())  # jsonnet sorts an object
        parts = after, request.run, request.method, request.path, form, request.files
        return PLACEHOLDER.sub("", repr(parts))

    known = {sent(each.after, request) for each in file.sequences for request in each.requests}
    return lambda find: all(
        sent(find.after, Request.model_validate(each)) in known
        for each in trails.drafted(find.trail)
    )


def _failed(explorer: Explorer, file: RequestFile, taken: set[str]) -> Iterator[DraftSequence]:
    """Linked pages that fail already are listed, so that the verdict counts them."""
    known = {each.path for each in file.contents.switched_off()}
    failed = [each for each in explorer.failed.values() if each[1] not in known][:_MOST_FAILED]
    for after in dict.fromkeys(after for after, _, _ in failed):
        taken.add(name := numbered("pages that fail on the old PHP", taken, " #"))
        sequence: DraftSequence = {"name": name, "found_by": f"{CRAWLED}: a link"}
        sequence |= {"after": after} if after else {}
        yield sequence | {
            "fresh": True,
            "requests": [{"path": url, "skip": why} for of, url, why in failed if of == after],
        }


def _tell(
    explorer: Explorer, app: App, reached: set[int], stop: str, left_out: int, unproved: int
) -> None:
    every = sum(len({n for p in file.probes for n in p.lines}) for file in app.probes.files)
    lines = len({*app.probes.lines(reached)})
    ended = f"{stop} stopped it" if stop else "Nothing more promised new lines"
    console.say(
        f"Explored with {count(explorer.sent, 'request')}. {ended}. "
        f"The request file now runs {lines:,} of the app's {count(every, 'line')}."
    )
    kinds, untried = assets.table("exploring")["kinds"], Counter[str]()
    for kind, number in explorer.agenda.untried().items():
        untried[kinds[kind]["says"]] += number
    if untried:
        listed = ", ".join(f"{says} ({number:,})" for says, number in untried.most_common())
        console.say(f"Left untried: {listed}.")
    if left_out:
        console.say(f"Left out {count(left_out, 'find')}, to keep the draft quick to replay.")
    if unproved:
        console.say(f"Left out {count(unproved, 'find')} that answered otherwise on a second run.")
    if stop or left_out:
        console.say("Run it again to go on from here, and add to this draft.")
