"""`serve`: how the app is served."""

import posixpath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from pipeline.requestfile import values
from pipeline.requestfile.section import Section
from pipeline.requestfile.service import Service
from pipeline.requestfile.values import AppPath, Command, Environment, Lines, Texts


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
            if path == "." or entry.startswith(f"{path}/"):
                raise ValueError(
                    f'the fixture "{path}" would give both sides the same code. Name only data.'
                )
        return self
