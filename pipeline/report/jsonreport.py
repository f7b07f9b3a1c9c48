"""The verdict for programs."""

from pathlib import Path
from typing import Any

import msgspec

from pipeline import atomic
from pipeline.compare.explained import Foreseen
from pipeline.compare.verdict import Cause, Difference, Group, Verdict
from pipeline.report import sentences, work

FORMAT = 1


def write(path: Path, verdict: Verdict) -> None:
    reach = verdict.reach
    _save(
        path,
        {
            "passed": verdict.passed,
            "baseline_php": verdict.baseline_php,
            "php": verdict.php,
            "partial": verdict.partial,
            "app": verdict.context.app,
            "commit": verdict.context.commit or None,
            "uncommitted": verdict.context.unsaved,
            "replayed_at": verdict.replayed_at,
            "runtime": verdict.runtime,
            "answers": len(verdict.titles),
            "compared_with": verdict.context.compared_with,
            "changed_files": verdict.context.changed_files,
            "differences": [_difference(verdict, each) for each in verdict.differences],
            "forecast": [
                _cause(each.cause) | {"fix": each.fix, "requests": each.requests}
                for each in verdict.forecast
            ],
            "tested": verdict.tested,
            "broken": [_cause(each) for each in verdict.broken],
            "dead_code": [_cause(each) | {"reason": reason} for each, reason in verdict.dead_code],
            "writes": verdict.writes,
            "set_aside": verdict.set_aside,
            "key_order_changed": verdict.reordered,
            "not_sent": verdict.context.not_sent.requests,
            "baseline_lacks": verdict.lacking,
            "cautions": list(sentences.cautions(verdict)),
            "groups": [_group(each) for each in verdict.groups],
            "accepted": [_difference(verdict, each) for each in verdict.accepted],
            "stale_acceptances": [
                {"sequence": e.sequence, "request": e.request} for e in verdict.stale
            ],
            "hidden_fatals": [],  # each is a difference
            "php_errors": [
                _cause(e.cause) | {"count": e.times, "new": e.new} for e in verdict.logged
            ],
            "baseline_php_errors": [
                msgspec.structs.asdict(error) | {"requests": n} for error, n in verdict.old_errors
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
                "lines": reach.lines or None,
                "lines_run": reach.run if reach.lines else None,
                "folders": [
                    {"folder": name, "lines": lines, "lines_run": run}
                    for name, lines, run in reach.folders
                ],
                "largest_unreached": [
                    {"file": each.file, "first": each.first, "last": each.last, "lines": each.lines}
                    for each in reach.largest
                ],
                "unprobed": reach.unprobed,
                "not_loaded": verdict.context.unreached,
                "uncompilable": [_cause(Cause(error)) for error in verdict.uncompilable],
            },
            "files_written": verdict.wrote,
            "seconds": verdict.seconds,
        },
    )


def write_failure(
    path: Path, baseline_php: str, php: str, message: str, forecast: list[Foreseen]
) -> None:
    """For a hop that went red before its replay."""
    _save(
        path,
        {
            "passed": False,
            "baseline_php": baseline_php,
            "php": php,
            "differences": [],
            "failure": message,
            "forecast": forecast,
        },
    )


def _save(path: Path, report: dict[str, Any]) -> None:
    atomic.write(
        path, msgspec.json.format(msgspec.json.encode({"format": FORMAT, **report})) + b"\n"
    )


def _cause(cause: Cause) -> dict[str, Any]:
    return msgspec.structs.asdict(cause.error) | {"source": cause.source}


def _blame(each: Difference | Group) -> dict[str, Any]:
    cause = {"cause": _cause(each.errors[0])} if each.errors else {}
    return cause | ({"suspect": each.suspect} if each.suspect else {})


def _group(each: Group) -> dict[str, Any]:
    found = {"title": each.title, "why": each.why, "requests": each.numbers}
    more = {"knock_on": each.knock_on, "also": each.more, "odd_values": each.is_odd}
    return found | more | _blame(each)


def _difference(verdict: Verdict, each: Difference) -> dict[str, Any]:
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
        "odd_values": each.is_odd,
        "repeat": work.repeat(verdict, each.number),
        "browse": work.browse(verdict, each.number),
    }
    return found | _blame(each) | ({} if each.reason is None else {"reason": each.reason})
