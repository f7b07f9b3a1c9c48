"""Differences with one cause or the same edit, shown once."""

from collections import Counter, defaultdict

from pipeline import assets
from pipeline.compare.verdict import Difference, Group
from pipeline.recording.model import short

_EDIT_WIDTH = 40


def grouped(differences: list[Difference], old_php: str, php: str) -> list[Group]:
    """The largest first, and the knock-on ones last."""
    shared = Counter(each.signature for each in differences if not each.follows)
    members: dict[tuple[str, object], list[Difference]] = defaultdict(list)
    for each in differences:
        members[_key(each, shared[each.signature] > 1)].append(each)
    groups = [
        _group(kind, found, short(old_php), short(php)) for (kind, _), found in members.items()
    ]
    return sorted(groups, key=lambda group: (group.knock_on, -len(group.numbers), group.numbers[0]))


def _key(each: Difference, edit_is_shared: bool) -> tuple[str, object]:
    if each.follows and not each.has_fatal:
        return "knock-on", each.follows
    if each.noise == "all":
        return "noise", None
    if each.cause and (each.has_fatal or not edit_is_shared):
        return "cause", (each.cause.error.file, each.cause.error.line)
    return "edit", each.signature


def _group(kind: str, members: list[Difference], old: str, new: str) -> Group:
    first, numbers = members[0], [each.number for each in members]
    if kind == "knock-on":
        why = "That request did not give what these need. Mend it first."
        return Group(f"Knock-on of request {first.follows}", why, numbers, knock_on=True)
    if kind == "noise":
        return Group("Noise", "The same places vary between two runs on the old PHP.", numbers)
    # One answer alone is better told by its edit than by a warning.
    if kind == "cause" and first.cause and (first.has_fatal or len(members) > 1):
        error = first.cause.error
        return Group(f"{error.level.capitalize()} at {error.file}:{error.line}", "", numbers)
    known = assets.table("kinds").get(first.kind)
    why = known["why"] if known and not first.noise and old < known["since"] <= new else ""
    if known and first.kind == "sorting":
        return Group(known["title"], why, numbers)
    title, *more = _edits(first)
    title += ", and more" if more else ""
    return Group(f"{known['title']}: {title}" if known and why else title, why, numbers, more=more)


def _edits(each: Difference) -> list[str]:
    if not each.answered:
        return ["No answer"]
    if each.status[0] != each.status[1]:
        return [
            f"{'Exit code' if each.is_command else 'Status'} {each.status[0]} -> {each.status[1]}"
        ]
    sides = (
        (" ".join(s.split())[:_EDIT_WIDTH] or "(nothing)" for s in edit) for edit in each.edits
    )
    return [" -> ".join(edit) for edit in sides] or ["A new PHP error"]
