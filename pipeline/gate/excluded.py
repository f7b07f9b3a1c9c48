"""A wider `exclude` must not change the baseline: both sides would lack a file, and agree."""

from dataclasses import replace

from pipeline import atomic, console
from pipeline.compare.pairs import Pairs
from pipeline.compare.varied import WRITTEN
from pipeline.compare.view import View
from pipeline.errors import HopgateError
from pipeline.gate import recorder
from pipeline.gate.old_app import OldAppFinder
from pipeline.gate.side import Side
from pipeline.recording.model import Summary
from pipeline.recording.stored import Recording
from pipeline.workspace import sealed
from pipeline.workspace.sealed import Writer


def refuse_what_changes_answers(
    side: Side, old: OldAppFinder, runs: tuple[Recording, Recording], outdated: Recording | None
) -> None:
    """`runs` lack what is excluded. `outdated` is the baseline that they are to replace."""
    if not (gone := [*map(console.printable, old.find().excluded())]):
        return
    summary, path = runs[0].summary, side.folders.steps / f".whole{atomic.PART}"
    whole = replace(side, name="baseline-whole", source=lambda: old.source(with_excluded=True))

    def record(writer: Writer) -> Summary:
        whole.install.run()
        return recorder.record(whole, None, lambda _, answer: writer.add(answer), again=True)

    def sameness(each: Summary) -> object:
        return each.fingerprint, each.php, each.instant, each.holds

    try:
        if outdated is None or sameness(outdated.summary) != sameness(summary):
            outdated = Recording(sealed.write(path, "", Summary, record))
        if lost := sorted({*gone} & {*outdated.summary.loaded} - {*summary.loaded}):
            what = f"{console.some(lost)}, which the requests load"
        elif titles := _changed(side, runs, outdated):
            what = f"{console.some(gone, 3)}, which changes the answer to {console.some(titles, 3)}"
        else:
            return
    finally:
        path.unlink(missing_ok=True)
    raise HopgateError(f"hopgate.toml: `exclude` now covers {what}. Narrow it.")


def _changed(side: Side, runs: tuple[Recording, Recording], whole: Recording) -> list[str]:
    """Those that differ in more lines than the two runs do between themselves."""
    pairs = Pairs(runs[0].summary, whole.summary, side.requests.outline().comparison)
    found = []
    for answer, other, earlier in zip(*(run.answers() for run in (*runs, whole)), strict=True):
        noise, change = pairs.of(answer, other), pairs.of(answer, earlier)
        if _distance(change.old, change.new) > _distance(noise.old, noise.new):
            found.append(change.now.title)
    return found


def _distance(*views: View) -> int:
    """Without writes: an app may make again what was excluded."""
    a, b = (
        {line for part in view if part.kind not in WRITTEN for line in part.text.split(b"\n")}
        for view in views
    )
    return len(a ^ b)
