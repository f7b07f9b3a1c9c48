"""Finds how much context a value needs, so that its pattern hides nothing that was steady."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pipeline import pattern
from pipeline.learn import anchor


class Place(NamedTuple):
    """One part of one answer."""

    number: int
    position: int
    request: str
    identity: str  # the request with its sequence
    is_head: bool


class Sighting(NamedTuple):
    """A value that varied."""

    place: Place
    before: tuple[str, ...]  # patterns for the text before it, the nearest first
    named_at: int  # how many of them reach a word that names it
    samples: tuple[bytes, ...]


class Steady(NamedTuple):
    """A value of the same shape that did not."""

    place: Place
    before: bytes
    value: bytes


class Branch(NamedTuple):
    steps: tuple[str, ...]
    sightings: Sequence[Sighting]
    clashes: Sequence[Steady]  # what no context tells from them


def branches(sightings: Sequence[Sighting], steady: Sequence[Steady], depth: int) -> list[Branch]:
    """The sightings agree in their first `depth` steps."""
    steps = sightings[0].before[:depth]
    if steady:
        context = pattern.compiled(anchor.joined(steps) + r"\z")
        hidden = {text for text in {each.before for each in steady} if context.spans(text)}
        steady = [each for each in steady if each.before in hidden]
    here = [Branch(steps, sightings, steady)]
    if not steady:
        return here
    further: dict[tuple[str, ...], list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        further[sighting.before[depth : depth + 1]].append(sighting)
    if () in further:  # one has no more context, and its pattern covers the others
        return here
    found = [each for group in further.values() for each in branches(group, steady, depth + 1)]
    # Where a longer context tells nothing more apart, a short one does as well.
    is_named = all(sighting.named_at <= depth for sighting in sightings)
    return here if is_named and all(len(each.clashes) == len(steady) for each in found) else found


def are_steady_by_chance(sightings: Sequence[Sighting], steady: Sequence[Steady]) -> bool:
    """What has few values, such as the tip of the day, is the same in every run on some pages."""
    seen = {value for each in sightings for value in each.samples}
    places = {each.place for each in sightings}
    return (
        len({place.request for place in places}) > 1
        and places.isdisjoint(each.place for each in steady)
        and seen.issuperset(each.value for each in steady)
    )
