"""What counts as the same answer."""

import json
from decimal import Decimal
from fractions import Fraction
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import diff
from pipeline.compare import canonical, describe, jsonfield, jsonvalue
from pipeline.compare.hiding import Hider, StandIns
from pipeline.compare.view import Viewer
from pipeline.proxy import fields
from pipeline.recording.model import Answer, Call
from pipeline.report import sentences
from pipeline.requestfile import load
from pipeline.requestfile.load import expand
from pipeline.requestfile.model import NormalizerEntry
from pipeline.requestfile.outline import Comparison

JSON = "application/json"


def answer(body=b"", kind="text/html", **headers):
    listed = [
        ("content-type", kind.encode()),
        *((name.replace("_", "-"), value.encode()) for name, value in headers.items()),
    ]
    return Answer(
        1, "s", "", "GET /", 200, listed, body if isinstance(body, bytes) else body.encode()
    )


def rules(*normalizers, **settings):
    models = [
        NormalizerEntry(preset=n) if isinstance(n, str) else NormalizerEntry.model_validate(n)
        for n in normalizers
    ]
    return Comparison(tuple(expand(models)), **settings)


def same(a, b, kind="text/html", using=None):
    viewer = Viewer(using or rules())
    return viewer.view(answer(a, kind)) == viewer.view(answer(b, kind))


def normalized(text, *normalizers):
    return Viewer(rules(*normalizers)).normalized(answer(text))[1].text.decode()


@pytest.mark.parametrize("kind", [JSON, "text/html"])
@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ('{"a":1,"b":2}', '{ "b": 2.0,\n"a": 1e0 }', True),
        ('["\\u00e9\\/"]', '["é/"]', True),
        ('["1"]', "[1]", False),
        ("[true]", "[1]", False),
        ("{}", "[]", False),
        ('{"a":null}', "{}", False),
        ("[12345678901234567890]", "[12345678901234567891]", False),
        ("[1.0e+25]", "[10000000000000000000000001]", False),
        ('["a b"]', '["a  b"]', False),
        (b'["\xa3 b"]', b'["\xa3  b"]', False),
    ],
)
def test_json_by_value(a, b, equal, kind):
    assert same(a, b, kind) is equal


def test_a_masked_bare_number_keeps_the_comparison_by_value():
    using = rules("timestamps")
    assert same('{"t":1700000000,"a":1}', '{"a":1.0,"t":1700000009}', JSON, using)
    assert not same('{"t":1700000000,"a":"x y"}', '{"t":1700000009,"a":"x  y"}', JSON, using)
    assert not same('{"t":1700000000}', '{"t":"1700000000"}', JSON, using)


def strict(text):
    def tagged(value):
        if isinstance(value, dict):
            return "object", frozenset((key, tagged(item)) for key, item in value.items())
        if isinstance(value, list):
            return "array", tuple(map(tagged, value))
        return type(value).__name__, value

    return tagged(json.loads(text, parse_int=Fraction, parse_float=lambda t: Fraction(Decimal(t))))


_SCALARS = [
    "0",
    "-0",
    "0.0",
    "1",
    "1.0",
    "10e-1",
    "1.10",
    "1.1",
    "1e25",
    "1" + "0" * 25,
    "1" + "0" * 24 + "1",
]
_SCALARS += ["true", "false", "null", '"1"', '"\\u0031"', '""', '" "', "1e999", "10e998"]
json_texts = st.recursive(
    st.sampled_from(_SCALARS),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from("ab"), inner).map(
            lambda d: "{" + ",".join(f'"{k}":{v}' for k, v in d.items()) + "}"
        )
    ),
    max_leaves=3,
)


@given(st.lists(json_texts, min_size=2, max_size=12))
def test_json_comparison_agrees_with_a_strict_reference(texts):
    forms = [(jsonvalue.canonical(text.encode(), text.encode()), strict(text)) for text in texts]
    assert all((a[0] == b[0]) == (a[1] == b[1]) for a in forms for b in forms)


@pytest.mark.parametrize(
    ("a", "b", "kind", "equal"),
    [
        ("a  b\n\n\n\t c\n", "a b\nc", "text/html", True),
        ("a b", "ab", "text/html", False),
        ("\n<?xml", "<?xml", "text/xml", False),
        ("OK", " OK", "text/plain", False),
        ("", "\n", "text/html", False),
        ("<PRE class=a>a  b</pre>", "<PRE class=a>a b</pre>", "text/html", False),
        ("<textarea>a\n\nb", "<textarea>a\nb", "text/html", False),
        ('<i title="a > b  c">', '<i title="a > b c">', "text/html", False),
        ("<i title='a\tb'>", "<i title='a b'>", "text/html", False),
        (
            '<pre>a</pre>  <i a=""  b="c d">  e',
            '<pre>a</pre> <i a="" b="c d"> e',
            "text/html",
            True,
        ),
        ("<present>a  b", "<present>a b", "text/html", True),
        ("a\nb", "a b", "text/html", False),
        ("a\r\nb", "a\nb", "text/csv", False),
        ("a\t\tb", "a\tb", "text/tab-separated-values", False),
        (b"a\x85b", b"a\nb", "text/html", False),
        (b"a\xa0b", b"a b", "text/html", False),
        (b"\xe9", b"\xe8", "text/html", False),
        (b"\x89PNG  \n\n", b"\x89PNG \n", "image/png", False),
        (b"\0  ", b"\0 ", "text/html", False),
        ("a".encode("utf-16"), b"a", "text/csv", False),
    ],
)
def test_whitespace_charsets_and_binary(a, b, kind, equal):
    assert same(a, b, kind) is equal


def test_exact_means_byte_for_byte():
    exact = rules(fold_whitespace=False, json_by_value=False)
    assert not same("a b", "a  b", using=exact)
    assert not same('{"a":1}', '{"a": 1}', JSON, exact)


def test_utf16_is_normalized_as_text():
    assert same(
        "id 1".encode("utf-16"), "id 2".encode("utf-16"), "text/csv", rules({"pattern": r"id \d"})
    )


def test_which_headers_are_compared():
    seen = answer(
        location="http://127.0.0.1:8765/x?_token=abc",
        allow="GET",
        date="now",
        set_cookie="sid",
        x_a="1",
    )
    head = Viewer(rules("csrf")).head(seen).decode()
    assert (
        head == "status: 200\ncontent-type: text/html\nlocation: <app>/x?_token=<CSRF>\nallow: "
        "GET\nset-cookie: sid\nx-a: 1"
    )
    using = rules(
        {"pattern": "^allow: .*", "replace": "", "in": "headers"},
        headers=("x-a",),
        ignore_cookies=("s*",),
    )
    assert Viewer(using).head(seen).decode().splitlines()[2:] == [
        "location: <app>/x?_token=abc",
        "x-a: 1",
    ]


@pytest.mark.parametrize(
    ("pattern", "replace", "text", "result"),
    [
        (r"(a)(b)", r"$2${1}\1$9", "ab", "baa"),
        (r"\d+", "US$", "5", "US$"),
        (r"x", r"\$1 \\", "x", "$1 \\"),
        (r"(*UTF)\x{e9}", "e", "é", "e"),
        (r"\x9[\x41-\x{43}]\Q\x41\E\\x41", "-", "\tB\\x41\\x41", "-"),
        (r"<p>(.|\n)*?</p>", "P", f"<p>{'x' * 60000}</p>", "P"),
    ],
    ids=range(6),
)
def test_patterns_behave_as_in_php(pattern, replace, text, result):
    assert normalized(text, {"pattern": pattern, "replace": replace}) == result


PAGE = '{"component":"A","props":{"version":"2"},"url":"/","version":"%s"%s}'


@pytest.mark.parametrize(
    ("preset", "text", "result"),
    [
        (
            "csrf",
            '<input type="hidden" name="_token" value="a1">',
            '<input type="hidden" name="_token" value="<CSRF>">',
        ),
        (
            "csrf",
            "<input value='a1' name='form[csrf_token]'>",
            "<input value='<CSRF>' name='form[csrf_token]'>",
        ),
        (
            "csrf",
            '<meta content="a/1=" name="csrf-token">',
            '<meta content="<CSRF>" name="csrf-token">',
        ),
        (
            "csrf",
            '{"csrfToken":"a\\/1","n":"x"} ?_csrf=a1&n=2',
            '{"csrfToken":"<CSRF>","n":"x"} ?_csrf=<CSRF>&n=2',
        ),
        (
            "csrf",
            '<input name="_token" value=""><input name="price" value="5">{"next_token":"a"}',
            None,
        ),
        ("session-id", "PHPSESSID=abcdef0123456789abcdef0123&a=1", "PHPSESSID=<SESSION>&a=1"),
        ("session-id", "app_session_id=abcdef0123456789", "app_session_id=<SESSION>"),
        ("csrf", '{"csrf":"valid"} /next?csrf_ok=yes', None),
        ("session-id", "?session=fall-2024", None),
        (
            "timestamps",
            "2024-03-01T09:00:00.5+01:00 1700000000123 Fri, 01 Mar 2024 09:00:00 GMT",
            "<TIMESTAMP> <TIMESTAMP> <TIMESTAMP>",
        ),
        ("timestamps", "2024-03-01, 1500000000, 2100000000, 17000000001, 1700000000.50", None),
        (
            "asset-hash",
            "app.3f9a1c2e.js app-BxK3_z9Q.css a.js?id=9f8e7d6c",
            "app.<HASH>.js app-<HASH>.css a.js?id=<HASH>",
        ),
        ("asset-hash", "app-settings.js img-20240301.png note.php?id=10000001 a.js?v=1.2.3", None),
        (
            "preload-hints",
            '<link href="a" rel="modulepreload"><link rel="stylesheet">',
            '<link rel="stylesheet">',
        ),
        (
            "inertia",
            PAGE % ("abc", ',"clearHistory":false,"sharedProps":["a"]'),
            PAGE % ("<VERSION>", ""),
        ),
        (
            "inertia",
            (PAGE % ("abc", "")).replace('"', "&quot;") + '">',
            (PAGE % ("<VERSION>", "")).replace('"', "&quot;") + '">',
        ),
        ("inertia", '{"packages":[{"url":"/a","version":"1"}],"clearHistory":true}', None),
    ],
)
def test_presets_hide_their_values_and_nothing_beside_them(preset, text, result):
    assert normalized(text, preset) == (result or text)


@given(st.lists(st.sampled_from([b"a", b"b", b"c"])), st.lists(st.sampled_from([b"a", b"b", b"d"])))
def test_a_diff_turns_the_old_into_the_new(old, new):
    result = list(old)
    for i, j, k, m in reversed(diff.blocks(old, new)):
        result[i:j] = new[k:m]
    assert result == new


_LINES = st.lists(st.sampled_from([b"a", b"b", b""]), max_size=12).map(b"\n".join)


@given(_LINES, _LINES, _LINES, _LINES)
def test_a_large_text_has_the_hunks_that_a_small_one_has(before, old, new, after):
    sides = [b"x" + before + middle + after for middle in (old, new)]
    expected = list(diff.hunks(*sides))
    with mock.patch.object(diff, "_LARGE", 0):
        assert list(diff.hunks(*sides)) == expected


@given(st.binary(), st.binary())
def test_any_two_bodies_that_differ_are_described(a, b):
    viewer = Viewer(rules(fold_whitespace=False, json_by_value=False))
    old, new = viewer.view(answer(a)), viewer.view(answer(b))
    rows = describe.described(answer(a), answer(b), old, new).difference.rows
    assert any(row.changed for row in rows) == (a != b)


def test_the_changed_part_of_a_long_line_is_picked_out():
    a, b = (answer(f"{'<i>x</i>' * 9000}price {n}{'<b>y</b>' * 9000}") for n in ("9.50", "9.75"))
    (row,) = describe.described(a, b, *map(Viewer(rules()).view, (a, b))).difference.rows
    assert (row.old[1], row.new[1], len("".join(row.new)) < 150) == ("9.50", "9.75", True)


@pytest.mark.parametrize("kind", ["text/csv", "text/tab-separated-values", "application/yaml"])
def test_spaces_and_blank_lines_in_data_count(kind):
    assert not same('1,"a  b"\n', '1,"a b"\n', kind)
    assert not same("1\n\n2\n", "1\n2\n", kind)


def test_spaces_in_plain_text_count_only_in_a_download():
    assert same("AB  12", "AB 12", "text/plain")
    files = [answer(t, "text/plain", content_disposition="Attachment") for t in ("A  1", "A 1")]
    assert len(set(map(Viewer(rules()).view, files))) == 2


@pytest.mark.parametrize(
    ("field", "text", "result"),
    [
        ("a.id", '{"id":1, "a": {"id" : "x\\"é"}}', '{"id":1, "a": {"id" : "<VOLATILE>"}}'),
        ("$.a[*].n", '{"a":[{"n":1.5},{"m":2},3]}', '{"a":[{"n":<VOLATILE>},{"m":2},3]}'),
        ("[1]", "[1,2,3]", "[1,<VOLATILE>,3]"),
        ("*", '[null,false,{"a":1},[]]', "[null,false,<VOLATILE> (an object),<VOLATILE> (a list)]"),
        (["é.x"], '{"\\u00e9.x":1,"é.x":2}', '{"\\u00e9.x":<VOLATILE>,"é.x":<VOLATILE>}'),
        ("id", '<p>{"id":1}</p>', None),
        ("id", '{"id":1', None),
        ("id", "", None),
    ],
)
def test_a_json_field_is_hidden_and_nothing_beside_it(field, text, result):
    assert normalized(text, {"field": field}) == (result or text)


def test_fields_and_patterns_together_keep_the_comparison_by_value():
    using = rules("timestamps", {"field": "id"}, {"field": "debug"}, {"field": "debug.ms"})
    text = '{"t":1700000000,"id":1,"debug":{"ms":1},"a":1}'
    assert same(text, '{"a":1.0,"debug":{},"id":22,"t":1700000009}', JSON, using)
    for other in ('"id":"1"', '"id":null', '"ID":1'):
        assert not same(text, text.replace('"id":1', other), JSON, using)


@given(json_texts, st.lists(st.sampled_from(["a", "b", "0", "*"]), min_size=1, max_size=2))
def test_a_field_is_found_wherever_a_parser_finds_it(text, path):
    found = [json.loads(text)]
    for step in path:
        members = (
            v.items() if isinstance(v, dict) else enumerate(v)
            for v in found
            if isinstance(v, dict | list)
        )
        found = [item for each in members for key, item in each if step in ("*", str(key))]
    spans = jsonfield.spans(text.encode(), 0, path)
    assert [json.loads(text[start:end]) for start, end in spans] == found


@given(st.binary() | json_texts.map(str.encode), st.integers(0, 20))
def test_a_field_rule_leaves_any_bytes_without_the_field_as_they_are(text, cut):
    viewer = Viewer(rules({"field": "*.nonesuch"}))
    assert viewer.view(answer(text[:cut], JSON)) == Viewer(rules()).view(answer(text[:cut], JSON))


def test_what_each_normalizer_hid_is_counted():
    broad = {"name": "broad", "pattern": "(<p>).*", "replace": "$1..."}
    viewer = Viewer(rules({"name": "id", "pattern": r"id=\K\d+"}, broad, "csrf"))
    viewer.view(answer("id=123 id=45 <p>" + "x" * 100))
    assert {name: sentences.hidden(did) for name, did in viewer.normalizers.hidden.items()} == {
        "id": "Hid 5 bytes in 2 places.",
        "broad": "Hid 100 bytes in 1 place, and most of 1 answer: 1.",
        "csrf": "Hid nothing.",
    }


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/x-www-form-urlencoded", "ts=«&a=»"),
        ("application/x-www-form-urlencoded", "a=»&m%5Bt+s%5D=«"),
        ("text/xml", "<soap-env:ts>«</soap-env:ts><a>»</a>"),
        (JSON, '{"ts":{"s":["}",«]},"a":»}'),
        (JSON, '{"b":[{"ts":«}],"a":"»"}'),
        (
            "multipart/form-data; boundary=b",
            '--b\r\nContent-Disposition: form-data; name="ts"\r\n\r\n«\r\n'
            '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n»\r\n--b--',
        ),
    ],
)
def test_a_calls_ignored_field_counts_neither_in_matching_nor_in_comparing(kind, body, tmp_path):
    names = ["ts", "m[t s]"]
    script = load.check(tmp_path / "r.json", {"serve": {"outbound": {"ignore": names}}}, {})
    viewer = Viewer(script.comparison(tmp_path))

    def seen(ignored, other):
        sent = body.replace("«", ignored).replace("»", other).encode()
        call = Answer(1, "s", "", "GET /", calls=[Call("POST", b"http://a.test/", "missed", sent)])
        return fields.readings(kind, sent, names), viewer.view(call)

    assert seen("1", "5") == seen("2", "5")
    assert all(a != b for a, b in zip(seen("1", "5"), seen("1", "6"), strict=True))


@pytest.mark.parametrize("name", ["/", "GET /", "s / GET /", "POST /", "/x"])
def test_a_rule_can_be_limited_to_named_requests(name):
    applies = name not in ("POST /", "/x")
    assert (normalized("a", {"pattern": "a", "requests": name}) != "a") == applies


_PIECES = st.text("abf09Zz", min_size=1, max_size=20)
_VOLATILE = st.text("0123456789abcdef", min_size=13, max_size=13)


@given(st.lists(st.tuples(_PIECES, _VOLATILE, _PIECES), min_size=2, max_size=2), st.booleans())
def test_hiding_secrets_changes_no_verdict(values, with_a_rule):
    using = rules(*[{"pattern": r"-\K[0-9a-f]{13}(?=-)"}] * with_a_rule)
    values.append((values[0][0], values[1][1], values[0][2]))
    sent = [f"token={'-'.join(value)}&a=1".encode() for value in values]
    clear = [Answer(1, "s", "", "GET /", calls=[Call("PUT", b"http://a/", "", b)]) for b in sent]
    hidden = [Hider(using.normalizers, StandIns(b"salt")).without_secrets(each) for each in clear]
    verdicts = [
        [Viewer(using).view(each) == Viewer(using).view(side[0]) for each in side]
        for side in (clear, hidden)
    ]
    assert verdicts[0] == verdicts[1]


@given(st.text("a \t\r\n", max_size=60), st.integers(1, 9))
def test_whitespace_folds_alike_in_pieces_of_any_size(text, size):
    def folded():
        return Viewer(rules()).view(answer(text.encode()))

    whole = folded()
    with mock.patch.object(canonical, "_PIECE", size):
        assert folded() == whole


def test_spaces_count_in_an_attribute_and_not_around_its_equals_sign():
    def view(text):
        return Viewer(rules()).view(answer(text))

    assert view(b'<a b = "c  d">') == view(b'<a b  =  "c  d">') != view(b'<a b = "c d">')
