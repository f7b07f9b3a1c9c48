"""Mock rules, which win over the recording."""

import base64
import json
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from pipeline import userfile
from pipeline.content import as_bytes, method
from pipeline.proxy.message import ProxyRequest, Reply, plain

_Milliseconds = Annotated[float, Field(ge=0, le=3_600_000)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None and not k.startswith("$")}


def _checked_method(text: str) -> str:
    """It stays as it was typed, as that is part of the fingerprint."""
    method(text)
    return text


class Criteria(_Strict):
    methods: list[Annotated[str, AfterValidator(_checked_method)]] = []
    host: str = ""
    path: str = ""
    urlContains: str = ""

    @cached_property
    def plain_methods(self) -> set[str]:
        return set(map(method, self.methods))


class Action(_Strict):
    type: str
    status: Annotated[int, Field(ge=200, le=999)] = 200
    headers: list[tuple[str, str]] = []
    body: str = ""
    base64: bool | str = False  # the body is base64; or the body, as base64
    delayMs: _Milliseconds = 0
    ms: _Milliseconds = 0

    @model_validator(mode="before")
    @classmethod
    def _known_type(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("type", "mock") not in ("mock", "delay", "block"):
            raise ValueError(
                f"the type {json.dumps(data['type'])} is not supported. Use mock, delay or block."
            )
        return data

    @model_validator(mode="after")
    def _decodes(self) -> "Action":
        _ = self.reply
        return self

    @cached_property
    def reply(self) -> Reply | None:
        """None for a delay, after which the recording answers."""
        if self.type != "mock":
            return plain(502, "blocked by a mock rule") if self.type == "block" else None
        if not self.base64:
            return Reply(self.status, self.headers, as_bytes(self.body))
        text = self.body if self.base64 is True else self.base64
        try:
            return Reply(
                self.status, self.headers, base64.b64decode("".join(text.split()), validate=True)
            )
        except ValueError:
            raise ValueError("the body is not base64. Encode it, or remove base64.") from None


class Mock(_Strict):
    id: Any = None
    name: str = ""
    enabled: bool = True
    matcher: Criteria = Criteria()
    action: Action

    def matches(self, request: ProxyRequest) -> bool:
        wanted, url = self.matcher, urlsplit(request.url)
        return (
            self.enabled
            and (not wanted.methods or request.method in wanted.plain_methods)
            and _like(url.hostname or "", wanted.host.lower())
            and _like(url.path, wanted.path)
            and wanted.urlContains in request.url
        )


class MockFile(_Strict):
    version: Any = None
    rules: list[Mock]


def _like(text: str, glob: str) -> bool:
    return not glob or fnmatchcase(text, glob.replace("[", "[[]"))


def read(path: Path) -> list[Mock]:
    data = userfile.read_json(path)
    spelled_out = {"rules": data} if isinstance(data, list) else data
    return userfile.checked(MockFile, spelled_out, path).rules
