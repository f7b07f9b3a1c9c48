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


class Branch(msgspec.Struct, frozen=True):
    """The suspect of a difference: where its request first went another way."""

    file: str
    line: int
    was: str
    now: str
    source: str


class Difference(msgspec.Struct, frozen=True):
    number: int
    sequence: str
    name: str
    label: str
    title: str
    rows: list[Row]
    baseline: str  # digests, for accepting
    answer: str
    is_command: bool = False
    answered: bool = True
    cut: bool = False  # the rows are not the whole diff
    status: tuple[int, int] = (0, 0)
    errors: list[Cause] = []  # the new ones that may have caused it, the likeliest first
    suspect: Branch | None = None
    follows: int = 0  # the request whose missed capture this follows
    noise: str = ""  # "all" or "some" of it varies on the old PHP too
    reason: str | None = None  # why it is accepted, or a part of it
    is_accepted_in_part: bool = False
    is_odd: bool = False  # it takes a value that ordinary use would not send
    id: str = ""  # the request's

    @property
    def cause(self) -> Cause | None:
        return self.errors[0] if self.errors else None

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """Ordinary use comes first, then odd values, then noise, and last what only follows."""
        return bool(self.follows) and not self.has_fatal, self.noise == "all", self.is_odd

    @property
    def has_fatal(self) -> bool:
        return self.cause is not None and self.cause.error.is_fatal


class Mark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What an acceptance knows a change by."""

    exact: str  # its edits, at their offsets in the baseline's answer
    loose: str  # its edits, with the text around them
    said: str  # in words
    secret: str = ""  # a digest of the secrets that it brings. No report may show it


class Group(msgspec.Struct, frozen=True):
    """One change, in all the answers that have it. An answer can be in several groups."""

    title: str
    why: str
    marks: dict[int, list[Mark]]  # its part of each answer, by number
    example: int
    rows: list[Row]  # the example's, without the edits of other groups
    more: list[str] = []  # the edits that its title does not name
    errors: list[Cause] = []
    suspect: Branch | None = None
    knock_on: bool = False
    is_odd: bool = False  # all its answers are

    @property
    def numbers(self) -> list[int]:
        return list(self.marks)


class Work(msgspec.Struct, frozen=True):
    """A line to mend."""

    cause: Cause
    state: str  # "fails", "cannot run" or "will fail"
    requests: list[int] = []
    fix: str = ""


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


class Tested(msgspec.Struct):
    """What the requests did. Each name has the number of times that it came up."""

    flows: dict[str, int] = {}
    pages: dict[str, int] = {}
    forms: dict[str, int] = {}
    commands: dict[str, int] = {}
    tables: dict[str, int] = {}
    mail: dict[str, int] = {}
    calls: dict[str, int] = {}


class Unreached(msgspec.Struct, frozen=True):
    """A stretch of a file in which no line ran."""

    file: str
    first: int
    last: int
    lines: int  # executable ones
    source: list[tuple[int, str]]  # its start


class Reach(msgspec.Struct, frozen=True):
    """Of executable lines. With none, they were not measured."""

    lines: int = 0
    run: int = 0
    folders: list[tuple[str, int, int]] = []  # each with its lines, and those that ran
    largest: list[Unreached] = []
    unprobed: list[str] = []
    note: str = ""


class Context(msgspec.Struct, frozen=True):
    """What a verdict says of the app and its files, beside the answers."""

    app: str = ""
    commit: str = ""
    unsaved: int = 0  # files that differ from that commit
    words: tuple[str, ...] = ()  # the settings that a command needs, to be for the same app
    compared_with: str = ""
    changed_files: list[str] = []
    refusing: list[str] = []  # locked packages whose constraint rules this PHP out
    fixed_code: list[str] = []  # changed fixtures that the requests loaded as PHP
    not_sent: NotSent = msgspec.field(default_factory=NotSent)
    own_files: int = 0
    unreached: list[str] = []
    needed_elsewhere: list[Accepted] = []  # by the last verdicts of other hops
    is_partial: bool = False  # only some of the requests were replayed


class SetAside(msgspec.Struct, frozen=True):
    """What was not compared, beside what normalizers hid."""

    varied: int  # headers, cookies, files and rows with a value that varies on the old PHP
    left_out: list[str]  # sessions, caches and logs
    ignored: dict[str, int]  # how often each glob of `effects.ignore` matched, on both sides
    build_facts: int = 0  # PHP's version, memory use and timings
    switched_off: dict[int, str] = {}  # why only the status of these answers is compared


class Noise(NamedTuple):
    """What two runs of the old app show of a hop's differences."""

    share: dict[int, str]  # "all" or "some", by an answer's number
    suggestions: list[Normalizer]


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    php: str
    baseline_php: str
    runtime: str
    replayed_at: int
    context: Context
    titles: dict[int, tuple[str, str]]  # each request's sequence and label, by its number
    found_by: dict[str, str]  # how each drafted sequence was found
    differences: list[Difference]
    accepted: list[Difference]
    broken: list[Cause]
    dead_code: list[tuple[Cause, str]]  # broken, and accepted for this reason
    forecast: list[Work]
    lacking: list[str]  # what the baseline does not hold
    notes: list[str]
    used: list[Accepted]
    stale: list[Accepted]
    groups: list[Group]
    logged: list[Logged]
    old_errors: list[tuple[PhpError, int]]  # with those that the app hides, and their requests
    tested: Tested
    reach: Reach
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
    def partial(self) -> bool:
        return self.context.is_partial

    @property
    def passed(self) -> bool:
        return not (self.differences or self.broken or self.partial)
