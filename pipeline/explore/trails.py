"""Trails <-> the requests of a request file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from pipeline import assets
from pipeline.draft import captures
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
_SCRIPTED = {"X-Requested-With": "XMLHttpRequest"}


def bound(action: Action, source: Action, answer: Answer) -> Action:
    """With its varying values tied to the answer that showed them."""
    changes = {}
    for at, each in enumerate(action.fields):
        if each.kind == VARYING and each.token is None:
            request: DraftRequest = {}
            headers = [("location", answer.header("location"))]
            if captures.take(request, each.name, each.value, answer.body, headers):
                (capture,) = request["capture"].values()
                changes[at] = each._replace(token=Token(source, capture))
    return action.changed(changes) if changes else action


def sources(action: Action) -> list[Action]:
    return [each.token.source for each in action.fields if each.token and each.is_sent]


def reopened(trail: Trail) -> Trail | None:
    """Its last step twice, as from two tabs, each with a token of its own."""
    *before, last = trail
    if not before or before[-1] not in sources(last):
        return None
    tab = replace(before[-1])
    return (*before, tab, last, rebound(last, {before[-1]: tab}))


def rebound(action: Action, moved: Mapping[Action, Action]) -> Action:
    """With its tokens taken from other steps."""
    changes = {
        at: each._replace(token=each.token._replace(source=moved[each.token.source]))
        for at, each in enumerate(action.fields)
        if each.token and each.token.source in moved
    }
    return action.changed(changes) if changes else action


def drafted(trail: Sequence[Action], taken: Iterable[str] = ()) -> list[DraftRequest]:
    """`taken` are the names of the captures that the trail starts with."""
    requests: list[DraftRequest] = []
    latest: dict[Action, DraftRequest] = {}
    names = {*taken, *(name for each in trail for name in each.rest.get("capture", ()))}

    def placeholder(field: Field) -> str | None:
        if field.kind == CAPTURED:
            return field.value
        if not field.token or field.token.source not in latest:
            return None
        found = captures.add(latest[field.token.source], field.name, field.token.capture, names)
        names.add(found[2:-2])
        return found

    for each in trail:
        sent = [(field, placeholder(field)) for field in each.fields if field.is_sent]
        requests.append(_request(each, sent))
        latest[each] = requests[-1]
    return requests


def _request(action: Action, fields: list[tuple[Field, str | None]]) -> DraftRequest:
    if action.method == RUN:
        return {"run": action.path}
    path, query, form = action.path, [], []
    files: dict[str, Any] = {}
    headers = dict(_SCRIPTED) if action.is_scripted else {}
    for field, placeholder in fields:
        if field.place == PATH:
            path = path.replace(field.value, placeholder or field.value)
        elif field.place == QUERY:
            name = field.name and f"{actions.quoted(field.name)}="
            query.append(name + (placeholder or actions.quoted(field.value)))
        elif field.place == HEADER:
            headers[field.name] = placeholder or _text(field.value)
        elif field.kind == FILE:
            sample = assets.table("exploring")["uploads"].get(field.value)
            files[_text(field.name)] = sample and {k: v for k, v in sample.items() if k != "fits"}
        else:
            form.append((_text(field.name), placeholder or _text(field.value)))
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
