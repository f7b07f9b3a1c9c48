"""What a script's call sends when one element of a page is clicked."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from selectolax.lexbor import LexborNode, SelectolaxError

from pipeline.explore import javascript
from pipeline.explore.action import CHECKBOX, FORM, QUERY, Action, Field, given, link, pairs
from pipeline.explore.javascript import STRING, Call, Handler
from pipeline.explore.page import Form, Page

UNKNOWN = "\0"  # stands for a value that only running the script would give
_DEEPEST = 4
_ATTRIBUTE = re.compile(
    rf"\.(attr|prop|getAttribute|data)\(\s*({STRING})\s*\)$|\.dataset\.(\w+)$"
    r"|\.(id|href|action|name|value|val\(\))$"
)
_CUT = re.compile(r"\.(?:substr|substring|slice)\((\d)\)$")
_FINDS = re.compile(rf"(\$|jQuery|querySelector|getElementById)\(\s*({STRING})\s*\)")
_WRAPPED = re.compile(
    r"(?s)(?:encodeURI\w*|escape|parseInt|String|\$\.trim|\$\.param|JSON\.stringify"
    r"|new URLSearchParams|)\((.*)\)$"
)
_SERIALIZES = re.compile(r"\.serialize(?:Array)?\(|new FormData\(\s*[^\s)]|Form\.serialize")


def matching(page: Page, selector: str) -> list[LexborNode]:
    """jQuery has selectors of its own, which match nothing here."""
    with suppress(SelectolaxError):
        return page.html.css(selector)
    return []


def submitted(form: Form, target: Action, method: str) -> Action:
    place = QUERY if method == "GET" else FORM
    fields = [each._replace(place=place) for each in form.controls]
    return replace(target, method=method, fields=(*target.fields, *fields), is_form=True)


@dataclass
class Click:
    page: Page
    shown_by: Action
    handler: Handler
    element: LexborNode | None
    known: Mapping[str, str]  # expressions by name: the page's variables, and the arguments
    form: Form | None = None  # that which the last call sent

    def actions(self) -> Iterator[Action]:
        for call in self.handler.calls:
            if action := self._action(call):
                yield action

    def _action(self, call: Call) -> Action | None:
        path, mark, query = self.value(call.url).lstrip(UNKNOWN).partition("?")
        is_a_path = re.fullmatch(r"[\w./:%~-]*", path := path.replace(f"/{UNKNOWN}", "/1"))
        if not (is_a_path and (mark or re.search(r"/\w|\.php", path))):
            return None
        if not (url := self.page.target(path + mark + query.replace(UNKNOWN, "%00"))):
            return None
        data = self._expanded(call.data)
        fields = self._fields(data)
        sends_form = bool(_SERIALIZES.search(data))
        method = call.method or ("POST" if fields or sends_form else "GET")
        action = replace(link(url), method=method, is_scripted=call.is_scripted)
        action = replace(action, is_json=data.startswith("JSON.stringify"))
        optional = [f for each in self.handler.additions for f in self._fields(each)]
        place = QUERY if method == "GET" else FORM
        if sends_form:
            self.form = self._form(data)
            if self.form:
                action = submitted(self.form, action, method)
            elif self.shown_by.is_form and self.shown_by.path == action.path:
                # The answer asks for a confirmation, and the form is still open behind it.
                return self.shown_by.plus(each._replace(place=place) for each in optional[:2])
            else:
                return None
        action = action.plus(each._replace(place=place) for each in fields)
        extras = [e._replace(place=place, kind=CHECKBOX, is_sent=False) for e in optional]
        return action.with_fields([*action.fields, *extras])

    def _form(self, data: str) -> Form | None:
        if found := _FINDS.search(data):
            return self.page.form_around(self._found(found))
        return self.page.form_around(self.element) or next(self.page.forms(), None)

    def _found(self, call: re.Match[str]) -> LexborNode | None:
        selector = "#" * (call[1] == "getElementById") + call[2][1:-1]
        return next(iter(matching(self.page, selector)), None)

    def _defined(self, name: str) -> str | None:
        if name in self.handler.parameters:
            return self.known.get(name)
        return self.handler.variables.get(name) or self.known.get(name)

    def _expanded(self, expression: str) -> str:
        for _ in range(_DEEPEST):
            expression = self._defined(expression) or expression
        return expression

    def _fields(self, data: str) -> list[Field]:
        if wrapped := _WRAPPED.match(data):
            data = self._expanded(wrapped[1].strip())
        if members := javascript.members(data):
            return [given(FORM, name, self.value(each)) for name, each in members.items()]
        found = pairs(FORM, self.value(data).replace(f"{UNKNOWN}&", "&", data[:1] not in "'\""))
        return [each for each in found if each.name and UNKNOWN not in each.name]

    def value(self, expression: str, depth: int = 0) -> str:
        if depth > _DEEPEST:
            return UNKNOWN
        return "".join(self._term(each, depth + 1) for each in javascript.split(expression, "+"))

    def _term(self, term: str, depth: int) -> str:
        if re.fullmatch(STRING, term):
            text = re.sub(r"\\(.)", r"\1", term[1:-1])
            return re.sub(r"\$\{([^{}]*)\}", lambda inner: self.value(inner[1], depth), text)
        if re.fullmatch(r"-?\d+(?:\.\d+)?|true|false", term):
            return term
        if cut := _CUT.search(term):
            whole = self._term(term[: cut.start()], depth)
            return whole if UNKNOWN in whole else whole[int(cut[1]) :]
        if found := _ATTRIBUTE.search(term):
            return self._attribute(self._expanded(term[: found.start()]), found)
        if wrapped := _WRAPPED.match(term):
            return self.value(wrapped[1], depth)
        defined = self._defined(term)
        return self.value(defined, depth) if defined else UNKNOWN

    def _attribute(self, owner: str, asked: re.Match[str]) -> str:
        finder = _FINDS.search(owner)
        node = self._found(finder) if finder else self.element
        name = asked[2][1:-1] if asked[2] else asked[3] or asked[4].replace("val()", "value")
        if asked[1] == "data" or asked[3]:
            name = "data-" + re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name)
        if node is not None and node.tag == "select" and name == "value":
            node = node.css_first("option[selected]") or node.css_first("option")
        for _ in range(_DEEPEST):  # as for `closest('tr').data('id')`
            if node is None:
                break
            if (found := node.attributes.get(name.lower())) is not None:
                return found
            node = node.parent if owner not in ("this", "$(this)") else None
        return UNKNOWN if finder or node else ""
