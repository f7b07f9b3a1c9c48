"""The failures that a user can act on. Each message says where, what, and what to do next."""


class HopgateError(Exception):
    """hopgate could not run. Exit code 2."""


class Unavailable(HopgateError):
    """A PHP version or a runtime cannot be had here."""


class Red(HopgateError):
    """The gate is red, or the baseline was refused. Exit code 1."""


class Damaged(HopgateError):
    """One of hopgate's stored files is not what was written."""


class CannotRewind(Exception):
    """A sandbox cannot be taken back to an earlier state, so a new one must be opened."""


def explain(error: HopgateError | OSError) -> str:
    """The message for a failure, the operating system's included."""
    if isinstance(error, HopgateError):
        return str(error)
    place = error.filename.decode(errors="replace") if isinstance(error.filename, bytes) else None
    place = place or error.filename
    what = f"{place}: {error.strerror}" if place else error.strerror or error
    return f"{what}. Mend that, then run the same command again."
