"""hopgate's own image: php/Dockerfile on the official PHP image."""

from collections.abc import Sequence
from typing import Any

from pipeline import assets, console
from pipeline.errors import Unavailable
from pipeline.runtime import engine
from pipeline.settings import Settings
from pipeline.workspace.sealed import digest
from pipeline.workspace.store import Store

_ALWAYS = ("opcache",)


def steps(extensions: Sequence[str], version: str) -> str:
    """One line an extension, as php/install-extensions.sh reads them."""
    lines = []
    for name in sorted({*extensions, *_ALWAYS}):
        how: dict[str, str] = {}
        for variant in assets.table("extensions").get(name, []):
            if version >= variant.get("since", "0"):
                how = variant
        lines.append("|".join([name, *(how.get(key, "") for key in ("apt", "configure", "pecl"))]))
    return "".join(f"{line}\n" for line in lines)


def built(
    api: Any,
    store: Store,
    settings: Settings,
    extensions: Sequence[str],
    version: str,
    passive: bool,
) -> str:
    """The image's name, which holds a stamp of the recipe. Builds it if the engine lacks it."""
    context = {
        name: (assets.PHP / name).read_bytes() for name in ("Dockerfile", "install-extensions.sh")
    }
    context["extensions.txt"] = steps(extensions, version).encode()
    # Composer 2.3 needs PHP 7.2.5; 2.2 is the long-term line for what is older.
    composer = "2" if version >= "7.3" else "2.2"
    bases = {
        "BASE": settings.base_image.replace("{php}", version),
        "COMPOSER_BASE": settings.composer_image.replace("{composer}", composer),
    }
    name = f"hopgate-php:{version}-{digest(context, bases)[:12]}"
    if api.images(name, quiet=True):
        return name
    if passive:
        raise Unavailable(f"the image {name} has not been built yet")
    for base in bases.values():
        engine.image(api, base, passive)
    files = {path.encode(): store.put([content]) for path, content in context.items()}
    log = ""
    with console.progress(f"Building {name}, once"):
        for event in api.build(
            fileobj=engine.archive(files, store),
            custom_context=True,
            tag=name,
            buildargs=bases,
            rm=True,
            forcerm=True,
            decode=True,
        ):
            log += event.get("stream", "")
            if "error" in event:
                raise Unavailable(
                    f"the image for PHP {version} did not build. Correct `extensions` in "
                    "hopgate.toml, or name an image of your own with `image`"
                    + console.quoted((log + event["error"]).encode())
                )
    return name
