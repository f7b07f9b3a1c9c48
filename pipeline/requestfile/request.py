"""Sequences, and the requests in them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_serializer, model_validator

from pipeline import content
from pipeline.requestfile import values
from pipeline.requestfile.section import Section
from pipeline.requestfile.values import (
    Command,
    Headers,
    Line,
    Lines,
    Pairs,
    Query,
    Skip,
    Text,
)

BODIES = ("form", "json", "body")
_HTTP_ONLY = ("path", "method", "query", "headers", "cookies", "form", "json_", "body", "files")


def unnamed(position: int) -> str:
    return f"sequence {position}"


class Expect(Section):
    status: Annotated[
        Annotated[int, Field(ge=0, le=599)] | None,
        Field(description="The HTTP status, or a command's exit code."),
    ] = None
    contains: str | None = None


class Capture(Section):
    """A pattern whose first group is kept, and the escapes to undo in it, outermost first."""

    pattern: values.CapturePattern
    decode: values.Spellings = []

    @model_serializer
    def _as_written(self) -> Any:
        """A bare pattern stays one, as the fingerprints in saved recordings have it so."""
        return {"pattern": self.pattern, "decode": self.decode} if self.decode else self.pattern


class Upload(Section):
    """A file in a multipart upload: `content`, `base64`, or a `path` beside the request file."""

    content: str | None = None
    base64: values.Base64 | None = None
    path: str | None = None
    filename: Line | None = None
    type: Line = "application/octet-stream"

    @model_validator(mode="after")
    def _one_source(self) -> "Upload":
        if [self.content, self.base64, self.path].count(None) != 2:
            raise ValueError('give either "content", "base64" or "path".')
        return self


class Request(Section):
    path: Annotated[str, values.like(r"(?s)/.*", "is not a path. Start it with /.")] = ""
    run: Annotated[
        Command | None, Field(description="A shell command beside the app, in place of a path.")
    ] = None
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
            Upload | None,
            BeforeValidator(
                values.shorthand("path", str), json_schema_input_type=str | Upload | None
            ),
        ],
    ] = {}
    capture: Annotated[
        dict[
            values.CaptureName,
            Annotated[
                Capture,
                BeforeValidator(
                    values.shorthand("pattern", str), json_schema_input_type=str | Capture
                ),
            ],
        ],
        BeforeValidator(values.without_comments),
    ] = {}
    expect: Annotated[
        Expect | None,
        BeforeValidator(
            values.shorthand("status", int | float | str), json_schema_input_type=int | Expect
        ),
    ] = None
    secret: Annotated[
        values.Texts, Field(description="Fields whose values are hidden in all that is shared.")
    ] = []
    timeout: Annotated[float, Field(gt=0, le=3600, description="Seconds.")] = 30
    skip: Skip = False
    todo: Any = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "Request":
        status = self.expect and self.expect.status
        if self.run is None:
            if not self.path:
                raise ValueError('"path" is missing. Add it, or give a command as "run".')
            if isinstance(status, int) and status < 100:
                raise ValueError(f"expect: {status} is no HTTP status. Write one from 100 to 599.")
        elif extra := [key for key in _HTTP_ONLY if key in self.model_fields_set]:
            raise ValueError(f'a "run" step has no "{extra[0].rstrip("_")}". Remove one of them.')
        elif status and status > 255:
            raise ValueError(f"expect: {status} is no exit code. Write one from 0 to 255.")
        return self

    @property
    def has_json(self) -> bool:
        return "json_" in self.model_fields_set


class Sequence(Section):
    name: Text | None = None
    after: Annotated[
        str | None, Field(description="An earlier sequence whose cookies and captures go on here.")
    ] = None
    fresh: Annotated[
        bool, Field(description="Starts from what setup and its `after` chain alone have written.")
    ] = False
    headers: Annotated[
        Headers, Field(description="Sent with its requests, and with those that come after it.")
    ] = {}
    requests: list[Request]
    found_by: Annotated[
        str | None, Field(description="How hopgate found it. Learning may give up on a draft.")
    ] = None
    odd_values: Annotated[
        bool, Field(description="It sends what ordinary use would not. Its differences come last.")
    ] = False
    skip: Skip = False
    todo: Any = None
