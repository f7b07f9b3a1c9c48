"""A raw answer -> the text that is compared and written. Two answers match when these are equal."""

import codecs
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from pipeline import content, pattern
from pipeline.compare import jsonvalue
from pipeline.errors import HopgateError
from pipeline.replay.recording import Answer, Effect
from pipeline.requestfile.plan import Rules

_OWN_ADDRESS = (b"http://127.0.0.1:8765", rb"http:\/\/127.0.0.1:8765")
_ALWAYS_COMPARED = ("content-type", "location", "allow", "set-cookie", "hopgate-cut-short")
_TEXTUAL = re.compile(r"^$|^text/|json|[/+]xml|script|urlencoded|yaml")
_SPACES = re.compile(rb"  +")
_ONLY_TABS = bytes.maketrans(b"\t", b" ")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Which scopes of normalizer apply to each kind of text.
_SCOPES = {
    "body": ("body", "all", "preset", "page"),
    "effect": ("body", "all", "preset"),
    "header": ("headers", "all"),
    "location": ("headers", "all", "preset"),
    "call": ("body", "all", "preset", "calls"),
}


class Part(NamedTuple):
    kind: str  # head, body, call, mail, sqlite, file or command
    text: bytes


View = tuple[Part, ...]


class Viewer:
    """`twin` views the other side. A body that it has just laid out is not laid out again."""

    def __init__(self, rules: Rules, php: str = "", twin: "Viewer | None" = None) -> None:
        self._laid_out: dict[tuple[bytes, str], bytes] = twin._laid_out if twin else {}
        self._rules, self._php = rules, php.encode()
        self._headers = tuple(dict.fromkeys((*_ALWAYS_COMPARED, *rules.headers)))
        self.counts: Counter[str] = Counter({rule.name: 0 for rule in rules.normalizers})
        self._normalizers = {
            kind: [
                (rule, compiled := pattern.compiled(rule.pattern), compiled.template(rule.replace))
                for rule in rules.normalizers
                if rule.scope in scopes
            ]
            for kind, scopes in _SCOPES.items()
        }

    def normalized(self, answer: Answer) -> View:
        """With the normalizers applied, and no more: the text that a further one would see."""
        return tuple(Part(kind, text) for kind, text, _ in self._parts(answer))

    def view(self, answer: Answer) -> View:
        parts = []
        for kind, text, raw in self._parts(answer):
            if kind == "body":
                key = (text, content.media_type(answer.header("content-type")))
                if key not in self._laid_out:
                    self._laid_out.clear()
                    self._laid_out[key] = self._body(text, raw, key[1])
                text = self._laid_out[key]
            elif kind == "sqlite":
                title, *rows = text.split(b"\n")
                text = b"\n".join([title, *sorted(filter(None, rows))])
            elif kind == "call" and self._rules.json_by_value:
                title, _, sent = text.partition(b"\n")
                text = (
                    b"%s\n%s" % (title, jsonvalue.canonical(sent, raw) or sent) if sent else title
                )
            parts.append(Part(kind, text))
        # A file's name may be volatile, so files are ordered after the normalizers.
        files = sorted(part for part in parts if part.kind == "file")
        return (*(part for part in parts if part.kind != "file"), *files)

    def _parts(self, answer: Answer) -> Iterator[tuple[str, bytes, bytes]]:
        """Each part's kind, its normalized text, and its raw payload."""
        yield "head", self.head(answer), b""
        kind = answer.header("content-type")
        body = _narrowed(answer.body, kind)
        is_text = bool(_TEXTUAL.search(content.media_type(kind))) or b"\0" not in body
        yield "body", self._apply("body", body, answer) if is_text else _binary(body), body
        for call in answer.calls:
            sent = b"call: %s %s\n%s" % (call.method.encode(), call.url, call.body)
            # An update check sends PHP's own version, which a hop is meant to change.
            sent = sent.replace(self._php, b"<PHP>") if self._php else sent
            yield "call", self._apply("call", sent, answer), call.body
        for effect in answer.effects:
            yield effect.kind, self._effect(effect, answer), b""

    def head(self, answer: Answer) -> bytes:
        if answer.failure:
            return f"NO ANSWER: {answer.failure}".encode()
        lines = [b"status: %d" % answer.status]
        for name in self._headers:
            values = [value for key, value in answer.headers if key == name]
            if name == "set-cookie":
                values = [value for value in values if not self._is_ignored(value)]
            elif name == "content-type":
                values = [_tidy_type(value) for value in values]
            kind = "location" if name == "location" else "header"
            found = [self._apply(kind, f"{name}: {v}".encode("latin-1"), answer) for v in values]
            lines += filter(None, sorted(set(found)) if name == "set-cookie" else found)
        lines += [f"capture {name}: found nothing".encode() for name in answer.missed]
        return b"\n".join(lines)

    def _is_ignored(self, cookie: str) -> bool:
        return any(
            fnmatchcase(cookie.partition(" ")[0], glob) for glob in self._rules.ignore_cookies
        )

    def _effect(self, effect: Effect, answer: Answer) -> bytes:
        text = effect.body
        if effect.kind == "mail":  # PHP 8.0 changed the line ends that mail() gives its headers
            head, blank, rest = [*re.split(rb"(\r?\n\r?\n)", text, maxsplit=1), b"", b""][:3]
            text = (head + blank).replace(b"\r\n", b"\n") + re.sub(rb"\r\n\Z", b"\n", rest)
        elif effect.kind == "file" and b"\0" in text:
            text = _binary(text)
        return self._apply(
            "effect", b"%s: %s\n%s" % (effect.kind.encode(), effect.name, text), answer
        )

    def _apply(self, kind: str, text: bytes, answer: Answer) -> bytes:
        if b"127.0.0.1:8765" in text:
            text = text.replace(_OWN_ADDRESS[0], b"<app>").replace(_OWN_ADDRESS[1], b"<app>")
        for rule, compiled, template in self._normalizers[kind]:
            if rule.requests and not {answer.request, answer.identity} & {*rule.requests}:
                continue
            try:
                text, times = compiled.replace(template, text)
            except HopgateError as error:
                raise HopgateError(
                    f'The normalizer "{rule.name}", on {answer.title}: {error}'
                ) from None
            self.counts[rule.name] += times
        return text

    def _body(self, text: bytes, raw: bytes, kind: str) -> bytes:
        if not _TEXTUAL.search(kind) or b"\0" in raw:
            return text
        # Old apps send JSON under any type. Spaces inside its strings are never folded.
        if "json" in kind or raw[:4096].lstrip()[:1] in (b"{", b"["):
            value = jsonvalue.canonical(text, raw)
            if value is not None and self._rules.json_by_value:
                return value
            if (
                value is not None
                or "json" in kind
                or raw.lstrip()[:2] in (b'{"', b"[{", b"[[", b'["')
            ):
                return text
        return _folded(text, kind) if self._rules.fold_whitespace else text


def _tidy_type(value: str) -> str:
    """The type and the charset mean the same in any case. Other parameters may not."""
    kind, *parameters = (part.strip() for part in value.split(";"))
    tidied = (p.lower() if p.lower().startswith("charset=") else p for p in parameters)
    return "; ".join([kind.lower(), *tidied])


def _narrowed(body: bytes, content_type: str) -> bytes:
    """UTF-16 as UTF-8, so that normalizers can see it. The first line keeps the encodings apart."""
    declared = content.charset(content_type)
    codec = _WIDE.get(body[:2]) or (declared if declared.startswith("utf-16") else "")
    if codec and (declared or _TEXTUAL.search(content_type)):
        with suppress(UnicodeError, LookupError):
            start = body[:2].hex() if body[:2] in _WIDE else "no mark"
            return f"({codec}, {start})\n{body.decode(codec)}".encode()
    return body


def _binary(body: bytes) -> bytes:
    return f"({len(body):,} bytes of binary, sha256 {hashlib.sha256(body).hexdigest()})".encode()


def _folded(text: bytes, kind: str) -> bytes:
    if kind == "" or "html" in kind or "xml" in kind or "css" in kind or "script" in kind:
        text = text.translate(_ONLY_TABS)  # elsewhere a tab may end an empty column
    text = _SPACES.sub(b" ", text).replace(b" \r\n", b"\r\n")
    lines = (line.strip(b" ") for line in text.split(b"\n"))
    return b"\n".join([line for line in lines if line and line != b"\r"])
