"""Sends what a browser asks to the sandboxed app, and keeps it as a HAR would."""

from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from pipeline.content import as_text, header
from pipeline.draft import browsing
from pipeline.draft.requests import literal
from pipeline.explore.page import within_app
from pipeline.proxy.har import Entry
from pipeline.recording.model import Answer
from pipeline.replay.session import Visitor
from pipeline.requestfile.request import Request
from pipeline.sandbox.origin import Origin

Send = Callable[[Request, Visitor], Answer]
NO_ANSWER = 502
_MOST_REDIRECTS = 8


def path_of(entry: Entry) -> str:
    """With its query."""
    return entry.url.partition(urlsplit(entry.url).netloc)[2]


def is_html(entry: Entry) -> bool:
    return "html" in header(entry.headers, "content-type")


class Traffic:
    """One visitor's. The app gets no header that a replay of the draft would not send."""

    def __init__(self, send: Send, visitor: Visitor, origin: Origin, seconds: float = 10) -> None:
        self._send, self.visitor, self.origin, self._seconds = send, visitor, origin, seconds

    def fetch(
        self, method: str, path: str, headers: Iterable[tuple[str, str]] = (), body: bytes = b""
    ) -> Entry:
        """A Cookie among the headers is added to the visitor's own."""
        kept = [
            (name.title() if name.islower() else name, value)
            for name, value in headers
            if name.lower() in ("cookie", "content-type")
            or browsing.is_kept(name.lower(), value, method)
        ]
        request = Request.model_construct(
            method=method,
            path=literal(path),
            headers={name: literal(value) for name, value in kept},
            body=literal(as_text(body)) if body else None,
            timeout=self._seconds,
        )
        answer = self._send(request, self.visitor)
        sent = [*kept, ("Content-Length", str(len(body)))]
        entry = Entry(method, self.origin.url + path, sent, header(kept, "content-type"), body)
        return self.with_answer(entry, answer)

    def with_answer(self, entry: Entry, answer: Answer) -> Entry:
        entry.status, entry.body, entry.flaw = (
            answer.status or NO_ANSWER,
            answer.body,
            answer.failure,
        )
        entry.headers = [(name, as_text(v)) for name, v in answer.headers if name != "set-cookie"]
        for cookie in map(as_text, answer.cookies):
            name, attributes = cookie.partition("=")[0], cookie.partition(";")[2]
            value = self.visitor.jar.get(name, "")
            entry.headers.append(("set-cookie", f"{name}={value};{attributes}"))
        return entry

    def followed(self, first: Entry) -> list[Entry]:
        """With the redirects that lead on from it within the app."""
        entries = [first]
        while len(entries) <= _MOST_REDIRECTS and (target := self.redirect(entries[-1])):
            if (last := entries[-1]).status in (307, 308):
                sent = (last.request_headers, last.request_body)
                entries.append(self.fetch(last.method, target, *sent))
            else:
                entries.append(self.fetch("GET", target))
        return entries

    def redirect(self, entry: Entry) -> str | None:
        location = header(entry.headers, "location") if 300 <= entry.status < 400 else ""
        return within_app(path_of(entry), location, self.origin) if location else None

    def get(self, path: str) -> list[Entry]:
        return self.followed(self.fetch("GET", path))
