"""The sentences of a verdict, which every report shares."""

from collections.abc import Iterator
from itertools import groupby

from pipeline.compare.verdict import Branch, Cause, Difference, Group, Hidden, Line, Row, Verdict
from pipeline.console import count, some
from pipeline.recording.model import UNANSWERED, short
from pipeline.requestfile.outline import ACCEPTED

_NOISE = {
    "all": "This also varies between two runs on the old PHP.",
    "some": "Part of this also varies between two runs on the old PHP.",
}


def headline(verdict: Verdict) -> str:
    total, accepted = len(verdict.titles), len(verdict.accepted)
    baseline = f"the baseline from PHP {short(verdict.baseline_php)}"
    more = f" {count(accepted, 'difference')} accepted." if accepted else ""
    if verdict.partial:
        more += " Only these were replayed, so the hop has not passed."
    if verdict.partial and not (verdict.differences or verdict.broken):
        return f"Partial replay: {total - accepted} of {total} answers match {baseline}.{more}"
    if verdict.broken and not verdict.differences:
        return (
            f"Replay failed on PHP {short(verdict.php)}: {total - accepted} of {total} answers "
            f"match {baseline}, but the code cannot run in {_places(verdict)}.{more}"
        )
    if not verdict.passed:
        more = f" The code cannot run in {_places(verdict)}.{more}" if verdict.broken else more
        return (
            f"Replay failed on PHP {short(verdict.php)}: {len(verdict.differences)} of {total} "
            f"answers differ from {baseline}.{more}"
        )
    if accepted:
        return f"Replay passed: {total - accepted} of {total} answers match {baseline}.{more}"
    matching = "the 1 answer matches" if total == 1 else f"all {total} answers match"
    return f"Replay passed: {matching} {baseline}."


def _places(verdict: Verdict) -> str:
    return count(len(verdict.broken), "place")


def outcome(verdict: Verdict) -> str:
    """For the ladder's table."""
    total = len(verdict.titles)
    if verdict.partial:
        return (
            f"only {count(total, 'request')} replayed, of which {len(verdict.differences)} differ"
        )
    if not verdict.passed:
        broken = f", broken code in {_places(verdict)}" if verdict.broken else ""
        return f"FAILED: {len(verdict.differences)} of {total} answers differ{broken}"
    accepted = f", {len(verdict.accepted)} accepted" if verdict.accepted else ""
    return f"passed: {count(total, 'answer')}{accepted}"


def basis(verdict: Verdict) -> str:
    changed = verdict.context.changed_files
    names = f" ({some(changed, 3)})" if changed else ""
    return (
        f"Compared PHP {verdict.php} with PHP {verdict.baseline_php} on "
        f"{verdict.context.compared_with}; {count(len(changed), 'file')} changed since{names}."
    )


def reach(verdict: Verdict) -> str:
    loaded, lines = verdict.context.own_files - len(verdict.context.unreached), verdict.reach
    ran = ""
    if lines.lines:
        share = percent(lines.run, lines.lines)
        ran = f"ran {lines.run:,} of {count(lines.lines, 'line')} ({share}) on the old PHP, and "
    text = (
        f"Reach: the requests {ran}loaded {loaded:,} of the app's "
        f"{count(verdict.context.own_files, 'PHP file')}."
    )
    if broken := [error.file for error in verdict.uncompilable]:
        text += (
            f" {len(broken):,} of the others cannot compile on PHP {short(verdict.php)}: "
            f"{some(broken, 3)}."
        )
    return text


def percent(part: int, whole: int) -> str:
    return f"{100 * part // whole}%"


def commit(verdict: Verdict) -> str:
    context = verdict.context
    unsaved = f", with {count(context.unsaved, 'uncommitted file')}" * bool(context.unsaved)
    return f"{context.commit[:10]}{unsaved}" if context.commit else "not in git"


def old_errors(verdict: Verdict) -> Iterator[str]:
    if errors := len(verdict.old_errors):
        yield (
            f"PHP {short(verdict.baseline_php)} raised {count(errors, 'distinct error')}, counting "
            "those that the app hides."
        )


def writes(verdict: Verdict) -> Iterator[str]:
    if verdict.writes:
        yield f"Writes: {count(verdict.writes, 'change')} of a file or a row compared."
    if parts := [what for what, _ in set_aside(verdict)]:
        yield f"Set aside: {'; '.join(parts)}."


def set_aside(verdict: Verdict) -> Iterator[tuple[str, str]]:
    """What was not compared, and why."""
    aside = verdict.set_aside
    if aside.varied:
        yield (
            f"what varies on the old PHP in headers, cookies and writes ({aside.varied:,})",
            "Two runs of the old app gave other values there. Their shape was still compared.",
        )
    if aside.left_out:
        yield (
            f"sessions, caches and logs ({len(aside.left_out):,})",
            "They are the app's working files. What it made of them was compared.",
        )
    if ignored := [glob for glob, times in aside.ignored.items() if times]:
        yield f"{some(ignored, 3)} by effects.ignore", "The request file says to leave them out."
    if hid := sum(did.times for did in verdict.hidden.values()):
        yield (
            f"{count(hid, 'value')} by normalizers",
            "These rules hide values that change on every run, such as tokens.",
        )
    if aside.build_facts:
        yield (
            f"PHP's own version, memory use and timings ({aside.build_facts:,})",
            "They describe the PHP, which is meant to change.",
        )
    if aside.switched_off:
        yield (
            f"{count(len(aside.switched_off), 'drafted request')} that would not hold still",
            "The old app answers them in another way each time. Only their status and fatal "
            "errors were compared.",
        )


def cautions(verdict: Verdict) -> Iterator[str]:
    if short(verdict.php) == short(verdict.baseline_php):
        yield (
            f"Both sides ran the same PHP version, {short(verdict.php)}: this checks the code, "
            "not an upgrade."
        )
    yield from _not_compared(verdict)
    if verdict.passed and verdict.forecast:
        errors = (each.cause.error for each in verdict.forecast)
        yield (
            f"No answer differs, but the old PHP warned of what this one refuses in "
            f"{count(len(verdict.forecast), 'line')}: "
            f"{some((f'{e.file}:{e.line}' for e in errors), 3)}."
        )
    if verdict.context.refusing:
        yield (
            f"Locked packages that do not allow PHP {short(verdict.php)} "
            f"({len(verdict.context.refusing)}): {some(verdict.context.refusing, 3)}. Update them."
        )
    if verdict.stale:
        names = some((f"{each.sequence} / {each.request}" for each in verdict.stale), 3)
        # A red hop may bring them back when it is mended.
        advice = f" Delete them from {ACCEPTED}." if verdict.passed else ""
        yield f"Accepted differences that no longer apply ({len(verdict.stale)}): {names}.{advice}"
    unanswered = (call for _, call, outcome in verdict.calls if outcome in UNANSWERED)
    if calls := list(dict.fromkeys(call.partition("?")[0] for call in unanswered)):
        yield f"Outbound calls that no recording answers ({len(calls)}): {some(calls, 3)}."
    if not verdict.passed and (verdict.extensions_gone or verdict.extensions_new):
        changes = (("lacks", verdict.extensions_gone), ("adds", verdict.extensions_new))
        listed = "; ".join(f"{verb} {some(names, 6)}" for verb, names in changes if names)
        yield f"The extensions differ too: this PHP {listed}."


def _not_compared(verdict: Verdict) -> Iterator[str]:
    if (off := verdict.context.not_sent).requests:
        forms = f", {off.forms:,} of them forms" if off.forms else ""
        yield f"Switched off with `skip`, and not sent: {count(off.requests, 'request')}{forms}."
    if verdict.lacking:
        yield (
            f"The baseline is from an earlier hopgate, and lacks {'; '.join(verdict.lacking)}. "
            "To compare those too, run `hopgate replay:record` where the old app is pinned."
        )
    if verdict.dead_code:
        files = dict.fromkeys(cause.error.file for cause, _ in verdict.dead_code)
        yield f"Accepted as dead code that cannot run ({len(files)}): {some(files, 3)}."
    yield from verdict.notes
    if names := verdict.changed_secrets:
        yield f"A secret has another value than in the baseline. It is among: {some(names, 8)}."
    if reordered := verdict.reordered:
        yield (
            f"JSON's keys came in another order in {count(len(reordered), 'answer')}: "
            f'{some(map(str, reordered), 8)}. If that matters, set compare.json to "exact".'
        )
    if dying := verdict.dying:
        yield (
            f"PHP ends in a fatal error on both sides of {count(len(dying), 'answer')}, so the "
            f"code after it is not checked: {some(map(str, dying), 8)}."
        )
    if partly := verdict.partly_compared:
        yield (
            f"In {count(len(partly), 'answer')} a stretch is not compared, as it varies on the "
            f"old PHP: {some(map(str, partly), 8)}."
        )
    broad = [f'"{name}"' for name, did in verdict.hidden.items() if {*did.most_of} - {*partly}]
    if broad:
        yield f"Normalizers that hide most of an answer ({len(broad)}): {some(broad, 3)}."
    if left := verdict.left_running:
        yield (
            f"Still running when its request's `timeout` was up, and not waited for: "
            f"{some(left, 3)}."
        )
    if daemons := [each[:60] for each in dict.fromkeys(verdict.daemons)]:
        yield f"Setup left {some(daemons, 3)} running. No request waits for its work."
    if verdict.context.fixed_code:
        yield (
            f"Both sides ran today's {some(verdict.context.fixed_code, 3)}, as serve.fixtures "
            "says, so changes to that code are not checked."
        )


def hidden(did: Hidden) -> str:
    if not did.times:
        return "Hid nothing."
    text = f"Hid {count(did.size, 'byte')} in {count(did.times, 'place')}"
    if did.most_of:
        text += f", and most of {count(len(did.most_of), 'answer')}: {some(map(str, did.most_of))}"
    return text + "."


def requests(group: Group) -> str:
    odd = ", with odd values only" * group.is_odd
    return f"{count(len(group.marks), 'answer')}{odd}: {some(map(str, group.marks), 4)}"


def remarks(difference: Difference) -> Iterator[str]:
    if difference.follows:
        yield f"Knock-on: request {difference.follows} missed a capture."
    if difference.noise:
        yield _NOISE[difference.noise]
    if difference.is_accepted_in_part:
        yield f"Part of this is accepted: {difference.reason}"


def cause(found: Cause) -> Iterator[str]:
    yield str(found.error)
    if found.source:
        yield f"  {found.error.line} | {found.source}"


def branch(found: Branch) -> Iterator[str]:
    yield f"{found.file}:{found.line} {found.was} on the old PHP, and {found.now} on this one"
    if found.source:
        yield f"  {found.line} | {found.source}"


def unified(rows: list[Row]) -> Iterator[tuple[str, Line]]:
    """The diff's lines, each with its sign."""
    for changed, same in groupby(rows, key=lambda row: row.changed):
        run = list(same)
        if changed:
            yield from (("-", row.old) for row in run if row.old is not None)
            yield from (("+", row.new) for row in run if row.new is not None)
        else:
            yield from ((" ", row.old or ["..."]) for row in run)


def plain(shown: Difference | Group) -> str:
    lines = [line for found in shown.errors for line in cause(found)]
    if shown.suspect:
        lines.append("Suspect: " + "\n".join(branch(shown.suspect)))
    lines += [f"{sign} {''.join(line)}" for sign, line in unified(shown.rows)]
    return "\n".join([*lines, *(remarks(shown) if isinstance(shown, Difference) else ())])
