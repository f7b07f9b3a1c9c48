"""`serve.services`"""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from pipeline.requestfile import values
from pipeline.requestfile.section import Section
from pipeline.requestfile.values import Command, Environment, Texts

_SPELLINGS = {"mariadb": "mysql", "postgresql": "postgres", "pgsql": "postgres"}


def _kind(value: object) -> object:
    return _SPELLINGS.get(value.lower(), value.lower()) if isinstance(value, str) else value


class Service(Section):
    name: Annotated[str, values.like(r"[A-Za-z0-9][\w.-]*", "is not a host name. Correct it.")]
    image: str
    env: Environment = {}
    command: str | list[str] | None = None
    ready: Command | None = None
    kind: Annotated[
        Literal["mysql", "postgres", "other"] | None,
        BeforeValidator(_kind),
        Field(description='By default, what the image runs tells. MariaDB is "mysql".'),
    ] = None
    load: Annotated[Texts, Field(description="SQL dumps, relative to the request file.")] = []

    @model_validator(mode="after")
    def _only_databases_load(self) -> "Service":
        if self.load and self.kind == "other":
            raise ValueError(
                'a service of the kind "other" loads no dump. Remove "kind" or "load".'
            )
        return self
