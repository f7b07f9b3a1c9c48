"""Whether the app needs Apache."""

import os
from collections.abc import Callable
from typing import Any

from pipeline import assets, console
from pipeline.draft.survey import Survey
from pipeline.errors import HopgateError
from pipeline.sandbox import htaccess

# A rule counts if it applies on any major version.
_VERSIONS = ("5.6", "7.4", "8.0")


def drafted(survey: Survey, require: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
    """The `serve` section. `require` raises when this machine cannot serve one."""
    serve = survey.serve()
    rules = _rules(survey)
    if not rules:
        return serve
    with_apache = {"server": "apache"} | serve
    if {"rewriterule", "fallbackresource"} & rules.get(htaccess.NAME, set()):
        with_apache.pop("front_controller", None)  # the rules say which requests it gets
    try:
        require(with_apache)
    except HopgateError as error:
        console.note(
            f"PHP's own server will serve the app, without the rules in {console.some(rules, 3)}. "
            f"Apache cannot be used: {error}"
        )
        return serve
    return with_apache


def _rules(survey: Survey) -> dict[str, set[str]]:
    """The kinds of rule in each .htaccess, by its path below the docroot."""
    docroot, foreign = survey.app / survey.docroot, assets.table("drafting")["foreign_folders"]
    found = {}
    for folder, folders, names in os.walk(docroot):
        folders[:] = sorted(
            name
            for name in folders
            if name not in foreign
            and name[0] != "."
            and not survey.skip(os.fsencode(os.path.relpath(f"{folder}/{name}", survey.app)))
        )
        path = os.path.join(folder, htaccess.NAME)
        if htaccess.NAME in names and os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                lines = list(htaccess.parsed(os.fsdecode(file.read(htaccess.LARGEST))))
            kinds = {name.lower() for php in _VERSIONS for name in htaccess.rules_on(lines, php)}
            if kinds:
                found[os.path.relpath(path, docroot)] = kinds
    return found
