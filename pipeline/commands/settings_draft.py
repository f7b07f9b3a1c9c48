"""What `replay:init` writes into hopgate.toml. The user's own lines and comments stay."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from pipeline import assets, atomic, console, settings, userfile
from pipeline.composer.manifest import stated_php
from pipeline.draft.survey import Survey
from pipeline.errors import Unavailable
from pipeline.gate.run import Folders
from pipeline.runtime import engine
from pipeline.runtime.conda import Forge
from pipeline.settings import Settings
from pipeline.workspace import pin

_GUESSED_PHP = "7.4"
_GUESS = "# `from` is a guess: set it to the PHP that the app runs on today.\n"


def write(folders: Folders, stated: Settings, survey: Survey) -> None:
    """`stated` includes the words of the command line, which the next command will not have."""
    path, pinned = folders.app / settings.FILE, pin.load(folders.state)
    exists = path.exists()
    written = settings.read(path) if exists else Settings()
    known = (
        stated.from_
        or (pinned and pinned.php)
        or survey.php_version()
        or stated_php(survey.manifest())
    )
    old = max(known or _GUESSED_PHP, settings.VERSIONS[1])
    has_hops = exists and "hops" in userfile.read_toml(path)
    hops = [hop.php for hop in written.hops] if has_hops else _hops(stated, old)
    is_told = exists and not stated.from_ and (pinned or stated_php(survey.manifest()))
    data = {
        "from": not is_told and stated.from_ != written.from_ and stated.from_,
        "hops": not has_hops and hops,
        "runtime": stated.runtime != written.runtime and stated.runtime,
        "image": stated.image != written.image and stated.image.get("*"),
        "exclude": not exists and survey.node_modules,
    }
    is_guess = False
    if not (is_told or written.from_):
        data["from"], is_guess = old, known != old
    if changes := {key: value for key, value in data.items() if value}:
        put(path, changes, _GUESS * is_guess)
        console.say(
            f"{'Updated' if exists else 'Wrote'} {path}: from PHP {old}{' (a guess)' * is_guess}, "
            f"hops to {', '.join(hops) or 'none'}."
        )


def put(path: Path, changes: Mapping[str, Any], comment: str = "") -> None:
    text = userfile.read_text(path) if path.exists() else ""
    document = tomlkit.parse(text)
    document.update(changes)
    atomic.write(path, comment + tomlkit.dumps(document))


def _hops(stated: Settings, old: str) -> list[str]:
    """The later versions that can be served here."""
    usual = [version for version in assets.table("drafting")["hops"] if version > old]
    if stated.image and stated.runtime != "native":
        return _with_images(stated, old, usual)
    if stated.runtime == "docker":
        return usual  # hopgate builds their images
    if stated.runtime == "native":
        try:
            usual = list(filter(Forge().has_php, usual))
        except Unavailable as error:
            console.note(str(error))
    return sorted({*usual, *(version for version in stated.php if version > old)})


def _with_images(stated: Settings, old: str, usual: list[str]) -> list[str]:
    later = [version for version in settings.VERSIONS if version > old]
    named = [version for version in later if version in stated.image]
    pattern = stated.image.get("*")
    if pattern is None:
        return named or usual
    if "{php}" not in pattern:
        if not named:
            console.note(f"{pattern} is one PHP. For hops, put {{php}} where its version stands.")
        return named
    try:
        api = engine.connect()
        with engine.translated():
            local = [v for v in later if engine.local_image(api, pattern.replace("{php}", v))]
    except Unavailable as error:
        console.note(f"The images could not be listed: {error}.")
        local = []
    if not (local or named):
        names = console.some(pattern.replace("{php}", version) for version in usual)
        console.note(f"No image of a later PHP is here, so the hops will pull {names}.")
    return sorted({*local, *named}) or usual
