"""Puts a secret's name in the place of its value, on both sides, before anything is compared.

A name tells nothing of the value. One whose value has changed since the baseline gets another.
"""

import base64
import hashlib
import html
import html.entities
import json
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

import msgspec

from pipeline.content import as_bytes, as_text
from pipeline.recording.model import Summary
from pipeline.requestfile.outline import Comparison

T = TypeVar("T")
PREFIX = b"HIDDEN_"
_SHORTEST_INSIDE_A_WORD = 12
# The parts of an address that an app may use apart: a password, a key in the path or the query.
_IN_AN_ADDRESS = re.compile(
    r"(?<=:)[^:/@]{4,}(?=@)|(?<=/)(?=[^/?]*(?:\d|[a-z][A-Z]|[A-Z][A-Z][a-z]))[^/?@]{12,}"
    r"|(?<==)[^&;]{8,}"
)
# A line of a private key, and what stands before a comment of an ini file.
_IN_A_TEXT = re.compile(r"(?m)^[\w+/=]{16,}(?=\r?$)|\A\S{4,}(?=\s+;)")
_IN_A_TRACE = 15  # bytes of an argument that PHP shows
_ENTITIES = {code: f"&{name};" for code, name in html.entities.codepoint2name.items()}
_HOPGATES_WORDS = (
    "file",
    "symbols",
    "extensions",
    "holds",
    "fingerprint",
    "id",
    "kind",
    "level",
    "outcome",
    "varied",
    "php",
    "baseline_php",
    "runtime",
)


def proof(values: Mapping[str, str], salt: str) -> str:
    """Of all of them together, and slow to work out: a guess at one value cannot be checked."""
    text = as_bytes(json.dumps(sorted(values.items())))
    return hashlib.scrypt(text, salt=salt.encode(), n=1 << 16, r=8, p=1, maxmem=1 << 27).hex()[:32]


class NamedSecrets:
    def __init__(self, baseline: Summary | None, today: Mapping[str, str]) -> None:
        old, hidden = (baseline.secrets, baseline.hidden_names) if baseline else ({}, [])
        changed = {name for name, value in old.items() if today.get(name) != value}
        if baseline and hidden and today is not old:
            given = {name: today.get(name, "") for name in hidden}
            changed = {*given} if proof(given, baseline.salt) != baseline.proof else set()
        self.changed = sorted(changed)
        self.used: set[str] = set()
        # Of two names for one value, one that the saved recording has comes first.
        now = sorted(today.items(), key=lambda pair: pair[0] not in hidden)
        self._stand_ins: dict[bytes, tuple[str, bytes]] = {}
        for name, value, mark in (
            *((name, value, "") for name, value in old.items()),
            *((name, value, "_CHANGED" * (name in changed)) for name, value in now),
        ):
            for how, text in _spellings(value):
                self._stand_ins.setdefault(text, (name, PREFIX + f"{name}{mark}{how}".encode()))
        self._longest_first = sorted(self._stand_ins, key=len, reverse=True)

    def in_bytes(self, text: bytes) -> bytes:
        for value in self._longest_first:
            if value in text:
                name, stand_in = self._stand_ins[value]
                text, times = re.subn(_pattern(value), stand_in, text)
                self.used.update([name] * bool(times))
        return text

    def in_text(self, text: str) -> str:
        return as_text(self.in_bytes(as_bytes(text))) if self._stand_ins else text

    def in_rules(self, rules: Comparison) -> Comparison:
        """A pattern or a glob that spells a value out is to match its name too."""

        def in_pattern(text: str) -> str:
            plain = re.sub(r"\\([^\w\\])", r"\1", text).encode()
            for value in (value for value in self._longest_first if value in plain):
                escaped = "".join(r"\\?" + re.escape(letter) for letter in as_text(value))
                text = re.sub(escaped, self._stand_ins[value][1].decode(), text)
            return text

        twins = [
            msgspec.structs.replace(each, pattern=pattern)
            for each in rules.normalizers
            if (pattern := in_pattern(each.pattern)) != each.pattern
        ]
        return msgspec.structs.replace(
            rules.plus(twins), ignore_cookies=self.in_all(rules.ignore_cookies)
        )

    def in_answer(self, answer: T) -> T:
        """Its names stay, as normalizers and acceptances go by them."""
        whole = msgspec.msgpack.encode(answer) if self._stand_ins else b""
        if not any(value in whole for value in self._longest_first):
            return answer
        kept = {name: getattr(answer, name) for name in ("request", "sequence", "name")}
        found: Any = self.in_all(answer)
        return msgspec.structs.replace(found, **kept)  # type: ignore[no-any-return]

    def in_all(self, value: T) -> T:
        """In every text of plain data, however deep."""
        found: Any = value
        if not self._stand_ins:
            return value
        if isinstance(value, bytes):
            found = self.in_bytes(value)
        elif isinstance(value, str):
            found = self.in_text(value)
        elif isinstance(value, list | tuple):
            found = type(value)(map(self.in_all, value))
        elif isinstance(value, dict):
            found = {self.in_all(key): self.in_all(item) for key, item in value.items()}
        elif isinstance(value, msgspec.Struct):
            fields = msgspec.structs.asdict(value).items()
            found = type(value)(
                **{k: v if k in _HOPGATES_WORDS else self.in_all(v) for k, v in fields}
            )
        return found  # type: ignore[no-any-return]


def _pattern(value: bytes) -> bytes:
    if len(value) >= _SHORTEST_INSIDE_A_WORD or not (value.isalpha() or value.isdigit()):
        return re.escape(value)
    same = b"[0-9]" if value.isdigit() else b"[A-Za-z]"
    return rb"(?:(?<!%s)|(?<=%%[0-9A-F]{2})|(?<=\\[nrt]))%s(?!%s)" % (same, re.escape(value), same)


def _spellings(value: str) -> Iterator[tuple[str, bytes]]:
    """Each with a word for how it is spelled, so that a change of spelling is a difference."""
    parts = _IN_AN_ADDRESS.findall(value) if re.search("[/@=]", value) else []
    parts += [unquote(part) for part in parts if "%" in part]
    for number, text in enumerate([value, *parts, *_IN_A_TEXT.findall(value)]):
        part, escaped = f"_PART{number}" * bool(number), html.escape(text)
        # JSON is compared by value, so its spellings are one.
        for each in (text, *_in_json(text)):
            yield part, as_bytes(each)
        if len(as_bytes(text)) > _IN_A_TRACE:
            yield f"{part}_CUT", as_bytes(text)[:_IN_A_TRACE] + b"..."
        in_url = quote(as_bytes(text), safe="")
        in_form = quote_plus(as_bytes(text)).replace("~", "%7E")
        for how, each in (
            ("_URL", in_url),
            ("_FORM", in_form),
            ("_URL_TWICE", quote(in_url)),
            ("_FORM_TWICE", quote(in_form)),
            ("_HTML", html.escape(text, quote=False).replace('"', "&quot;")),
            ("_HTML_QUOTES", escaped.replace("&#x27;", "&#039;")),
            ("_ENTITIES", text.translate(_ENTITIES)),
            ("_ENTITIES_QUOTES", text.translate(_ENTITIES).replace("'", "&#039;")),
            ("_SQL", text.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n")),
            ("_BASE64", base64.b64encode(as_bytes(text)).decode().rstrip("=")),
        ):
            yield part + how, as_bytes(each)


def _in_json(text: str) -> Iterator[str]:
    """With and without the flags of json_encode() that change a string."""
    for only_ascii, hexed in product((True, False), ("", "<>", "'", "'\"", "<>&'", "<>&'\"")):
        spelled = json.dumps(text, ensure_ascii=only_ascii)[1:-1]
        for each in hexed:
            spelled = spelled.replace(json.dumps(each)[1:-1], f"\\u{ord(each):04X}")
        yield from (spelled, spelled.replace("/", "\\/"))
