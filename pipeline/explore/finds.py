"""The trails that are worth keeping, and the choice among them for a draft of bounded size."""

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from pipeline.explore.action import RUN, Action, Trail

_FIELDS_A_REQUEST = 60  # so many make a draft as much longer as one more request does
_A_NEW_SANDBOX = 200  # requests take as long
_LONGEST_NAME = 110
_SAMPLES_SHARE = 0.25
_SAMPLES_A_SHAPE = 12


@dataclass(frozen=True)
class Find:
    after: str | None
    trail: Trail
    statuses: tuple[int, ...]
    state: int  # how many of its first steps make the state that the rest only read
    subject: Action
    how: str
    found_by: str
    is_odd: bool
    is_final: bool  # a replay needs a new sandbox after it

    @property
    def name(self) -> str:
        verb = "run" if self.subject.method == RUN else "send" if self.subject.is_form else "open"
        words = f"{verb} {self.subject.label} {self.how}".split()
        return "".join(filter(str.isprintable, " ".join(words)))[:_LONGEST_NAME]


@dataclass
class _Kept:
    find: Find
    ran: int = 0  # a bit for each probe
    warned: frozenset[Hashable] = frozenset()
    rank: int = 0  # of a sample; the lowest is kept first


@dataclass
class Finds:
    _bits: dict[int, int] = field(default_factory=dict)
    _kept: list[_Kept] = field(default_factory=list)
    _samples: dict[Hashable, _Kept] = field(default_factory=dict)

    def _mask(self, probes: Iterable[int]) -> int:
        bits = self._bits
        places = [bits.setdefault(each, len(bits)) for each in probes]
        digits = bytearray(b"0" * (len(bits) + 1))
        for place in places:
            digits[~place] = 49
        return int(digits, 2)

    def probes(self, chosen: Iterable[Find]) -> list[int]:
        wanted, mask = set(map(id, chosen)), 0
        for each in self._kept:
            mask |= each.ran if id(each.find) in wanted else 0
        digits = f"{mask:0{len(self._bits)}b}"
        return [probe for probe, place in self._bits.items() if digits[~place] == "1"]

    def keep(self, find: Find, probes: Iterable[int], warned: Iterable[Hashable]) -> None:
        self._kept.append(_Kept(find, self._mask(probes), frozenset(warned)))

    def wants(self, sample: Hashable) -> bool:
        return sample not in self._samples

    def sample(self, key: Hashable, find: Find, rank: int) -> None:
        """It ran nothing new, but the same lines may treat its values otherwise on a new PHP."""
        self._samples[key] = _Kept(find, rank=rank)

    def chosen(
        self,
        most: int,
        probes: Iterable[int],
        warned: Iterable[Hashable],
        is_drafted: Callable[[Find], bool],
    ) -> tuple[list[Find], int]:
        """Also how many more would have added lines. The rest is what other requests do already."""
        found: list[Find] = []
        paid: set[object] = set()

        def state(find: Find) -> object:
            return find.after, *(each.identity for each in find.trail[: find.state])

        def cost(find: Find) -> float:
            """Finds that read the same state share the steps that make it."""
            own = find.trail[find.state :] if state(find) in paid else find.trail
            length = sum(1 + len(each.fields) / _FIELDS_A_REQUEST for each in own)
            return max(length, 0.5) + _A_NEW_SANDBOX * find.is_final

        def take(find: Find) -> float:
            found.append(find)
            price = cost(find)
            paid.add(state(find))
            return price

        ran, told, spent = self._mask(probes), set(warned), 0.0

        def worth(each: _Kept) -> float:
            lines = (each.ran & ~ran).bit_count()
            return (lines + 1000 * len(each.warned - told)) / cost(each.find)

        heap = [(-worth(each), at) for at, each in enumerate(self._kept)]
        heapq.heapify(heap)
        samples = [each for each in self._ranked() if not is_drafted(each)]
        for_lines = most - min(most * _SAMPLES_SHARE, sum(map(cost, samples)))
        left_out = 0
        while heap:
            _, at = heapq.heappop(heap)
            each = self._kept[at]
            if (now := worth(each)) and heap and -now > heap[0][0]:
                heapq.heappush(heap, (-now, at))
            elif now and spent >= for_lines:
                left_out += 1
            elif now:
                ran, spent = ran | each.ran, spent + take(each.find)
                told |= each.warned
        for find in samples:
            spent += take(find) if spent < most else 0
        return found, left_out

    def _ranked(self) -> list[Find]:
        """Each action gets its best sample before any gets its second."""
        taken: Counter[str] = Counter()
        ranked = []
        for at, each in enumerate(sorted(self._samples.values(), key=lambda each: each.rank)):
            taken[shape := f"{each.find.subject.method} {each.find.subject.label}"] += 1
            if taken[shape] <= _SAMPLES_A_SHAPE:
                ranked.append((each.rank * 2 + taken[shape], at, each.find))
        return [find for *_, find in sorted(ranked)]
