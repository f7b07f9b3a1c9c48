"""The requests that a script makes, read from its text. Nothing is run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`)"""
_PATTERN = r"(?<=[(,=:!&|?])[ ]?/(?![/*])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,99}\]){1,200}/"
_COMMENT = re.compile(rf"({STRING}|{_PATTERN})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TOKEN = re.compile(rf"{STRING}|{_PATTERN}|[(){{}}\[\],+;\n]")
_EVENT = r"""['"](?:click|submit|change|keyup|blur|input|dblclick)[\w. ]*['"]"""
_BINDING = re.compile(
    rf"\.(?:on|off)(?P<a>\()\s*{_EVENT}\s*,\s*(?P<delegated>{STRING})"
    rf"|\.delegate(?P<b>\()\s*(?P<older>{STRING})"
    rf"|(?P<finder>\$|jQuery|find|querySelector(?:All)?|getElementById)\(\s*(?P<found>{STRING})\s*\)"
    r"\s*\.(?:(?:click|submit|change|keyup|each|forEach|on|live|bind|addEventListener)(?P<c>\()"
    r"|on\w+\s*=\s*function\s*\([^()]*\)\s*(?P<d>\{))"
    r"|(?:\bfunction\s+(?P<named>[\w$]+)|(?<![\w$])(?P<assigned>[\w$]+)\s*[:=]\s*function)"
    r"\s*\((?P<parameters>[^()]*)\)\s*(?P<e>\{)"
)
_CALL = re.compile(r"(?<![\w$])((?:[\w$]+\.)?[\w$]+)\s*\(|\blocation(?:\.href)?\s*=(?!=)")
_SENDS = re.compile(
    r"(?:\$|jQuery|axios|\$http)\.(?:post|get|getJSON|ajax|put|patch|delete)|(?:window\.)?fetch"
    r"|Ajax\.(?:Request|Updater)|(?:[\w$]+\.)?(?:load|open)|location\.(?:assign|replace)"
)
_NAMES_A_PAGE = re.compile(r"""['"`][\w./-]*\.php\b|['"`]\?\w+=""")
_VERB = re.compile(r"(?i)\b(post|put|patch|delete|get)(?:JSON)?['\"]?$")
_ASSIGNMENT = re.compile(r"(?<![\w$.])([\w$]+)\s*(\+?)=(?![=>])")
_PUSHED = re.compile(
    rf"\.push\(\s*\{{\s*name\s*:\s*({STRING})\s*,\s*value\s*:([^{{}}]*)\}}"
    rf"|\.append\(\s*({STRING})\s*,([^;\n]*)\)"
)
_LONGEST_BODY = 6000


@dataclass(frozen=True)
class Call:
    """Its parts are expressions, which get their values from the element that is clicked."""

    method: str  # empty where only the data tells
    url: str
    data: str
    is_scripted: bool = True  # or else the browser goes there


@dataclass(frozen=True)
class Handler:
    selector: str  # of the elements that start it
    function: str  # or its name
    parameters: tuple[str, ...]
    calls: tuple[Call, ...]
    variables: Mapping[str, str]  # the expression that each is first given
    additions: tuple[str, ...]  # data that it adds on some condition, such as "&confirm=1"


def split(text: str, separators: str, start: int = 0, ends: str = "") -> list[str]:
    """The parts of an expression, up to a bracket that it did not open, or one of `ends`."""
    parts, depth, end = [], 0, min(len(text), start + _LONGEST_BODY)
    for token in _TOKEN.finditer(text, start, end):
        mark = token[0]
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
        goes_on = mark == "\n" and not text[start : token.start()].strip()
        if depth < 0 or (depth == 0 and mark in ends and not goes_on):
            end = token.start()
            break
        if depth == 0 and mark in separators:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:end].strip()]


def members(expression: str) -> dict[str, str]:
    """Those of an object literal."""
    if not expression.startswith("{"):
        return {}
    items = (
        re.match(r"""(?s)['"]?([\w$\[\]-]+)['"]?\s*(?::(.*))?$""", e)
        for e in split(expression, ",", 1)
    )
    return {item[1]: (item[2] or item[1]).strip() for item in items if item}


def variables(text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in _ASSIGNMENT.finditer(text):
        if not each[2] and each[1] not in found:
            found[each[1]] = split(text, "", each.end(), ",;\n")[0]
    return found


def handlers(script: str) -> Iterator[Handler]:
    """One with no selector and no function holds the calls that stand outside all others."""
    text = _COMMENT.sub(lambda found: found[1] or " ", script)
    calls = dict(_calls(text))
    if not calls:
        return
    free = dict(calls)
    for binding in _BINDING.finditer(text):
        start = max(binding.end(group) for group in "abcde")
        if not any(start <= at < start + _LONGEST_BODY for at in calls):
            continue
        body = split(text, "", start)[0]
        if inside := [at for at in calls if start <= at <= start + len(body)]:
            for at in inside:
                free.pop(at, None)
            yield _handler(binding, body, tuple(calls[at] for at in inside))
    if free:
        yield Handler("", "", (), tuple(free.values()), variables(text[:_LONGEST_BODY]), ())


def _handler(binding: re.Match[str], body: str, calls: tuple[Call, ...]) -> Handler:
    selector = (binding["delegated"] or binding["older"] or binding["found"] or "")[1:-1]
    additions = [
        split(body, "", each.end(), ";\n")[0] for each in _ASSIGNMENT.finditer(body) if each[2]
    ]
    additions += [f"{{{a or c}: {b or d}}}" for a, b, c, d in _PUSHED.findall(body)]
    return Handler(
        "#" * (binding["finder"] == "getElementById") + selector,
        binding["named"] or binding["assigned"] or "",
        tuple(re.findall(r"[\w$]+", binding["parameters"] or "")),
        calls,
        variables(body),
        tuple(additions),
    )


def _calls(text: str) -> Iterator[tuple[int, Call]]:
    for found in _ASSIGNMENT.finditer(text):
        # An address that is put together, and then handed to a function of the app's own.
        rest = text[found.end() : found.end() + 600].lstrip()
        is_sent = (
            re.search(
                rf"(?:(?:post|get|JSON|fetch|ajax)\(|url\s*:)\s*{re.escape(found[1])}\b", rest
            )
            if _NAMES_A_PAGE.match(rest)
            else True
        )
        if not is_sent:
            yield found.start(), Call("GET", split(rest, "", 0, ",;\n")[0], "")
    for found in _CALL.finditer(text):
        name, start = found[1], found.end()
        if name is None:
            yield found.start(), Call("GET", split(text, "", start, ";\n")[0], "", False)
        elif _SENDS.fullmatch(name):
            yield found.start(), _sent(name, split(text, ",", start), text[start : start + 600])
        elif _NAMES_A_PAGE.search(text, start, start + 200) and name not in ("function", "if"):
            # A function of the app's own, which is given a page and then what to send there.
            given = [*split(text, ",", start), ""]
            for at, each in enumerate(given[:4]):
                if _NAMES_A_PAGE.match(each):
                    yield found.start(), Call("", each, given[at + 1])
                    break


def _sent(name: str, given: list[str], following: str) -> Call:
    given = [*given, "", ""]
    if name.endswith("open") and (verb := _VERB.search(given[0])):
        sent = re.search(r"\.send\(", following)
        return Call(verb[1].upper(), given[1], split(following, "", sent.end())[0] if sent else "")
    if name.endswith(("open", "assign", "replace")):
        return Call("GET", given[0], "", False)
    given = given[name == "Ajax.Updater" :]
    if name.endswith(("ajax", "fetch", "Request", "Updater")):
        options = members(given[0]) or members(given[1])
        stated = options.get("method") or options.get("type") or ""
        verb = _VERB.search(stated)
        data = options.get("data") or options.get("body") or options.get("parameters") or ""
        usual = "" if stated else "POST" if name.startswith("Ajax") else "GET"
        return Call(verb[1].upper() if verb else usual, options.get("url", given[0]), data)
    verb = _VERB.search(name)
    return Call(verb[1].upper() if verb else "", given[0], given[1])
