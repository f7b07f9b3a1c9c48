"""hopgate.recording.json: a recording made to be committed."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import ijson
import msgspec

from pipeline import atomic, content
from pipeline.errors import HopgateError
from pipeline.recording import formats
from pipeline.recording.findings import Findings
from pipeline.recording.model import FORMAT, Answer, Summary
from pipeline.workspace.tree import FileInfo, Tree


def _without_log(answer: Answer) -> Answer:
    """An app may log anything. PHP's own errors stay, to tell which are new on a hop."""
    errors = [pair for pair in answer.errors if pair[0].level != "log"]
    return msgspec.structs.replace(answer, errors=errors)


def write(
    path: Path, summary: Summary, count: int, hidden: Iterable[Answer], files: Tree, found: Findings
) -> None:
    head = {"hopgate_recording": FORMAT, "count": count}
    head |= {"summary": msgspec.to_builtins(msgspec.structs.replace(summary, format=FORMAT))}
    listed = (
        [quote(name), entry.mtime, entry.content.hex()]
        for name, entry in sorted(files.items())
        if entry.content
    )
    answers = (
        _readable(msgspec.to_builtins(_without_log(answer), builtin_types=[bytes]))
        for answer in hidden
    )
    with atomic.replacing(path) as file:
        file.write(msgspec.json.encode(head).removesuffix(b"}"))
        file.write(b',\n"findings": ' + msgspec.json.encode(found))
        for key, items in (("files", listed), ("answers", answers)):
            file.write(f',\n"{key}": ['.encode())
            for position, item in enumerate(items):
                file.write((b",\n" if position else b"\n") + msgspec.json.encode(item))
            file.write(b"\n]")
        file.write(b"}\n")


def _readable(value: Any) -> Any:
    if isinstance(value, bytes):
        text = content.utf8(value)
        return {"base64": base64.b64encode(value).decode()} if text is None else {"text": text}
    if isinstance(value, dict):
        return {key: _readable(item) for key, item in value.items()}
    return [_readable(item) for item in value] if isinstance(value, list | tuple) else value


def _raw(value: Any) -> Any:
    if isinstance(value, dict):
        if value.keys() == {"text"}:
            return value["text"].encode()
        if value.keys() == {"base64"}:
            return base64.b64decode(value["base64"], validate=True)
        return {key: _raw(item) for key, item in value.items()}
    return [_raw(item) for item in value] if isinstance(value, list) else value


def _items(path: Path, place: str) -> Iterator[Any]:
    with path.open("rb") as file:
        file.seek(3 if file.read(3) == b"\xef\xbb\xbf" else 0)
        yield from ijson.items(file, place, use_float=True)


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (ijson.JSONError, ValueError, TypeError, AttributeError, StopIteration, RecursionError):
        raise HopgateError(
            f"{path} is not a whole hopgate recording. Restore it from git, or check out the old "
            "app and run `hopgate replay:record`."
        ) from None


def findings(path: Path) -> Findings | None:
    with _whole(path):
        found = next(_items(path, "findings"), None)
        return None if found is None else msgspec.convert(found, Findings, str_keys=True)


def read(path: Path, add: Callable[[Answer], None]) -> tuple[Summary, Tree]:
    with _whole(path):
        if (found := next(_items(path, "hopgate_recording"))) > FORMAT:
            raise HopgateError(
                f"{path} has format {json.dumps(found)}. Upgrade hopgate to read it."
            )
        summary = formats.summary(next(_items(path, "summary")))
        files = {
            unquote_to_bytes(name): FileInfo(0, bytes.fromhex(digest), 0, int(mtime))
            for name, mtime, digest in next(_items(path, "files"))
        }
        number = 0
        for number, item in enumerate(_items(path, "answers.item"), 1):
            answer = formats.answer(_raw(item), summary.format)
            if answer.number != number:
                raise ValueError
            add(answer)
        if number != next(_items(path, "count")):
            raise ValueError
    return msgspec.structs.replace(summary, format=FORMAT), files
