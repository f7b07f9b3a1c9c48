"""The mail server that the app finds on every host. It takes any login, and delivers nothing."""

import asyncio
import logging
import re
import ssl
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session, syntax

from pipeline.content import BODY_LIMIT, as_bytes
from pipeline.proxy.authority import Authority

_TLS_AT_ONCE = 465
_LONGEST_COMMAND = 1 << 16  # an OAuth token is far longer than the standard allows
# Home-made clients end a mail with bare line feeds, and mail servers have let them.
_LOOSE_END = re.compile(rb"(?<=([^\r])\n)\.\r?\n|(?<=\r\n)\.\n")

logging.getLogger("mail.log").disabled = True  # aiosmtpd's; it quotes what the client says


class Conversation(asyncio.Transport):
    """One connection. To aiosmtpd it is a transport, which has TLS inside it.

    With no socket in between, all that has arrived is dealt with before the next frame. So a mail
    is kept even if its sender hangs up without reading a reply.
    """

    def __init__(
        self, line: Any, authority: Authority, host: str, port: int, keep: Callable[..., None]
    ) -> None:
        """`keep` gets this conversation, and the envelope and the text of each mail."""
        super().__init__()
        self.server_name = f"{host}:{port}"
        self.has_sent = False
        self._line, self._keep = line, keep
        self._context = authority.context("127.0.0.1")  # or that of the name which is asked for
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._unsent = self._unfinished = self._last = b""
        self._is_shaking = self._is_closed = False
        if port == _TLS_AT_ONCE:
            self.start_tls()
        self._server = _Server(
            self,
            hostname="hopgate",
            ident="ESMTP",
            data_size_limit=BODY_LIMIT,
            enable_SMTPUTF8=True,
            tls_context=None if self._tls else self._context,
            timeout=3600,
            auth_require_tls=False,
            authenticator=lambda *_: AuthResult(success=True),
            loop=asyncio.get_running_loop(),
        )
        self._server.connection_made(self)

    def start_tls(self) -> None:
        self._tls = self._context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._is_shaking = True

    def data_received(self, data: bytes) -> None:
        plain = self._decrypted(self._tls, data) if self._tls else data
        lines, end, self._unfinished = (self._unfinished + plain).rpartition(b"\n")
        if end and not self._is_closed:
            text = self._last + lines + end
            mended = _LOOSE_END.sub(lambda dot: b"\r\n" * bool(dot[1]) + b".\r\n", text)
            self._server.data_received(mended[len(self._last) :])
            self._last = text[-2:]

    def hung_up(self) -> None:
        self._is_closed = True
        self._server.connection_lost(None)

    def _decrypted(self, tls: ssl.SSLObject, data: bytes) -> bytes:
        self._incoming.write(data)
        pieces = []
        try:
            if self._is_shaking:
                tls.do_handshake()
                self._is_shaking = False
                self.write(self._unsent)
            while piece := tls.read(1 << 16):
                pieces.append(piece)
        except (ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            pass
        except ssl.SSLError:
            self.close()
        self._line.write(self._outgoing.read())
        return b"".join(pieces)

    def write(self, data: Any) -> None:
        if self._is_shaking:
            self._unsent += data
        elif data and not self._is_closed:
            if self._tls:
                self._tls.write(data)
            self._line.write(self._outgoing.read() if self._tls else data)

    def close(self) -> None:
        self._is_closed = True
        self._line.close()

    def is_closing(self) -> bool:
        return self._is_closed

    def pause_reading(self) -> None:
        """The size of a mail is limited."""

    resume_reading = pause_reading

    async def handle_DATA(self, _: SMTP, session: Session, envelope: Envelope) -> str:
        sender = (envelope.mail_from or "").strip("<>")
        words = [f"from <{sender}> to {', '.join(f'<{each}>' for each in envelope.rcpt_tos)}"]
        words += [f"by SMTP at {self.server_name}"]
        words += ["with TLS"] * bool(self._tls) + ["after a login"] * bool(session.authenticated)
        self.has_sent = True
        self._keep(self, as_bytes(" ".join(words)), envelope.original_content or b"")
        return "250 OK"

    async def auth_CRAM__MD5(self, server: SMTP, _: list[str]) -> AuthResult:
        await server.challenge_auth("<1@hopgate>")
        return AuthResult(success=True)

    async def auth_XOAUTH2(self, server: SMTP, words: list[str]) -> AuthResult:
        if len(words) == 1:
            await server.challenge_auth("")
        return AuthResult(success=True)


class _Server(SMTP):
    line_length_limit = BODY_LIMIT
    command_size_limits = defaultdict(lambda: _LONGEST_COMMAND)  # noqa: RUF012
    AuthLoginUsernameChallenge, AuthLoginPasswordChallenge = "Username:", "Password:"

    @syntax("STARTTLS", when="tls_context")
    async def smtp_STARTTLS(self, arg: str) -> None:
        if not self.tls_context:
            await self.push("454 TLS not available")
            return
        await self.push("220 Ready to start TLS")
        self.tls_context = None
        self.event_handler.start_tls()
