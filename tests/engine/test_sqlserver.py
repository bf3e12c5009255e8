"""What is particular to SQL Server, on the server that SYNCDECK_TEST_SQLSERVER names."""

from dataclasses import replace

import pyarrow as pa
import pytest

from engine.connectors.sql.loader import Conflict, LoadSpec
from engine.connectors.sqlserver.literals import table_of
from engine.connectors.sqlserver.writes import Statements
from engine.datax_hazards import datax_hazards
from engine.errors import SyncError
from engine.jobjson import job_json, script_json
from engine.plans import Mode, Origin, ReadPlan, Selected
from engine.schema import TableName
from tests.engine.test_all_or_nothing import await_rows, replacing, start
from tests.support import jobs
from tests.support.systems import connector, copy, insert, plan_for, rows_of

VALUES = [
    ("bit", "1", "0"),
    ("tinyint", "0", "255"),
    ("bigint", "-9223372036854775807", "9223372036854775807"),
    ("decimal(38,10)", "-9999999999999999999999999999.9999999999", "0.0000000001"),
    ("money", "-922337203685477.5807", "0.0001"),
    ("smallmoney", "214748.3647", "0"),
    ("real", "0.1", "3.4e38"),
    ("float", "0.1", "-1.7976931348623157e308"),
    ("date", "'0001-01-01'", "'9999-12-31'"),
    ("time", "'00:00:00'", "'23:59:59.999999'"),
    ("datetime", "'1753-01-01T00:00:00.003'", "'2024-02-01T23:59:59.997'"),
    ("smalldatetime", "'1900-01-01T00:00:00'", "'2079-06-06T23:59:00'"),
    ("datetime2", "'0001-01-01 00:00:00'", "'2024-01-31 10:00:00.123456'"),
    ("datetimeoffset", "'2024-01-31 10:00:00.123456 +05:45'", "'2024-07-01 00:00:00 -08:00'"),
    ("uniqueidentifier", "'0F0E0D0C-0B0A-0908-0706-050403020100'", "newid()"),
    ("char(4)", "'a'", "''"),
    ("varchar(9)", "' it''s '", "''"),
    ("nvarchar(9)", "N'名字😀'", "N'\"\\' + nchar(9)"),
    ("nvarchar(max)", "replicate(cast(N'名' as nvarchar(max)), 9000)", "N''"),
    ("binary(2)", "0x00ff", "0x0000"),
    ("varbinary(max)", "0x00275c", "0x"),
]
NAMES = [f"c{index}" for index in range(len(VALUES))]
TABLES = ("src", "clone", "back")
REFUSED = [
    ("tinyint", "-1", "range"),
    ("money", "922337203685477.5808", "range"),
    ("smallmoney", "300000", "range"),
    ("float", "5e-324", "allowRounding"),
    ("float", "NaN", "cannot be stored"),
    ("time", "24:00:00", "range"),
    ("datetime", "1752-12-31", "range"),
    ("datetime", "2024-01-01 10:00:00.001", "allowRounding"),
    ("smalldatetime", "2024-01-01 10:00:30", "allowRounding"),
    ("datetime2(3)", "2024-01-01 10:00:00.1234", "allowRounding"),
    ("datetimeoffset", "2024-01-01 10:00:00+15:00", "range"),
    ("uniqueidentifier", "0f0e0d0c-0b0a-0908-0706-050403020100x", "not a UUID"),
    ("nvarchar(5)", "abcde ", "6 characters"),
    ("varchar(5) collate Latin1_General_CI_AS", "é名", "code page"),
]


def test_every_type_goes_into_a_new_table_and_back(sqlserver, postgresql, on_engine):
    columns = ", ".join(f"{name} {case[0]}" for name, case in zip(NAMES, VALUES, strict=True))
    sqlserver.execute(
        *(f"create table {name} (id int primary key, {columns})" for name in ("src", "back")),
        *(f"insert into src values ({n}, {', '.join(v[n] for v in VALUES)})" for n in (1, 2)),
        "insert into src (id) values (3)",
    )
    copy(sqlserver, "src", sqlserver, "clone", datax_home=on_engine).succeeded()
    copy(sqlserver, "src", postgresql, "away", datax_home=on_engine).succeeded()
    copy(postgresql, "away", sqlserver, "back", datax_home=on_engine).succeeded()
    wanted, *copies = (list(zip(*rows_of(sqlserver, t), strict=True)) for t in TABLES)
    for case, *values in zip([("id",), *VALUES], wanted, *copies, strict=True):
        assert values[0] == values[1] == values[2], case[0]
    offsets = "cast(c13 as varchar(40))"
    assert rows_of(sqlserver, "clone", f"id, {offsets}") == rows_of(
        sqlserver, "src", f"id, {offsets}"
    )


def test_what_the_server_would_alter_is_rejected_with_its_column(sqlserver, sqlite):
    names = [f"c{index}" for index in range(len(REFUSED))]
    sqlite.execute(
        f"create table src (id int, {', '.join(f'{name} text' for name in names)})",
        *(
            f"insert into src (id, c{n}) values ({n}, '{case[1]}')"
            for n, case in enumerate(REFUSED)
        ),
        "insert into src (id) values (99)",
    )
    columns = ", ".join(f"{name} {case[0]}" for name, case in zip(names, REFUSED, strict=True))
    sqlserver.execute(f"create table dst (id int, {columns})")
    outcome = copy(sqlite, "src", sqlserver, "dst", error_limit=len(REFUSED)).succeeded()
    reasons = {reject["column"]: reject["exception"] for reject in outcome.rejects}
    for name, (type_, _, words) in zip(names, REFUSED, strict=True):
        assert words in reasons[name], type_
    assert rows_of(sqlserver, "dst", "id") == [(99,)]


def test_the_seventh_digit_is_read_in_the_querys_order(sqlserver):
    sqlserver.execute(
        "create table t (id int, at datetimeoffset(7))",
        "insert into t values (1, '2024-01-31 10:00:00.1234567 -05:00'), (2, null)",
    )
    ((stored,),) = sqlserver.execute("select cast(at as varchar(40)) from t where id = 1")
    with connector(sqlserver) as system:
        query = "select at, id from t order by id desc"
        at, number = system.describe_query(query)
        ((_, values),) = system.batches(
            query, [replace(at, type=replace(at.type, scale=7)), number]
        )
    assert values[0].to_pylist() == [None, stored.replace(" -", "-")]


def test_null_is_not_turned_into_the_default(sqlserver, postgresql):
    sqlserver.execute("create table dst (id int, v int default 7, other int default 8)")
    copy(postgresql, "", sqlserver, "dst", read={"query": "select 1 id, null::int v"}).succeeded()
    assert rows_of(sqlserver, "dst") == [(1, None, 8)]


def test_a_wall_time_gets_the_jobs_zone(sqlserver, postgresql):
    sqlserver.execute("create table dst (at datetimeoffset)")
    reader = jobs.reader(postgresql, query="select timestamp '2024-07-01 10:00:00.5'")
    zone = {"column": {"timeZone": "Europe/Berlin"}}
    jobs.run(jobs.job(reader, jobs.writer(sqlserver, "dst"), common=zone)).succeeded()
    assert str(rows_of(sqlserver, "dst")[0][0]) == "2024-07-01 10:00:00.500000+02:00"


def test_a_wall_time_that_has_no_offset_in_the_jobs_zone_is_rejected(sqlserver, postgresql):
    sqlserver.execute("create table dst (at datetimeoffset)")
    walls = "values (timestamp '2024-03-31 02:30'), ('1800-01-01'), ('2024-10-27 02:30')"
    reader, writer = jobs.reader(postgresql, query=walls), jobs.writer(sqlserver, "dst")
    zone = {"column": {"timeZone": "Europe/Berlin"}}
    skipped, early = jobs.run(jobs.job(reader, writer, errors=2, common=zone)).succeeded().rejects
    assert "clocks skip it" in skipped["exception"]
    assert "out of the range" in early["exception"]


@pytest.mark.parametrize("step", [1, 3, 99])
def test_literals_give_back_each_text_whatever_its_neighbours_are(sqlserver, step):
    texts = ["", None, " ", "nil", "it's ", "名e\u0301", "a\\\nb", "😀", "x" * 200, "y" * 5000, "z"]
    found = []
    for first in range(0, len(texts), step):
        values = pa.array(texts[first : first + step], pa.string())
        numbers = pa.arange(0, len(values)).cast(pa.string())
        table, sql = table_of({"v": values, "n": numbers})
        with connector(sqlserver) as system:
            query = f"select {sql['v']} from {table} order by cast({sql['n']} as int)"
            found += [text for (text,) in system.execute(query)]
    assert found == texts


def test_a_batch_that_rolls_back_cannot_cost_the_old_rows(sqlserver, postgresql):
    sqlserver.execute(
        "create table dst (id int, v varchar(9))", "insert into dst values (1, 'old')"
    )
    pre_sql = ["if @@trancount > 0 rollback", "delete from dst"]
    document = replacing(postgresql, "select 2, 'new'", sqlserver, preSql=pre_sql)
    assert "ends the load's transaction" in jobs.run(document).cause
    assert rows_of(sqlserver, "dst") == [(1, "old")]


def test_datax_alone_would_replace_what_a_code_page_lacks(sqlserver, postgresql):
    postgresql.execute("create table src (a varchar(9), b varchar(9))")
    sqlserver.execute("create table dst (a varchar(9), b nvarchar(9))")
    with connector(postgresql) as source, connector(sqlserver) as target:
        for table, columns in (("dst", ["a"]), ("new", [])):
            hazards = datax_hazards(source, target, plan_for(postgresql, "src", table))
            assert [hazard.column for hazard in hazards] == columns


def test_an_upsert_can_count_the_rows_that_an_index_might_drop(sqlserver):
    sqlserver.execute("create table dst (id int primary key)", "insert into dst values (1)")
    with connector(sqlserver) as system:
        table = system.describe(TableName("dst"))
        spec = LoadSpec(table, table.columns, Conflict.UPDATE, ("id",))
        fields = [pa.array(list("1223")), pa.array(list("0123"))]
        upsert = Statements(system, spec, "", counts_new=True).from_literals(fields)
        assert system.execute(upsert) == [(2, 2)]


def test_identity_columns_keep_their_values_in_a_schema(sqlserver, postgresql):
    sqlserver.execute(
        "create schema sales",
        "create table sales.dst (id int identity primary key, v varchar(9), stamp rowversion)",
        "insert into sales.dst (v) values ('old')",
    )
    reader = jobs.reader(postgresql, query="values (1, 'new'), (50, 'new')")
    writer = jobs.writer(sqlserver, "[sales].[dst]", column=["[id]", "v"], writeMode="update")
    writer["parameter"]["postSql"] = ["insert into @table (v) values ('drawn')"]
    jobs.run(jobs.job(reader, writer)).succeeded()
    assert rows_of(sqlserver, "sales.dst", "id, v") == [(1, "new"), (50, "new"), (51, "drawn")]
    with connector(sqlserver) as system:
        assert system.schemas() == ["dbo", "sales"]
        assert system.describe(TableName("dst", "sales")).columns[2].generated


def test_a_new_table_merges_no_keys_that_its_source_keeps_apart(sqlserver, postgresql):
    postgresql.execute("create table src (code text primary key)")
    insert(postgresql, "src", [("A",), ("a",), ("a ",), ("á",)])
    outcome = copy(postgresql, "src", sqlserver, "dst", write={"mode": Mode.UPSERT}, error_limit=1)
    assert [reject["row"] for reject in outcome.succeeded().rejects] == [3]
    assert sorted(rows_of(sqlserver, "dst")) == [("A",), ("a",), ("á",)]


def test_a_later_statement_of_a_batch_can_fail_the_job(sqlserver, postgresql):
    sqlserver.execute(
        "create table dst (id int, v varchar(9))", "insert into dst values (1, 'old')"
    )
    batch = "declare @n int = 0; select @n; update dst set id = 1 / @n"
    document = replacing(postgresql, "select 2, 'new'", sqlserver, postSql=batch)
    assert "postSql" in jobs.run(document).cause
    assert rows_of(sqlserver, "dst") == [(1, "old")]


def test_a_transaction_left_open_by_pre_sql_still_commits(sqlserver, postgresql):
    sqlserver.execute("create table dst (id int, v varchar(9))")
    jobs.run(
        replacing(postgresql, "select 2, 'new'", sqlserver, preSql="begin tran mine")
    ).succeeded()
    assert rows_of(sqlserver, "dst") == [(2, "new")]


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_cut_connection_keeps_the_old_rows(sqlserver, sqlite, tmp_path, side):
    source, target = (sqlserver, sqlite) if side == "source" else (sqlite, sqlserver)
    source.execute("create table numbers (n int)")
    insert(source, "numbers", [(n,) for n in range(300)])
    target.execute("create table dst (id int, v varchar(500))", "insert into dst values (1, 'old')")
    query = f"select a.n, '{'x' * 500}' v from numbers a, numbers b"
    with start(replacing(source, query, target), tmp_path, 5000) as process:
        await_rows(process, 1000)
        sqlserver.cut_connections()
        log = process.communicate()[0]
    assert "another try may pass" in log
    assert rows_of(target, "dst") == [(1, "old")]


def test_a_script_is_one_transaction_across_go(sqlserver):
    script = "create table t (n int)\ngo\ndeclare @n int = 2; insert into t values (@n), (3)\nGO\n"
    with connector(sqlserver) as system:
        failing = script_json(system, system.statements(script + "select 1 / 0"), direct=False)
        assert jobs.run(failing).code == 1
        assert system.tables() == []
        jobs.run(script_json(system, system.statements(script), direct=False)).succeeded()
    assert rows_of(sqlserver, "t") == [(2,), (3,)]


@pytest.mark.parametrize(
    ("wrong", "setting"),
    [
        ({"password": "wrong"}, "password"),
        ({"database": "nowhere"}, "database"),
        ({"tls": "verify-ca", "tls_ca": __file__}, "tls"),
    ],
)
def test_a_failure_to_connect_names_the_setting(sqlserver, wrong, setting):
    with pytest.raises(SyncError) as caught, connector(sqlserver, **wrong) as system:
        system.test()
    assert caught.value.setting == setting


def test_live_staging_is_not_swept_and_dead_staging_is(sqlserver, wait_for):
    with connector(sqlserver) as live, connector(sqlserver) as dead:
        names = [each.new_staging_name("").name for each in (live, dead)]
        sqlserver.execute(*(f"create table {name} (n int)" for name in names))
        dead.close()
        wait_for(lambda: dead.new_staging_name("") and dead.all_tables("") == names[:1])


@pytest.mark.parametrize("mode", [Mode.APPEND, Mode.REPLACE])
def test_the_builders_json_runs_as_it_is(sqlserver, on_engine, mode):
    sqlserver.execute(
        'create table "订单 order" (id int primary key, "select" nvarchar(20))',
        """insert into "订单 order" values (1, N'名'), (7, N'b'), (9, N'c')""",
        'create table "group" (id int identity primary key, "a b" nvarchar(9), c nvarchar(20))',
    )
    columns = (Selected("id"), Selected("select"), Selected("it's 名", Origin.CONSTANT))
    plan = plan_for(
        sqlserver,
        "订单 order",
        "group",
        read={"columns": columns, "where": "id < 9", "split_key": "id"},
        write={"columns": ("id", "a b", "c"), "mode": mode},
        channels=2,
    )
    with connector(sqlserver) as system:
        jobs.run(job_json(system, system, plan, portable=True), datax_home=on_engine).succeeded()
        assert system.sample(ReadPlan(query='select id from "group" order by id'), 1).rows
    assert rows_of(sqlserver, '"group"') == [(1, "名", "it's 名"), (7, "b", "it's 名")]


def test_nothing_commits_by_itself_once_the_server_has_ended_the_transaction(sqlserver):
    sqlserver.execute("create table dst (id int)", "insert into dst values (1)")
    with connector(sqlserver) as system:
        system.begin_write()
        for statement in ("set xact_abort on; select 1 / 0", "delete from dst"):
            with pytest.raises(SyncError, match="zero"):
                system.execute(statement)
    assert rows_of(sqlserver, "dst") == [(1,)]
