"""Sends a request on to the real server. Nothing else in the proxy opens a connection."""

import asyncio
import os
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import requests
import urllib3
from requests.adapters import HTTPAdapter

from pipeline import content
from pipeline.content import as_text
from pipeline.proxy.har import Entry
from pipeline.proxy.message import NOT_PASSED_ON, ProxyRequest

_SECONDS = 60
_AT_ONCE = 64
_threads = ThreadPoolExecutor(_AT_ONCE)
# An adapter, not a session: no netrc, proxy variables, cookies, redirects or added headers.
_adapter = HTTPAdapter(pool_maxsize=_AT_ONCE)
_VIA = f"1.1 hopgate-{os.urandom(4).hex()}"


async def fetch(request: ProxyRequest) -> Entry:
    """The exchange. If it failed, its `flaw` says why."""
    return await asyncio.get_running_loop().run_in_executor(_threads, _fetch, request)


def _fetch(request: ProxyRequest) -> Entry:
    sent = [(as_text(name), value.decode("latin-1")) for name, value in request.headers.items()]
    kept = [(as_text(name), as_text(value)) for name, value in request.headers.items()]
    entry = Entry(request.method, request.url, kept, request.header("content-type"), request.body)
    entry.started = time.time()
    if _VIA in request.header("via"):
        entry.flaw = "The request is for the proxy itself."
        return entry
    dropped = NOT_PASSED_ON - {"content-encoding"} | {"accept-encoding", "expect"}
    headers = {"user-agent": urllib3.util.SKIP_HEADER, "accept-encoding": "gzip"}
    headers |= {name: value for name, value in sent if name not in dropped}
    headers["via"] = ", ".join(filter(None, [headers.get("via"), _VIA]))
    trusted = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    try:
        prepared = requests.Request(
            request.method, request.url, headers, data=request.body
        ).prepare()
        prepared.url = request.url
        with _adapter.send(
            prepared, stream=True, timeout=_SECONDS, verify=trusted or True
        ) as reply:
            entry.wait = time.time() - entry.started
            entry.status = reply.status_code
            entry.headers = [
                (k, as_text(v.encode("latin-1"))) for k, v in reply.raw.headers.items()
            ]
            entry.body = content.gathered(reply.iter_content(1 << 20))
    except content.TooLarge:
        entry.flaw = f"The server's answer is over the limit of {content.BODY_LIMIT >> 20} MB."
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        entry.flaw = f"The server could not be asked: {error}"
    return entry
