"""Trails <-> the requests of a request file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from pipeline import assets
from pipeline.content import as_bytes
from pipeline.draft import captures
from pipeline.draft.captures import DraftCapture
from pipeline.draft.requests import DraftRequest, as_form, literal
from pipeline.explore import action as actions
from pipeline.explore.action import (
    CAPTURED,
    FILE,
    FORM,
    HEADER,
    HIDDEN,
    PATH,
    QUERY,
    RANDOM_NAME,
    RUN,
    VARYING,
    Action,
    Field,
    Token,
    Trail,
)
from pipeline.recording.model import Answer
from pipeline.requestfile.checks import PLACEHOLDER

_KEPT_AS_THEY_ARE = ("json", "body", "files", "cookies", "capture")
_Written = tuple[Field, str, str]  # with its name and its value, as a request file has them
_SCRIPTED = {"X-Requested-With": "XMLHttpRequest"}


def bound(action: Action, source: Action, answer: Answer) -> Action:
    """With its varying values tied to the answer that showed them."""
    changes = {}
    for at, each in enumerate(action.fields):
        if each.kind == VARYING and each.token is None:
            capture = _capture(each, answer)
            changes[at] = each = each._replace(token=Token(source, capture) if capture else None)
        if each.steady_name != each.name and each.name_token is None:
            part = RANDOM_NAME.findall(each.name)[0]
            capture = _by_its_turn(
                rf"""(?:name=["']?_?|[?&;])([0-9a-f]{{{len(part)}}})\b""", part, answer
            )
            changes[at] = each._replace(name_token=Token(source, capture) if capture else None)
    return action.changed(changes) if changes else action


def _capture(field: Field, answer: Answer) -> DraftCapture | None:
    found = captures.pattern_for(field.value, answer.body, field=field.name)
    found = found or captures.in_headers(field.value, [("location", answer.header("location"))])
    if found or not re.fullmatch(r"[\w-]+", field.name, re.ASCII):
        return found
    return _by_its_turn(rf"\b{field.name}=([\w-]+)", field.value, answer)


def _by_its_turn(pattern: str, value: str, answer: Answer) -> str | None:
    """Where nothing else tells a value from its like, as in the rows of a table."""
    found = re.findall(pattern.encode(), answer.body)
    if (wanted := as_bytes(value)) not in found:
        return None
    return rf"(?s)\A(?>.*?{pattern}){{{found.index(wanted) + 1}}}"


def sources(action: Action) -> list[Action]:
    tokens = (each for f in action.fields if f.is_sent for each in (f.token, f.name_token))
    return [each.source for each in tokens if each]


def reopened(trail: Trail) -> Trail | None:
    """Its last step twice, as from two tabs, each with a token of its own."""
    *before, last = trail
    if not before or before[-1] not in sources(last):
        return None
    tab = replace(before[-1])
    return (*before, tab, last, rebound(last, {before[-1]: tab}))


def rebound(action: Action, moved: Mapping[Action, Action]) -> Action:
    """With its tokens taken from other steps."""

    def token(was: Token | None) -> Token | None:
        return was and was._replace(source=moved.get(was.source, was.source))

    changes = {
        at: each._replace(token=token(each.token), name_token=token(each.name_token))
        for at, each in enumerate(action.fields)
        if any(was and was.source in moved for was in (each.token, each.name_token))
    }
    return action.changed(changes) if changes else action


def drafted(trail: Sequence[Action], taken: Iterable[str] = ()) -> list[DraftRequest]:
    """`taken` are the names of the captures that the trail starts with."""
    requests: list[DraftRequest] = []
    latest: dict[Action, DraftRequest] = {}
    names = {*taken, *(name for each in trail for name in each.rest.get("capture", ()))}

    def placeholder(name: str, token: Token | None) -> str | None:
        if not token or token.source not in latest:
            return None
        found = captures.add(latest[token.source], name, token.capture, names)
        names.add(found[2:-2])
        return found

    def written(field: Field) -> _Written:
        escape = actions.quoted if field.place == QUERY else _text
        name = escape(field.name)
        if part := placeholder("field", field.name_token):
            name = RANDOM_NAME.sub(part, name, 1)
        value = field.value if field.kind == CAPTURED else placeholder(field.name, field.token)
        return field, name, value or escape(field.value)

    for each in trail:
        sent = [written(field) for field in each.fields if field.is_sent]
        requests.append(_request(each, sent))
        latest[each] = requests[-1]
    return requests


def _request(action: Action, fields: list[_Written]) -> DraftRequest:
    if action.method == RUN:
        return {"run": action.path}
    path, query, form = action.path, [], []
    files: dict[str, Any] = {}
    headers = dict(_SCRIPTED) if action.is_scripted else {}
    for field, name, value in fields:
        if field.place == PATH:
            path = path.replace(field.value, value)
        elif field.place == QUERY:
            query.append(f"{name}={value}" if name else value)
        elif field.place == HEADER:
            headers[name] = value
        elif field.kind == FILE:
            sample = assets.table("exploring")["uploads"].get(field.value)
            files[name] = sample and {k: v for k, v in sample.items() if k != "fits"}
        else:
            form.append((name, value))
    request: dict[str, Any] = {} if action.method == "GET" else {"method": action.method}
    request["path"] = f"{path}?{'&'.join(query)}" if query else path
    if action.is_json:
        request["json"] = dict(form)
    elif form or (action.method == "POST" and not {"json", "body"} & {*action.rest}):
        request["form"] = as_form(form)
    request |= {key: each for key, each in (("files", files), ("headers", headers)) if each}
    request |= {k: dict(v) if k == "capture" else v for k, v in action.rest.items()}
    return cast(DraftRequest, request)


def _text(value: str) -> str:
    return literal(value.encode(errors="replace").decode())


def adopted(request: Mapping[str, Any]) -> Action:
    """A request that was drafted elsewhere, so that its values can be varied."""
    path, _, query = request["path"].partition("?")
    listed = request.get("query", {})
    fields = actions.pairs(QUERY, query)
    for place, values in ((QUERY, listed), (FORM, request.get("form", {}))):
        items = values.items() if isinstance(values, dict) else values
        fields += [Field(place, name, value) for name, value in items]
    headers = request.get("headers", {})
    fields += [Field(HEADER, k, v, CAPTURED) for k, v in headers.items() if k not in _SCRIPTED]
    return Action(
        request.get("method", "GET"),
        path,
        tuple(map(_adopted, fields)),
        is_scripted=_SCRIPTED.keys() <= headers.keys(),
        is_form="form" in request,
        rest={key: request[key] for key in _KEPT_AS_THEY_ARE if key in request},
    )


def _adopted(field: Field) -> Field:
    if PLACEHOLDER.search(field.value):
        return field._replace(kind=CAPTURED)
    field = field._replace(kind=HIDDEN) if field.kind == VARYING else field  # it had no capture
    is_text = field.place == FORM and (not field.value or " " in field.value)
    return field._replace(kind="text") if is_text else field
