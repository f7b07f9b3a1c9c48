"""`replay:browse`: the sandboxed app, in the user's own browser."""

import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline import console
from pipeline.commands import init
from pipeline.content import as_text
from pipeline.draft import browsing
from pipeline.errors import HopgateError
from pipeline.explore.disguise import Disguise
from pipeline.explore.doorway import LOOPBACK, Asked, Doorway
from pipeline.explore.traffic import Traffic
from pipeline.gate import serving
from pipeline.gate.side import Side
from pipeline.proxy.har import Entry
from pipeline.proxy.message import Reply
from pipeline.replay import encode
from pipeline.replay.player import Player
from pipeline.replay.session import Visitor
from pipeline.requestfile import load
from pipeline.requestfile.load import RequestFile
from pipeline.sandbox.origin import Origin

_SECONDS = 60
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def browse(
    path: Path,
    side_for: Callable[[RequestFile, str | None], Side],
    unlocked: Callable[[], AbstractContextManager[None]],
    options: Namespace,
) -> None:
    """Within `unlocked`, other runs of hopgate on this app may start."""
    file = load.check(path, *load.read(path))
    _check(file, options)
    guest = _Guest(Origin.of(file.contents.serve), records=options.record is not None)
    with _doorway(guest.answer, options.port) as doorway:
        side = side_for(file, options.php)
        side.install.run()
        opening = partial(serving.served, serving.installed(side))
        with serving.hiding_secrets(side), Player(opening, file, lambda _: []) as player:
            visitor, page = _before(player, options.request)
            guest.traffic = Traffic(player.send, visitor, guest.origin, _SECONDS)
            which = "Today's app" if options.php else "The old app"
            address = f"http://{LOOPBACK}:{doorway.port}{serving.hidden(side, page)}"
            with unlocked(), _until_stopped() as stop:
                console.say(f"{which} on PHP {side.version} is at {address}")
                ending = f'write "{options.record}"' if guest.records else "throw its data away"
                console.say(f"Press Ctrl-C to stop it and {ending}.")
                try:
                    doorway.work(stop)
                finally:
                    if guest.records:
                        _write(path, options.record, guest)


def _check(file: RequestFile, options: Namespace) -> None:
    if options.port is not None and not 0 <= options.port <= 65535:
        raise HopgateError(f"--port {options.port} is no port. Write one from 1 to 65535.")
    if options.request is not None and not 1 <= options.request <= len(file.requests):
        raise HopgateError(
            f"--request {options.request}: {file.path.name} has "
            f"{console.count(len(file.requests), 'request')}. Give a number from the verdict."
        )
    if options.record is not None and options.request is not None:
        raise HopgateError("A recording starts from what setup leaves. Drop --request or --record.")
    if options.record is not None and not options.record.strip():
        raise HopgateError("--record needs a name for the sequence, such as --record checkout.")


def _doorway(answer: Callable[[Asked], Reply], port: int | None) -> Doorway:
    if port is None:
        with suppress(OSError):
            return Doorway(answer, Origin().port)
    try:
        return Doorway(answer, port or 0)
    except OSError as error:
        raise HopgateError(f"Port {port}: {error.strerror}. Choose another with --port.") from None


def _before(player: Player, number: int | None) -> tuple[Visitor, str]:
    """The visitor who is about to send that request, and the page to open."""
    if number is None:
        return player.start("browse", None), "/"
    track, at, leg = next(
        (track, at, leg)
        for track in player.tracks.every
        for at, leg in enumerate(track.legs)
        if leg.requests[0].number <= number <= leg.requests[-1].number
    )
    *earlier, wanted = (each for each in leg.requests if each.number <= number)
    with console.progress(f"Replaying what request {number} depends on"):
        legs = [*track.legs[:at], replace(leg, requests=earlier)]
        for _ in player.play([replace(track, legs=legs)]):
            pass
    pages = [
        e.request for e in (*earlier, wanted) if e.request.method == "GET" and not e.request.run
    ]
    if not pages or pages[-1] is not wanted.request:
        label = wanted.request.run or encode.label(wanted.request)
        console.say(f"Request {number} has not been sent, so that you can do it yourself: {label}")
    return player.visitor, as_text(
        encode.target(pages[-1], player.visitor.captured)
    ) if pages else "/"


class _Guest:
    """Whoever sits at the browser."""

    traffic: Traffic

    def __init__(self, origin: Origin, records: bool) -> None:
        self.origin, self.records, self._disguise = origin, records, Disguise(origin)
        self.entries: list[Entry] = []

    def answer(self, asked: Asked) -> Reply:
        jar = self.traffic.visitor.jar
        entry = self.traffic.fetch(*self._disguise.inward(asked, jar))
        is_a_file = browsing.is_media(entry) or browsing.is_asset(entry)
        if self.records and not (is_a_file or entry.flaw):
            self.entries.append(entry)
        return self._disguise.outward(asked, entry, jar)


@contextmanager
def _until_stopped() -> Iterator[Future[None]]:
    """Here, Ctrl-C is the usual way to end. A second one ends hopgate at once."""
    stop: Future[None] = Future()
    before = {n: signal.getsignal(n) for n in _STOPS if signal.getsignal(n) != signal.SIG_IGN}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def end(*_: object) -> None:
        restore()
        stop.set_result(None)

    for number in before:
        signal.signal(number, end)
    try:
        yield stop
    finally:
        restore()


def _write(path: Path, name: str, guest: _Guest) -> None:
    if not guest.entries:
        console.say("No page was asked for, so nothing was written.")
        return
    requests = browsing.of_sandbox(guest.entries, guest.origin)
    if any("secret" in each for each in requests):
        console.say("The sequence holds the passwords that you typed. Reports hide them.")
    init.add(path, "browse", {"name": name, "fresh": True, "requests": requests})
