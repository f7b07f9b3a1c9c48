"""PHP warns of some things only when it compiles a file, which opcache has it do once.

Which fresh sequence that falls to would depend on `jobs`. So such a file is compiled every time.
"""

import re
from functools import cache

from pipeline import assets
from pipeline.sandbox.site import Site


@cache
def _warning() -> re.Pattern[bytes]:
    what = assets.table("serving")["said_when_compiling"]
    place = r"[^\n]{0,2000}?\ in\ (?:<b>)?(/[^\n<]{1,4096}?)(?:</b>)?\ on\ line\ "
    return re.compile(what.replace("(?x)", r"(?x):\ \ ?", 1).encode() + place.encode())


def again_next_time(site: Site, *said: bytes) -> None:
    """`said` are PHP's log, and the answer, in which it may have shown its warnings."""
    texts = (text for text in said if b" on line " in text)
    if paths := {path for text in texts for path in _warning().findall(text)}:
        site.relay.before_next("helper", "Changes", "rewritten", *sorted(paths))
