"""What every object of a request file has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from pipeline.requestfile import values


class Section(BaseModel):
    """An object with fixed keys, in which `$` starts a comment."""

    model_config = ConfigDict(
        extra="forbid", defer_build=True, json_schema_extra={"patternProperties": {r"^\$": {}}}
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_comments(cls, data: Any) -> Any:
        return values.without_comments(data)
