"""A wider `exclude` must not change the baseline: both sides would lack a file, and agree."""

from collections.abc import Callable
from dataclasses import replace

from pipeline import atomic, console
from pipeline.compare.pairs import Pair, Pairs
from pipeline.compare.varied import WRITTEN
from pipeline.compare.view import Part
from pipeline.errors import HopgateError
from pipeline.gate import recorder
from pipeline.gate.old_app import OldAppFinder
from pipeline.gate.side import Side
from pipeline.recording.model import Summary
from pipeline.recording.stored import Recording
from pipeline.workspace import sealed, tree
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
        return recorder.record(
            whole, None, lambda _, answer: writer.add(answer), recorder.Plan(again=True)
        )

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
    found, skip = [], tree.excluding([], side.settings.exclude)
    for answer, other, earlier in zip(*(run.answers() for run in (*runs, whole)), strict=True):
        noise, change = pairs.of(answer, other), pairs.of(answer, earlier)
        if _distance(change, skip) > _distance(noise, skip):
            found.append(change.now.title)
    return found


def _distance(pair: Pair, skip: Callable[[bytes], object]) -> int:
    def counts(part: Part) -> bool:
        """An app may make again what was excluded."""
        path = part.text[:4096].partition(b"\n")[0].partition(b": ")[2].partition(b", table ")[0]
        return part.kind not in WRITTEN or bool(tree.without({path: tree.FOLDER}, skip))

    a, b = (
        {line for part in filter(counts, view) for line in part.text.split(b"\n")}
        for view in (pair.old, pair.new)
    )
    return len(a ^ b)
