"""What each task does when it runs."""

from argparse import Namespace
from contextlib import suppress

from pipeline import console
from pipeline.commands import pins
from pipeline.errors import Damaged, HopgateError, Red
from pipeline.gate import baseline, ladder
from pipeline.gate.before import before
from pipeline.gate.hop import hop
from pipeline.gate.project import Project
from pipeline.report import sentences
from pipeline.tasks.options import OPTIONS, STEPS
from pipeline.workspace import state


class RedVerdict(Red):
    """It has been shown already."""


def run(project: Project, task: str, options: Namespace) -> None:
    if task not in project.tasks and task in (*OPTIONS, "replay:repin", "replay:unpin"):
        raise HopgateError(f"{task} cannot be a dependency. Name it on the command line.")
    match task:
        case "replay:record":
            pins.save(project)
        case "replay:repin":
            pins.repin(project)
        case "replay:unpin":
            pins.unpin(project)
        case "replay:check":
            baseline.ensure(project)
            judge(project, options.php)
        case "replay:accept":
            from pipeline.commands.accept import accept

            accept(project, options.php, options.requests, options.groups, options.reason)
        case "replay:learn":
            from pipeline.commands.learn import learn

            learn(project)
        case "replay:outbound":
            from pipeline.commands.outbound import record

            record(project, options.hosts, options.keep_secrets)
        case "replay:init":
            from pipeline.commands.init import draft

            draft(project, options)
        case "ladder":
            # All have passed by now, unless doit ran this task without its dependencies.
            for version in ladder.still_to_pass(project):
                finish_hop(project, version)


def judge(project: Project, version: str) -> None:
    if not hop(project, version).show().passed:
        raise RedVerdict


def finish_hop(project: Project, version: str) -> None:
    if later := ladder.rewritten_by(project, version):
        outcome = f"passed before hop {later} rewrote the code"
        console.say(f"Hop {version} {outcome}, and is not judged again.")
        ladder.note(project, version, True, outcome)
        return
    ladder.upgrade(project, version)
    hop(project, version).test.ensure()
    verdict = hop(project, version).show()
    ladder.note(project, version, verdict.passed, sentences.outcome(verdict))
    if not verdict.passed:
        raise RedVerdict


def after_failure(project: Project, task: str, error: Exception) -> None:
    if isinstance(error, RedVerdict):
        return
    if isinstance(error, Damaged):
        state.remove(project.steps)
    step, _, version = task.partition(":")
    is_of_a_hop = step in STEPS
    versions = [version] if is_of_a_hop else project.asked
    # The first failure has been shown, and is the one to mend.
    with suppress(HopgateError, OSError):
        for each in versions:
            hop(project, each).files.discard()
        if is_of_a_hop:
            how = "FAILED in" if isinstance(error, Red) else "could not run"
            ladder.note(project, version, False, f"{how} its {step} step")
        for each in versions if isinstance(error, Red) else ():
            hop(project, each).report_failure(str(error))


def dry_run(project: Project, tasks: list[str]) -> None:
    if tasks != ["replay:init"]:
        plan, old = project.plan(), before(project)
        console.say(
            f"{project.request_file().name} is valid: {console.count(plan.count, 'request')}, "
            f"with a baseline on PHP {old.version}."
        )
        for version in project.asked:
            commands = project.settings.hop(version)
            steps = [f"run `{commands.upgrade}`"] * (not ladder.is_upgraded(project, version))
            steps += [f"test with `{commands.test}`"] * bool(commands.test)
            console.say(f"Hop {version} would {', '.join([*steps, 'replay and compare'])}.")
    console.say("Dry run: the replay was skipped. No request was sent, and nothing was changed.")
