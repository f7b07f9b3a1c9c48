"""Compares a hop's answers with the baseline's, one pair at a time."""

from collections import defaultdict
from collections.abc import Callable

import msgspec

from pipeline.compare import causes, describe, groups
from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.varied import WRITTEN
from pipeline.compare.verdict import UNSTEADY, Context, Difference, Noise, SetAside, Verdict
from pipeline.compare.view import Part, View, Viewer
from pipeline.console import printable
from pipeline.recording.model import HOLDS, Answer, PhpError, Summary, short
from pipeline.requestfile.outline import Accepted, Outline

_CALL_WIDTH = 300


class Judge:
    def __init__(
        self,
        baseline: Summary,
        hop: Summary,
        outline: Outline,
        source_line: Callable[[str, int], str],
    ) -> None:
        comparison, accepted = outline.comparison, outline.accepted
        self._comparison, self._after, self._dead_code = (
            comparison,
            outline.after,
            outline.dead_code,
        )
        self._new = Viewer(comparison, hop.php)
        self._old = Viewer(comparison, baseline.php, twin=self._new)
        self._uncounted = Viewer(comparison, hop.php)
        self._as_recorded = AsRecorded(baseline, comparison)
        self._is_saved = bool(baseline.hiding)
        self._causes = causes.Causes(source_line)
        self._accepted: dict[tuple[str, str], list[Accepted]] = defaultdict(list)
        for each in accepted:
            self._accepted[each.sequence, each.request].append(each)
        self._unused = dict.fromkeys(each for each in accepted if each.php <= short(hop.php))
        self._baseline, self._hop = baseline, hop
        self._found: list[tuple[Difference, list[PhpError]]] = []  # each with its new errors
        self._reviewed: list[Difference] = []
        self._broken_at: dict[str, int] = {}
        self._titles: list[tuple[str, str]] = []
        self._calls: list[tuple[int, str, str]] = []
        self._left_running: list[str] = []
        self._partly_compared: list[int] = []
        self._dying: list[int] = []
        self._varied = self._writes = 0

    def see(self, was: Answer, now: Answer) -> tuple[View, View]:
        """Judges a pair, and returns what was compared."""
        self._varied += len(was.varied)
        was, now = self._as_recorded.old(was), self._as_recorded.of(now, was)
        self._writes += sum(each.kind in WRITTEN for each in now.effects)
        if (earlier := self._after.get(now.sequence, "")) in self._broken_at:
            self._broken_at[now.sequence] = self._broken_at[earlier]
        self._titles.append((now.sequence, now.label))
        self._calls += [
            (now.number, f"{call.method} {printable(call.url[:_CALL_WIDTH])}", call.outcome)
            for call in now.calls
        ]
        self._left_running += [
            printable(each.name[:_CALL_WIDTH]) for each in now.effects if each.kind == "process"
        ]
        new = self._new.view(now)
        old = new if self._same_raw(was, now) else self._old.view(was)
        if UNSTEADY.encode() in new[1].text:
            self._partly_compared.append(now.number)
        errors = causes.new_in(was, now)
        self._causes.count(now, errors)
        new += self._as_a_part(errors)
        if old == new and not now.failure:
            self._causes.changed_nothing(errors)
            self._dying += [now.number] * now.has_died
        else:
            self._differs(was, now, old, new, errors)
        return old, new

    def _as_a_part(self, errors: list[PhpError]) -> View:
        counted = causes.compared(errors, self._comparison.errors)
        lines = sorted({f"new PHP error: {e.level}: {e.message} in {e.file}" for e in counted})
        return (Part("errors", "\n".join(lines).encode()),) if lines else ()

    def _same_raw(self, was: Answer, now: Answer) -> bool:
        return (
            (was.body, was.effects) == (now.body, now.effects)
            and not (was.calls or now.calls)
            and was.header("content-type") == now.header("content-type")
            and was.is_download == now.is_download
            and self._old.head(was) == self._old.head(now)
        )

    def _differs(
        self, was: Answer, now: Answer, old: View, new: View, errors: list[PhpError]
    ) -> None:
        in_the_clear = difference = describe.difference(was, now, old, new)
        if not self._is_saved and any(each.calls or each.cookie_words for each in (was, now)):
            difference = self._as_if_saved(difference, was, now)
        # An entry covers one answer: requests that differ only in their bodies share a label.
        entries = self._accepted[now.sequence, now.label]
        for each in sorted(entries, key=lambda entry: entry.baseline != difference.baseline):
            if _covers(each, difference) or _covers(each, in_the_clear):
                entries.remove(each)
                self._unused.pop(each, None)
                reviewed = msgspec.structs.replace(difference, reason=each.reason)
                self._reviewed.append(reviewed)
                return
        follows = self._broken_at.get(now.sequence, 0)
        if now.missed:
            self._broken_at.setdefault(now.sequence, now.number)
        self._found.append((msgspec.structs.replace(difference, follows=follows), errors))

    def _as_if_saved(self, difference: Difference, was: Answer, now: Answer) -> Difference:
        """An acceptance is committed, and must hold in CI too."""
        was, now = map(self._as_recorded.as_saved, (was, now))
        errors = self._as_a_part(causes.new_in(was, now))
        saved = describe.difference(
            was, now, self._old.view(was), self._uncounted.view(now) + errors
        )
        kept = ("baseline", "answer", "edits_digest", "edits")
        return msgspec.structs.replace(difference, **{name: getattr(saved, name) for name in kept})

    def verdict(self, context: Context, find_noise: Callable[[list[int]], Noise]) -> Verdict:
        baseline, hop = self._baseline, self._hop
        explained = [self._causes.explained(*each) for each in self._found]
        noise = Noise({}, [])
        if not all(each.has_fatal for each in explained):
            noise = find_noise([each.number for each in explained])
        differences = [
            msgspec.structs.replace(each, noise=noise.share.get(each.number, ""))
            for each in explained
        ]
        logged = self._causes.logged()
        fatal = {each.cause.error.file for each in logged if each.cause.error.is_fatal}
        unnoticed = {*context.unreached} - fatal
        broken = [
            (
                self._causes.cause(error),
                next((d.reason for d in self._dead_code if d.covers(error.file)), None),
            )
            for error in hop.broken
        ]
        return Verdict(
            php=hop.php,
            baseline_php=baseline.php,
            runtime=hop.runtime,
            context=context,
            titles=self._titles,
            differences=differences,
            accepted=self._reviewed,
            broken=[cause for cause, reason in broken if reason is None],
            dead_code=[(cause, reason) for cause, reason in broken if reason is not None],
            lacking=[name for name in HOLDS if name not in baseline.holds],
            notes=list(dict.fromkeys([*baseline.notes, *hop.notes])),
            stale=list(self._unused),
            groups=groups.grouped(differences, baseline.php, hop.php),
            logged=logged,
            writes=self._writes,
            set_aside=SetAside(self._varied, hop.left_out, dict(self._as_recorded.ignored)),
            dying=self._dying,
            partly_compared=self._partly_compared,
            daemons=hop.daemons,
            left_running=self._left_running,
            suggestions=noise.suggestions,
            hidden=self._new.normalizers.hidden,
            calls=self._calls,
            extensions_gone=sorted({*baseline.extensions} - {*hop.extensions}),
            extensions_new=sorted({*hop.extensions} - {*baseline.extensions}),
            uncompilable=[error for error in hop.uncompilable if error.file in unnoticed],
            wrote=hop.wrote,
            seconds=hop.seconds,
        )


def _covers(accepted: Accepted, difference: Difference) -> bool:
    """While the baseline's answer stands, only the very answer that was reviewed is accepted.

    Other requests can change the baseline's answer. Then the same edits in the same places are.
    """
    if not difference.answered:
        return False
    if accepted.baseline == difference.baseline:
        return accepted.answer == difference.answer
    return accepted.edits == difference.edits_digest
