"""`hopgate proxy`"""

import asyncio
import gc
import os
import signal
import subprocess
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import platformdirs

from pipeline import atomic, console, lifeline
from pipeline.errors import HopgateError
from pipeline.proxy import har
from pipeline.proxy.authority import Authority
from pipeline.proxy.connection import Connection
from pipeline.proxy.journal import Journal
from pipeline.proxy.matcher import Matcher
from pipeline.proxy.responder import Responder

DEFAULT_PORT = 8080
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_CA_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE"),
)


def run(options: Namespace) -> int:
    """Returns the exit code."""
    if options.record and options.record.exists():
        raise HopgateError(f"{options.record} exists already. Remove it, or name another file.")
    if options.record and not options.passthrough:
        if options.har:
            raise HopgateError("--record keeps what passed through. Add --passthrough.")
        options.passthrough = True
    if not (options.har or options.mocks or options.passthrough):
        raise HopgateError("There is nothing to replay. Name a recording with --har FILE.")
    gc.disable()  # loading makes many objects and no garbage
    journal = Journal()
    ignored = [name for names in options.ignore for name in names.split(",")]
    matcher = Matcher(_entries(options), ignored, options.bodies_differ_in)
    responder = Responder(matcher, journal.tell, timing=options.timing)
    gc.freeze()
    gc.enable()
    if options.mocks:
        from pipeline.proxy import mocks

        responder.mocks = mocks.read(options.mocks)
    passed: list[har.Entry] = []
    responder.may_pass = lambda _: options.passthrough
    if options.record:
        atomic.write(options.record, b"")  # fails now, not when the traffic would be lost
        options.record.unlink()
        responder.keep = passed.append
    authority = Authority(options.ca_dir or platformdirs.user_data_path("hopgate") / "ca")
    code = asyncio.run(_serve(options, responder, authority))
    journal.summarize()
    if options.record:
        from pipeline.proxy import writer

        writer.write(options.record, passed, options.keep_secrets)
        console.note(f"Wrote {console.count(len(passed), 'exchange')} to {options.record}.")
    return code or int(options.fail_on_miss and journal.missed > 0)


def _entries(options: Namespace) -> list[har.Entry]:
    entries = []
    for path in options.har:
        recording = har.read(path)
        if all(entry.flaw for entry in recording.entries) and not (
            options.mocks or options.passthrough
        ):
            raise HopgateError(
                f"{path} has nothing to replay: {recording.summary()}\n"
                "Record it again, and export it with its content."
            )
        console.note(f"{path}: {recording.summary()}")
        entries += recording.entries
    return entries


async def _serve(options: Namespace, responder: Responder, authority: Authority) -> int:
    loop = asyncio.get_running_loop()
    port = options.port if options.port is not None else 0 if options.command else DEFAULT_PORT
    try:
        server = await loop.create_server(
            lambda: Connection(responder, authority), "127.0.0.1", port, backlog=1024
        )
    except (OSError, OverflowError) as error:
        why = getattr(error, "strerror", error)
        raise HopgateError(
            f"Port {port} cannot be used ({why}). Choose another with --port."
        ) from None
    ended: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, ended.put_nowait, lifeline.INTERRUPTED)
    address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    console.note(f"Listening on {address}. For HTTPS, trust {authority.certificate}")
    try:
        if not options.command:
            await ended.get()  # with no command, a signal is the ordinary way to stop
            return 0
        return await _run_command(options.command, address, authority.certificate, ended)
    finally:
        server.close()


async def _run_command(
    command: list[str], address: str, certificate: Path, ended: "asyncio.Queue[int]"
) -> int:
    proxies = dict.fromkeys(_PROXY_VARIABLES, address) | {"no_proxy": "", "node_use_env_proxy": "1"}
    environment = os.environ | proxies | {name.upper(): value for name, value in proxies.items()}
    environment |= dict.fromkeys(_CA_VARIABLES, str(certificate.resolve()))
    try:
        process = subprocess.Popen(command, env=environment)  # in our group: it keeps the terminal
    except OSError as error:
        raise HopgateError(f"{command[0]} cannot be run ({error.strerror}). Check it.") from None
    with lifeline.if_abandoned("/bin/sh", "-c", f"kill {process.pid}"):
        exited = asyncio.ensure_future(asyncio.to_thread(process.wait))
        interrupted = asyncio.ensure_future(ended.get())
        await asyncio.wait([exited, interrupted], return_when=asyncio.FIRST_COMPLETED)
        if interrupted.done():
            process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.shield(exited), 5)
            process.kill()
            return interrupted.result()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode
