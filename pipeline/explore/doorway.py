"""A port on loopback through which one browser, and nothing else, reaches the sandboxed app."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from queue import SimpleQueue
from socketserver import ThreadingTCPServer
from typing import Any, TypeVar

from pipeline import content
from pipeline.content import Headers, header
from pipeline.proxy.message import Reply, plain

T = TypeVar("T")
LOOPBACK = "127.0.0.1"
_FROM_ANOTHER_SITE = (
    "hopgate serves this app to your own browser tab, and not to other sites. "
    "Type its address into the address bar."
)


@dataclass(frozen=True)
class Asked:
    address: str  # at which the browser sees the app
    method: str
    path: str
    headers: Headers
    body: bytes

    @property
    def destination(self) -> str:
        """What the browser wants it for: document, script, image, or empty for a script's call."""
        return header(self.headers, "sec-fetch-dest")


def is_own_tab(port: int, headers: Headers) -> bool:
    """The Host stops a name that was pointed at loopback. The rest stops a page of another site."""
    host = header(headers, "host").lower()
    if host not in (f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")):
        return False
    if site := header(headers, "sec-fetch-site"):
        return site in ("none", "same-origin")
    senders = filter(None, (header(headers, name) for name in ("origin", "referer")))
    return all(f"{each}/".startswith(f"http://{host}/") for each in senders)


class Doorway(ThreadingTCPServer):
    """Requests wait until `work` answers them, as a sandbox belongs to one thread.

    With `proxy_for` it is a browser's proxy, which lets through that one address.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, answer: Callable[[Asked], Reply], port: int = 0, proxy_for: str = ""
    ) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self._answer, self.proxy_for = answer, proxy_for
        self.waiting: SimpleQueue[tuple[Asked, Future[Reply]] | None] = SimpleQueue()
        self.port: int = self.socket.getsockname()[1]
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def work(self, until: Future[T]) -> T:
        until.add_done_callback(lambda _: self.waiting.put(None))
        while not until.done():
            if job := self.waiting.get():
                try:
                    job[1].set_result(self._answer(job[0]))
                finally:
                    job[1].cancel()
        return until.result()

    def __exit__(self, *failure: object) -> None:
        self.shutdown()
        self.server_close()
        while not self.waiting.empty():
            if job := self.waiting.get():
                job[1].cancel()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser may hang up at any time."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Doorway

    def __getattr__(self, name: str) -> Callable[[], None]:
        if not re.fullmatch("do_[A-Z]+", name):
            raise AttributeError(name)
        return self._pass_on

    def _pass_on(self) -> None:
        headers = [(name, content.as_text(v.encode("latin-1"))) for name, v in self.headers.items()]
        # Not self.path, in which http.server has tidied a leading //.
        target = content.as_text(self.requestline.encode("latin-1").split()[1])
        address = self.server.proxy_for or f"http://{header(headers, 'host').lower()}"
        path, length = target.removeprefix(self.server.proxy_for), header(headers, "content-length")
        is_let_in = (
            path != target if self.server.proxy_for else is_own_tab(self.server.port, headers)
        )
        if not (is_let_in and path.startswith("/")):
            self._refuse(403, _FROM_ANOTHER_SITE)
        elif header(headers, "upgrade").lower() == "websocket" or header(headers, "service-worker"):
            self._refuse(501, "hopgate passes on no WebSocket and installs no service worker.")
        elif header(headers, "transfer-encoding") or not re.fullmatch("[0-9]{0,18}", length):
            self._refuse(411, "Send the body with a Content-Length.")
        elif int(length or 0) > content.BODY_LIMIT:
            self._refuse(413, f"The body is over the limit of {content.BODY_LIMIT >> 20} MB.")
        else:
            asked = Asked(address, self.command, path, headers, self.rfile.read(int(length or 0)))
            reply: Future[Reply] = Future()
            self.server.waiting.put((asked, reply))
            self.close_connection, keeps_open = True, not self.close_connection
            with suppress(CancelledError):
                self._send(reply.result())
                self.close_connection = not keeps_open

    def _refuse(self, status: int, why: str) -> None:
        self.close_connection = True
        self._send(plain(status, why))

    def _send(self, reply: Reply) -> None:
        self.wfile.write(reply.head + b"\r\n" + (b"" if self.command == "HEAD" else reply.body))

    def log_message(self, *_: Any, **__: Any) -> None:
        pass
