"""Reads what one request left in PHP's log: its errors, and what php/ reports."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from pipeline.console import printable
from pipeline.recording.model import CAUGHT, UNCAUGHT, PhpError

_MOST_ERRORS = 500
_MESSAGE_WIDTH = 1000
_REPORT = re.compile(rb"\n\0(hopgate|job|uncaught|raised|ran)\0([^\n]*)\n")
_ENTRY_START = re.compile(rb"(?m)^\[[^\]\n]*\d\d:\d\d:\d\d[^\]\n]*\] ")
_ERROR = re.compile(r"PHP ([A-Za-z ]+):  (.*) in (/[^\n]*?) on line (\d+)(?:\n|$)", re.DOTALL)
_SERVER_NOISE = re.compile(r"PHP \S+ Development Server|127\.0\.0\.1:\d+ |Listening on|$")
_LEVELS = {"Warning": "warning", "Notice": "notice", "Deprecated": "deprecated"}
_LEVELS["Strict Standards"] = "notice"
# As an error handler is told them. One that ends the script is also logged, as fatal.
_NUMBERED = {b"8192": "deprecated", b"16384": "deprecated", b"caught": CAUGHT}
_NUMBERED |= {b"8": "notice", b"1024": "notice", b"2048": "notice"}


@dataclass
class Log:
    errors: list[tuple[PhpError, int]] = field(default_factory=list)
    versions: set[str] = field(default_factory=set)
    job_versions: set[str] = field(default_factory=set)
    loaded: set[bytes] = field(default_factory=set)
    own_logs: set[bytes] = field(default_factory=set)  # where the app has PHP log
    raised: list[PhpError] = field(default_factory=list)  # all that probes saw, logged or not
    ran: list[int] = field(default_factory=list)  # the ids of probes


def read(raw: bytes, app: str) -> Log:
    log = Log()
    pieces = _REPORT.split(raw)
    entries = Counter(_ENTRY_START.split(b"".join(pieces[::3])))
    errors: Counter[PhpError] = Counter()
    for entry, times in entries.items():
        if error := _error(entry[: 16 * _MESSAGE_WIDTH], app):
            errors[error] += times
    for sender, report in zip(pieces[1::3], pieces[2::3], strict=True):
        if sender == b"ran":
            with suppress(ValueError):  # two processes wrote at once
                log.ran += map(int, report.split())
            continue
        if sender == b"raised":
            log.raised += filter(None, [_raised(report[: 16 * _MESSAGE_WIDTH], app)])
            continue
        level, fields = UNCAUGHT, report.split(b"\0")
        if sender != b"uncaught" and len(fields) >= 5:
            level, (version, own_log, *fields) = "fatal", fields
            (log.versions if sender == b"hopgate" else log.job_versions).add(printable(version))
            log.own_logs.add(own_log)
            log.loaded.update(fields[3:])
        if len(fields) >= 3 and fields[1].isdigit():  # also when the app has turned the log off
            file, line, message = map(printable, fields[:3])
            fatal = _placed(level, message, file, int(line), app)
            errors[fatal] = errors[fatal] or 1
    log.errors = sorted(errors.items(), key=lambda item: not item[0].is_fatal)[:_MOST_ERRORS]
    return log


@lru_cache(4096)
def _error(entry: bytes, app: str) -> PhpError | None:
    text = printable(entry).strip()
    if match := _ERROR.match(text):
        level, message, file, line = match.groups()
        return _placed(_LEVELS.get(level, "fatal"), message, file, int(line), app)
    return None if _SERVER_NOISE.match(text) else PhpError("log", text[:_MESSAGE_WIDTH])


@lru_cache(16384)
def _raised(report: bytes, app: str) -> PhpError | None:
    fields = report.split(b"\0")
    if len(fields) != 4 or not fields[2].isdigit():
        return None
    level, file, line, message = fields
    return _placed(
        _NUMBERED.get(level, "warning"), printable(message), printable(file), int(line), app
    )


def _placed(level: str, message: str, file: str, line: int, app: str) -> PhpError:
    message = message.partition("\n")[0].removesuffix(f" in {file}:{line}")
    message = message.replace(f"{app}/", "")[:_MESSAGE_WIDTH]
    return PhpError(level, message, file.removeprefix(f"{app}/"), line)
