"""Line reach as Cobertura XML, which CI services show beside the source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from pipeline import __version__, atomic
from pipeline.compare.explained import FileLines
from pipeline.console import printable

_NO_BRANCHES = 'branch-rate="0" complexity="0"'


def write(path: Path, files: Sequence[FileLines], app: Path, instant: int) -> None:
    atomic.write(path, "\n".join(_xml(files, app, instant)))


def _xml(files: Sequence[FileLines], app: Path, instant: int) -> Iterator[str]:
    """As text: a tree with an element for each line would cost a rerun half a second."""
    lines, run = _counts(files)
    yield '<?xml version="1.0" encoding="utf-8"?>'
    yield (
        f'<coverage {_rate(files)} lines-valid="{lines}" lines-covered="{run}" branches-valid="0" '
        f'branches-covered="0" version="hopgate {__version__}" timestamp="{instant * 1000}">'
    )
    yield f"<sources><source>{_text(str(app))}</source></sources>\n<packages>"
    folders = defaultdict(list)
    for each in files:
        folders[each.file.rpartition("/")[0] or "."].append(each)
    for folder, inside in sorted(folders.items()):
        yield f'<package name="{_text(folder)}" {_rate(inside)}><classes>'
        for each in inside:
            name, has_run = _text(each.file), {*each.run}
            yield f'<class name="{name}" filename="{name}" {_rate([each])}><methods/><lines>'
            yield "\n".join(
                [f'<line number="{n}" hits="{"1" if n in has_run else "0"}"/>' for n in each.lines]
            )
            yield "</lines></class>"
        yield "</classes></package>"
    yield "</packages>\n</coverage>\n"


def _counts(files: Sequence[FileLines]) -> tuple[int, int]:
    return sum(len(each.lines) for each in files), sum(len(each.run) for each in files)


def _rate(files: Sequence[FileLines]) -> str:
    lines, run = _counts(files)
    return f'line-rate="{run / max(1, lines):.4f}" {_NO_BRANCHES}'


def _text(text: str) -> str:
    return escape(printable(text))
