"""What is wrong with a request file beyond its shape.

These work on the raw data, so that they are listed together with the model's own problems.
"""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.requestfile.request import BODIES, unnamed
from pipeline.requestfile.values import NAME
from pipeline.unchecked import at, objects, table

PLACEHOLDER = re.compile(r"\{\{(!?)(" + NAME + r")\}\}")
TODO = "still has a todo"
_FILLED = ("path", "run", "query", "headers", "cookies", "files", *BODIES)


def problems(data: Any) -> Iterator[str]:
    if not isinstance(data, dict):
        return
    yield from _todo(data, "the file")
    yield from _todo(data.get("serve"), "serve")
    services = [item.get("name") for item in objects(data, "serve", "services")]
    for name in {name for name in services if isinstance(name, str) and services.count(name) > 1}:
        yield f'two services are named "{name}". Rename one.'
    sequences = [
        {**item, "name": item.get("name") or unnamed(position)}
        for position, item in enumerate(objects(data.get("sequences")), 1)
    ]
    if data.get("requests"):
        sequences.insert(0, {"name": "requests", "requests": data["requests"]})
    yield from _sequence_problems(sequences, at(data, "defaults", "headers"))


def _sequence_problems(sequences: list[dict[str, Any]], defaults: Any) -> Iterator[str]:
    captures: dict[str, set[str]] = {}
    number = 0
    for sequence in sequences:
        if sequence.get("skip"):
            continue
        name, after = str(sequence["name"]), sequence.get("after")
        if name in captures:
            yield f'two sequences are named "{name}". Rename one.'
        if sequence.get("requests") == []:
            yield f'sequence "{name}" is empty. Give it a request, or remove it.'
        if after is not None and str(after) not in captures:
            yield (
                f'sequence "{name}" comes after "{after}", which is no earlier sequence. Name one.'
            )
        yield from _todo(sequence, f'sequence "{name}"')
        known = captures[name] = set(captures.get(str(after), ()))
        for request in objects(sequence.get("requests")):
            if request.get("skip"):
                continue
            number += 1
            called = request.get("name") or request.get("path") or request.get("run")
            label = f'request {number} "{called}"'
            headers = None if "run" in request else defaults
            yield from _todo(request, label)
            bodies = [key for key in BODIES if request.get(key) is not None]
            if len(bodies) > 1 or (request.get("files") and bodies not in ([], ["form"])):
                given = [*bodies, *(["files"] if request.get("files") else [])]
                yield f"{label} has {' and '.join(given)}. A request has one body: keep one."
            for used in sorted(placeholders([headers, *map(request.get, _FILLED)]) - known):
                yield (
                    f'{label} uses {{{{{used}}}}}, which no earlier request in "{name}" captures. '
                    f"Add a capture named {used}, or write {{{{!{used}}}}} to send it as it is."
                )
            known.update(table(request.get("capture")))
        for used in sorted(placeholders(sequence.get("headers")) - known):
            yield f'the headers of sequence "{name}" use {{{{{used}}}}}. Add that capture to it.'


def _todo(part: Any, where: str) -> Iterator[str]:
    if "todo" in table(part):
        yield f"{where} {TODO}: {part['todo']} (Do it, then delete the todo.)"


def placeholders(value: Any) -> set[str]:
    if isinstance(value, str):
        return {name for literal, name in PLACEHOLDER.findall(value) if not literal}
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return (
        set().union(*map(placeholders, filter(None, value))) if isinstance(value, list) else set()
    )
