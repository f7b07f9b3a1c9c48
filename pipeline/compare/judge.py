"""Compares a hop's answers with the baseline's, one pair at a time."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import msgspec

from pipeline.compare import causes, groups
from pipeline.compare.likeness import Likeness
from pipeline.compare.verdict import UNSTEADY, Difference, Verdict
from pipeline.compare.view import Part, View, Viewer
from pipeline.console import printable
from pipeline.recording.model import Answer, PhpError, Summary, short
from pipeline.requestfile.outline import Accepted, Comparison

_CALL_WIDTH = 300


class Judge:
    def __init__(
        self,
        baseline: Summary,
        hop: Summary,
        comparison: Comparison,
        accepted: Sequence[Accepted],
        after: Mapping[str, str],
        source_line: Callable[[str, int], str],
    ) -> None:
        self._comparison, self._after = comparison, after
        self._new = Viewer(comparison, hop.php)
        self._old = Viewer(comparison, baseline.php, twin=self._new)
        self._uncounted = Viewer(comparison, hop.php)
        self._likeness = Likeness(baseline, comparison)
        self._is_saved = baseline.scrambled
        self._causes = causes.Causes(source_line)
        self._accepted: dict[tuple[str, str], list[Accepted]] = defaultdict(list)
        for each in accepted:
            self._accepted[each.sequence, each.request].append(each)
        self._unused = dict.fromkeys(each for each in accepted if each.php <= short(hop.php))
        self._unexplained: list[tuple[Difference, list[PhpError]]] = []
        self._broken_at: dict[str, int] = {}
        self._verdict = Verdict(
            hop.php, baseline.php, hop.runtime, [], wrote=hop.wrote, seconds=hop.seconds
        )
        self._verdict.daemons = hop.daemons
        self._verdict.extensions_gone = sorted({*baseline.extensions} - {*hop.extensions})
        self._verdict.extensions_new = sorted({*hop.extensions} - {*baseline.extensions})

    def see(self, before: Answer, now: Answer) -> tuple[View, View]:
        """Judges a pair, and returns what was compared."""
        verdict = self._verdict
        if (earlier := self._after.get(now.sequence, "")) in self._broken_at:
            self._broken_at[now.sequence] = self._broken_at[earlier]
        verdict.titles.append((now.sequence, now.label))
        verdict.calls += [
            (now.number, f"{call.method} {printable(call.url[:_CALL_WIDTH])}", call.outcome)
            for call in now.calls
        ]
        verdict.left_running += [
            printable(each.name[:_CALL_WIDTH]) for each in now.effects if each.kind == "process"
        ]
        new = self._new.view(now)
        old = new if self._same_raw(before, now) else self._old.view(before)
        if UNSTEADY.encode() in new[1].text:
            verdict.partly_compared.append(now.number)
        errors = causes.new_in(before, now)
        self._causes.count(now, errors)
        new += self._as_a_part(errors)
        if old == new and not now.failure:
            self._causes.changed_nothing(errors)
            fatals = (error for error in errors if error.level == "fatal")
            verdict.hidden_fatals += [(now.title, self._causes.cause(error)) for error in fatals]
        else:
            self._differs(before, now, old, new, errors)
        return old, new

    def _as_a_part(self, errors: list[PhpError]) -> View:
        counted = causes.compared(errors, self._comparison.errors)
        lines = sorted({f"new PHP error: {e.level}: {e.message} in {e.file}" for e in counted})
        return (Part("errors", "\n".join(lines).encode()),) if lines else ()

    def _same_raw(self, before: Answer, now: Answer) -> bool:
        return (
            (before.body, before.effects) == (now.body, now.effects)
            and not (before.calls or now.calls)
            and before.header("content-type") == now.header("content-type")
            and before.is_download == now.is_download
            and self._old.head(before) == self._old.head(now)
        )

    def _differs(
        self, before: Answer, now: Answer, old: View, new: View, errors: list[PhpError]
    ) -> None:
        from pipeline.compare import describe

        in_the_clear = difference = describe.difference(before, now, old, new)
        if not self._is_saved and any(each.calls or each.cookie_words for each in (before, now)):
            difference = self._as_if_saved(difference, before, now)
        self._unexplained.append((difference, errors))
        # An entry covers one answer: requests that differ only in their bodies share a label.
        entries = self._accepted[now.sequence, now.label]
        for each in sorted(entries, key=lambda entry: entry.baseline != difference.baseline):
            if _covers(each, difference) or _covers(each, in_the_clear):
                entries.remove(each)
                self._unused.pop(each, None)
                reviewed = msgspec.structs.replace(difference, reason=each.reason)
                self._verdict.accepted.append(reviewed)
                return
        difference.follows = self._broken_at.get(now.sequence, 0)
        if now.missed:
            self._broken_at.setdefault(now.sequence, now.number)
        self._verdict.differences.append(difference)

    def _as_if_saved(self, difference: Difference, before: Answer, now: Answer) -> Difference:
        """An acceptance is committed, and must hold in CI too."""
        from pipeline.compare import describe

        before, now = map(self._likeness.as_saved, (before, now))
        errors = self._as_a_part(causes.new_in(before, now))
        saved = describe.difference(
            before, now, self._old.view(before), self._uncounted.view(now) + errors
        )
        kept = ("baseline", "answer", "edits_digest", "edits")
        return msgspec.structs.replace(difference, **{name: getattr(saved, name) for name in kept})

    def verdict(self, mark_noise: Callable[[Verdict], None]) -> Verdict:
        verdict = self._verdict
        for difference, errors in self._unexplained:
            self._causes.explain(difference, errors)
        mark_noise(verdict)
        verdict.stale = list(self._unused)
        verdict.logged = self._causes.logged()
        verdict.hidden = self._new.normalizers.hidden
        verdict.groups = groups.grouped(verdict)
        return verdict


def _covers(accepted: Accepted, difference: Difference) -> bool:
    """While the baseline's answer stands, only the very answer that was reviewed is accepted.

    Other requests can change the baseline's answer. Then the same edits in the same places are.
    """
    if not difference.answered:
        return False
    if accepted.baseline == difference.baseline:
        return accepted.answer == difference.answer
    return accepted.edits == difference.edits_digest
