"""Like is compared with like: a baseline may hold less than a fresh replay, or hide its secrets."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from pipeline.compare import mail, varied
from pipeline.compare.hiding import Hider, StandIns
from pipeline.compare.ignoring import Ignoring
from pipeline.compare.named_secrets import NamedSecrets
from pipeline.content import as_bytes, as_text
from pipeline.proxy import secrets
from pipeline.recording import model
from pipeline.recording.model import Answer, Call, Summary
from pipeline.recording.stored import Recording
from pipeline.requestfile.outline import Comparison

_UNMET = "it no longer does what was drafted"
_KIND_OF_BINARY = re.compile(rb"(?<=\n\(not shown, ).*, (?=sha256 \w+\)\Z)")


class AsRecorded:
    """`fresh` is of the replay that is compared with the baseline."""

    def __init__(self, baseline: Summary, fresh: Summary, comparison: Comparison) -> None:
        self._baseline, self._named_headers = baseline, comparison.headers
        self._lacks = {*model.HOLDS} - {*baseline.holds}
        self.named = NamedSecrets(baseline, fresh.secrets)
        self._ignoring = Ignoring(comparison.ignored_writes)
        self._switched_off = dict(comparison.switched_off)
        self.repeated = frozenset(fresh.repeated)
        self.ignored = self._ignoring.times  # by glob
        salt = baseline.salt.encode()
        credentials = [self.named.in_bytes(each) for each in fresh.credentials] if salt else []
        self.hider = Hider(comparison.normalizers, StandIns(salt, bool(salt)), credentials)

    def old(self, was: Answer) -> Answer:
        """An answer of the baseline itself."""
        return self.named.in_answer(self._as_far_as_compared(was, was))

    def of(self, answer: Answer, was: Answer) -> Answer:
        """A fresh answer as it would stand in the baseline, in the place of `was`."""
        answer, hiding = self._as_far_as_compared(answer, was), self._baseline.hiding
        if self._baseline.has_digests:
            answer = replace(answer, calls=[*map(with_digests, answer.calls)])
        if hiding == model.FIELDS_ONLY:
            calls = [*map(_without_secret_fields, answer.calls)]
            answer = replace(answer, calls=calls, cookie_words=[])
        elif hiding == model.UNSALTED:
            answer = self.hider.without_secrets(answer)
        answer = self.named.in_answer(answer)
        return self.hider.without_secrets(answer) if hiding == model.SALTED else answer

    def in_each(self, runs: Sequence[Recording], number: int) -> list[Answer]:
        """One answer as each run gave it. The first run is the baseline."""
        first, *later = (run.answer(number) for run in runs)
        return [self.old(first), *(self.of(each, first) for each in later)]

    def why_switched_off(self, was: Answer) -> str | None:
        return self._switched_off.get(was.id, _UNMET if was.is_unmet else None)

    def _as_far_as_compared(self, answer: Answer, was: Answer) -> Answer:
        if self.why_switched_off(was) is not None:
            answer = _bare(answer)
        answer = self._trimmed(answer) if self._lacks else answer
        answer = answer if self._baseline.has_digests else mail.decoded(answer)
        answer = varied.set_aside(answer, was.varied, self.repeated) if was.varied else answer
        return self._ignoring.of(answer)

    def _trimmed(self, answer: Answer) -> Answer:
        answer = mail.without_smtp(answer) if model.CONNECTIONS in self._lacks else answer
        calls, effects = answer.calls, answer.effects
        if model.CALL_HEADERS in self._lacks:
            calls = [replace(call, headers=b"") for call in calls]
        if model.BACKGROUND in self._lacks:
            effects = [replace(each, job=0) for each in effects if each.kind != "process"]
        if model.ROW_ORDER in self._lacks:
            effects = [replace(each, ordered=[]) for each in effects]
        if model.STEADIED in self._lacks:
            effects = [replace(each, body=_KIND_OF_BINARY.sub(b"", each.body)) for each in effects]
        if model.WRITES in self._lacks:
            effects = [each for each in effects if each.kind not in varied.WRITTEN]
        if model.HEADERS in self._lacks:
            # Content-Disposition tells a download, in which spaces count.
            named = {*varied.ALWAYS_COMPARED, model.CUT_SHORT, *self._named_headers}
            headers = [each for each in answer.headers if each[0] in named]
            headers += [("content-disposition", b"attachment")] * answer.is_download
            answer = replace(answer, headers=headers, cookies=[])
        if model.HIDDEN_ERRORS in self._lacks:
            answer = replace(
                answer, errors=[e for e in answer.errors if e[0].level != model.UNCAUGHT]
            )
        return replace(answer, calls=calls, effects=effects)


def _bare(answer: Answer) -> Answer:
    """A request that is switched off is still sent, for later ones. It must not die or hang."""
    names = answer.number, answer.sequence, answer.name, answer.request
    fatal = [each for each in answer.errors if each[0].is_fatal]
    body = b"(switched off: not compared)"
    return Answer(
        *names,
        body=body,
        failure=answer.failure,
        errors=fatal,
        id=answer.id,
        is_unmet=answer.is_unmet,
    )


def with_digests(call: Call) -> Call:
    lines = (as_text(line).partition(": ") for line in call.headers.splitlines())
    hidden = secrets.in_headers([(name, value) for name, _, value in lines], secrets.digested)
    return replace(call, headers=as_bytes("".join(f"{name}: {value}\n" for name, value in hidden)))


def _without_secret_fields(call: Call) -> Call:
    url, body = (
        secrets.in_text(t, secrets.scrambled, in_cdata=False) for t in (call.url, call.body)
    )
    return replace(call, url=url, body=body, why="")
