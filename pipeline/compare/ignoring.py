"""`effects.ignore`: the files, tables and columns that the user has set aside."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import translate
from functools import cache

from msgspec.structs import replace

from pipeline.compare.varied import WRITTEN
from pipeline.content import as_text
from pipeline.recording.model import Answer, Effect
from pipeline.runtime.protocol import APP


class Ignoring:
    def __init__(self, globs: Sequence[str]) -> None:
        self.times: Counter[str] = Counter(dict.fromkeys(globs, 0))
        self._patterns = {glob: re.compile(translate(_tidied(glob))) for glob in globs}
        self._glob_for = cache(self._first_match)

    def of(self, answer: Answer) -> Answer:
        if not (self._patterns and answer.effects):
            return answer
        return replace(answer, effects=[*filter(None, map(self._effect, answer.effects))])

    def _first_match(self, *names: str) -> str | None:
        patterns = self._patterns.items()
        return next((glob for glob, pattern in patterns if any(map(pattern.match, names))), None)

    def _covers(self, *names: str) -> bool:
        if glob := self._glob_for(*names):
            self.times[glob] += 1
        return glob is not None

    def _effect(self, each: Effect) -> Effect | None:
        if each.kind not in WRITTEN:
            return each
        steps = as_text(each.name.partition(b", table ")[0] if each.table else each.name).split("/")
        paths = ("/".join(steps[:depth]) for depth in range(1, len(steps) + 1))
        table = as_text(each.table)
        tables = (table, table.rpartition(".")[2]) if table else ()  # with and without its schema
        if self._covers(*filter(None, paths), *tables):
            return None
        if not table:
            return each
        how, *cells = each.body.split(b"\n")
        kept = [
            cell
            for cell in cells
            if not self._covers(*(f"{name}.{as_text(cell.partition(b': ')[0])}" for name in tables))
        ]
        return (
            None if how == b"changed" and not kept else replace(each, body=b"\n".join([how, *kept]))
        )


def _tidied(glob: str) -> str:
    return glob.removeprefix("./").removeprefix(f"{APP}/").removesuffix("/").replace("**/", "*")
