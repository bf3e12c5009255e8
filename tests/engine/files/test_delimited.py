"""txtfilereader on delimited text."""

import bz2
import csv
import gzip
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.connectors.files import delimited, dialect
from engine.errors import SyncError
from tests.support.files import plugin, read


@pytest.fixture
def load(tmp_path):
    def load(data, name="data", formats=None, **parameter):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return read(
            plugin("txtfilereader", path=str(tmp_path / name), **parameter), **(formats or {})
        )

    return load


def typed(*types, **more):
    return [{"index": index, "type": name, **more} for index, name in enumerate(types)]


def test_null_and_the_empty_string_differ(load):
    assert load('1,,x\n2,"",x\n').clean == [("1", None, "x"), ("2", "", "x")]


def test_with_a_null_format_only_that_text_unquoted_is_null(load):
    assert load('\\N,,"\\N"\n', nullFormat="\\N").clean == [(None, "", "\\N")]


def test_text_is_trimmed_only_on_request(load):
    assert load(" a ,\tb\n").clean == [(" a ", "\tb")]
    assert load(' a , " b" \n', csvReaderConfig={"trimWhitespace": True}).clean == [("a", " b")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", [True, False])
def test_any_line_end_ends_a_row(load, end, last):
    text = f'1,"a{end}b"{end}{end}2,c' + end * last
    assert load(text).clean == [("1", f"a{end}b"), ("2", "c")]


@pytest.mark.parametrize(
    ("text", "parameter", "rows"),
    [
        ("a||b|c\n", {"fieldDelimiter": "||"}, [("a", "b|c")]),
        ("a，b\n", {"fieldDelimiter": "，"}, [("a", "b")]),
        ("a,b\nc;d,e;", {"lineDelimiter": ";"}, [("a", "b\nc"), ("d", "e")]),
        ("'a,b',\"c\"\n", {"csvReaderConfig": {"textQualifier": "'"}}, [("a,b", '"c"')]),
        ('"a,b"\n', {"csvReaderConfig": {"useTextQualifier": False}}, [('"a', 'b"')]),
        ('"a\\"\\n",b\n', {"csvReaderConfig": {"escapeMode": 2}}, [('a"\n', "b")]),
        ("#note\na,b\n", {"csvReaderConfig": {"useComments": True}}, [("a", "b")]),
        ('5" nail,b\n', {}, [('5" nail', "b")]),
        ("x\ny\na,b\n1,2\n", {"skipLines": 2, "skipHeader": True}, [("1", "2")]),
    ],
)
def test_dialects(load, text, parameter, rows):
    assert load(text, **parameter).clean == rows


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.text('ab ,"\r\n\ufeff名\\', min_size=1, max_size=6)] * 3), max_size=12),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 40),
)
def test_what_pythons_csv_writes_is_read_wherever_a_batch_ends(load, rows, quoting, size):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("x", "y", "z"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BATCH_BYTES", size)
        assert load(text.getvalue(), skipHeader=True, skipLines=0).clean == rows


def test_a_broken_quote_costs_its_own_line_only(load):
    result = load('1,"two\nlines"\n2,"open\n3,"a"b\n4,fine\n')
    assert result.rows == [("1", "two\nlines"), ("4", "fine")]
    assert [line for line, _, _ in result.rejects] == [3, 4]


def test_uneven_rows_are_rejected_by_their_line(load):
    result = load("a,b\n1,2\n3\n4,5,6\n7,8,\n", skipHeader=True)
    assert result.rows == [("1", "2"), ("7", "8")]
    assert result.rejects == [
        (3, "b", "the line has 1 field, not 2"),
        (4, "", "the line has 3 fields, not 2; put quotes around a value that holds ','"),
    ]


def test_a_job_may_pick_the_first_fields_of_uneven_rows(load):
    assert load("1,a\n2,b,c\n", column=typed("long")).clean == [("1",), ("2",)]


def test_without_quotes_a_stray_delimiter_never_shifts_a_row(load):
    bare = {"useTextQualifier": False}
    result = load(
        "1,a,b\n2,x,y,\n3,cut\nhere,b\n", column=typed("long", "string"), csvReaderConfig=bare
    )
    assert result.rows == [("1", "a")]
    assert [line for line, _, _ in result.rejects] == [2, 3, 4]


def test_half_a_surrogate_pair_does_not_become_null(load):
    escapes = {"useTextQualifier": False, "escapeMode": 2}
    with pytest.raises(SyncError, match="half of a surrogate pair"):
        load("a\n" * 100 + "\\ud83d\n", csvReaderConfig=escapes)


def test_a_row_without_end_is_refused_before_it_fills_the_memory(load, monkeypatch):
    monkeypatch.setattr(dialect, "LONGEST_ROW", 1 << 20)
    with pytest.raises(SyncError, match=r"Line 2 of .* a quote that is never closed"):
        load('a,b\n1,"' + "x\n" * (2 << 20))


def test_types_keep_every_digit(load):
    columns = [*typed("long", "double", "boolean", "date"), {"type": "string", "value": "k"}]
    text = " 18446744073709551616 ,1.10e2,TRUE,2024-01-31T10:00:00.123456\n,,,\n"
    assert load(text, column=columns).clean == [
        ("18446744073709551616", "110", "1", "2024-01-31 10:00:00.123456", "k"),
        (None, None, None, None, "k"),
    ]


@pytest.mark.parametrize(
    ("type_", "text", "reason"),
    [
        ("long", "1.5", "is not a whole number"),
        ("long", "1_000", "is not a number"),
        ("double", "١٢", "is not a number"),
        ("boolean", "maybe", "is neither true nor false"),
        ("date", "2023-02-29", "is not a date"),
        ("date", "2024-01-31 10:00:00 and more", "is not a date"),
    ],
)
def test_a_value_that_its_type_would_alter_is_rejected(load, type_, text, reason):
    result = load(text + "\n", column=typed(type_))
    assert not result.rows
    assert result.rejects[0][:2] == (1, "column_1")
    assert reason in result.rejects[0][2]


def _zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("one.csv", data[: len(data) // 2])
        file.writestr("__MACOSX/._one.csv", b"\0\5\x16\7")
        file.writestr("two.csv", data[len(data) // 2 :])
    return archive.getvalue()


@pytest.mark.parametrize(
    ("name", "ending", "pack"),
    [("gzip", ".gz", gzip.compress), ("bzip2", ".bz2", bz2.compress), ("zip", ".zip", _zipped)],
)
def test_packed_files_are_read_whole_or_refused(load, name, ending, pack):
    data = pack(b"a,b\n" * 1000)
    assert load(data, compress=name).clean == [("a", "b")] * 1000
    assert len(load(data, "data" + ending).clean) == 1000
    with pytest.raises(SyncError, match="cut short"):
        load(data[:-9], compress=name)


@pytest.mark.parametrize("encoding", ["GBK", "UTF-16", "Shift_JIS"])
def test_an_encoding_is_named_and_never_guessed(load, encoding):
    data = "1,名字\n".encode(encoding)
    assert load(data, encoding=encoding).clean == [("1", "名字")]
    with pytest.raises(SyncError, match="is not UTF-8 text: set the encoding"):
        load(data)


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ({"skipheaders": True}, "did you mean skipHeader"),
        ({"compress": "lzo"}, "Only DataX has the compression lzo"),
        ({"encoding": "latin-99"}, "names no known encoding"),
        ({"fieldDelimiter": '"'}, "must hold neither a quote nor a line end"),
        ({"column": [{"type": "long"}]}, r"column\[0\].index is required"),
        ({"column": [{"type": "long", "value": "x"}]}, "is not a number"),
    ],
)
def test_a_wrong_option_is_named(load, parameter, message):
    with pytest.raises(SyncError, match=message):
        load("a\n", **parameter)


def test_wildcards_cross_folders_as_in_datax_and_name_each_file_once(folder):
    for name in ("a1.csv", "a.csv", "deep/a2.csv", "b.txt", "a[1].csv"):
        folder.put(name, name.encode())

    def found(*patterns):
        paths = [f"{folder.path}/{pattern}" for pattern in patterns]
        return sorted(row[0] for row in read(plugin("txtfilereader", path=paths)).clean)

    assert found("a?.csv") == ["a.csv", "a1.csv"]
    assert found("*2.csv", "deep") == ["deep/a2.csv"]
    assert found("a[1].csv") == ["a[1].csv"]
    with pytest.raises(SyncError, match="No file matches"):
        found("*.json")
    with pytest.raises(SyncError, match=r"There is no file or folder .*typo.csv"):
        found("a.csv", "typo.csv")
