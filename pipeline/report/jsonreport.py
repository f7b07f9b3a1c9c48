"""The verdict for programs."""

from pathlib import Path
from typing import Any

import msgspec

from pipeline import atomic
from pipeline.compare.verdict import Cause, Difference, Verdict
from pipeline.report import sentences

FORMAT = 1


def write(path: Path, verdict: Verdict) -> None:
    _save(
        path,
        {
            "passed": verdict.passed,
            "baseline_php": verdict.baseline_php,
            "php": verdict.php,
            "runtime": verdict.runtime,
            "answers": len(verdict.titles),
            "compared_with": verdict.context.compared_with,
            "changed_files": verdict.context.changed_files,
            "differences": [_difference(each) for each in verdict.differences],
            "broken": [_cause(each) for each in verdict.broken],
            "dead_code": [_cause(each) | {"reason": reason} for each, reason in verdict.dead_code],
            "writes": verdict.writes,
            "set_aside": verdict.set_aside,
            "key_order_changed": verdict.reordered,
            "not_sent": verdict.context.not_sent.requests,
            "baseline_lacks": verdict.lacking,
            "cautions": list(sentences.cautions(verdict)),
            "groups": [
                {"title": g.title, "why": g.why, "requests": g.numbers, "knock_on": g.knock_on}
                for g in verdict.groups
            ],
            "accepted": [_difference(each) | {"reason": each.reason} for each in verdict.accepted],
            "stale_acceptances": [
                {"sequence": e.sequence, "request": e.request} for e in verdict.stale
            ],
            "hidden_fatals": [],  # each is a difference
            "php_errors": [
                _cause(e.cause) | {"count": e.times, "new": e.new} for e in verdict.logged
            ],
            "partly_compared": verdict.partly_compared,
            "normalizers": {name: did.times for name, did in verdict.hidden.items()},
            "hidden": {
                name: {"bytes": did.size, "most_of": did.most_of}
                for name, did in verdict.hidden.items()
            },
            "left_running": verdict.left_running,
            "suggested_normalizers": [
                normalizer.as_written() for normalizer in verdict.suggestions
            ],
            "outbound": [
                {"number": n, "call": call, "outcome": how} for n, call, how in verdict.calls
            ],
            "extensions": {"gone": verdict.extensions_gone, "new": verdict.extensions_new},
            "reach": {
                "files": verdict.context.own_files,
                "loaded": verdict.context.own_files - len(verdict.context.unreached),
                "not_loaded": verdict.context.unreached,
                "uncompilable": [_cause(Cause(error)) for error in verdict.uncompilable],
            },
            "files_written": verdict.wrote,
            "seconds": verdict.seconds,
        },
    )


def write_failure(path: Path, baseline_php: str, php: str, message: str) -> None:
    """For a hop that went red before its replay."""
    _save(
        path,
        {
            "passed": False,
            "baseline_php": baseline_php,
            "php": php,
            "differences": [],
            "failure": message,
        },
    )


def _save(path: Path, report: dict[str, Any]) -> None:
    atomic.write(
        path, msgspec.json.format(msgspec.json.encode({"format": FORMAT, **report})) + b"\n"
    )


def _cause(cause: Cause) -> dict[str, Any]:
    return msgspec.structs.asdict(cause.error) | {"source": cause.source}


def _difference(each: Difference) -> dict[str, Any]:
    found: dict[str, Any] = {
        "number": each.number,
        "id": each.id,
        "name": each.name or each.label,
        "sequence": each.sequence,
    }
    found |= {
        "diff": sentences.plain(each),
        "noise": each.noise or None,
        "follows": each.follows or None,
    }
    return found | ({"cause": _cause(each.cause)} if each.cause else {})
