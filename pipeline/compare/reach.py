"""Which lines ran, summed up: by folder, and the largest parts that did not."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from pipeline.compare.explained import Explained, FileLines
from pipeline.compare.source import Excerpts
from pipeline.compare.verdict import Reach, Unreached

_MOST_PARTS = 12
_SHOWN_LINES = 16
_LEAD = 3  # lines before the first statement, for the function's name or the condition
_LARGE = 10  # a folder with over a tenth of all lines is listed by its own folders
_SMALL = 100  # but one with under a hundredth counts with its parent
_DEEPEST = 4


def summed(explained: Explained, source: Excerpts) -> Reach:
    files = [each for each in explained.reach if each.lines]
    largest = []
    for lines, file, first, last in heapq.nlargest(_MOST_PARTS, _unreached(files)):
        start = max(1, first - _LEAD)
        shown = source.lines(file, start, min(last, start + _SHOWN_LINES - 1))
        largest.append(Unreached(file, first, last, lines, shown))
    return Reach(
        sum(len(each.lines) for each in files),
        sum(len(each.run) for each in files),
        _folders(files),
        largest,
        explained.unprobed,
        explained.reach_note,
    )


def _unreached(files: Sequence[FileLines]) -> Iterator[tuple[int, str, int, int]]:
    for each in files:
        for has_run, run in groupby(each.lines, {*each.run}.__contains__):
            if not has_run:
                lines = list(run)
                yield len(lines), each.file, lines[0], lines[-1]


def _folders(files: Sequence[FileLines]) -> list[tuple[str, int, int]]:
    """The one with the most lines that did not run comes first."""
    paths = [each.file.split("/")[:-1][:_DEEPEST] for each in files]
    below: Counter[str] = Counter()
    for path, each in zip(paths, files, strict=True):
        below.update({"/".join(path[:depth]): len(each.lines) for depth in range(len(path) + 1)})
    lines, run = Counter[str](), Counter[str]()
    for path, each in zip(paths, files, strict=True):
        names = ["/".join(path[:depth]) for depth in range(len(path) + 1)]
        folder = ""
        for name in names[1:]:
            if folder and below[name] * _SMALL < below[""]:
                break
            folder = name
            if below[name] * _LARGE <= below[""]:
                break
        lines[folder] += len(each.lines)
        run[folder] += len(each.run)
    ordered = sorted(lines, key=lambda folder: (run[folder] - lines[folder], folder))
    return [(folder or ".", lines[folder], run[folder]) for folder in ordered]
