"""Serves the old app as a draft says, and finds the address that it wants."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pipeline import console
from pipeline.draft.requests import literal
from pipeline.errors import HopgateError
from pipeline.explore import address
from pipeline.gate import serving
from pipeline.gate.side import Side
from pipeline.replay.observer import Observer
from pipeline.replay.player import Player
from pipeline.requestfile import load
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import Site, SiteSpec

_MOST_ADDRESSES = 5
OldSide = Callable[[RequestFile], Side]  # the old app, to be served as a draft says


def installed(old_side: OldSide, draft: RequestFile) -> SiteSpec:
    side = old_side(draft)
    side.install.run()
    return serving.installed(side)


def player(
    spec: SiteSpec, draft: RequestFile, observers: Callable[[Site], list[Observer]] = lambda _: []
) -> Player:
    return Player(partial(serving.served, spec), draft, observers)


def require_runtime(old_side: OldSide, path: Path, serve: dict[str, Any]) -> None:
    """Raises unless this machine can serve the app so. It builds no image to find out."""
    side = old_side(load.check(path, {"serve": serve}, {}))
    side.machine.runtime()
    if side.settings.image:
        side.php()


def draft_url(old_side: OldSide, path: Path, serve: dict[str, Any]) -> None:
    if url := _wanted_url(old_side, path, serve):
        serve["url"] = url
        console.say(f"The app wants the address {url}.")


def require_url(old_side: OldSide, path: Path, serve: dict[str, Any]) -> None:
    """For a request file that exists, and so is not changed."""
    if not serve.get("url") and (url := _wanted_url(old_side, path, serve)):
        raise HopgateError(
            f'The app wants another address. Add url: "{url}" to `serve` in {path.name}, and '
            f'crawl again. To crawl it as it is served now, add url: "{Origin().url}".'
        )


def _wanted_url(old_side: OldSide, path: Path, serve: dict[str, Any]) -> str | None:
    """An address counts only if the app then shows a page, as a redirect may leave the app."""
    found = url = None
    tried: set[str | None] = set()
    while url not in tried and len(tried) < _MOST_ADDRESSES:
        tried.add(url)
        finding = _examined(old_side, load.check(path, {"serve": serve | {"url": url}}, {}))
        found, url = url if finding.works else found, finding.better
    return found


def _examined(old_side: OldSide, draft: RequestFile) -> address.Finding:
    with player(installed(old_side, draft), draft) as playing:
        visitor = playing.start("", None)
        return address.examined(
            lambda path: playing.send(Request(path=literal(path), timeout=10), visitor),
            Origin.of(draft.contents.serve),
        )
