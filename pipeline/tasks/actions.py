"""What the tasks do that are no cached steps. Each command's module is imported when it runs."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pipeline import console
from pipeline.commands import pins
from pipeline.errors import Damaged, HopgateError, Red
from pipeline.gate.hop import Hop
from pipeline.gate.ladder import Ladder
from pipeline.gate.parts import Parts
from pipeline.gate.side import Side
from pipeline.tasks.options import STEPS
from pipeline.workspace import state


class RedVerdict(Red):
    """It has been shown already."""


def run_command(
    task: str,
    options: Namespace,
    parts: Parts,
    hops: dict[str, Hop],
    side_for: Callable[..., Side],  # of a request file, and of a hop's version if one is given
    unlocked: Callable[[], AbstractContextManager[None]],
    here: Path,
) -> None:
    folders, settings = parts.old.folders, parts.old.settings
    match task:
        case "replay:record":
            from pipeline.commands.record import record

            record(parts.baseline)
        case "replay:repin" if options.undo:
            pins.undo(folders.state, settings.baseline.ref)
        case "replay:repin":
            pins.repinned(parts.old)
        case "replay:unpin":
            pins.unpin(parts.old, parts.ladder)
        case "replay:check":
            show_verdict(hops[options.php])
        case "replay:accept":
            from pipeline.commands.accept import accept

            accept(
                hops[options.php], options.requests, options.groups, options.files, options.reason
            )
        case "replay:learn":
            from pipeline.commands.learn import learn

            learn(parts.baseline)
        case "replay:outbound":
            from pipeline.commands import outbound

            outbound.record(parts.requests.path(), side_for, options.hosts, options.keep_secrets)
        case "replay:browse":
            from pipeline.commands.browse import browse

            browse(parts.requests.path(), side_for, unlocked, options)
        case "replay:init":
            from pipeline.commands.init import draft

            draft(folders, settings, side_for, here, options)
        case "ladder" if not parts.ladder.hops():
            raise HopgateError(
                "hopgate.toml lists no hops, so nothing was compared. Add some, such as "
                'hops = ["8.0", "8.1"], or run one: `hopgate hop:8.0`.'
            )


def show_verdict(hop: Hop) -> None:
    if not hop.show().passed:
        raise RedVerdict


def finish_hop(hop: Hop, ladder: Ladder) -> None:
    verdict = hop.show()
    ladder.note_verdict(hop.version, verdict)
    if not verdict.passed:
        raise RedVerdict


def try_first(hop: Hop, only: str, ladder: Ladder) -> None:
    """A part of the requests can make a hop red sooner. Only all of them can make it green."""
    if (sequences := hop.sequences_of(only)) is None:
        return
    verdict = hop.judge_part(sequences)
    if verdict.differences or verdict.broken:
        hop.show(verdict)
        ladder.note_verdict(hop.version, verdict)
        raise RedVerdict
    what = "What was red" if only == "red" else f"The sequence of request {int(only)}"
    console.say(f"{what} passes now. Going on to the whole hop.")


def pass_over(version: str, later: str, ladder: Ladder) -> None:
    outcome = f"passed before hop {later} rewrote the code"
    console.say(f"Hop {version} {outcome}, and is not judged again.")
    ladder.note(version, True, outcome)


def after_failure(task: str, error: Exception, hops: Sequence[Hop], ladder: Ladder) -> None:
    """`hops` are those that can now get no verdict."""
    if isinstance(error, RedVerdict):
        return
    if isinstance(error, Damaged):
        state.remove(ladder.folders.steps)
    step, _, version = task.partition(":")
    # The first failure has been shown, and is the one to mend.
    with suppress(HopgateError, OSError):
        for hop in hops:
            hop.files.discard()
        if step in STEPS:
            how = "FAILED in" if isinstance(error, Red) else "could not run"
            ladder.note(version, False, f"{how} its {step} step")
        for hop in hops if isinstance(error, Red) else ():
            hop.report_failure(str(error))


def dry_run(parts: Parts, tasks: Sequence[str], versions: Sequence[str]) -> None:
    if "replay:init" not in tasks:
        requests = console.count(parts.requests.outline().count, "request")
        console.say(
            f"{parts.requests.path().name} is valid: {requests}, "
            f"with a baseline on PHP {parts.old.find().version}."
        )
        for version in versions:
            commands = parts.ladder.settings.hop(version)
            steps = [f"run `{commands.upgrade}`"] * (not parts.ladder.is_upgraded(version))
            steps += [f"test with `{commands.test}`"] * bool(commands.test)
            console.say(f"Hop {version} would {', '.join([*steps, 'replay and compare'])}.")
    console.say("Dry run: the replay was skipped. No request was sent, and nothing was changed.")
