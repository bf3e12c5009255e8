"""What every connector must do. Each takes the parts for the capabilities that it declares."""

import json
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.checks import check
from engine.errors import MissingTableError
from engine.events import Compared
from engine.plans import Mode, ReadPlan
from engine.schema import TableName
from tests.support import file_fixtures, systems
from tests.support.named_servers import narrow
from tests.support.releases import RELEASES
from tests.support.systems import (
    DATABASES,
    SYSTEMS,
    capabilities,
    compare,
    connector,
    copy,
    insert,
    plan_for,
    rows_of,
)

ALL = (*SYSTEMS, *RELEASES)
# A release is written from, and read into, the origin and itself.
PAIRS = (*product(SYSTEMS, SYSTEMS), *file_fixtures.PAIRS, *((name, name) for name in RELEASES))
_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=40)
_AWKWARD = ["", " ", "\\N", "NULL", "\\", "\\.", "\ufeffa", '"', "'", "a,b\t\r\n", "007", "é😀 "]
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=5,
)


def _decimals(precision, scale):
    limit = 10**precision - 1
    return st.integers(-limit, limit).map(lambda digits: Decimal(f"{digits}e-{scale}"))


def _floats(width):
    # Adding zero turns -0.0, which MariaDB and SQLite cannot hold, into 0.0.
    return st.floats(width=width, allow_nan=False, allow_infinity=False).map(lambda x: x + 0.0)


COLUMNS = {
    "words": ("text", _TEXT | st.sampled_from(_AWKWARD)),
    "short": ("varchar(40)", _TEXT | st.sampled_from(_AWKWARD)),
    "small": ("smallint", st.integers(-(2**15), 2**15 - 1)),
    "big": ("bigint", st.integers(-(2**63), 2**63 - 1)),
    "price": ("numeric(12,2)", _decimals(12, 2)),
    "vast": ("numeric(65,30)", _decimals(65, 30)),
    "double": ("double precision", _floats(64)),
    "single": ("real", _floats(32)),
    "flag": ("boolean", st.booleans()),
    "bytes": ("bytea", st.binary(max_size=300)),
    "day": ("date", st.dates()),
    "clock": ("time(6)", st.times()),
    "wall": ("timestamp(6)", st.datetimes()),
    "instant": (
        "timestamptz(6)",
        st.datetimes(datetime(1970, 1, 2), datetime(2038, 1, 1), timezones=st.just(UTC)),
    ),
    "token": ("uuid", st.uuids()),
    "document": ("jsonb", _JSON.map(json.dumps)),
}
_QUOTED = ", ".join(f'"{name}"' for name in COLUMNS)


@cache
def sample_rows():
    rows = []

    @settings(max_examples=300)
    @given(st.tuples(*(st.one_of(values, values, st.none()) for _, values in COLUMNS.values())))
    def collect(row):
        rows.append((len(rows), *row))

    collect()
    # What Hypothesis draws shifts with the constants that it finds in the source.
    for document in (None, "null", "true"):
        rows.append((len(rows), *rows[0][1:-1], document))
    return rows


@pytest.fixture
def origin(postgresql):
    columns = ", ".join(f'"{name}" {type_}' for name, (type_, _) in COLUMNS.items())
    postgresql.execute(
        f"create table origin (id int primary key, {columns})", "create table back (like origin)"
    )
    insert(postgresql, "origin", sample_rows())
    return postgresql


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_values_survive_each_pair(system, origin, first, second):
    one, two = system(first), system(second)
    narrow(origin, "origin", first, second)
    copy(origin, "origin", one, "one").succeeded()
    copy(one, "one", two, "two").succeeded()
    copy(two, "two", origin, "back").succeeded()
    as_text = ", ".join(f'"{name}"::text' for name in COLUMNS)
    assert rows_of(origin, "back", f"id, {as_text}") == rows_of(origin, "origin", f"id, {as_text}")
    count = len(rows_of(origin, "origin", "id"))
    for ends in ((one, "one", two, "two"), (origin, "origin", one, "one")):
        assert compare(*ends) == (Compared(count, count), [])
    if Mode.MIRROR in capabilities(second).modes if second in ALL else False:
        again = copy(one, "one", two, "two", write={"mode": Mode.MIRROR}).succeeded()
        assert "0 rows inserted, 0 updated, 0 deleted" in again.log


@pytest.mark.parametrize("name", [*DATABASES, *RELEASES])
def test_the_plain_driver_sees_the_same_values(system, origin, name):
    """A round trip alone would miss a fault that the reader undoes."""
    target = system(name)
    narrow(origin, "origin", name)
    copy(origin, "origin", target, "copied").succeeded()
    exact = _QUOTED.replace('"single"', "single::float8").replace('"document"', "document::text")
    wanted_rows = rows_of(origin, "origin", f"id, {exact}")
    columns = _QUOTED if target.kind != "mysql" else _QUOTED.replace('"', "`")
    columns = columns.upper() if target.kind == "oracle" else columns
    columns = columns.replace("`single`", "single * 1e0")
    if target.kind == "postgresql":
        columns = columns.replace('"document"', "document::text")
    setup = {"mysql": ["set time_zone = '+00:00'"], "postgresql": ["set extra_float_digits = 3"]}
    found = target.execute(
        *setup.get(target.kind, []), f"select id, {columns} from copied order by 1"
    )
    for wanted_row, found_row in zip(wanted_rows, found, strict=True):
        for column, wanted, value in zip(["id", *COLUMNS], wanted_row, found_row, strict=True):
            assert _plain(column, value) == _plain(column, wanted), column


def loaded(source, target):
    """Gives the target the table `kept` with ids 1 and 2, and the source `newer` with 3 and 4."""
    for table, ids in (("older", (1, 2)), ("newer", (3, 4))):
        source.execute(f"create table {table} (id integer primary key, word varchar(9))")
        insert(source, table, [(each, table) for each in ids])
    copy(source, "older", target, "kept").succeeded()
    return target


def words_in(target):
    with connector(target) as catalog:
        rows = catalog.sample(ReadPlan(TableName(catalog.usual_name("kept")))).rows
    return {int(id_): word for id_, word in rows}


@pytest.fixture
def source(tmp_path):
    return systems.SqliteFile(tmp_path / "source.db")


@pytest.mark.parametrize("name", ALL)
def test_the_catalog_shows_what_was_loaded(system, source, name):
    with connector(loaded(source, system(name))) as catalog:
        assert catalog.test()
        [table] = catalog.tables()
        columns = catalog.describe(TableName(table)).columns
        assert [column.name.lower() for column in columns] == ["id", "word"]
        with pytest.raises(MissingTableError):
            catalog.describe(TableName("absent"))


@pytest.mark.parametrize(
    ("name", "mode"), [(name, mode) for name in ALL for mode in capabilities(name).modes]
)
def test_each_declared_mode_leaves_its_rows(system, source, name, mode):
    target, expected = loaded(source, system(name)), {3: "newer", 4: "newer"}
    if mode not in (Mode.REPLACE, Mode.MIRROR):
        expected |= {1: "older", 2: "older"}
    if mode is Mode.UPSERT:
        insert(source, "newer", [(2, "changed")])
        expected[2] = "changed"
    copy(source, "newer", target, "kept", write={"mode": mode}).succeeded()
    assert words_in(target) == expected


@pytest.mark.parametrize("name", ALL)
def test_a_failed_load_changes_nothing_unless_check_has_said_that_it_may(system, source, name):
    target = loaded(source, system(name))
    with connector(source) as reader, connector(target) as writer:
        found = check(reader, writer, plan_for(source, "newer", "kept"), on_datax=False)
    is_told = any("direct writes" in finding.message for finding in found)
    assert is_told != capabilities(name).all_or_nothing
    if not is_told:
        # SQLite gives its first rows in batches of their own, and fails on the last.
        insert(source, "newer", [(each, "newer") for each in range(5, 50)])
        read = {"where": "id < 49 or abs(-9223372036854775759 - id)"}
        assert "overflow" in copy(source, "newer", target, "kept", read=read).cause
        assert words_in(target) == {1: "older", 2: "older"}


def test_the_sample_and_the_comparison_tell_documents_apart():
    documents = {row[-1] for row in sample_rows()}
    assert {None, "null", "true"} <= documents
    confusable = [None, "null", '"null"', "1", '"1"', "true", "[]", '"[]"']
    assert len({_plain("document", each) for each in confusable}) == len(confusable)


def _plain(column, value):
    """One form for what the three drivers give in different ones."""
    if value is None:
        return None
    if column == "document":
        # Parsed once and written again: JSON's null is then no NULL, and true is not 1.
        # MySQL 5.7 leaves one control character unescaped.
        return json.dumps(json.loads(value, strict=False), sort_keys=True)
    if isinstance(value, timedelta):
        return (datetime.min + value).time()
    if isinstance(value, str) and column in ("day", "clock", "wall", "instant"):
        value = {"day": date, "clock": time}.get(column, datetime).fromisoformat(value)
    if column == "instant":
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if column in ("price", "vast"):
        return Decimal(str(value))
    if column == "single":
        return struct.pack("f", value)
    return str(value) if column == "token" else value
