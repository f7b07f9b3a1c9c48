"""What the steps need to know of the request file, as plain data that loads without pydantic."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pipeline.errors import HopgateError
from pipeline.workspace import state

NAMES = ("replay.jsonnet", "booster-replay.json")
LEARNED = "hopgate.normalizers.toml"
ACCEPTED = "hopgate.accepted.toml"
VOLATILE = "<VOLATILE>"


class Normalizer(msgspec.Struct, frozen=True):
    """One pattern of a normalizer. `scope` is its `in`, or preset, or calls."""

    name: str
    pattern: str
    replace: str = VOLATILE
    scope: str = "body"
    requests: tuple[str, ...] = ()
    field: tuple[str, ...] = ()  # the keys that lead to a JSON value, in place of the pattern
    is_random: bool = False  # it leaves a value that has stopped varying
    sort: str = ""  # a pattern for the items of a match, which is then sorted and not replaced
    is_image: bool = False  # in place of the pattern: an image counts by its type and size

    def as_written(self) -> dict[str, object]:
        """As it stands in a request file."""
        written: dict[str, object] = {"name": self.name, "pattern": self.pattern}
        written |= {"random": self.is_random, "sort": self.sort, "image": self.is_image}
        written |= {"replace": self.replace, "in": self.scope, "requests": list(self.requests)}
        defaults: list[object] = [VOLATILE, "body", [], False, ""]
        return {
            key: value for key, value in written.items() if key == "name" or value not in defaults
        }


class Comparison(msgspec.Struct, frozen=True):
    """All that decides whether two raw answers are the same."""

    normalizers: tuple[Normalizer, ...] = ()
    fold_whitespace: bool = True
    json_by_value: bool = True
    headers: tuple[str, ...] = ()
    ignore_cookies: tuple[str, ...] = ()
    errors: str = "fatal"
    ignored_writes: tuple[str, ...] = ()
    fold_everywhere: bool = False  # also where spaces show, as when older acceptances were made
    switched_off: tuple[tuple[str, str], ...] = ()  # by learning: each request's id, and why

    def plus(self, more: Sequence[Normalizer]) -> "Comparison":
        return msgspec.structs.replace(self, normalizers=(*self.normalizers, *more))


class Accepted(msgspec.Struct, frozen=True):
    sequence: str
    request: str
    php: str
    reason: str
    baseline: str
    answer: str = ""  # earlier releases accepted a whole answer, by this digest and the next
    edits: str = ""
    id: str = ""  # the request's
    marks: tuple[str, ...] = ()  # of the changes that it accepts
    secrets: str = ""  # a salted hash of those that the changes bring


class DeadCode(msgspec.Struct, frozen=True):
    """A file or a folder in which code that cannot run is accepted."""

    path: str
    reason: str

    def covers(self, file: str) -> bool:
        return f"{file}/".startswith(f"{self.path}/")


class NotSent(msgspec.Struct, frozen=True):
    """What `skip` switches off."""

    requests: int = 0
    forms: int = 0  # those of them that are no GET


class Outline(msgspec.Struct, frozen=True):
    fingerprint: str
    serving: str  # the part of the fingerprint that setup can see
    count: int
    after: dict[str, str]  # the sequence that each goes on from
    has_setup: bool
    server: str
    fixtures: list[str]
    service_images: list[str]
    clock: bool | int
    comparison: Comparison
    accepted: list[Accepted]
    dead_code: list[DeadCode]
    not_sent: NotSent
    stamps: dict[bytes, str]  # each file that was read or looked for, as it was then
    dumps: list[bytes] = []
    found_by: dict[str, str] = {}  # by the name of a drafted sequence
    odd: list[str] = []  # the sequences with `odd_values`

    def is_current(self) -> bool:
        return all(
            state.content_stamp(Path(os.fsdecode(path))) == was for path, was in self.stamps.items()
        )


def find(app: Path, named: str | None) -> Path | None:
    if named:
        return Path(os.path.normpath(app / named))
    found = [app / name for name in NAMES if (app / name).exists()]
    if len(found) > 1:
        raise HopgateError(
            f"{app} has both {' and '.join(NAMES)}. Remove one, or choose with file=NAME."
        )
    return found[0] if found else None


def additions(path: Path) -> list[Path]:
    """The files of drafted sequences that run after the request file's own."""
    names = sorted(os.listdir(path.parent)) if path.parent.is_dir() else []
    return [
        path.with_name(name)
        for kind in ("signin", "browse", "crawl", "har")  # a crawl may go on from the first two
        for name in names
        if name.startswith(f"{path.stem}.{kind}") and name.endswith(".jsonnet")
    ]
