"""Tells a sign-in that worked from one that did not, by how one page looks to three visitors."""

import re
from dataclasses import dataclass
from functools import cached_property

from pipeline.content import as_bytes, as_text
from pipeline.draft.requests import SIGNS_OUT
from pipeline.explore.signin_forms import SignInPage
from pipeline.proxy.har import Entry
from pipeline.sandbox.origin import Origin

_LONGEST_LINE = 120


@dataclass(frozen=True)
class View:
    """The answer that a request ends in, after its redirects."""

    entry: Entry
    origin: Origin

    @cached_property
    def page(self) -> SignInPage:
        return SignInPage(self.entry, self.origin)

    @cached_property
    def is_walled(self) -> bool:
        return self.entry.status in (401, 403) or bool(self.page.boxes())

    @cached_property
    def ways_out(self) -> list[str]:
        """The words of its links, buttons and forms that sign out."""
        controls = self.page.html.css("a, button, form, input[type=submit i]")
        texts = (" ".join([*filter(None, c.attributes.values()), c.text()[:80]]) for c in controls)
        found = (match[0] for text in texts if (match := SIGNS_OUT.search(text)))
        return [each for each in found if as_bytes(each) in self.entry.body]

    @cached_property
    def lines(self) -> list[str]:
        """The short texts that a person sees, as the answer spells them."""
        body = re.sub(r"(?is)<(script|style)\b.*?(?:</\1|\Z)", "<", as_text(self.entry.body))
        texts = (each.strip() for each in re.findall(r"(?:^|>)([^<>]+)", body))
        return [each for each in texts if 3 < len(each) <= _LONGEST_LINE and each.isprintable()]

    def news(self, *others: "View") -> list[str]:
        """Its lines that the others lack."""
        return [
            line
            for line in dict.fromkeys(self.lines)
            if not any(as_bytes(line) in other.entry.body for other in others)
        ]


@dataclass(frozen=True)
class Evidence:
    why: str
    shown: str  # a text that only someone who is signed in sees there, if one was found
    takes_any_password: bool = False


def weighed(right: View, again: View, wrong: View, guest: View) -> Evidence | None:
    """`again` is a second look with the right password, from which a passing message is gone."""
    if not all(200 <= each.entry.status < 300 for each in (right, again)):
        return None
    if again.page.asks_for_a_code() and not guest.page.asks_for_a_code():
        return None
    if again.ways_out and not guest.ways_out:
        shown = next((w for w in again.ways_out if as_bytes(w) not in guest.entry.body), None)
        return Evidence(
            "offers to sign out",
            shown or _steady(right, again, guest),
            takes_any_password=bool(wrong.ways_out),
        )
    # Behind HTTP Basic, a page may have a sign-in form of its own.
    if again.is_walled and not guest.entry.status == wrong.entry.status == 401:
        return None
    shown = _steady(right, again, guest, wrong)
    if guest.is_walled and wrong.is_walled:
        return Evidence("opens, and stays shut after a wrong password", shown)
    if shown and not wrong.is_walled:
        return Evidence("shows what neither a guest nor a wrong password gets to see", shown)
    return None


def _steady(right: View, again: View, *others: View) -> str:
    """A line with a digit may hold the time."""
    lines = (line for line in right.news(*others) if line in again.lines)
    return next((line for line in lines if not re.search(r"\d", line)), "")
