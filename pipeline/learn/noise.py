"""Marks the differences of a red hop that two runs of the old app show too."""

from pipeline.compare.describe import pairs
from pipeline.compare.likeness import Likeness
from pipeline.compare.verdict import Verdict
from pipeline.compare.view import View, Viewer
from pipeline.learn import learner
from pipeline.recording.model import Answer, Recording
from pipeline.requestfile.outline import Comparison


def content_stamp(
    verdict: Verdict, comparison: Comparison, baseline: Recording, again: Recording, hop: Recording
) -> None:
    runs, alike = (baseline, again, hop), Likeness(baseline.meta, comparison).in_each
    old, new = Viewer(comparison, baseline.meta.php), Viewer(comparison, hop.meta.php)
    varying = []
    for difference in verdict.differences:
        first, second, now = alike(runs, difference.number)
        hop_alone_broke = first.status == second.status != now.status
        views = old.view(first), old.view(second), new.view(now)
        if not hop_alone_broke and _varies_where_changed(*views):
            difference.noise = "some"
            varying.append(difference)
    found, _ = learner.lesson(
        old, (alike(runs[:2], d.number) for d in varying), baseline.records(Answer)
    )
    steadied = comparison.plus(found)
    old, new = Viewer(steadied, baseline.meta.php), Viewer(steadied, hop.meta.php)
    alike = Likeness(baseline.meta, steadied).in_each
    for difference in varying:
        first, now = alike(runs[::2], difference.number)
        if old.view(first) == new.view(now):
            difference.noise = "all"
    verdict.suggestions = found if any(each.noise == "all" for each in varying) else []


def _varies_where_changed(before: View, again: View, now: View) -> bool:
    """Whether a line that the hop changed also differs between two runs of the old app."""

    def lost(other: View) -> set[bytes]:
        return {
            line
            for a, b in pairs(before, other)
            for line in {*a.text.split(b"\n")} - {*b.text.split(b"\n")}
        }

    return before != again and (not lost(again) or bool(lost(again) & lost(now)))
