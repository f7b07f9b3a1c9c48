"""The extensions that an app's failure asks for."""

import re
from collections.abc import Container

from pipeline import assets
from pipeline.replay.soundness import extension_for

_SAYS_SO = re.compile(
    r"(?is)\b(?:extension|module)s?\b.{0,60}\b(?:missing|required|not (?:loaded|install|enabled))"
    r"|\b(?:missing|requires?|needs?)\b.{0,60}\b(?:extension|module)s?\b"
)
_NO_DRIVER = "could not find driver"


def named_by(failure: str, code: bytes, present: Container[str]) -> set[str]:
    """`failure` is what PHP or the app said, and `code` is all of the app's."""
    found = set(filter(None, map(extension_for, failure.splitlines())))
    drivers = assets.table("drafting")["pdo_drivers"]
    if _NO_DRIVER in failure:
        found |= {name for name, sign in drivers.items() if re.search(sign.encode(), code)}
    text = re.sub(r"<[^<>]*>", " ", failure)
    if complaint := _SAYS_SO.search(text):
        near = text[max(0, complaint.start() - 60) : complaint.end() + 200]
        words = set(re.findall(r"\w+", near.lower()))
        # The extension of the old mysql_ functions is seldom what "MySQL" means.
        words = {"mysqli" if word == "mysql" else word for word in words}
        found |= words & {*assets.table("missing"), *drivers}
    return {name for name in found if name not in present}
