"""Spells a body or a header in one way, wherever two spellings mean the same."""

import codecs
import hashlib
import io
import json
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import chain, repeat, zip_longest

from pipeline import content, pattern
from pipeline.compare import jsonvalue
from pipeline.requestfile.outline import Comparison

_TEXTUAL = re.compile(r"^$|^text/|json|[/+]xml|script|urlencoded|yaml")
_MARKUP = re.compile(r"^$|html|xml|css|script")
_HAS_TAGS = re.compile(r"^$|html|xml")
# A browser shows or sends these as they are: <pre>, <textarea>, and an attribute's value.
_KEEPS_SPACES = r"""(?sx) <((?i:pre|textarea))[\s>].*?(?:</(?i:\1)|\z)
    | =\s*+\K
      (?:"(?:[^"\t\n ]++|\ (?![ \t\n]))*+[^"]++" | '(?:[^'\t\n ]++|\ (?![ \t\n]))*+[^']++')"""
_VISIBLE = re.compile(rb"\S")
_PIECE = 1 << 20  # bytes
_TABS_AS_SPACES = bytes.maketrans(b"\t", b" ")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def is_text(body: bytes, media_type: str) -> bool:
    return bool(_TEXTUAL.search(media_type)) or b"\0" not in body


def body(
    text: bytes, raw: bytes, media_type: str, is_download: bool, comparison: Comparison
) -> bytes:
    """`text` is `raw` after the normalizers."""
    if not _TEXTUAL.search(media_type) or b"\0" in raw:
        return text
    # Old apps send JSON under any type. Spaces inside its strings are never folded.
    if "json" in media_type or raw[:4096].lstrip()[:1] in (b"{", b"["):
        if (value := jsonvalue.canonical(text, raw)) is not None:
            return value if comparison.json_by_value else text
        if "json" in media_type or raw.lstrip()[:2] in (b'{"', b"[{", b"[[", b'["'):
            return text
    # In CSV, YAML or an export of fixed-width records, each space is data.
    if is_download or not comparison.fold_whitespace:
        return text
    if not (_MARKUP.search(media_type) or media_type == "text/plain"):
        return text
    folded = _folded if media_type == "text/plain" else _folded_markup
    if comparison.fold_everywhere:
        return folded(text)
    # It breaks XML, and what scripts compare with "OK".
    lead = text[: len(text) - len(text.lstrip())] if text[:1].isspace() else b""
    said = b"(starts with whitespace: %s)\n" % json.dumps(lead.decode()).encode() if lead else b""
    spans = pattern.compiled(_KEEPS_SPACES).spans(text) if _HAS_TAGS.search(media_type) else []
    if not spans:
        return said + folded(text)
    pieces = folded(pattern.spliced(text, spans, lambda *_: b"\0")).split(b"\0")
    kept = (text[start:end] for start, end in spans)
    return said + b"".join(chain(*zip_longest(pieces, kept, fillvalue=b"")))


def _folded_markup(text: bytes) -> bytes:
    return _folded(text.translate(_TABS_AS_SPACES) if b"\t" in text else text)


def _folded(text: bytes) -> bytes:
    """A megabyte at a time: a list of all the lines takes several times their size.

    Two pieces share one visible byte, so no run of spaces is cut.
    """
    folded, start = io.BytesIO(), 0
    while True:
        found = _VISIBLE.search(text, start + _PIECE)
        piece = _folded_lines(text[start : found.end() if found else None])
        folded.write(piece[1:] if start else piece)
        if not found:
            return folded.getvalue()
        start = found.start()


def _folded_lines(text: bytes) -> bytes:
    text, has_returns = pattern.compiled("  +").replace(b" ", text)[0], b"\r" in text
    text = text.replace(b" \r\n", b"\r\n") if has_returns else text
    lines = filter(None, map(bytes.strip, text.split(b"\n"), repeat(b" ")))
    return b"\n".join(filter(b"\r".__ne__, lines) if has_returns else lines)


def content_type(value: str) -> str:
    """The type and the charset mean the same in any case. Other parameters may not."""
    kind, *parameters = (part.strip() for part in value.split(";"))
    tidied = (p.lower() if p.lower().startswith("charset=") else p for p in parameters)
    return "; ".join([kind.lower(), *tidied])


def narrowed(body: bytes, content_type: str) -> bytes:
    """UTF-16 as UTF-8, so that normalizers can see it. The first line keeps the encodings apart."""
    declared = content.charset(content_type)
    codec = _WIDE.get(body[:2]) or (declared if declared.startswith("utf-16") else "")
    if codec and (declared or _TEXTUAL.search(content_type)):
        with suppress(UnicodeError, LookupError):
            start = body[:2].hex() if body[:2] in _WIDE else "no mark"
            return f"({codec}, {start})\n{body.decode(codec)}".encode()
    return body


def binary(body: bytes) -> bytes:
    return f"({len(body):,} bytes of binary, sha256 {hashlib.sha256(body).hexdigest()})".encode()


def rows(text: bytes, ordered: Collection[bytes]) -> bytes:
    """A database's title and rows, sorted but for those of the `ordered` tables."""
    title, *lines = text.split(b"\n")

    def place(line: bytes) -> bytes:
        table = line.partition(b": ")[0]
        return table + b": " if table in ordered else line

    return b"\n".join([title, *sorted(filter(None, lines), key=place)])
