"""The kinds of value in a request file: what each may look like, and its short forms."""

import json
import posixpath
import re
from base64 import b64decode
from datetime import UTC, datetime
from types import UnionType
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pipeline import content, pattern
from pipeline.requestfile.spellings import Spelling

NAME = r"[A-Za-z_][\w.-]*"
_Scalar = str | float | bool


def without_comments(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: value for key, value in data.items() if not key.startswith("$")}


def _as_text(value: Any) -> Any:
    """Numbers and booleans as PHP prints them."""
    if isinstance(value, bool):
        return str(int(value))
    return repr(value).removesuffix(".0") if isinstance(value, int | float) else value


def _as_pairs(data: Any, parent: str = "") -> Any:
    """An object or a list of pairs, flattened to the field names that PHP nests again."""
    if isinstance(data, dict):
        items = list(data.items())
    elif parent:
        items = list(enumerate(data))
    elif isinstance(data, list) and all(isinstance(i, list | tuple) and len(i) == 2 for i in data):
        items = data
    else:
        raise ValueError("write an object, or a list of [name, value] pairs.")
    pairs = []
    for key, value in items:
        name = f"{parent}[{key}]" if parent else _as_text(key)
        if isinstance(value, dict | list):
            pairs += _as_pairs(value, name)
        elif value is not None:
            pairs.append((name, _as_text(value)))
    return pairs


def like(regex: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(regex, text):
            raise ValueError(f"{json.dumps(text[:80], ensure_ascii=False)} {advice}")
        return text

    return AfterValidator(check)


def _inside_app(path: str) -> str:
    tidy = posixpath.normpath(path)
    if tidy.startswith("/") or tidy.split("/")[0] == ".." or "\0" in tidy:
        raise ValueError(f'"{path}" leaves the app. Write a relative path inside it.')
    return tidy


def pcre(text: str) -> str:
    pattern.compiled(text)
    return text


def _with_group(text: str) -> str:
    if not pattern.compiled(text).groups:
        raise ValueError("the pattern has no group. Put ( ) around the part to keep.")
    return text


def _base64(text: str) -> str:
    try:
        b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("this is not base64. Encode the file with `base64 FILE`.") from None
    return text


def shorthand(key: str, kind: type | UnionType) -> Any:
    """Lets a bare value stand for an object with one key."""
    return lambda value: {key: value} if isinstance(value, kind) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _keys(value: Any) -> Any:
    """`a.b[0]`, with or without JSONPath's `$`. A list can name keys that hold dots."""
    if not isinstance(value, str):
        return value
    return re.findall(r"[^.\[\]]+", re.sub(r"^\$(?=[.\[])", "", value))


def instant(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    if lower(value) == "off":
        return False
    try:
        moment = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError('write an instant such as "2024-03-01T09:00:00Z", or false.') from None
    if not 1971 <= moment.year <= 2199:
        raise ValueError("write an instant between 1971 and 2199.")
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=_Scalar)]
Line = Annotated[Text, like(r"[^\r\n\0]*", "has a line break. Remove it.")]
Command = Annotated[str, like(r"[^\0]+", "is not a shell command. Write one.")]
Texts = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Keys = Annotated[
    list[Text], Field(min_length=1), BeforeValidator(_keys, json_schema_input_type=str | list[str])
]
AppPath = Annotated[str, AfterValidator(_inside_app)]
Headers = dict[
    Annotated[str, like(content.HEADER_NAME.pattern, "is not a header name. Correct it.")], Line
]
Key = Annotated[str, like(r"[^\s=;\0]+", "cannot be a name here. Remove spaces, = and ;.")]
Lines = Annotated[dict[Key, Line], BeforeValidator(without_comments)]
Environment = Annotated[
    dict[Key, Annotated[Text, like(r"[^\0]*", "has a NUL byte. Remove it.")]],
    BeforeValidator(without_comments),
]
Skip = Annotated[bool | str, Field(description="True, or a reason, switches it off.")]
_Nested = dict[str, Any] | list[tuple[str, Any]]
Pairs = Annotated[list[tuple[str, str]], BeforeValidator(_as_pairs, json_schema_input_type=_Nested)]
Query = Annotated[
    str | list[tuple[str, str]],
    BeforeValidator(
        lambda value: value if isinstance(value, str) else _as_pairs(value),
        json_schema_input_type=str | _Nested,
    ),
]
CaptureName = Annotated[str, like(NAME, "cannot name a capture. Use letters, digits and _.")]
CapturePattern = Annotated[str, AfterValidator(_with_group)]
Base64 = Annotated[str, AfterValidator(_base64)]
Spellings = Annotated[
    list[Spelling], BeforeValidator(_listed, json_schema_input_type=Spelling | list[Spelling])
]
