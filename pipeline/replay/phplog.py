"""Reads what one request left in PHP's log: its errors, and what php/watch.php reports."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from pipeline.console import printable
from pipeline.recording.model import UNCAUGHT, PhpError

_MOST_ERRORS = 500
_MESSAGE_WIDTH = 1000
_REPORT = re.compile(rb"\n\0(hopgate|job|uncaught)\0([^\n]*)\n")
_ENTRY_START = re.compile(rb"(?m)^\[[^\]\n]*\d\d:\d\d:\d\d[^\]\n]*\] ")
_ERROR = re.compile(r"PHP ([A-Za-z ]+):  (.*) in (/[^\n]*?) on line (\d+)(?:\n|$)", re.DOTALL)
_SERVER_NOISE = re.compile(r"PHP \S+ Development Server|127\.0\.0\.1:\d+ |Listening on|$")
_LEVELS = {"Warning": "warning", "Notice": "notice", "Deprecated": "deprecated"}
_LEVELS["Strict Standards"] = "notice"


@dataclass
class Log:
    errors: list[tuple[PhpError, int]] = field(default_factory=list)
    versions: set[str] = field(default_factory=set)
    job_versions: set[str] = field(default_factory=set)
    loaded: set[bytes] = field(default_factory=set)
    own_logs: set[bytes] = field(default_factory=set)  # where the app has PHP log


def read(raw: bytes, app: str) -> Log:
    log = Log()
    entries = Counter(_ENTRY_START.split(_REPORT.sub(b"", raw)))
    errors: Counter[PhpError] = Counter()
    for entry, times in entries.items():
        if error := _error(entry[: 16 * _MESSAGE_WIDTH], app):
            errors[error] += times
    for sender, report in _REPORT.findall(raw):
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


def _placed(level: str, message: str, file: str, line: int, app: str) -> PhpError:
    message = message.partition("\n")[0].removesuffix(f" in {file}:{line}")
    message = message.replace(f"{app}/", "")[:_MESSAGE_WIDTH]
    return PhpError(level, message, file.removeprefix(f"{app}/"), line)
