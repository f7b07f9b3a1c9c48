import html
import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from pipeline import pattern
from pipeline.content import as_text
from pipeline.draft import browsing, captures, uploads
from pipeline.proxy import fields, har
from pipeline.replay import encode
from pipeline.requestfile.request import Request
from pipeline.requestfile.spellings import decoded
from pipeline.sandbox.origin import Origin

PLACES = {
    "attribute": lambda v: (
        f'<input name="other" value="1"><input name="t" value="{html.escape(v)}">'
    ),
    "name last": lambda v: f'<input value="1" name="a"><input value="{html.escape(v)}" name="t">',
    "json": lambda v: json.dumps({"a": 1, "token": v}).replace("/", "\\/"),
    "link": lambda v: f'<a href="/go?a=1&amp;token={quote_plus(v)}&amp;b=2">go</a>',
    "json in an attribute": lambda v: f'<p data-x="{html.escape(json.dumps({"token": v}))}">',
}


def read(found, text):
    capture = Request(path="/", capture={"it": found}).capture["it"]
    spelled = pattern.compiled(capture.pattern).first_group(text.encode())
    return decoded(as_text(spelled), capture.decode)


@pytest.mark.parametrize("place", ["attribute", "name last", "json", "link"])
@given(st.text("ab1&<>\"'/\\+%=; é😀", max_size=8))
def test_a_captured_value_is_what_a_browser_would_send(place, middle):
    value = f"k3y{middle}Zz9"
    page = PLACES[place](value)
    assert read(captures.pattern_for(value, page.encode(), field="t"), page) == value


@pytest.mark.parametrize("place", PLACES)
def test_the_capture_of_one_token_reads_the_next(place):
    first, second = "aB3/dE5+gH7iJ9kL1mN=", "+/Zy8xW6vU4t/S2rQ0p="
    found = captures.pattern_for(first, PLACES[place](first).encode(), field="t")
    assert read(found, PLACES[place](second)) == second


@pytest.mark.parametrize("place", ["json", "link"])
def test_base64_that_needs_no_escape_today_is_decoded_all_the_same(place):
    found = captures.pattern_for(
        "aB3xdE5ygH7iJ9kL1mNo", PLACES[place]("aB3xdE5ygH7iJ9kL1mNo").encode()
    )
    assert read(found, PLACES[place]("aB3/dE5+gH7iJ9kL1mNo")) == "aB3/dE5+gH7iJ9kL1mNo"


def test_a_token_in_a_cookie_is_captured_with_its_padding():
    token, request = "eyJpdiI6IjRh+/Z9Q==", {"path": "/"}
    cookie = f"XSRF-TOKEN={quote(token, safe='')}; path=/"
    assert captures.take(request, "X-XSRF", token, b"", [("Set-Cookie", cookie)]) == "{{X_XSRF}}"
    assert read(request["capture"]["X_XSRF"], f"Set-Cookie: {cookie}") == token


def test_an_ampersand_that_starts_no_whole_entity_stays():
    assert decoded("a&copy=1&amp;b&nothing;&#39;", ["html"]) == "a&copy=1&b&nothing;'"


def test_a_bare_pattern_is_dumped_as_it_was_written():
    dumped = Request(path="/", capture={"id": "(a&amp;b)"}).model_dump(exclude_defaults=True)
    assert dumped == {"path": "/", "capture": {"id": "(a&amp;b)"}}


def sent_parts(draft):
    head, _, body = encode.message(Request(**draft), {}, {}, {}, {}, "h").partition(b"\r\n\r\n")
    return list(fields.multipart(head.decode().replace("\r", ";"), body))


@given(st.binary(max_size=30) | st.just(b"{{a}}\r\n"))
def test_any_file_is_sent_as_it_was(data):
    files = {"f": json.loads(json.dumps(uploads.drafted(data, "a.png", "image/png"))), "g": None}
    assert sent_parts({"path": "/", "files": files}) == [
        ("f", "a.png", data, "image/png"),
        ("g", "", b"", "application/octet-stream"),
    ]


def test_an_upload_that_is_not_base64_is_refused():
    with pytest.raises(ValidationError, match="this is not base64"):
        Request(path="/", files={"f": {"base64": "a b!"}})


PNG = b"\x89PNG\r\n\x1a\n"
PART = b'--A\r\nContent-Disposition: form-data; name="f[]"; filename="a.png"\r\n\r\n%s\r\n'
BODY = PART % PNG + PART % b"\xff" + b"--A--\r\n"


def drafted_upload(tmp_path, posted, headers):
    request = {"method": "POST", "url": "http://app.test/", "headers": headers}
    request["postData"] = {"mimeType": "multipart/form-data; boundary=A", **posted}
    entry = {"request": request, "response": {"status": 204}}
    (tmp_path / "a.har").write_text(json.dumps({"log": {"entries": [entry]}}))
    return browsing.requests(har.read(tmp_path / "a.har").entries, None)[0]


@pytest.mark.parametrize("headers", [[], [{"name": "Content-Length", "value": len(BODY)}]])
@pytest.mark.parametrize(
    "posted",
    [{"text": BODY.decode("latin-1")}, {"text": b64encode(BODY).decode(), "encoding": "base64"}],
)
def test_binary_uploads_of_a_har_survive(tmp_path, posted, headers):
    parts = sent_parts(drafted_upload(tmp_path, posted, headers))
    assert [(each.name, each.data) for each in parts] == [("f[0]", PNG), ("f[1]", b"\xff")]


def test_an_upload_that_the_har_has_spoilt_gets_a_todo(tmp_path):
    draft = drafted_upload(tmp_path, {"text": BODY.decode(errors="replace")}, [])
    assert "the file f[0]" in draft["todo"]


@pytest.mark.parametrize(
    ("value", "varies"),
    [
        ("Zk/qT+vBn/Xw+LmpQ/rs=&", True),
        ("1700000000:9f86d081884c7d659a2f", True),
        ("https://shop.test/a/long/way/back?to=page", False),
        ("ProjectCreationController", False),
        ("App\\Http\\ICalendarFeedController", False),
        ("qZxRtbLmPwKvnHsYdGcJ", True),
        ("Save all the changes", False),
    ],
)
def test_a_value_with_a_random_part_is_taken_to_vary(value, varies):
    assert captures.varies("x", value) is varies


def test_the_address_in_a_har_becomes_that_of_the_served_app():
    sent = [("Origin", "http://live.test")]
    entry = har.Entry("POST", "http://live.test/", sent, "application/json", status=204)
    entry.request_body = b'{"back": "http://live.test/cart"}'
    (draft,) = browsing.requests([entry], None, Origin("https://shop.test"))
    assert draft["headers"] == {"Origin": "https://shop.test"}
    assert draft["json"] == {"back": "https://shop.test/cart"}


def test_a_form_in_latin_1_keeps_its_bytes_and_its_captures():
    kind, token = "application/x-www-form-urlencoded", "9f86d081884c7d659a2f"
    page = har.Entry("GET", "http://a.test/", status=200, body=f"csrf={token}".encode())
    post = har.Entry("POST", page.url, [], kind, f"t={token}&title=caf%E9+noir".encode(), 204)
    draft = browsing.requests([page, post], None)[1]
    assert (draft["body"], draft["headers"]) == (
        "t={{t}}&title=caf%E9+noir",
        {"Content-Type": kind},
    )
