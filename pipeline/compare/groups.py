"""Each change shown once, with all the answers that have it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from pipeline import assets
from pipeline.compare import excerpts
from pipeline.compare.changes import ORDER, Change
from pipeline.compare.verdict import Difference, Group, Mark

_NEAR = 200  # bytes
_MOST_FOR_THE_SAME_ANSWERS = 4  # groups; beyond that, those answers have changed as a whole
_MOST_NAMED = 8
_WHERE = {
    "row": "In a row",
    "sqlite": "In a database",
    "write": "In a file",
    "file": "In a file",
    "mail": "In a mail",
    "call": "In a call",
    "call headers": "In a call",
    "command": "In a command's output",
}
_Members = dict[int, list[Change]]  # by the number of an answer
_Place = tuple[str, str, int]  # "error" or "branch", a file and a line


class _Bucket(NamedTuple):
    how: str  # "knock-on", "noise", "fatal", "whole", "edit", or the kind of its changes
    members: _Members


def grouped(
    found: list[tuple[Difference, list[Change]]], is_sure: Callable[[str], bool]
) -> list[Group]:
    """The most telling first, then the largest. `is_sure` tells if a kind explains itself."""
    answers = {each.number: each for each, _ in found}
    buckets = list(_together(_by_edit(found)))
    buckets = _by_blame(buckets, answers)
    blamed = _blamed(buckets, answers)
    groups = [_group(b, answers, blamed[at], is_sure) for at, b in enumerate(buckets)]
    return sorted(groups, key=lambda g: (answers[g.example].rank, -len(g.marks), g.numbers[0]))


def _places(each: Difference) -> list[_Place]:
    found = [("error", cause.error.file, cause.error.line) for cause in each.errors[:1]]
    return found + ([("branch", each.suspect.file, each.suspect.line)] if each.suspect else [])


def _by_edit(found: list[tuple[Difference, list[Change]]]) -> list[_Bucket]:
    shapes = Counter(change.shape for _, changes in found for change in changes)

    def key(each: Difference, change: Change) -> tuple[str, object]:
        if each.has_fatal:
            return "fatal", _places(each)[0]
        if each.follows:
            return "knock-on", each.follows
        if each.noise == "all":
            return "noise", None
        if not change.excerpt:
            has_another_status = each.status[0] != each.status[1]
            blame = tuple(_places(each)[:1])
            return "whole", (blame, change.shape if has_another_status or not blame else "")
        # One field can change in another way in each answer, as a total does.
        is_by_field = change.field and not change.kind and shapes[change.shape] == 1
        return change.kind or "edit", (change.where, change.field) if is_by_field else change.shape

    members: dict[tuple[str, object], _Members] = defaultdict(dict)
    for each, changes in found:
        for change in changes:
            members[key(each, change)].setdefault(each.number, []).append(change)
    return [_Bucket(how, each) for (how, _), each in members.items()]


def _together(buckets: list[_Bucket]) -> Iterator[_Bucket]:
    """Edits that always come together, and side by side, are one change."""
    by_answers: dict[tuple[int, ...], list[_Members]] = defaultdict(list)
    for bucket in buckets:
        if bucket.how != "edit":
            yield bucket
            continue
        sets, first = by_answers[tuple(bucket.members)], next(iter(bucket.members))
        near = [each for each in sets if _are_near(each[first], bucket.members[first])]
        sets[:] = [*(each for each in sets if each not in near), _merged([*near, bucket.members])]
    for sets in by_answers.values():
        is_crowd = len(sets) > _MOST_FOR_THE_SAME_ANSWERS
        yield from (_Bucket("edit", each) for each in ([_merged(sets)] if is_crowd else sets))


def _are_near(some: list[Change], others: list[Change]) -> bool:
    a, b = ([place for each in side for place in each.places] for side in (some, others))
    return any(p[:2] == q[:2] and abs(p[2] - q[2]) <= _NEAR for p in a for q in b)


def _merged(sets: list[_Members]) -> _Members:
    found: _Members = defaultdict(list)
    for members in sets:
        for number, changes in members.items():
            found[number] += changes
    return dict(sorted(found.items()))


def _by_blame(buckets: list[_Bucket], answers: Mapping[int, Difference]) -> list[_Bucket]:
    """Edits that no other answer has are one change, where one line is to blame for them."""
    shared = [each for each in buckets if len(each.members) > 1 or each.how != "edit"]
    taken = {place for places in _blamed(shared, answers) for place in places}
    by_place: dict[object, list[_Members]] = defaultdict(list)
    for at, bucket in enumerate(buckets):
        if len(bucket.members) == 1 and bucket.how == "edit":
            (number,) = bucket.members
            free = (place for place in _places(answers[number]) if place not in taken)
            by_place[next(free, at)].append(bucket.members)
    for sets in by_place.values():
        is_shared = len(whole := _merged(sets)) > 1
        shared += [_Bucket("edit", each) for each in ([whole] if is_shared else sets)]
    return shared


def _blamed(buckets: list[_Bucket], answers: Mapping[int, Difference]) -> list[list[_Place]]:
    """For each bucket, the lines that most of its answers point to and no other fits better."""
    tallies = []
    for how, members in buckets:
        is_explained = how in ("knock-on", "noise") or how in assets.table("kinds")
        tally = Counter(place for n in members if not is_explained for place in _places(answers[n]))
        branches = sum(times for place, times in tally.items() if place[0] == "branch")
        # Not every answer is searched for a branch.
        of = {"error": len(members), "branch": branches}
        tallies.append({p: times for p, times in tally.items() if 2 * times > of[p[0]]})
    best: Counter[_Place] = Counter()
    for each in tallies:
        best |= Counter(each)
    return [
        [p for p, times in each.items() if times == best[p] or bucket.how in ("fatal", "whole")]
        for bucket, each in zip(buckets, tallies, strict=True)
    ]


def _group(
    bucket: _Bucket,
    answers: Mapping[int, Difference],
    blamed: list[_Place],
    is_sure: Callable[[str], bool],
) -> Group:
    how, members = bucket
    example = min(
        (answers[number] for number in members),
        key=lambda each: (each.is_odd, -len({*blamed} & {*_places(each)})),
    )
    kinds = {place[0] for place in _places(example) if place in blamed}
    changes = members[example.number]
    marks: dict[int, list[Mark]] = {n: [c.mark for c in each] for n, each in members.items()}
    title, why, more = _words(how, example, members, is_sure)
    rows = (row for each in changes for row in excerpts.of_edit(*each.excerpt))
    is_an_edit = how not in ("knock-on", "noise", "fatal", "whole", ORDER)
    return Group(
        title,
        why,
        marks,
        example.number,
        list(islice(rows, excerpts.MOST_ROWS)) if is_an_edit else example.rows,
        more,
        example.errors if "error" in kinds else [],
        example.suspect if "branch" in kinds else None,
        knock_on=how == "knock-on",
        is_odd=example.is_odd,
    )


def _words(
    how: str, example: Difference, members: _Members, is_sure: Callable[[str], bool]
) -> tuple[str, str, list[str]]:
    """The title, why it happens, and the edits that the title does not name."""
    if how == "knock-on":
        why = "That request did not give what these need. Mend it first."
        return f"Knock-on of request {example.follows}", why, []
    if how == "noise":
        return "Noise", "The same places vary between two runs on the old PHP.", []
    if how == "fatal":
        error = example.errors[0].error
        return f"{error.level.capitalize()} at {error.file}:{error.line}", "", []
    if how == ORDER:  # sorting may be why, and so may much else
        return "Same items, another order", "", []
    every = [*members[example.number], *(each for some in members.values() for each in some)]
    by_shape: dict[str, Change] = {}
    for each in every:
        by_shape.setdefault(each.shape, each)
    is_one_field = len({each.field for each in every}) == 1
    title, *more = dict.fromkeys(
        _said(each, is_one_field or len(members) == 1) for each in by_shape.values()
    )
    known, why = assets.table("kinds").get(how), ""
    if known and not example.noise and is_sure(how):
        title, why = f"{known['title']}: {title}", known["why"]
    if more:
        title += f", and {len(more):,} more"
    return title, why, more[:_MOST_NAMED]


def _said(change: Change, with_field: bool) -> str:
    field = change.field if with_field and " -> " in change.mark.said and not change.kind else ""
    is_whole_part = change.excerpt and not any(change.excerpt[:3])
    where = "" if is_whole_part else _WHERE.get(change.where, "")
    return ": ".join(filter(None, [where, field, change.mark.said]))
