"""Compares a hop's answers with the baseline's, one pair at a time."""

from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from pipeline import assets, pattern
from pipeline.compare import causes, describe, groups, reach, source
from pipeline.compare.acceptances import Acceptances
from pipeline.compare.causes import Raised
from pipeline.compare.changes import Change
from pipeline.compare.explained import Explained
from pipeline.compare.kept import Kept
from pipeline.compare.pairs import Pair, Pairs
from pipeline.compare.tested import Tally
from pipeline.compare.varied import WRITTEN
from pipeline.compare.verdict import (
    UNSTEADY,
    Branch,
    Context,
    Difference,
    Noise,
    SetAside,
    Verdict,
    Work,
)
from pipeline.console import printable
from pipeline.content import as_bytes
from pipeline.recording.model import HOLDS, Answer, PhpError, Summary
from pipeline.requestfile.outline import Outline

_CALL_WIDTH = 300
_SHORTEST_CREDENTIAL = 6


class Judge:
    def __init__(
        self,
        baseline: Summary,
        hop: Summary,
        outline: Outline,
        read: Callable[[str], bytes],
        kept: Kept | None = None,
    ) -> None:
        """`read` gives one of the app's files."""
        comparison, self._outline = outline.comparison, outline
        self._pairs = Pairs(baseline, hop, comparison, kept)
        self._named = named = self._pairs.as_recorded.named
        self._acceptances = Acceptances(outline.accepted, baseline, hop, comparison)
        self._read, self._source = read, source.Excerpts(read, named.in_bytes)
        self._causes, self._tally = causes.Causes(self._source.line), Tally()
        self._baseline, self._hop = baseline, hop
        changed = [hop.secrets.get(name, "") for name in named.changed]
        self._changed_secrets = {b"_CHANGED": as_bytes(repr(changed))} if changed else {}
        self._found: list[tuple[Difference, list[Change], Raised]] = []
        self._reviewed: list[Difference] = []
        self._broken_at: dict[str, int] = {}
        self._odd = {*outline.odd}
        self._titles: dict[int, tuple[str, str]] = {}
        self._asked: set[object] = set()
        self._calls: list[tuple[int, str, str]] = []
        self._left_running: list[str] = []
        self._partly_compared: list[int] = []
        self._reordered: list[int] = []
        self._dying: list[int] = []
        self._varied = self._writes = 0

    def see(self, recorded: Answer, fresh: Answer) -> Pair:
        pair, sequence = self._pairs.of(recorded, fresh), fresh.sequence
        was, now = pair.was, pair.now
        if (previous := self._outline.after.get(sequence, "")) in self._broken_at:
            self._broken_at[sequence] = self._broken_at[previous]
        if previous in self._odd:
            self._odd.add(sequence)
        self._note(pair)
        self._varied += len(recorded.varied)
        self._causes.count(now, pair.errors)
        if pair.is_same:
            self._causes.changed_nothing(pair.errors)
            self._dying += [now.number] * now.has_died
            return pair
        secrets = pair.secrets | self._changed_secrets
        found = describe.described(was, now, pair.old, pair.new, secrets)
        left, reason = self._acceptances.review(found, recorded, fresh)
        difference = replace(found.difference, reason=reason, is_odd=sequence in self._odd)
        if not left:
            self._reviewed.append(difference)
            return pair
        follows = self._broken_at.get(sequence, 0)
        difference = replace(difference, follows=follows, is_accepted_in_part=reason is not None)
        if now.missed:
            self._broken_at.setdefault(sequence, now.number)
        printed = causes.printed(pair.errors, pair.old, pair.new)
        old_places = {(error.file, error.line) for error, _ in was.errors}
        self._found.append((difference, left, Raised(pair.errors, printed, old_places)))
        return pair

    def _note(self, pair: Pair) -> None:
        now = pair.now
        self._titles[now.number] = names = now.sequence, now.label
        self._asked |= {now.id, names}
        self._tally.see(now)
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

    def without_a_fatal(self) -> list[int]:
        """The answers that differ with no fatal error. Those that show a new change come first."""
        seen, rank = set[str](), {}
        for each, left, raised in self._found:
            if not any(error.is_fatal for error in raised.new):
                shapes = {change.shape for change in left}
                rank[each.number] = (bool(each.follows), shapes <= seen, each.is_odd)
                seen |= shapes
        accepted = [each.number for each in self._reviewed] if rank else []
        return [*sorted(rank, key=rank.__getitem__), *accepted]

    def differing(self) -> list[int]:
        return [each.number for each, _, _ in self._found]

    def verdict(self, context: Context, noise: Noise, explained: Explained) -> Verdict:
        baseline, hop = self._baseline, self._hop
        found = [
            (self._explained(each, raised, noise, explained), left)
            for each, left, raised in self._found
        ]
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
        stale = self._acceptances.stale(self._asked, context.needed_elsewhere)
        pairs, ignored = self._pairs, dict(self._pairs.as_recorded.ignored)
        verdict = Verdict(
            php=hop.php,
            baseline_php=baseline.php,
            runtime=hop.runtime,
            replayed_at=hop.recorded_at,
            context=replace(context, needed_elsewhere=[]),
            titles=self._titles,
            found_by=self._outline.found_by,
            differences=[each for each, _ in found],
            accepted=self._reviewed,
            broken=[cause for cause, reason in broken if reason is None],
            dead_code=[(cause, reason) for cause, reason in broken if reason is not None],
            forecast=self._forecast(explained),
            lacking=[name for name in HOLDS if name not in baseline.holds],
            notes=list(dict.fromkeys([*baseline.notes, *hop.notes])),
            used=self._acceptances.used,
            stale=[] if context.is_partial else stale,
            groups=groups.grouped(found, cache(self._is_sure)),
            logged=logged,
            old_errors=[(self._safe(error), times) for error, times in explained.old_errors],
            tested=self._tally.tested(),
            reach=reach.summed(explained, self._source),
            writes=self._writes,
            set_aside=SetAside(
                self._varied, hop.left_out, ignored, pairs.build_facts, pairs.switched_off
            ),
            reordered=self._reordered,
            changed_secrets=self._named.changed if found else [],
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
        return self._named.in_all(verdict)

    def _explained(
        self, each: Difference, raised: Raised, noise: Noise, explained: Explained
    ) -> Difference:
        hidden = [*map(self._safe, explained.hidden.get(each.number, []))]
        each = replace(each, errors=self._causes.likely(each, raised, hidden))
        if (at := explained.suspects.get(each.number)) and not each.has_fatal:
            line = self._source.line(at.file, at.line)
            each = replace(each, suspect=Branch(at.file, at.line, at.was, at.now, line))
        return replace(each, noise=noise.share.get(each.number, ""))

    def _forecast(self, explained: Explained) -> list[Work]:
        errors = (
            self._safe(PhpError("warning", each.message, each.file, each.line))
            for each in explained.forecast
        )
        return [
            Work(self._causes.cause(error), "will fail", each.requests, each.fix)
            for error, each in zip(errors, explained.forecast, strict=True)
        ]

    def _safe(self, error: PhpError) -> PhpError:
        """What probes heard is in no answer, so no secret has been taken out of it yet."""
        message = self._named.in_text(error.message)
        for credential in (*self._baseline.credentials, *self._hop.credentials):
            if len(credential) >= _SHORTEST_CREDENTIAL:
                message = message.replace(printable(credential), source.HIDDEN)
        return replace(error, message=source.without_keys(message))

    def _is_sure(self, name: str) -> bool:
        """Whether this hop brings that kind of change, and the app has the code that it affects."""
        kind = assets.table("kinds")[name]
        if not self._baseline.version < kind["since"] <= self._hop.version:
            return False
        code = pattern.compiled(kind["code"])
        return any(code.spans(self._read(path)) for path in self._hop.loaded)
