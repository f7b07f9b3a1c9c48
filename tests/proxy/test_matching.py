"""The matcher and the HAR reader: one test a rule, and one for each way that tools write."""

import base64
import gzip
import json
import zipfile

import msgspec
import pytest

from pipeline.errors import HopgateError
from pipeline.proxy import har as reader
from pipeline.proxy import writer
from pipeline.proxy.address import Miss
from pipeline.proxy.matcher import Matcher
from pipeline.proxy.message import ProxyRequest
from tests.origin import entry, har

URL = "https://api.test/items"
JSON = "application/json"


@pytest.fixture
def load(tmp_path):
    def matcher(*entries, ignored=(), text=None, leeway="nonces"):
        (tmp_path / "r.har").write_text(text or har(*entries))
        return Matcher(reader.read(tmp_path / "r.har").entries, ignored, leeway)

    return matcher


def ask(matcher, url=URL, method="GET", body=b"", **headers):
    named = {name.replace("_", "-").encode(): value.encode() for name, value in headers.items()}
    found = matcher.match(ProxyRequest(method, url, "", named, body))
    return found if isinstance(found, Miss) else found[0]


def test_the_status_headers_and_body_come_back_as_they_were(load):
    reply = ask(
        load(entry(URL, "made", status=201, headers=[("X-A", "1"), ("Content-Type", JSON)]))
    )
    assert (
        reply.head == b"HTTP/1.1 201 Created\r\nX-A: 1\r\nContent-Type: "
        b"application/json\r\nContent-Length: 4\r\n"
    )
    assert reply.body == b"made"


@pytest.mark.parametrize(
    ("method", "url", "differs"),
    [
        ("POST", f"{URL}?a=1", "the method is POST, not GET"),
        ("GET", "https://api2.test/items?a=1", "the host is api2.test"),
        ("GET", "https://api.test/Items?a=1", "the path is /Items"),
        ("GET", f"{URL}?a=2", "the query differs in a"),
        ("GET", f"{URL}?a=1&b=", "the query differs in b"),
    ],
)
def test_a_miss_names_the_nearest_request_and_what_differs(load, method, url, differs):
    why = ask(load(entry(f"{URL}?a=1"), entry("https://else.test/x")), url, method).why
    assert f"Nearest: GET {URL}?a=1" in why
    assert differs in why


@pytest.mark.parametrize(
    "url",
    [
        "https://api.test/items?b=x+y&a=~",
        "http://API.test:8443/items?a=%7e&b=x%20y",
        "https://api.test/it%65ms?a=~&b=x+y",
    ],
)
def test_query_order_port_and_spelling_do_not_matter(load, url):
    assert ask(load(entry(f"{URL}?a=%7E&b=x%20y#fragment")), url).body == b"ok"


def test_repeats_come_in_recorded_order_and_then_the_last_again(load):
    at = "2024-01-01T00:00:0{}".format
    late, early = (
        entry(URL, "3", startedDateTime=at("2.1234567Z")),
        entry(URL, "1", startedDateTime="2024-01-01T01:00:01+01:00"),
    )
    matcher = load(late, early, early | {"response": entry(URL, "2")["response"]})
    assert [ask(matcher).body for _ in range(4)] == [b"1", b"2", b"3", b"3"]


def posted(text, answer, kind=JSON, **more):
    return entry(URL, answer, "POST", post={"mimeType": kind, "text": text} | more)


def test_the_same_body_is_preferred(load):
    matcher = load(
        posted('{"q":1,"r":2}', "a1"),
        posted('{"q":true,"r":2}', "b"),
        posted('{"q":1,"r":2}', "a2"),
        leeway="anything",
    )
    bodies = [b'{"q": true, "r": 2}', *[b'{"r":2,"q":1}'] * 3, b"unknown"]
    assert [ask(matcher, method="POST", body=each).body for each in bodies] == [
        b"b",
        b"a1",
        b"a2",
        b"a2",
        b"a2",
    ]


def part(boundary):
    return (
        f'--{boundary}\r\nContent-Disposition: form-data; name="a"\r\n\r\nx y\r\n--{boundary}--\r\n'
    )


FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("post", "kind", "sent"),
    [
        ({"mimeType": FORM, "params": [{"name": "a", "value": "x y"}]}, FORM, "a=x%20y"),
        ({"mimeType": FORM, "params": [{"name": "a", "value": "x%20y"}]}, FORM, "a=x+y"),
        (
            {"mimeType": "multipart/form-data; boundary=A", "text": part("A")},
            "multipart/form-data; boundary=B",
            part("B"),
        ),
        (
            {"mimeType": "multipart/form-data", "params": [{"name": "a", "value": "x y"}]},
            "multipart/form-data; boundary=B",
            part("B"),
        ),
        ({"mimeType": "x/y", "encoding": "base64", "text": "aGk="}, "x/y", "hi"),
    ],
)
def test_other_spellings_count_as_the_same_body(load, post, kind, sent):
    matcher = load(posted("other", "wrong"), entry(URL, "right", "POST", post=post))
    assert ask(matcher, method="POST", body=sent.encode(), content_type=kind).body == b"right"


def test_named_fields_are_ignored(load):
    entries = [
        posted('{"n":1,"v":{"at":5}}', "one"),
        posted('{"n":2,"v":{"at":6}}', "two"),
        entry(f"{URL}?at=1"),
    ]
    matcher = load(*entries, ignored=["at"])
    assert ask(matcher, f"{URL}?at=9").body == b"ok"
    assert ask(matcher, method="POST", body=b'{"n":2,"v":{"at":0}}').body == b"two"


PACKED = gzip.compress(b"plain")
GZIP = [("Content-Encoding", "gzip")]


@pytest.mark.parametrize(
    ("content", "headers", "body"),
    [
        ({"size": 0, "text": "x", "encoding": "utf-8"}, [], b"x"),
        ({"text": "plain"}, [*GZIP, ("Content-Length", "999"), ("Alt-Svc", "h3")], b"plain"),
        ({"text": "AP8=", "encoding": "base64"}, [], b"\0\xff"),
        ({"text": "é€"}, [("Content-Type", "text/html; charset=iso-8859-1")], b"\xe9\x80"),
        ({"text": json.dumps([PACKED[:9].hex(), PACKED[9:].hex()])}, GZIP, b"plain"),
        (
            {"text": json.dumps([base64.b64encode(PACKED).decode()]), "encoding": "base64"},
            GZIP,
            b"plain",
        ),
        ({"text": '["ab","cd"]'}, GZIP, b'["ab","cd"]'),
        ({"text": "half \ud83d"}, [], b"half ?"),
        ({"size": 0}, [], b""),
    ],
)
def test_bodies_are_decoded_and_have_their_true_length(load, content, headers, body):
    reply = ask(load(entry(URL, content=content, headers=headers)))
    assert reply.body == body
    assert reply.head.endswith(b"Content-Length: %d\r\n" % len(body))
    assert not any(word in reply.head for word in (b"Encoding", b"Alt-Svc", b"999"))


@pytest.mark.parametrize("timings", [{"wait": -1}, {}, None])
def test_small_quirks_load(load, timings):
    odd = entry(URL, post={"mimeType": "", "text": ""}, timings=timings)
    odd["request"]["httpVersion"] = "h2"
    assert load(text="\ufeff" + har(odd)).match(ProxyRequest("GET", URL, "", {}, b""))[1] == 0


def test_bodies_in_files_beside_the_har_or_in_its_zip(load, tmp_path):
    (tmp_path / "b.bin").write_bytes(b"beside")
    assert ask(load(entry(URL, content={"_file": "b.bin"}))).body == b"beside"
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.writestr("har.har", har(entry(URL, content={"_file": "b.bin"})))
        archive.writestr("b.bin", "zipped")
    assert reader.read(tmp_path / "r.zip").entries[0].body == b"zipped"
    for name in ("../b.bin", "/b.bin"):
        with pytest.raises(HopgateError, match="outside its folder"):
            load(entry(URL, content={"_file": name}))


def test_a_session_is_a_recording_if_it_has_its_network(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "run.ezsession", "w") as archive:
        archive.writestr("session.json", "{}")
    with pytest.raises(HopgateError, match="without its network"):
        reader.read(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("network.har", har(entry(URL)))
    assert reader.read(path).summary() == "1 of 1 entries can be replayed."


@pytest.mark.parametrize(
    "content", [{"size": 120}, {"size": 120, "text": ""}, {"size": -1}, {"_file": "gone"}]
)
def test_a_body_that_was_not_saved_is_never_passed_off_as_empty(load, content):
    assert "body was not saved" in ask(load(entry(URL, content=content))).why
    assert ask(load(entry(URL, content=content), entry(URL, "later"))).body == b"later"


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"status": 0}, "failed"),
        ({"status": -1}, "failed"),
        ({"_error": "net::ERR"}, "failed"),
        ({"_failureText": "aborted"}, "failed"),
        ({"_resourceType": "websocket"}, "WebSockets"),
        ({"_webSocketMessages": []}, "WebSockets"),
        ({"status": 101}, "WebSockets"),
        ({"headers": [("content-type", "application/grpc+proto")]}, "gRPC"),
    ],
)
def test_what_failed_or_cannot_be_replayed_is_a_miss(load, more, why):
    assert why in ask(load(entry(URL, **more))).why


def test_a_304_becomes_the_cached_200_for_a_client_with_no_validator(load):
    unmodified = entry(URL, "", status=304)
    matcher = load(entry(URL, "cached"), unmodified)
    assert [(r.status, r.body) for r in (ask(matcher), ask(matcher))] == [(200, b"cached")] * 2
    assert ask(matcher, if_none_match='"x"').status == 304
    assert ask(load(entry(URL, "own", status=304))).body == b"own"
    assert "304" in ask(load(unmodified)).why


def test_head_keeps_its_length(load):
    reply = ask(load(entry(URL, "", "HEAD", headers=[("Content-Length", "78")])), method="HEAD")
    assert b"Content-Length: 78\r\n" in reply.head


def test_headers_are_split_or_left_out_as_http_needs(load):
    headers = [
        ("Set-Cookie", "a=1\nb=2"),
        ("Set-Cookie", "c=3"),
        (":status", "200"),
        ("bad name", "x"),
        ("X", "1\r\nY: 2"),
    ]
    assert ask(load(entry(URL, headers=headers))).head.decode().split("\r\n")[1:-2] == [
        *("Set-Cookie: a=1", "Set-Cookie: b=2", "Set-Cookie: c=3"),
        *("X: 1", "X: Y: 2", "Content-Type: text/plain"),
    ]


def test_a_malformed_entry_is_counted_and_the_rest_loads(tmp_path):
    broken = [5, {"request": {"url": 1}}, entry("http://[x/"), entry("http://a.test:port/")]
    (tmp_path / "r.har").write_text(har(*broken, entry(URL)))
    recording = reader.read(tmp_path / "r.har")
    assert (
        recording.summary()
        == "1 of 5 entries can be replayed.\n  4 cannot: it is not a well-formed entry"
    )
    assert ask(Matcher(recording.entries)).body == b"ok"


@pytest.mark.parametrize(
    ("kind", "text", "codec"),
    [
        ("text/html", '<meta charset="ISO-8859-1">é€', "cp1252"),
        ("text/xml", "<?xml version='1.0' encoding='iso-8859-2'?>ő", "iso-8859-2"),
        ("text/plain; charset=Shift_JIS", "①", "cp932"),
        ("text/plain", '<meta charset="iso-8859-1">é', "utf-8"),
    ],
)
def test_text_goes_back_into_the_charset_that_it_declares(load, kind, text, codec):
    assert ask(load(entry(URL, content={"mimeType": kind, "text": text}))).body == text.encode(
        codec
    )


def test_a_decoded_param_that_looks_encoded_is_not_decoded_again(load):
    entries = [posted("", v, FORM, params=[{"name": "to", "value": v}]) for v in ("/a b", "/a%20b")]
    assert ask(load(*entries), URL, "POST", b"to=%2Fa%2520b", content_type=FORM).body == b"/a%20b"


def test_uploads_of_one_name_are_told_apart_by_their_content(load):
    kind = "multipart/form-data; boundary=b"
    a, b = (part("b").replace('"a"', '"a"; filename="f"').replace("x y", c) for c in "AB")
    matcher = load(posted(a, "A", kind), posted(b, "B", kind))
    assert ask(matcher, URL, "POST", b.encode(), content_type=kind).body == b"B"


def test_a_part_of_a_body_answers_only_its_own_range(load):
    start = entry(URL, "wh", status=206)
    start["request"]["headers"] = [{"name": "Range", "value": "bytes=0-1"}]
    both = load(start, entry(URL, "whole"))
    assert (ask(both).body, ask(both, range="bytes=0-1").body) == (b"whole", b"wh")
    assert "other ranges" in ask(load(start)).why


def test_a_redirect_and_cookies_that_the_headers_lack_are_sent(load):
    moved = entry(URL, "", status=302)
    moved["response"] |= {"redirectURL": "/next", "cookies": [{"name": "a", "value": "1"}]}
    assert b"Location: /next\r\nSet-Cookie: a=1; Path=/\r\n" in ask(load(moved)).head


def test_firebugs_sentence_in_place_of_an_image_is_no_body(load):
    said = {"mimeType": "image/png", "text": f"The source is not text: {URL}"}
    assert "not saved" in ask(load(entry(URL, content=said))).why


def test_what_is_written_is_valid_har_and_reads_back_whatever_its_bytes(tmp_path):
    sent = [("cookie", "a=1; b=2"), ("content-length", "4")]
    received = [
        ("X-Name", "caf\udce9"),
        ("Set-Cookie", "c=3; Path=/"),
        ("Content-Type", "text/html"),
    ]
    page = '<meta charset="iso-8859-1">é'.encode()
    written = reader.Entry(
        "POST", f"{URL}?a[]=\udce9", sent, "", b"\xff\xfe\0\1", 200, received, page
    )
    writer.write(tmp_path / "w.har", [written], keep_secrets=True)
    (raw,) = msgspec.json.decode((tmp_path / "w.har").read_bytes())["log"]["entries"]
    assert raw["request"]["url"] == f"{URL}?a%5B%5D=%E9"
    assert raw["request"]["postData"].keys() == {"mimeType", "text", "_encoding"}
    assert [c["name"] for side in ("request", "response") for c in raw[side]["cookies"]] == [*"abc"]
    (read,) = reader.read(tmp_path / "w.har").entries
    assert (read.request_body, read.headers, read.body) == (written.request_body, received, page)


def test_a_secret_in_utf16_is_redacted(tmp_path):
    headers = [("Content-Type", f"{JSON}; charset=utf-16")]
    written = reader.Entry("GET", URL, status=200, headers=headers)
    written.body = '{"token": "s3cret"}'.encode("utf-16")
    writer.write(tmp_path / "w.har", [written])
    assert (
        reader.read(tmp_path / "w.har").entries[0].body.decode("utf-16") == '{"token": "REDACTED"}'
    )
