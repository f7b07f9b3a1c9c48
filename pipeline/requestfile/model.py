"""The request file, as users write it."""

import json
import posixpath
import re
from datetime import UTC, datetime
from types import UnionType
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipeline import assets, content, pattern
from pipeline.requestfile.plan import VOLATILE
from pipeline.userfile import did_you_mean

NAME = r"[A-Za-z_][\w.-]*"
BODIES = ("form", "json", "body")
_Scalar = str | float | bool


def unnamed(position: int) -> str:
    return f"sequence {position}"


def _without_comments(data: Any) -> Any:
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


def _like(regex: str, advice: str) -> AfterValidator:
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


def _pcre(text: str) -> str:
    pattern.compiled(text)
    return text


def _with_group(text: str) -> str:
    if not pattern.compiled(text).groups:
        raise ValueError("the pattern has no group. Put ( ) around the part to keep.")
    return text


def _shorthand(key: str, kind: type | UnionType) -> Any:
    """Lets a bare value stand for an object with one key."""
    return lambda value: {key: value} if isinstance(value, kind) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _keys(value: Any) -> Any:
    """`a.b[0]`, with or without JSONPath's `$`. A list can name keys that hold dots."""
    if not isinstance(value, str):
        return value
    return re.findall(r"[^.\[\]]+", re.sub(r"^\$(?=[.\[])", "", value))


def _instant(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    if _lower(value) == "off":
        return False
    try:
        moment = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError('write an instant such as "2024-03-01T09:00:00Z", or false.') from None
    if not 1971 <= moment.year <= 2199:
        raise ValueError("write an instant between 1971 and 2199.")
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=_Scalar)]
Line = Annotated[Text, _like(r"[^\r\n\0]*", "has a line break. Remove it.")]
Command = Annotated[str, _like(r"[^\0]+", "is not a shell command. Write one.")]
Texts = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Keys = Annotated[
    list[Text], Field(min_length=1), BeforeValidator(_keys, json_schema_input_type=str | list[str])
]
AppPath = Annotated[str, AfterValidator(_inside_app)]
Headers = dict[
    Annotated[str, _like(content.HEADER_NAME.pattern, "is not a header name. Correct it.")], Line
]
Key = Annotated[str, _like(r"[^\s=;\0]+", "cannot be a name here. Remove spaces, = and ;.")]
Lines = Annotated[dict[Key, Line], BeforeValidator(_without_comments)]
Environment = Annotated[
    dict[Key, Annotated[Text, _like(r"[^\0]*", "has a NUL byte. Remove it.")]],
    BeforeValidator(_without_comments),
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
Captures = Annotated[
    dict[
        Annotated[str, _like(NAME, "cannot name a capture. Use letters, digits and _.")],
        Annotated[str, AfterValidator(_with_group)],
    ],
    BeforeValidator(_without_comments),
]


class Part(BaseModel):
    """An object with fixed keys, in which `$` starts a comment."""

    model_config = ConfigDict(
        extra="forbid", defer_build=True, json_schema_extra={"patternProperties": {r"^\$": {}}}
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_comments(cls, data: Any) -> Any:
        return _without_comments(data)


class Expect(Part):
    status: Annotated[int, Field(ge=100, le=599)] | None = None
    contains: str | None = None


class Upload(Part):
    """A file in a multipart upload: `content`, or a `path` beside the request file."""

    content: str | None = None
    path: str | None = None
    filename: Line | None = None
    type: Line = "application/octet-stream"

    @model_validator(mode="after")
    def _one_source(self) -> "Upload":
        if (self.content is None) == (self.path is None):
            raise ValueError('give either "content" or "path".')
        return self


class Request(Part):
    path: Annotated[str, _like(r"(?s)/.*", "is not a path. Start it with /.")]
    name: Text | None = None
    method: Annotated[str, AfterValidator(content.method)] = "GET"
    query: Query = ""
    headers: Headers = {}
    cookies: Lines = {}
    form: Pairs | None = None
    json_: Any = Field(default=None, alias="json")
    body: str | None = None
    files: dict[
        str,
        Annotated[
            Upload, BeforeValidator(_shorthand("path", str), json_schema_input_type=str | Upload)
        ],
    ] = {}
    capture: Captures = {}
    expect: Annotated[
        Expect | None,
        BeforeValidator(
            _shorthand("status", int | float | str), json_schema_input_type=int | Expect
        ),
    ] = None
    timeout: Annotated[float, Field(gt=0, le=3600, description="Seconds.")] = 30
    skip: Skip = False
    todo: Any = None

    @property
    def has_json(self) -> bool:
        return "json_" in self.model_fields_set


class Sequence(Part):
    name: Text | None = None
    after: Annotated[
        str | None, Field(description="An earlier sequence whose cookies and captures go on here.")
    ] = None
    requests: list[Request]
    skip: Skip = False
    todo: Any = None


class Service(Part):
    name: Annotated[str, _like(r"[A-Za-z0-9][\w.-]*", "is not a host name. Correct it.")]
    image: str
    env: Environment = {}
    command: str | list[str] | None = None
    ready: Command | None = None


class Outbound(Part):
    har: Texts = []
    mocks: str | None = None
    ignore: Texts = []
    allow_misses: bool = False


class Serve(Part):
    docroot: AppPath = "."
    front_controller: AppPath | None = None
    setup: Command | None = None
    env: Environment = {}
    ini: Lines = {}
    services: list[Service] = []
    fixtures: list[AppPath] = []
    clock: Annotated[bool | int, BeforeValidator(_instant, json_schema_input_type=bool | str)] = (
        True
    )
    outbound: Outbound = Field(default_factory=Outbound)
    todo: Any = None

    @model_validator(mode="after")
    def _fixtures_are_not_the_app(self) -> "Serve":
        entry = posixpath.normpath(f"{self.docroot}/{self.front_controller or 'index.php'}")
        for path in self.fixtures:
            if path == "." or f"{entry}/".startswith(f"{path}/"):
                raise ValueError(
                    f'the fixture "{path}" would give both sides the same code. Name only data.'
                )
        return self


class Normalizer(Part):
    """A preset, a pattern of one's own, or a JSON field."""

    preset: str | None = None
    pattern: Annotated[str, AfterValidator(_pcre)] | None = None
    field: Annotated[Keys | None, Field(description='Such as "items[*].id".')] = None
    name: str | None = None
    replace: str = VOLATILE
    in_: Annotated[Literal["body", "headers", "all", "page"], BeforeValidator(_lower)] = Field(
        "body", alias="in"
    )
    requests: Annotated[Texts, Field(description='Only for these, such as "GET /stats".')] = []

    @model_validator(mode="after")
    def _known(self) -> "Normalizer":
        presets = list(assets.table("presets"))
        if sum(each is not None for each in (self.preset, self.pattern, self.field)) != 1:
            raise ValueError('give one of a "pattern", a JSON "field" and the name of a preset.')
        if self.field is not None and self.in_ == "headers":
            raise ValueError('a JSON field is not in the headers. Remove "in".')
        if self.preset is not None and self.preset.lower() not in presets:
            advice = did_you_mean(self.preset, presets) or f" Use one of {', '.join(presets)}."
            raise ValueError(f'"{self.preset}" is not a preset.{advice}')
        return self


class Compare(Part):
    whitespace: Annotated[
        Literal["collapse", "loose", "ignore", "exact"], BeforeValidator(_lower)
    ] = "collapse"
    json_: Annotated[Literal["value", "semantic", "exact"], BeforeValidator(_lower)] = Field(
        default="value", alias="json"
    )
    headers: Texts = []
    ignore_cookies: Texts = []
    errors: Annotated[
        bool | Literal["fatal", "warning", "all"],
        Field(description="New PHP errors of this level or worse count as differences."),
    ] = False


class Effects(Part):
    sqlite: Texts = []
    files: Texts = []
    commands: Texts = []


class Defaults(Part):
    headers: Headers = {}


class RequestFile(Part):
    version: Literal[1] = 1
    serve: Serve = Field(default_factory=Serve)
    defaults: Defaults = Field(default_factory=Defaults)
    requests: list[Request] = []
    sequences: list[Sequence] = []
    normalize: list[
        Annotated[
            Normalizer,
            BeforeValidator(_shorthand("preset", str), json_schema_input_type=str | Normalizer),
        ]
    ] = []
    compare: Compare = Field(default_factory=Compare)
    effects: Effects = Field(default_factory=Effects)
    allow_weak_baseline: bool = False
    todo: Any = None

    def running(self) -> list[Sequence]:
        """Each sequence in the order it runs, named, and without what is switched off."""
        every = [Sequence(name="requests", requests=self.requests), *self.sequences]
        found = []
        # A sequence with nothing to send hands on what it was given.
        handed_on: dict[str | None, str | None] = {}
        for position, sequence in enumerate(every):
            name, after = sequence.name or unnamed(position), handed_on.get(sequence.after)
            on = [each for each in sequence.requests if not (each.skip or sequence.skip)]
            if on:
                changes = {"name": name, "after": after, "requests": on}
                found.append(sequence.model_copy(update=changes))
            if not sequence.skip:
                handed_on[name] = name if on else after
        return found


class LearnedFile(Part):
    """hopgate.normalizers.toml"""

    version: Literal[1] = 1
    normalize: list[Normalizer] = []


class Acceptance(Part):
    sequence: str
    request: str
    php: str
    reason: str
    change: Texts = []
    baseline: str
    answer: str
    edits: str


class AcceptedFile(Part):
    """hopgate.accepted.toml"""

    version: Literal[1] = 1
    accepted: list[Acceptance] = []
