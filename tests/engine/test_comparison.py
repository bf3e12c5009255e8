"""What a comparison takes for equal and for changed, and that it finds all of it."""

from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.batch import Batch
from engine.coercion.rule import Policy
from engine.difference import alignment, pairing
from engine.difference.forms import Forms
from engine.events import Compared
from engine.schema import TEXT, Column, ColumnType
from tests.support import systems
from tests.support.systems import compare, copy, insert

# The source's type and value in MariaDB, and the target's in PostgreSQL.
EQUAL = [
    ("decimal(5,2)", "1.50", "numeric", "1.5"),
    ("decimal(5,2)", "100.00", "int", "100"),
    ("int(5) zerofill", "7", "int", "7"),
    ("json", """'{"b": 1.0, "a": [1e2]}'""", "jsonb", """'{"a": [100], "b": 1}'"""),
    ("json", """'{"b": 1, "a": 2}'""", "json", """'{"a":2,"b":1}'"""),
    ("timestamp(3) null", "'2025-01-01 08:00:00.5'", "timestamptz", "'2025-01-01 00:00:00.5Z'"),
    ("datetime(6)", "'2025-07-01 10:00:00'", "timestamptz", "'2025-07-01 14:00:00Z'"),
    ("varchar(30)", "'2025-07-01 10:00'", "timestamptz", "'2025-07-01 14:00:00Z'"),
    ("date", "'2025-07-01'", "timestamp", "'2025-07-01'"),
    ("tinyint(1)", "1", "boolean", "true"),
    ("double", "1e20", "float8", "1e20"),
    ("double", "0.00001", "float8", "0.00001"),
    (
        "char(36)",
        "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'",
        "uuid",
        "'a0eebc999c0b4ef8bb6d6bb9bd380a11'",
    ),
    ("varchar(5)", "'a'", "char(5)", "'a'"),
    ("time(3)", "'25:00:00.5'", "interval", "'25:00:00.5'"),
    ("varchar(20)", "'10.0.0.1/32'", "inet", "'10.0.0.1'"),
    ("varchar(20)", "'{1, 2}'", "int[]", "'{1,2}'"),
]
CHANGED = [
    ("text", "null", "text", "'NULL'"),
    ("text", "null", "text", "''"),
    ("text", "null", "text", r"'\N'"),
    ("text", "'a'", "text", "'A'"),
    ("text", "'a '", "text", "'a'"),
    ("text", "'1.50'", "text", "'1.5'"),
    ("double", "0.1", "float8", "0.10000000000000002"),
    ("decimal(5,2)", "100.00", "numeric", "1"),
    ("decimal(5,2)", "1.55", "numeric(5,1)", "1.6"),
    ("datetime(6)", "'2025-01-01 10:00:00.000001'", "timestamp", "'2025-01-01 10:00:00'"),
    ("datetime(6)", "'2025-01-01 10:00:10'", "timestamp", "'2025-01-01 10:00:01'"),
    ("datetime", "'2025-07-01 10:00:00'", "timestamptz", "'2025-07-01 10:00:00Z'"),
    ("timestamp null", "'2025-01-01 08:00:00'", "timestamptz", "'2025-01-01 08:00:00Z'"),
    ("json", "'[1, 2]'", "jsonb", "'[2, 1]'"),
    ("json", """'{"a": "1"}'""", "jsonb", """'{"a": 1}'"""),
    ("blob", "x'00'", "bytea", "''"),
    ("varchar(9)", "'x'", "int", "null"),
    ("varchar(9)", "'nonsense'", "inet", "null"),
    ("varchar(9)", "'{abcd}'", "varchar(3)[]", "'{abc}'"),
]


def test_only_other_values_differ_and_not_other_spellings(mariadb, postgresql):
    cases = EQUAL + CHANGED
    for database, side in ((mariadb, slice(0, 2)), (postgresql, slice(2, 4))):
        types, values = zip(*(case[side] for case in cases), strict=True)
        columns = ", ".join(f"c{n} {type_}" for n, type_ in enumerate(types, 1))
        database.execute(
            f"create table t (id int primary key, {columns})",
            f"insert into t values (1, {', '.join(values)})",
        )
    _totals, [row] = compare(mariadb, "t", postgresql, "t")
    assert [cases[position - 1] for position in row.cells] == CHANGED
    for number, case in enumerate(cases, 1):
        # Alone, so that the quick look decides.
        query = {"query": f"select id, c{number} from t"}
        totals, _rows = compare(mariadb, None, postgresql, "t", read=query)
        assert totals.changed == (case in CHANGED), case


def test_a_wall_time_is_compared_in_mysqls_own_zone(mysql, tmp_path):
    source = systems.SqliteFile(tmp_path / "source.db")
    source.execute("create table t (id integer primary key, at text)")
    insert(source, "t", [(1, "2025-07-01 10:00"), (2, "2025-01-01T10:00:00.5Z"), (3, "2025-01-01")])
    mysql.execute("create table t (id int primary key, at timestamp(3) null)")
    copy(source, "t", mysql, "t").succeeded()
    mysql.execute("update t set at = at + interval 1 hour where id = 3")
    assert [row.source[0] for row in compare(source, "t", mysql, "t")[1]] == ["3"]


def test_keys_that_sort_differently_and_fields_that_run_together(mariadb, postgresql):
    for database, last in ((mariadb, ("ab", "c")), (postgresql, ("a", "bc"))):
        database.execute("create table t (k varchar(9) primary key, x text, y text)")
        insert(database, "t", [*((key, "", "") for key in ("a", "B", "é", "_x")), ("z", *last)])
    totals, [row] = compare(mariadb, "t", postgresql, "t")
    assert (totals, row.cells) == (Compared(5, 5, changed=1), [1, 2])


@pytest.mark.parametrize(("ours", "theirs", "counts"), [(3, 1, (2, 0)), (1, 3, (0, 2))])
def test_doubled_rows_do_not_cancel(mariadb, postgresql, ours, theirs, counts):
    for database, times in ((mariadb, ours), (postgresql, theirs)):
        database.execute("create table t (a int, b text)")
        insert(database, "t", [(1, "x")] * times)
    assert compare(mariadb, "t", postgresql, "t")[0] == Compared(ours, theirs, *counts)


def test_sqlite_tells_a_number_from_its_text_and_keeps_misfits(tmp_path):
    ends = [systems.SqliteFile(tmp_path / name) for name in ("one.db", "two.db")]
    for database, loose in zip(ends, (1, "1"), strict=True):
        database.execute("create table t (id integer primary key, loose, number real)")
        insert(database, "t", [(1, loose, 1.5), (2, b"x", "n/a"), (3, 2.5, "")])
    assert [(r.source[0], r.cells) for r in compare(ends[0], "t", ends[1], "t")[1]] == [("1", [1])]


def test_a_missing_target_lacks_every_row(mariadb, postgresql, tmp_path):
    mariadb.execute("create table t (id int primary key)", "insert into t values (1), (2)")
    assert compare(mariadb, "t", postgresql, "t")[0] == Compared(2, 0, missing=2)
    assert compare(mariadb, "t", systems.Folder(tmp_path), "t.csv")[0] == Compared(2, 0, missing=2)


_ROWS = st.lists(
    st.tuples(st.integers(0, 40).map(str), st.sampled_from(["a", "b", None])), max_size=60
)


@settings(max_examples=60)
@given(_ROWS, _ROWS, st.integers(1, 9), st.booleans(), st.booleans())
def test_any_order_and_any_partitions_give_the_same_differences(ours, theirs, step, keyed, tiny):
    if keyed:
        ours, theirs = list(dict(ours).items()), list(dict(theirs).items())
    columns = (Column("k", ColumnType.integer(32)), Column("v", TEXT))
    types = [column.type for column in columns]
    forms = Forms(types, types, [0] * keyed, (), Policy(), lambda values, *_types: values)

    def batches(rows):
        for at in range(0, len(rows), step):
            values = [
                pa.array(each, pa.string()) for each in zip(*rows[at : at + step], strict=True)
            ]
            yield Batch.of(columns, values, at)

    found = {name: Counter() for name in ("missing", "changed", "extra", "outdated")}
    with pytest.MonkeyPatch.context() as patch:
        if tiny:
            patch.setattr(alignment, "_WINDOW_BYTES", 150)
            patch.setattr(pairing, "_PARTITION_BYTES", 300)
        aligned = alignment.Alignment(forms, batches(theirs), lambda: None)
        for batch in batches(ours):
            aligned.add(alignment.Piece.of(batch, forms, is_source=True))
        for each in pairing.differences(forms, *aligned.finish(), lambda: None):
            for name, rows in found.items():
                side = each.source if name in ("missing", "changed") else each.target
                rows.update(
                    row for batch in side.where(getattr(each, name)) for row in batch.rows()
                )
    assert found["missing"] + found["changed"] == Counter(ours) - Counter(theirs)
    assert found["extra"] + found["outdated"] == Counter(theirs) - Counter(ours)
    shared = {key for key, value in ours if keyed and dict(theirs).get(key, value) != value}
    assert {key for key, _ in found["changed"]} == {key for key, _ in found["outdated"]} == shared
