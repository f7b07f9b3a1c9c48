"""The ladder of hops: which upgrade commands have run, and which hops have passed."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from pipeline import console, lifeline, locks
from pipeline.console import Styled
from pipeline.errors import HopgateError, Red
from pipeline.gate import baseline
from pipeline.gate.before import before, hops
from pipeline.gate.project import Project
from pipeline.workspace import sealed


class Rung(msgspec.Struct):
    started_on: str = ""  # the app's digest when the upgrade command was started
    left: str = ""  # and when it succeeded
    command: str = ""
    passed: bool = False
    outcome: str = ""
    run: str = ""  # the run that the outcome is of


_Rungs = dict[str, Rung]


def _stored(project: Project) -> _Rungs:
    """They belong to one "before"."""
    return sealed.load(project.folder / "ladder", _Rungs, before(project).name) or {}


def _rungs(project: Project) -> _Rungs:
    """An upgrade that has been undone is forgotten, with all that came after it."""
    rungs = dict(sorted(_stored(project).items()))
    rewrites = {v: rung for v, rung in rungs.items() if rung.left and rung.left != rung.started_on}
    if not rewrites or [*rewrites.values()][-1].left == _digest(project):
        return rungs
    undone = next((v for v, rung in rewrites.items() if rung.started_on == _digest(project)), None)
    return {v: rung for v, rung in rungs.items() if undone is None or v < undone}


def hand_over(project: Project, name: str) -> None:
    """The same "before" goes on under another name."""
    sealed.save(project.folder / "ladder", _stored(project), name)


def _digest(project: Project) -> str:
    return project.working_tree().content_digest


@contextmanager
def _changing(
    project: Project, version: str, read: Callable[[Project], _Rungs] = _rungs
) -> Iterator[Rung]:
    with locks.locked(project.folder / "ladder.lock"):
        rungs = read(project)
        yield rungs.setdefault(version, Rung())
        sealed.save(project.folder / "ladder", rungs, before(project).name)


def rewritten_by(project: Project, version: str) -> str | None:
    """The later hop whose upgrade has changed the code since this one passed."""
    if not project.settings.has_upgrades:
        return None
    rungs = _rungs(project)
    if not rungs.get(version, Rung()).passed:
        return None
    for later in (each for each in hops(project) if each > version):
        rung = rungs.get(later, Rung())
        if rung.started_on and rung.started_on != (rung.left or _digest(project)):
            return later
    return None


def is_upgraded(project: Project, version: str) -> bool:
    command = project.settings.hop(version).upgrade
    return not command or _rungs(project).get(version, Rung()).command == command


def upgrade(project: Project, version: str) -> None:
    from pipeline.workspace import git

    if is_upgraded(project, version):
        return
    baseline.ensure(project)  # even if doit was told to leave dependencies out
    command = str(project.settings.hop(version).upgrade)
    if not any(rung.started_on for rung in _rungs(project).values()):
        git.require_restorable(project.app, project.is_own())
    with _changing(project, version) as rung:
        rung.started_on = rung.started_on or _digest(project)
    console.note(f"Upgrading the app for PHP {version}: {command}")
    with lifeline.child(
        ["/bin/sh", "-c", command], cwd=project.app, stdin=subprocess.DEVNULL, stdout=sys.stderr
    ) as process:
        code = process.wait()
    project.note_rewrite()
    if code:
        with _changing(project, version, _stored) as rung:
            if rung.started_on == _digest(project):  # later edits are the user's, and are judged
                rung.started_on = ""
        raise Red(
            f"The upgrade command for PHP {version} exited with code {code}. Its changes are left "
            "in place, and the same command runs it again."
        )
    with _changing(project, version, _stored) as rung:  # it may have led back to an earlier state
        rung.left, rung.command = _digest(project), command


def note(project: Project, version: str, passed: bool, outcome: str) -> None:
    with _changing(project, version) as rung:
        rung.passed, rung.outcome, rung.run = passed, outcome, project.token


def still_to_pass(project: Project) -> list[str]:
    """In this run."""
    if not hops(project):
        raise HopgateError(
            "hopgate.toml lists no hops, so nothing was compared. Add some, such as "
            'hops = ["8.0", "8.1"], or run one: `hopgate hop:8.0`.'
        )
    passed = {
        v for v, rung in _stored(project).items() if rung.passed and rung.run == project.token
    }
    return [version for version in hops(project) if version not in passed]


def show_table(project: Project) -> None:
    rungs = _rungs(project)
    console.say(Styled(f"\n{'Hop':<12}Result", "bold"))
    previous = before(project).version
    for version in hops(project):
        rung = rungs.get(version, Rung())
        result = Styled("not reached", "dim")
        if rung.run == project.token:
            result = Styled(rung.outcome, "green" if rung.passed else "red")
        console.say(f"{previous} -> {version}  ", result)
        previous = version
