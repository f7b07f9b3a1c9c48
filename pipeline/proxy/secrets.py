"""Keeps credentials out of what is saved."""

import hashlib
import re
import string
from collections.abc import Callable
from urllib.parse import unquote_plus

from pipeline.content import Headers, as_bytes, as_text

REDACTED = b"REDACTED"
_FEWEST_TO_SCRAMBLE = 16
Hide = Callable[[bytes], bytes]
_SECRET_NAMES = (
    r"passw(?:or)?d|passphrase|secret|token|credential|signature|authorization|"
    r"(?:api|access|private|auth)[_-]?key|sess(?:ion)?[_-]?id|"
    r"(?<![a-z])(?:pass|pwd|auth|sig|jwt|otp)(?![a-z])"
)
_NAME = re.compile(rf"(?i){_SECRET_NAMES}|^key$")
_CREDENTIAL = re.compile(rb"(?i)^[^:]*(?:key:|authentication[^:]*:|: (?:bearer|basic|token) )")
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
        rb"<(?:[\w.-]{1,40}:)?(?P<name>[\w.-]{1,100})(?:\s[^<>]*)?><!\[CDATA\[(?P<value>(?s:.+?))\]\]>",
    )
]
# JSON inside a form or a URL. A HAR keeps it, as the request would no longer match without it.
_ENCODED = re.compile(rb"%22(?P<name>[\w.-]{1,100})%22%3A(?:\+|%20)?%22(?P<value>.+?)%22")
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


def digested(value: bytes, seed: bytes = b"") -> bytes:
    """Hides a value so that it can still be compared. A `seed` is hashed in its place."""
    return b"HIDDEN-" + hashlib.sha256(seed or value).hexdigest()[:16].encode()


def scrambled(value: bytes, seed: bytes = b"") -> bytes:
    """Hides a value but keeps its shape, so that it can still be normalized too."""
    if len(value) < _FEWEST_TO_SCRAMBLE:  # two short values could come out the same
        return digested(value, seed)
    return same_shape(value, seed)


def comparable(value: bytes, seed: bytes = b"") -> bytes:
    """Scrambled, with a number still a number, and with nothing left of other scripts."""
    if value.isdigit() and len(value) < _FEWEST_TO_SCRAMBLE:
        return b"1%017d" % (int.from_bytes(hashlib.sha256(seed or value).digest()) % 10**17)
    is_ascii = value.isascii() and not re.search(rb"(?i)%[89a-f][0-9a-f]|\\u", value)
    return scrambled(value, seed) if is_ascii else digested(value, seed)


def same_shape(value: bytes, seed: bytes = b"") -> bytes:
    noise = hashlib.shake_128(seed or value).digest(len(value))
    letters = list(value.decode("latin-1"))
    for escape in re.finditer(rb"%..|\\u....|\\.|&#?\w+;|(.)", value):
        at = escape.start()
        for alphabet in _ALPHABETS if escape[1] else ():
            if letters[at] in alphabet:
                choices = alphabet.removeprefix("0") if at == 0 else alphabet
                letters[at] = choices[noise[at] % len(choices)]
    return "".join(letters).encode("latin-1")


def in_text(text: bytes, hide: Hide = redacted, in_cdata: bool = True) -> bytes:
    """Hides the fields named like secrets in a URL, a form, JSON, XML or a multipart body."""

    def replace(match: re.Match[bytes]) -> bytes:
        if not is_secret(as_text(match["name"])):
            return match[0]
        hidden = hide(match["value"])
        if "bare" in match.re.groupindex and not hidden.isdigit():
            hidden = b'"%s"' % hidden
        start, end = (at - match.start() for at in match.span("value"))
        return match[0][:start] + hidden + match[0][end:]

    for shape in _SHAPES if in_cdata else _SHAPES[:-1]:
        text = shape.sub(replace, text)
    return text


def spans(text: bytes) -> list[tuple[int, int]]:
    """Where the values of the fields named like secrets are. They may overlap."""
    found = (match for shape in (*_SHAPES, _ENCODED) for match in shape.finditer(text))
    return [match.span("value") for match in found if is_secret(as_text(match["name"]))]


def redacted_names(text: bytes) -> set[str]:
    """The fields whose values a recording does not have."""
    if REDACTED not in text:
        return set()
    found = (match for shape in _SHAPES for match in shape.finditer(text))
    return {unquote_plus(as_text(match["name"])) for match in found if match["value"] == REDACTED}


def in_headers(headers: Headers, hide: Hide = redacted) -> Headers:
    return [
        (name, as_text(_in_header(name.lower(), as_bytes(value), hide))) for name, value in headers
    ]


def credentials(headers: Headers) -> list[bytes]:
    """Without a scheme such as Bearer."""
    found: list[bytes] = []

    def note(value: bytes) -> bytes:
        found.append(re.sub(rb"(?i)^(?:bearer|basic|token) +", b"", value))
        return value

    in_headers([each for each in headers if each[0].lower() != "set-cookie"], note)
    return found


def _in_header(name: str, value: bytes, hide: Hide) -> bytes:
    if name in ("cookie", "set-cookie"):
        most = 1 if name == "set-cookie" else 0  # the rest are its attributes
        return re.sub(rb"(?<==)[^;]*", lambda found: found[0] and hide(found[0]), value, count=most)
    is_credential = is_secret(name) or _CREDENTIAL.search(as_bytes(name) + b": " + value)
    if is_credential and not name.startswith(("access-control-", "www-auth", "proxy-authenticate")):
        return hide(value)
    return in_text(value, hide) if b"?" in value or b"#" in value else value
