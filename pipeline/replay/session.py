"""A replay: runs requests and commands, carries cookies and captures, and tells observers."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pipeline import content, pattern
from pipeline.content import as_text
from pipeline.errors import CannotRewind, HopgateError
from pipeline.proxy.message import ProxyRequest
from pipeline.recording.model import RUN, TIMED_OUT, Answer
from pipeline.replay import compiling, decode, encode, phplog, shell
from pipeline.replay.cookies import Cookies, Jar, spelled
from pipeline.replay.databases.logs import Logs, unknown_services
from pipeline.replay.observer import Observer, Turn
from pipeline.requestfile.checks import placeholders
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request
from pipeline.requestfile.spellings import decoded
from pipeline.sandbox.changes import FileState
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import Exchange, Site

_TIMEOUTS_IN_A_ROW = 10
_FAILURES = {
    "timeout": TIMED_OUT + " {seconds:g} s",
    "died": "the server died",
    "oversize": f"the answer is over the limit of {content.BODY_LIMIT >> 20} MB",
    "garbled": "what came back is not HTTP",
}


@dataclass
class Visitor:
    """What a sequence carries from one request to the next."""

    sequence: str
    jar: Jar = field(default_factory=dict)
    captured: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)

    def as_(self, sequence: str) -> "Visitor":
        return Visitor(sequence, dict(self.jar), dict(self.captured), dict(self.headers))

    def ready_headers(self) -> dict[str, str]:
        """One that holds a token is not sent before that has been captured."""
        return {k: v for k, v in self.headers.items() if placeholders(v) <= self.captured.keys()}


@dataclass(frozen=True)
class Snapshot:
    """All that earlier requests have left for later ones."""

    files: FileState
    databases: list[object]
    calls: list[ProxyRequest]
    cookies: Cookies
    visitors: dict[str, Visitor]
    second: int
    steps: int


class Session:
    def __init__(
        self, site: Site, request_file: RequestFile, observers: Sequence[Observer]
    ) -> None:
        self._site, self.request_file, self._observers = site, request_file, observers
        self._second = self._steps = self._timeouts = 0
        self._cookies = Cookies()
        self._visitors: dict[str, Visitor] = {}
        self._headers = {each.name: each.headers for each in request_file.sequences}
        self._databases = Logs(site)
        self._has_fresh = False
        # What a daemon or an unknown service remembers cannot be taken back.
        self._has_memory = bool(site.daemons or unknown_services(site))

    def visitor(self, sequence: str, after: str | None) -> Visitor:
        """Starts a sequence. It gets the next full minute, so a request before it moves nothing."""
        if self._site.spec.is_steadied:
            self._second += -self._second % 60
        previous = self._visitors[after] if after else Visitor("")
        self._visitors[sequence] = previous.as_(sequence)
        self._visitors[sequence].headers |= self._headers.get(sequence, {})
        self._timeouts = 0
        return self._visitors[sequence]

    def snapshot(self) -> Snapshot:
        site, self._has_fresh = self._site, True
        return Snapshot(
            site.changes.mark(),
            self._databases.mark(),
            list(site.outbound.asked if site.outbound else ()),
            self._cookies.copy(),
            {name: each.as_(name) for name, each in self._visitors.items()},
            self._second,
            self._steps,
        )

    def rewind(self, to: Snapshot) -> None:
        """Raises CannotRewind. Later snapshots are of no use afterwards."""
        site = self._site
        if self._steps != to.steps:
            if self._has_memory:
                raise CannotRewind
            with site.timed("longest_rewind"):
                site.changes.rewind(to.files)
                self._databases.rewind(to.databases)
            site.relay.before_next("forget")
            if site.outbound:
                site.outbound.rewind(to.calls)
        self._cookies, self._second, self._steps = to.cookies.copy(), to.second, to.steps
        self._visitors = {name: each.as_(name) for name, each in to.visitors.items()}
        self._timeouts = 0

    def send(self, request: Request, visitor: Visitor, ends_sequence: bool = False) -> Answer:
        second = self._second  # each request gets the next second of the pinned clock
        self._second, self._steps = second + 1, self._steps + 1
        label = RUN + " ".join(request.run.split()) if request.run else encode.label(request)
        answer = Answer(self._steps, visitor.sequence, request.name or "", label)
        if self._timeouts >= _TIMEOUTS_IN_A_ROW:
            answer.failure = f"not sent, as {_TIMEOUTS_IN_A_ROW} requests in a row had hung"
            return answer
        carry_out = self._in_a_shell if request.run else self._over_http
        self._databases.expect()
        exchange = carry_out(request, visitor, second, answer)
        self._timeouts = self._timeouts + 1 if exchange.ending == "timeout" else 0
        self._has_memory |= bool(exchange.left_running)
        if self._has_fresh:
            compiling.again_next_time(self._site, exchange.log, answer.body)
        log = self._read_log(exchange.log, request)
        turn = Turn(second, exchange, log, self._databases.written(), ends_sequence)
        for observer in self._observers:
            observer.see(turn, answer)
        answer.cookie_words = self._cookies.repeated_in(answer)
        return answer

    def _over_http(
        self, request: Request, visitor: Visitor, second: int, answer: Answer
    ) -> Exchange:
        site, file = self._site, self.request_file
        usual = file.contents.defaults.headers | visitor.ready_headers()
        message = encode.message(
            *(request, usual, visitor.captured, visitor.jar, file.uploads),
            host=Origin.of(site.spec.serve).host_header,
        )
        exchange = site.exchange(message, request.timeout, second)
        response = _response(exchange, request.method)
        if isinstance(response, str):
            answer.failure = _FAILURES[response].format(seconds=request.timeout)
        else:
            now = time.time() if site.spec.instant is None else site.spec.instant + second
            answer.status, answer.body = response.status, response.body
            answer.cookies = [
                spelled(text) for name, text in response.headers if name == "set-cookie"
            ]
            answer.headers = self._cookies.take(response.headers, visitor.jar, now)
        _capture(
            request,
            visitor,
            answer,
            lambda text: None if isinstance(response, str) else captured_by(text, response),
        )
        return exchange

    def _in_a_shell(
        self, request: Request, visitor: Visitor, second: int, answer: Answer
    ) -> Exchange:
        script = shell.script(str(request.run), visitor.captured)
        exchange = self._site.command(script, request.timeout, second)
        if exchange.ending == "answered":
            answer.status, answer.body = exchange.exit_code, exchange.raw
        else:
            answer.failure = _FAILURES[exchange.ending].format(seconds=request.timeout)
        _capture(
            request, visitor, answer, lambda text: pattern.compiled(text).first_group(answer.body)
        )
        return exchange

    def _read_log(self, raw: bytes, request: Request) -> phplog.Log:
        log, expected = phplog.read(raw, self._site.app), self._site.spec.php.version
        if other := log.versions - {expected}:
            raise HopgateError(
                f"PHP {other.pop()} served the app where {expected} should have. Check what `php` "
                "runs with the request file's serve.env."
            )
        if request.run and (other := log.job_versions - {expected}):
            raise HopgateError(
                f"`{request.run}` ran PHP {other.pop()} where it should have run {expected}. "
                "Start the script with plain `php`, not by a full path or its #! line."
            )
        return log


def _capture(
    request: Request, visitor: Visitor, answer: Answer, find: Callable[[str], bytes | None]
) -> None:
    for name, capture in request.capture.items():
        found = find(capture.pattern)
        visitor.captured[name] = decoded(as_text(found or b""), capture.decode)
        if found is None:
            answer.missed.append(name)


def _response(exchange: Exchange, method: str) -> decode.Response | str:
    """Or the key in _FAILURES that says why there is none."""
    if exchange.ending != "answered":
        return exchange.ending
    try:
        return decode.response(exchange.raw, method) or "garbled"
    except content.TooLarge:
        return "oversize"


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
