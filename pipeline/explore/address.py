"""Finds the address that the app wants to have, from its redirects and links."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, urljoin, urlsplit

from pipeline.draft.requests import UNKNOWN_PATH
from pipeline.explore.page import Page, within_app
from pipeline.recording.model import Answer
from pipeline.requestfile.serve import plain_url
from pipeline.sandbox.origin import Origin

_MOST_REDIRECTS = 6
_MOST_HOSTS, _MOST_LINKS = 3, 5
Get = Callable[[str], Answer]


@dataclass(frozen=True)
class Finding:
    works: bool  # whether / leads to a page at the address that was tried
    better: str | None = None  # an address to try next


def examined(get: Get, origin: Origin) -> Finding:
    path = "/"
    for _ in range(_MOST_REDIRECTS):
        answer = get(path)
        if not (300 <= answer.status < 400 and answer.header("location")):
            works = 0 < answer.status < 400 or answer.status in (401, 403)
            return Finding(works, _linked(get, origin, Page(path, answer.body, origin)))
        try:
            target = urlsplit(urljoin(origin.url + path, answer.header("location")))
        except ValueError:
            break
        inside = within_app(path, target.geturl(), origin)
        if inside is None or (target.scheme == "https" and not origin.is_https):
            return Finding(False, _address(target))
        if inside == path and target.scheme != origin.scheme:
            return Finding(False, _address(target))
        path = inside
    return Finding(False)


def _address(url: SplitResult) -> str | None:
    """An app that only repeats the host that it was asked for gets a plain name."""
    host = "localhost" if url.hostname == Origin().name else url.netloc
    with suppress(ValueError):
        return plain_url(f"{url.scheme}://{host}")
    return None


def _linked(get: Get, origin: Origin, page: Page) -> str | None:
    """The host that the page links to with paths that the app itself serves."""
    paths: dict[str, dict[str, None]] = defaultdict(dict)
    has_own = False
    for url in page.destinations():
        if inside := within_app("/", url.geturl(), origin):
            has_own |= inside != "/"
        elif address := _address(url):
            paths[address][within_app("/", url.geturl(), Origin(address)) or "/"] = None
    unknown = get(UNKNOWN_PATH) if paths else None
    for address in sorted(paths, key=lambda each: -len(paths[each]))[:_MOST_HOSTS]:
        tried = [path for path in paths[address] if path != "/"][:_MOST_LINKS]
        served = sum(_is_a_page(get(path), unknown) for path in tried)
        # One link to another site's /about is no sign, on a page that has links of its own.
        if 2 * served > len(tried) and (served > 1 or not has_own):
            return address
    return None


def _is_a_page(answer: Answer, unknown: Answer | None) -> bool:
    def looks(each: Answer) -> object:
        return each.status, each.header("location").partition("?")[0], each.body

    return 0 < answer.status < 400 and (unknown is None or looks(answer) != looks(unknown))
