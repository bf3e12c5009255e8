"""Drivers that are extras: all but connecting works without them, and no job pays for another's."""

import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from engine.connectors.sql.database import RowError
from engine.connectors.sql.objects import as_array
from engine.connectors.sql.silent_changes import Repertoire
from engine.schema import TEXT, Column, ColumnType, Kind
from tests.support.jobs import ROOT

WITHOUT_DRIVERS = """
import sys
sys.modules.update(pymssql=None, oracledb=None)
from engine.connectors import KINDS, connect, connector_class, parse_url
from engine.errors import SyncError
from engine.plans import ReadPlan
from engine.schema import TableName

for kind in ("sqlserver", "oracle"):
    connector_class(kind)
assert not {"psycopg", "pymysql", "pyarrow"} & set(sys.modules)
assert all(connector_class(kind).fields for kind in KINDS)
for url in ("jdbc:sqlserver://127.0.0.1;database=a", "jdbc:oracle:thin:@127.0.0.1/a"):
    kind, settings = parse_url(url)
    system = connect(kind, settings | {"username": "u", "password": "p"})
    system.validate()
    system.reader_json(ReadPlan(TableName("t")))
    try:
        system.test()
    except SyncError as error:
        print(error)
"""


def test_a_missing_driver_gives_the_command_that_installs_it():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_DRIVERS], cwd=ROOT, text=True)
    commands = [line.rpartition(": ")[2] for line in printed.splitlines()]
    pip = f"{sys.executable} -m pip install"
    assert commands == [f"{pip} 'syncdeck[sqlserver]'", f"{pip} 'syncdeck[oracle]'"]


@pytest.mark.parametrize(
    ("value", "type_", "text"),
    [
        (True, ColumnType(Kind.BOOLEAN), "1"),
        (Decimal("0E-8"), ColumnType(Kind.DECIMAL), "0.00000000"),
        (Decimal("-1.5E-7"), ColumnType(Kind.DECIMAL), "-0.00000015"),
        (0.10000000149011612, ColumnType(Kind.FLOAT, precision=32), "0.1"),
        (date(1, 1, 1), ColumnType(Kind.DATE), "0001-01-01"),
        (time(9, 5, 0, 250000), ColumnType(Kind.TIME, scale=2), "09:05:00.25"),
        (datetime(9999, 12, 31, 1), ColumnType(Kind.DATETIME, scale=0), "9999-12-31 01:00:00"),
        (datetime(2024, 1, 1, tzinfo=UTC), ColumnType(Kind.INSTANT), "2024-01-01 00:00:00+00:00"),
        ("10:00:00.1234567", ColumnType(Kind.TIME, scale=7), "10:00:00.1234567"),
        (
            "2024-01-01 10:00:00.500000000-05:00",
            ColumnType(Kind.INSTANT),
            "2024-01-01 10:00:00.500000-05:00",
        ),
    ],
)
def test_a_drivers_objects_become_the_text_of_their_kind(value, type_, text):
    assert as_array([None, value], type_).to_pylist() == [None, text]


@pytest.mark.parametrize("stand_in", ["?", "??", "é", "|"])
def test_characters_that_a_code_page_lacks_are_found(stand_in):
    repertoire = Repertoire(lambda text: "".join(c if c < "Ā" else stand_in for c in text))
    repertoire.check(pa.array(["plain", "é"]), Column("v", TEXT))
    with pytest.raises(RowError) as caught:
        repertoire.check(pa.array(["ü", "名", None, "é😀"]), Column("v", TEXT))
    assert (caught.value.column, caught.value.suspects) == ("v", [1, 3])
