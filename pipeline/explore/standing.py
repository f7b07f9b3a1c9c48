"""Whether a visitor is signed in."""

import re
from typing import NamedTuple

from pipeline.draft.requests import SIGNS_OUT
from pipeline.explore.action import link
from pipeline.explore.page import Page, within_app
from pipeline.recording.model import Answer
from pipeline.requestfile.request import Request, Sequence
from pipeline.sandbox.origin import Origin

_PASSWORD = re.compile(r"(?i)pass|pwd|^p$")


class Standing(NamedTuple):
    status: int
    leads_to: str
    can_leave: bool
    asks_for_a_password: bool


def signs_in(sequence: Sequence) -> bool:
    return password_in(sequence) is not None or bool(
        re.search(r"(?i)(?:sign|log)(?:ged|ed)?[ _-]?in", str(sequence.name))
    )


def password_in(sequence: Sequence) -> str | None:
    found = (
        str(value)
        for each in sequence.requests
        for name, value in _fields(each)
        if name in each.secret or _PASSWORD.search(name)
    )
    return next(found, None)


def _fields(request: Request) -> list[tuple[str, object]]:
    return [
        *(request.form or ()),
        *(request.json_.items() if isinstance(request.json_, dict) else ()),
    ]


def landing(answer: Answer, otherwise: str, origin: Origin) -> str:
    """Where a sign-in has led, after one more of its answers."""
    method, _, path = answer.request.partition(" ")
    if location := answer.header("location"):
        return within_app(path, location, origin) or otherwise
    return path if method == "GET" and "{{" not in path and otherwise != "/" else otherwise


def shown(answer: Answer, origin: Origin) -> Standing:
    """What a page shows of being signed in. It is the same until the visitor is signed out."""
    path = answer.request.partition(" ")[2]
    page = Page(path, answer.body, origin)
    can_leave = any(SIGNS_OUT.search(f"{url} {text}") for url, text in page.links())
    onward = answer.header("location") and within_app(path, answer.header("location"), origin)
    has_password = any(form.has_password for form in page.forms())
    return Standing(answer.status, link(onward).label if onward else "", can_leave, has_password)
