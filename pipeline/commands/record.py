"""`replay:record`"""

from msgspec.structs import replace

from pipeline import console
from pipeline.compare.as_recorded import AsRecorded
from pipeline.compare.hiding import Hider, StandIns
from pipeline.compare.named_secrets import proof
from pipeline.gate.baseline import Baseline, size
from pipeline.gate.worktree import SAVED
from pipeline.recording import saved
from pipeline.recording.model import SALTED, Answer
from pipeline.workspace import sealed


def record(baseline: Baseline) -> None:
    recording, path = baseline.recording(), baseline.folders.app / SAVED
    if baseline.old.find().saved is not None:
        console.say(
            f"{path} is the baseline already. To record the app as it is now, "
            "run replay:repin first."
        )
        return
    summary, comparison = recording.summary, baseline.requests.outline().comparison
    # Taken from the pin, so that saving the same baseline again changes few lines.
    salt = sealed.digest(baseline.old.find().name, summary.source)
    recorded = AsRecorded(summary, summary, replace(comparison, ignored_writes=(), switched_off=()))
    named = recorded.named
    credentials = [*map(named.in_bytes, summary.credentials)]
    hider = Hider(comparison.normalizers, StandIns(salt.encode(), is_public=True), credentials)

    def hidden(answer: Answer) -> Answer:
        answer = hider.without_secrets(recorded.old(answer))
        return replace(
            answer, request=named.in_text(answer.request), name=named.in_text(answer.name)
        )

    for answer in recording.answers():
        recorded.old(answer)  # to see which secrets it has
    found = baseline.findings()
    errors = hidden(Answer(0, "", "", "", errors=found.errors)).errors
    found = replace(found, errors=errors, note=named.in_text(found.note))
    used = {name: summary.secrets[name] for name in sorted(named.used)}
    # The names of the files written include session ids, which are cookie values.
    summary = replace(summary, seconds={}, wrote=[], left_out=[], secrets={}, credentials=[])
    summary = replace(
        named.in_all(summary),
        hiding=SALTED,
        salt=salt,
        hidden_names=list(used),
        proof=proof(used, salt) if used else "",
    )
    answers, files = map(hidden, recording.answers()), baseline.old.source().files
    saved.write(path, summary, len(recording), answers, files, found)
    console.say(f"Saved {size(recording)} in {path}.")
