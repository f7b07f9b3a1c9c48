"""Answers the app's outbound calls and takes its SMTP mail, over the relay in place of sockets."""

import asyncio
import re
import threading
from collections.abc import Collection, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from pipeline import console
from pipeline.content import as_bytes, as_text
from pipeline.errors import HopgateError
from pipeline.proxy.address import ANYTHING, VALUES
from pipeline.proxy.authority import Authority
from pipeline.proxy.connection import Connection
from pipeline.proxy.har import Entry
from pipeline.proxy.matcher import Matcher
from pipeline.proxy.message import ProxyRequest
from pipeline.proxy.mocks import Mock
from pipeline.proxy.responder import INEXACT, RECORDED, Responder
from pipeline.recording.model import REFUSED, SMTP, Call, Effect
from pipeline.runtime.relay import Relay

if TYPE_CHECKING:
    from pipeline.sandbox.smtp import Conversation

_EVERY_NAME = "127.0.0.2"  # what php/network.php resolves them to
_USUAL_PORTS = (80, 443)
_OTHER_PORTS = (8080, 8443)
_MAIL_PORTS = (25, 465, 587)
_NOT_HTTP = (
    "The app looked this name up, but made no HTTP call to it on a port that hopgate answers."
)
_NO_MAIL = "The app connected to a mail server, and hung up with no mail sent."
_NO_ADDRESS = "The sandbox refused a connection. The kernel does not say to which address."


class Refused(NamedTuple):
    """How many connections the sandbox refused."""

    closed_port: int = 0
    no_route: int = 0


@dataclass(frozen=True)
class Upstreams:
    """What the app finds when it calls out."""

    authority: Authority
    entries: Sequence[Entry] = ()
    mocks: Sequence[Mock] = ()
    ignore: Collection[str] = ()
    real_hosts: Collection[str] = ()  # HOST or HOST:PORT; calls to these are let through
    passed: list[Entry] = field(default_factory=list)

    def addresses(self) -> list[str]:
        ports = {
            *_USUAL_PORTS,
            *_MAIL_PORTS,
            *(_OTHER_PORTS if self.entries or self.mocks or self.real_hosts else ()),
        }
        found = {f"{_EVERY_NAME}:{port}" for port in ports}
        urls = [entry.url for entry in self.entries if not entry.flaw]
        for url in map(urlsplit, [*urls, *(f"//{host}" for host in self.real_hosts)]):
            host = "127.0.0.1" if url.hostname == "localhost" else url.hostname or ""
            address = host if host.startswith("127.") else _EVERY_NAME
            found.update(f"{address}:{port}" for port in ([url.port] if url.port else _USUAL_PORTS))
        return sorted(found)

    def lets_through(self, request: ProxyRequest) -> bool:
        url = urlsplit(request.url)
        return url.hostname in self.real_hosts or url.netloc.lower() in self.real_hosts


@dataclass
class _Channel:
    """As much of an asyncio transport as a Connection uses."""

    relay: Relay
    number: int

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            self.relay.send(b"D", self.number, data)

    def close(self) -> None:
        with suppress(OSError):
            self.relay.send(b"C", self.number)


class CallCatcher:
    """Most apps never call out, so the proxy is started at the first call."""

    def __init__(self, relay: Relay, upstreams: Upstreams, is_for_an_old_recording: bool) -> None:
        self._relay, self._world = relay, upstreams
        # The bodies of calls are compared, so their values may differ from the recorded ones. An
        # older saved recording was made when even another operation was answered.
        self._leeway = ANYTHING if is_for_an_old_recording else VALUES
        self._loop: asyncio.AbstractEventLoop | None = None
        self._responder: Responder | None = None
        self._connections: dict[int, Connection] = {}
        self._calls: list[Call] = []
        self.asked: list[ProxyRequest] = []  # each may have used up a recorded answer
        self._conversations: dict[int, Conversation] = {}
        self._mail_channels: set[int] = set()
        self._mail_hosts: set[bytes] = set()
        self._mails: list[tuple[Conversation, bytes, bytes]] = []
        relay.on_outbound = lambda *frame: self._do(self._frame(*frame))
        self._is_deaf = relay.ask("intercept", *upstreams.addresses()) != [b"1"]

    def _do(self, work: Coroutine[Any, Any, None]) -> None:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=self._run, args=[self._loop], daemon=True).start()
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    @staticmethod
    def _run(loop: asyncio.AbstractEventLoop) -> None:
        loop.run_forever()
        loop.close()

    async def _frame(self, kind: bytes, channel: int, payload: bytes) -> None:
        host, _, port = payload.rpartition(b":") if kind == b"O" else (b"", b"", b"0")
        if int(port) in _MAIL_PORTS:
            self._greet(channel, host, int(port))
        if channel in self._mail_channels:
            await self._converse(kind, channel, payload)
        elif kind == b"O":
            connection = Connection(self._answering(), self._world.authority, int(port))
            connection.connection_made(_Channel(self._relay, channel))
            self._connections[channel] = connection
        elif kind == b"D":
            self._connections[channel].data_received(payload)
        else:
            self._connections[channel].connection_lost(None)
            if not self._connections[channel].pending:
                del self._connections[channel]

    def _greet(self, channel: int, host: bytes, port: int) -> None:
        from pipeline.sandbox.smtp import Conversation  # noqa: PLC0415 (most apps never need it)

        self._mail_channels.add(channel)
        self._mail_hosts.add(host)
        self._conversations[channel] = Conversation(
            _Channel(self._relay, channel),
            self._world.authority,
            as_text(host),
            port,
            lambda *mail: self._mails.append(mail),
        )

    async def _converse(self, kind: bytes, channel: int, payload: bytes) -> None:
        if (conversation := self._conversations.get(channel)) is None:
            return  # the server has hung up
        if kind == b"D":
            conversation.data_received(payload)
        await asyncio.sleep(0)  # the server's turn, in which it waits for nothing else
        if kind == b"C" or conversation.is_closing():
            self._conversations.pop(channel).hung_up()
            await asyncio.sleep(0)
            if not conversation.has_sent:
                name = as_bytes(conversation.server_name)
                self._calls.append(Call(SMTP, name, "failed", why=_NO_MAIL))

    def _answering(self) -> Responder:
        upstreams = self._world
        if self._responder is None:
            matcher = Matcher(upstreams.entries, upstreams.ignore, self._leeway)
            for request in self.asked:
                matcher.match(request)
            self._responder = Responder(matcher, self._note, upstreams.mocks)
            self._responder.may_pass, self._responder.keep = (
                upstreams.lets_through,
                upstreams.passed.append,
            )
        return self._responder

    def _note(self, request: ProxyRequest, _: int, outcome: str, why: str) -> None:
        if outcome == INEXACT:
            site = urlsplit(request.url).hostname
            console.note_once(f"A call to {site} was answered from an inexact match. {why}")
            outcome, why = RECORDED, ""
        self._calls.append(_call(request, outcome, why))
        self.asked += [request] * (outcome == RECORDED)

    def rewind(self, asked: Sequence[ProxyRequest]) -> None:
        if len(asked) != len(self.asked):
            self._responder, self.asked = None, list(asked)

    async def _settle(self) -> None:
        while pending := [each.pending for each in self._connections.values() if each.pending]:
            await asyncio.wait(pending)

    def take(self, looked_up: Sequence[bytes], refused: Refused) -> list[Call]:
        """The calls since the last time."""
        if self._is_deaf:
            self._require_silence()
        if self._loop:
            self._do(self._settle())
        calls, self._calls = self._calls, []
        named, self._mail_hosts = [n for n in looked_up if n not in self._mail_hosts], set()
        silent = [name for name in named if not any(name in call.url.lower() for call in calls)]
        calls += [Call("LOOKUP", name, "failed", why=_NOT_HTTP) for name in silent]
        # Whether, not how often: an app may try again until its time is up.
        places = [b"a connection to a closed port"] * (refused.closed_port > len(silent))
        places += [b"a connection to an outside IP address"] * (refused.no_route > 0)
        return calls + [Call(REFUSED, place, "failed", why=_NO_ADDRESS) for place in places]

    def take_mails(self, first_job: int) -> list[Effect]:
        """Those since the last time. Each connection counts as a job, as they may overlap."""
        mails, self._mails = self._mails, []
        jobs: dict[Conversation, int] = {}
        return [
            Effect("mail", envelope, text, job=jobs.setdefault(sender, first_job + len(jobs)))
            for sender, envelope, text in mails
        ]

    def _require_silence(self) -> None:
        """The kernel counts the look-ups that found no name server."""
        counters = bytearray()
        self._relay.ask("read", "/proc/net/snmp", data=counters.extend)
        if not re.search(rb"(?m)^Udp: \d+ 0 ", counters):
            raise HopgateError(
                "The app calls out, and the sandbox may not listen on ports 53, 80 and 443 here, "
                "so the calls cannot be compared. Use runtime=docker, or give bwrap an AppArmor "
                "profile with `flags=(unconfined) { userns, }`."
            )

    def start_over(self) -> None:
        """Setup's calls must not use up the answers of a replay."""
        self.take((), Refused())
        self._responder, self._mails, self.asked = None, [], []
        # Only now, as setup may have started a mail server of its own.
        self._relay.ask("take", *(f"127.0.0.1:{port}" for port in _MAIL_PORTS))

    def close(self) -> None:
        for channel in list(self._conversations):
            self._do(self._frame(b"C", channel, b""))
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)


def _call(request: ProxyRequest, outcome: str, why: str) -> Call:
    named = [(as_text(name), as_text(value)) for name, value in sorted(request.headers.items())]
    lines = (f"{name}: {value}\n" for name, value in named)
    headers, body = as_bytes("".join(lines)), request.body
    # Clients pick a multipart boundary at random.
    if boundary := as_bytes(request.header("content-type").partition("boundary=")[2].strip('"')):
        headers, body = (text.replace(boundary, b"boundary") for text in (headers, body))
    return Call(request.method, as_bytes(request.url), outcome, body, why, headers)
