"""`replay:init --dump FILE`: the service that loads it."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline import assets, console
from pipeline.draft.survey import Survey
from pipeline.errors import HopgateError
from pipeline.requestfile import dumps

_OTHER_SETTINGS = (".env", ".env.local")


def drafted(
    survey: Survey, request_file: Path, here: Path, dump: Path | None, image: str | None
) -> dict[str, Any]:
    """What `serve` needs for it. `dump` is relative to `here`."""
    if dump is None:
        if image:
            raise HopgateError("--db-image names the server for a dump. Add --dump FILE.")
        return {}
    tables, path = assets.table("databases"), Path(os.path.normpath(here / dump))
    head = dumps.head(path)
    kind, fitting = _server(head)
    kind = "postgres" if re.search("postg", image or "") else kind
    service: dict[str, Any] = {"name": "db", "image": image or fitting}
    table = tables[kind]
    chosen, named = (re.search(table[key], head) for key in ("chosen_in_dump", "named_in_dump"))
    asked = list(_database_names(survey))
    if chosen:
        name = chosen[1]
        if asked and name not in asked:
            console.note(
                f'{path.name} fills the database "{name}", and the app seems to use "{asked[0]}". '
                "If so, dump that one database alone, without CREATE DATABASE."
            )
    else:
        name = named[1] if named and (named[1] in asked or not asked) else next(iter(asked), "app")
        service["env"] = {table["database_variables"][0]: name}
        if not (asked or named):
            service["$env"] = "a guess: set the name of the database that the app uses"
    service["load"] = [os.path.relpath(path, request_file.parent)]
    console.say(f'Database: {service["image"]} loads {path.name} as "{name}".')
    if request_file.exists():
        raise HopgateError(
            f"{request_file} exists, and is never overwritten. Add this to its serve.services, "
            f"and leave out --dump:\n  {json.dumps(service)}"
        )
    return {"services": [service]}


def _server(head: str) -> tuple[str, str]:
    """Its kind and its image. The table's last entry fits every dump."""
    every = assets.table("databases")["drafting"]["images"]
    each, found = next((each, found) for each in every if (found := re.search(each["found"], head)))
    return each["kind"], each["image"].format(*found.groups())


def _database_names(survey: Survey) -> Iterator[str]:
    """The likeliest first: from files of settings that are no samples, near the app's top."""
    table = assets.table("databases")["drafting"]
    texts = {name: text.decode(errors="replace") for name, text in survey.sources.items()}
    for path in filter(Path.is_file, map(survey.app.joinpath, _OTHER_SETTINGS)):
        texts[path.name] = path.read_text(errors="replace")

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        is_sample, is_settings = (
            re.search(table[k], name) for k in ("sample_files", "settings_files")
        )
        return name not in _OTHER_SETTINGS, bool(is_sample), not is_settings, name.count("/")

    for name in sorted(texts, key=rank)[: table["most_files"]]:
        code = re.sub(r"(?m)^\s*(?://|#|/?\*).*", "", texts[name])
        for pattern in table["database_names"]:
            yield from re.findall(pattern, code)
