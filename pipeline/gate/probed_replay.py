"""Replays requests on a copy of the source that has probes."""

import re
from array import array
from collections.abc import Callable, Collection

import msgspec

from pipeline.code.probe import ProbeMap
from pipeline.gate import probes, recorder
from pipeline.gate.side import Side
from pipeline.recording.model import Answer, Effect, PhpError
from pipeline.replay.observer import Observer, Turn
from pipeline.replay.observers.errors import Errors
from pipeline.replay.observers.lines import Lines
from pipeline.sandbox import probe_map
from pipeline.sandbox.site import Site, SiteSpec

# A token; and an address with a password; and of any other address, all after the host.
_PRIVATE = re.compile(
    r"\b(?=[A-Za-z]*\d)[A-Za-z\d]{16,}\b|(?<=://)[^/\s@]+@[^\s)]*|(https?://[\w.:-]+[/?])[^\s)]+"
)


class _Carried(Observer):
    """An answer is all that comes back from a sandbox, so it carries the ids."""

    def __init__(self, site: Site, is_traced: bool) -> None:
        self._lines, self._is_traced = Lines(site), is_traced

    def see(self, turn: Turn, answer: Answer) -> None:
        self._lines.see(turn, answer)
        ids = self._lines.in_order if self._is_traced else self._lines.latest
        answer.body, answer.effects = b"", [Effect("probes", b"", array("Q", ids).tobytes())]


def replay(
    side: Side,
    purpose: str,
    keep: Callable[[Answer, "array[int]"], None],
    traced: Collection[str] | None = None,
) -> ProbeMap:
    """All sequences, or only the `traced` ones. `keep` gets each answer and its probes' ids."""
    found: list[ProbeMap] = []

    def with_probes(spec: SiteSpec) -> SiteSpec:
        spec = probes.probed(spec, traced is not None)
        found.append(probe_map.of(spec))
        return spec

    def unpack(_: object, answer: Answer) -> None:
        errors = {_without_secrets(e): times for e, times in answer.errors if e.level != "log"}
        answer.errors = [*errors.items()]
        keep(answer, array("Q", b"".join(effect.body for effect in answer.effects)))

    plan = recorder.Plan(
        purpose=f" with probes, {purpose}",
        only=traced,
        change_spec=with_probes,
        observers=lambda site: [Errors(site), _Carried(site, traced is not None)],
    )
    side.install.run()
    recorder.record(side, side.setup.run(), unpack, plan)
    return found[0]


def _without_secrets(error: PhpError) -> PhpError:
    """Reports are shared, and no observer has seen which secrets this replay made or sent."""
    return msgspec.structs.replace(error, message=_PRIVATE.sub(r"\1...", error.message))
