"""`replay:init --crawl`: serves the old app, walks it, and tries the draft from a fresh start."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipeline import console, content
from pipeline.compare.canonical import is_text
from pipeline.draft.requests import CRAWLED, UNKNOWN_PATH, DraftRequest, DraftSequence, literal
from pipeline.errors import HopgateError, Red
from pipeline.explore import address
from pipeline.explore.crawl import Crawl, signs_in
from pipeline.explore.page import within_app
from pipeline.gate import serving
from pipeline.gate.side import Side
from pipeline.recording.model import Answer
from pipeline.replay.observer import Observer, Turn
from pipeline.replay.observers.calls import Calls
from pipeline.replay.observers.errors import Errors
from pipeline.replay.observers.source import LeakedSource
from pipeline.replay.session import Session
from pipeline.replay.soundness import Soundness
from pipeline.requestfile import load
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request, Sequence
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import Site, SiteSpec

_MOST_FROM_ROUTES = 100
_MOST_ADDRESSES = 5
OldSide = Callable[[RequestFile], Side]  # the old app, to be served as a draft says


class _Binaries(Observer):
    """No normalizer can steady a binary answer, so one that varies must not be drafted."""

    def __init__(self) -> None:
        self.digests: dict[str, set[int]] = defaultdict(set)

    def see(self, turn: Turn, answer: Answer) -> None:
        if not is_text(answer.body, content.media_type(answer.header("content-type"))):
            self.digests[answer.identity].add(hash(answer.body))


def _session(site: Site, request_file: RequestFile, binaries: _Binaries) -> Session:
    return Session(site, request_file, [LeakedSource(site), Errors(site), Calls(site), binaries])


def installed(old_side: OldSide, draft: RequestFile) -> SiteSpec:
    side = old_side(draft)
    side.install.run()
    return serving.installed(side)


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
    with serving.served(installed(old_side, draft)) as site:
        session = Session(site, draft, [])
        visitor = session.visitor("", None)
        return address.examined(
            lambda path: session.send(Request(path=literal(path), timeout=10), visitor),
            Origin.of(site.spec.serve),
        )


def crawl(
    old_side: OldSide,
    path: Path,
    data: dict[str, Any],
    stamps: dict[bytes, str],
    known: list[DraftRequest],
    options: Namespace,
    name: str,
) -> list[DraftSequence]:
    """`known` are the requests drafted from the app's routes."""
    request_file = load.check(path, data, stamps)
    sign_in = _sign_in(request_file, options.sequence)
    pages = [each["path"] for each in known if "skip" not in each and each["path"] != UNKNOWN_PATH]
    binaries = _Binaries()
    with serving.served(installed(old_side, request_file)) as site:
        session = _session(site, request_file, binaries)
        soundness, home = Soundness(request_file.contents), "/"
        for request, answer in session.replay():
            soundness.see(request, answer)
            if sign_in and answer.sequence == sign_in.name:
                home = _landing(answer, home, Origin.of(site.spec.serve))
        soundness.raise_problems()
        with console.progress("Crawling as a guest") as advance:
            walk = Crawl(site, session, name)
            sequences = walk.run("/", [UNKNOWN_PATH, *pages], options.limit, advance)
        if sign_in:
            with console.progress(f'Crawling on from "{sign_in.name}"') as advance:
                walk = Crawl(site, session, f"{name}, signed in", sign_in)
                sequences += walk.run(home, ["/", *pages], options.limit, advance)
    if unwalked := [each for each in known if "skip" in each][:_MOST_FROM_ROUTES]:
        sequences.append(
            {"name": f"{name}: routes that need values", "found_by": CRAWLED, "requests": unwalked}
        )
    drafted = data | {"sequences": [*data.get("sequences", []), *sequences]}
    _prove(old_side, load.check(path, drafted, stamps), sequences, binaries)
    return sequences


def _sign_in(request_file: RequestFile, name: str | None) -> Sequence | None:
    if name is None:
        return next(filter(signs_in, request_file.sequences), None)
    if found := next((each for each in request_file.sequences if each.name == name), None):
        return found
    names = console.some(f'"{each.name}"' for each in request_file.sequences) or "none"
    raise HopgateError(
        f'--sequence: {request_file.path} has no sequence "{name}". It has: {names}.'
    )


def _landing(answer: Answer, otherwise: str, origin: Origin) -> str:
    method, _, path = answer.request.partition(" ")
    if location := answer.header("location"):
        return within_app(path, location, origin) or otherwise
    return path if method == "GET" and "{{" not in path and otherwise != "/" else otherwise


def _prove(
    old_side: OldSide,
    request_file: RequestFile,
    sequences: list[DraftSequence],
    binaries: _Binaries,
) -> None:
    """Switches off what answers otherwise on a second run, so that the draft runs as it is."""
    drafted = {
        each["name"]: iter([request for request in each["requests"] if "skip" not in request])
        for each in sequences
    }
    working = 0
    with (
        serving.served(installed(old_side, request_file)) as site,
        console.progress("Trying the draft"),
    ):
        for _, answer in _session(site, request_file, binaries).replay():
            if answer.sequence in drafted:
                request = next(drafted[answer.sequence])
                working += 0 < answer.status < 400
                if answer.status != request["expect"]:
                    request["skip"] = (
                        f"it answered {request['expect']}, "
                        f"and {answer.failure or answer.status} on a second run"
                    )
                elif len(binaries.digests[answer.identity]) > 1:
                    request["skip"] = "its binary answer differs each time, as a captcha does"
    if not working:
        failed = [
            f"{r['path']}: {r['skip']}"
            for each in sequences[:1]
            for r in each["requests"]
            if "skip" in r
        ]
        raise Red(
            "The crawl found no page that works, so no request was drafted. Write a request file "
            "with only a `serve` section (docroot, url, setup, services), and crawl again.\n  "
            + console.some(failed, 3)
        )
