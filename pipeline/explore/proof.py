"""Finds -> named sequences that have answered alike on the app's untouched files."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from pipeline.draft.requests import CRAWLED, DraftRequest, DraftSequence, numbered
from pipeline.explore import standing, trails
from pipeline.explore.action import Action
from pipeline.explore.crew import Crew
from pipeline.explore.finds import Find
from pipeline.explore.walk import Walker, fault
from pipeline.replay.player import Player

_MOST_READS = 10  # in one sequence
Steps = list[tuple[Action, int]]  # each with its status


@dataclass(frozen=True)
class Proof:
    walker: Walker
    homes: Mapping[str | None, tuple[str, object]]  # a page, and what it shows when signed in

    def sequences(
        self, crew: Crew, finds: list[Find], taken: Collection[str], advance: Callable[[], None]
    ) -> tuple[list[DraftSequence], list[Find]]:
        """Also the finds that are in them."""
        proved: list[tuple[list[Find], list[DraftRequest]]] = []
        waiting = list(_bundles(finds))
        while waiting:
            futures = [(each, crew.give(partial(self._tried, each))) for each in waiting]
            waiting = []
            for bundle, future in futures:
                if requests := crew.result(future):
                    proved.append((bundle, requests))
                elif len(bundle) > 1:  # one of them may spoil the others
                    waiting += [[each] for each in bundle]
                advance()
        names, found = set(taken), list[DraftSequence]()
        for bundle, requests in sorted(proved, key=lambda each: _order(each[0][0])):
            names.add(name := numbered(_name(bundle), names, " #"))
            first = bundle[0]
            ways = dict.fromkeys(each.found_by for each in bundle)
            sequence: DraftSequence = {"name": name, "found_by": f"{CRAWLED}: {', '.join(ways)}"}
            if any(each.is_odd for each in bundle):
                sequence["odd_values"] = True
            if first.after:
                sequence["after"] = first.after
            sequence["fresh"] = True
            found.append(sequence | {"requests": requests})
        return found, [each for bundle, _ in proved for each in bundle]

    def _tried(self, bundle: list[Find], player: Player) -> list[DraftRequest] | None:
        after, steps = bundle[0].after, _steps(bundle)
        visitor = player.start("", after)
        requests = trails.drafted([action for action, _ in steps], visitor.captured)
        for draft, (_, status) in zip(requests, steps, strict=True):
            request = self.walker.request(draft)
            answer = player.send(request, visitor)
            if answer.status != status or fault(player, request, answer):
                return None
            draft["expect"] = status
        if len(bundle) > 1 and after in self.homes:
            home, signed_in = self.homes[after]
            answer = player.send(self.walker.request({"path": home}), visitor)
            if standing.shown(answer, self.walker.origin) != signed_in:
                return None
        return requests


def _bundles(finds: list[Find]) -> Iterator[list[Find]]:
    """Finds that only read the same state go into one sequence."""
    alike: dict[object, list[Find]] = defaultdict(list)
    for each in sorted(finds, key=_order):
        state = tuple(action.identity for action in each.trail[: each.state])
        area = () if state else (each.is_odd, each.found_by, _area(each.subject))
        alike[each.after, state, area].append(each)
    for listed in alike.values():
        yield from (listed[at : at + _MOST_READS] for at in range(0, len(listed), _MOST_READS))


def _steps(bundle: list[Find]) -> Steps:
    """A later find's tokens are taken from its own pages, or from the like ones of the first."""
    first = bundle[0]
    steps: Steps = list(zip(first.trail, first.statuses, strict=True))
    for each in bundle[1:]:
        reads = list(zip(each.trail, each.statuses, strict=True))[each.state :]
        twins = dict(zip(each.trail[: each.state], first.trail, strict=False))
        shown = {source for action, _ in reads for source in trails.sources(action)}
        sent = {action.identity for action, _ in steps[first.state :]}
        steps += [
            (twins.setdefault(action, trails.rebound(action, twins)), status)
            for action, status in reads
            if action in shown or action.identity not in sent
        ]
    return steps


def _area(action: Action) -> str:
    return action.page.rstrip("/").rpartition("/")[0]


def _order(find: Find) -> tuple[object, ...]:
    return find.after or "", find.state > 0, find.subject.label, find.is_odd, find.how


def _name(bundle: list[Find]) -> str:
    first = bundle[0]
    if len(bundle) > 1 and not first.state:
        return f"{first.name} and {len(bundle) - 1} more"
    return first.name
