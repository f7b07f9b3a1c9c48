"""Drafted requests are plain data, as they would stand in booster-replay.json."""

import itertools
import re
from collections.abc import Container, Iterable
from typing import Any, TypedDict
from urllib.parse import quote

from pipeline.draft.routes import Route
from pipeline.requestfile.checks import PLACEHOLDER

CRAWLED, SCRIPTS = "crawl", "scripts"
UNKNOWN_PATH = "/hopgate-no-such-page"
TOKEN_NAME = re.compile(
    r"(?i)token|nonce|[cx]srf|sectok|sesskey|signature|form_?key|session|^sid$|^sig$"
)
SIGNS_OUT = re.compile(r"(?i)(?:log|sign)[_ -]?(?:out|off)|abmelden|d[eé]connexion")


class DraftRequest(TypedDict, total=False):
    name: str
    method: str
    path: str
    run: str
    query: dict[str, str] | list[list[str]]
    headers: dict[str, str]
    form: dict[str, str] | list[list[str]]
    json: Any
    body: str
    files: dict[str, dict[str, str] | None]
    capture: dict[str, str | dict[str, Any]]
    cookies: dict[str, str]
    secret: list[str]
    expect: int | dict[str, Any]
    skip: str
    todo: str


class DraftSequence(TypedDict, total=False):
    name: str
    found_by: str
    odd_values: bool
    after: str
    fresh: bool
    skip: str
    headers: dict[str, str]
    requests: list[DraftRequest]


def literal(text: str) -> str:
    """Text from an app, so that it is sent as it is."""
    return PLACEHOLDER.sub(r"{{!\2}}", text)


def as_form(pairs: list[tuple[str, str]]) -> dict[str, str] | list[list[str]]:
    """An object, unless that would lose a field or the order of a list."""
    keeps = len(dict(pairs)) == len(pairs) and not any("[" in name for name, _ in pairs)
    return dict(pairs) if keeps else [list(pair) for pair in pairs]


def from_routes(routes: Iterable[Route]) -> list[DraftRequest]:
    drafts: dict[tuple[str, str, bool], DraftRequest] = {}
    for route in routes:
        path = quote(route.path, safe="/{}:@,;=+!*'()~$&", errors="surrogateescape")
        needs = [
            f"put a real value for {name} in the path" for name in re.findall(r"\{\w+\}", path)
        ]
        draft: DraftRequest = {"path": path}
        if route.method != "GET":
            draft = {"method": route.method, "path": path}
        if route.method not in ("GET", "DELETE"):
            draft["form"] = dict.fromkeys(route.fields, "")
            needs.append("fill in a valid form")
        elif route.method == "DELETE":
            needs.append("make sure that it is allowed, and comes last")
        if needs:
            draft["todo"] = "; ".join(needs)
        drafts.setdefault((route.method, path, False), draft)
        if route.method == "GET" and route.fields:
            asking: DraftRequest = {"path": path, "query": dict.fromkeys(route.fields, "")}
            asking["todo"] = "fill in the query"
            drafts.setdefault(("GET", path, True), asking)
    return [*drafts.values(), {"name": "unknown path", "path": UNKNOWN_PATH}]


def numbered(name: str, taken: Container[str], separator: str = "") -> str:
    """The name, with the first number that makes it a new one."""
    names = (f"{name}{separator}{n}" if n > 1 else name for n in itertools.count(1))
    return next(each for each in names if each not in taken)
