"""Marks the differences of a red hop that two runs of the old app show too."""

from pipeline.compare import learn
from pipeline.compare.verdict import Verdict
from pipeline.compare.view import Viewer
from pipeline.replay.recording import Answer, Recording
from pipeline.requestfile.plan import Rules


def mark(
    verdict: Verdict, rules: Rules, baseline: Recording, again: Recording, hop: Recording
) -> None:
    old, new = Viewer(rules, baseline.meta.php), Viewer(rules, hop.meta.php)
    learner = learn.Learner()
    varying = []
    for difference in verdict.differences:
        runs = [each.record(difference.number - 1, Answer) for each in (baseline, again, hop)]
        views = old.view(runs[0]), old.view(runs[1]), new.view(runs[2])
        hop_alone_broke = runs[0].status == runs[1].status != runs[2].status
        if not hop_alone_broke and learn.varies_where_changed(*views):
            difference.noise = "some"
            varying.append(difference)
            learner.see(difference.number, runs[0].request, [old.normalized(r) for r in runs[:2]])
    found = learner.rules(
        lambda: ((a.number, a.request, old.normalized(a)) for a in baseline.records(Answer))
    )
    steadied = rules.plus(found)
    old, new = Viewer(steadied, baseline.meta.php), Viewer(steadied, hop.meta.php)
    for difference in varying:
        before, now = (each.record(difference.number - 1, Answer) for each in (baseline, hop))
        if old.view(before) == new.view(now):
            difference.noise = "all"
    verdict.suggestions = found if any(each.noise == "all" for each in varying) else []
