"""All that an answer lets a user do next."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from pipeline import assets
from pipeline.explore import javascript
from pipeline.explore.action import FORM, HEADER, QUERY, VARYING, Action, Field, given, link
from pipeline.explore.clicks import Click, matching, submitted
from pipeline.explore.javascript import Handler
from pipeline.explore.page import Form, Page, within_app
from pipeline.recording.model import Answer
from pipeline.sandbox.origin import Origin

_MOST_ELEMENTS = 25  # of one kind, on one page
_DIALOG = " "  # the mark of a part of a page, whose forms are handled by where it is put
_MARKS = re.compile(r"""\b(?:class|id)=(?:"([^"]*)"|'([^']*)'|([\w-]+))""")
_URL = re.compile(
    r"(?:https?://[\w.:-]+)?(?:[\w./-]*\.php\b|[\w./-]*\?\w+=|/[A-Za-z][\w-]*(?:/|$))[^\s<>\"']*"
)
_QUOTED = re.compile(r"""["']([^\s"'<>]{3,400})["'](?!\s*\+)""")
_URL_ATTRIBUTE = re.compile(
    r"""\s((?:data|hx)-[\w-]+)=["']?(?:[\w./:-]*(?:\.php|\?\w+=)|/[A-Za-z]|[{\[])"""
)
_INLINE = ("onclick", "onchange", "onsubmit", "href")
_HAS_INLINE = "[onclick], [onchange], [onsubmit], a[href^='javascript:']"
_TOKEN_HEADER = re.compile(r"""(?i)["'](X-[CX]SRF-?Token)["']""")
_REFRESH = re.compile(r"""(?i)http-equiv=["']?refresh[^>]*url=['"]?([^"'>\s]+)""")


@lru_cache(maxsize=500)
def _handlers(script: str) -> tuple[Handler, ...]:
    return tuple(javascript.handlers(script))


class Offers:
    """It remembers the scripts that it has read, as a dialog comes without its page's."""

    def __init__(self, origin: Origin, static: Callable[[str], bytes | None]) -> None:
        self._origin, self._static = origin, static
        self._read: set[object] = set()
        self._by_mark: dict[str, list[Handler]] = defaultdict(list)  # by a class or an id
        self._by_name: dict[str, Handler] = {}
        self._unbound: list[Handler] = []
        self._token_header = "X-CSRF-TOKEN"
        self._token: Field | None = None  # the page's, for all that its scripts send
        self._relatives: set[object] = set()

    def of(
        self, action: Action, url: str, base: str, answer: Answer, path: int
    ) -> tuple[list[Action], str]:
        """Also the address that links start from, which a dialog takes from `base`, its page.

        `path` is the same for answers that ran the same code.
        """
        kind, body = answer.header("content-type"), answer.body
        found: list[Action] = []
        location = answer.header("location") or answer.header("refresh").partition("=")[2]
        if target := location and within_app(url, location, self._origin):
            found.append(link(target))
        if "javascript" in kind:
            self._learn(action.identity, body)
        elif "html" in kind or "json" in kind or "xml" in kind:
            texts = _texts_in_json(body)
            if texts:
                body = "\n".join(each for each in texts if "<" in each).encode()
            is_part = action.is_scripted and b"<html" not in body[:1000].lower()
            page = Page(base if is_part else url, body, self._origin)
            found += self._addresses(page, texts)
            found += self._on(page, action, is_part, path)
            base = page.base
        return found, base

    def _learn(self, name: str, source: bytes) -> None:
        if name in self._read or re.search(assets.table("exploring")["names"]["library"], name):
            return
        self._read.add(name)
        self._note(source.decode(errors="replace"))

    def _note(self, script: str) -> None:
        if header := _TOKEN_HEADER.search(script):
            self._token_header = header[1]
        for each in _handlers(script):
            if (key := (each.selector, each.function, each.calls)) in self._read:
                continue
            self._read.add(key)
            self._unbound.append(each)
            if each.function:
                self._by_name[each.function] = each
            for part in each.selector.split(","):
                marks = re.findall(r"[.#]([\w-]+)", part)
                self._by_mark[marks[-1] if marks else ""].append(each)
                if part.split()[-1:] == ["form"]:
                    self._by_mark[_DIALOG].append(replace(each, selector="form"))

    def _on(self, page: Page, action: Action, is_part: bool, path: int) -> Iterator[Action]:
        yield from self._links(page, path)
        inline = "\n".join(node.text() for node in page.html.css("script:not([src])"))
        for handler in _handlers(inline):
            if handler.function:  # pages give one name to different functions
                self._by_name[handler.function] = handler
        self._note(inline)
        yield from self._addresses(page, _QUOTED.findall(inline.replace("\\/", "/")))
        yield from self._addresses(page, map(html.unescape, _REFRESH.findall(page.text)))
        scripted: list[Form] = []
        meta = page.html.css_first("meta[name*=csrf][content], meta[name*=xsrf][content]")
        token = meta and Field(
            HEADER, self._token_header, meta.attributes["content"] or "", VARYING
        )
        for each in (*self._clicks(page, action, inline, scripted), *self._data(page, scripted)):
            yield each.plus([token]) if token and each.method != "GET" else each
        for form in page.forms():
            if (form.attributes.get("action") or "#")[0] != "#" or not (
                form in scripted or is_part
            ):
                target = form.action if form.method == "POST" else form.action.partition("?")[0]
                yield submitted(form, link(target), form.method)

    def _links(self, page: Page, path: int) -> Iterator[Action]:
        references = list(dict.fromkeys(page.references()))
        # Where every unknown path gets one page, its relative links would breed paths for ever.
        relative = tuple(each for _, each in references if re.match(r"[\w.-]+/", each))
        folder = page.base.partition("?")[0].rpartition("/")[0]
        is_an_echo = (path, relative) in self._relatives and (path, folder) not in self._relatives
        if not is_an_echo:
            self._relatives |= {(path, relative), (path, folder)}
        for tag, reference in references:
            if reference[:1] == "#" or (is_an_echo and reference in relative):
                continue
            if target := page.target(reference):
                found = link(target, tag in ("img", "iframe"))
                is_a_file = tag == "script" and found.path.endswith(".js")
                if is_a_file and (script := self._static(found.path)):
                    self._learn(found.path, script)
                yield found

    def _addresses(self, page: Page, texts: Iterator[str] | list[str]) -> Iterator[Action]:
        for text in islice(filter(_URL.fullmatch, texts), 100):
            if target := page.target(text):
                yield link(target)

    def _clicks(
        self, page: Page, action: Action, inline: str, scripted: list[Form]
    ) -> Iterator[Action]:
        known = javascript.variables(inline[:20_000])
        marks = {"", *" ".join(map("".join, set(_MARKS.findall(page.text)))).split()}
        marks |= {_DIALOG} if action.is_scripted else set()
        bound = {id(h): h for mark in self._by_mark if mark in marks for h in self._by_mark[mark]}
        clicks = [
            Click(page, action, handler, element, known)
            for handler in bound.values()
            if handler.selector
            for element in _some(matching(page, handler.selector))
        ]
        for element in _some(page.html.css(_HAS_INLINE), 4 * _MOST_ELEMENTS):
            code = ";".join(element.attributes.get(name) or "" for name in _INLINE)
            clicks += [Click(page, action, each, element, known) for each in _handlers(code)]
            for call in re.finditer(r"([\w$]+)\s*\(", code):
                if handler := self._by_name.get(call[1]):
                    arguments = javascript.split(code, ",", call.end())
                    stated = known | dict(zip(handler.parameters, arguments, strict=False))
                    clicks.append(Click(page, action, handler, element, stated))
        # What no element starts is sent as the script loads, or by a way that is not read here.
        unbound, self._unbound = self._unbound, []
        clicks += [Click(page, action, each, None, known) for each in unbound if not each.selector]
        for click in clicks:
            yield from click.actions()
            scripted += filter(None, [click.form])

    def _data(self, page: Page, scripted: list[Form]) -> Iterator[Action]:
        """An element whose attribute names a page. Its other attributes say what to send."""
        names = dict.fromkeys(name.lower() for name in _URL_ATTRIBUTE.findall(page.text))
        for name in (*names, "href"):
            selector = "a[href][data-method]" if name == "href" else f"[{name}]"
            for element in _some(matching(page, selector), 4 * _MOST_ELEMENTS):
                text = element.attributes.get(name) or ""
                if text[:1] in "{[":
                    yield from self._addresses(page, _texts_in_json(text.encode()))
                elif _URL.fullmatch(text) and (target := page.target(text)):
                    yield self._from_attributes(page, element, name, link(target), scripted)

    def _from_attributes(
        self, page: Page, element: LexborNode, name: str, target: Action, scripted: list[Form]
    ) -> Action:
        data = {
            key.removeprefix("data-"): value or ""
            for key, value in element.attributes.items()
            if key.startswith("data-") and key != name
        }
        verb = (data.pop("method", "") or name.rpartition("-")[2]).upper()
        is_stated = verb in ("GET", "POST", "PUT", "PATCH", "DELETE")
        if element.tag == "body" or (target.fields and not is_stated):
            return replace(target, is_scripted=True)
        named = (form for form in page.forms() if form.attributes.get("id") in data.values())
        form = next(named, None) or (page.form_around(element) if element.tag == "form" else None)
        source = self._static(target.path) or b""
        reads_a_query = b"$_GET" in source and b"$_POST" not in source
        method = verb if is_stated else "POST" if (data or form) and not reads_a_query else "GET"
        action = replace(target, method=method, is_scripted=True)
        if form:
            scripted.append(form)
            return submitted(form, action, method)
        # A browser gives an attribute's name in lower case, and so the script sends it.
        place = QUERY if method == "GET" else FORM
        return action.plus(given(place, key, value) for key, value in data.items())


def _some(elements: list[LexborNode], most: int = _MOST_ELEMENTS) -> list[LexborNode]:
    """What was made last is often listed last."""
    return elements if len(elements) <= most else [*elements[: most - 5], *elements[-5:]]


def _texts_in_json(body: bytes) -> list[str]:
    if body.lstrip()[:1] not in (b"{", b"["):
        return []
    with suppress(ValueError):
        strings = re.findall(r'"(?:[^"\\]|\\.)*"', body[: 1 << 18].decode(errors="replace"))
        return [json.loads(each) for each in strings]
    return []
