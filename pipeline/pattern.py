"""PCRE patterns on bytes, behaving as they do in PHP."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any, TypeVar

import pcre2

from pipeline.errors import HopgateError

T = TypeVar("T")
_JIT_STACK_FULL = -46
# The binding reads escapes as JavaScript does, so PHP's `\x{e9}` would match something else.
_ESCAPE = re.compile(rb"(?s)\\Q.*?(?:\\E|\Z)|\\x(?:\{([0-9a-fA-F]+)\}|([0-9a-fA-F]{1,2}))|\\.")
_IN_REPLACEMENT = re.compile(rb"\\([\\$])|[\\$](\d\d?)|\$\{(\d\d?)\}|([\\$])")


def _in_octal(escape: re.Match[bytes]) -> bytes:
    digits = escape[1] or escape[2]
    return b"\\o{%o}" % int(digits, 16) if digits else escape[0]


class Pattern:
    """Raises ValueError when the text is not a valid pattern."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._fast = self._compile(jit=True)
        self.groups: int = self._fast.groups

    def _compile(self, jit: bool) -> Any:
        source = _ESCAPE.sub(_in_octal, self.text.encode("utf-8", "surrogateescape"))
        try:
            return pcre2.compile(source, pcre2.ASCII, jit=jit)
        except pcre2.LibraryError as error:
            raise ValueError(f"not a valid PCRE pattern ({error}). Correct it.") from None

    @cached_property
    def _deep(self) -> Any:
        return self._compile(jit=False)

    def _run(self, use: Callable[[Any], T]) -> T:
        try:
            try:
                return use(self._fast)
            except pcre2.LibraryError as error:
                if error.code != _JIT_STACK_FULL:
                    raise
                return use(self._deep)
        except pcre2.LibraryError as error:
            raise HopgateError(
                f"The pattern {self.text} could not be matched: {error}. Make it simpler or "
                "more exact, for example with [^<]* in place of a nested repeat."
            ) from None

    def first_group(self, subject: bytes) -> bytes | None:
        match = self._run(lambda compiled: compiled.search(subject))
        return None if match is None else match[1] or b""

    def spans(self, subject: bytes) -> list[tuple[int, int]]:
        return self._run(lambda compiled: [match.span() for match in compiled.finditer(subject)])

    def template(self, replacement: str) -> bytes:
        """PHP's `$1`, `${1}` and `\\1`, with any other `$` literal, as PCRE2 spells them."""

        def convert(match: re.Match[bytes]) -> bytes:
            if number := match[2] or match[3]:
                return b"${%d}" % int(number) if int(number) <= self.groups else b""
            return (match[1] or match[4]) * 2  # doubled, each stands for itself

        return _IN_REPLACEMENT.sub(convert, replacement.encode("utf-8", "surrogateescape"))

    def replace(self, template: bytes, subject: bytes) -> tuple[bytes, int]:
        text, times = self._run(lambda compiled: compiled.subn(template, subject))
        return text, times


compiled = cache(Pattern)


def literal(text: bytes) -> str:
    """A readable pattern that matches exactly these bytes."""
    escaped = re.sub(rb"[\\^$.|?*+()\[\]{}]", rb"\\\g<0>", text)
    escaped = escaped.replace(b"\n", rb"\n").replace(b"\t", rb"\t")
    return re.sub(rb"[^ -~]", lambda byte: b"\\x%02x" % byte[0][0], escaped).decode()


def spliced(
    text: bytes, spans: Iterable[tuple[int, int]], new: Callable[[int, int], bytes]
) -> bytes:
    """The text with what `new` gives for each span. Of spans that overlap, the outer one counts."""
    pieces, done = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            pieces += [text[done:start], new(start, end)]
            done = end
    return b"".join([*pieces, text[done:]])


def in_order(item: str, text: bytes) -> bytes:
    """The text with the matches of `item` sorted. What stands between them stays."""
    spans = compiled(item).spans(text)
    items = iter(sorted(text[start:end] for start, end in spans))
    return spliced(text, spans, lambda *_: next(items))
