"""Which differences the user has reviewed and accepted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pipeline.compare import causes, describe
from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.hiding import Hider, StandIns
from pipeline.compare.verdict import Difference
from pipeline.compare.view import Viewer
from pipeline.recording import formats
from pipeline.recording.model import Answer, Summary
from pipeline.requestfile.outline import Accepted, Comparison


class Acceptances:
    def __init__(
        self, entries: Sequence[Accepted], baseline: Summary, hop: Summary, comparison: Comparison
    ) -> None:
        self._by_request: dict[tuple[str, str], list[Accepted]] = defaultdict(list)
        for each in entries:
            self._by_request[each.sequence, each.request].append(each)
        self._unused = dict.fromkeys(each for each in entries if each.php <= hop.version)
        self._baseline, self._hop, self._comparison = baseline, hop, comparison

    def stale(self) -> list[Accepted]:
        return list(self._unused)

    def reason_for(self, difference: Difference, was: Answer, now: Answer) -> str | None:
        """`was` and `now` are as recorded. An entry covers one answer, as labels may repeat."""
        names = dict.fromkeys([(now.sequence, now.label), (difference.sequence, difference.label)])
        entries = [each for name in names for each in self._by_request[name]]
        if not (entries and difference.answered):
            return None
        for seen in self._readings(difference, was, now):
            for each in sorted(entries, key=lambda entry: entry.baseline != seen.baseline):
                if _covers(each, seen):
                    self._by_request[each.sequence, each.request].remove(each)
                    self._unused.pop(each, None)
                    return each.reason
        return None

    def _readings(self, difference: Difference, was: Answer, now: Answer) -> Iterator[Difference]:
        """Today's, then the one that was reviewed when less was compared, if that is all of it."""
        yield difference
        comparison = replace(self._comparison, fold_everywhere=True)
        then = AsRecorded(
            formats.as_in_format_2(self._baseline), replace(self._hop, secrets={}), comparison
        )
        pair = [
            then.old(was) if self._baseline.has_digests else then.of(was, was),
            then.of(now, was),
        ]
        hider = Hider(comparison.normalizers, StandIns())
        old, new = Viewer(comparison, self._baseline.php), Viewer(comparison, self._hop.php)
        for a, b in (pair, [*map(hider.without_secrets, pair)]):
            errors = causes.as_a_part(causes.new_in(a, b), comparison.errors)
            seen = describe.difference(a, b, old.view(a), new.view(b) + errors)
            if seen.places == difference.places:
                yield seen


def _covers(accepted: Accepted, difference: Difference) -> bool:
    """While the baseline's answer stands, only the very answer that was reviewed is accepted.

    Other requests can change the baseline's answer. Then the same edits in the same places are.
    """
    if accepted.baseline == difference.baseline:
        return accepted.answer == difference.answer
    return accepted.edits == difference.edits_digest
