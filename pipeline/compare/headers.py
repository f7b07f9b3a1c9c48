"""Which of an answer's headers are the app's own."""

import re
from functools import cache

from pipeline import assets

# PHP 5 adds these to the Cache-Control of a session.
_OF_PHP_5 = re.compile(rb", (?:post|pre)-check=\d+")


@cache
def _uncompared() -> re.Pattern[bytes]:
    return re.compile(assets.table("serving")["uncompared_headers"].encode())


def is_the_apps(name: str, value: bytes) -> bool:
    return not _uncompared().match(b"%s: %s" % (name.encode(), value))


def spelled(name: str, value: bytes) -> bytes:
    return _OF_PHP_5.sub(b"", value) if name == "cache-control" else value
