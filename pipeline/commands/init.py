"""`replay:init`"""

import itertools
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pipeline import atomic, console
from pipeline.commands import crawl, exploring, settings_draft, sign_in
from pipeline.commands.crawl import OldSide
from pipeline.commands.trials import Trials
from pipeline.console import count
from pipeline.draft import browsing, database, render, requests, routes, server
from pipeline.draft.requests import DraftSequence
from pipeline.draft.routes import Route
from pipeline.draft.survey import Survey
from pipeline.errors import HopgateError
from pipeline.gate.run import Folders
from pipeline.proxy import har
from pipeline.requestfile import load, outline
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import opened
from pipeline.settings import Settings
from pipeline.unchecked import objects, table
from pipeline.workspace import tree

_SETUP = (
    "add a `setup` command that makes the app's data, such as 'php replay/seed.php', "
    "if it needs one"
)
_COMMENT = (
    "Drafted by `hopgate replay:init`. Edit it freely.\nA `todo` stops the gate until it is "
    "done; a `skip` switches its part off."
)


def draft(
    folders: Folders, stated: Settings, old_side: OldSide, here: Path, options: Namespace
) -> None:
    named = outline.find(folders.app, stated.file)
    exists = named is not None and named.exists()
    path = named or folders.app / outline.NAMES[options.json]
    who = sign_in.credentials(options)
    if exists and not (options.crawl or options.har or who):
        raise HopgateError(
            f"{path} exists, and is never overwritten. Add to it with --crawl, --har FILE "
            "or --password WORD."
        )
    survey = Survey(folders.app, tree.excluding([], stated.exclude))
    if not survey.sources:
        raise HopgateError(f"{folders.app} has no PHP file. Name the app with app=DIR.")
    served = database.drafted(survey, path, here, options.dump, options.db_image)
    recorded = har.read(here / options.har).entries if options.har else []
    settings_draft.write(folders, stated, survey)
    if exists:
        written, stamps = load.read(path)
        browsed = _from_har(recorded, path, table(written).get("serve"), options)
        if who:
            load.check(path, written, stamps)
            crawl.require_url(old_side, path, written.get("serve", {}))
            signed_in = sign_in.drafted(Trials(old_side, path, written, stamps, survey), who)
            add(path, "signin", signed_in, is_last=not (options.crawl or browsed))
            options.sequence = options.sequence or signed_in["name"]
        crawled = _crawl(old_side, path, None, survey, options) if options.crawl else {}
        order = f"\nThese run after those of {path.name}."
        for kind, more in (("crawl", crawled), ("har", {"sequences": browsed})):
            if more.get("sequences"):
                _write(_addition(path, kind), more, order)
            elif more and kind == "crawl":
                console.say(f"Found nothing that {path.name} and its drafts lack.")
        return
    serve = server.drafted(survey, partial(crawl.require_runtime, old_side, path))
    data: dict[str, Any] = {"serve": serve | served}
    if options.crawl or who:
        crawl.draft_url(old_side, path, data["serve"])
        data["defaults"] = {"headers": exploring.browser_headers(data)}
    browsed = _from_har(recorded, path, data["serve"], options)
    if who:
        data["sequences"] = [sign_in.drafted(Trials(old_side, path, data, {}, survey), who)]
    found = _crawl(old_side, path, data, survey, options)["sequences"] if options.crawl else []
    if not (options.crawl or options.har or who):
        data["requests"] = requests.from_routes(_routes(old_side, path, data, survey))
        trials = Trials(old_side, path, {"serve": data["serve"]}, {}, survey)
        found = trials.scripts(requests.SCRIPTS)
    data["serve"]["$setup" if options.crawl or who else "todo"] = _SETUP
    sequences = [*data.get("sequences", []), *found, *browsed]
    _write(path, data | ({"sequences": sequences} if sequences else {}))


def add(path: Path, kind: str, sequence: DraftSequence, is_last: bool = True) -> None:
    """Puts it in a new file beside the request file, under a name that is not taken."""
    sequence["name"] = _unused(sequence["name"], path)
    _write(_addition(path, kind), {"sequences": [sequence]}, f"\nIt adds to {path.name}.", is_last)


def _addition(path: Path, kind: str) -> Path:
    # Named so that later ones sort, and so run, after earlier ones.
    names = (f"{path.stem}.{kind}{f'{n:02d}' if n > 1 else ''}.jsonnet" for n in itertools.count(1))
    return next(found for found in map(path.with_name, names) if not found.exists())


def _unused(name: str, path: Path) -> str:
    """Keeps the names of a second draft's sequences apart from the first's."""
    taken = objects(load.read(path)[0], "sequences") if path.exists() else []
    return requests.numbered(name, {str(each.get("name")) for each in taken}, " ")


def _write(path: Path, data: dict[str, Any], more: str = "", is_last: bool = True) -> None:
    is_json = path.suffix == ".json"
    text = render.as_json(data) if is_json else render.as_jsonnet(data, _COMMENT + more)
    atomic.write(path, text)
    sequences = [{"requests": data.get("requests", [])}, *data.get("sequences", [])]
    every = [(part, each) for part in sequences for each in part["requests"]]
    off = sum("skip" in part or "skip" in each for part, each in every)
    todos = sum("todo" in each for _, each in every) + ("todo" in data.get("serve", {}))
    notes = [count(len(every) - off, "request")]
    notes += [f"{off} more switched off"] if off else []
    notes += [count(todos, "todo")] if todos else []
    console.say(f"Wrote {path}: {', '.join(notes)}.")
    first = "do each todo and delete it, then " if todos else ""
    if is_last:
        console.say(f"Next: {first}run `hopgate replay:learn`, then `hopgate`.")


def _from_har(
    entries: list[har.Entry], path: Path, serve: object, options: Namespace
) -> list[DraftSequence]:
    if not options.har:
        return []
    origin = Origin.of(
        load.check(path, {"serve": {"url": table(serve).get("url")}}, {}).contents.serve
    )
    found = browsing.requests(entries, options.host, origin)
    if dropped := len(entries) - len(found):
        console.say(f"Left out {dropped} of its entries: other hosts, images, fonts and failures.")
    return [{"name": _unused(options.har.stem, path), "requests": found}]


def _routes(old_side: OldSide, path: Path, data: dict[str, Any], survey: Survey) -> list[Route]:
    found = []
    if (survey.app / "artisan").is_file() and (survey.app / "vendor/autoload.php").is_file():
        why = "it listed nothing"
        try:
            with opened(crawl.installed(old_side, load.check(path, data, {}))) as site:
                found = routes.from_artisan(site.run("php artisan route:list --json").output)
        except HopgateError as error:
            why = str(error)
        if not found:
            console.note(f"Reading routes/ in place of `artisan route:list`: {why}")
    origin = "`artisan route:list`"
    if not found:
        origin, found = survey.routes(data.get("serve", {}).get("docroot", "."))
    console.say(f"Found {count(len(found), 'route')} in {origin}.")
    return found


def _crawl(
    old_side: OldSide, path: Path, data: dict[str, Any] | None, survey: Survey, options: Namespace
) -> dict[str, Any]:
    """The new sequences, and the `defaults` that they need beyond those of the request file."""
    stamps: dict[bytes, str] = {}
    if data is None:
        data, stamps = load.read(path)
        load.check(path, data, stamps)
        crawl.require_url(old_side, path, data.get("serve", {}))
    load.check(path, data, stamps)
    known = _routes(old_side, path, data, survey)
    trials = Trials(old_side, path, data, stamps, survey)

    def attempt(hear: Callable[[str], None]) -> dict[str, Any]:
        scripts = trials.scripts(_unused(requests.SCRIPTS, path))
        hear("\n".join(each.get("skip", "") for part in scripts for each in part["requests"]))
        whole = data | {"sequences": [*data.get("sequences", []), *scripts]}
        found = exploring.explore(old_side, load.check(path, whole, stamps), known, options, hear)
        return found | {"sequences": [*found["sequences"], *scripts]}

    return trials.with_extensions(attempt)
