"""Marks the differences of a red hop that two runs of the old app show too."""

from pipeline.compare import learn
from pipeline.compare.describe import pairs
from pipeline.compare.verdict import Difference, Verdict
from pipeline.compare.view import View, Viewer
from pipeline.replay.likeness import like
from pipeline.replay.recording import Answer, Recording
from pipeline.requestfile.plan import Rules


def mark(
    verdict: Verdict, rules: Rules, baseline: Recording, again: Recording, hop: Recording
) -> None:
    def answers(difference: Difference) -> tuple[Answer, Answer, Answer]:
        first, *later = (r.record(difference.number - 1, Answer) for r in (baseline, again, hop))
        return first, like(baseline.meta, later[0]), like(baseline.meta, later[1])

    old, new = Viewer(rules, baseline.meta.php), Viewer(rules, hop.meta.php)
    learner = learn.Learner()
    varying = []
    for difference in verdict.differences:
        first, second, now = answers(difference)
        hop_alone_broke = first.status == second.status != now.status
        views = old.view(first), old.view(second), new.view(now)
        if not hop_alone_broke and _varies_where_changed(*views):
            difference.noise = "some"
            varying.append(difference)
            learner.see(first.number, first.request, [*map(old.normalized, (first, second))])
    found = learner.rules(
        (a.number, a.request, old.normalized(a)) for a in baseline.records(Answer)
    )
    steadied = rules.plus(found)
    old, new = Viewer(steadied, baseline.meta.php), Viewer(steadied, hop.meta.php)
    for difference in varying:
        first, _, now = answers(difference)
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
