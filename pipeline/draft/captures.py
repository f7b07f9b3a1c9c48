"""Writes the pattern that captures a value from the answer it came in."""

import html
import re
from collections.abc import Collection

from pipeline import pattern
from pipeline.content import as_bytes
from pipeline.draft.requests import DraftRequest, numbered
from pipeline.learn import anchor

_MOST_PLACES = 20
_RANDOM = re.compile(
    r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.%-]{8,}|(?=.*[a-z])(?=.*[A-Z].*[A-Z])[\w+/=-]{20,}"
)


def looks_random(value: str) -> bool:
    return bool(_RANDOM.fullmatch(value))


def pattern_for(value: str, text: bytes, prefix: str = "") -> str | None:
    """The one with the least context whose first match is the value. None if there is none."""
    wanted = as_bytes(value)
    if not wanted or html.escape(value) != value:
        return None
    shape = r"""([^\s"'<>&;\\]+)""" if re.search(rb"[^\w-]", wanted) else r"([\w+/=-]+)"
    shape = r"(\d+)" if wanted.isdigit() else shape
    alone = rb"(?<![A-Za-z0-9])%s(?![A-Za-z0-9])" % re.escape(wanted)
    places = [match.start() for match in re.finditer(alone, text)]
    contexts = [anchor.before(text, at, in_line=bool(prefix)) for at in places[:_MOST_PLACES]]
    tries = sorted(
        (depth - least, position, anchor.joined(steps[:depth]))
        for position, (steps, _, least) in enumerate(contexts)
        for depth in range(least, len(steps) + 1)
    )
    for _, _, context in tries:
        for group in (shape, r"([\w-]+)"):
            if pattern.compiled(found := prefix + context + group).first_group(text) == wanted:
                return found
    return None


def add(request: DraftRequest, field: str, found: str, taken: Collection[str] = ()) -> str:
    """Gives the request the capture, and returns its placeholder."""
    existing = request.setdefault("capture", {})
    name = next((name for name, text in existing.items() if text == found), None)
    if name is None:
        stem = re.sub(r"^[\d_]+|_+$", "", re.sub(r"[^A-Za-z0-9]+", "_", field)) or "value"
        name = numbered(stem, {*existing, *taken})
        existing[name] = found
    return f"{{{{{name}}}}}"
