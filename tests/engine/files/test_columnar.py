"""Parquet and ORC."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from engine.errors import SyncError
from engine.schema import ColumnType, Kind
from tests.support.files import columns_of, read_table, write_table

FORMATS = {"parquet": pyarrow.parquet, "orc": pyarrow.orc}
both = pytest.mark.parametrize("kind", FORMATS)

COLUMNS = columns_of(
    small=ColumnType(Kind.INTEGER, minimum=-128, maximum=127),
    huge=ColumnType(Kind.INTEGER, minimum=0, maximum=2**64 - 1),
    price=ColumnType(Kind.DECIMAL, precision=12, scale=2),
    ratio=Kind.FLOAT,
    flag=Kind.BOOLEAN,
    day=Kind.DATE,
    wall=Kind.DATETIME,
    moment=Kind.INSTANT,
    **{"名.字": Kind.TEXT},
)
ROW = (
    *("-128", "18446744073709551615", "-0.10", "0.1", "1", "2024-02-29"),
    *("1901-01-31 10:00:00.123456", "2024-01-31 09:00:00+00", " \0 "),
)


def saved(module, table, **options):
    module.write_table(table, data := io.BytesIO(), **options)
    return data.getvalue()


@both
def test_other_programs_see_the_types_and_the_values(folder, kind):
    assert not write_table(folder, f"a.{kind}", COLUMNS, [ROW, (None,) * len(ROW)])
    [data] = folder.contents().values()
    table = FORMATS[kind].read_table(io.BytesIO(data))
    assert table.schema.field("small").type == pa.int8()
    assert list(table.to_pylist()[0].values()) == [
        *(-128, 2**64 - 1, Decimal("-0.10"), 0.1, True, date(2024, 2, 29)),
        *(datetime(1901, 1, 31, 10, 0, 0, 123456), datetime(2024, 1, 31, 9, tzinfo=UTC), " \0 "),
    ]
    assert read_table(folder, f"a.{kind}").clean == [ROW, (None,) * len(ROW)]
    assert read_table(folder, f"a.{kind}", "名.字", "day", "day").rows[0] == (" \0 ", *ROW[5:6] * 2)


@both
@pytest.mark.parametrize(
    ("column", "value"), [("price", "12345678901.00"), ("price", "NaN"), ("day", "0000-00-00")]
)
def test_a_value_that_the_type_cannot_hold_is_rejected(folder, kind, column, value):
    columns = [each for each in COLUMNS if each.name == column]
    assert write_table(folder, f"a.{kind}", columns, [(value,), (None,)])[0][:2] == (1, column)
    assert read_table(folder, f"a.{kind}").clean == [(None,)]


@pytest.mark.parametrize("value", ["1582-10-14 00:00:00", "1969-12-31 23:59:59.5"])
def test_orc_refuses_the_times_that_its_readers_would_shift(folder, value):
    assert write_table(folder, "a.orc", columns_of(at=Kind.DATETIME), [(value,)])[0][:2] == (
        1,
        "at",
    )


def test_an_orc_timestamp_that_arrow_cannot_read_fails_the_job(folder):
    folder.put("a.orc", saved(pyarrow.orc, pa.table({"at": [datetime(9999, 12, 31)]})))
    with pytest.raises(SyncError, match="out of range"):
        read_table(folder, "a.orc")


def test_hives_parquet_timestamps_keep_far_years_and_nanoseconds(folder):
    table = pa.table(
        {
            "far": [datetime(9999, 12, 31), None],
            "fine": pa.array([1_000_000_001, 0], pa.timestamp("ns")),
        }
    )
    folder.put("a.parquet", saved(pyarrow.parquet, table, use_deprecated_int96_timestamps=True))
    assert read_table(folder, "a.parquet").clean == [
        ("9999-12-31 00:00:00", "1970-01-01 00:00:01.000000001"),
        (None, "1970-01-01 00:00:00"),
    ]


@both
def test_nested_values_are_json(folder, kind):
    folder.put(f"a.{kind}", saved(FORMATS[kind], pa.table({"tags": [["名", None], None]})))
    assert read_table(folder, f"a.{kind}").clean == [('["名", null]',), (None,)]


@both
def test_nested_values_that_json_has_no_type_for_are_strings_or_rejected(folder, kind):
    day = date(2024, 1, 31)
    maps = pa.array(
        [[(day, float("nan"))], [(day, 1), (day, 2)]], pa.map_(pa.date32(), pa.float64())
    )
    folder.put(f"a.{kind}", saved(FORMATS[kind], pa.table({"prices": maps})))
    result = read_table(folder, f"a.{kind}")
    assert result.rows == [('{"2024-01-31": "NaN"}',)]
    assert [fault[:2] for fault in result.rejects] == [(2, "prices")]


@both
def test_a_decimal_whose_point_floats_keeps_its_fraction(folder, kind):
    columns = columns_of(n=ColumnType(Kind.DECIMAL, "NUMBER", precision=38))
    assert not write_table(folder, f"a.{kind}", columns, [("1.5",)])
    assert read_table(folder, f"a.{kind}").clean == [("1.5",)]


@both
def test_a_table_without_rows_has_its_columns(folder, kind):
    write_table(folder, f"a.{kind}", COLUMNS, [])
    folder.put(f"a__{'0' * 32}.{kind}", b"")
    assert read_table(folder, f"a.{kind}").names == [column.name for column in COLUMNS]


@both
def test_another_kind_of_file_is_refused(folder, kind):
    folder.put(f"a.{kind}", b"id,name\n1,a\n")
    with pytest.raises(SyncError, match=f"(?i)a.{kind} cannot be read as {kind}"):
        read_table(folder, f"a.{kind}")


def test_files_that_disagree_on_a_type_are_refused(folder):
    for name, value in (("a.parquet", 1), ("b.parquet", "x")):
        folder.put(name, saved(pyarrow.parquet, pa.table({"n": [value]})))
    with pytest.raises(SyncError, match="n is integer in one file and text in another"):
        read_table(folder, "*.parquet")
