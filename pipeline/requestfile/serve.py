"""`serve`: how the app is served."""

import posixpath
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pipeline.requestfile import values
from pipeline.requestfile.section import Section
from pipeline.requestfile.service import Service
from pipeline.requestfile.values import AppPath, Command, Environment, Lines, Texts

USUAL_PORTS = {"http": 80, "https": 443}
_URL = re.compile(
    r"(https?)://((?:[a-z0-9_][a-z0-9_-]{0,62}\.){0,20}[a-z0-9_][a-z0-9_-]{0,62})(?::([0-9]{1,5}))?/?"
)


def plain_url(text: str) -> str:
    """In lower case, and without the scheme's usual port."""
    found = _URL.fullmatch(text.lower())
    if not found or not 0 < int(found[3] or 80) < 1 << 16:
        raise ValueError(
            'write an address such as "https://www.example.test": http or https, a host name in '
            "ASCII and perhaps a port, with no path."
        )
    port = int(found[3] or USUAL_PORTS[found[1]])
    return f"{found[1]}://{found[2]}" + (f":{port}" if port != USUAL_PORTS[found[1]] else "")


class OutboundSettings(Section):
    har: Texts = []
    mocks: str | None = None
    ignore: Texts = []
    allow_misses: bool = False


class Serve(Section):
    server: Annotated[Literal["builtin", "apache"], BeforeValidator(values.lower)] = "builtin"
    url: Annotated[str, AfterValidator(plain_url)] | None = None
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
