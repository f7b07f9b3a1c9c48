"""Writes the capture that takes a value from the answer it came in."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from pipeline import pattern
from pipeline.content import as_bytes, as_text
from pipeline.draft.requests import TOKEN_NAME, DraftRequest, numbered
from pipeline.learn import anchor
from pipeline.requestfile.spellings import Spelling, decoded

DraftCapture = str | dict[str, Any]
_MOST_PLACES = 20
_LONGEST = 20_000
_RANDOM = re.compile(
    r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.%-]{8,}|(?=.*[a-z])(?=.*[A-Z].*[A-Z])[\w+/=-]{20,}"
)
_RANDOM_PART = re.compile(r"(?=[a-f]*\d)[0-9a-f]{16,}|(?=.*[a-z])(?=(?:[^A-Z]*[A-Z]){3}).{16,}")
_ESCAPED = rb"&(?:amp;)?#?\w{1,32};|(?i:(?:\\ud[89ab]..)?\\u....|\\x..)|\\[nrt]"
_READINGS: list[list[Spelling]] = [
    [],
    ["html"],
    ["json"],
    ["url"],
    ["html", "url"],
    ["html", "json"],
    ["json", "html"],
    ["json", "url"],
]
_BETWEEN = {b'"': r'([^"]*)', b"'": r"([^']*)", b">": r"([^<]*)"}
_IN_JSON = r'((?:[^"\\]|\\.)*)'
_IN_A_URL = r"""([^\s"'<>&;#\\]+)"""


def _looks_random(value: str) -> bool:
    return bool(_RANDOM.fullmatch(value)) and not _is_words(value)


def _is_words(value: str) -> bool:
    """Such as ProjectCreationController, which has a token's length and capitals."""
    rest = re.sub(r"[A-Z]?[a-z]{3,}|[\W_]", "", value)
    return not re.search(r"\d", rest) and 4 * len(rest) <= len(value)


def varies(name: str, value: str) -> bool:
    """Whether the app may give this field another value next time."""
    if len(value) > _LONGEST:
        return False
    parts = [*re.split(r"[^\w+/=-]", value), *re.split(r"\W", value)]
    is_named_so = len(value) >= 6 and TOKEN_NAME.search(name)
    has_random_part = any(_RANDOM_PART.fullmatch(each) and not _is_words(each) for each in parts)
    return bool(is_named_so or _looks_random(value) or has_random_part)


def take(
    request: DraftRequest,
    field: str,
    value: str,
    body: bytes,
    headers: Iterable[tuple[str, str]] = (),
    taken: Collection[str] = (),
) -> str | None:
    """Has the request capture the value, if its answer holds it. Returns the placeholder."""
    found = pattern_for(value, body, field=field) or in_headers(value, headers)
    return add(request, field, found, taken) if found else None


def pattern_for(value: str, text: bytes, prefix: str = "", field: str = "") -> DraftCapture | None:
    """The one with the least context that gives the value, as a browser would read it."""
    places = list(islice(_places(value, text), _MOST_PLACES))
    contexts = [anchor.before(text, at, in_line=bool(prefix)) for at, _, _ in places]
    tries = sorted(
        (depth - least, position, anchor.joined(steps[:depth]))
        for position, (steps, _, least) in enumerate(contexts)
        for depth in range(least, len(steps) + 1)
    )
    if field:  # a field's name may follow its value
        named = rf"""<\w+(?=[^<>]*\sname=["']?{pattern.literal(as_bytes(field))}["'\s/>])[^<>]*"""
        tries[:0] = [
            (0, position, rf"""{named}\s(?:value|content)=["']?""")
            for position, (at, _, _) in enumerate(places[:1])
            if re.match(rb"[^<>]{0,2000}\sname=", text[at : at + 2100])
        ]
    for _, position, context in tries:
        at, spelled, reading = places[position]
        for group in _groups(spelled, text[at - 1 : at], reading):
            if pattern.compiled(found := prefix + context + group).first_group(text) == spelled:
                return _capture(found, reading)
    return None


def _capture(found: str, reading: list[Spelling]) -> DraftCapture:
    if not reading:
        return found
    return {"pattern": found, "decode": reading[0] if len(reading) == 1 else reading}


def _places(value: str, text: bytes) -> Iterator[tuple[int, bytes, list[Spelling]]]:
    """Where the text has the value, how it is spelled there, and what reads that spelling."""
    if not 0 < len(value) <= _LONGEST:
        return
    pieces = re.findall(r"(?s)[A-Za-z0-9]+|.", value)
    if as_bytes(max(pieces, key=len)) not in text and any(len(each) > 1 for each in pieces):
        return
    # Backslashes are the one thing that reads in two ways, so both are spelled out.
    spellings = (b"".join(_any_spelling(each, slash) for each in pieces) for slash in (2, 1))
    wanted = b"|".join(dict.fromkeys([*spellings, re.escape(as_bytes(value))]))
    for match in re.finditer(rb"(?<![A-Za-z0-9])(?:%s)(?![A-Za-z0-9])" % wanted, text):
        at, spelled = match.start(), as_text(match[0])
        readings = [*_likely(value, text[max(0, at - 80) : at]), *_READINGS]
        for reading in islice((each for each in readings if decoded(spelled, each) == value), 1):
            yield at, match[0], reading


def _any_spelling(piece: str, backslashes: int) -> bytes:
    raw = as_bytes(piece)
    if raw.isalnum():
        return raw
    if raw == b"\\":
        return rb"(?:%%5[Cc]|\\{%d})" % backslashes
    percent = b"(?i:%s)" % b"".join(b"%%%02x" % byte for byte in raw)
    return rb"(?>%s|%s|\\?%s|\+)" % (_ESCAPED, percent, re.escape(raw))


def _likely(value: str, before: bytes) -> list[list[Spelling]]:
    """This base64 token needs no escape, but the next one in its place may have a / or a +."""
    if not (re.fullmatch(r"[A-Za-z0-9+/]{16,}=*", value) and re.search("[G-Z+/=]", value)):
        return []
    if re.search(rb'"\s*:\s*"\Z', before):
        return [["json"]]
    return [["url"]] if re.search(rb"(?:[?&]|&amp;|Cookie: )[\w.-]+=\Z", before) else []


def _groups(spelled: bytes, opening: bytes, reading: list[Spelling]) -> list[str]:
    """The widest that the place allows comes first, unless the value is a plain word."""
    if spelled.isdigit():
        return [r"(\d+)"]
    plain = [r"([\w+/=-]+)", r"([\w-]+)"]
    wide = [_IN_JSON] if reading[:1] == ["json"] and opening == b'"' else []
    wide += [_BETWEEN[opening]] if opening in _BETWEEN else []
    wide += [_IN_A_URL, r"((?:[\w+/=.%-]|\\.|&#\w+;)+)"]
    return [*wide, *plain] if reading or re.search(rb"[^\w-]", spelled) else [*plain, *wide]


def in_location(value: str, location: str) -> DraftCapture | None:
    url = urlsplit(location)
    line = as_bytes(f"Location: {url.path}?{url.query}")
    return pattern_for(value, line, "(?i)(?=Location: ).*?")


def in_headers(value: str, headers: Iterable[tuple[str, str]]) -> DraftCapture | None:
    for name, text in headers:
        cookie, _, rest = text.partition("=")
        if name.lower() == "location" and (found := in_location(value, text)):
            return found
        if name.lower() == "set-cookie":
            line = as_bytes(f"Set-Cookie: {cookie}={rest.partition(';')[0]}")
            for _, spelled, reading in _places(value, line):
                if line.endswith(b"=" + spelled):
                    start = f"(?i)Set-Cookie: {pattern.literal(as_bytes(cookie))}="
                    return _capture(start + r"([^;\s]+)", reading)
        if text == value:
            return rf"(?i){pattern.literal(as_bytes(name))}: (\S+)"
    return None


def add(request: DraftRequest, field: str, found: DraftCapture, taken: Collection[str] = ()) -> str:
    """Gives the request the capture, and returns its placeholder."""
    existing = request.setdefault("capture", {})
    name = next((name for name, text in existing.items() if text == found), None)
    if name is None:
        stem = re.sub(r"^[\d_]+|_+$", "", re.sub(r"[^A-Za-z0-9]+", "_", field)) or "value"
        name = numbered(stem, {*existing, *taken})
        existing[name] = found
    return f"{{{{{name}}}}}"
