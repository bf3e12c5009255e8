"""txtfilewriter's text formats."""

import csv
import gzip
import io
import sqlite3
from contextlib import closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.errors import SyncError
from engine.plans import Mode
from engine.schema import Kind
from tests.support.files import columns_of, plugin, read, read_table, write, write_table

_TEXT = st.none() | st.text('a ,|"\r\n\t\ufeff\\N\x01名', max_size=5)
_BYTES = columns_of(id=Kind.INTEGER, photo=Kind.BINARY)


@pytest.fixture
def written(folder):
    """The bytes of the one file that those rows make."""

    def written(rows, columns=None, rejects=(), **parameter):
        target = {"path": str(folder.path), "fileName": "out", "writeMode": "truncate"}
        faults = write(plugin("txtfilewriter", **target, **parameter), rows, columns)
        assert [fault[:2] for fault in faults] == list(rejects)
        [data] = folder.contents().values()
        return data

    return written


@settings(max_examples=20)
@example([(None,), ("",), ("|",)])
@example([("a|", "\x01")])
@given(st.integers(1, 3).flatmap(lambda n: st.lists(st.tuples(*[_TEXT] * n), min_size=1)))
@pytest.mark.parametrize(
    "shared",
    [
        {"fileFormat": "csv"},
        {"fileFormat": "text"},
        {"fileFormat": "csv", "nullFormat": "\\N", "fieldDelimiter": "||"},
        {"fileFormat": "text", "lineDelimiter": "\x01", "encoding": "UTF-16"},
        {"fileFormat": "text", "nullFormat": "\\N", "fieldDelimiter": "\x01", "escapes": True},
        {"nullFormat": "\\N", "fieldDelimiter": "||", "escapes": True},
        {"nullFormat": "\\N", "lineDelimiter": "\x01", "escapes": True},
    ],
    ids=str,
)
def test_any_text_and_null_come_back_unchanged(folder, written, shared, rows):
    shared, config = dict(shared), {"useTextQualifier": False, "escapeMode": 2}
    config = config if shared.pop("escapes", False) else {}
    written(rows, csvWriterConfig=config, **shared)
    source = plugin("txtfilereader", path=str(folder.path), csvReaderConfig=config, **shared)
    assert read(source).clean == rows


def test_csv_is_what_other_programs_read(written):
    rows = [(" a ", 'b"c', "d,e\r\nf")]
    data = written(rows, fileFormat="csv", header=["x", "y,z", "w"])
    assert list(csv.reader(io.StringIO(data.decode(), newline=""))) == [
        ["x", "y,z", "w"],
        [*rows[0]],
    ]


def test_text_quotes_only_what_would_break_its_row(written):
    assert written([(' a"b ', "c,d", None, "")]) == b' a"b ,"c,d",,""\n'


def test_without_quotes_a_value_that_would_shift_its_row_is_rejected(written):
    rows = [("a,b", "x"), ("x", "c\nd"), ("\\N", "x"), ("\ufeffx", "x"), ("", None)]
    bare = {"csvWriterConfig": {"useTextQualifier": False}, "nullFormat": "\\N"}
    assert written(rows, rejects=[(1, "a"), (2, "b"), (3, "a"), (4, "a")], **bare) == b",\\N\n"


def test_times_keep_their_fractions_unless_a_format_is_given(written):
    columns = columns_of(at=Kind.DATETIME, moment=Kind.INSTANT, flag=Kind.BOOLEAN)
    rows = [("2024-01-31 10:00:00.123456", "2024-01-31 10:00:00+01", "1")]
    assert written(rows, columns) == b"2024-01-31 10:00:00.123456,2024-01-31 10:00:00+01,true\n"
    shown = written(rows, columns, dateFormat="dd/MM/yy HH:mm")
    assert shown == b"31/01/24 10:00,31/01/24 17:00,true\n"


def test_a_character_that_the_encoding_lacks_is_rejected(written):
    assert written([("名",), ("😀",)], rejects=[(2, "a")], encoding="GBK") == "名\n".encode("gbk")


def test_gzip(written):
    assert gzip.decompress(written([("a", "b")], compress="gzip")) == b"a,b\n"


def test_sql_files_run(written):
    rows = [("it's", None), ("\\", "x\ny")]
    script = written(rows, fileFormat="sql", table="t", quoteChar='"', header=["a", "b"])
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(f"create table t (a, b); begin; {script.decode()}")
        assert database.execute("select * from t").fetchall() == rows


def test_bytes_that_are_no_text_need_an_encoding(written):
    rows = [("1", b"\xff"), ("2", b"ok")]
    assert written(rows, _BYTES, rejects=[(1, "photo")]) == b"2,ok\n"
    assert written(rows, _BYTES, byteEncoding="base64") == b"1,/w==\n2,b2s=\n"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.csv.gz", "a.parquet", "a.orc"])
def test_a_datasource_gives_bytes_back_as_bytes(folder, name):
    rows = [("1", b"\xff\0"), ("2", b"text"), ("3", b""), ("4", None)]
    for mode in (Mode.APPEND, Mode.REPLACE):
        assert not write_table(folder, name, _BYTES, rows, mode)
        result = read_table(folder, name, "id", "photo")
        assert (result.clean, result.columns[1].type.kind) == (rows, Kind.BINARY)


def test_without_a_header_to_mark_them_bytes_must_be_text(folder):
    rows = [("1", b"\xff"), ("2", b"text")]
    assert write_table(folder, "a.csv", _BYTES, rows, settings={"header": "no"})[0][:2] == (
        1,
        "photo",
    )
    assert read_table(folder, "a.csv", header="no").clean == [("2", "text")]


def test_text_cannot_pass_for_marked_bytes(folder):
    with pytest.raises(SyncError, match="would be read back as bytes"):
        write_table(folder, "a.csv", columns_of(**{"x:base64": Kind.TEXT}), [("YQ==",)])


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ({"header": ["a", "b"], "fileFormat": "csv"}, "has 2 names, but the rows have 1 columns"),
        ({"suffix": "/../x"}, "without a folder"),
        ({"compress": "zip"}, "must be one of gzip, bzip2"),
        ({"nullformat": "-"}, "did you mean nullFormat"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(folder, written, parameter, message):
    with pytest.raises(SyncError, match=message):
        written([("a",)], **parameter)
    assert not list(folder.path.iterdir())
