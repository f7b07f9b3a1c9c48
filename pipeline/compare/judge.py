"""Compares a hop's answers with the baseline's, one pair at a time."""

from collections.abc import Callable

from msgspec.structs import replace

from pipeline.compare import causes, describe, groups
from pipeline.compare.acceptances import Acceptances
from pipeline.compare.pairs import Pair, Pairs
from pipeline.compare.varied import WRITTEN
from pipeline.compare.verdict import UNSTEADY, Context, Difference, Noise, SetAside, Verdict
from pipeline.console import printable
from pipeline.recording.model import HOLDS, Answer, PhpError, Summary
from pipeline.requestfile.outline import Outline

_CALL_WIDTH = 300


class Judge:
    def __init__(
        self,
        baseline: Summary,
        hop: Summary,
        outline: Outline,
        source_line: Callable[[str, int], str],
    ) -> None:
        comparison, self._outline = outline.comparison, outline
        self._pairs = Pairs(baseline, hop, comparison)
        self._acceptances = Acceptances(outline.accepted, baseline, hop, comparison)
        self._causes = causes.Causes(source_line)
        self._baseline, self._hop = baseline, hop
        self._found: list[tuple[Difference, list[PhpError]]] = []  # each with its new errors
        self._reviewed: list[Difference] = []
        self._broken_at: dict[str, int] = {}
        self._titles: list[tuple[str, str]] = []
        self._calls: list[tuple[int, str, str]] = []
        self._left_running: list[str] = []
        self._partly_compared: list[int] = []
        self._reordered: list[int] = []
        self._dying: list[int] = []
        self._varied = self._writes = 0

    def see(self, recorded: Answer, fresh: Answer) -> Pair:
        pair = self._pairs.of(recorded, fresh)
        now = pair.now
        if (previous := self._outline.after.get(fresh.sequence, "")) in self._broken_at:
            self._broken_at[fresh.sequence] = self._broken_at[previous]
        self._note(pair)
        self._varied += len(recorded.varied)
        self._causes.count(now, pair.errors)
        if pair.is_same:
            self._causes.changed_nothing(pair.errors)
            self._dying += [now.number] * now.has_died
            return pair
        difference = describe.difference(pair.was, now, pair.old, pair.new)
        if (reason := self._acceptances.reason_for(difference, recorded, fresh)) is not None:
            self._reviewed.append(replace(difference, reason=reason))
            return pair
        follows = self._broken_at.get(fresh.sequence, 0)
        if now.missed:
            self._broken_at.setdefault(fresh.sequence, now.number)
        self._found.append((replace(difference, follows=follows), pair.errors))
        return pair

    def _note(self, pair: Pair) -> None:
        now = pair.now
        self._titles.append((now.sequence, now.label))
        self._calls += [
            (now.number, f"{call.method} {printable(call.url[:_CALL_WIDTH])}", call.outcome)
            for call in now.calls
        ]
        self._left_running += [
            printable(each.name[:_CALL_WIDTH]) for each in now.effects if each.kind == "process"
        ]
        self._writes += sum(each.kind in WRITTEN for each in now.effects)
        self._partly_compared += [now.number] * (UNSTEADY.encode() in pair.new[1].text)
        self._reordered += [now.number] * pair.has_reordered_keys

    def verdict(self, context: Context, find_noise: Callable[[list[int]], Noise]) -> Verdict:
        baseline, hop = self._baseline, self._hop
        explained = [self._causes.explained(*each) for each in self._found]
        noise = Noise({}, [])
        if not all(each.has_fatal for each in explained):
            noise = find_noise([each.number for each in explained])
        differences = [replace(each, noise=noise.share.get(each.number, "")) for each in explained]
        logged = self._causes.logged()
        fatal = {each.cause.error.file for each in logged if each.cause.error.is_fatal}
        unnoticed = {*context.unreached} - fatal
        broken = [
            (
                self._causes.cause(error),
                next((d.reason for d in self._outline.dead_code if d.covers(error.file)), None),
            )
            for error in hop.broken
        ]
        as_recorded = self._pairs.as_recorded
        verdict = Verdict(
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
            stale=self._acceptances.stale(),
            groups=groups.grouped(differences, baseline.php, hop.php),
            logged=logged,
            writes=self._writes,
            set_aside=SetAside(self._varied, hop.left_out, dict(as_recorded.ignored)),
            reordered=self._reordered,
            changed_secrets=as_recorded.named.changed if differences else [],
            dying=self._dying,
            partly_compared=self._partly_compared,
            daemons=hop.daemons,
            left_running=self._left_running,
            suggestions=noise.suggestions,
            hidden=self._pairs.hidden,
            calls=self._calls,
            extensions_gone=sorted({*baseline.extensions} - {*hop.extensions}),
            extensions_new=sorted({*hop.extensions} - {*baseline.extensions}),
            uncompilable=[error for error in hop.uncompilable if error.file in unnoticed],
            wrote=hop.wrote,
            seconds=hop.seconds,
        )
        return as_recorded.named.in_all(verdict)
