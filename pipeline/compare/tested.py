"""Counts what the requests did, for the reader who signs a verdict."""

import re
from collections import Counter

from pipeline.compare.verdict import Tested
from pipeline.console import printable
from pipeline.recording.model import RUN, Answer

_WIDTH = 200
_SUBJECT = re.compile(rb"(?im)^subject: *(.*)")


class Tally:
    def __init__(self) -> None:
        self._found: dict[str, Counter[str]] = {
            name: Counter() for name in Tested.__struct_fields__
        }

    def see(self, answer: Answer) -> None:
        self._add("flows", answer.sequence)
        if answer.is_command:
            self._add("commands", answer.request.removeprefix(RUN))
        else:
            is_page = answer.request.startswith(("GET ", "HEAD "))
            self._add("pages" if is_page else "forms", _without_values(answer.request))
        for effect in answer.effects:
            if effect.table:
                self._add("tables", effect.table)
            elif effect.kind == "mail":
                subject = _SUBJECT.search(effect.body.partition(b"\n\n")[0])
                self._add("mail", subject[1].strip() if subject else "(no subject)")
            elif effect.kind == "command":
                self._add("commands", effect.name)
        for call in answer.calls:
            self._add("calls", b"%s %s" % (call.method.encode(), call.url.partition(b"?")[0]))

    def _add(self, kind: str, name: str | bytes) -> None:
        self._found[kind][printable(name[:_WIDTH])] += 1

    def tested(self) -> Tested:
        return Tested(**{kind: dict(names) for kind, names in self._found.items()})


def _without_values(request: str) -> str:
    """One page, whichever record it shows. A word may name the page, so it stays."""
    return re.sub(r"(?<=[=/])(?:\d+|\{\{\w+\}\})(?=[&/?]|$)", "*", request)
