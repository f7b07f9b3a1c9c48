"""A failure's message and exit code. It needs no doit, so that the proxy starts without it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline import console
from pipeline.errors import HopgateError, Red, explain

COULD_NOT_RUN = 2


def complain(error: HopgateError | OSError) -> None:
    first, newline, rest = explain(error).partition("\n")
    if first:
        say = console.say if isinstance(error, Red) else console.note
        say(console.Styled(first, "bold red"), newline + rest)


@contextmanager
def or_exit() -> Iterator[None]:
    """For what happens outside a task."""
    try:
        yield
    except (HopgateError, OSError) as error:
        complain(error)
        sys.exit(COULD_NOT_RUN)
