"""`replay:init`"""

import itertools
from argparse import Namespace
from pathlib import Path
from typing import Any

import tomli_w

from pipeline import assets, console, settings, userfile
from pipeline.console import count
from pipeline.draft import render, requests, routes
from pipeline.draft.requests import Draft
from pipeline.draft.routes import Route
from pipeline.draft.survey import Survey
from pipeline.errors import HopgateError
from pipeline.gate import composer
from pipeline.gate.project import Project
from pipeline.requestfile import plan
from pipeline.workspace import pin, tree

_GUESSED_PHP = "7.4"
_SETUP = (
    "add a `setup` command that makes the app's data, such as 'php replay/seed.php', "
    "if it needs one"
)
_COMMENT = (
    "Drafted by `hopgate replay:init`. Edit it freely.\nA `todo` stops the gate until it is "
    "done; a `skip` switches its part off."
)


def draft(project: Project, options: Namespace) -> None:
    named = plan.find(project.app, project.settings.file)
    exists = named is not None and named.exists()
    path = named or project.app / plan.NAMES[options.json]
    if exists and not (options.crawl or options.har):
        raise HopgateError(
            f"{path} exists, and is never overwritten. Add to it with --crawl or --har FILE."
        )
    survey = Survey(project.app, tree.excluding([], project.settings.exclude))
    if not survey.sources:
        raise HopgateError(f"{project.app} has no PHP file. Name the app with app=DIR.")
    browsed = _from_har(project, path, options) if options.har else []
    _write_settings(project, survey)
    if exists:
        crawled = _crawl(project, path, None, survey, options) if options.crawl else []
        for kind, sequences in (("crawl", crawled), ("har", browsed)):
            if sequences:
                _write(
                    _addition(path, kind),
                    {"sequences": sequences},
                    f"\nThese run after those of {path.name}.",
                )
        return
    data: dict[str, Any] = {"serve": survey.serve(), "normalize": survey.presets()}
    crawled = _crawl(project, path, data, survey, options) if options.crawl else []
    if not (options.crawl or options.har):
        data["requests"] = requests.from_routes(_routes(project, path, data, survey), "todo")
    data["serve"]["$setup" if options.crawl else "todo"] = _SETUP
    _write(path, data | ({"sequences": crawled + browsed} if crawled or browsed else {}))


def _addition(path: Path, kind: str) -> Path:
    # Named so that later ones sort, and so run, after earlier ones.
    names = (f"{path.stem}.{kind}{f'{n:02d}' if n > 1 else ''}.jsonnet" for n in itertools.count(1))
    return next(found for found in map(path.with_name, names) if not found.exists())


def _suffix(path: Path, kind: str) -> str:
    """Keeps the names of a second draft's sequences apart from the first's."""
    return _addition(path, kind).stem.rpartition(kind)[2].replace("0", " ", 1)


def _write(path: Path, data: dict[str, Any], more: str = "") -> None:
    userfile.replace(
        path,
        render.as_json(data)
        if path.suffix == ".json"
        else render.as_jsonnet(data, _COMMENT + more),
    )
    sequences = [{"requests": data.get("requests", [])}, *data.get("sequences", [])]
    every = [
        each | {"skip": each.get("skip") or part.get("skip")}
        for part in sequences
        for each in part["requests"]
    ]
    off, todos = (
        sum(bool(each.get(key)) for each in (*every, data.get("serve", {})))
        for key in ("skip", "todo")
    )
    notes = [f"{off} more switched off"] * bool(off) + [count(todos, "todo")] * bool(todos)
    console.say(f"Wrote {path}: {', '.join([count(len(every) - off, 'request'), *notes])}.")
    console.say(
        f"Next: {'do each todo and delete it, then ' if todos else ''}run `hopgate "
        "replay:learn`, then `hopgate`."
    )


def _write_settings(project: Project, survey: Survey) -> None:
    path, stated = project.app / settings.FILE, project.settings
    if path.exists():
        return
    pinned = pin.load(project.folder)
    known = (
        stated.from_
        or (pinned and pinned.php)
        or survey.php_version()
        or composer.stated_php(survey.manifest())
    )
    old = max(known or _GUESSED_PHP, settings.VERSIONS[1])
    data: dict[str, Any] = {
        "from": old,
        "hops": [v for v in assets.table("drafting")["hops"] if v > old],
    }
    data |= {
        "runtime": stated.runtime,
        "image": stated.image.get("*"),
        "extensions": survey.extensions(),
    }
    data["exclude"] = ["node_modules"] * (project.app / "node_modules").is_dir()
    guess = (
        ""
        if known == old
        else "# `from` is a guess: set it to the PHP that the app runs on today.\n"
    )
    userfile.replace(
        path, guess + tomli_w.dumps({key: value for key, value in data.items() if value})
    )
    project.settings = project.read_settings()
    console.say(
        f"Wrote {path}: from PHP {old}{' (a guess)' if guess else ''}, "
        f"hops to {', '.join(data['hops']) or 'none'}."
    )


def _from_har(project: Project, path: Path, options: Namespace) -> list[Draft]:
    from pipeline.draft import browsing
    from pipeline.proxy import har

    file = project.here / options.har
    sequence, dropped = browsing.sequence(
        har.read(file).entries, file.stem + _suffix(path, "har"), options.host
    )
    if dropped:
        console.say(
            f"Left out {dropped} of its entries: other hosts, images, fonts and what had failed."
        )
    return [sequence]


def _routes(project: Project, path: Path, data: dict[str, Any], survey: Survey) -> list[Route]:
    found = []
    if (project.app / "artisan").is_file() and (project.app / "vendor/autoload.php").is_file():
        from pipeline.gate import baseline
        from pipeline.replay import site
        from pipeline.requestfile import load

        why = "it listed nothing"
        try:
            project.stand_in(load.check(path, data, {}))
            with site.opened(baseline.old_side(project).start()) as box:
                found = routes.from_artisan(box.run("php artisan route:list --json").output)
        except HopgateError as error:
            why = str(error)
        if not found:
            console.note(f"Reading routes/ in place of `artisan route:list`: {why}")
    return found or survey.routes(data.get("serve", {}).get("docroot", "."))


def _crawl(
    project: Project, path: Path, data: dict[str, Any] | None, survey: Survey, options: Namespace
) -> list[Draft]:
    from pipeline.gate import crawling
    from pipeline.requestfile import load

    marks: dict[bytes, str] = {}
    if data is None:
        data, marks = load.read(path)
    load.check(path, data, marks)
    known = requests.from_routes(_routes(project, path, data, survey), "skip")
    names = {each.get("name") for each in data.get("sequences", [])}
    suffixes = (f" {n}" if n > 1 else "" for n in itertools.count(1))
    suffix = next(each for each in suffixes if requests.CRAWLED + each not in names)
    return crawling.crawl(project, path, data, marks, known, options, suffix)
