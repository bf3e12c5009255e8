"""With a stated format, what a value means depends on its column in the target and on no more."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from engine.coercion.regional import respell
from engine.errors import SyncError
from engine.plans import Mode, Selected, Transform
from engine.schema import TEXT, Kind
from tests.support.files import columns_of, write_table
from tests.support.systems import Folder, copy, rows_of


class GermanFolder(Folder):
    @property
    def settings(self):
        return super().settings | {"numbers": "comma", "date_format": "dd.MM.yyyy"}


@pytest.fixture(params=["builtin", "datax"])
def load(request, folder, postgresql):
    """Gives what a column of that type holds of the values, and the engine's output."""
    home = request.getfixturevalue("datax_home") if request.param == "datax" else None

    def load(type_, values, **options):
        lines = ["id;v", *(f"{number};{value}" for number, value in enumerate(values))]
        folder.put("t.csv", "\n".join(lines).encode())
        postgresql.execute("drop table if exists t", f"create table t (id int, v {type_})")
        source = GermanFolder(folder.path)
        outcome = copy(source, "t.csv", postgresql, "t", datax_home=home, error_limit=9, **options)
        return [value for _id, value in rows_of(postgresql, "t")], outcome.succeeded().log

    return load


def test_a_number_does_not_follow_its_neighbours(load):
    found, output = load("numeric", ["1.234", "2.1", "3.5"])
    assert found == [1234]
    assert "'2.1' is not a number with ',' as its decimal mark" in output


def test_numbers_are_read_as_the_region_writes_them(load):
    found, _output = load("numeric", ["1.234,50", " 7 ", "-1 000", "1,5E+3", ""])
    assert found == [Decimal("1234.50"), 7, -1000, 1500, None]


def test_a_date_does_not_follow_its_neighbours(load):
    found, output = load("date", ["01.02.2024", "2024-03-04", "2024-05-06", "13/2/24"])
    assert found == [date(2024, 2, 1), date(2024, 3, 4), date(2024, 5, 6)]
    assert "'13/2/24' is not a date of the form dd.MM.yyyy" in output


def test_text_stays_as_it_is_written(load):
    values = ["1.234", "5.678", "2.1", "030 123 456", "31.01.2024"]
    assert load("text", values)[0] == values


def test_a_transformer_keeps_the_format_and_a_filter_compares_dates_in_order(load):
    def read(name, *arguments):
        return {
            "columns": (Selected("id"), Selected("v", transforms=(Transform(name, arguments),)))
        }

    assert load("numeric", ["1.234 EUR"], read=read("dx_substr", "0", "5"))[0] == [1234]
    days = ["31.01.2024", "01.02.2024"]
    assert load("date", days, read=read("dx_filter", "<", "2024-02-01"))[0] == [date(2024, 2, 1)]


def test_what_a_job_wrote_beside_such_a_file_is_in_iso_form(load, folder, request):
    write_table(
        folder, "t.csv", columns_of(id=Kind.TEXT, v=Kind.TEXT), [("9", "1.234")], mode=Mode.APPEND
    )
    if "datax" in request.node.name:
        with pytest.raises(SyncError, match="use the built-in engine"):
            load("numeric", ["1.234"])
    else:
        assert load("numeric", ["1.234"])[0] == [1234, Decimal("1.234")]


def test_a_number_groups_its_digits_with_one_sign():
    values = pa.array(["1.234.567", "1 234 567,5", "1.234 567"])
    plain, reasons = respell(values, replace(TEXT, decimal_mark=","), Kind.DECIMAL)
    assert (plain.to_pylist(), list(reasons)) == (["1234567", "1234567.5", None], [2])
