"""All that hopgate prints goes through here, so that other people's text stays text."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, TextIO

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "mark": "7"}
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# A CI runner obeys log lines that start like this.
_CI_COMMAND = re.compile(r"(?m)(^\s*:)(?=:)|(##)(?=\[)")
LOG_LINES = 20
_ERASE = "\x1b[K"
_counter_in_use = threading.Lock()


class Styled(NamedTuple):
    text: str
    style: str


def printable(text: str | bytes) -> str:
    """The text with control characters and stray bytes spelled out."""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "backslashreplace")
    return _CONTROL.sub(_spell, text)


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[str], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    every = list(items)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def day(instant: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(instant))


def quoted(log: bytes) -> str:
    """The end of another program's output, set off from hopgate's own."""
    lines = log.decode("utf-8", "replace").strip().splitlines()[-LOG_LINES:]
    return "".join(f"\n  | {line[:400]}" for line in lines) or "\n  (it printed nothing)"


def has_colour(stream: TextIO | None = None) -> bool:
    return (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR")


def render(*parts: str | Styled, stream: TextIO | None = None) -> str:
    colour = has_colour(stream)
    line = ""
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        text = printable(text)
        if colour and style:
            text = f"\x1b[{';'.join(_STYLES[name] for name in style.split())}m{text}\x1b[0m"
        line += text
    return _CI_COMMAND.sub(r"\1\2 ", line) + "\n"


def write(text: str, stream: TextIO | None = None) -> None:
    """Prints rendered text. A reader that has left (`| head`) does not change the verdict."""
    stream = stream or sys.stdout
    try:
        encoding = stream.encoding or "utf-8"  # doit's JSON reporter keeps the text in memory
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(*parts: str | Styled) -> None:
    write(render(*parts))


def note(*parts: str | Styled) -> None:
    write(render(*parts, stream=sys.stderr), sys.stderr)


note_once = cache(note)  # for what each sandbox of a run would say again


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """A line that counts on a terminal, and a plain one elsewhere. Yields what advances it."""
    if not (sys.stderr.isatty() and _counter_in_use.acquire(blocking=False)):
        if not sys.stderr.isatty():
            note(f"{doing} ...")
        yield lambda: None
        return
    done: list[None] = []
    began, is_over = time.monotonic(), threading.Event()

    def show() -> None:
        while not is_over.wait(0.1):
            counted = f" {len(done):,} of {total:,}," if total else ""
            line = f"{printable(doing)}:{counted} {time.monotonic() - began:.0f} s"
            write(f"{_ERASE}{line[: shutil.get_terminal_size().columns - 1]}\r", sys.stderr)
        write(_ERASE, sys.stderr)

    (counter := threading.Thread(target=show, daemon=True)).start()
    try:
        yield lambda: done.append(None)
    finally:
        is_over.set()
        counter.join()
        _counter_in_use.release()
