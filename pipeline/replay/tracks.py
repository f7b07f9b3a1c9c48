"""A request file's sequences as tracks. Sequences see each other's writes only within a track."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pipeline.requestfile.load import RequestFile
from pipeline.requestfile.request import Request


@dataclass(frozen=True)
class Numbered:
    number: int
    id: str
    request: Request


@dataclass(frozen=True, eq=False)
class Leg:
    """A sequence, with its requests' places in the file."""

    name: str
    after: str | None
    requests: Sequence[Numbered]


@dataclass(frozen=True)
class Track:
    prelude: list[Leg]  # the `after` chain of a fresh sequence, which other tracks record
    legs: list[Leg]


class Tracks:
    """The plain sequences are one track, and each fresh one starts another."""

    def __init__(self, file: RequestFile) -> None:
        self._legs: dict[str, Leg] = {}
        self._track_of: dict[str | None, Track] = {None: Track([], [])}
        self.every = [self._track_of[None]]
        places = enumerate(file.ids, 1)
        for sequence in file.sequences:
            numbered = [Numbered(*next(places), request) for request in sequence.requests]
            self._legs[str(sequence.name)] = leg = Leg(str(sequence.name), sequence.after, numbered)
            if sequence.fresh:
                self.every.append(Track(self.chain(leg.after), []))
            track = self.every[-1] if sequence.fresh else self._track_of[leg.after]
            track.legs.append(leg)
            self._track_of[leg.name] = track
        self.every = [track for track in self.every if track.legs]
        self.preludes = {leg.name for track in self.every for leg in track.prelude}

    def chain(self, name: str | None) -> list[Leg]:
        """That sequence, after those that it goes on from."""
        found = []
        while name is not None:
            found.append(self._legs[name])
            name = found[-1].after
        return found[::-1]

    def is_recorded_so(self, chain: Sequence[Leg]) -> bool:
        """Whether the last of these is recorded with just the others before it."""
        track = self._track_of[chain[-1].name]
        return [*track.prelude, *track.legs][: len(chain)] == list(chain)

    def needed_for(self, names: Collection[str]) -> list[Track]:
        """What must be played, and no more, for these sequences to answer as in a whole replay."""
        found = []
        for track in self.every:
            if ends := [at for at, leg in enumerate(track.legs, 1) if leg.name in names]:
                found.append(replace(track, legs=track.legs[: ends[-1]]))
        return found


def in_playing_order(tracks: Sequence[Track], backwards: bool) -> list[Track]:
    """Those with one prelude come together, so that it is played once.

    A second run goes backwards. Whatever one track leaves for the next in spite of the snapshot
    then shows as varying, and not first on a hop.
    """
    groups: dict[tuple[Leg, ...], list[Track]] = {}
    for track in tracks:
        groups.setdefault(tuple(track.prelude), []).append(track)
    return [track for group in groups.values() for track in group[:: -1 if backwards else 1]]
