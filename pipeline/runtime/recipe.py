"""hopgate's own image: php/Dockerfile on the official PHP image."""

import re
from collections.abc import Sequence
from typing import Any

from pipeline import assets, console
from pipeline.errors import Unavailable
from pipeline.runtime import engine, extensions
from pipeline.settings import Settings
from pipeline.workspace.sealed import digest
from pipeline.workspace.store import Store

_ALWAYS = ("opcache",)
_BUILT_ON = "hopgate.built-on"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FAILED = re.compile(r"hopgate could not add (\S+)")
_WAYS_OUT = "Name an image of your own with `image`"


def steps(wanted: Sequence[str], version: str) -> str:
    """One line an extension, as php/install-extensions.sh reads them."""
    lines = []
    for name in extensions.existing_in(version, {*wanted, *_ALWAYS}):
        how = extensions.how_to_get(name, version)
        if why := how.get("refused"):
            raise Unavailable(f"PHP {version} cannot have the extension {name}: {why}. {_WAYS_OUT}")
        lines.append("|".join([name, *(how.get(key, "") for key in ("apt", "configure", "pecl"))]))
    return "".join(f"{line}\n" for line in lines)


def built(
    api: Any, store: Store, settings: Settings, wanted: Sequence[str], version: str, passive: bool
) -> str:
    """The image's name, which holds a stamp of the recipe. Builds it if need be."""
    context = {
        name: (assets.PHP / name).read_bytes() for name in ("Dockerfile", "install-extensions.sh")
    }
    context["extensions.txt"] = steps(wanted, version).encode()
    # Composer 2.3 needs PHP 7.2.5; 2.2 is the long-term line for what is older.
    composer = "2" if version >= "7.3" else "2.2"
    bases = {
        "BASE": settings.base_image.replace("{php}", version),
        "COMPOSER_BASE": settings.composer_image.replace("{composer}", composer),
    }
    name = f"hopgate-php:{version}-{digest(context, bases)[:12]}"
    found, base = (engine.local_image(api, each) for each in (name, bases["BASE"]))
    if found and (base is None or base["Id"] == found["Config"]["Labels"].get(_BUILT_ON)):
        return name
    if passive:
        raise Unavailable(f"the image {name} has not been built yet")
    base_id, _ = (engine.image(api, each, passive)["Id"] for each in bases.values())
    files = {path.encode(): store.put([content]) for path, content in context.items()}
    # The client would ask every credential helper and send all that they hold. Both base images
    # are here by now, so the build needs no registry.
    api._set_auth_headers = lambda _: None
    log = ""
    with console.progress(f"Building {name}, once"):
        for event in api.build(
            fileobj=engine.archive(files, store),
            custom_context=True,
            tag=name,
            buildargs=bases,
            labels={_BUILT_ON: base_id},
            rm=True,
            forcerm=True,
            decode=True,
        ):
            log += event.get("stream", "")
            if why := engine.failure(event):
                raise _failure(version, _COLOUR.sub("", log), why)
    return name


def _failure(version: str, log: str, why: str) -> Unavailable:
    if found := _FAILED.search(log):
        what, log = f"the extension {found[1]} did not build", log[: found.start()]
    else:
        what, log = "the image did not build", log + why
    return Unavailable(f"{what} for PHP {version}. {_WAYS_OUT}{console.quoted(log.encode())}")
