"""JSON by value: two texts get the same canonical form exactly when they hold the same value."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate

import msgspec

from pipeline import pattern

SIZE_LIMIT = 16 << 20
_DEEPEST_INDENT = 64
_LONGEST_EXPONENT = 400
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEP = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)
# A normalizer that masks a bare number leaves a bare word. It is parsed as a marked string.
_MARK = "\ue000bare:"
_BARE_WORD = (
    r'(?:"(?:[^"\\]++|\\.)*+"|(?:-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|true|false|null)(?![^\s,\]}]))'
    r'(*SKIP)(*F)|[^\s"{}\[\],:][^"{}\[\],\n]*(?<!\s)'
)
_KEY = r'"(?:[^"\\]++|\\.)*+"(*SKIP)(?=\s*:)'
_MARKED = re.compile(f'"{_MARK}([^"]*)"'.encode())


@lru_cache(1 << 14)
def _number(text: str) -> msgspec.Raw:
    if "e" in text or "E" in text:
        value = Decimal(text)
        if abs(value.adjusted()) > _LONGEST_EXPONENT and value:
            sign, digits, _ = value.as_tuple()
            spelled = "".join(map(str, digits)).rstrip("0")
            return msgspec.Raw(f"{'-' * sign}0.{spelled}e{value.adjusted() + 1}")
        text = f"{value:f}" if value else "0"
    if "." in text:
        text = text.rstrip("0").removesuffix(".")
    return msgspec.Raw("0" if text == "-0" else text)


_decode = msgspec.json.Decoder(float_hook=_number).decode
_encode = msgspec.json.Encoder(order="sorted").encode


def _compact(text: bytes) -> bytes | None:
    try:
        return _encode(_decode(text)) if len(text) <= SIZE_LIMIT else None
    except (ValueError, RecursionError, ArithmeticError):
        return None


def key_order(text: bytes) -> list[bytes]:
    return [text[start:end] for start, end in pattern.compiled(_KEY).spans(text)]


def canonical(normalized: bytes, raw: bytes) -> bytes | None:
    """None when the raw text is not JSON, or is too large or too deep to be read as JSON."""
    compact, masked = _compact(normalized), False
    if compact is None and normalized != raw and _compact(raw) is not None:
        quoted, _ = pattern.compiled(_BARE_WORD).replace(f'"{_MARK}$0"'.encode(), normalized)
        compact, masked = _compact(quoted), True
    if compact is None:
        return None
    # Indenting multiplies a deep text's size. For a small one that is not worth finding out.
    brackets = compact.translate(None, _NOT_BRACKETS) if len(compact) > 1 << 15 else b""
    depth = max(accumulate(map(_STEP.__getitem__, brackets)), default=0)
    text = msgspec.json.format(compact, indent=4) if depth <= _DEEPEST_INDENT else compact
    return _MARKED.sub(rb"\1", text) if masked else text
