"""The links and forms of an HTML page."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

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
_TYPED = ("text", "search", "email", "url", "tel", "number", "password", "date", "")


@dataclass
class Form:
    method: str
    action: str
    fields: list[tuple[str, str]] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    blank: list[str] = field(default_factory=list)  # a person would type here
    files: list[str] = field(default_factory=list)
    has_password: bool = False


def within_app(base: str, link: str, origin: Origin) -> str | None:
    """The path and query that a link leads to, unless it leaves the app."""
    try:
        url = urlsplit(urljoin(origin.url + base, link.strip()))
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
        self._html = LexborHTMLParser(body.decode(errors="replace"))
        base = self._html.css_first("base[href]")
        self._path, self._origin = path, origin
        self._base = (base and within_app(path, base.attributes["href"] or "", origin)) or path

    def links(self) -> Iterator[tuple[str, str]]:
        """Each target within the app, and the link's text."""
        for node in self._html.css(", ".join(f"{tag}[{name}]" for tag, name in _LINKS.items())):
            link = node.attributes[_LINKS[str(node.tag)]] or ""
            if target := within_app(self._base, link, self._origin):
                yield target, node.text().strip()[:40] if node.tag == "a" else ""

    def destinations(self) -> Iterator[SplitResult]:
        """Where a visitor can go from here. Images and scripts may come from any host."""
        base = self._html.css_first("base[href]")
        start = (base and base.attributes["href"]) or ""
        for node in self._html.css("a[href], form[action], frame[src]"):
            link = node.attributes[_LINKS.get(str(node.tag), "action")] or ""
            with suppress(ValueError):
                yield urlsplit(urljoin(urljoin(self._origin.url + self._path, start), link.strip()))

    def forms(self) -> Iterator[Form]:
        for node in self._html.css("form"):
            named = node.attributes.get("action")
            if action := within_app(self._base, named, self._origin) if named else self._path:
                form = Form((node.attributes.get("method") or "GET").upper(), action)
                buttons = node.css(
                    "button:not([type=button]):not([type=reset]), input[type=submit]"
                )
                for control in node.css("input, select, textarea"):
                    _add(form, control)
                form.fields += [
                    (name, b.attributes.get("value") or "")
                    for b in buttons[:1]
                    if (name := b.attributes.get("name"))
                ]
                yield form


def _add(form: Form, control: LexborNode) -> None:
    attributes = control.attributes
    name, kind = attributes.get("name"), (attributes.get("type") or "").lower()
    value = attributes.get("value") or ""
    if not name or "disabled" in attributes or kind in ("submit", "button", "reset", "image"):
        return
    if kind == "file":
        form.files.append(name)
        return
    if kind in ("checkbox", "radio"):
        if "checked" not in attributes:
            return
        value = value or "on"
    elif control.tag == "select":
        option = control.css_first("option[selected]") or control.css_first("option")
        value = (option.attributes.get("value", option.text().strip()) or "") if option else ""
    elif control.tag == "textarea":
        value = control.text()
    form.fields.append((name, value))
    form.has_password |= kind == "password"
    if kind == "hidden":
        form.hidden.append(name)
    elif control.tag != "select" and kind in _TYPED and not value:
        form.blank.append(name)
