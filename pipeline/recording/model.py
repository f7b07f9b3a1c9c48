"""A recording: what the app answered, before any normalizer.

Users keep these across releases, so a new field needs a default. A new thing to compare needs no
new format: it gets a name in `Summary.holds`, and a line in compare/as_recorded.py.
"""

import msgspec

from pipeline.code.symbols import Symbols
from pipeline.content import as_text

FORMAT = 3
# What a recording may hold beside the answers, mails, calls and named effects.
CALL_HEADERS, BACKGROUND, ROW_ORDER = "the headers of calls", "background work", "the order of rows"
HIDDEN_ERRORS = "the errors of jobs, of exception handlers and of the app's own log"
CODE = "what the old PHP could compile and call"
WRITES, HEADERS = "the files and rows that requests wrote", "most headers, and cookies' values"
CONNECTIONS = "SMTP and refused connections"
STEADIED = "seeded random numbers and pinned file times"
HOLDS = (
    CALL_HEADERS,
    BACKGROUND,
    ROW_ORDER,
    HIDDEN_ERRORS,
    CODE,
    WRITES,
    HEADERS,
    CONNECTIONS,
    STEADIED,
)
# The ways in which saved recordings have hidden their secrets.
FIELDS_ONLY, UNSALTED, SALTED = "fields only", "unsalted", "salted"
UNCAUGHT = "uncaught"  # the level of an exception that only the app's own handler took
CAUGHT = "caught"  # the level of an exception that the app caught, which only probes see
UNANSWERED = ("missed", "failed")  # outcomes of a call
CUT_SHORT = "hopgate-cut-short"  # the header that a body shorter than its Content-Length gets
SOURCE = b"hopgate does not keep PHP source. This answer was the file "  # stands for that body
TIMED_OUT = "no answer within"
RUN = "run "  # starts the `request` of a command, whose `status` is its exit code
SMTP, REFUSED = "SMTP", "REFUSED"  # in place of a call's method


def short(php: str) -> str:
    return ".".join(php.split(".")[:2])


class PhpError(msgspec.Struct, frozen=True, omit_defaults=True):
    level: str  # fatal, uncaught, warning, notice, deprecated; or log, for the app's own lines
    message: str
    file: str = ""
    line: int = 0

    @property
    def is_fatal(self) -> bool:
        return self.level in ("fatal", UNCAUGHT)

    def __str__(self) -> str:
        place = f" in {self.file}:{self.line}" if self.file else ""
        return f"{self.level.capitalize()}: {self.message}{place}"


class Call(msgspec.Struct, frozen=True, omit_defaults=True):
    """An outbound call. Its outcome is the proxy's, or "failed" for a look-up that led to none."""

    method: str
    url: bytes
    outcome: str
    body: bytes = b""
    why: str = ""
    headers: bytes = b""  # sorted lines

    @property
    def title(self) -> bytes:
        return b"call: %s %s\n" % (self.method.encode(), self.url)


class Effect(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str  # mail, process, write or row; or, as `effects` names them, sqlite, file or command
    name: bytes
    body: bytes
    ordered: list[bytes] = []  # a database's tables in which the order of the rows counts
    table: bytes = b""  # of a row
    is_decoded: bool = False  # of a mail, so that its secrets can be found
    job: int = 0  # tells apart the processes, other than the server, that sent a request's mails

    @property
    def title(self) -> bytes:
        return b"%s: %s\n" % (self.kind.encode(), self.name)


class Spot(msgspec.Struct, frozen=True, array_like=True):
    """Where a value varies in a line. It holds none of the line's text."""

    gap: int  # the bytes between the last spot and this one
    shape: str  # a pattern


class Varied(msgspec.Struct, frozen=True, omit_defaults=True):
    """A header, a cookie, a written file or a row that differed between the baseline's runs."""

    kind: str
    name: str  # a digest of its name, once that is masked
    name_spots: list[Spot] = []
    lines: dict[int, list[Spot]] | None = None  # None when it varies as a whole
    comes_and_goes: bool = False  # then `name` is of its folder or its table


class Answer(msgspec.Struct, omit_defaults=True):
    number: int
    sequence: str
    name: str
    request: str  # the method and the path, as the request file has them
    status: int = 0
    headers: list[tuple[str, bytes]] = []  # by lower-case name; Set-Cookie has the cookie's name
    body: bytes = b""
    failure: str = ""  # why there is no answer
    missed: list[str] = []  # captures that found nothing
    errors: list[tuple[PhpError, int]] = []
    calls: list[Call] = []
    effects: list[Effect] = []  # the last answer of a sequence has the sequence's
    cookie_words: list[bytes] = []  # the parts of cookies' values that it repeats
    cookies: list[bytes] = []  # each that it sets, with its value and its attributes
    varied: list[Varied] = []  # in a baseline
    is_unmet: bool = False  # in a baseline: a drafted request no longer does what it should
    stand_ins: list[bytes] = []  # what stands for its secrets, once they are hidden
    id: str = ""  # the request's; unlike the number, it stays when other requests are added

    @property
    def label(self) -> str:
        return f"{self.name}: {self.request}" if self.name else self.request

    @property
    def title(self) -> str:
        return f"{self.number:02d} {self.sequence} / {self.label}"

    @property
    def identity(self) -> str:
        return f"{self.sequence} / {self.request}"

    @property
    def is_command(self) -> bool:
        return self.request.startswith(RUN)

    @property
    def is_download(self) -> bool:
        return self.header("content-disposition").lower().startswith("attachment")

    @property
    def has_died(self) -> bool:
        """Some apps make their 404 page in their exception handler, which is no death."""
        fatal = self.fatal()
        return fatal is not None and (
            fatal.level != UNCAUGHT or self.status >= 500 or self.is_command
        )

    def header(self, name: str) -> str:
        return as_text(b", ".join(value for key, value in self.headers if key == name))

    def fatal(self) -> PhpError | None:
        return next((error for error, _ in self.errors if error.is_fatal), None)


class Summary(msgspec.Struct, frozen=True):
    fingerprint: str
    php: str
    runtime: str
    extensions: list[str]
    instant: int | None  # None when the clock was real
    recorded_at: int
    source: str  # a digest of the app's files
    loaded: list[str] = []
    wrote: list[str] = []
    left_out: list[str] = []  # the sessions, caches and logs that were written
    uncompilable: list[PhpError] = []
    seconds: dict[str, float] = {}
    slow: dict[int, int] | None = None  # the requests that took over a second, with their seconds
    hiding: str = ""  # how its secrets are hidden, if they are
    has_digests: bool = False  # in the headers of calls, for their credentials
    secrets: dict[str, str] = {}  # the values of .env and the like, by name; never saved
    credentials: list[bytes] = []  # those that headers held; never saved
    hidden_names: list[str] = []  # the secrets whose names stand in a saved recording
    salt: str = ""
    proof: str = ""  # that their values are the same
    format: int = 1
    symbols: Symbols = msgspec.field(default_factory=Symbols)
    broken: list[PhpError] = []  # on a hop: code that the old PHP could run, and this one cannot
    notes: list[str] = []  # cautions for the verdict
    holds: tuple[str, ...] = ()
    daemons: list[str] = []  # what setup left running
    composer: str = ""  # a digest of what the app's vendor/ was made by
    asked_twice: list[str] = []  # in a baseline: sequences that show tokens, which a hop repeats
    repeated: list[bytes] = []  # on a hop: the words that those gave both times

    @property
    def version(self) -> str:
        return short(self.php)
