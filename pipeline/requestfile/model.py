"""The request file, as users write it."""

import posixpath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipeline import assets, content
from pipeline.requestfile import values
from pipeline.requestfile.outline import VOLATILE
from pipeline.requestfile.values import (
    AppPath,
    Captures,
    Command,
    Environment,
    Headers,
    Keys,
    Line,
    Lines,
    Pairs,
    Query,
    Skip,
    Text,
    Texts,
)
from pipeline.userfile import did_you_mean

BODIES = ("form", "json", "body")


def unnamed(position: int) -> str:
    return f"sequence {position}"


class Section(BaseModel):
    """An object with fixed keys, in which `$` starts a comment."""

    model_config = ConfigDict(
        extra="forbid", defer_build=True, json_schema_extra={"patternProperties": {r"^\$": {}}}
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_comments(cls, data: Any) -> Any:
        return values.without_comments(data)


class Expect(Section):
    status: Annotated[int, Field(ge=100, le=599)] | None = None
    contains: str | None = None


class Upload(Section):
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


class Request(Section):
    path: Annotated[str, values.like(r"(?s)/.*", "is not a path. Start it with /.")]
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
            Upload,
            BeforeValidator(values.shorthand("path", str), json_schema_input_type=str | Upload),
        ],
    ] = {}
    capture: Captures = {}
    expect: Annotated[
        Expect | None,
        BeforeValidator(
            values.shorthand("status", int | float | str), json_schema_input_type=int | Expect
        ),
    ] = None
    timeout: Annotated[float, Field(gt=0, le=3600, description="Seconds.")] = 30
    skip: Skip = False
    todo: Any = None

    @property
    def has_json(self) -> bool:
        return "json_" in self.model_fields_set


class Sequence(Section):
    name: Text | None = None
    after: Annotated[
        str | None, Field(description="An earlier sequence whose cookies and captures go on here.")
    ] = None
    requests: list[Request]
    skip: Skip = False
    todo: Any = None


class Service(Section):
    name: Annotated[str, values.like(r"[A-Za-z0-9][\w.-]*", "is not a host name. Correct it.")]
    image: str
    env: Environment = {}
    command: str | list[str] | None = None
    ready: Command | None = None


class OutboundSettings(Section):
    har: Texts = []
    mocks: str | None = None
    ignore: Texts = []
    allow_misses: bool = False


class Serve(Section):
    docroot: AppPath = "."
    front_controller: AppPath | None = None
    setup: Command | None = None
    env: Environment = {}
    ini: Lines = {}
    services: list[Service] = []
    fixtures: list[AppPath] = []
    clock: Annotated[
        bool | int, BeforeValidator(values.instant, json_schema_input_type=bool | str)
    ] = True
    outbound: OutboundSettings = Field(default_factory=OutboundSettings)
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


class NormalizerEntry(Section):
    """A preset, a pattern of one's own, or a JSON field."""

    preset: str | None = None
    pattern: Annotated[str, AfterValidator(values.pcre)] | None = None
    field: Annotated[Keys | None, Field(description='Such as "items[*].id".')] = None
    name: str | None = None
    replace: str = VOLATILE
    in_: Annotated[Literal["body", "headers", "all", "page"], BeforeValidator(values.lower)] = (
        Field("body", alias="in")
    )
    requests: Annotated[Texts, Field(description='Only for these, such as "GET /stats".')] = []

    @model_validator(mode="after")
    def _known(self) -> "NormalizerEntry":
        presets = list(assets.table("presets"))
        if sum(each is not None for each in (self.preset, self.pattern, self.field)) != 1:
            raise ValueError('give one of a "pattern", a JSON "field" and the name of a preset.')
        if self.field is not None and self.in_ == "headers":
            raise ValueError('a JSON field is not in the headers. Remove "in".')
        if self.preset is not None and self.preset.lower() not in presets:
            advice = did_you_mean(self.preset, presets) or f" Use one of {', '.join(presets)}."
            raise ValueError(f'"{self.preset}" is not a preset.{advice}')
        return self


class Compare(Section):
    whitespace: Annotated[
        Literal["collapse", "loose", "ignore", "exact"], BeforeValidator(values.lower)
    ] = "collapse"
    json_: Annotated[Literal["value", "semantic", "exact"], BeforeValidator(values.lower)] = Field(
        default="value", alias="json"
    )
    headers: Texts = []
    ignore_cookies: Texts = []
    errors: Annotated[
        bool | Literal["fatal", "warning", "all"],
        Field(description="New PHP errors of this level or worse count as differences."),
    ] = False


class Effects(Section):
    sqlite: Texts = []
    files: Texts = []
    commands: Texts = []


class Defaults(Section):
    headers: Headers = {}


class Contents(Section):
    version: Literal[1] = 1
    serve: Serve = Field(default_factory=Serve)
    defaults: Defaults = Field(default_factory=Defaults)
    requests: list[Request] = []
    sequences: list[Sequence] = []
    normalize: list[
        Annotated[
            NormalizerEntry,
            BeforeValidator(
                values.shorthand("preset", str), json_schema_input_type=str | NormalizerEntry
            ),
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


class LearnedFile(Section):
    """hopgate.normalizers.toml"""

    version: Literal[1] = 1
    normalize: list[NormalizerEntry] = []


class Acceptance(Section):
    sequence: str
    request: str
    php: str
    reason: str
    change: Texts = []
    baseline: str
    answer: str
    edits: str


class AcceptedFile(Section):
    """hopgate.accepted.toml"""

    version: Literal[1] = 1
    accepted: list[Acceptance] = []
