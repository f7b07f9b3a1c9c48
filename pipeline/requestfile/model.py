"""The request file, as users write it."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pipeline import assets
from pipeline.requestfile import values
from pipeline.requestfile.outline import VOLATILE
from pipeline.requestfile.request import Request, Sequence, unnamed
from pipeline.requestfile.section import Section
from pipeline.requestfile.serve import Serve
from pipeline.requestfile.values import (
    Headers,
    Keys,
    Texts,
)
from pipeline.userfile import did_you_mean


class NormalizerEntry(Section):
    """A preset, a pattern of one's own, a JSON field, or an image."""

    preset: str | None = None
    pattern: Annotated[str, AfterValidator(values.pcre)] | None = None
    field: Annotated[Keys | None, Field(description='Such as "items[*].id".')] = None
    image: Annotated[bool, Field(description="Compares an image by type and size.")] = False
    name: str | None = None
    replace: str = VOLATILE
    random: Annotated[bool, Field(description="A value that stops varying is not hidden.")] = False
    sort: Annotated[
        Annotated[str, AfterValidator(values.pcre)] | None,
        Field(description="A pattern for the items in a match, which are then compared sorted."),
    ] = None
    in_: Annotated[Literal["body", "headers", "all", "page"], BeforeValidator(values.lower)] = (
        Field("body", alias="in")
    )
    requests: Annotated[Texts, Field(description='Only for these, such as "GET /stats".')] = []

    @model_validator(mode="after")
    def _known(self) -> "NormalizerEntry":
        presets = list(assets.table("presets"))
        if self.image + sum(e is not None for e in (self.preset, self.pattern, self.field)) != 1:
            raise ValueError(
                'give one of a "pattern", a JSON "field", "image" and the name of a preset.'
            )
        if self.pattern is None and (self.sort or self.random):
            raise ValueError('"sort" and "random" go with a "pattern". Add one.')
        if self.image and not self.requests:
            raise ValueError('"image" needs "requests". Name those whose image is random.')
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
    ] = "fatal"


class Effects(Section):
    sqlite: Texts = []
    files: Texts = []
    commands: Texts = []
    ignore: Annotated[
        Texts, Field(description="Globs of files, tables and table.column that are not compared.")
    ] = []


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

    def switched_off(self) -> list[Request]:
        listed = [(False, self.requests), *((each.skip, each.requests) for each in self.sequences)]
        return [each for is_off, requests in listed for each in requests if is_off or each.skip]

    def numbered(self) -> list[tuple[int, Sequence]]:
        """Each sequence that runs, with its place in the file, and without what is switched off."""
        every = [Sequence(name="requests", requests=self.requests), *self.sequences]
        found = []
        # A sequence with nothing to send hands on what it was given.
        handed_on: dict[str | None, tuple[str | None, bool]] = {}
        for position, sequence in enumerate(every):
            name = sequence.name or unnamed(position)
            after, fresh = handed_on.get(sequence.after, (None, False))
            fresh |= sequence.fresh
            on = [each for each in sequence.requests if not (each.skip or sequence.skip)]
            if on:
                changes = {"name": name, "after": after, "fresh": fresh, "requests": on}
                found.append((position, sequence.model_copy(update=changes)))
            if not sequence.skip:
                handed_on[name] = (name, False) if on else (after, fresh)
        return found


class SwitchedOff(Section):
    request: str
    why: str
    id: str


class LearnedFile(Section):
    """hopgate.normalizers.toml"""

    version: Literal[1] = 1
    normalize: list[NormalizerEntry] = []
    switched_off: list[SwitchedOff] = []


class Acceptance(Section):
    sequence: str
    request: str
    php: str
    reason: str
    change: Texts = []
    baseline: str
    answer: str = ""
    edits: str = ""
    id: str = ""
    marks: Texts = []
    secrets: str = ""


class DeadCodeEntry(Section):
    path: values.AppPath
    php: str
    reason: str


class AcceptedFile(Section):
    """hopgate.accepted.toml"""

    version: Literal[1] = 1
    accepted: list[Acceptance] = []
    dead_code: list[DeadCodeEntry] = []
