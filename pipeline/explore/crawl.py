"""Follows the old app's own links, as a guest or as someone who has signed in."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from urllib.parse import parse_qsl, unquote, urlencode

from pipeline.draft import captures
from pipeline.draft.requests import (
    CRAWLED,
    SIGNS_OUT,
    TOKEN_NAME,
    DraftRequest,
    DraftSequence,
    as_form,
    literal,
)
from pipeline.explore import frontier
from pipeline.explore.page import Form, Page, within_app
from pipeline.recording.model import SOURCE, Answer
from pipeline.replay.session import Session
from pipeline.requestfile.request import Request, Sequence
from pipeline.runtime.protocol import APP, in_tree
from pipeline.sandbox.origin import Origin
from pipeline.sandbox.site import Site
from pipeline.workspace import tree

SECONDS_LIMIT = 300
MOST_FORMS = 40
_DESTROYS = re.compile(
    r"(?i)(?<![a-z])(?:del(?:ete)?|remove|destroy|trash|drop|purge|truncate|uninstall)(?![a-z])"
)
_INSTALLS = re.compile(r"(?i)/(?:install|setup|seed|migrate|upgrade|reset)[\w-]*(?:\.php|/|$)")
_LIVE_FIGURES = re.compile(r"(?i)server[_/-]?(?:status|info)|phpinfo")
_MOST_DEAD_ENDS = 3
_SEARCH_WORD = "a"


def signs_in(sequence: Sequence) -> bool:
    names = (name for each in sequence.requests for name in _field_names(each))
    return any(re.search(r"(?i)pass|pwd|^p$", name) for name in names) or bool(
        re.search(r"(?i)(?:sign|log)(?:ged|ed)?[ _-]?in", str(sequence.name))
    )


def _field_names(request: Request) -> list[str]:
    return [name for name, _ in request.form or ()] + (
        list(request.json_) if isinstance(request.json_, dict) else []
    )


class Crawl:
    def __init__(
        self, site: Site, session: Session, name: str, sign_in: Sequence | None = None
    ) -> None:
        self._site, self._session, self._sign_in = site, session, sign_in
        self._origin = Origin.of(site.spec.serve)
        self._heading: DraftSequence = {"found_by": CRAWLED}
        if sign_in:
            self._heading["after"] = str(sign_in.name)
        self._visitor = session.visitor(name, self._heading.get("after"))
        self._posted = {frontier.shape(r.path) for r in session.request_file.requests if r.form}
        self._frontier = frontier.Frontier(self._is_static)
        self._requests: list[DraftRequest] = []
        self._left_out: dict[object, DraftRequest] = {}
        self._guesses: set[str] = set()
        self._dead_ends: Counter[object] = Counter()
        self._forms: dict[object, DraftSequence] = {}

    def _is_static(self, url: str) -> bool:
        spec, path = self._site.spec, unquote(url.partition("?")[0])
        file = os.path.normpath(f"{APP}/{spec.serve.docroot}{path}")
        is_file = bool(spec.files.get(in_tree(file), tree.FOLDER).content)
        return is_file and not path.lower().endswith((".php", ".html", ".htm"))

    def run(
        self, home: str, more: Iterable[str], limit: int, advance: Callable[[], None]
    ) -> list[DraftSequence]:
        """The sequence walked, then one for each form. `more` are tried after the links."""
        self._offer(home, 0)
        waiting, deadline = list(more), time.monotonic() + SECONDS_LIMIT
        signed_in = self._standing(home)
        while (
            (self._frontier or waiting)
            and len(self._requests) < limit
            and time.monotonic() < deadline
        ):
            if not self._frontier:
                self._guesses.add(waiting[0])
                self._offer(waiting.pop(0), 0)
                continue
            url, depth = self._frontier.take()
            answer = self._get(url)
            advance()
            if self._sign_in and not self._is_static(url) and self._standing(home) != signed_in:
                self._leave_out(url, "it signs out")
                for request in self._sign_in.requests:
                    self._session.send(request, self._visitor)
                signed_in = self._standing(home)
            elif answer.body.startswith(SOURCE):
                self._leave_out(url, "it gives PHP source")
            elif answer.failure or answer.status >= 500 or answer.has_died:
                self._leave_out(
                    url, f"the old app gave {answer.failure or answer.fatal() or answer.status}"
                )
            elif url == home or self._tells_something(url, answer):
                self._requests.append({"path": literal(url), "expect": answer.status})
                self._follow(url, depth, answer)
        walked: DraftSequence = {
            "name": self._visitor.sequence,
            **self._heading,
            "requests": [*self._requests, *self._left_out.values()],
        }
        return [walked, *self._forms.values()] if walked["requests"] else []

    def _tells_something(self, url: str, answer: Answer) -> bool:
        """A hundred pages that are blank, or all lead to the sign-in, say no more than three."""
        location = answer.header("location").partition("?")[0]
        forms = Page(url, answer.body, self._origin).forms() if b"password" in answer.body else ()
        wall = [
            form.action.partition("?")[0]
            for form in forms
            if form.has_password and len(form.blank) == 2
        ]
        # A form in the margin of every page is no wall, so a linked page always counts.
        if answer.body.strip() and not location and not (wall and url in self._guesses):
            return True
        kind = (answer.status, location, *wall)
        self._dead_ends[kind] += 1
        return self._dead_ends[kind] <= _MOST_DEAD_ENDS

    def _get(self, url: str) -> Answer:
        self._session.forgive_timeouts()
        return self._session.send(Request(path=literal(url), timeout=10), self._visitor)

    def _standing(self, home: str) -> object:
        """What the first page after the sign-in shows of being signed in."""
        if self._sign_in is None:
            return None
        answer = self._get(home)
        page = Page(home, answer.body, self._origin)
        can_leave = any(SIGNS_OUT.search(f"{url} {text}") for url, text in page.links())
        return answer.status, can_leave, any(form.has_password for form in page.forms())

    def _offer(self, url: str, depth: int, text: str = "") -> None:
        path, query = url.partition("?")[0], parse_qsl(url.partition("?")[2])
        if self._is_static(url):
            self._frontier.add(url, depth)
        elif SIGNS_OUT.search(f"{url} {text}"):
            self._leave_out(url, "it signs out")
        elif any(TOKEN_NAME.search(name) and len(value) >= 8 for name, value in query):
            self._leave_out(url, "it carries a token: capture that first")
        elif _INSTALLS.search(path) or (
            path.endswith(".php") and path[1:] in (self._site.spec.serve.setup or "")
        ):
            self._leave_out(url, "it may set the app up again")
        elif _LIVE_FIGURES.search(url):
            self._leave_out(url, "it shows the server's own state, which no replay repeats")
        elif _DESTROYS.search(url):
            self._leave_out(url, "it may remove something that later requests need")
        else:
            self._frontier.add(url, depth)

    def _leave_out(self, url: str, why: str) -> None:
        if len(self._left_out) < MOST_FORMS:
            self._left_out.setdefault(frontier.shape(url), {"path": literal(url), "skip": why})

    def _follow(self, url: str, depth: int, answer: Answer) -> None:
        location = answer.header("location")
        if location and (target := within_app(url, location, self._origin)):
            self._offer(target, depth)
        if "html" not in answer.header("content-type"):
            return
        page = Page(url, answer.body, self._origin)
        for target, text in page.links():
            self._offer(target, depth + 1, text)
        for form in page.forms():
            if form.method == "POST":
                self._draft_form(url, answer, form)
            elif not form.has_password:
                fields = [
                    (name, _SEARCH_WORD if name in form.blank else value)
                    for name, value in form.fields
                ]
                self._offer(
                    f"{form.action.partition('?')[0]}?{urlencode(fields)}".rstrip("?"), depth + 1
                )

    def _draft_form(self, url: str, answer: Answer, form: Form) -> None:
        key = frontier.shape(form.action), tuple(sorted({name for name, _ in form.fields}))
        is_written = form.has_password and key[0] in self._posted
        if is_written or key in self._forms or len(self._forms) >= MOST_FORMS:
            return
        opening: DraftRequest = {"path": literal(url)}
        fields = []
        for name, value in form.fields:
            varies = name in form.hidden and (
                TOKEN_NAME.search(name) or captures.looks_random(value)
            )
            found = captures.pattern_for(value, answer.body) if varies else None
            fields.append(
                (literal(name), captures.add(opening, name, found) if found else literal(value))
            )
        posting: DraftRequest = {
            "method": "POST",
            "path": literal(form.action),
            "form": as_form(fields),
        }
        if form.files:
            posting["files"] = {
                name: {"content": "hello", "filename": "hello.txt"} for name in form.files
            }
        needs = f"fill in {', '.join(form.blank)}" if form.blank else "check what it changes"
        self._forms[key] = {
            "name": f"{self._visitor.sequence}: form {len(self._forms) + 1}, {form.action[:60]}",
            **self._heading,
            "skip": f"{needs}, then remove this line",
            "requests": [opening, posting],
        }
