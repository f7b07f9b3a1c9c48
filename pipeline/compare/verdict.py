"""The result of comparing two recordings. It holds excerpts, never whole answers."""

from typing import NamedTuple

import msgspec

from pipeline.recording.model import PhpError
from pipeline.requestfile.outline import Accepted, Normalizer, NotSent

UNSTEADY = "<UNSTEADY>"  # what a stretch of a page that cannot be compared is replaced with
Line = list[str]  # pieces of text; every second one is the changed part


class Row(msgspec.Struct, array_like=True, gc=False):
    """One row of a side-by-side diff."""

    changed: bool
    old: Line | None
    new: Line | None


class Cause(msgspec.Struct, frozen=True):
    error: PhpError
    source: str = ""  # that line of the app


class Difference(msgspec.Struct, frozen=True):
    number: int
    sequence: str
    name: str
    label: str
    title: str
    rows: list[Row]
    edits: list[tuple[str, str]]  # each distinct change once, cut short
    signature: str  # equal for differences that are the same edit
    baseline: str  # digests, for accepting
    answer: str
    edits_digest: str
    places: int = 0  # how many edits it has
    is_command: bool = False
    answered: bool = True
    cut: bool = False  # the rows are not the whole diff
    status: tuple[int, int] = (0, 0)
    kind: str = ""  # a key of configs/kinds.toml
    errors: list[Cause] = []  # new on this PHP, the likeliest cause first
    cause: Cause | None = None
    follows: int = 0  # the request whose missed capture this follows
    noise: str = ""  # "all" or "some" of it varies on the old PHP too
    reason: str | None = None  # why it is accepted
    id: str = ""  # the request's

    @property
    def has_fatal(self) -> bool:
        return self.cause is not None and self.cause.error.is_fatal


class Group(msgspec.Struct, frozen=True):
    title: str
    why: str
    numbers: list[int]
    knock_on: bool = False
    more: list[str] = []  # the edits that its title does not name


class Logged(msgspec.Struct, frozen=True):
    cause: Cause
    times: int
    requests: int
    first: int
    new: bool


class Hidden(msgspec.Struct):
    """What one normalizer did to a hop's answers."""

    times: int = 0
    size: int = 0  # bytes
    most_of: list[int] = []  # the answers of whose body it hid over half


class Context(msgspec.Struct, frozen=True):
    """What a verdict says of the app and its files, beside the answers."""

    compared_with: str = ""
    changed_files: list[str] = []
    refusing: list[str] = []  # locked packages whose constraint rules this PHP out
    fixed_code: list[str] = []  # changed fixtures that the requests loaded as PHP
    not_sent: NotSent = msgspec.field(default_factory=NotSent)
    own_files: int = 0
    unreached: list[str] = []


class SetAside(msgspec.Struct, frozen=True):
    """What was not compared, beside what normalizers hid."""

    varied: int  # headers, cookies, files and rows with a value that varies on the old PHP
    left_out: list[str]  # sessions, caches and logs
    ignored: dict[str, int]  # how often each glob of `effects.ignore` matched, on both sides


class Noise(NamedTuple):
    """What two runs of the old app show of a hop's differences."""

    share: dict[int, str]  # "all" or "some", by an answer's number
    suggestions: list[Normalizer]


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    php: str
    baseline_php: str
    runtime: str
    context: Context
    titles: list[tuple[str, str]]  # each request's sequence and label
    differences: list[Difference]
    accepted: list[Difference]
    broken: list[Cause]
    dead_code: list[tuple[Cause, str]]  # broken, and accepted for this reason
    lacking: list[str]  # what the baseline does not hold
    notes: list[str]
    stale: list[Accepted]
    groups: list[Group]
    logged: list[Logged]
    writes: int  # changes of files and rows that were compared
    set_aside: SetAside
    reordered: list[int]  # the answers whose JSON has its keys in another order
    changed_secrets: list[str]
    dying: list[int]  # the answers that end in the same fatal error on both sides
    partly_compared: list[int]
    daemons: list[str]
    left_running: list[str]
    suggestions: list[Normalizer]
    hidden: dict[str, Hidden]
    calls: list[tuple[int, str, str]]  # the request, the call, who answered
    extensions_gone: list[str]
    extensions_new: list[str]
    uncompilable: list[PhpError]
    wrote: list[str]
    seconds: dict[str, float]

    @property
    def passed(self) -> bool:
        return not (self.differences or self.broken)
