"""`replay:accept`"""

import re
from collections import Counter

import tomli_w

from pipeline import console, userfile
from pipeline.compare.verdict import Difference, Verdict
from pipeline.errors import HopgateError
from pipeline.gate.hop import Hop
from pipeline.requestfile.outline import ACCEPTED

_HEAD = """\
# Differences that were reviewed and accepted with `hopgate replay:accept`. Commit this file.
# The digests tie each entry to exactly the change that was reviewed. Delete one to undo it.
version = 1
"""


def accept(hop: Hop, requests: str, groups: str, reason: str) -> None:
    """Works from the verdict that was last shown, so that nothing unseen can be accepted."""
    if not reason.strip() or not (requests or groups):
        raise HopgateError(
            'Say what to accept and why: --requests 1,2 or --groups 1, and --reason "...".'
        )
    version, accepted = hop.version, hop.side.requests.outline().accepted
    known = Counter((e.sequence, e.request, e.baseline, e.answer) for e in accepted)
    verdict = hop.last_verdict()
    if verdict is None:
        raise HopgateError(
            f"There is no verdict for PHP {version} to accept from. "
            f"Run `hopgate hop:{version}` first."
        )
    chosen = _chosen(verdict, requests, groups)
    entries = []
    for each in {each.number: each for each in (*verdict.accepted, *chosen)}.values():
        key = (each.sequence, each.label, each.baseline, each.answer)
        known[key] -= 1
        if known[key] < 0 and each.reason is None:
            entries.append(_entry(each, version, reason))
    path = hop.side.folders.app / ACCEPTED
    userfile.append(path, _HEAD, "".join(entries))
    console.say(
        f"Accepted {console.count(len(chosen), 'difference')} in {path}. Commit it, "
        "and run the hop again."
    )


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


def _chosen(verdict: Verdict, requests: str, groups: str) -> list[Difference]:
    numbers = _numbers(requests, "--requests", len(verdict.titles))
    numbers += [
        n
        for g in _numbers(groups, "--groups", len(verdict.groups))
        for n in verdict.groups[g - 1].numbers
    ]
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
    return [differences[number] for number in sorted(set(numbers))]


def _entry(each: Difference, version: str, reason: str) -> str:
    entry = {
        "sequence": each.sequence,
        "request": each.label,
        "php": version,
        "reason": console.printable(reason),
        "change": [f"{old} -> {new}" for old, new in each.edits],
        "baseline": each.baseline,
        "answer": each.answer,
        "edits": each.edits_digest,
    }
    return "\n[[accepted]]\n" + tomli_w.dumps(entry)
