"""The explorer's pure parts: pages, scripts, source, values, the agenda and the choice of finds."""

from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import pattern
from pipeline.errors import HopgateError
from pipeline.explore import javascript, source, trails, values, variants
from pipeline.explore.action import FORM, Action, Field, link
from pipeline.explore.agenda import Agenda
from pipeline.explore.crew import Crew
from pipeline.explore.finds import Find, Finds
from pipeline.explore.offers import Offers
from pipeline.explore.page import Page
from pipeline.explore.stored import removed_ids
from pipeline.explore.walk import Change
from pipeline.recording.model import Answer
from pipeline.sandbox.origin import Origin


def answer(html):
    return Answer(1, "", "", "GET /", 200, [("content-type", b"text/html")], html.encode())


def offered(html):
    return Offers(Origin(), lambda _: None).of(link("/"), "/", "/", answer(html), 0)[0]


def sent(html):
    """The one request that the page offers."""
    (request,) = trails.drafted(offered(html))
    request.pop("headers", None)
    return request


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            "<b class=go data-row-id=7></b><script>$('.go').click(function () {"
            "$.ajax({url: 'a.php', type: 'post', data: {id: $(this).data('rowId'), do: 'x'}})"
            "})</script>",
            {"method": "POST", "path": "/a.php", "form": {"id": "7", "do": "x"}},
        ),
        (
            "<b id=go data-n=3></b><script>document.getElementById('go').addEventListener('click',"
            " e => { /* fetch('/no/x') */ fetch(`/items/${e.target.dataset.n}`, {method: 'DELETE'})"
            "})</script>",
            {"method": "DELETE", "path": "/items/3"},
        ),
        (
            "<b onclick='drop(5, \"x\")'></b><script>function drop(id, kind) {"
            "if (/['(]/.test(id)) return; location.href = 'b.php?kind=' + kind + '&id=' + id; }"
            "</script>",
            {"path": "/b.php?kind=x&id=5"},
        ),
        (
            "<form id=f><input type=hidden name=a value=1></form><b id=go></b><script>"
            "$(document).on('click', '#go', function () {"
            "send('.result', 'c.php', $('#f').serialize()); });</script>",
            {"method": "POST", "path": "/c.php", "form": {"a": "1"}},
        ),
        (
            "<a class=box href='#users/2'></a><script>$('.box').click(function () {"
            "var url = 'ajax.php/' + $(this).attr('href').substr(1); dialog(url); })</script>",
            {"path": "/ajax.php/users/2"},
        ),
        (
            "<b data-target='d.php' data-Row=2></b>",
            {"method": "POST", "path": "/d.php", "form": {"row": "2"}},
        ),
        ('<b data-options=\'{"url": "\\/e?x=1"}\'></b>', {"path": "/e?x=1"}),
    ],
)
def test_what_a_script_would_send(html, expected):
    found = trails.drafted([each for each in offered(html) if each.path != "/"])
    assert expected in [{k: v for k, v in each.items() if k != "headers"} for each in found]


def test_a_form_that_a_table_cuts_short_keeps_its_fields():
    request = sent(
        "<table><form method=post action=a><tr><td><input name=a value=1><input name=b disabled>"
        "<input type=radio name=r value=x><input type=radio name=r value=y checked>"
        "<button name=go value=1></button><button name=stop></button></td></tr></form></table>"
    )
    assert request["form"] == {"a": "1", "r": "y", "go": "1"}


def test_a_token_is_captured_and_a_name_in_camel_case_is_not():
    html = "<a href='?c=ProjectListController&amp;key=3f9a1c0b7d2e4f56'>"
    page = link("/")
    first, second = trails.drafted([page, trails.bound(offered(html)[0], page, answer(html))])
    assert (list(first["capture"]), second["path"]) == (
        ["key"],
        "/?c=ProjectListController&key={{key}}",
    )


def test_a_name_that_the_app_makes_for_each_session_is_captured():
    def form(*names):
        return f"<form method=post>{''.join(f'<input name={each}[]>' for each in names)}</form>"

    html, page = form("0123456789abcd", "fedcba98765432"), link("/")
    first, second = trails.drafted([page, trails.bound(offered(html)[0], page, answer(html))])
    assert second["form"] == [["{{field}}[]", ""], ["{{field2}}[]", ""]]
    later = form("a" * 14, "b" * 14)
    assert pattern.compiled(first["capture"]["field2"]).first_group(later.encode()) == b"b" * 14
    assert offered(later)[0].identity == offered(html)[0].identity


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<input name=due placeholder='dd.mm.yyyy'>", "04.03.2031"),
        ("<input name=x placeholder='01/31/2020 09:15'>", "01/31/2020 09:15"),
        ("<p>Since 31/01/2020</p><input name=start_date>", "31/01/2020"),
        ("<p>Since 31/01/2020</p><input name=x type=date>", "2031-03-04"),
        ("<input name=reply_email>", "pat@example.test"),
        ("<input name=x type=number min=10>", "10"),
        ("<input name=list type=file accept=.csv>", "a CSV file"),
    ],
)
def test_a_blank_field_gets_a_value_that_fits(html, expected):
    (form,) = Page("/", f"<form>{html}</form>".encode(), Origin()).forms()
    assert values.fitting(form.controls[0]) == expected


def test_odd_values_change_one_field_at_a_time_and_make_no_array():
    fields = Field(FORM, "title", "Sample", "text"), Field(FORM, "qty", "3", "text")
    found = variants.one_odd(Action("POST", "/", fields), is_typed=True)
    forms = [trails.drafted([each.action])[0]["form"] for each in found]
    assert forms[0] == {"title": "Sample", "qty": ""}
    assert {"title": "Sample"} in forms
    assert all(each.keys() <= {"title", "qty"} for each in forms)
    assert all(each.get("title") == "Sample" or each["qty"] == "3" for each in forms)


def test_what_a_file_asks_of_a_request():
    found = source.facts(
        """<?php $mode = trim($_GET['mode']);
if ($mode === 'full' || 'short' == $mode) $request->request->get('title');
switch ($_REQUEST['do']) {
    case 'add': case "drop": $_SERVER['HTTP_HOST'];
}
in_array($sort, array('up', 'down'));"""
    )
    reads = [(each.line, each.name) for each in found if isinstance(each, source.Read)]
    compared = [each[1:] for each in found if isinstance(each, source.Compared)]
    assert reads == [(1, "mode"), (2, "title"), (3, "do")]
    assert compared == [
        *(("mode", ("full",)), ("mode", ("short",))),
        *(("do", ("add", "drop")), ("sort", ("up", "down"))),
    ]


def test_a_group_that_gains_nothing_waits_and_is_given_up():
    agenda, taken = Agenda(), []
    agenda.add("link", "barren", ["barren"] * 100)
    agenda.add("link", "rich", ["rich"] * 30)
    while found := agenda.take(1, lambda _: True):
        taken += found[1]
        if found[1] == ["rich"]:
            agenda.reward(found[0], 10)
    assert taken[:31].count("rich") == 30
    assert 0 < agenda.untried()["link"] == 130 - len(taken)


def test_a_warning_is_kept_before_lines_and_what_adds_nothing_is_dropped():
    finds = Finds()
    for path, probes, warned in (("/a", [1, 2], []), ("/b", [1, 2, 3], []), ("/c", [1], ["w"])):
        action = link(path)
        finds.keep(Find(None, (action,), (200,), 0, action, "", "", False, False), probes, warned)

    def chosen(room):
        found, left_out = finds.chosen(room, [], [], lambda _: False)
        return [each.subject.path for each in found], left_out

    assert (chosen(9), chosen(1)) == ((["/c", "/b"], 0), (["/c"], 2))


PIECES = [
    *"(){}[]'\"`/\\,;+=<>\n?&%#",
    *("<form ", "<input name=", "<script>", "</script>", "<a href=", " data-url=", " onclick="),
    *("$.post(", "fetch(", "$('b').click(", "function f(a) {", "a.php", "<b>", "{{x}}", "\0", "é"),
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_can_be_read_as_a_page_a_script_and_source(text):
    list(javascript.handlers(text))
    source.facts(text)
    assert all(each["path"].startswith("/") for each in trails.drafted(offered(text)))


def test_a_job_that_breaks_its_sandbox_costs_only_itself():
    opened = []

    def job(player):
        if player == 1:
            raise HopgateError("The database has stopped.")
        return player

    def player():
        opened.append(None)
        return nullcontext(len(opened))

    with Crew().at_work(player, 1) as crew:
        assert [crew.result(crew.give(job)) for _ in range(3)] == [None, 2, 2]


def test_a_removed_record_whose_key_is_a_name_goes_by_the_id_that_was_sent():
    form = Action("POST", "/", (Field(FORM, "name", "Tools"), Field(FORM, "id", "7")))
    changes = [Change("shelves", "removed", "", "'Tools'"), Change("items", "removed", "", "12")]
    others = [Change("data/files/", "removed", ""), Change("log", "added", "", "3")]
    assert removed_ids(form, changes + others) == {"shelves": "7", "items": "12"}
