"""An acceptance lets through what was reviewed, and nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pipeline import diff
from pipeline.compare import edits
from pipeline.compare.verdict import Context
from pipeline.compare.view import Viewer
from pipeline.recording.model import Call, Effect, PhpError
from pipeline.requestfile.outline import Accepted
from pipeline.workspace.sealed import digest
from tests.reports.judged import EXACT, accepting, answer, judged, titles

# Few words, so that edits repeat, touch and can slide.
WORDS = ["a", "b", "1", "2", " ", "\n", "\n", "<i>", "</i>", '"', "'", "&#039;", "nav0", "nav1"]
texts = st.lists(st.sampled_from(WORDS), max_size=14).map("".join)


@st.composite
def edited(draw, text):
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(text)))
        new = "".join(draw(st.lists(st.sampled_from(WORDS), max_size=2)))
        text = text[:at] + new + text[at + draw(st.integers(0, 3)) :]
    return text


@given(texts, st.data())
def test_the_single_edits_make_the_new_text_of_the_old(text, data):
    old, new = text.encode(), data.draw(edited(text) | texts).encode()
    made, at = b"", 0
    for edit in edits.single(old, diff.hunks(old, new)):
        assert (edit.at >= at, old[edit.at : edit.end]) == (True, edit.old)
        made, at = made + old[at : edit.at] + edit.new, edit.end
    assert made + old[at:] == new


def with_effects(body, parts):
    effects = [Effect(kind, b"x", text.encode(), is_decoded=True) for kind, text in parts]
    return {"body": body, "effects": effects}


@given(texts, st.data())
def test_only_the_answer_that_was_reviewed_passes(body, data):
    parts = st.lists(st.tuples(st.sampled_from(["mail", "process", "row"]), texts), max_size=3)
    effects = data.draw(parts)

    def changed(body, effects):
        kept = [(kind, data.draw(st.just(text) | edited(text))) for kind, text in effects]
        return data.draw(edited(body)), data.draw(st.just(kept) | st.permutations(kept) | parts)

    old, reviewed = with_effects(body, effects), changed(body, effects)
    shown = judged([(old, with_effects(*reviewed))])
    entries = accepting(shown, *shown.groups)
    assert judged([(old, with_effects(*reviewed))], entries).passed
    later = with_effects(*changed(*reviewed))
    verdict = judged([(old, later)], entries)
    if verdict.passed and len(verdict.used) == len(entries):
        assert judged([(with_effects(*reviewed), later)]).passed
    for at in range(len(entries)):
        assert not judged([(old, with_effects(*reviewed))], entries[:at] + entries[at + 1 :]).passed


CHANGES = {
    "menu": ('<li id="nav0">A</li>\n<li id="nav1">B</li>', "<li>A</li>\n<li>B</li>"),
    "quote": ("<h1>Mum's</h1>", "<h1>Mum&#039;s</h1>"),
    "total": ("<p>Total: 5</p>", "<p>Total: 7</p>"),
    "line": ("<hr>", "<hr>\n<p>Sold out</p>"),
}


def page(changed):
    return "\n".join(sides[name in changed] for name, sides in CHANGES.items())


@given(st.sampled_from(list(CHANGES)), st.sets(st.sampled_from(list(CHANGES))), st.data())
def test_an_accepted_change_stays_accepted_whichever_others_come_and_go(name, others, data):
    alone = [(page(()), page({each})) for each in CHANGES]
    shown = judged([(page(()), page({name, *others})), *alone])
    assert len(shown.groups) == len(CHANGES)
    (group,) = (g for g in shown.groups if list(CHANGES).index(name) + 2 in g.marks)
    later = data.draw(st.sets(st.sampled_from(list(CHANGES)))) - {name}
    verdict = judged([(page(()), page({name, *later})), *alone], accepting(shown, group))
    assert sum(1 in each.marks for each in verdict.groups) == len(later)
    assert group.title not in dict(titles(verdict))


def test_one_more_edit_of_an_accepted_kind_or_one_fewer_is_red():
    old = "it's\nhe's\nshe's"
    shown = judged([(old, old.replace("'", "&#039;", 2))])
    for times in (1, 3):
        new = old.replace("'", "&#039;", times)
        assert not judged([(old, new)], accepting(shown, *shown.groups)).passed


def test_on_a_new_baseline_the_same_edit_in_the_same_text_holds():
    def pair(note, where="paid"):
        old = f"{note}\n{'-' * 50}\npaid: 1\nsent: 1"
        return old, old.replace(f"{where}: 1", f"{where}: 0")

    shown = judged([pair("one note")])
    entries = accepting(shown, *shown.groups)
    assert judged([pair("two notes")], entries).passed
    assert not judged([pair("two notes", "sent")], entries).passed


def test_an_acceptance_covers_no_new_fatal_and_no_other_request():
    shown = judged([("1", "0")])
    entries = accepting(shown, *shown.groups)
    fatal = {"body": "0", "errors": [(PhpError("fatal", "Oh", "a.php", 1), 1)]}
    assert not judged([("1", fatal)], entries).passed
    assert not judged([("1", "1"), ("1", "0")], entries).passed


@pytest.mark.parametrize(
    "sending",
    [
        lambda secret: {"calls": [Call("GET", b"http://a.test/?api_key=" + secret, "recorded")]},
        lambda secret: {"cookies": [b"token=" + secret]},
        lambda secret: {
            "status": 200 + (secret != b"first-value"),
            "cookies": [b"token=" + secret],
        },
    ],
)
def test_accepting_a_changed_secret_does_not_cover_a_further_change(sending):
    old = sending(b"first-value")
    shown = judged([(old, sending(b"first-other"))])
    entries = accepting(shown, *shown.groups)
    assert "other" not in repr(entries)
    assert judged([(old, sending(b"first-other"))], entries).passed
    assert not judged([(old, sending(b"first-third"))], entries).passed


def test_nor_does_accepting_a_changed_secret_that_has_a_name():
    def hop(value, entries=()):
        secrets = {"old": {"secrets": {"KEY": "first-value"}}, "new": {"secrets": {"KEY": value}}}
        return judged([("is first-value", f"is {value}")], entries, **secrets)

    shown = hop("second-value")
    entries = accepting(shown, *shown.groups)
    assert [hop(value, entries).passed for value in ("second-value", "third-value")] == [
        True,
        False,
    ]


def test_an_acceptance_that_another_hop_needs_is_not_stale():
    shown = judged([("1", "0")])
    for php, is_stale in (("8.0", False), ("8.1", True), ("8.2", False), ("7.4", True)):
        assert (
            bool(judged([("1", "1")], accepting(shown, *shown.groups, php=php)).stale) is is_stale
        )
    entries = accepting(shown, *shown.groups)
    assert not judged([("1", "1")], entries, context=Context(needed_elsewhere=entries)).stale
    assert not judged([("1", "1")], entries, context=Context(is_partial=True)).stale
    gone = Accepted("s", "GET /gone", "8.0", "fine", "baseline", "answer", "edits")
    assert judged([("1", "1")], [gone]).stale == [gone]


def test_the_marks_that_users_have_committed_stay_the_same():
    shown = judged([(page(()), page(CHANGES))])
    assert sorted(m for each in accepting(shown, *shown.groups) for m in each.marks) == [
        "40a7a578bdd50d1f-48d01500b921eceb",
        "8ea76d20f1eef8b1-62cd31acdc1936c4",
        "c94c7183627270bf-610975e3fbe47002",
        "d252d43e29fb2368-042da9fb6fc820fb",
    ]


def test_an_entry_of_an_earlier_release_holds_though_less_is_shown_and_covers_no_more():
    old, new = "PHP 7.4.0\n\n\n1", "PHP 8.1.0\n\n\n0"
    then = replace(EXACT, fold_everywhere=True)
    digests = (digest(Viewer(then).view(answer(1, body))) for body in (old, new))
    entries = [Accepted("s", "GET /1", "8.1", "fine", *digests)]
    assert judged([(old, new)], entries).passed
    for more in ({"headers": [("x-new", b"1")]}, {"cookies": [b"token=abcdefgh"]}):
        assert not judged([(old, {"body": new, **more})], entries).passed
