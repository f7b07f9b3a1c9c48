"""Cookies: a visitor's jar, and keeping their values out of what is recorded and saved."""

import re
from collections import defaultdict
from contextlib import suppress
from email.utils import parsedate_to_datetime

from pipeline import pattern
from pipeline.content import as_bytes, as_text
from pipeline.recording.model import Answer

Jar = dict[str, str]
_Headers = list[tuple[str, bytes]]
_REMOVED = b" (removed)"
_SHORTEST = 12
# What is left of a token wherever it is printed, percent-encoded or as part of a file's name.
_WORD = rf"%[0-9A-F]{{2}}(*SKIP)(*F)|[A-Za-z0-9]{{{_SHORTEST},}}"
_PLAIN_WORD = re.compile(rb"[A-Za-z][a-z]{2,18}(?:[A-Z][a-z]{2,18})*")


def parsed(set_cookie: str, now: float) -> tuple[str, str | None]:
    """The name and the value, which is None when the cookie is being removed."""
    pair, *rest = set_cookie.split(";")
    name, _, value = (part.strip() for part in pair.partition("="))
    attributes = {
        key.strip().lower(): text.strip() for key, _, text in (a.partition("=") for a in rest)
    }
    expired = False
    with suppress(ValueError, OverflowError):
        if "max-age" in attributes:
            expired = int(attributes["max-age"]) <= 0
        elif "expires" in attributes:
            expired = parsedate_to_datetime(attributes["expires"]).timestamp() <= now
    return name, None if expired or value in ("", '""', "deleted") else value


def spelled(set_cookie: bytes) -> bytes:
    """In one way. PHP versions differ in how they write a space, a date and an attribute."""
    pair, *rest = as_text(set_cookie).split(";")
    attributes = {}
    for name, _, value in (attribute.strip().partition("=") for attribute in rest):
        if name.lower() == "expires":
            with suppress(ValueError, OverflowError):
                value = parsedate_to_datetime(value).isoformat()
        attributes[name.lower()] = (
            value.lower() if name.lower() in ("samesite", "domain") else value
        )
    named = (
        f"{name}={value}".removesuffix("=") for name, value in sorted(attributes.items()) if name
    )
    return as_bytes("; ".join([pair.strip().replace("+", "%20"), *named]))


class Cookies:
    """Knows every value that the app has set in one replay."""

    def __init__(self) -> None:
        # By their ends, to be found in a longer run such as ci_session<id>.
        self._words: dict[bytes, set[bytes]] = defaultdict(set)

    def copy(self) -> "Cookies":
        other = Cookies()
        other._words.update((end, set(words)) for end, words in self._words.items())
        return other

    def take(self, headers: _Headers, jar: Jar, now: float) -> _Headers:
        """Puts the cookies in the jar, and returns the headers without their values."""
        kept = [
            (name, self._take(value, jar, now) if name == "set-cookie" else value)
            for name, value in headers
        ]
        # Some apps repeat the session id in a header of their own.
        for secret in (as_bytes(value) for value in jar.values() if len(value) >= 16):
            kept = [
                (name, value if name == "location" else value.replace(secret, b"<COOKIE>"))
                for name, value in kept
            ]
        return kept

    def _take(self, set_cookie: bytes, jar: Jar, now: float) -> bytes:
        name, value = parsed(as_text(set_cookie), now)
        shown = as_bytes(name)
        if value is None:
            jar.pop(name, None)
            return shown + _REMOVED
        jar[name] = value
        for word in _words(as_bytes(value)):
            if not _PLAIN_WORD.fullmatch(word):
                self._words[word[-_SHORTEST:]].add(word)
        return shown

    def repeated_in(self, answer: Answer) -> list[bytes]:
        if not self._words:
            return []
        texts = [answer.body, *(value for _, value in answer.headers)]
        texts += [error.message.encode() for error, _ in answer.errors]
        texts += [text for call in answer.calls for text in (call.url, call.headers, call.body)]
        texts += [text for effect in answer.effects for text in (effect.name, effect.body)]
        runs = {*_words(b"\n".join(texts))}
        ending = ((run, word) for run in runs for word in self._words.get(run[-_SHORTEST:], ()))
        return sorted({word for run, word in ending if run.endswith(word)})


def _words(text: bytes) -> list[bytes]:
    return [text[start:end] for start, end in pattern.compiled(_WORD).spans(text)]
