"""Differences with one cause or the same edit, shown once."""

from collections import Counter, defaultdict

from pipeline import assets
from pipeline.compare.verdict import Difference, Group, Verdict
from pipeline.replay.recording import short

_EDIT_WIDTH = 40


def grouped(verdict: Verdict) -> list[Group]:
    """The largest first, and the knock-on ones last."""
    shared = Counter(each.signature for each in verdict.differences if not each.follows)
    members: dict[object, list[Difference]] = defaultdict(list)
    for each in verdict.differences:
        members[_key(each, shared[each.signature] > 1)].append(each)
    groups = [_group(found, verdict) for found in members.values()]
    return sorted(groups, key=lambda group: (group.knock_on, -len(group.numbers), group.numbers[0]))


def _has_fatal(each: Difference) -> bool:
    return each.cause is not None and each.cause.error.level == "fatal"


def _key(each: Difference, edit_is_shared: bool) -> object:
    if each.follows and not _has_fatal(each):
        return each.follows
    if each.noise == "all":
        return "noise"
    if each.cause and (_has_fatal(each) or not edit_is_shared):
        return (each.cause.error.file, each.cause.error.line)
    return each.signature


def _group(members: list[Difference], verdict: Verdict) -> Group:
    first, numbers = members[0], [each.number for each in members]
    if first.follows and not _has_fatal(first):
        why = "That request did not give what these need. Mend it first."
        return Group(f"Knock-on of request {first.follows}", why, numbers, knock_on=True)
    if first.noise == "all":
        why = "The same places vary between two runs on the old PHP."
        return Group("Noise", why, numbers)
    if first.cause and (_has_fatal(first) or len({each.signature for each in members}) > 1):
        error = first.cause.error
        return Group(f"{error.level.capitalize()} at {error.file}:{error.line}", "", numbers)
    kind = assets.table("kinds").get(first.kind)
    old, new = short(verdict.baseline_php), short(verdict.php)
    if kind and not first.noise and old < kind["since"] <= new:
        edit = "" if first.kind == "sorting" else f": {_edit(first)}"
        return Group(kind["title"] + edit, kind["why"], numbers)
    if first.kind == "sorting":
        return Group(assets.table("kinds")["sorting"]["title"], "", numbers)
    return Group(_edit(first), "", numbers)


def _edit(each: Difference) -> str:
    if not each.answered:
        return "No answer"
    if each.status[0] != each.status[1]:
        return f"Status {each.status[0]} -> {each.status[1]}"
    if not each.edits:
        return "A new PHP error"
    old, new = (" ".join(side.split())[:_EDIT_WIDTH] or "(nothing)" for side in each.edits[0])
    return f"{old} -> {new}" + (", and more" if len(each.edits) > 1 else "")
