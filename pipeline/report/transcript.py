"""Plain text for `diff` and an editor: one block a request, and the PHP errors beside it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from pipeline import atomic, content
from pipeline.compare.view import View
from pipeline.console import count, printable
from pipeline.recording.model import Answer, PhpError
from pipeline.report.files import Files

_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])


@lru_cache(2)  # the other side's transcript mostly has the same head and body
def _as_text(text: bytes) -> bytes:
    if b"\0" in text and len(text) > 1 << 16:
        return (
            f"({len(text):,} bytes with NULs, sha256 {hashlib.sha256(text).hexdigest()})".encode()
        )
    clean = len(text.translate(None, _CONTROLS)) == len(text)
    if clean and (text.isascii() or content.utf8(text) is not None):
        return text
    return printable(text).encode()


@contextmanager
def writing(files: Files) -> Iterator[Callable[[Answer, View], None]]:
    times: Counter[PhpError] = Counter()
    requests: dict[PhpError, list[int]] = {}
    with atomic.replacing(files["txt"]) as file:

        def add(answer: Answer, view: View) -> None:
            file.write(f"=== {printable(answer.title)}\n".encode())
            for part in view:
                file.writelines([_as_text(part.text), b"\n\n"] if part.text else [])
            for error, number in answer.errors:
                times[error] += number
                requests.setdefault(error, []).append(answer.number)

        yield add
    lines = (
        f"{number} x {error} ({count(len(requests[error]), 'request')}, "
        f"first {requests[error][0]})\n"
        for error, number in times.most_common()
    )
    atomic.write(files["php-errors.txt"], "".join(lines))
