"""One client's connection: HTTP/1.1, CONNECT and TLS, down to whole requests."""

import asyncio
import re
import ssl
from collections import deque
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import httptools

from pipeline.content import BODY_LIMIT, as_bytes, as_text
from pipeline.proxy.authority import Authority
from pipeline.proxy.message import ProxyRequest, Reply
from pipeline.proxy.responder import Responder

_TLS_HANDSHAKE = 0x16
_HEAD_LIMIT = 1 << 20
_ABSOLUTE = re.compile(r"(?is)(?:http|ws)(s?)://(?:[^/?#@]*@)?([^/?#]+)([^#]*)")
_UNDECODED = "It is not HTTP/1.1, so the proxy cannot decode it."


class Connection(asyncio.Protocol):
    """`port` is given when the client thinks that it has reached the server itself."""

    def __init__(self, responder: Responder, authority: Authority, port: int | None = None) -> None:
        self._responder, self._authority, self._port = responder, authority, port
        self._transport: Any = None
        self._tunnel = ""  # host:port, after CONNECT
        self._fresh = port is not None  # the next byte shows whether this is TLS
        self._tls: ssl.SSLObject | None = None
        self._shaking = False
        self._declined = b""
        self._waiting: deque[tuple[ProxyRequest, bool]] = deque()
        self.pending: asyncio.Future[None] | None = None
        self._closed = self._done_sending = False
        self._parser = httptools.HttpRequestParser(self)
        self._reset()

    def _reset(self) -> None:
        self._target = b""
        self._headers: dict[bytes, bytes] = {}
        self._body: list[bytes] = []
        self._size = 0

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        if self._shaking and not self._closed:
            self._distrusted("it hung up")
        self._closed = True

    def eof_received(self) -> bool:
        self._done_sending = True
        return self.pending is not None  # it may still be listening

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    def data_received(self, data: bytes) -> None:
        if self._closed:
            return
        try:
            if self._fresh:
                self._fresh = False
                if data[0] == _TLS_HANDSHAKE:
                    self._start_tls()
            self._parse(self._decrypt(self._tls, data) if self._tls else data)
        except (httptools.HttpParserError, ValueError):
            self._refuse(_UNDECODED)

    def _parse(self, data: bytes) -> None:
        self._size += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._parser = httptools.HttpRequestParser(self)
            declined, self._declined, rest = self._declined, b"", data[upgrade.args[0] :]
            if self._fresh and rest:  # the client did not wait for its tunnel
                self.data_received(rest)
            else:
                self._parse(declined + rest)
        if self._size > (BODY_LIMIT if self._body else _HEAD_LIMIT):
            self._refuse(f"It is over the limit of {BODY_LIMIT >> 20} MB, or 1 MB of headers.")

    def _start_tls(self) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        host = self._tunnel.rpartition(":")[0].strip("[]") or "127.0.0.1"
        context = self._authority.context(host)
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._shaking = True

    def _decrypt(self, tls: ssl.SSLObject, data: bytes) -> bytes:
        self._incoming.write(data)
        plain = b""
        try:
            if self._shaking:
                tls.do_handshake()
                self._shaking = False
            while self._incoming.pending and (piece := tls.read(1 << 16)):
                plain += piece
        except (ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            pass
        except ssl.SSLError as error:
            if self._shaking:
                self._distrusted(str(error.reason).lower().replace("_", " "))
            self._close()
        if self._outgoing.pending and not self._closed:
            self._transport.write(self._outgoing.read())
        return plain

    def _where(self) -> str:
        host = getattr(self._tls, "asked_for", "(unknown host)")
        return self._tunnel or (f"{host}:{self._port}" if self._port else host)

    def _distrusted(self, how: str) -> None:
        self._responder.refuse(
            ProxyRequest("CONNECT", self._where(), "", {}, b""),
            f"The client does not trust the proxy's CA ({how}). "
            f"Have it trust {self._authority.certificate}.",
        )

    def _refuse(self, why: str) -> None:
        request = ProxyRequest("CONNECT", self._where(), "", {}, b"")
        self._send(request, self._responder.refuse(request, why), False)

    def on_url(self, piece: bytes) -> None:
        self._target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name in self._headers:
            value = self._headers[name] + (b"; " if name == b"cookie" else b", ") + value
        self._headers[name] = value
        if name == b"expect" and value.lower() == b"100-continue" and not self.pending:
            self._write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, piece: bytes) -> None:
        self._body.append(piece)

    def on_message_complete(self) -> None:
        method, target = self._parser.get_method().decode(), as_text(self._target)
        headers, body = self._headers, b"".join(self._body)
        self._reset()
        if method == "CONNECT":
            self._write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            self._tunnel, self._fresh = target, self._tls is None
            return
        if self._parser.should_upgrade() and headers[b"upgrade"].lower() != b"websocket":
            # The parser stops before the body of an offer such as h2c. Read it again without.
            lines = [b"%s: %s" % pair for pair in headers.items() if pair[0] != b"upgrade"]
            self._declined = b"\r\n".join(
                [as_bytes(f"{method} {target} HTTP/1.1"), *lines, b"\r\n"]
            )
            return
        if target[0] != "/" and (url := _ABSOLUTE.match(target)):
            origin = f"http{url[1].lower()}://{url[2]}"
            target = url[3] if url[3][:1] == "/" else f"/{url[3]}"
        else:
            host = as_text(headers.get(b"host", b"")) or self._where()
            origin = f"https://{host}" if self._tls else f"http://{host}"
        keep_open = self._parser.should_keep_alive() and self._parser.get_http_version() == "1.1"
        self._waiting.append((ProxyRequest(method, origin, target, headers, body), keep_open))
        self._answer_waiting()

    def _answer_waiting(self) -> None:
        while self._waiting and not self.pending:
            request, keep_open = self._waiting.popleft()
            if isinstance(reply := self._responder.answer(request), Reply):
                self._send(request, reply, keep_open)
            else:
                self.pending = asyncio.ensure_future(self._send_later(request, reply, keep_open))

    async def _send_later(
        self, request: ProxyRequest, coming: Awaitable[Reply], keep_open: bool
    ) -> None:
        reply = await coming
        self.pending = None
        self._send(request, reply, keep_open)
        self._answer_waiting()
        if self._done_sending and not self.pending:
            self._close()

    def _send(self, request: ProxyRequest, reply: Reply, keep_open: bool) -> None:
        end = b"\r\n" if keep_open else b"Connection: close\r\n\r\n"
        self._write(reply.head + end + (b"" if request.method == "HEAD" else reply.body))
        if not keep_open:
            self._close()

    def _write(self, data: bytes) -> None:
        if self._closed:
            return
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        self._transport.write(data)

    def _close(self) -> None:
        if self._tls and not self._closed:
            with suppress(ssl.SSLError):
                self._tls.unwrap()
            self._transport.write(self._outgoing.read())
        self._closed = True
        self._transport.close()
