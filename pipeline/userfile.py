"""Reads the files that people write, and says what is wrong with them in their own terms."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pipeline import atomic
from pipeline.errors import HopgateError

T = TypeVar("T")
SIZE_LIMIT = 64 << 20
NESTING_LIMIT = 100
_MOST_PROBLEMS = 40
# By the last character before a parser's error, a bar, and what follows.
_JSON_SLIPS = {
    r"\|$": "The file is empty. Save or export it again.",
    r".\|$": "The file is cut short. Save or export it again.",
    r",\|[]}]|.\|,\s*[]}]": "Remove the comma before the closing bracket.",
    r".?\|(?://|/\*|#)": 'JSON has no comments. Remove it, or write it as "$comment": "...".',
    r".?\|```": "Remove the ``` lines around the file.",
    r".?\|['\u2018\u2019\u201c\u201d]": 'Write straight double quotes: ".',
    r".?\|[\xa0\u200b\ufeff]": "Remove the invisible character there.",
}
_KINDS = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
    "dataclass_type": "an object",
}


def read_text(path: Path, limit: int = SIZE_LIMIT, errors: str = "strict") -> str:
    try:
        if not path.is_file():
            raise HopgateError(f"{path}: there is no such file. Check the name.")
        if path.stat().st_size > limit:
            raise HopgateError(f"{path} is over the limit of {limit >> 20:,} MB. Split it.")
        return path.read_text("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise HopgateError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def read_json(path: Path) -> Any:
    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found and not key.startswith("$"):
                raise HopgateError(f'{path}: one object has the key "{key}" twice. Keep one.')
            found[key] = value
        return found

    def no_constant(word: str) -> NoReturn:
        raise HopgateError(f"{path}: {word} is not a JSON value. Put it in quotes.")

    with syntax_of(path):
        data = json.loads(read_text(path), object_pairs_hook=no_repeats, parse_constant=no_constant)
    return within_nesting_limit(path, data)


def read_toml(path: Path) -> dict[str, Any]:
    with syntax_of(path):
        return within_nesting_limit(path, tomllib.loads(read_text(path)))


@contextmanager
def syntax_of(path: Path) -> Iterator[None]:
    """Turns a parser's failure into a message that names the file."""
    try:
        yield
    except json.JSONDecodeError as error:
        if "\0" in error.doc[:8]:
            raise HopgateError(f"{path} is not UTF-8. Save the file as UTF-8.") from None
        around = f"{error.doc[: error.pos].rstrip()[-1:]}|{error.doc[error.pos : error.pos + 3]}"
        advice = next((say for sign, say in _JSON_SLIPS.items() if re.match(sign, around)), "")
        raise HopgateError(
            f"{path}: line {error.lineno}, column {error.colno} is not valid JSON. "
            + (advice or f"{error.msg.removesuffix(' at')}. Correct the file there.")
        ) from None
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        raise HopgateError(f"{path}: {error}. Correct the file there.") from None


def within_nesting_limit(path: Path, data: T) -> T:
    level: list[Any] = [data]
    for _ in range(NESTING_LIMIT + 1):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
        if not level:
            return data
    raise _too_deep(path)


def _too_deep(path: Path) -> HopgateError:
    return HopgateError(
        f"{path} nests deeper than the limit of {NESTING_LIMIT} levels. Flatten it."
    )


def checked(kind: type[T], data: Any, path: Path, others: Sequence[str] = ()) -> T:
    """The data as a model, or one error that lists its problems and the `others` given."""
    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(kind)
    problems: list[str] = []
    if half := re.search("[\ud800-\udfff]", json.dumps(data, ensure_ascii=False, default=str)):
        problems.append(
            f"{half.string[max(0, half.start() - 30) : half.end()]} ends in half of a "
            "Unicode character. Correct the escape."
        )
    try:
        value = adapter.validate_python(data)
    except ValidationError as error:
        schema = adapter.json_schema()
        problems += [_problem(detail, data, schema) for detail in error.errors()[:1000]]
    problems = list(dict.fromkeys([*problems, *others]))
    if not problems:
        return value
    lines = [f"{path}: {problem}" for problem in problems[:_MOST_PROBLEMS]]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"... and {len(problems) - _MOST_PROBLEMS:,} more.")
    raise HopgateError("\n".join(lines))


def place(data: Any, steps: Sequence[str | int]) -> str:
    """A path into the data, with the names of list items: `sequences[1] "notes".requests[2]`."""
    text = ""
    for step in steps:
        data = _inside(data, step)
        if isinstance(step, int):
            name = _inside(data, "name")
            text += f"[{step}]" + (f' "{name}"' if isinstance(name, str) else "")
        else:
            text += f".{step}"
    return text.removeprefix(".") or "the top level"


def _inside(data: Any, step: Any) -> Any:
    try:
        return data[step] if isinstance(data, dict | list) else None
    except (KeyError, IndexError, TypeError):
        return None


def _problem(detail: Any, data: Any, schema: dict[str, Any]) -> str:
    steps, kind = detail["loc"], detail["type"]
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        siblings = data
        for step in steps[:-1]:
            siblings = _inside(siblings, step)
        keys = _keys_like(set(siblings) if isinstance(siblings, dict) else set(), schema)
        advice = did_you_mean(str(steps[-1]), keys) or " Remove it."
        return f'{place(data, steps[:-1])} has the unknown key "{steps[-1]}".{advice}'
    if kind == "missing":
        return f'{place(data, steps[:-1])} needs "{steps[-1]}". Add it.'
    where = place(data, steps)
    if kind == "value_error":
        return f"{where}: {detail['ctx']['error']}"
    found = json.dumps(detail["input"], default=str, ensure_ascii=False)[:60]
    wanted = f"should be {_KINDS[kind]}" if kind in _KINDS else detail["msg"].removeprefix("Input ")
    return f"{where} {wanted}, but is {found}."


def _keys_like(siblings: set[str], schema: dict[str, Any]) -> list[str]:
    """The keys of the kinds of object that look most like this one."""
    kinds = [
        set(part.get("properties", ())) for part in (schema, *schema.get("$defs", {}).values())
    ]
    best = max(len(keys & siblings) for keys in kinds)
    return sorted(
        {key for keys in kinds if len(keys & siblings) == best for key in keys} - siblings
    )


def did_you_mean(word: str, choices: Sequence[str], likeness: float = 0.6) -> str:
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, 1, likeness)
    return f' Did you mean "{by_lower[close[0]]}"?' if close else ""


def append(path: Path, head: str, text: str) -> None:
    """Keeps what a person has written there. A new file starts with `head`."""
    atomic.write(path, (read_text(path) if path.exists() else head) + text)
