"""Writes the JSON Schemas in `configs/` from the models: `python -m pipeline.schemas`."""

import json
from typing import Any

from pydantic import TypeAdapter

from pipeline import assets
from pipeline.proxy.mocks import MockFile
from pipeline.requestfile.model import Contents
from pipeline.settings import Settings


def schemas() -> dict[str, str]:
    settings, mocks = TypeAdapter(Settings).json_schema(), MockFile.model_json_schema()
    # The short forms, which are spelled out before the models see them.
    hops, text = settings["properties"]["hops"], {"type": "string"}
    hops["items"] = {"anyOf": [text, hops["items"]]}
    settings["properties"]["image"] = {"anyOf": [text, settings["properties"]["image"]]}
    mocks = {"$defs": mocks.pop("$defs"), "anyOf": [mocks, mocks["properties"]["rules"]]}
    found: dict[str, Any] = {
        "replay": Contents.model_json_schema(),
        "hopgate": settings,
        "mocks": mocks,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | each, indent=1) + "\n"
        for name, each in found.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        (assets.CONFIGS / name).write_text(text)
