"""Which changes the user has reviewed and accepted."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from pipeline.compare import causes, describe
from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.changes import Change
from pipeline.compare.describe import Block, Described
from pipeline.compare.hiding import Hider, StandIns
from pipeline.compare.named_secrets import PREFIX
from pipeline.compare.varied import VARIES
from pipeline.compare.verdict import Difference, Mark
from pipeline.compare.view import Viewer
from pipeline.recording import formats
from pipeline.recording.model import Answer, Summary
from pipeline.requestfile.outline import Accepted, Comparison
from pipeline.workspace.sealed import digest


def entry(difference: Difference, marks: Sequence[Mark], php: str, why: str, salt: str) -> Accepted:
    """Accepts these changes of one answer, and only all of them together."""
    return Accepted(
        difference.sequence,
        difference.label,
        php,
        why,
        difference.baseline,
        id=difference.id,
        marks=tuple(sorted(f"{mark.exact}-{mark.loose}" for mark in marks)),
        secrets=_sealed(marks, salt),
    )


def _sealed(marks: Sequence[Mark], salt: str) -> str:
    found = "".join(sorted(mark.secret for mark in marks))
    return found and f"{salt}-{_slow_hash(found, salt)}"


@cache
def _slow_hash(text: str, salt: str) -> str:
    """The file is committed, and the secret may be a password that someone could guess."""
    key = hashlib.scrypt(text.encode(), salt=salt.encode(), n=1 << 15, r=8, p=1, maxmem=1 << 26)
    return key.hex()[:32]


class Acceptances:
    def __init__(
        self, entries: Sequence[Accepted], baseline: Summary, hop: Summary, comparison: Comparison
    ) -> None:
        self._entries, self.used = entries, list[Accepted]()
        self._by_id: dict[str, list[Accepted]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Accepted]] = defaultdict(list)
        for each in sorted(entries, key=lambda entry: -len(entry.marks)):
            by_name = self._by_name[each.sequence, each.request]
            (self._by_id[each.id] if each.marks else by_name).append(each)
        self._baseline, self._hop, self._comparison = baseline, hop, comparison

    def stale(self, asked: Collection[object], needed: Sequence[Accepted]) -> list[Accepted]:
        """`asked` has each request's id and names. Other hops have `needed` these entries."""
        old, new, elsewhere = self._baseline.version, self._hop.version, {*needed}

        def is_of_another_hop(each: Accepted) -> bool:
            is_asked = (each.id or (each.sequence, each.request)) in asked
            return each.php > new or (is_asked and (old < each.php < new or each in elsewhere))

        used = {*self.used}
        return [each for each in self._entries if each not in used and not is_of_another_hop(each)]

    def review(self, found: Described, was: Answer, now: Answer) -> tuple[list[Change], str | None]:
        """The changes that are left, and why the others are accepted. The answers are raw."""
        difference, left, before = found.difference, found.changes, len(self.used)
        if not difference.answered:
            return left, None
        if (whole := self._of_an_earlier_release(found, was, now)) is not None:
            self.used.append(whole)
            return [], whole.reason
        for each in self._by_id[difference.id]:
            if covered := _covered(each, left, difference.baseline):
                self.used.append(each)
                left = [change for change in left if change not in covered]
        reasons = dict.fromkeys(each.reason for each in self.used[before:])
        return left, "; ".join(reasons) if reasons else None

    def _of_an_earlier_release(self, found: Described, was: Answer, now: Answer) -> Accepted | None:
        """Such an entry is for a whole answer. It covers one, as labels may repeat."""
        shown = found.difference
        names = dict.fromkeys([(now.sequence, now.label), (shown.sequence, shown.label)])
        entries = [each for name in names for each in self._by_name[name]]
        for seen, _, blocks in self._readings(found, was, now) if entries else ():
            for each in sorted(entries, key=lambda entry: entry.baseline != seen.baseline):
                stands = each.baseline == seen.baseline
                if each.answer == seen.answer if stands else each.edits == digest(blocks):
                    self._by_name[each.sequence, each.request].remove(each)
                    return each
        return None

    def _readings(self, found: Described, was: Answer, now: Answer) -> Iterator[Described]:
        """Today's, then the one that was reviewed when less was compared, if that is all of it."""
        if not any(change.mark.secret for change in found.changes):  # a number stands for any value
            yield found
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
            seen = describe.described(a, b, old.view(a), new.view(b) + errors)
            if _has_all(seen.blocks, found.blocks):
                yield seen


def _has_all(then: list[Block], today: list[Block]) -> bool:
    """`then` may show more, such as PHP's version. A masked edit can only be counted."""
    readable, masked = Counter[tuple[str, bytes, bytes]](), set[str]()
    for kind, _, _, old, new in today:
        if any(mask in old + new for mask in (PREFIX, VARIES)):
            masked.add(kind)
        else:
            readable[kind, old, new] += 1
    counts = [Counter(block[0] for block in side if block[0] in masked) for side in (then, today)]
    return counts[0] == counts[1] and readable <= Counter((k, a, b) for k, _, _, a, b in then)


def _covered(accepted: Accepted, changes: list[Change], baseline: str) -> list[Change]:
    """While the baseline's answer stands, an edit must be at its very offset.

    Other requests can change that answer. Then the same text around the edit will do.
    """
    stands = accepted.baseline == baseline
    wanted = sorted(mark.partition("-")[0 if stands else 2] for mark in accepted.marks)
    by_mark = {each.mark.exact if stands else each.mark.loose: each for each in changes}
    if not by_mark.keys() >= {*wanted}:
        return []
    found = [by_mark[mark] for mark in wanted]
    salt = accepted.secrets.partition("-")[0]
    return found if _sealed([each.mark for each in found], salt) == accepted.secrets else []
