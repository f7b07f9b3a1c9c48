"""Where an app's sign-in may be: behind its links, among its files, or at a usual path."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterator
from urllib.parse import quote

from pipeline import assets, console
from pipeline.content import as_text, header
from pipeline.draft.requests import SIGNS_OUT
from pipeline.explore.signin_forms import Post, SignInPage, is_a
from pipeline.explore.traffic import Traffic, is_html
from pipeline.proxy.har import Entry
from pipeline.requestfile.spellings import decoded
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import SiteSpec

_MOST_PAGES, _MOST_FILES, _MOST_LINKS, _DEEPEST = 80, 30, 6, 3
_MOST_ALIKE = 3
_LEADS = re.compile(
    r"""(?i)(?:location(?:\.href)?\s*=|location\.(?:replace|assign)\(|<i?frame[^<>]{0,200}?src="""
    r"""|"(?:redirect\w*|location|url|next)"\s*:)\s*["']([^"'\s]+)["']|\d\s*;\s*url=['"]?([^"'\s>]+)"""
)
_SMALL_PAGE = 5000  # bytes. A larger one has more to do than to send the browser on


def asks_for_basic(entry: Entry) -> bool:
    return entry.status == 401 and "basic" in header(entry.headers, "www-authenticate").lower()


def leads(entry: Entry, origin: Origin) -> list[str]:
    """Where it sends a browser without a redirect: by a script, a refresh or a frame."""
    text = f"{header(entry.headers, 'refresh')} {as_text(entry.body[:_SMALL_PAGE])}"
    links = (decoded(each[1] or each[2], ["json", "html"]) for each in _LEADS.finditer(text))
    return list(filter(None, map(SignInPage(entry, origin).target, links)))[:_MOST_LINKS]


class Places:
    def __init__(self, spec: SiteSpec, origin: Origin) -> None:
        self._spec, self._origin = spec, origin
        self._forms: dict[object, dict[str, str]] = {}
        self._scripted: dict[bytes, str] = {}  # pages on which a script may draw the form
        self._without: dict[str, str] = {}

    def with_a_sign_in(self, guest: Callable[[], Traffic]) -> Iterator[tuple[str, Entry]]:
        """Each path that was asked for, and the page that it led to."""
        waiting = deque(["/", *self._files(), *assets.table("signin")["usual_paths"]])
        asked: set[str] = set()
        while waiting and len(asked) < _MOST_PAGES:
            if (path := waiting.popleft()) in asked or SIGNS_OUT.search(path):
                continue
            asked.add(path)
            entry = guest().get(path)[-1]
            page = SignInPage(entry, self._origin)
            boxes = page.boxes() if is_html(entry) else []
            if boxes or asks_for_basic(entry):
                if self._is_another(path, page, boxes[0].post if boxes else None):
                    yield path, entry
            else:
                self._without[path] = entry.flaw or str(entry.status)
                if entry.status == 200 and b"<script" in entry.body:
                    self._scripted.setdefault(entry.body, path)
            waiting.extendleft(reversed(self._links(page, entry)))

    def _is_another(self, path: str, page: SignInPage, post: Post | None) -> bool:
        """Many apps show one form on every page, and some have a second sign-in for their staff."""
        target = (post.path if post else page.path).partition("?")[0]
        target = target.replace("/index.php", "/").replace("//", "/")
        alike = self._forms.setdefault((post and post.password, posixpath.dirname(target)), {})
        return len(alike) < _MOST_ALIKE and alike.setdefault(target, path) == path

    def _links(self, page: SignInPage, entry: Entry) -> list[str]:
        links = [
            (path, f"{path} {text}")
            for path, text in page.links()
            if text or not re.search(r"\.(?!php|html?)\w{2,5}(?:\?|$)", path)
            if not is_a("other_forms", path)
        ]
        found = [path for kind in ("words", "guarded") for path, text in links if is_a(kind, text)]
        return [*leads(entry, self._origin), *dict.fromkeys(found)][:_MOST_LINKS]

    def _files(self) -> list[str]:
        """Those named like a sign-in, then the index of each folder that may be guarded."""
        root = in_tree(os.path.normpath(f"{APP}/{self._spec.serve.docroot}")) + b"/"
        table = assets.table("drafting")
        no_pages = {*table["foreign_folders"], *table["include_folders"]}
        ranked = []
        for file in (each[len(root) :] for each in self._spec.files if each.startswith(root)):
            *folders, name = as_text(file).split("/")
            if (
                len(folders) >= _DEEPEST
                or no_pages & {*folders}
                or is_a("other_forms", as_text(file))
            ):
                continue
            is_index = name in ("index.php", "index.html")
            path = "/" + quote(file.removesuffix(name.encode()) if is_index else file)
            if is_index or name.endswith((".php", ".html")):
                signs = [is_a("words", path), is_a("guarded", path) and (is_index or not folders)]
                signs.append(is_index and len(folders) == 1)
                ranked += [(signs.index(True), len(folders), path)] if any(signs) else []
        return [path for _, _, path in sorted(ranked)[:_MOST_FILES]]

    def for_a_browser(self) -> list[str]:
        scripted = sorted(self._scripted.values(), key=lambda path: not is_a("words", path))
        return [path for alike in self._forms.values() for path in alike.values()] + scripted

    def summary(self) -> list[str]:
        pages = [f"{path} ({status})" for path, status in self._without.items()]
        pages.sort(key=lambda each: each.endswith("(404)") and not each.startswith("/ "))
        return [f"No sign-in form is at {console.some(pages, 8)}."] if pages else []
