"""Moved lines, the forecast and suspects, from plain data."""

from hypothesis import given
from hypothesis import strategies as st

from pipeline.code import probing
from pipeline.code.moves import Moves, sketch
from pipeline.code.probe import Listing, ProbedFile, ProbeMap
from pipeline.compare import forecast, suspects
from pipeline.compare.explained import Suspect
from pipeline.recording.findings import Findings
from pipeline.recording.model import PhpError


@given(st.binary(max_size=12), st.binary(max_size=12))
def test_lines_keep_their_order_and_an_unedited_one_its_text(old, new):
    moves, lines = Moves(old, new), [*range(1, len(old) + 1)]
    today = moves.all_today(lines)
    assert today == sorted({*today})
    assert all(1 <= line <= len(new) for line in today)
    for line in (each for each in lines if not moves.is_edited(each)):
        assert new[moves.today(line) - 1] == old[line - 1]


def test_a_sketch_ignores_spacing_and_tells_nothing_of_a_string():
    assert sketch(b"$a = 'secret';\r\nb();") == sketch(b"  $a='other';\nb( );")
    assert sketch(b"echo word;") != sketch(b"echo 'word';")


def test_the_forecast_follows_lines_and_leaves_out_edited_ones():
    errors = [(PhpError("warning", "Division by zero", "a.php", line), 1) for line in (1, 2, 3)]
    errors.append((PhpError("warning", "Division by zero", "gone.php", 1), 1))
    findings = Findings(errors=errors, warned={1: [0, 1, 2, 3], 2: [2]})
    moves = {"a.php": Moves(b"axbc", b"naybc")}.get
    listed, routes = forecast.foreseen(findings, "7.4.3", "8.2.0", moves)
    assert [(each.line, each.requests) for each in listed] == [(4, [1, 2]), (2, [1])]
    assert routes == {1: [("a.php", 2), ("a.php", 4)], 2: [("a.php", 4)]}
    assert forecast.foreseen(findings, "7.3.3", "7.4.0", moves) == ([], {})


def test_a_line_is_mended_once_a_request_gets_past_it_and_none_fails_there():
    routes = {1: ["a", "b", "c"], 2: ["d", "e"], 3: ["e"], 4: ["f"]}
    assert forecast.got_past(routes, {1: "b", 2: None, 3: "e", 4: "z"}.get) == {"a", "d"}


SOURCE = b"""<?php
if (PHP_VERSION_ID > 80000) {
    newer();
}
foreach ($list as $each) {
    echo $each ? 'a' : 'b';
}
echo $a && $b;
"""


def side(source, first_id):
    """The map, and what turns (line, kind) pairs into a trace."""
    probes = probing.with_probes(source, first_id).probes
    ids = {f"{probe.line} {probe.kind}": at for at, probe in enumerate(probes, first_id)}
    found = ProbeMap(Listing([ProbedFile("a.php", first_id, probes, True)]))
    return found, lambda text: [ids[each] for each in text.split(", ")]


def differing(old, new):
    probes, trace = side(SOURCE, 1)
    found = suspects.Branches(probes, probes, lambda _: Moves()).that_differ(trace(old), trace(new))
    return [(each.line, each.was, each.now) for each in found]


def test_a_branch_is_found_though_both_sides_take_both_of_its_ways():
    old, new = (
        "6 way, 6 true, 6 way, 6 false, 6 way, 6 true",
        "6 way, 6 true, 6 way, 6 false, 6 way, 6 false",
    )
    assert differing(old, new) == [(6, "was true", "was false")]


def test_the_search_goes_on_after_a_branch():
    old = "2 false, 5 statement, 6 way, 6 true, 8 statement"
    new = "2 true, 5 statement, 8 statement, 8 left true"
    assert differing(old, new) == [
        (2, "was false", "was true"),
        (5, "went to line 6", "did not go to line 6"),
        (8, "was false", "was true"),
    ]


def test_a_branch_is_named_at_todays_line():
    today = SOURCE.replace(b"<?php", b"<?php\nadded();")
    (old, was), (new, now) = side(SOURCE, 1), side(today, 100)
    branches = suspects.Branches(old, new, lambda _: Moves(sketch(SOURCE), sketch(today)))
    found = branches.that_differ(
        was("2 statement, 6 true"), now("2 statement, 3 statement, 7 false")
    )
    assert found == [Suspect("a.php", 7, "was true", "was false")]


def test_a_test_of_the_version_and_a_branch_that_changes_nothing_come_last():
    version, loop, last = (Suspect("a.php", line, "", "") for line in (2, 5, 8))

    def chosen(branches, unchanged):
        return suspects.chosen(branches, unchanged, lambda _, line: SOURCE.split(b"\n")[line - 1])

    assert chosen([version, loop], []) == loop
    assert chosen([version], []) == version
    assert chosen([loop, last], [[loop], []]) == last
    assert chosen([loop], [[loop], []]) == loop
    assert chosen([loop], [[loop]]) is None
