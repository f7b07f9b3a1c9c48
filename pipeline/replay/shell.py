"""A `run` step -> the script that the shell gets.

A captured value stands in a variable, so the shell never reads it as part of the command.
"""

import re
import shlex
from collections.abc import Mapping

from pipeline.requestfile.checks import PLACEHOLDER

_TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|\\[\\'\"$()`]|\$\(|['\"()]")
# How a variable stays one word, by the quote that is open around it.
_SPELLINGS = {"'": "'\"${%s}\"'", '"': "${%s}", "(": '"${%s}"'}


def script(command: str, captured: Mapping[str, str]) -> str:
    values: list[str] = []
    opened = ["("]

    def filled(found: re.Match[str]) -> str:
        if not found[2]:
            _follow(found[0], opened)
            return found[0]
        if found[1]:
            return f"{{{{{found[2]}}}}}"
        values.append(captured.get(found[2], "").replace("\0", "%00"))
        return _SPELLINGS[opened[-1]] % f"hopgate_{len(values)}"

    text = _TOKEN.sub(filled, command)
    return "".join(f"hopgate_{n}={shlex.quote(v)}\n" for n, v in enumerate(values, 1)) + text


def _follow(token: str, opened: list[str]) -> None:
    """Keeps the list of the quotes and brackets that are open."""
    inside = opened[-1]
    if inside == "'":
        closes = token.endswith("'")
    else:
        closes = token == ('"' if inside == '"' else ")") and len(opened) > 1
    if closes:
        opened.pop()
    elif (token == "$(" and inside != "'") or (token in ("'", '"', "(") and inside == "("):
        opened.append(token[-1])
