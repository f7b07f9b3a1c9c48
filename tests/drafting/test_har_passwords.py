"""A draft from a HAR holds no password, whatever its field is called."""

import json

import pytest

from pipeline.draft import browsing
from pipeline.proxy import har as reader
from tests.origin import entry, har

FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("page", "path", "kind", "sent"),
    [
        ("", "/", FORM, "user=ann&pw=k3y1&userpass=k3y2&pin=k3y3&senha=k3y4&newPw=k3y5"),
        ("<input type=PASSWORD name=x7><input name=title>", "/save", FORM, "title=ann&x7=k3y1"),
        ("", "/", FORM, "email=ann&geheim=k3y1&remember=true"),
        ("", "/api/login", "application/json", '{"account": {"user": "ann", "c": "k3y1"}}'),
        ("<input type=password name=a>", "/", FORM, "user=ann&a=k3yk3y&again=k3yk3y"),
    ],
)
def test_it_becomes_a_todo_and_the_rest_stays(tmp_path, page, path, kind, sent):
    opened = entry("http://app.test/", content={"mimeType": "text/html", "text": f"<p>{page}"})
    posted = entry(f"http://app.test{path}", method="POST", post={"mimeType": kind, "text": sent})
    (tmp_path / "v.har").write_text(har(opened, posted))
    _, draft = browsing.requests(reader.read(tmp_path / "v.har").entries, None)
    text = json.dumps(draft)
    assert ("k3y" in text, '"ann"' in text, "todo" in draft) == (False, True, True)
