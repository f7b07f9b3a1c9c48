"""An answer without its secrets, which normalizers treat as they do the answer itself.

These are the secrets with no name in `.env`: session ids, credentials in headers, and fields that
are named like secrets.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby

from msgspec.structs import replace

from pipeline import pattern
from pipeline.compare.named_secrets import PREFIX
from pipeline.compare.normalize import Normalizers
from pipeline.compare.varied import VARIES
from pipeline.compare.view import Part, View
from pipeline.content import as_text
from pipeline.proxy import secrets
from pipeline.recording.model import Answer, Call, Effect, PhpError
from pipeline.requestfile.outline import Normalizer

_Span = tuple[int, int]
_RUN = re.compile(rb"%[0-9A-F]{2}|\\.|([A-Za-z0-9]+)")
_LONGEST_TAG = 12  # a steady part of a volatile value, such as order- or -1001, that may stay
_SHORTEST_IN_A_MESSAGE = 6
_FEWEST_RANDOM = 20
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token) |.*[?#].*=")
_IS_HIDDEN = re.compile(rb"%s|%s" % (PREFIX, VARIES))
_PLAIN = re.compile(rb"[A-Za-z_-]{0,12}|\d{1,4}")
_BESIDE_A_MASK = re.compile(rb"%s|%%[0-9A-F]{2}|([A-Za-z0-9]{5,})" % VARIES)
_HEADER_LINE = re.compile(rb"(?m)^([^:\n]*): (.*)")
_CELL = re.compile(rb"(?m)^([^:\n]*): '(.+)'$")


@dataclass(frozen=True)
class StandIns:
    """What takes a secret's place. Without a salt, it is as the first releases had it."""

    salt: bytes = b""
    is_public: bool = False  # the salt is, so a value that could be guessed takes a slow hash

    def of(self, value: bytes, may_be_a_password: bool) -> bytes:
        return secrets.comparable(value, self._seed(value, may_be_a_password))

    def same_shape(self, value: bytes, may_be_a_password: bool) -> bytes:
        return secrets.same_shape(value, self._seed(value, may_be_a_password))

    def _seed(self, value: bytes, may_be_a_password: bool) -> bytes:
        is_guessable = len(value) < _FEWEST_RANDOM or not re.search(rb"\d", value)
        is_at_risk = self.is_public and may_be_a_password and is_guessable
        return _slow_hash(value, self.salt) if is_at_risk else self.salt + value


@lru_cache(4096)
def _slow_hash(value: bytes, salt: bytes) -> bytes:
    return hashlib.scrypt(value, salt=salt, n=1 << 15, r=8, p=1, maxmem=1 << 26)


class Hider:
    """`credentials` are those of the replay's headers, which the app may show anywhere."""

    def __init__(
        self,
        normalizers: Sequence[Normalizer],
        stand_ins: StandIns,
        credentials: Sequence[bytes] = (),
    ) -> None:
        self._normalizers = Normalizers(normalizers)
        self._patterns = "\n".join(each.pattern for each in normalizers).encode(errors="replace")
        self._stand_ins, self._credentials = stand_ins, credentials
        self.made: dict[bytes, bytes] = {}  # the last answer's stand-ins, each with its secret

    def without_secrets(self, answer: Answer) -> Answer:
        """The same answer, if it has none."""
        self.made = {}
        quotable = self._quotable(answer) if answer.errors else []
        hidden = replace(
            answer,
            headers=[(name, self._header(answer, name, value)) for name, value in answer.headers],
            cookies=[self._cookie(answer, each) for each in answer.cookies],
            body=self._in("body", answer, b"", answer.body),
            errors=[(self._error(error, quotable), times) for error, times in answer.errors],
            calls=[self._call(answer, call) for call in answer.calls],
            effects=[self._effect(answer, effect) for effect in answer.effects],
        )
        if not (self.made or answer.calls or answer.cookie_words):
            return answer
        return replace(hidden, cookie_words=[], stand_ins=list(self.made))

    def _header(self, answer: Answer, name: str, value: bytes) -> bytes:
        kind = "location" if name == "location" else "header"
        fields = _credential_in(name, value) if self._stand_ins.salt and kind == "header" else []
        return self._in(kind, answer, f"{name}: ".encode(), value, fields)

    def _cookie(self, answer: Answer, cookie: bytes) -> bytes:
        """A plain word or a small number stays readable, unless its name says that it is secret."""
        name, _, value = cookie.partition(b";")[0].partition(b"=")
        is_plain = _PLAIN.fullmatch(value) and not secrets.is_secret(as_text(name))
        pieces = () if is_plain or value == b"deleted" else _BESIDE_A_MASK.finditer(value)
        fields = [(len(name) + 1 + m.start(), len(name) + 1 + m.end()) for m in pieces if m[1]]
        return self._in("location", answer, b"cookie: ", cookie, fields)

    def _call(self, answer: Answer, call: Call) -> Call:
        lead, fields = call.title.removesuffix(call.url + b"\n"), []
        for line in _HEADER_LINE.finditer(call.headers) if self._stand_ins.salt else ():
            spans = _credential_in(as_text(line[1]), line[2])
            fields += [(line.start(2) + start, line.start(2) + end) for start, end in spans]
        return replace(
            call,
            url=self._in("call", answer, lead, call.url, secrets.spans(call.url)),
            body=self._in("call", answer, call.title, call.body, secrets.spans(call.body)),
            headers=self._in("call", answer, b"\n", call.headers, fields),
            why="",
        )

    def _effect(self, answer: Answer, effect: Effect) -> Effect:
        name = self._in("effect", answer, f"{effect.kind}: ".encode(), effect.name)
        cells = _CELL.finditer(effect.body) if effect.table else ()
        fields = [cell.span(2) for cell in cells if secrets.is_secret(as_text(cell[1]))]
        body = self._in("effect", answer, effect.title, effect.body, fields)
        return replace(effect, name=name, body=body)

    def _in(
        self, kind: str, answer: Answer, lead: bytes, text: bytes, fields: Sequence[_Span] = ()
    ) -> bytes:
        """`lead` is what normalizers see before the text."""
        spans = [*fields, *_places([*self._credentials, *answer.cookie_words], text)]
        if not (spans := [span for span in spans if not _IS_HIDDEN.search(text, *span)]):
            return text
        whole = lead + text
        is_hidden = bytearray(len(whole))
        for start, end in self._normalizers.spans(kind, whole, answer):
            is_hidden[start:end] = b"\1" * (end - start)
        del is_hidden[: len(lead)]

        def stand_in(start: int, end: int) -> bytes:
            value, hidden = text[start:end], is_hidden[start:end]
            if any(hidden):
                return self._in_part(value, hidden)
            return self._stand_in(value, value not in answer.cookie_words)

        return pattern.spliced(text, spans, stand_in)

    def _stand_in(self, value: bytes, may_be_a_password: bool) -> bytes:
        stand_in = self._stand_ins.of(value, may_be_a_password)
        self.made[stand_in] = value
        return stand_in

    def _in_part(self, value: bytes, is_hidden: bytearray) -> bytes:
        """What a normalizer hides keeps its shape, and what the normalizer is anchored on stays."""
        result, at = b"", 0
        for hidden, run in groupby(is_hidden):
            piece = value[at : (at := at + len(list(run)))]
            longest_kept = 0 if hidden else _LONGEST_TAG
            result += _RUN.sub(partial(self._run, longest_kept), piece)
        return result

    def _run(self, longest_kept: int, found: re.Match[bytes]) -> bytes:
        """Each by itself, so that one which is steady comes out the same in every replay."""
        run = found[0]
        is_in_a_pattern = len(run) > 1 and not run.isdigit() and run in self._patterns
        if not found[1] or len(run) <= longest_kept or is_in_a_pattern:
            return run
        stand_in = self._stand_ins.same_shape(run, may_be_a_password=bool(longest_kept))
        self.made[stand_in if longest_kept else b""] = run  # no report shows what is masked
        return stand_in

    def _quotable(self, answer: Answer) -> list[tuple[bytes, bool]]:
        """The secrets that a message may hold, the longest first, and which may be passwords."""
        sent = (text for call in answer.calls for text in (call.url, call.body))
        values = [text[start:end] for text in sent for start, end in secrets.spans(text)]
        found = dict.fromkeys(answer.cookie_words, False)
        found |= {v: True for v in (*values, *self._credentials) if not _IS_HIDDEN.search(v)}
        long = (each for each in found.items() if len(each[0]) >= _SHORTEST_IN_A_MESSAGE)
        return sorted(long, key=lambda each: -len(each[0]))

    def _error(self, error: PhpError, values: Sequence[tuple[bytes, bool]]) -> PhpError:
        """PHP's warnings quote URLs and the names of session files."""
        message = error.message.encode()
        for value, may_be_a_password in (each for each in values if each[0] in message):
            message = message.replace(value, self._stand_in(value, may_be_a_password))
        return replace(error, message=message.decode(errors="replace"))


def _credential_in(name: str, value: bytes) -> list[_Span]:
    if not _may_hold_one(name) and not _SCHEME.match(value):
        return []
    return list(_places([*filter(None, secrets.credentials([(name, as_text(value))]))], value))


@lru_cache(4096)
def _may_hold_one(name: str) -> bool:
    return bool(secrets.credentials([(name, "a=b")]))


def _places(words: Sequence[bytes], text: bytes) -> Iterator[_Span]:
    for word in words:
        end = 0
        while (start := text.find(word, end)) >= 0:
            yield start, (end := start + len(word))


def numbered(
    views: tuple[View, View], answers: Sequence[Answer], secrets: Mapping[bytes, bytes]
) -> tuple[View, View, dict[bytes, bytes]]:
    """With a number for each stand-in. Reports then hold nothing that was made from a secret.

    Also gives the secret behind each number that only the new view has, from `secrets`.
    """
    made = sorted({each for answer in answers for each in answer.stand_ins if each}, key=len)
    if not made:
        return (*views, {})
    finder, numbers = re.compile(b"|".join(map(re.escape, reversed(made)))), dict[bytes, int]()

    def number(found: re.Match[bytes]) -> bytes:
        return b"%s%d" % (PREFIX, numbers.setdefault(found[0], len(numbers) + 1))

    old = tuple(Part(kind, finder.sub(number, text)) for kind, text in views[0])
    known = len(numbers)
    new = tuple(Part(kind, finder.sub(number, text)) for kind, text in views[1])
    only_new = list(numbers.items())[known:]
    return old, new, {b"%s%d" % (PREFIX, n): secrets.get(each, each) for each, n in only_new}
