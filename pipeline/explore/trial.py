"""A trial is one thing to try, and a place is where a visitor stands when they try it."""

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.explore import trails
from pipeline.explore.action import Action, Trail


@dataclass(frozen=True)
class Place:
    after: str | None  # the sequence that signs the visitor in
    trail: Trail = ()
    state: Trail = ()  # the part of it that the app remembers
    pages: Trail = ()  # the last ones on the way here, which may show what is stored next
    base: str = "/"  # the address that a script's links start from
    writer: Action | None = None  # the last step that stored something
    is_odd: bool = False

    def leading_to(self, action: Action) -> Trail:
        """The shortest trail that can end in it."""
        start = self.state if action.stands_alone else self.trail
        others = [each for each in dict.fromkeys(trails.sources(action)) if each not in start]
        return (*start, *others, action)


@dataclass(frozen=True)
class Trial:
    kind: str
    place: Place
    trail: Trail
    how: str = ""
    oddity: str = ""
    varies: Action | None = None  # the action that it is a variant of
    new_steps: int = 1  # so many of the trail's last steps have not been seen in this state
    is_stale: Callable[[], bool] | None = None

    @property
    def is_a_variant(self) -> bool:
        return self.kind in ("step", "option", "upload", "values", "value", "address")

    @property
    def only_reads(self) -> bool:
        """Its new steps each look at what was stored, and need none of the others."""
        return self.kind in ("read", "tour", "job")

    @property
    def follows_up(self) -> bool:
        return self.only_reads or self.kind in ("guest", "repeat", "orphan")

    @property
    def subject(self) -> Action:
        return self.varies or self.trail[-1]
