"""Sends requests to a site, carrying cookies and captures along each sequence."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline import content, pattern
from pipeline.errors import HopgateError
from pipeline.proxy.message import as_text
from pipeline.replay import decode, effects, encode, phplog
from pipeline.replay.recording import Answer, Effect, PhpError
from pipeline.replay.site import Site
from pipeline.requestfile.load import Script
from pipeline.requestfile.model import Request

REMOVED = " (removed)"
_TIMEOUTS_IN_A_ROW = 3
_FAILURES = {
    "timeout": "no answer within {seconds:g} s",
    "died": "the server died",
    "oversize": f"the answer is over the limit of {content.BODY_LIMIT >> 20} MB",
    "answered": "what came back is not HTTP",
}


@dataclass
class Visitor:
    """What a sequence carries from one request to the next."""

    sequence: str
    jar: dict[str, str] = field(default_factory=dict)
    captured: dict[str, str] = field(default_factory=dict)

    def going_on_as(self, sequence: str) -> "Visitor":
        return Visitor(sequence, dict(self.jar), dict(self.captured))


class Client:
    def __init__(self, site: Site, script: Script) -> None:
        self._site, self._script = site, script
        self._number = self._timeouts = 0
        self.visitors: dict[str, Visitor] = {}
        self.loaded: set[bytes] = set()

    def forgive_timeouts(self) -> None:
        self._timeouts = 0

    def replay(self) -> Iterator[tuple[Request, Answer]]:
        for sequence in self._script.sequences:
            name = str(sequence.name)
            visitor = self.visitors.get(sequence.after or "", Visitor("")).going_on_as(name)
            self.visitors[name] = visitor
            for request in sequence.requests:
                answer = self.send(request, visitor)
                if request is sequence.requests[-1]:
                    answer.effects += effects.observe(
                        self._site, self._script.file.effects, self._number - 1
                    )
                    answer.calls += self._site.outbound.take() if self._site.outbound else []
                yield request, answer

    def send(self, request: Request, visitor: Visitor) -> Answer:
        second = self._number  # each request gets the next second of the pinned clock
        self._number += 1
        answer = Answer(self._number, visitor.sequence, request.name or "", encode.label(request))
        if self._timeouts >= _TIMEOUTS_IN_A_ROW:
            answer.failure = f"not sent, as {_TIMEOUTS_IN_A_ROW} requests in a row had hung"
            return answer
        site, script = self._site, self._script
        message = encode.message(
            request, script.file.defaults.headers, visitor.captured, visitor.jar, script.uploads
        )
        exchange = site.exchange(message, request.timeout, second)
        self._timeouts = self._timeouts + 1 if exchange.ending == "timeout" else 0
        answer.errors = self._errors(exchange.log)
        answer.effects = [Effect("mail", b"", mail) for mail in exchange.mails]
        answer.calls = site.outbound.take(exchange.looked_up) if site.outbound else []
        ending, response = exchange.ending, None
        try:
            response = (
                decode.response(exchange.raw, request.method) if ending == "answered" else None
            )
        except content.TooLarge:
            ending = "oversize"
        if response is None:
            answer.failure = _FAILURES[ending].format(seconds=request.timeout)
        else:
            now = time.time() if site.start.instant is None else site.start.instant + second
            answer.status, answer.body = response.status, response.body
            answer.headers = [_kept(name, value, visitor, now) for name, value in response.headers]
            answer.headers = [_without_cookies(pair, visitor) for pair in answer.headers]
        for name, text in request.capture.items():
            found = captured_by(text, response) if response else None
            visitor.captured[name] = as_text(found or b"")
            if found is None:
                answer.missed.append(name)
        return answer

    def _errors(self, raw_log: bytes) -> list[tuple[PhpError, int]]:
        log = phplog.read(raw_log, self._site.app)
        self.loaded |= log.loaded
        expected = self._site.start.php.version
        if other := log.versions - {expected}:
            raise HopgateError(
                f"PHP {other.pop()} served the app where {expected} should have. Check what `php` "
                "runs with the request file's serve.env."
            )
        return log.errors


def captured_by(text: str, response: decode.Response) -> bytes | None:
    compiled = pattern.compiled(text)
    found = compiled.first_group(response.body)
    if found is None:
        lines = response.head.split(b"\n")[1:]
        # A client cannot know in which case the app spells a header's name.
        titled = [
            name.title() + colon + rest for name, colon, rest in (n.partition(b":") for n in lines)
        ]
        for spelling in (b"\n".join(lines), b"\n".join(titled), *lines):
            if (found := compiled.first_group(spelling)) is not None:
                break
    return found


def _without_cookies(header: tuple[str, str], visitor: Visitor) -> tuple[str, str]:
    """Some apps repeat the session id in a header of their own."""
    name, value = header
    for secret in visitor.jar.values() if name != "location" else ():
        value = value.replace(secret, "<COOKIE>") if len(secret) >= 16 else value
    return name, value


def _kept(name: str, value: str, visitor: Visitor, now: float) -> tuple[str, str]:
    """The header as it is recorded. A cookie's value goes to the jar and nowhere else."""
    if name != "set-cookie":
        return name, value
    cookie, content_ = decode.cookie(as_text(value.encode("latin-1")), now)
    shown = cookie.encode("utf-8", "surrogateescape").decode("latin-1")
    if content_ is None:
        visitor.jar.pop(cookie, None)
        return name, shown + REMOVED
    visitor.jar[cookie] = content_
    return name, shown
