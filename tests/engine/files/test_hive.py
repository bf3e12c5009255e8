"""Hive reads what the engine writes, and the engine what Hive writes."""

import threading
from dataclasses import replace

import pytest

from engine.checks import check
from engine.errors import MissingTableError, SyncError
from engine.jobjson import job_json
from engine.plans import CopyPlan, Mode, ReadPlan, WritePlan
from engine.schema import ColumnType, Kind, Table, TableName
from tests.support import hadoop, jobs
from tests.support.files import columns_of, datax_lacks, read_table, table_writer, write_table
from tests.support.systems import connector, insert, plan_for, rows_of

COLUMNS = columns_of(
    id=ColumnType(Kind.INTEGER, minimum=-(2**31), maximum=2**31 - 1),
    words=Kind.TEXT,
    price=ColumnType(Kind.DECIMAL, precision=20, scale=2),
    ratio=Kind.FLOAT,
    flag=Kind.BOOLEAN,
    raw=Kind.BINARY,
    day=Kind.DATE,
    at=Kind.DATETIME,
)
ROWS = [
    (
        "1",
        "名\x01\r\n\\n😀",
        "-123456789012345678.25",
        "0.1",
        "1",
        b"\0\xff",
        "2024-02-29",
        "2024-07-01 10:00:00.123456",
    ),
    ("2", "\\N", "0.01", "NaN", "0", b"a", "9999-12-31", "1950-01-01 00:00:00"),
    ("3", "", *[None] * 6),
    ("4", *[None] * 7),
]
PAIR = COLUMNS[:2]
_AS_TEXT = (
    *("string(id)", "words", "string(price)", "string(ratio)", "string(int(flag))", "raw"),
    *("string(day)", "string(at)"),
)


def create(hive, name, columns, **settings):
    with connector(hive, **settings) as target:
        target.create_table(Table(TableName(name), columns))


@pytest.mark.parametrize("kind", ["text", "orc", "parquet"])
def test_each_reads_what_the_other_writes(hive, kind):
    # Parquet's timestamps are written only for a server in UTC.
    width = 7 if kind == "parquet" else 8
    rows = [row[:width] for row in ROWS]
    create(hive, "ours", COLUMNS[:width], format=kind)
    create(hive, "theirs", COLUMNS[:width], format=kind)
    assert not write_table(hive, "ours", COLUMNS[:width], rows)
    selected = ", ".join(_AS_TEXT[:width])
    assert (
        hive.execute("insert into theirs select * from ours", f"select {selected} from ours")
        == rows
    )
    assert read_table(hive, "theirs").clean == rows


def test_parquet_timestamps_need_the_servers_zone(hive):
    hive.execute("create table t stored as parquet as select timestamp '9999-12-31 01:02:03.5' at")
    with pytest.raises(SyncError, match="time zone of its server"):
        read_table(hive, "t")
    assert read_table(hive, "t", time_zone=hadoop.ZONE).clean == [("9999-12-31 01:02:03.5",)]
    with pytest.raises(SyncError, match="would shift the timestamps"):
        write_table(hive, "t", COLUMNS[-1:], [], settings={"time_zone": hadoop.ZONE})


def test_a_tables_own_format_is_followed(hive):
    hive.execute(
        "create table t (id int, words string, later date) row format delimited "
        "fields terminated by ',' null defined as 'nil'",
        "set hive.exec.compress.output=true",
        "set mapreduce.output.fileoutputformat.compress.codec="
        "org.apache.hadoop.io.compress.SnappyCodec",
        "insert into t values (1, '\"a', null)",
    )
    assert any(name.endswith(".snappy") for name in hive.files.contents())
    hive.files.put("t/older", b"2,b\nx,c\n")
    assert write_table(hive, "t", PAIR[::-1], [("a,b", "3"), ("c", "4")])[0][:2] == (1, "words")
    result = read_table(hive, "t")
    assert sorted(result.rows) == [("1", '"a', None), ("2", "b", None), ("4", "c", None)]
    assert result.rejects == [(2, "id", "'x' is not a number")]
    write_table(hive, "t", PAIR, [("5", "d")], Mode.REPLACE)
    assert hive.execute("select * from t") == [(5, "d", None)]


def test_a_new_table_gets_no_files_of_another(hive):
    other, shared = hive.fresh(), {"location": f"{hive.files.path}/new"}
    create(hive, "t", PAIR, **shared)
    with connector(hive, **shared) as target:
        target.create_table(Table(TableName("t", other.name), PAIR))
    write_table(hive, "t", PAIR, [("1", "a")])
    assert read_table(other, "t").clean == []
    hive.execute("drop table t")
    with pytest.raises(SyncError, match="already holds files"):
        create(hive, "t", PAIR, **shared)


def test_a_delimiter_beyond_ascii_is_refused(hive):
    hive.execute("create table t (a int, b int) row format delimited fields terminated by '-2'")
    with pytest.raises(SyncError, match="only ASCII"):
        read_table(hive, "t")


def test_a_load_registers_its_partition_and_replaces_only_that(hive):
    odd = "t/dt=2024-01-31 10:00/it=o'k${x}"
    create(hive, odd, PAIR)
    for name, value in ((odd, "old"), ("t/it=b/DT=a", "other"), (odd, "new")):
        write_table(hive, name, PAIR, [("1", value)], Mode.REPLACE)
    rows = [("1", "new", "2024-01-31 10:00", "o'k${x}"), ("1", "other", "a", "b")]
    assert hive.execute("select string(id), words, dt, it from t order by 2") == rows
    assert read_table(hive, "t").clean == rows
    assert read_table(hive, "t/dt=a", "it", "words").clean == [("b", "other")]
    with pytest.raises(SyncError, match="has no partition dt=b"):
        read_table(hive, "t/dt=b")
    with pytest.raises(SyncError, match=r"name the partition too: t/dt=\$\{dt\}/it=\$\{it\}"):
        write_table(hive, "t/dt=a", PAIR, [])


def test_a_partition_is_where_hive_says_and_a_failed_load_makes_none(hive):
    elsewhere = f"{hive.files.url}{hive.files.path}/elsewhere"
    hive.execute(
        "create table t (id int, words string) partitioned by (n int) stored as orc",
        f"alter table t add partition (n = 1) location '{elsewhere}'",
    )
    write_table(hive, "t/n=01", PAIR, [("1", "a")], receipt="ab" * 16)
    with connector(hive) as target:
        assert target.was_published(TableName("t/n=1"), "ab" * 16)
    document = jobs.job(
        {
            "name": "streamreader",
            "parameter": {"sliceRecordCount": 1, "column": [{"value": "x"}] * 2},
        },
        table_writer(hive, "t/n=2", PAIR),
    )
    assert "'x' is not a number" in jobs.run(document).cause
    assert [name.split("/")[0] for name in hive.files.contents()] == ["elsewhere"]
    assert hive.execute("show partitions t") == [("n=1",)]


def test_browsing_and_checking(hive):
    create(hive, "Orders", columns_of(Id=Kind.INTEGER), format="orc")
    hive.execute("create view v as select 1 a")
    with connector(hive) as source:
        assert source.test().startswith("Spark SQL 4")
        assert (source.schemas()[0], source.tables()) == (hive.name, ["orders", "v"])
        source.add_columns(TableName("orders"), columns_of(note=Kind.JSON))
        assert [str(c.type) for c in source.describe(TableName("orders")).columns] == [
            "bigint",
            "string",
        ]
        assert source.sample(ReadPlan(TableName("orders"))).rows == []
        plan = CopyPlan(
            ReadPlan(TableName("orders")), WritePlan(TableName("orders"), ("ID", "Note"))
        )
        [finding] = check(source, source, plan, on_datax=False)
        assert "is also its source" in finding.message
        [finding] = check(
            source, source, replace(plan, read=ReadPlan(TableName("v"))), on_datax=False
        )
        assert "is a view" in finding.message
        with pytest.raises(MissingTableError):
            source.describe(TableName("lacking"))
    assert ("Type", "EXTERNAL", "") in hive.execute("describe formatted orders")


def test_a_script_fails_with_hives_sentence_and_can_be_cancelled(hive, wait_for):
    with connector(hive) as server:
        with pytest.raises(
            SyncError, match=r"^Hive answered: \[PARSE_SYNTAX_ERROR\] Syntax [^\n]{,150}$"
        ):
            list(server.run_script(server.statements("select ';'; selec 1"), direct=False))
        failures = []

        def sleep():
            with pytest.raises(SyncError) as caught:
                list(
                    server.run_script(
                        ["select reflect('java.lang.Thread', 'sleep', 100000L)"], direct=False
                    )
                )
            failures.append(caught.value)

        (thread := threading.Thread(target=sleep, daemon=True)).start()
        wait_for(lambda: thread.join(1) or failures or server.cancel(), 30)
    assert "cancelled" in str(failures[0])


def test_the_builders_json_runs_on_stock_datax(hive, mariadb, datax_home):
    if reason := datax_lacks(datax_home, "hdfs"):
        pytest.skip(reason)
    mariadb.execute(
        "create table src (id int, v text, n decimal(5,2))",
        "create table back (id int, v text, n decimal(5,2), dt text)",
    )
    insert(mariadb, "src", [(1, "名", "1.25")])
    hive.execute(
        "create table t (id int, v string, n decimal(5,2)) partitioned by (dt string) "
        "stored as textfile",
        "alter table t add partition (dt = 'a')",
    )
    with connector(mariadb, tls="disable") as database, connector(hive) as warehouse:
        for source, target, plan in (
            (database, warehouse, plan_for(mariadb, "src", "t/dt=a")),
            (warehouse, database, plan_for(hive, "t/dt=a", "back")),
        ):
            jobs.run(
                job_json(source, target, plan, portable=True), datax_home=datax_home
            ).succeeded()
    assert rows_of(mariadb, "back") == [(*rows_of(mariadb, "src")[0], "a")]


def test_the_files_of_a_dropped_partition_do_not_come_back(hive):
    day = "t/dt=2024-01-31"
    create(hive, day, PAIR)
    write_table(hive, day, PAIR, [("1", "dropped")])
    hive.execute("alter table t drop partition (dt = '2024-01-31')")
    with pytest.raises(SyncError, match="already holds files"):
        write_table(hive, day, PAIR, [("2", "appended")], mode=Mode.APPEND)
    assert hive.execute("select * from t") == []
    write_table(hive, day, PAIR, [("3", "replaced")], mode=Mode.REPLACE)
    assert hive.execute("select words from t") == [("replaced",)]
