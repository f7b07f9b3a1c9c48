"""`replay:accept`"""

import os
import posixpath
import re

import tomli_w

from pipeline import console, userfile
from pipeline.compare import acceptances
from pipeline.compare.verdict import Difference, Group, Mark, Verdict
from pipeline.errors import HopgateError
from pipeline.gate.hop import Hop
from pipeline.requestfile.outline import ACCEPTED, Accepted, DeadCode

_HEAD = """\
# Differences that were reviewed and accepted with `hopgate replay:accept`. Commit this file.
# The digests tie each entry to exactly the change that was reviewed. Delete one to undo it.
version = 1
"""


def accept(hop: Hop, requests: str, groups: str, files: list[str], reason: str) -> None:
    """Works from the verdict that was last shown, so that nothing unseen can be accepted."""
    if not reason.strip() or not (requests or groups or files):
        raise HopgateError(
            "Say what to accept and why: --requests 1,2, --groups 1 or --files PATH, "
            'and --reason "...".'
        )
    version, accepted = hop.version, hop.side.requests.outline().accepted
    known = {(each.id, each.baseline, each.marks) for each in accepted}
    verdict = hop.last_verdict()
    if verdict is None:
        raise HopgateError(
            f"There is no verdict for PHP {version} to accept from. "
            f"Run `hopgate hop:{version}` first."
        )
    chosen, salt, entries = _chosen(verdict, requests, groups), os.urandom(8).hex(), []
    for each, marks in chosen:
        entry = acceptances.entry(each, marks, version, console.printable(reason), salt)
        is_known = (entry.id, entry.baseline, entry.marks) in known and not entry.secrets
        entries += [_written(entry, marks)] if marks and not is_known else []
    in_part = sum(len(marks) < len(_marks(verdict.groups, each.number)) for each, marks in chosen)
    dead = _dead_code(verdict, files, reason)
    entries += [
        "\n[[dead_code]]\n"
        + tomli_w.dumps({"path": each.path, "php": version, "reason": each.reason})
        for each in dead
    ]
    what = [console.count(len(chosen), "difference")] * bool(chosen)
    what += [f"{console.some(each.path for each in dead)} as dead code"] * bool(dead)
    path = hop.side.folders.app / ACCEPTED
    userfile.append(path, _HEAD, "".join(entries))
    console.say(f"Accepted {' and '.join(what)} in {path}. Commit it, and run the hop again.")
    if in_part:
        console.say(f"Other edits stay red in {in_part:,} of these answers.")


def _numbers(text: str, option: str, most: int) -> list[int]:
    numbers: list[int] = []
    for part in filter(None, re.split(r"[,\s]+", text)):
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if not (match and 1 <= int(match[1]) <= int(match[2] or match[1]) <= most):
            raise HopgateError(
                f'{option}: "{part}" is not among 1 to {most} of the last verdict. '
                "Write 1,2 or 3-7."
            )
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
    return numbers


def _marks(groups: list[Group], number: int) -> list[Mark]:
    return [mark for group in groups for mark in group.marks.get(number, [])]


def _chosen(verdict: Verdict, requests: str, groups: str) -> list[tuple[Difference, list[Mark]]]:
    """A request is accepted whole. Of a group's requests, only that group's edits are."""
    whole = {*_numbers(requests, "--requests", max(verdict.titles))}
    named = [verdict.groups[g - 1] for g in {*_numbers(groups, "--groups", len(verdict.groups))}]
    numbers = sorted(whole.union(*(group.marks for group in named)))
    differences = {each.number: each for each in (*verdict.differences, *verdict.accepted)}
    for number in numbers:
        if number not in differences:
            raise HopgateError(
                f"Request {number} did not differ in the last verdict. Nothing was accepted."
            )
        if not differences[number].answered:
            raise HopgateError(
                f"Request {number} got no answer, which cannot be accepted. Mend the page."
            )
    return [(differences[n], _marks(verdict.groups if n in whole else named, n)) for n in numbers]


def _dead_code(verdict: Verdict, files: list[str], reason: str) -> list[DeadCode]:
    broken = [each.error.file for each in (*verdict.broken, *(c for c, _ in verdict.dead_code))]
    paths = (path for text in files for path in ([text] if text in broken else text.split(",")))
    found = [
        DeadCode(posixpath.normpath(path.strip()), console.printable(reason)) for path in paths
    ]
    for each in found:
        if not any(map(each.covers, broken)):
            raise HopgateError(
                f'--files: the last verdict has no broken code in "{each.path}". Name a file or a '
                "folder as the verdict shows it. Nothing was accepted."
            )
    return found


def _written(entry: Accepted, marks: list[Mark]) -> str:
    fields = {
        "sequence": entry.sequence,
        "request": entry.request,
        "php": entry.php,
        "reason": entry.reason,
        "change": [each.said for each in marks],
        "id": entry.id,
        "baseline": entry.baseline,
        "marks": entry.marks,
        "secrets": entry.secrets,
    }
    return "\n[[accepted]]\n" + tomli_w.dumps({key: each for key, each in fields.items() if each})
