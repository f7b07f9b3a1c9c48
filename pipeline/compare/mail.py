"""A mail as it is compared and shown: decoded, and without what mailers pick at random."""

import base64
import binascii
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser

from msgspec.structs import replace

from pipeline.compare import canonical
from pipeline.recording.model import REFUSED, SMTP, Answer, Call

_MIXED = b"(these headers have both CRLF and bare LF line ends)"
_DEEPEST = 20
_BLANK = re.compile(rb"(\r?\n\r?\n)")
_FOLD = re.compile(rb"\n(?=[ \t])")
_FIELD = re.compile(rb"(?m)^[!-9;-~]+:.*(?:\n[ \t].*)*")
_WORD = rb"=\?[\w.:*-]+\?[BbQq]\?[^?\n]*\?="
_WORDS = re.compile(rb"%s(?:\s*%s)*" % (_WORD, _WORD))
_MESSAGE_ID = re.compile(rb"(?i)\A(message-id:\s*<?)[^@>\s]+")
_CONTENT_ID = re.compile(rb"(?im)^content-id:\s*<([^>\s]{16,})>")
_SENDMAIL = re.compile(rb"\Asendmail .*\n")  # php/sendmail.sh writes this line
# Before PHP 8, mail() ends its own lines with LF, also around an app's proper CRLF.
_BY_PHP_7 = re.compile(
    rb"\A(?:(?:To|Subject|X-PHP-Originating-Script): (?:.*\r\n[ \t])*[^\r\n]*\n)+"
)


def spelled(raw: bytes) -> bytes:
    head, blank, body = _split(raw)
    lines, blank = head.replace(b"\r\n", b"\n"), blank.replace(b"\r\n", b"\n")
    note = b"\n" + _MIXED if _is_mixed(raw) else b""
    fields = _parsed(lines)
    headers = _headers(lines, fields)
    if headers == lines and not _encoding(fields):
        # PHP 8.0 changed the line end that mail() adds.
        return lines + note + blank + re.sub(rb"\r\n\Z", b"\n", body)
    text = headers + note + blank + _body(body, fields, 0)
    for number, name in enumerate(dict.fromkeys(_CONTENT_ID.findall(text)), 1):
        text = text.replace(name, b"content-%d" % number)
    return text


def decoded(answer: Answer) -> Answer:
    if not any(each.kind == "mail" and not each.is_decoded for each in answer.effects):
        return answer
    effects = [
        replace(each, body=spelled(each.body), is_decoded=True) if each.kind == "mail" else each
        for each in answer.effects
    ]
    return replace(answer, effects=effects)


def without_smtp(answer: Answer) -> Answer:
    """As a release that took no SMTP saw it: the look-up of the mail server, and no more."""
    sent = [each for each in answer.effects if each.kind == "mail" and each.name]
    servers = [each.name.rpartition(b" by SMTP at ")[2] for each in sent]
    servers += [call.url for call in answer.calls if call.method == SMTP]
    hosts = dict.fromkeys(server.partition(b":")[0] for server in servers)
    calls = [call for call in answer.calls if call.method not in (SMTP, REFUSED)]
    calls += [Call("LOOKUP", host, "failed") for host in hosts if host != b"localhost"]
    return replace(answer, calls=calls, effects=[e for e in answer.effects if e not in sent])


def _split(raw: bytes) -> list[bytes]:
    """The headers, the blank line and the body."""
    return [*_BLANK.split(raw, maxsplit=1), b"", b""][:3]


def _is_mixed(raw: bytes) -> bool:
    head, blank, _ = _split(_SENDMAIL.sub(b"", raw))
    block = _BY_PHP_7.sub(b"", head) if _BY_PHP_7.match(head) else head + blank
    return 0 < block.count(b"\r\n") < block.count(b"\n")


def _parsed(lines: bytes) -> Message:
    return BytesHeaderParser().parsebytes(b"\n".join(_FIELD.findall(_FOLD.sub(b"", lines))))


def _encoding(fields: Message) -> str:
    name = str(fields.get("content-transfer-encoding", "")).strip().lower()
    return name if name in ("base64", "quoted-printable") else ""


def _boundary(fields: Message) -> bytes:
    found = fields.get_boundary() if fields.get_content_maintype() == "multipart" else None
    return (found or "").encode(errors="replace")


def _headers(lines: bytes, fields: Message) -> bytes:
    def field(found: re.Match[bytes]) -> bytes:
        # Where a line is folded depends on the length of what is random in it.
        text = unfolded = _FOLD.sub(b"", found[0])
        if text.lower().startswith(b"content-type:") and (boundary := _boundary(fields)):
            text = re.sub(rb'(?i)(?<=boundary=)"?%s"?' % re.escape(boundary), b"(any)", text)
        text = _WORDS.sub(_words, _MESSAGE_ID.sub(rb"\1(any)", text))
        return found[0] if text == unfolded else text

    return _FIELD.sub(field, lines)


def _words(found: re.Match[bytes]) -> bytes:
    """The charset is named, since a header that loses its encoding is a broken one."""
    with suppress(ValueError, LookupError, HeaderParseError):
        pieces = [(text, name) for text, name in decode_header(found[0].decode()) if name]
        shown = "".join(f"{text.decode(name)} (encoded as {name})" for text, name in pieces)
        return shown.encode() or found[0]
    return found[0]


def _body(body: bytes, fields: Message, depth: int) -> bytes:
    if (boundary := _boundary(fields)) and depth < _DEEPEST:
        line = rb"(?:\A|\r?\n)--%s(--)?[ \t]*(?=\r?\n|\Z)" % re.escape(boundary)
        before, *rest = re.split(line, body)
        shown = [_lines(before)]
        for is_last, part in zip(rest[::2], rest[1::2], strict=True):
            shown += [b"--end" + _lines(part) if is_last else b"--part" + _part(part, depth + 1)]
        return b"\n".join(shown)
    data = _decoded(body, _encoding(fields))
    if data is None:
        return b"(not valid base64)\n" + _lines(body)
    if fields.get_content_type() == "message/rfc822" and depth < _DEEPEST:
        return _part(data, depth + 1)
    if charset := fields.get_content_charset():
        with suppress(ValueError, LookupError):
            data = data.decode(charset).encode()
    if b"\0" in data or not (fields.get_content_maintype() == "text" or _is_utf8(data)):
        return canonical.binary(data) + b"\n"
    is_a_file = fields.get_filename() or fields.get_content_disposition() == "attachment"
    return data if is_a_file else _lines(data)


def _part(raw: bytes, depth: int) -> bytes:
    head, blank, body = _split(raw)
    fields = _parsed(lines := _lines(head))
    return _headers(lines, fields) + _lines(blank) + _body(body, fields, depth)


def _decoded(body: bytes, encoding: str) -> bytes | None:
    if encoding != "base64":
        return binascii.a2b_qp(body) if encoding else body
    with suppress(binascii.Error):
        return base64.b64decode(b"".join(body.split()), validate=True)
    return None


def _lines(text: bytes) -> bytes:
    """Mailers choose their line ends by PHP's version, to match those of mail()."""
    return text.replace(b"\r\n", b"\n")


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
