"""The links and forms of an HTML page."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pipeline.explore import values
from pipeline.explore.action import BUTTON, CHECKBOX, FILE, FORM, HIDDEN, SELECT, Field, given
from pipeline.requestfile.serve import USUAL_PORTS
from pipeline.sandbox.origin import Origin

_LINKS = {
    "a": "href",
    "area": "href",
    "link": "href",
    "script": "src",
    "iframe": "src",
    "frame": "src",
    "img": "src",
}
_ANY_LINK = ", ".join(f"{tag}[{name}]" for tag, name in _LINKS.items())
# A browser gives a form all that stands before its end tag, even where a table cuts it short.
_FORM = re.compile(r"(?is)<form[\s>].*?(?:</form\s*>|\Z)")
_HINTS = ("placeholder", "data-date-format", "data-format", "title", "accept")
Attributes = Mapping[str, str | None]


@dataclass(frozen=True)
class Form:
    method: str
    action: str
    controls: tuple[Field, ...]
    attributes: Attributes

    @property
    def fields(self) -> list[tuple[str, str]]:
        """What it sends as it stands."""
        return [(c.name, c.value) for c in self.controls if c.is_sent and c.kind != FILE]

    @property
    def hidden(self) -> list[str]:
        return [each.name for each in self.controls if each.kind in (HIDDEN, "varying")]

    @property
    def has_password(self) -> bool:
        return any(each.kind == "password" for each in self.controls)


def within_app(base: str, link: str, origin: Origin) -> str | None:
    """The path and query that a link leads to, unless it leaves the app."""
    link = link.strip()
    # So that a menu is worked out once, and not once for each page.
    if link[:1] == "/" or link.startswith(("http://", "https://")):
        base = "/"
    elif link[:1] not in ("", "#"):
        base = base.partition("?")[0]
    return _within_app(base, link, origin.url)


@lru_cache(maxsize=20_000)
def _within_app(base: str, link: str, address: str) -> str | None:
    origin = Origin(address)
    try:
        url = urlsplit(urljoin(origin.url + base, link))
        port = url.port or USUAL_PORTS.get(url.scheme)
    except ValueError:
        return None
    is_own_port = port == origin.port or {port, origin.port} == {*USUAL_PORTS.values()}
    if url.scheme not in USUAL_PORTS or url.hostname != origin.name or not is_own_port:
        return None
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    return quote(target, safe="%/?&=:@,;+!*'()[]~$", errors="replace")


class Page:
    def __init__(self, path: str, body: bytes, origin: Origin) -> None:
        self.text = body.decode(errors="replace")
        self.html = LexborHTMLParser(self.text)
        base = self.html.css_first("base[href]")
        self.path, self._origin = path, origin
        self.base = (base and within_app(path, base.attributes["href"] or "", origin)) or path

    def target(self, link: str) -> str | None:
        return within_app(self.base, link, self._origin)

    def references(self) -> Iterator[tuple[str, str]]:
        """Each tag that leads somewhere, and its link as it is written."""
        for node in self.html.css(_ANY_LINK):
            tag = str(node.tag)
            yield tag, node.attrs.get(_LINKS[tag]) or ""

    def links(self) -> Iterator[tuple[str, str]]:
        """Each target within the app, and the link's text."""
        for node in self.html.css(_ANY_LINK):
            if target := self.target(node.attributes[_LINKS[str(node.tag)]] or ""):
                yield target, node.text().strip()[:40] if node.tag == "a" else ""

    def destinations(self) -> Iterator[SplitResult]:
        """Where a visitor can go from here. Images and scripts may come from any host."""
        base = self.html.css_first("base[href]")
        start = (base and base.attributes["href"]) or ""
        for node in self.html.css("a[href], form[action], frame[src]"):
            link = node.attributes[_LINKS.get(str(node.tag), "action")] or ""
            with suppress(ValueError):
                yield urlsplit(urljoin(urljoin(self._origin.url + self.path, start), link.strip()))

    def forms(self) -> Iterator[Form]:
        return iter(self._forms)

    @cached_property
    def _forms(self) -> list[Form]:
        found = []
        for text in _FORM.findall(self.text):
            attributes, controls = _parsed(text)
            named = (attributes.get("action") or "").strip()
            is_own = not named or named.startswith(("#", "javascript:"))
            if action := self.path if is_own else self.target(named):
                method = "POST" if (attributes.get("method") or "").lower() == "post" else "GET"
                found.append(Form(method, action, tuple(map(self._dated, controls)), attributes))
        return found

    def _dated(self, field: Field) -> Field:
        """A date is typed as the page shows dates, unless the field says how."""
        if not (field.is_typed and not field.value and values.is_date(field)):
            return field
        return field._replace(hint=f"{field.hint} {self._date}")

    @cached_property
    def _date(self) -> str:
        shown = values.DATE.search(self.text)
        return shown[0] if shown else ""

    def form_around(self, node: LexborNode | None) -> Form | None:
        while node is not None and node.tag != "form":
            node = node.parent
        if node is None:
            return None
        return next((each for each in self._forms if each.attributes == node.attributes), None)


@lru_cache(maxsize=200)
def _parsed(form: str) -> tuple[Attributes, list[Field]]:
    html = LexborHTMLParser(form)
    fields: list[Field] = []
    radios: dict[str, int] = {}
    is_pressed = False
    for node in html.css("input, select, textarea, button"):
        field = _control(node)
        if field and field.kind == BUTTON:
            # Enter presses the first button, which is seldom the one that cancels.
            field, is_pressed = field._replace(is_sent=not is_pressed), True
        if not (field and field.name):
            continue
        if field.kind == "radio" and radios.setdefault(field.name, len(fields)) < len(fields):
            group = fields[radios[field.name]]
            chosen = field if field.is_sent else group
            fields[radios[field.name]] = chosen._replace(options=(*group.options, field.value))
        else:
            fields.append(field)
    tag = html.css_first("form")
    return tag.attributes if tag else {}, fields


def _control(node: LexborNode) -> Field | None:
    attributes = node.attributes
    name, value = attributes.get("name") or "", attributes.get("value") or ""
    usual = {"input": "text", "button": BUTTON}.get(str(node.tag))
    kind = (attributes.get("type") or usual).lower() if usual else str(node.tag)
    if "disabled" in attributes or kind in ("button", "reset"):
        return None
    if kind == HIDDEN or ("readonly" in attributes and value and kind == "text"):
        return given(FORM, name, value)
    hints = [attributes.get(each) or "" for each in _HINTS]
    hints += [f"min={attributes['min']}"] if attributes.get("min") else []
    hint = " ".join(filter(None, hints))
    field = Field(FORM, name, value, kind, is_required="required" in attributes, hint=hint)
    if kind == "image":
        return Field(FORM, name and f"{name}.x", "1", BUTTON)
    if kind in (CHECKBOX, "radio"):
        value = "on" if "value" not in attributes else value
        own = (value,) if kind == "radio" else ()
        return field._replace(value=value, options=own, is_sent="checked" in attributes)
    if kind == SELECT:
        options = tuple(dict.fromkeys(map(_option, node.css("option"))))
        chosen = node.css_first("option[selected]")
        is_sent = bool(chosen or (options and "multiple" not in attributes))
        value = _option(chosen) if chosen else "".join(options[:1])
        return field._replace(value=value, options=options, is_sent=is_sent)
    if kind == FILE:
        return field._replace(value="")
    return field._replace(value=node.text()) if kind == "textarea" else field


def _option(node: LexborNode) -> str:
    attributes = node.attributes
    return (attributes["value"] or "") if "value" in attributes else node.text().strip()
