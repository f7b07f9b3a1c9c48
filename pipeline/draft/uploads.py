"""A file's bytes -> an upload that stands in the request file itself."""

from base64 import b64encode

from pipeline import content
from pipeline.draft.requests import literal


def drafted(data: bytes, filename: str, kind: str = "") -> dict[str, str]:
    text = content.utf8(data)
    is_text = text is not None and "".join(text.split()).isprintable()
    held = {"content": literal(str(text))} if is_text else {"base64": b64encode(data).decode()}
    return {"filename": literal(filename), **({"type": kind} if kind else {}), **held}
