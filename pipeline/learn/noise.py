"""Marks the differences of a red hop that two runs of the old app show too."""

from collections.abc import Sequence

from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.build import BuildFacts
from pipeline.compare.describe import pairs
from pipeline.compare.verdict import Noise
from pipeline.compare.view import View, Viewer
from pipeline.learn import steady
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import Comparison


def found(
    numbers: Sequence[int], comparison: Comparison, runs: tuple[Recording, Recording, Recording]
) -> Noise:
    """`runs` are the baseline, the old app's other run and the hop. `numbers` differ on the hop."""
    baseline, other, hop = runs
    alike = AsRecorded(baseline.summary, hop.summary, comparison).in_each
    old, new = Viewer(comparison, baseline.summary.php), Viewer(comparison, hop.summary.php)
    share = {}
    for number in numbers:
        if baseline.file.checksum(number - 1) == other.file.checksum(number - 1):
            continue
        first, second, now = alike(runs, number)
        hop_alone_broke = first.status == second.status != now.status
        views = old.view(first), old.view(second), new.view(now)
        if not hop_alone_broke and _varies_where_changed(*views):
            share[number] = "some"
    if not share:
        return Noise({}, [])
    learned = steady.suggested(comparison, runs[:2], share)
    steadied = comparison.plus(learned)
    old, new = Viewer(steadied, baseline.summary.php), Viewer(steadied, hop.summary.php)
    alike = AsRecorded(baseline.summary, hop.summary, steadied).in_each
    facts = BuildFacts(baseline.summary.php, hop.summary.php)
    for number in share:
        first, now = alike(runs[::2], number)
        if len({*facts.set_aside(old.view(first), new.view(now))[:2]}) == 1:
            share[number] = "all"
    return Noise(share, learned if "all" in share.values() else [])


def _varies_where_changed(was: View, again: View, now: View) -> bool:
    """Whether a line that the hop changed also differs between two runs of the old app."""

    def lost(other: View) -> set[bytes]:
        return {
            line
            for a, b in pairs(was, other)
            for line in {*a.text.split(b"\n")} - {*b.text.split(b"\n")}
        }

    return was != again and (not lost(again) or bool(lost(again) & lost(now)))
