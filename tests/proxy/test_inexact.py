"""No request gets another's answer quietly, and no lost body is passed off as whole."""

import gzip
import json

import pytest

from pipeline.proxy import har as reader
from pipeline.proxy.address import Miss
from pipeline.proxy.matcher import Matcher
from pipeline.proxy.message import ProxyRequest
from tests.origin import entry, har

URL = "http://api.test/"
FORM = "application/x-www-form-urlencoded"
SOAP = (
    "<s:Envelope><s:Header><w:Nonce>%s</w:Nonce></s:Header>"
    "<s:Body><m:%s><id>%d</id></m:X></s:Body></s:Envelope>"
)
UUIDS = "0a1b2c3d-0000-4000-8000-00000000000a", "9f8e7d6c-1111-4111-8111-11111111111b"


def posted(body, answer="it", kind="application/json", headers=()):
    found = entry(URL, answer, "POST", post={"mimeType": kind, "text": body})
    found["request"]["headers"] = [{"name": name, "value": value} for name, value in headers]
    return found


@pytest.fixture
def read(tmp_path):
    def entries(*given):
        (tmp_path / "r.har").write_text(har(*given))
        return reader.read(tmp_path / "r.har").entries

    return entries


def ask(matcher, body, kind="application/json", **headers):
    named = {name.replace("_", "-").encode(): value.encode() for name, value in headers.items()}
    data = body if isinstance(body, bytes) else body.encode()
    return matcher.match(
        ProxyRequest("POST", URL, "", named | {b"content-type": kind.encode()}, data)
    )


@pytest.mark.parametrize(
    ("recorded", "sent", "needs"),
    [
        ('{"a":1,"b":2}', '{"b":2,"a":1}', "nothing"),
        ('{"a":1,"nonce":"x"}', '{"a":1,"nonce":"y"}', "nonces"),
        ('{"at":"2024-01-01T10:00:00Z"}', '{"at":"2031-05-06T11:12:13Z"}', "nonces"),
        ("a=1&sent=1700000000", "sent=1800000123&a=1", "nonces"),
        (f'{{"key":"{UUIDS[0]}"}}', f'{{"key":"{UUIDS[1]}"}}', "nonces"),
        ('{"method":"a","params":[],"id":1}', '{"method":"a","params":[],"id":7}', "nonces"),
        ('{"query":"{a, b}"}', '{"query":"{ a\\n b }"}', "nonces"),
        (SOAP % ("a", "Get", 1), SOAP % ("b", "Get", 1), "nonces"),
        ('{"id":1}', '{"id":2}', "values"),
        (f'{{"userId":"{UUIDS[0]}"}}', f'{{"userId":"{UUIDS[1]}"}}', "values"),
        (SOAP % ("a", "Get", 1), SOAP % ("a", "Get", 2), "values"),
        ("some text", "other text", "values"),
        ('{"query":"{users}"}', '{"query":"{invoices}"}', "anything"),
        ('[{"method":"add","params":[]}]', '[{"method":"drop","params":[]}]', "anything"),
        (
            f'{{"q":{{"sha256Hash":"{"a" * 64}"}}}}',
            f'{{"q":{{"sha256Hash":"{"b" * 64}"}}}}',
            "anything",
        ),
        (SOAP % ("a", "Get", 1), SOAP % ("a", "Delete", 1), "anything"),
        ("<c><methodName>a</methodName></c>", "<c><methodName>b</methodName></c>", "anything"),
    ],
)
def test_another_body_is_answered_only_within_the_leeway_and_then_as_inexact(
    read, recorded, sent, needs
):
    kind = FORM if "&" in recorded else "text/plain"
    entries, leeways = (
        read(posted(recorded, kind=kind)),
        ["nothing", "nonces", "values", "anything"],
    )
    found = [ask(Matcher(entries, (), each), sent, kind) for each in leeways]
    misses = leeways.index(needs)
    assert [isinstance(each, Miss) for each in found] == [True] * misses + [False] * (4 - misses)
    assert all(bool(each.inexact) == (needs != "nothing") for each in found[misses:])


def test_a_nonce_does_not_hide_which_entry_is_meant(read):
    matcher = Matcher(read(*(posted(json.dumps({"id": n, "ts": n}), str(n)) for n in (1, 2, 3))))
    assert ask(matcher, '{"id":2,"ts":9}').reply.body == b"2"
    assert "in id, ts" in ask(matcher, '{"id":4,"ts":9}').why


def test_an_operation_that_a_header_names_counts(read):
    matcher = Matcher(read(*(posted("{}", op, headers=[("X-Amz-Target", op)]) for op in "ab")))
    assert ask(matcher, "{}", x_amz_target="b").reply.body == b"b"
    assert "another query, method or operation" in ask(matcher, "{}", x_amz_target="c").why


def test_a_compressed_request_is_matched_decoded(read):
    matcher = Matcher(read(posted('{"id":1}', "one"), posted('{"id":2}', "two")))
    found = ask(matcher, gzip.compress(b'{"id":2}'), content_encoding="gzip")
    assert (found.reply.body, found.inexact) == (b"two", "")


def test_a_recording_without_the_requests_body_answers_and_says_so(read):
    assert "does not have" in ask(Matcher(read(entry(URL, method="POST"))), "{}").inexact


PNG = b"\x89PNG\r\n\x1a\n\xff"
GZIP = ("Content-Encoding", "gzip")


@pytest.mark.parametrize(
    ("kind", "content", "headers", "result"),
    [
        ("text/html", {"size": 0}, [GZIP, ("Content-Length", "16681")], reader.NO_BODY),
        ("text/html", {"size": 0, "text": ""}, [GZIP, ("Content-Length", "20")], b""),
        ("image/png", {"size": 0}, [], reader.NO_BODY),
        ("image/png", {"text": PNG.decode(errors="replace")}, [], reader.MANGLED),
        ("text/html", {"text": "\x1f\ufffd\x08"}, [GZIP], reader.MANGLED),
        ("text/html", {"text": "caf\ufffd", "size": 6}, [], "caf\ufffd".encode()),
        ("image/png", {"text": PNG.decode("latin-1"), "size": len(PNG)}, [], PNG),
        ("application/octet-stream", {"text": "café"}, [], "café".encode()),
    ],
)
def test_a_body_is_whole_or_a_miss(read, kind, content, headers, result):
    (found,) = read(entry(URL, content={"mimeType": kind, **content}, headers=headers))
    assert (found.flaw or found.body) == result


@pytest.mark.parametrize(("size", "is_exact"), [(4, False), (6, True)])
def test_a_page_with_replaced_bytes_is_answered_as_inexact(read, size, is_exact):
    content = {"mimeType": "text/html", "text": "caf\ufffd", "size": size}
    entries = read(entry(URL, method="POST", content=content))
    assert (not ask(Matcher(entries), "").inexact) == is_exact
    assert isinstance(ask(Matcher(entries, (), "nothing"), ""), Miss) != is_exact


def test_the_command_shows_and_counts_each_inexact_match(proxy):
    running = proxy(posted('{"query":"{users}","ts":1}'))
    assert running.ask(URL, "POST", json={"query": "{users}", "ts": 2}).text == "it"
    assert running.ask(URL, "POST", json={"query": "{bills}", "ts": 1}).status_code == 504
    said = running.stop()
    assert (
        "200 inexact  POST http://api.test/\n      The body differs from the nearest in ts." in said
    )
    assert "1 answered, 1 missed.\n1 inexact" in said
