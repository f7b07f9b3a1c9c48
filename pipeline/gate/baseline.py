"""The baseline: evidence, recorded from the pinned source and from nothing else."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pipeline import console
from pipeline.errors import HopgateError, Red, Unavailable
from pipeline.gate import runtimes
from pipeline.gate.before import before
from pipeline.gate.fixtures import fingerprint, old_source
from pipeline.gate.outputs import Outputs, written
from pipeline.gate.project import SAVED, Project, once
from pipeline.gate.side import Side
from pipeline.recording.model import Answer, Recording, Summary
from pipeline.report.files import Files
from pipeline.workspace import pin, sealed, state
from pipeline.workspace.sealed import Writer

_MANY_FILES = 50_000


@once
def old_side(project: Project) -> Side:
    return Side(project, before(project).version, lambda: old_source(project), is_hop=False)


def files(project: Project) -> Files:
    return Files(project.out, "baseline", before(project).version)


class _Key(NamedTuple):
    inputs: str
    machine: str  # empty when the old PHP can no longer be had, and so must not count


def _place(project: Project) -> Path:
    kind = runtimes.runtime(project).kind
    suffix = ".real-clock" if runtimes.instant(project) is None else ""
    return pin.baseline(project.folder, before(project).name, kind + suffix)


def _excluded(project: Project) -> list[bytes]:
    """What the pin has, and `exclude` has come to cover since."""
    old = before(project)
    return sorted(old.pin.tree.keys() - old.files.keys()) if old.pin else []


def _key(project: Project) -> _Key:
    old, root = before(project), runtimes.runtime(project).root
    inputs = sealed.digest(
        fingerprint(project), runtimes.instant(project), root, *_excluded(project)
    )
    try:
        machine = runtimes.environment(project, old.version)
    except Unavailable:
        return _Key(inputs, "")
    return _Key(inputs, sealed.digest(machine, state.own_build(), project.settings.install))


def current(project: Project) -> Recording | None:
    old = before(project)
    if old.saved is not None:
        if old.saved.meta.fingerprint != fingerprint(project):
            raise Red(
                f"{SAVED} was recorded from another request file: a request, `serve` or a fixture "
                "has changed since. To record again, hopgate needs the old app: name its commit as "
                "baseline.ref in hopgate.toml, or run `hopgate replay:record` where it is pinned."
            )
        return old.saved
    found = sealed.read(_place(project), Summary)
    return found if found is not None and found.key.startswith("".join(_key(project))) else None


@once
def ensure(project: Project) -> Recording:
    old, found = before(project), current(project)
    if found is None:
        found = _record(project)
    if old.pin is not None and not pin.is_saved(project.folder, old.name):
        old_source(project).fetch(old.pin.tree)
        pin.save(project.folder, old.pin, old.name)
    return found


def _record(project: Project) -> Recording:
    from pipeline.replay.soundness import Soundness

    outdated = sealed.read(_place(project), Summary)
    _say_what_comes(project, outdated)

    def record(writer: Writer) -> Summary:
        summary = old_side(project).record(writer, Soundness(project.script().contents))
        if outdated is not None:
            _refuse_to_exclude_code(project, {*outdated.meta.loaded} - {*summary.loaded})
        return summary

    try:
        recording = sealed.write(_place(project), "".join(_key(project)), Summary, record)
    except Red as error:
        version = before(project).version
        raise Red(
            f"The baseline on PHP {version} was refused, and nothing was changed.\n{error}"
        ) from None
    errors = _write_transcript(project, recording)
    console.say(f"Replay: recorded {size(recording)} from {project.request_file().name}.")
    if errors:
        log = files(project)["php-errors.txt"]
        console.say(f"PHP logged {console.count(errors, 'error')}: {log}")
    if project.plan().service_images and recording.meta.instant is not None:
        console.note(
            "PHP's clock is pinned and the services' clocks are real: SQL's NOW() still varies."
        )
    return recording


def _refuse_to_exclude_code(project: Project, no_longer_loaded: set[str]) -> None:
    """Both sides would lack it, and agree on a 404."""
    if lost := sorted({*map(console.printable, _excluded(project))} & no_longer_loaded):
        raise HopgateError(
            f"hopgate.toml: `exclude` now covers {console.some(lost)}, which the requests load. "
            "Narrow it."
        )


def _say_what_comes(project: Project, outdated: Recording | None) -> None:
    if outdated is not None:
        what = "the requests, `serve`, a fixture or `exclude`"
        if outdated.key.startswith(_key(project).inputs):
            what = "the old PHP's build, a service's image, `install` or hopgate"
        console.note(f"Recording the baseline again from the pinned source, as {what} changed.")
    elif len(every := before(project).files) > _MANY_FILES:
        ((folder, most),) = Counter(path.partition(b"/")[0] for path in every).most_common(1)
        console.note(
            f"Copying {len(every):,} files, {most:,} of them in {os.fsdecode(folder)}. Runs are "
            "faster with what the requests do not need under `exclude` in hopgate.toml."
        )


@once
def may_show_real_time(project: Project) -> bool:
    """Services have real clocks, and so have the mtimes of the files that requests write."""
    recording = ensure(project)
    summary = recording.meta
    if project.plan().service_images:
        return True
    may_have_written = summary.wrote or summary.scrambled  # a saved recording does not say
    if summary.instant is not None and not may_have_written:
        return False
    end = summary.recorded_at
    start = end - int(summary.seconds.get("requests", 0)) - 1
    minutes = b"|".join(b"%02d" % (at % 60) for at in range(start // 60, end // 60 + 1))
    time_of_day = re.compile(rb":(?<=\d:)(?<!:\d\d:)(?:%s)\b(?!:\d)" % minutes)  # with no seconds
    return any(time_of_day.search(answer.body) for answer in recording.records(Answer))


def size(recording: Recording) -> str:
    return f"{console.count(len(recording), 'answer')} on PHP {recording.meta.version}"


def _write_transcript(project: Project, recording: Recording) -> int:
    """Returns how many errors PHP logged."""
    from pipeline.compare.view import Viewer
    from pipeline.report import transcript

    viewer, errors = Viewer(project.plan().comparison, recording.meta.php), 0
    with transcript.writing(files(project)) as add:
        for answer in recording.records(Answer):
            add(answer, viewer.view(answer))
            errors += sum(times for error, times in answer.errors if error.level != "log")
    return errors


def show(project: Project) -> None:
    """`replay:baseline` on its own."""
    is_new = current(project) is None
    recording = ensure(project)
    memo = project.steps / "transcript"
    key = sealed.digest(recording.digest, project.plan().comparison, os.fsencode(project.out))
    outputs = sealed.load(memo, Outputs, key)
    if outputs is None or not outputs.are_intact():
        if not is_new:
            _write_transcript(project, recording)
        sealed.save(memo, written(files(project).all()), key)
    if not is_new:
        origin = before(project).description
        console.say(f"Replay: the baseline stands: {size(recording)}, from {origin}.")
    console.say(console.Styled(f"Transcript: {files(project)['txt']}", "dim"))
