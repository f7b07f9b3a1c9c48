"""The ladder of hops: which upgrade commands have run, and which hops have passed."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pipeline import console, lifeline, locks
from pipeline.compare.verdict import Verdict
from pipeline.console import Styled
from pipeline.errors import Red
from pipeline.gate.old_app import OldApp
from pipeline.gate.run import Folders, Run
from pipeline.gate.worktree import WorkingTree
from pipeline.report import sentences
from pipeline.report.files import LADDER, Files
from pipeline.settings import Settings
from pipeline.workspace import git, pin, sealed, state

_STDERR = 2


class Judged(msgspec.Struct, frozen=True):
    """What the ladder's page says of a verdict."""

    php: str = ""
    commit: str = ""
    at: int = 0
    reach: str = ""
    of: str = ""  # a digest of the code and the requests. Empty once a later hop rewrote the code


class Rung(msgspec.Struct):
    started_on: str = ""  # the app's digest when the upgrade command was started
    left: str = ""  # and when it succeeded
    command: str = ""
    passed: bool = False
    outcome: str = ""
    run: str = ""  # the run that the outcome is of
    judged: Judged = Judged()


class _Row(msgspec.Struct):
    version: str
    outcome: str
    passed: bool
    is_outdated: bool
    judged: Judged
    report: str

    @property
    def counts(self) -> bool:
        return self.passed and not self.is_outdated


_Rungs = dict[str, Rung]


@dataclass(frozen=True)
class Ladder:
    folders: Folders
    settings: Settings
    run: Run
    working: WorkingTree
    old_app: Callable[[], OldApp]

    def hops(self) -> list[str]:
        return self.old_app().ladder(self.settings)

    def hand_over(self, name: str) -> None:
        """The same old app goes on under another name."""
        sealed.save(self.folders.state / pin.LADDER, self._stored(), name)

    def rewritten_by(self, version: str) -> str | None:
        """The later hop whose upgrade has changed the code since this one passed.

        For a hop that is asked for by name, the code must be just as that upgrade left it.
        """
        if not self.settings.has_upgrades:
            return None
        rungs = self._rungs()
        if not rungs.get(version, Rung()).passed:
            return None
        for later in (each for each in self.hops() if each > version):
            rung = rungs.get(later, Rung())
            if f"hop:{version}" in self.run.tasks and rung.left != self._digest():
                continue
            if rung.started_on and rung.started_on != (rung.left or self._digest()):
                return later
        return None

    def is_upgraded(self, version: str) -> bool:
        command = self.settings.hop(version).upgrade
        return not command or self._rungs().get(version, Rung()).command == command

    def upgrade(self, version: str) -> None:
        if self.is_upgraded(version):
            return
        command, app = str(self.settings.hop(version).upgrade), self.folders.app
        if not any(rung.started_on for rung in self._rungs().values()):
            git.require_restorable(app, self.working.is_own())
        with self._changing(version, self._rungs) as rung:
            rung.started_on = rung.started_on or self._digest()
        console.note(f"Upgrading the app for PHP {version}: {command}")
        with lifeline.child(
            ["/bin/sh", "-c", command], cwd=app, stdin=subprocess.DEVNULL, stdout=_STDERR
        ) as process:
            code = process.wait()
        self.working.note_rewrite()
        # As stored: the command may have led back to an earlier state.
        with self._changing(version, self._stored) as rung:
            if not code:
                rung.left, rung.command = self._digest(), command
            elif rung.started_on == self._digest():  # later edits are the user's, and are judged
                rung.started_on = ""
        if code:
            raise Red(
                f"The upgrade command for PHP {version} exited with code {code}. Its changes are "
                "left in place, and the same command runs it again."
            )

    def note(self, version: str, passed: bool, outcome: str) -> None:
        """Of a hop that got no verdict in this run."""
        with self._changing(version, self._rungs) as rung:
            rung.passed, rung.outcome, rung.run = passed, outcome, self.run.token
            rung.judged = msgspec.structs.replace(rung.judged, of="") if passed else Judged()

    def note_verdict(self, version: str, verdict: Verdict) -> None:
        if verdict.partial and not (verdict.differences or verdict.broken):
            return  # it tells nothing of the hop
        commit, reach = sentences.commit(verdict), sentences.reach(verdict)
        with self._changing(version, self._rungs) as rung:
            rung.passed, rung.outcome = verdict.passed, sentences.outcome(verdict)
            rung.run = self.run.token
            rung.judged = Judged(verdict.php, commit, verdict.replayed_at, reach, self._subject())

    def write_page(self) -> Path | None:
        """Once there is more than one hop to show."""
        rungs, old, rows = self._rungs(), self.old_app(), []
        if len(versions := sorted({*self.hops(), *rungs})) < 2:
            return None
        for version in versions:
            rung, report = (
                rungs.get(version, Rung()),
                Files(self.folders.out, "hop", version)["html"],
            )
            is_outdated = rung.judged.of not in ("", self._subject())
            is_outdated = is_outdated and not self.rewritten_by(version)
            link = report.name if rung.judged.at and report.exists() else ""
            rows.append(_Row(version, rung.outcome, rung.passed, is_outdated, rung.judged, link))
        name = console.printable(self.folders.app.name)
        values = {"app": name, "old": old.version, "baseline": old.description}
        path, key = self.folders.out / LADDER, sealed.digest(state.own_build(), values, rows)
        if not (path.exists() and key.encode() in path.read_bytes()):
            from pipeline.report import page

            page.render(path, "report.ladder.html", key=key, rows=rows, **values)
        return path

    def show_table(self, page: Path | None) -> None:
        rungs = self._rungs()
        if page:
            console.say(Styled(f"The whole ladder: {page}", "dim"))
        console.say(Styled(f"\n{'Hop':<12}Result", "bold"))
        previous = self.old_app().version
        for version in self.hops():
            rung = rungs.get(version, Rung())
            result = Styled("not reached", "dim")
            if rung.run == self.run.token:
                result = Styled(rung.outcome, "green" if rung.passed else "red")
            console.say(f"{previous} -> {version}  ", result)
            previous = version

    def _subject(self) -> str:
        return sealed.digest(self._digest(), self.working.requests.outline().fingerprint)

    def _digest(self) -> str:
        return self.working.source().content_digest

    def _stored(self) -> _Rungs:
        """They belong to one old app."""
        return sealed.load(self.folders.state / pin.LADDER, _Rungs, self.old_app().name) or {}

    def _rungs(self) -> _Rungs:
        """An upgrade that has been undone is forgotten, with all that came after it."""
        rungs = dict(sorted(self._stored().items()))
        rewrites = {v: each for v, each in rungs.items() if each.left not in ("", each.started_on)}
        if not rewrites or [*rewrites.values()][-1].left == self._digest():
            return rungs
        undone = next(
            (v for v, each in rewrites.items() if each.started_on == self._digest()), None
        )
        return {v: rung for v, rung in rungs.items() if undone is None or v < undone}

    @contextmanager
    def _changing(self, version: str, read: Callable[[], _Rungs]) -> Iterator[Rung]:
        with locks.locked(self.folders.state / "ladder.lock"):
            rungs = read()
            yield rungs.setdefault(version, Rung())
            sealed.save(self.folders.state / pin.LADDER, rungs, self.old_app().name)
