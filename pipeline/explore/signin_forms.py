"""Finds the sign-in boxes of a page, and the requests that may send one."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from pipeline import assets
from pipeline.content import Headers, as_bytes
from pipeline.draft.passwords import reads_as
from pipeline.explore.page import Page
from pipeline.explore.traffic import path_of
from pipeline.proxy.har import Entry
from pipeline.sandbox.origin import Origin

_FORM = "application/x-www-form-urlencoded"
_TYPED = ("", "text", "email", "tel", "number")
_AROUND = 900  # characters of a script around a call
_CALL = re.compile(
    r"""(?:\b(?:post|fetch|ajax|Request)\s*\(|\burl["']?\s*[:=]|\.open\s*\(\s*["']\w+["']\s*,)"""
    r"""\s*(?:[\w.$]{1,60}\s*\+\s*)?["'`](?:\$\{[^}]{1,60}\})?([\w./?=&%:~-]{1,200})["'`]"""
)
# `key: value` in an object, `&key=" + value` in a text, and append("key", value).
_FIELD = re.compile(
    r"""(?:[{,]\s*["']?([\w\[\]-]{1,40})["']?\s*(?::|(?=[,}]))|["'`&]([\w\[\]-]{1,40})=(?=["'`]\s*\+|\$\{)"""
    r"""|append\(\s*["']([\w\[\]-]{1,40})["']\s*,)(?=\s*([^,;&\n{}]{0,120}))"""
)
_OPTIONS = ("url", "type", "method", "dataType", "contentType", "credentials", "mode", "cache")


def is_a(kind: str, text: str) -> bool:
    return bool(re.search(assets.table("signin")[kind], text, re.IGNORECASE | re.VERBOSE))


@dataclass(frozen=True)
class Credentials:
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Post:
    """A request whose fields `user` and `password` are still to be filled in."""

    method: str
    path: str
    fields: list[tuple[str, str]]
    user: str
    password: str
    headers: Headers = field(default_factory=list)
    is_json: bool = False

    def filled(self, who: Credentials) -> tuple[str, str, Headers, bytes]:
        typed = {self.user: who.user, self.password: who.password}
        pairs = [(name, typed.get(name, value)) for name, value in self.fields]
        text = urlencode([(as_bytes(name), as_bytes(value)) for name, value in pairs])
        if self.method == "GET":
            return "GET", f"{self.path.partition('?')[0]}?{text}", self.headers, b""
        kind, text = (
            ("application/json", json.dumps(dict(pairs))) if self.is_json else (_FORM, text)
        )
        return self.method, self.path, [*self.headers, ("Content-Type", kind)], text.encode()

    def __str__(self) -> str:
        fields = " and ".join(filter(None, (self.user, self.password)))
        return f"{self.method} {self.path} with {fields}{' as JSON' * self.is_json}"


@dataclass(frozen=True)
class Box:
    """Where a person types to sign in. The first of two steps has no password."""

    user: dict[str, str]  # the attributes of that input
    password: dict[str, str]
    form: dict[str, str]
    post: Post | None  # what a browser sends when no script steps in


def _attributes(node: LexborNode | None) -> dict[str, str]:
    return {name: value or "" for name, value in node.attributes.items()} if node else {}


def _label(attributes: dict[str, str]) -> str:
    return " ".join(attributes.get(key, "") for key in ("name", "id", "type", "autocomplete"))


def _is_user(attributes: dict[str, str]) -> bool:
    return any(reads_as("user_names", word) for word in _label(attributes).split())


class SignInPage(Page):
    def __init__(self, entry: Entry, origin: Origin) -> None:
        super().__init__(path_of(entry), entry.body, origin)
        self._sender = [("Origin", origin.url), ("Referer", entry.url)]

    def boxes(self) -> list[Box]:
        """Those that ask for one password; or else those that ask for the user alone."""
        forms = self.html.css("form")
        if not any(each.css_first("input[type=password i]") for each in forms) and self.html.body:
            forms = [*forms, self.html.body]  # inputs that only a script reads
        found = [box for box in map(self._box, forms) if box]
        found.sort(key=lambda box: (is_a("other_forms", " ".join(box.form.values())), not box.user))
        return [box for box in found if box.password] or found

    def _box(self, node: LexborNode) -> Box | None:
        inputs = [_attributes(each) for each in node.css("input:not([disabled])")]
        secret = [each for each in inputs if each.get("type", "").lower() == "password"]
        before = inputs[: inputs.index(secret[0])] if secret else inputs
        typed = [each for each in before if each.get("type", "").lower() in _TYPED]
        user = next(filter(_is_user, reversed(typed)), typed[-1] if typed else {})
        form = _attributes(node) if node.tag == "form" else {}
        if not secret:
            about = " ".join([*form.values(), node.text()[:400], self.path])
            is_first_step = len(typed) == 1 and _is_user(user) and is_a("words", about)
            if (
                node.tag != "form"
                or not is_first_step
                or is_a("other_forms", " ".join(form.values()))
            ):
                return None
        password = secret[0] if secret else {}
        post = self._post(node, user.get("name", ""), password.get("name", ""))
        return Box(user, password, form, post) if len(secret) < 2 else None

    def _post(self, node: LexborNode, user: str, password: str) -> Post | None:
        forms = [
            each for each in self.forms() if {user, password} - {""} <= dict(each.fields).keys()
        ]
        if not (forms and (password or user)):
            return None
        form = next((each for each in forms if each.attributes == node.attributes), forms[0])
        return Post(form.method, form.action, form.fields, user, password, self._sender)

    def asks_for_a_code(self) -> bool:
        inputs = map(_attributes, self.html.css("input:not([type=hidden i])"))
        labels = [_label(each) for each in inputs if each.get("type", "").lower() in _TYPED]
        return len(labels) == 1 and any(is_a("second_factor", word) for word in labels[0].split())

    def script_paths(self) -> list[str]:
        paths = (self.target(each.attributes["src"] or "") for each in self.html.css("script[src]"))
        return [path for path in paths if path and not is_a("libraries", path.partition("?")[0])]

    def script_posts(self, box: Box, loaded: Iterable[str]) -> Iterator[Post]:
        """What its scripts seem to send, by the calls that stand near the box's names."""
        names = {
            each.get(key) for each in (box.form, box.user, box.password) for key in ("id", "name")
        }
        mentions = [re.compile(rf"""[#"'.]{re.escape(name)}\b""") for name in names if name]
        found: list[tuple[int, int, str, str]] = []
        for script in (*(each.text() for each in self.html.css("script:not([src])")), *loaded):
            for call in _CALL.finditer(script):
                near = script[max(0, call.start() - _AROUND) : call.end() + _AROUND]
                score = is_a("words", call[1]) + any(each.search(near) for each in mentions)
                if score and (path := self.target(call[1])):
                    found.append((-score, len(found), path, near))
        for score, _, path, near in sorted(found):
            if score == min(found)[0]:
                yield from self._posts(box, path, near)

    def _posts(self, box: Box, path: str, near: str) -> Iterator[Post]:
        headers = [*self._sender, ("X-Requested-With", "XMLHttpRequest"), *self._token_header(near)]
        is_json = bool(re.search(r"JSON\.stringify|axios", near))
        shapes = [self._named_by_script(box, near)]
        if box.post:
            whole = (box.post.fields, box.post.user, box.post.password)
            shapes.insert(0 if re.search(r"serialize|FormData\(\w", near) else 1, whole)
        for fields, user, password in shapes:
            if password:
                yield Post("POST", path, fields, user, password, headers, is_json)

    def _token_header(self, near: str) -> Headers:
        name = re.search(r"""(?i)["'](X-[CX]SRF[\w-]*)["']""", near)
        token = _attributes(self.html.css_first("meta[name*=token i], meta[name*=csrf i]"))
        return (
            [(name[1] if name else "X-CSRF-TOKEN", token["content"])] if "content" in token else []
        )

    def _named_by_script(self, box: Box, near: str) -> tuple[list[tuple[str, str]], str, str]:
        """The fields that it builds one by one, and which of them are the user and the password."""
        hidden = [_attributes(each) for each in self.html.css("input[type=hidden i]")]
        fields: dict[str, str] = {}
        user = password = ""
        for match in _FIELD.finditer(near):
            key, value = match[1] or match[2] or match[3], match[4].strip()
            words = {key, *re.findall(r"[\w-]+", value)}
            read = next(
                (each for each in hidden if {each.get("id"), each.get("name")} & words), None
            )
            if key in _OPTIONS or key.lower().startswith(("x-", "content-", "accept")):
                continue
            if constant := re.fullmatch(r"""(["'])([\w.-]*)\1""", value):
                fields.setdefault(key, constant[2])
            elif read:
                fields.setdefault(key, read.get("value", ""))
            elif value.startswith("function") or key in ("data", "body"):
                continue
            elif not password and (_reads(box.password, words) or reads_as("password_names", key)):
                fields[password := key] = ""
            elif not user and (_reads(box.user, words) or reads_as("user_names", key)):
                fields[user := key] = ""
        return list(fields.items()), user, password


def _reads(control: dict[str, str], words: set[str]) -> bool:
    return bool({control.get("id"), control.get("name")} & words)
