"""Replays the old app with probes: which lines run, and all errors, also those that it hides."""

from array import array
from collections import Counter, defaultdict

import msgspec

from pipeline import console
from pipeline.code.moves import sketch
from pipeline.code.probe import ProbeMap
from pipeline.compare.forecast import is_refused_later
from pipeline.errors import Damaged, HopgateError
from pipeline.gate import probed_replay
from pipeline.gate.side import Side, laid_over
from pipeline.recording.findings import CONTENT_DIGITS, Findings, OldFile
from pipeline.recording.model import CAUGHT, Answer, PhpError
from pipeline.recording.stored import Recording

_MOST_ERRORS = 5000  # beside those that a later PHP refuses


def find(side: Side, baseline: Recording) -> Findings:
    """A failure here is no reason to fail the gate."""
    try:
        found = _found(side, baseline)
    except Damaged:
        raise
    except HopgateError as error:
        why = str(error).partition("\n")[0]
        found = Findings(note=f"The old app did not run with probes. {why}")
    if found.note:
        console.note(found.note)
    return found


def _found(side: Side, baseline: Recording) -> Findings:
    ran: set[int] = set()
    requests: Counter[PhpError] = Counter()
    warned: dict[int, list[PhpError]] = {}
    disturbed: list[int] = []

    def keep(answer: Answer, ids: "array[int]") -> None:
        ran.update(ids)
        errors = dict.fromkeys(_without_data(error) for error, _ in answer.errors)
        requests.update(errors.keys())
        if refused := [each for each in errors if is_refused_later(each, side.version)]:
            warned[answer.number] = refused
        if answer.status != baseline.answer(answer.number).status:
            disturbed.append(answer.number)

    probes = probed_replay.replay(side, "to see which lines run", keep)
    kept = {error for errors in warned.values() for error in errors}
    kept.update(error for error, _ in requests.most_common(_MOST_ERRORS))
    errors = [pair for pair in requests.most_common() if pair[0] in kept]
    positions = {error: at for at, (error, _) in enumerate(errors)}
    note = (
        f"With probes, {console.count(len(disturbed), 'request')} got another status, so the app "
        "may check its own source, and reach may be wrong."
    )
    return Findings(
        _files(side, probes, ran, {error.file for error in kept}),
        probes.unprobed,
        errors,
        {number: [positions[error] for error in each] for number, each in warned.items()},
        note if disturbed else "",
    )


def _without_data(error: PhpError) -> PhpError:
    """Of an exception that the app expects, the class is enough, and its text may be private."""
    if error.level != CAUGHT:
        return error
    return msgspec.structs.replace(error, message=error.message.partition(": ")[0])


def _files(side: Side, probes: ProbeMap, ran: set[int], erring: set[str]) -> dict[str, OldFile]:
    run: defaultdict[str, set[int]] = defaultdict(set)
    for file, line in probes.lines(ran):
        run[file].add(line)
    lines = {
        file.path: {line for probe in file.probes for line in probe.lines} for file in probes.files
    }
    source, found = side.source(), {}
    for path, entry in sorted(laid_over(source.files, side.install.result()).items()):
        if (name := console.printable(path)) in lines or name in erring:
            is_followed = name in run or name in erring
            found[name] = OldFile(
                entry.content.hex()[:CONTENT_DIGITS],
                sketch(source.store.read(path, entry)) if is_followed and entry.size else b"",
                sorted(lines.get(name, ())),
                sorted(run.get(name, ())),
            )
    return found
