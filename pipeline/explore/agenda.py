"""What to try next: the cheapest group, where a group grows dearer while it gains nothing."""

import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Generic, TypeVar

from pipeline import assets

T = TypeVar("T")
_A_REAL_GAIN = 3
_FIRST_LUCK, _LEAST_LUCK, _RECENT = 0.5, 0.04, 40


@dataclass(eq=False)
class Group(Generic[T]):
    """Trials that are alike, so that the outcome of one says something of the next."""

    kind: str
    cost: float
    patience: int
    waiting: deque[Iterator[T]] = field(default_factory=deque)
    misses: int = 0  # since its last gain; a trial counts as one from when it is handed out
    ticket: int = 0  # of its one entry in the heap that counts


class Agenda(Generic[T]):
    def __init__(self) -> None:
        self._groups: dict[Hashable, Group[T]] = {}
        self._heaps: dict[str, list[tuple[float, int, Group[T]]]] = defaultdict(list)  # by kind
        # The share of each kind's recent trials that gained. A kind may have groups without end.
        self._luck: dict[str, float] = defaultdict(lambda: _FIRST_LUCK)
        self._tickets = 0

    def add(self, kind: str, key: Hashable, trials: Iterable[T], weight: float = 1) -> None:
        """`trials` are made only when their turn comes."""
        if (group := self._groups.get((kind, key))) is None:
            known = assets.table("exploring")["kinds"][kind]
            group = self._groups[kind, key] = Group(kind, known["cost"] * weight, known["patience"])
        group.waiting.append(iter(trials))
        if len(group.waiting) == 1:
            self._queue(group)

    def _queue(self, group: Group[T]) -> None:
        self._tickets += 1
        group.ticket = self._tickets
        if group.waiting and group.misses < group.patience:
            cost = group.cost * (1 + group.misses / 2)
            heapq.heappush(self._heaps[group.kind], (cost, group.ticket, group))

    def _cost(self, kind: str) -> float:
        return self._heaps[kind][0][0] / math.sqrt(self._luck[kind] + _LEAST_LUCK)

    def take(self, most: int, is_wanted: Callable[[T], bool]) -> tuple[Group[T], list[T]] | None:
        while kinds := [kind for kind, heap in self._heaps.items() if heap]:
            _, ticket, group = heapq.heappop(self._heaps[min(kinds, key=self._cost)])
            if ticket != group.ticket:
                continue
            taken: list[T] = []
            while group.waiting and len(taken) < most:
                if (trial := next(group.waiting[0], None)) is None:
                    group.waiting.popleft()
                elif is_wanted(trial):
                    taken.append(trial)
            group.misses += len(taken)
            self._luck[group.kind] *= (1 - 1 / _RECENT) ** len(taken)
            self._queue(group)
            if taken:
                return group, taken
        return None

    def reward(self, group: Group[T], gain: int) -> None:
        """One more branch, which almost any odd value takes, is little sign of more to come."""
        self._luck[group.kind] += min(gain / _A_REAL_GAIN, 1) / _RECENT
        group.misses = 0 if gain >= _A_REAL_GAIN else max(group.misses - 2, 0)
        self._queue(group)

    def give_up(self, group: Group[T]) -> None:
        group.misses = group.patience
        self._queue(group)

    def untried(self) -> Counter[str]:
        """The trials of each kind that are left. It uses them up."""
        left: Counter[str] = Counter()
        for group in list(self._groups.values()):
            left[group.kind] += sum(1 for _ in chain.from_iterable(group.waiting))
        return +left
