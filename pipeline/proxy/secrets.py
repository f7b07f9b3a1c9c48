"""Keeps credentials out of what is saved."""

import hashlib
import re
import string
from collections.abc import Callable
from urllib.parse import unquote_plus

from pipeline.proxy.message import Headers, as_bytes, as_text

REDACTED = b"REDACTED"
_FEWEST_TO_SCRAMBLE = 16
Hide = Callable[[bytes], bytes]
_WORDS = (
    r"passw(?:or)?d|passphrase|secret|token|credential|signature|authorization|"
    r"(?:api|access|private|auth)[_-]?key|sess(?:ion)?[_-]?id|"
    r"(?<![a-z])(?:pass|pwd|auth|sig|jwt|otp)(?![a-z])"
)
_NAME = re.compile(rf"(?i){_WORDS}|^key$")
_NOT_SECRET = re.compile(r"(?i)[_-]?(?:type|url|uri|endpoint|count|tokens|expires?(?:_?in|_?at)?)$")
# Each finds a field's name and its value.
_SHAPES = [
    re.compile(shape)
    for shape in (
        rb"(?:^|[?&#])(?P<name>[\w.%\[\]-]{1,100})=(?P<value>[^&#\s\"'<>]+)",
        rb'"(?P<name>[^"\\]{1,100})"\s*:\s*"(?P<value>(?:[^"\\]|\\.)++)"',
        rb'"(?P<name>[^"\\]{1,100})"\s*:\s*(?P<value>\d+)(?P<bare>)(?=\s*[,}])',
        rb"<(?:[\w.-]{1,40}:)?(?P<name>[\w.-]{1,100})(?:\s[^<>]*)?(?<!/)>(?P<value>[^<\s][^<]*)</",
        rb'; name="(?P<name>[^"]{1,100})"\r\n(?:[^\r]+\r\n){0,3}\r\n(?P<value>[^\r]+)',
    )
]
_ALPHABETS = (
    string.digits,
    "abcdef",
    "ABCDEF",
    string.ascii_lowercase[6:],
    string.ascii_uppercase[6:],
)


def is_secret(name: str) -> bool:
    return bool(_NAME.search(name)) and not _NOT_SECRET.search(name)


def redacted(_: bytes) -> bytes:
    return REDACTED


def scrambled(value: bytes) -> bytes:
    """Hides a value but keeps its shape, so that it can still be compared and normalized."""
    if len(value) < _FEWEST_TO_SCRAMBLE:  # two short values could come out the same
        return b"HIDDEN-" + hashlib.sha256(value).hexdigest()[:16].encode()
    noise = hashlib.shake_128(value).digest(len(value))
    letters = list(value.decode("latin-1"))
    for escape in re.finditer(rb"%..|\\u....|\\.|&#?\w+;|(.)", value):
        at = escape.start()
        for alphabet in _ALPHABETS if escape[1] else ():
            if letters[at] in alphabet:
                choices = alphabet.removeprefix("0") if at == 0 else alphabet
                letters[at] = choices[noise[at] % len(choices)]
    return "".join(letters).encode("latin-1")


def in_text(text: bytes, hide: Hide = redacted) -> bytes:
    """Hides the fields named like secrets in a URL, a form, JSON, XML or a multipart body."""

    def replace(match: re.Match[bytes]) -> bytes:
        if not is_secret(as_text(match["name"])):
            return match[0]
        hidden = hide(match["value"])
        if "bare" in match.re.groupindex and not hidden.isdigit():
            hidden = b'"%s"' % hidden
        start, end = (at - match.start() for at in match.span("value"))
        return match[0][:start] + hidden + match[0][end:]

    for shape in _SHAPES:
        text = shape.sub(replace, text)
    return text


def redacted_names(text: bytes) -> set[str]:
    """The fields whose values a recording does not have."""
    if REDACTED not in text:
        return set()
    found = (match for shape in _SHAPES for match in shape.finditer(text))
    return {unquote_plus(as_text(match["name"])) for match in found if match["value"] == REDACTED}


def in_headers(headers: Headers) -> Headers:
    return [(name, _in_header(name.lower(), value)) for name, value in headers]


def _in_header(name: str, value: str) -> str:
    mark = REDACTED.decode()
    if name == "cookie":
        return re.sub(r"=[^;]+", f"={mark}", value)
    if name == "set-cookie":
        return re.sub(r"^([^=;]*)=[^;]+", rf"\1={mark}", value)
    if is_secret(name) and not name.startswith("access-control-"):
        return mark
    return as_text(in_text(as_bytes(value))) if "?" in value or "#" in value else value
