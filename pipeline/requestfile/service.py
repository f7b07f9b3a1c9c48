"""`serve.services`"""

from typing import Annotated

from pipeline.requestfile import values
from pipeline.requestfile.section import Section
from pipeline.requestfile.values import Command, Environment


class Service(Section):
    name: Annotated[str, values.like(r"[A-Za-z0-9][\w.-]*", "is not a host name. Correct it.")]
    image: str
    env: Environment = {}
    command: str | list[str] | None = None
    ready: Command | None = None
