"""Where exploring starts: who the visitors are, and what the request file does already."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

from pipeline import console
from pipeline.draft.requests import CRAWLED, literal
from pipeline.errors import HopgateError
from pipeline.explore import standing
from pipeline.explore.explorer import App
from pipeline.explore.walk import Walker, probes_run
from pipeline.replay.player import Player
from pipeline.replay.soundness import Soundness
from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Sequence
from pipeline.sandbox.origin import Origin


@dataclass
class Start:
    walker: Walker
    probes: set[int] = field(default_factory=set)
    warned: set[Hashable] = field(default_factory=set)
    # For the sequence that signs in: its first page, and what that shows while signed in.
    homes: dict[str | None, tuple[str, object]] = field(default_factory=dict)


def sign_in(file: RequestFile, name: str | None) -> Sequence | None:
    if name is None:
        written = (each for each in file.sequences if not (each.found_by or "").startswith(CRAWLED))
        return next(filter(standing.signs_in, written), None)
    if found := next((each for each in file.sequences if each.name == name), None):
        return found
    names = console.some(f'"{each.name}"' for each in file.sequences) or "none"
    raise HopgateError(f'--sequence: {file.path} has no sequence "{name}". It has: {names}.')


def found(app: App, after: str | None, headers: Mapping[str, str], player: Player) -> Start:
    """`headers` are a browser's, beyond those that the request file sends."""
    contents = player.request_file.contents
    origin, soundness, home = Origin.of(contents.serve), Soundness(contents), "/"
    start = Start(Walker(headers, origin))
    for request, answer in player.play():
        soundness.see(request, answer)
        start.probes |= probes_run(player)
        start.warned |= app.warnings(answer)
        if answer.sequence == after:
            home = standing.landing(answer, home, origin)
    soundness.raise_problems()

    def shown(walker: Walker, after: str | None) -> standing.Standing:
        request = walker.request({"path": literal(home)})
        return standing.shown(player.send(request, player.start("", after)), origin)

    player.start("", after)
    site = player.site
    shown(start.walker, after)
    player.start("", after)
    start.walker = replace(start.walker, can_rewind=player.site is site)
    if after is None:
        return start
    signed_in = shown(bare := replace(start.walker, headers={}), after)
    if shown(start.walker, after) != signed_in:  # the app ties a session to the browser's name
        start.walker = bare
    if signed_in == shown(bare, None) and signed_in.asks_for_a_password:
        console.note(f'After "{after}", {home} still asks for a password. Check that it signs in.')
    start.homes[after] = (literal(home), signed_in)
    return start
