"""Two recorded answers -> whether they are the same, and what reports may show of them."""

import os
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.compare import causes, hiding, jsonvalue
from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.build import BuildFacts
from pipeline.compare.hiding import Hider, StandIns
from pipeline.compare.kept import Kept, Match
from pipeline.compare.view import View, Viewer
from pipeline.recording.model import Answer, PhpError, Summary
from pipeline.requestfile.outline import Comparison


class Pair(NamedTuple):
    """None of it holds a secret, but for `secrets`, which no report may see."""

    was: Answer
    now: Answer
    old: View
    new: View
    errors: list[PhpError]  # those that are new
    is_same: bool
    has_reordered_keys: bool
    secrets: dict[bytes, bytes]  # the value of each HIDDEN_n that only `new` has


class Pairs:
    def __init__(
        self, baseline: Summary, hop: Summary, comparison: Comparison, kept: Kept | None = None
    ) -> None:
        self._kept = kept or Kept()
        self._level, self._is_saved = comparison.errors, bool(baseline.hiding)
        self.as_recorded = AsRecorded(baseline, hop, comparison)
        named = self.as_recorded.named
        comparison = named.in_rules(comparison)
        viewer = partial(Viewer, comparison, repeated=self.as_recorded.repeated)
        self._new, self._uncounted = viewer(hop.php), viewer(hop.php)
        self._old = viewer(baseline.php, twin=self._new)
        self._facts = BuildFacts(baseline.php, hop.php)
        self.build_facts = 0  # how many were set aside
        self.switched_off: dict[int, str] = {}  # why, by an answer's number
        self.hidden = self._new.normalizers.hidden
        credentials = [
            *map(named.in_bytes, dict.fromkeys([*baseline.credentials, *hop.credentials]))
        ]
        self._hider = Hider(comparison.normalizers, StandIns(os.urandom(16)), credentials)

    def of(self, recorded: Answer, fresh: Answer) -> Pair:
        was = replace(recorded, request=fresh.request, name=fresh.name, sequence=fresh.sequence)
        was = self.as_recorded.old(was)
        now = was if fresh is recorded else self.as_recorded.of(fresh, recorded)
        if (why := self.as_recorded.why_switched_off(recorded)) is not None:
            self.switched_off[recorded.number] = why
        errors = causes.new_in(was, now)
        self._new.normalizers.hidings.clear()
        if (match := self._kept.find(was, now)) is None:
            return self._compared(was, now, errors)
        for each in match.hidings:
            self._new.normalizers.count(each, now.number)
        self.build_facts += match.build_facts
        was, now = map(self._with_hidden_names, (was, now))
        return Pair(was, now, match.view, match.view, errors, True, match.has_reordered_keys, {})

    def _compared(self, was: Answer, now: Answer, errors: list[PhpError]) -> Pair:
        new, reordered, facts = self._new.view(now), False, 0
        if self._same_raw(was, now):
            old = new
        else:
            old = self._old.view(was)
            reordered = old == new and _has_other_key_order(
                self._old.last_body, self._new.last_body
            )
            old, new, facts = self._facts.set_aside(old, new)
            self.build_facts += facts
        is_same = old == new + causes.as_a_part(errors, self._level) and not now.failure
        if not self._is_saved:  # a pin is judged in the clear, and only then are its secrets hidden
            a, b = map(self._hider.without_secrets, (was, now))
            if a.stand_ins or b.stand_ins:
                was, now, errors = a, b, causes.new_in(a, b)
                old, new, _ = self._facts.set_aside(self._old.view(was), self._uncounted.view(now))
        if is_same and not (was.stand_ins or now.stand_ins):
            self._kept.add(now, Match(old, self._new.normalizers.hidings, facts, reordered))
        new += causes.as_a_part(errors, self._level)
        made = (self.as_recorded.hider if self._is_saved else self._hider).made
        old, new, secrets = hiding.numbered((old, old if is_same else new), (was, now), made)
        was, now = map(self._with_hidden_names, (was, now))
        return Pair(was, now, old, new, errors, is_same, reordered, secrets)

    def _with_hidden_names(self, answer: Answer) -> Answer:
        hide = self.as_recorded.named.in_text
        names = {key: hide(getattr(answer, key)) for key in ("request", "name", "sequence")}
        is_as_it_was = all(getattr(answer, key) == text for key, text in names.items())
        return answer if is_as_it_was else replace(answer, **names)

    def _same_raw(self, was: Answer, now: Answer) -> bool:
        return (
            (was.body, was.effects) == (now.body, now.effects)
            and not (was.calls or now.calls)
            and was.header("content-type") == now.header("content-type")
            and was.is_download == now.is_download
            and self._old.head(was) == self._old.head(now)
        )


def _has_other_key_order(old: bytes, new: bytes) -> bool:
    if old == new or old[:4096].lstrip()[:1] not in (b"{", b"["):
        return False
    a, b = jsonvalue.key_order(old), jsonvalue.key_order(new)
    return a != b and sorted(a) == sorted(b)
