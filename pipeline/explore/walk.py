"""Sends trials to the app, and tells what each step ran and wrote."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ValidationError

from pipeline.content import as_text
from pipeline.draft.requests import DraftRequest
from pipeline.errors import Red
from pipeline.explore import trails
from pipeline.explore.action import RUN, Action, Trail, link
from pipeline.explore.page import within_app
from pipeline.recording.model import Answer, Effect
from pipeline.replay.observers.lines import Lines
from pipeline.replay.player import Player
from pipeline.replay.session import Visitor
from pipeline.replay.soundness import Soundness
from pipeline.requestfile.request import Request
from pipeline.sandbox.origin import Origin

SECONDS = 8
_MOST_REDIRECTS = 3
_STATEMENT = "ran"  # in place of a row, as for ALTER TABLE
_LARGEST_BODY = 3 << 20
_KEEPS_A_DIARY = re.compile(r"(?i)(?<![a-z])logs?$|changelog|audit|history|activit|attempt|locks?$")


class Change(NamedTuple):
    table: str  # or the folder of a file
    verb: str
    columns: str
    key: str = ""

    @property
    def sort(self) -> tuple[str, str, str]:
        return self.table, self.verb, self.columns


class Step(NamedTuple):
    action: Action
    url: str
    answer: Answer
    probes: frozenset[int]
    changes: list[Change]
    fault: str  # why a baseline could not hold it
    is_final: bool = False  # only a new sandbox could take it back, which costs seconds


@dataclass(frozen=True)
class Walk:
    after: str | None
    trail: Trail
    # If the trail's last step has written, these show the result.
    pages: Trail = ()  # unless the app leads on by itself
    then: Trail = ()


@dataclass(frozen=True)
class Walker:
    headers: Mapping[str, str]  # beyond the request file's `defaults`
    origin: Origin
    can_rewind: bool = True  # not where even looking at a page costs a new sandbox

    def walk(
        self, walks: Sequence[Walk], usual: Collection[object], player: Player
    ) -> tuple[list[list[Step]], int]:
        """The steps of each, and how many requests that took. What they share is sent once.

        `usual` are the sorts of change that merely looking at a page makes.
        """
        after, first = walks[0].after, walks[0].trail
        shared = 0
        while all(len(w.trail) > shared + 1 and w.trail[shared] is first[shared] for w in walks):
            shared += 1
        visitor = player.start("", after)
        every = [*first[:shared], *(action for each in walks for action in each.trail[shared:])]
        requests = iter(trails.drafted(every, visitor.captured))
        start = [self._step(player, visitor, a, next(requests), usual) for a in first[:shared]]
        mark = player.mark(visitor) if len(walks) > 1 else None
        found, sent = [], shared
        for each in walks:
            steps = list(start)
            for action, request in [(action, next(requests)) for action in each.trail[shared:]]:
                if not any(step.answer.failure for step in steps):
                    steps.append(self._step(player, visitor, action, request, usual))
            for action in self._onward(steps, each):
                request = trails.drafted([action])[0]
                steps.append(self._step(player, visitor, action, request, usual))
            site = player.site
            visitor = (
                player.rewind(mark) if mark and each is not walks[-1] else player.start("", after)
            )
            if self.can_rewind and player.site is not site:
                at = max((at for at, step in enumerate(steps) if step.changes), default=-1)
                steps[at] = steps[at]._replace(is_final=True)
            found.append(steps)
            sent += len(steps) - shared
        return found, sent

    def _onward(self, steps: list[Step], walk: Walk) -> Iterator[Action]:
        """Where a browser is led after a form, and then the pages that show what it stored."""
        last, start = steps[-1], len(steps)
        if last.fault or (last.action.method == "GET" and not last.changes):
            return
        for _ in range(_MOST_REDIRECTS):
            location = steps[-1].answer.header("location")
            if not (target := location and within_app(steps[-1].url, location, self.origin)):
                break
            yield trails.bound(link(target), steps[-1].action, steps[-1].answer)
        then = walk.then if len(steps) > start else (*walk.pages, *walk.then)
        for action in then if last.changes else ():
            if all(step.action.identity != action.identity for step in steps[start:]):
                yield action

    def _step(
        self,
        player: Player,
        visitor: Visitor,
        action: Action,
        draft: DraftRequest,
        usual: Collection[object],
    ) -> Step:
        url = draft.get("path", "")
        try:
            request = self.request(draft)
        except ValidationError:
            return Step(action, url, Answer(0, "", "", ""), frozenset(), [], "it cannot be written")
        answer = player.send(request, visitor)
        changes = [each for each in _changes(answer.effects) if each.sort not in usual]
        return Step(
            action, url, answer, probes_run(player), changes, fault(player, request, answer)
        )

    def request(self, draft: DraftRequest) -> Request:
        headers = {} if RUN in draft else {"headers": {**self.headers, **draft.get("headers", {})}}
        return Request.model_validate({**draft, **headers, "timeout": SECONDS})


def probes_run(player: Player) -> frozenset[int]:
    return next(each for each in player.observers if isinstance(each, Lines)).latest


def fault(player: Player, request: Request, answer: Answer) -> str:
    if answer.failure or answer.has_died or answer.status >= 500:
        return f"the old app gave {answer.failure or answer.fatal() or answer.status}"
    if len(answer.body) > _LARGEST_BODY or any(each.kind == "process" for each in answer.effects):
        return "its answer is too large, or it leaves a process running"
    soundness = Soundness(player.request_file.contents)
    try:
        soundness.see(request, answer)
        soundness.raise_problems()
    except Red as error:
        return str(error).splitlines()[0].removeprefix(f"{answer.title}: ")
    return ""


def _changes(effects: list[Effect]) -> Iterator[Change]:
    for each in effects:
        verb, *cells = as_text(each.body[:20_000]).split("\n")
        if each.kind == "row":
            columns = " ".join(cell.partition(":")[0] for cell in cells) * (verb == "changed")
            change = Change(
                as_text(each.table), verb, columns, as_text(each.name).rpartition("=")[2]
            )
        elif each.kind == "write":
            folder = posixpath.dirname(as_text(each.name)).split("/")[:2]
            change = Change("/".join(folder) + "/", verb.partition(",")[0], "")
        else:
            continue
        if verb == _STATEMENT and cells[0].upper().startswith("CREATE TABLE"):
            continue  # its rows tell what was stored
        if verb == _STATEMENT or not _KEEPS_A_DIARY.search(change.table.rstrip("/")):
            yield change
