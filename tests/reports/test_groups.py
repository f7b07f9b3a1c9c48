"""One change is one group, its title says what changed, and its cause stands with it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.compare import spelling
from pipeline.compare.explained import Explained, Suspect
from pipeline.recording.model import Effect, PhpError
from pipeline.report import sentences
from tests.reports.judged import judged, titles


def test_one_edit_to_a_menu_is_one_group_however_long_the_menu_and_whatever_else_changed():
    def page(items, attribute, total):
        menu = "\n".join(f"<li{attribute.format(n)}>Item {n}</li>" for n in range(items))
        return f"{menu}\n<p>Total: {total}</p>"

    pairs = [(page(n, ' id="nav{}"', n), page(n, "", n + (n > 15))) for n in range(1, 19)]
    assert titles(judged(pairs)) == [
        ('Removed: id="nav0"', list(range(1, 19))),
        ("Total: 16 -> 17, and 2 more", [16, 17, 18]),
    ]


def test_a_groups_example_shows_its_own_edit_alone():
    first, second = judged([("a=1 b=x", "a=0 b=y"), ("a=1", "a=0")]).groups
    assert sentences.plain(first) == "- a=1 b=x\n+ a=0 b=x"
    assert sentences.plain(second) == "- a=1 b=x\n+ a=1 b=y"


def test_a_page_that_became_another_is_one_group():
    old = "\n".join(f"<p>{word}</p>\n<hr>\n<br>" for word in "abcdefgh")
    assert len(judged([(old, old.replace("<p>", "<p>x"))]).groups) == 1


def test_a_title_has_the_text_of_much_markup():
    added = f'<div class="{"box " * 20}"><b>Sold</b> out</div>'
    assert titles(judged([("<hr>", f"<hr>\n{added}")])) == [("Added: Sold out", [1])]


def test_a_title_says_where_an_edit_outside_the_page_is():
    old, new = ({"effects": [Effect("row", b"orders", b"free: %d" % n)]} for n in (1, 0))
    assert titles(judged([(old, new), ("free: 1", "free: 0")])) == [
        ("In a row: free: 1 -> 0", [1]),
        ("free: 1 -> 0", [2]),
    ]


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ("1:00 AM", "1:00\u202fAM", "<space>AM -> <U+202F narrow no-break space>AM"),
        ("pay", "p\u0430y", "pay -> p<U+0430 cyrillic small letter a>y"),
        ("ab", "a\u200bb", "ab -> a<U+200B zero width space>b"),
        ("x-y", "x\u2212y", "x-y -> x<U+2212 minus sign>y"),
        (
            "\u00e9",
            "e\u0301",
            "<U+00E9 latin small letter e with acute> -> e<U+0301 combining acute accent>",
        ),
        ("a b", "a\tb", "<space> -> <tab>"),
        ("a b", "a   b", "<space> -> <3 spaces>"),
        ("a\nb", "a\r\nb", "Added: <carriage return>"),
        ("a\nb", "a\n\nb", "Added: <line break>"),
        ("yes", "\u043d\u0435\u0442", "yes -> \u043d\u0435\u0442"),
    ],
)
def test_what_the_eye_would_miss_is_spelled_out(old, new, title):
    verdict = judged([(old, new)])
    assert verdict.groups[0].title == title
    assert ("U+" in title) == ("U+" in sentences.plain(verdict.differences[0]))


sides = st.text("ab \t\n\r\u00a0\u200b\u00e9", max_size=6).map(str.encode)


@given(st.integers(0, 60), sides, sides)
def test_the_two_sides_of_a_title_never_read_the_same(lead, old, new):
    if old != new:
        before, _, after = spelling.said(b"x" * lead + old, b"x" * lead + new).partition(" -> ")
        assert (before != after, "\n" in before + after) == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "code", "php", "label"),
    [
        ("it's", "it&#039;s", "htmlspecialchars(", "8.1.0", "Quote escaping"),
        ("it's", "it&#039;s", "htmlspecialchars(", "8.0.0", ""),
        ("it's", "it&#039;s", "str_replace(", "8.1.0", ""),
        ('{"n":"5"}', '{"n":5}', "new PDO(", "8.1.0", "PDO's native numbers"),
        ('{"n":"5"}', '{"n":5}', "mysqli_query(", "8.1.0", ""),
        ('say "hi"', "say hi", "new PDO(", "8.1.0", ""),
        ("1,5", "1.5", "setlocale(", "8.0.0", "Float formatting"),
        ("a, b, c", "c, b, a", "list($a[], $a[]) = ; sort(", "8.0.0", ""),
    ],
)
def test_a_label_is_given_only_where_it_is_sure(old, new, code, php, label):
    (group,) = judged([(old, new)], code=code, php=php).groups
    assert (group.title.partition(": ")[0] if group.why else "") == label


def test_another_order_is_told_from_the_other_edits_of_its_answer():
    found = titles(judged([("<b>x</b> ann bob cid\n\n\nnew", "<b>x</b> cid ann bob\n\n\nold")]))
    assert sorted(found) == [("Same items, another order", [1]), ("new -> old", [1])]


def raising(body, *errors, **fields):
    listed = [(PhpError(level, message, "a.php", line), 1) for level, message, line in errors]
    return {"body": body, "errors": listed, **fields}


def test_an_error_is_a_cause_only_if_it_can_have_changed_the_answer():
    old_style, missing = ("deprecated", "Passing null is old", 1), ("warning", "No key", 2)
    verdict = judged(
        [
            ("a", raising("b", old_style)),
            ("c", raising("c Deprecated: Passing null is old", old_style)),
            ("d", raising("e", old_style, missing)),
            (raising("f", ("notice", "No index", 3)), raising("g", ("warning", "No key", 3))),
            ("h", raising("", old_style, ("fatal", "Oh", 9), status=500)),
            ("i", raising("j", old_style)),
        ],
        explained=Explained(hidden={6: [PhpError("caught", "TypeError: no", "a.php", 7)]}),
    )
    lines = [[each.error.line for each in difference.errors] for difference in verdict.differences]
    assert lines == [[], [1], [2], [], [9], [7]]
    assert sentences.plain(verdict.differences[4]).startswith("Fatal: Oh in a.php:9\n- status")


def test_a_suspect_joins_its_edits_and_is_not_blamed_for_anothers():
    menu, other = Suspect("menu.php", 3, "was true", "was false"), Suspect("a.php", 1, "", "")
    pairs = [("on\n.\nsame", "off\n.\nsame"), ("on\n.\nx", "off\n.\ny"), ("p", "q"), ("r", "s")]
    verdict = judged(pairs, explained=Explained(suspects={1: menu, 2: menu, 3: other, 4: other}))
    assert [(g.numbers, g.suspect and g.suspect.file) for g in verdict.groups] == [
        ([1, 2], "menu.php"),
        ([3, 4], "a.php"),
        ([2], None),
    ]


def test_what_ordinary_use_reaches_comes_first():
    pairs = [("a", {"body": "b", "sequence": name}) for name in ("blank", "then")] + [("c", "d")]
    verdict = judged(pairs, odd=["blank"], after={"then": "blank"})
    assert [(g.numbers, g.is_odd) for g in verdict.groups] == [([3], False), ([1, 2], True)]


def test_noise_comes_after_real_changes():
    verdict = judged([("1", "2"), ("3", "4"), ("c", "d")], noise={1: "all", 2: "all"})
    assert titles(verdict) == [("c -> d", [3]), ("Noise", [1, 2])]
