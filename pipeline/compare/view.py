"""A raw answer -> the text that is compared and written. Two answers match when these are equal."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from pipeline import assets, content
from pipeline.compare import canonical, headers, jsonvalue, mail
from pipeline.compare.normalize import Normalizers
from pipeline.compare.varied import ALWAYS_COMPARED, WRITTEN
from pipeline.content import as_bytes, as_text
from pipeline.recording.model import CUT_SHORT, Answer, Call, Effect
from pipeline.requestfile.outline import Comparison

_FILES = ("file", *WRITTEN)


class Part(NamedTuple):
    kind: str  # head, body, call, call headers, or the kind of an effect
    text: bytes


View = tuple[Part, ...]


class Viewer:
    """`twin` views the other side. A body that it has just laid out is not laid out again."""

    def __init__(
        self,
        comparison: Comparison,
        php: str = "",
        twin: "Viewer | None" = None,
        repeated: Collection[bytes] = (),
    ) -> None:
        self._laid_out: dict[tuple[bytes, str, bool], bytes] = twin._laid_out if twin else {}
        self._comparison, self._php = comparison, php.encode()
        self._headers = dict.fromkeys((*ALWAYS_COMPARED, CUT_SHORT, *comparison.headers))
        self.last_body = b""  # as the normalizers left it
        self.normalizers = Normalizers(comparison.normalizers, repeated)

    def normalized(self, answer: Answer) -> View:
        """With the normalizers applied, and no more: the text that a further one would see."""
        parts = [Part(kind, text) for kind, text, _ in self._parts(answer)]
        # A file's name may be volatile.
        return tuple(sorted(parts, key=lambda part: part if part.kind in _FILES else ()))

    def view(self, answer: Answer) -> View:
        parts: list[Part] = []
        files: list[Part] = []
        by_job: dict[int, list[Part]] = defaultdict(list)
        for kind, text, raw in self._parts(answer):
            match raw:
                case bytes():
                    text = self._body(text, raw, answer)
                case Effect(kind="sqlite"):
                    text = canonical.rows(text, raw.ordered)
                case Call() if self._comparison.json_by_value:
                    title, _, sent = text.partition(b"\n")
                    by_value = jsonvalue.canonical(sent, raw.body) or sent
                    text = b"%s\n%s" % (title, by_value) if sent else title
            if isinstance(raw, Effect) and raw.job:
                by_job[raw.job].append(Part(kind, text))
            else:
                (files if kind in _FILES else parts).append(Part(kind, text))
        # Jobs run side by side, and a file's name may be volatile: both are sorted only now.
        return (*parts, *chain(*sorted(by_job.values())), *sorted(files))

    def _parts(self, answer: Answer) -> Iterator[tuple[str, bytes, bytes | Call | Effect | None]]:
        """Each part's kind, its normalized text, and what is needed to lay that out."""
        yield "head", self.head(answer), None
        kind = answer.header("content-type")
        body = canonical.narrowed(answer.body, kind)
        if image := self.normalizers.image(answer):
            yield "body", image, b"\0"  # binary, so that it is not laid out
        elif canonical.is_text(body, content.media_type(kind)):
            yield "body", self.normalizers.apply("body", body, answer), body
        else:
            yield "body", canonical.binary(body), body
        for call in answer.calls:
            yield "call", self._sent(call.title + call.body, answer), call
            if headers := _set_by_the_app(call.headers):
                title = b"headers of a call to %s\n" % call.url.split(b"/")[2].partition(b"?")[0]
                yield "call headers", self._sent(title + headers, answer), None
        for effect in answer.effects:
            yield effect.kind, self._effect(effect, answer), effect

    def head(self, answer: Answer) -> bytes:
        if answer.failure:
            return f"NO ANSWER: {answer.failure}".encode()
        lines = [(b"exit code: %d" if answer.is_command else b"status: %d") % answer.status]
        by_name: dict[str, list[bytes]] = {name: [] for name in self._headers}
        for name, value in sorted(answer.headers, key=itemgetter(0)):
            if name in self._headers or headers.is_the_apps(name, value):
                text = value if name in ALWAYS_COMPARED else self._without_version(value)
                by_name.setdefault(name, []).append(headers.spelled(name, text))
        for name, values in by_name.items():
            if not values:
                continue
            if name == "set-cookie":
                values = [value for value in values if not self._is_ignored(value)]
            elif name == "content-type":
                values = [as_bytes(canonical.content_type(as_text(value))) for value in values]
            kind = "location" if name == "location" else "header"
            found = [
                self.normalizers.apply(kind, b"%s: %s" % (name.encode(), value), answer)
                for value in values
            ]
            lines += filter(None, sorted(set(found)) if name == "set-cookie" else found)
        # A browser keeps the last of each cookie, so only the order of one name's lines counts.
        cookies = sorted(answer.cookies, key=lambda cookie: cookie.partition(b"=")[0])
        lines += [
            self.normalizers.apply("location", b"cookie: " + cookie, answer)
            for cookie, _ in groupby(cookies)
            if not self._is_ignored(cookie)
        ]
        lines += [f"capture {name}: found nothing".encode() for name in answer.missed]
        return b"\n".join(lines)

    def _is_ignored(self, cookie: bytes) -> bool:
        name = as_text(re.split(b"[ =]", cookie)[0])
        return any(fnmatchcase(name, glob) for glob in self._comparison.ignore_cookies)

    def _body(self, text: bytes, raw: bytes, answer: Answer) -> bytes:
        self.last_body = text
        is_data = answer.is_download or answer.is_command
        key = (text, content.media_type(answer.header("content-type")), is_data)
        if key not in self._laid_out:
            self._laid_out.clear()
            self._laid_out[key] = canonical.body(text, raw, *key[1:], self._comparison)
        return self._laid_out[key]

    def _sent(self, text: bytes, answer: Answer) -> bytes:
        return self.normalizers.apply("call", self._without_version(text), answer)

    def _without_version(self, text: bytes) -> bytes:
        """An update check sends PHP's own version, which a hop is meant to change."""
        return text.replace(self._php, b"<PHP>") if self._php else text

    def _effect(self, effect: Effect, answer: Answer) -> bytes:
        text = effect.body
        if effect.kind == "mail":
            text = text if effect.is_decoded else mail.spelled(text)
        elif effect.kind == "file" and b"\0" in text:
            text = canonical.binary(text)
        elif effect.kind in WRITTEN:
            text = self._without_version(text)
        return self.normalizers.apply("effect", effect.title + text, answer)


def _set_by_the_app(headers: bytes) -> bytes:
    uncompared = assets.table("serving")["uncompared_call_headers"]
    lines = headers.splitlines()
    return b"\n".join(line for line in lines if not re.match(uncompared.encode(), line))
