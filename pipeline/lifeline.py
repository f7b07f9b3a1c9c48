"""Nothing outlives hopgate, however it ends.

Every stored file is replaced atomically, so hopgate may stop at any moment. What is left to do is
to end what it started. A watcher process does that when a pipe from hopgate closes, which covers
Ctrl-C, SIGTERM and kill -9 with one mechanism.
"""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

INTERRUPTED = 130
_PR_SET_PDEATHSIG = 1
_watchers: dict[int, int] = {}  # a watcher's process id -> our end of its pipe


@contextmanager
def if_abandoned(*command: str) -> Iterator[None]:
    """Runs the command if this process ends before the block does."""
    theirs, ours = os.pipe()
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _ || exec "$@"', "hopgate-watcher", *command],
        stdin=theirs,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(theirs)
    _watchers[watcher.pid] = ours
    try:
        yield
    finally:
        if _watchers.pop(watcher.pid, None) is not None:
            with suppress(BrokenPipeError):
                os.write(ours, b"\n")
            os.close(ours)
            watcher.wait()


@contextmanager
def child(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A process that is killed, with all that it started, when the block or hopgate ends."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            with if_abandoned("/bin/sh", "-c", f"kill -s KILL -- -{process.pid}"):
                yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def leave_on_signals() -> None:
    """Makes Ctrl-C, SIGTERM and a closed terminal end the run at once, with exit code 130."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _leave)
    os.register_at_fork(after_in_child=_follow_parent)


def _leave(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    with suppress(OSError):
        os.write(2, b"\nInterrupted. Run the same command to go on from here.\n")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # other threads are about to see their PHP die
    while _watchers:
        watcher, pipe = _watchers.popitem()
        os.close(pipe)
        with suppress(ChildProcessError):
            os.waitpid(watcher, 0)
    os._exit(INTERRUPTED)


def _follow_parent() -> None:
    """doit's worker processes would wait for ever on a parent that was killed."""
    import ctypes

    with suppress(AttributeError):  # Linux only
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
