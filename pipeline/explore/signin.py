"""Finds an app's sign-in, proves that it works, and drafts it."""

import itertools
import posixpath
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import unquote_plus

from pipeline import assets
from pipeline.compare.named_secrets import NamedSecrets
from pipeline.content import as_bytes, as_text, header
from pipeline.draft import browsing
from pipeline.draft.requests import SIGNS_OUT, DraftSequence
from pipeline.errors import Red
from pipeline.explore import browser_tab, signin_places
from pipeline.explore.browser_tab import Tab
from pipeline.explore.signin_evidence import Evidence, View, weighed
from pipeline.explore.signin_forms import Box, Credentials, Post, SignInPage
from pipeline.explore.traffic import Traffic, is_html, path_of
from pipeline.proxy.har import Entry
from pipeline.replay.player import Player
from pipeline.requestfile.request import Request
from pipeline.sandbox.origin import Origin

NAME = "sign in"
_MOST_FORMS, _MOST_POSTS, _MOST_SCRIPTS, _MOST_IN_A_BROWSER, _MOST_STEPS = 10, 5, 20, 4, 3
# Sends what signing in takes. It says how it did so, and gives no entries if there is no such way.
_Attempt = Callable[[Traffic, Credentials], tuple[str, list[Entry]]]


def find(player: Player, who: Credentials) -> tuple[DraftSequence, str]:
    """The sequence, and a sentence on how it is known to work. Raises Red."""
    return _Search(player, who).run()


class _Search:
    def __init__(self, player: Player, who: Credentials) -> None:
        self._player, self._who = player, who
        self._origin = Origin.of(player.site.spec.serve)
        self._scripts: dict[str, str] = {}
        self._tried: list[str] = []

    def _guest(self) -> Traffic:
        """From the state that setup left, so that no failed try counts towards a lockout."""
        return Traffic(self._player.send, self._player.start(NAME, None), self._origin, 30)

    def run(self) -> tuple[DraftSequence, str]:
        places = signin_places.Places(self._player.site.spec, self._origin)
        for asked, entry in itertools.islice(places.with_a_sign_in(self._guest), _MOST_FORMS):
            attempts: list[_Attempt] = [partial(_by_header, asked)]
            if not signin_places.asks_for_basic(entry):
                attempts = [partial(self._by_form, asked, n) for n in range(_MOST_POSTS)]
            if found := next(filter(None, (self._judged(asked, each) for each in attempts)), None):
                return found
            if not any(line.startswith(f"{asked}, ") for line in self._tried):
                self._tried.append(f"{asked}: its scripts do not tell how its form is sent")
        if found := self._in_a_browser(places.for_a_browser()[:_MOST_IN_A_BROWSER]):
            return found
        tried = "".join(f"\n  {line}" for line in [*dict.fromkeys(self._tried), *places.summary()])
        raise Red(
            f"Could not sign in{f' as {self._who.user}' * bool(self._who.user)}. This was tried:"
            f"{tried}\nCheck that the dump or `serve.setup` makes this user with this password. Or "
            "sign in yourself with `hopgate replay:browse --record 'sign in'`."
        )

    def _by_form(
        self, path: str, nth: int, traffic: Traffic, who: Credentials
    ) -> tuple[str, list[Entry]]:
        """With the nth of the requests that may send the form."""
        entries, steps = traffic.get(path), []
        for _ in range(_MOST_STEPS):
            page = SignInPage(entries[-1], self._origin)
            if not (box := next(iter(page.boxes()), None)):
                break
            posts = (
                self._posts(page, box, traffic) if box.password else iter([box.post] * (nth + 1))
            )
            if not (post := next(itertools.islice(posts, nth, None), None)):
                return "", []
            steps.append(str(post))
            entries += traffic.followed(traffic.fetch(*post.filled(who)))
            if box.password:
                break
        return ", then ".join(dict.fromkeys(steps)), entries if steps else []

    def _posts(self, page: SignInPage, box: Box, traffic: Traffic) -> Iterator[Post]:
        if box.post and box.post.password:
            yield box.post
        for path in (paths := page.script_paths()[:_MOST_SCRIPTS]):
            if path not in self._scripts:
                self._scripts[path] = as_text(traffic.fetch("GET", path).body)
        yield from page.script_posts(box, map(self._scripts.__getitem__, paths))

    def _in_a_browser(self, paths: list[str]) -> tuple[DraftSequence, str] | None:
        if not paths:
            return None
        try:
            with browser_tab.opened(self._origin, self._player.site.spec.instant) as tab:
                found = (self._judged(path, partial(_by_tab, tab, path)) for path in paths)
                return next(filter(None, found), None)
        except browser_tab.Lacking as error:
            self._tried.append(f"The pages' scripts could not be run. {error}")
            return None

    def _judged(self, asked: str, attempt: _Attempt) -> tuple[DraftSequence, str] | None:
        how, entries = attempt(traffic := self._guest(), self._who)
        if not entries:
            return None
        why = self._what_it_said(entries)
        paths = self._witnesses(asked, entries)
        right = [(self._view(traffic, path), self._view(traffic, path)) for path in paths]
        if any(again.ways_out or not again.is_walled for _, again in right):
            # The start of a password counts under every hash. Its end may not.
            wrong_one = replace(self._who, password=f"Not1{self._who.password}")
            attempt(traffic := self._guest(), wrong_one)
            wrong = [self._view(traffic, path) for path in paths]
            guest = list(map(partial(self._view, self._guest()), paths))
            for (first, again), *others in zip(right, wrong, guest, strict=True):
                if evidence := weighed(first, again, *others):
                    sequence = self._drafted(entries, again.entry, evidence)
                    if self._replays(sequence):
                        said = f"Signed in by {how}: {path_of(again.entry)} then {evidence.why}."
                        said += " The app takes any password." * evidence.takes_any_password
                        return sequence, said
                    why = "it worked, but not when the same requests were sent again"
        self._tried.append(f"{asked}, {how}: {why}")
        return None

    def _view(self, traffic: Traffic, path: str) -> View:
        return View(traffic.get(path)[-1], self._origin)

    def _witnesses(self, asked: str, entries: list[Entry]) -> list[str]:
        """The pages that may show whether someone is signed in."""
        last = entries[-1]
        paths = [path_of(last)] * (last.method == "GET") + signin_places.leads(last, self._origin)
        paths += [
            path_of(each) for each in entries if header(each.request_headers, "authorization")
        ]
        folder = posixpath.dirname(asked.partition("?")[0]).rstrip("/")
        paths += [f"{folder}/", "/", asked]
        return [path for path in dict.fromkeys(paths) if not self._is_unfit(path)]

    def _is_unfit(self, path: str) -> bool:
        return bool(SIGNS_OUT.search(path)) or f"={self._who.password}" in unquote_plus(path)

    def _what_it_said(self, entries: list[Entry]) -> str:
        hidden = NamedSecrets(None, {"PASSWORD": self._who.password}).in_bytes
        *pages, last = (View(replace(e, body=hidden(e.body)), self._origin) for e in entries)
        if last.page.asks_for_a_code():
            return "the app asks for a second factor. Switch that off for this user"
        said = " ".join(last.news(*[each for each in pages if each.entry.body][:1])[:2])
        status = last.entry.flaw or f"status {last.entry.status}"
        return f"not signed in ({status})" + f'. The app says "{said}"' * bool(said)

    def _drafted(self, entries: list[Entry], witness: Entry, evidence: Evidence) -> DraftSequence:
        if (entries[-1].method, entries[-1].url) != ("GET", witness.url):
            entries = [*entries, witness]
        requests = browsing.of_sandbox(entries, self._origin, typed=[self._who.password])
        if evidence.shown and self._who.password not in evidence.shown:
            requests[-1]["expect"] = {"status": witness.status, "contains": evidence.shown}
        sequence: DraftSequence = {"name": NAME, "fresh": True}
        for request in requests:
            if value := request.get("headers", {}).pop("Authorization", None):
                sequence["headers"] = {"Authorization": value}
            if not request.get("headers"):
                request.pop("headers", None)
        sequence["requests"] = requests
        return sequence

    def _replays(self, sequence: DraftSequence) -> bool:
        visitor = self._guest().visitor
        visitor.headers |= sequence.get("headers", {})
        if any("todo" in each for each in sequence["requests"]):
            return False
        for request in map(Request.model_validate, sequence["requests"]):
            answer, expect = self._player.send(request, visitor), request.expect
            assert expect
            is_shown = as_bytes(expect.contains or "") in answer.body
            if answer.missed or answer.status != expect.status or not is_shown:
                return False
        return True


def _by_header(path: str, traffic: Traffic, who: Credentials) -> tuple[str, list[Entry]]:
    value = "Basic " + b64encode(as_bytes(f"{who.user}:{who.password}")).decode()
    first = traffic.fetch("GET", path, [("Authorization", value)])
    traffic.visitor.headers["Authorization"] = value
    return "HTTP Basic", traffic.followed(first)


def _by_tab(tab: Tab, path: str, traffic: Traffic, who: Credentials) -> tuple[str, list[Entry]]:
    tab.traffic, entries = traffic, traffic.get(path)
    patterns = (assets.table("signin")["words"], assets.table("secrets")["user_names"])
    words = [re.sub(r"(?<!\[)\s", "", each) for each in patterns]  # JavaScript has no (?x)
    try:
        entries += tab.show(entries[-1])
        for _ in range(_MOST_STEPS):
            step, sent = tab.call("signIn", who.user, who.password, *words)
            entries += sent
            if tab.has_navigated and sent and is_html(sent[-1]):
                entries += tab.show(sent[-1], forgets=False)
            if step != "on the way":
                break
        if step != "sent":
            return "", []
    except browser_tab.Stuck:
        return "its scripts, which hung", entries
    for each in entries:
        if value := header(each.request_headers, "authorization"):
            traffic.visitor.headers["Authorization"] = value
    return "its scripts, in a browser", entries
