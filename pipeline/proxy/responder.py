"""Decides who answers a request: a mock rule, the recording, the real server, or nobody."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.proxy import har
from pipeline.proxy.address import Miss
from pipeline.proxy.matcher import Matcher
from pipeline.proxy.message import ProxyRequest, Reply, plain

if TYPE_CHECKING:
    from pipeline.proxy.mocks import Mock

RECORDED, MOCKED, PASSED, MISSED = "recorded", "mocked", "passed", "missed"
INEXACT = "inexact"  # recorded, but for a body that was not quite this one


@dataclass
class Responder:
    matcher: Matcher
    # Hears of every request: its status, who answered, and why if nobody did or not exactly.
    tell: Callable[[ProxyRequest, int, str, str], object]
    mocks: "Sequence[Mock]" = ()
    timing: bool = False
    may_pass: Callable[[ProxyRequest], bool] = lambda _: False
    keep: Callable[[har.Entry], object] = lambda _: None

    def answer(self, request: ProxyRequest) -> Reply | Awaitable[Reply]:
        for mock in self.mocks:
            if mock.matches(request):
                action = mock.action
                if action.reply is None:
                    return self._after(action.ms / 1000, self._unmocked(request))
                self.tell(request, action.reply.status, MOCKED, "")
                if action.delayMs:
                    return self._after(action.delayMs / 1000, action.reply)
                return action.reply
        return self._unmocked(request)

    def refuse(self, request: ProxyRequest, why: str) -> Reply:
        self.tell(request, 504, MISSED, why)
        return plain(504, f"not in recording\n{request.method} {request.url}\n{why}")

    def _unmocked(self, request: ProxyRequest) -> Reply | Awaitable[Reply]:
        if request.headers.get(b"upgrade", b"").lower() == b"websocket":
            return self.refuse(request, f"{har.WEBSOCKET}.")
        if b"content-type" in request.headers and har.is_grpc(request.header("content-type")):
            return self.refuse(request, f"{har.GRPC}.")
        found = self.matcher.match(request)
        if isinstance(found, Miss):
            if self.may_pass(request):
                return self._pass_on(request)
            return self.refuse(request, found.why)
        reply, wait, differs = found
        self.tell(request, reply.status, INEXACT if differs else RECORDED, differs)
        return self._after(wait, reply) if self.timing and wait else reply

    async def _after(self, seconds: float, reply: Reply | Awaitable[Reply]) -> Reply:
        await asyncio.sleep(seconds)
        return reply if isinstance(reply, Reply) else await reply

    async def _pass_on(self, request: ProxyRequest) -> Reply:
        from pipeline.proxy import upstream

        entry = await upstream.fetch(request)
        if entry.flaw:
            self.tell(request, 502, MISSED, entry.flaw)
            return plain(502, entry.flaw)
        self.keep(entry)
        self.tell(request, entry.status, PASSED, "")
        return entry.reply()
