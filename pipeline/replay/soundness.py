"""Refuses a baseline that is broken, or that would prove nothing."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator

from pipeline import assets, console
from pipeline.errors import Red
from pipeline.recording.model import SOURCE, TIMED_OUT, Answer
from pipeline.replay.observers import effects
from pipeline.requestfile.model import Contents
from pipeline.requestfile.request import Request

_MOST_PROBLEMS = 10
_SHOWN_BYTES = 300
_HTTPS = "If it wants HTTPS, name its address as serve.url."
_UNDEFINED = re.compile(r"undefined function (?:\w+\\)*(\w+)|Class ['\"](\w+)['\"] not found")
_ALLOW_WEAK = (
    'Check `serve` and the PHP errors, or set "allow_weak_baseline": true in the request file.'
)


def expendable(file: Contents) -> set[str]:
    """The drafted sequences, but for one that most requests come after, such as a sign-in."""
    sequences = [sequence for _, sequence in file.numbered()]
    later: Counter[str | None] = Counter()
    for each in reversed(sequences):
        later[each.after] += len(each.requests) + later[each.name]
    total = sum(len(each.requests) for each in sequences)
    return {str(each.name) for each in sequences if each.found_by and 2 * later[each.name] < total}


class Soundness:
    """A request of the `expendable` sequences that falls short is marked, and is no problem."""

    def __init__(self, file: Contents, expendable: Collection[str] = ()) -> None:
        self._file, self._expendable = file, expendable
        self._unmet: list[str] = []
        self._seen = 0
        self._problems: list[str] = []
        self._unseen = {*file.effects.sqlite, *file.effects.files}
        self._paths: set[str] = set()
        self._kinds: set[int] = set()
        self._first: Answer | None = None
        self._all_broken = True
        self._redirect: Answer | None = None
        self._shows_more = self._shows_a_page = False  # than redirects and 404s

    def see(self, request: Request, answer: Answer) -> None:
        problems = [f"{answer.title}: {problem}" for problem in self._faults(request, answer)]
        if problems:
            problems[-1] += _shown(answer)
        self._seen += 1
        if problems and answer.sequence in self._expendable and not answer.failure:
            answer.is_unmet = True
            self._unmet.append(problems[-1])
            return
        self._problems += problems
        if answer.failure or len(self._problems) >= _MOST_PROBLEMS:
            self.raise_problems()
        for effect in (each for each in answer.effects if each.kind in ("file", "sqlite")):
            self._unseen = {glob for glob in self._unseen if not effects.matches(glob, effect.name)}
        if request.run:  # it says nothing of whether the pages work
            return
        self._first = self._first or answer
        self._paths.add(request.path.partition("?")[0])
        self._kinds.add(hash((answer.status, answer.header("location"), answer.body)))
        expected = request.expect is not None and request.expect.status == answer.status >= 500
        self._all_broken &= not expected and (answer.status >= 500 or answer.has_died)
        self._note_redirects(request, answer)

    def _note_redirects(self, request: Request, answer: Answer) -> None:
        if 300 <= answer.status < 400 and answer.header("location"):
            self._redirect = self._redirect or answer
            self._shows_more |= bool(answer.effects or answer.calls)
        elif answer.status != 404:
            extension = request.path.partition("?")[0].rpartition(".")[2].lower()
            self._shows_more = True
            self._shows_a_page |= extension not in assets.table("serving")["types"]

    def _faults(self, request: Request, answer: Answer) -> Iterator[str]:
        if answer.failure.startswith(TIMED_OUT):
            yield (
                f"{answer.failure}. Mend the page, raise its `timeout`, or remove the request. "
                "A page that waits for time to pass needs serve.clock set to false."
            )
        elif answer.failure:
            yield f"{answer.failure}. Mend the page, or remove the request."
        else:
            yield from self._shortfalls(request, answer)

    def _shortfalls(self, request: Request, answer: Answer) -> Iterator[str]:
        if answer.body.startswith(SOURCE):
            yield "the server sent PHP source in place of running it. Remove the request."
        elif answer.has_died and not (request.expect or self._file.allow_weak_baseline):
            yield (
                "PHP dies here, so no hop would check the code after that line. Mend the page or "
                f"the setup. If it is meant to die, give it `expect: {answer.status}`."
            )
        elif request.run and answer.status and getattr(request.expect, "status", None) is None:
            yield f"the command failed. Mend it, or give it `expect: {answer.status}`."
        if expect := request.expect:
            if expect.status not in (None, answer.status):
                yield f"answered {answer.status}, not the expected {expect.status}."
            elif expect.contains and expect.contains.encode() not in answer.body:
                yield f'the answer does not contain the expected "{expect.contains}".'
        for name in answer.missed:
            yield f'the capture "{name}" found nothing. Check its pattern against the answer.'
        outbound = self._file.serve.outbound
        for call in answer.calls if outbound.har and not outbound.allow_misses else ():
            if call.outcome == "missed":
                yield (
                    f"called {call.method} {console.printable(call.url)}, which is not in the "
                    "recording. Record it, or set serve.outbound.allow_misses.\n    "
                    + call.why.replace("\n", "\n    ")
                )
        for effect in answer.effects:
            if effect.body.startswith(effects.FAILED):
                said = console.printable(effect.body.removeprefix(effects.FAILED)[:2000]).strip()
                yield f"the effect `{os.fsdecode(effect.name)}` {said}"

    def raise_problems(self) -> None:
        if self._problems:
            raise Red("\n".join(self._problems))

    def conclude(self) -> None:
        if 2 * len(self._unmet) > self._seen:  # what is left would prove little
            self._problems += self._unmet[:_MOST_PROBLEMS]
        self.raise_problems()
        if self._unseen:
            raise Red(
                f"effects names {console.some(sorted(self._unseen))}, but no such file appeared."
            )
        if self._file.allow_weak_baseline or self._first is None:
            return
        cause = _shown(self._first)
        if redirect := self._redirect:
            wants_https = redirect.header("location").startswith("https://")
            if not self._shows_more or (wants_https and not self._shows_a_page):
                advice = _HTTPS if wants_https else "Add a request for where they lead."
                raise Red(
                    f"The app only redirects, which proves nothing. {advice} "
                    f'Or set "allow_weak_baseline": true.\n{redirect.title}{_shown(redirect)}'
                )
        if self._all_broken:
            raise Red(
                f"Every answer is a 5xx or a PHP fatal, which proves nothing. {_ALLOW_WEAK}{cause}"
            )
        if len(self._paths) >= 3 and len(self._kinds) == 1:
            raise Red(
                f"All {len(self._paths)} paths gave one and the same answer (status "
                f"{self._first.status}), which proves nothing. {_ALLOW_WEAK}{cause}"
            )


def _shown(answer: Answer) -> str:
    """What the app answered, to stand below a problem."""
    lines = []
    if not answer.failure:
        location = answer.header("location")
        text = re.sub(
            rb"(?is)<(head|script|style)\b.*?</\1>|<[^<>]*>", b" ", answer.body[: 1 << 16]
        )
        start = console.printable(b" ".join(text.split())[:_SHOWN_BYTES]) or "(no text)"
        verb = "exited with" if answer.is_command else "answered"
        lines.append(f"It {verb} {answer.status}{f' to {location}' if location else ''}: {start}")
    if fatal := answer.fatal():
        lines.append(str(fatal))
        if extension := extension_for(fatal.message):
            lines.append(
                f'This PHP lacks {extension}. Add it to hopgate.toml: extensions = ["{extension}"]'
            )
    elif answer.status >= 500:  # such as Apache's word on a line of .htaccess
        lines += [error.message for error, _ in answer.errors if error.level == "log"][:1]
    return "".join(f"\n    {line}" for line in lines)


def extension_for(message: str) -> str | None:
    found = _UNDEFINED.search(message)
    name = found and (found[1] or found[2])
    starts = assets.table("missing")
    return next((each for each in starts if name and name.startswith(tuple(starts[each]))), None)
