import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.connectors.files import jsonlines
from engine.errors import SyncError
from engine.schema import Kind
from tests.support.files import columns_of, read_table, write_table


@pytest.fixture
def load(folder):
    def load(text, *columns):
        folder.put("a.jsonl", text.encode())
        return read_table(folder, "a.jsonl", *columns)

    return load


# Few lines are read by Python, and many by Arrow.
@pytest.mark.parametrize("times", [1, 200])
def test_values_keep_their_digits_and_their_spelling(load, times):
    lines = [
        '{"n": 12345678901234567890.10, "t": "\\u540d\\n", "b": true}',
        '{"t": "a\\": 1", "n": -1e400, "b": null}',
        '{"n": [1.50, {"x": 2}]}',
    ]
    rows = [
        ("12345678901234567890.10", "名\n", "true"),
        ("-1e400", 'a": 1', None),
        ('[1.50, {"x": 2}]', None, None),
    ]
    assert load("\ufeff" + "\r\n\r\n".join(lines * times)).clean == rows * times


@settings(max_examples=25)
@given(st.lists(st.text('a"\\:,{} 1tf\u2028😀', max_size=8), min_size=1, max_size=5), st.booleans())
def test_no_text_is_mistaken_for_syntax(load, texts, ascii_only):
    texts *= 70
    lines = (json.dumps({"t": text, "n": 1}, ensure_ascii=ascii_only) for text in texts)
    assert load("\n".join(lines)).clean == [(text, "1") for text in texts]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"a": 1,}', "not valid JSON at character"),
        ("[1]", "no JSON object"),
        ('{"a": 1, "a": 2}', "has the key 'a' twice"),
        ('{"a": "\\ud83d"}', "half of a surrogate pair"),
    ],
)
def test_a_bad_line_is_rejected_by_its_number(load, line, reason):
    good = '{"a": 1}\n' * 100
    result = load(f"{good}{line}\n{good}")
    assert len(result.rows) == 200
    assert [(number, reason in why) for number, _, why in result.rejects] == [(101, True)]


def test_a_key_that_comes_late_is_not_dropped_in_silence(load, monkeypatch):
    monkeypatch.setattr(jsonlines, "HEAD_CHARACTERS", 100)
    text = '{"a": 1}\n' * 400 + '{"a": 2, "late": 3}\n'
    assert load(text).rejects[0][:2] == (401, "late")
    assert load(text, "a").clean[-1] == ("2",)


def test_one_json_array_is_refused(load):
    with pytest.raises(SyncError, match="each line must be one JSON object"):
        load('[\n  {\n    "a": 1\n  }\n]\n')


def test_written_values_have_their_json_types(folder):
    columns = columns_of(n=Kind.DECIMAL, f=Kind.FLOAT, b=Kind.BOOLEAN, j=Kind.JSON, t=Kind.TEXT)
    write_table(folder, "a.jsonl", columns, [("1.50", "NaN", "1", '{"a": 1}', '7\0"'), (None,) * 5])
    [data] = folder.contents().values()
    assert data.decode().splitlines() == [
        '{"n":1.50,"f":"NaN","b":true,"j":{"a": 1},"t":"7\\u0000\\""}',
        '{"n":null,"f":null,"b":null,"j":null,"t":null}',
    ]
