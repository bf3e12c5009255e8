"""What needs no SQL Server: URLs, scripts, and an independent parser's view of the T-SQL."""

from itertools import product
from unittest.mock import Mock

import pyarrow as pa
import pymssql
import pytest
import sqlglot
from sqlglot import exp

from engine.connectors import connect, parse_url
from engine.connectors.sql.loader import Conflict, LoadSpec
from engine.connectors.sqlserver import catalog, dependents, tsql, types
from engine.connectors.sqlserver.loader import JsonLoad
from engine.connectors.sqlserver.session import Abilities
from engine.connectors.sqlserver.writes import Statements
from engine.errors import SyncError
from engine.plans import Mode, ReadPlan, WritePlan
from engine.schema import TEXT, Column, ColumnType, Kind, Table, TableName
from tests.support import servers

SETTINGS = {"host": "db", "database": "shop", "username": "etl", "password": "pw"}
SYSTEM = connect("sqlserver", SETTINGS)
FINE = Column("at", types.column_type("datetime2", 8, 27, 7, ""))
ROWVERSION = Column("v", types.column_type("timestamp", 8, 0, 0, ""))
COLUMNS = tuple(
    Column(
        f"{name} 列", types.column_type(name, 20, 12, 2, "Latin1_General_BIN2" * ("char" in name))
    )
    for name in (
        *("int", "varchar", "nchar", "bit", "decimal", "money", "real", "float", "date", "time"),
        *("datetime", "smalldatetime", "datetime2", "datetimeoffset", "uniqueidentifier"),
        *("varbinary", "xml", "ntext", "image", "hierarchyid"),
    )
)


def parsed(sql):
    trees = sqlglot.parse(sql, dialect="tsql")
    assert not any(tree.find(exp.Command) for tree in trees), "the parser gave up"
    return trees


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("jdbc:sqlserver://db:1444;DatabaseName=shop", {"port": "1444"}),
        ("jdbc:sqlserver://db\\SQLEXPRESS;database=shop;", {"instance": "SQLEXPRESS"}),
        ("jdbc:sqlserver://db\\SQLEXPRESS:1444; databaseName = shop", {"port": "1444"}),
        ("jdbc:sqlserver://;serverName=db;instanceName=A;databaseName=shop", {"instance": "A"}),
        (
            "jdbc:sqlserver://db;database=shop;user=u;password={a;b}}=@}",
            {"username": "u", "password": "a;b}=@"},
        ),
        ("jdbc:sqlserver://db;database=shop;encrypt=true", {"tls": "verify-full"}),
        (
            "jdbc:sqlserver://db;database=shop;encrypt=TRUE;trustServerCertificate=true",
            {"tls": "require"},
        ),
        (
            "jdbc:sqlserver://db;database=shop;encrypt=strict;trustServerCertificate=true",
            {"tls": "verify-full"},
        ),
        ("jdbc:sqlserver://db;database=shop;ApplicationIntent=readonly", {"intent": "ReadOnly"}),
        ("mssql+pymssql://u:p%40w@db/shop", {"username": "u", "password": "p@w"}),
    ],
)
def test_urls(url, settings):
    assert parse_url(url) == (
        "sqlserver",
        {"host": "db", "port": "1433", "database": "shop"} | settings,
    )


@pytest.mark.parametrize(
    "settings",
    [
        *({"tls": mode} for mode in ("prefer", "require", "verify-ca", "verify-full", "disable")),
        {"database": "a;encrypt=false} 库", "tls": "verify-full", "tls_ca": "/a b/ca.pem"},
        {"instance": "SQLEXPRESS", "intent": "ReadOnly"},
        {"host": "::1", "port": "1444"},
        {"host": "::1", "instance": "A"},
    ],
)
def test_a_jobs_url_keeps_every_setting(settings):
    system = connect("sqlserver", SETTINGS | settings)
    read_back = connect("sqlserver", SETTINGS | parse_url(system.jdbc_url)[1])
    assert read_back.settings == system.settings


@pytest.mark.parametrize(
    "wrong", [{"host": "db\\A"}, {"host": "db,1433"}, {"instance": "a;b"}, {"tls_ca": "a\nb = c"}]
)
def test_a_malformed_setting_is_named(wrong):
    with pytest.raises(SyncError) as caught:
        connect("sqlserver", SETTINGS | wrong).validate()
    assert [caught.value.setting] == list(wrong)


def test_a_closed_port_is_named():
    place = {"host": "127.0.0.1", "port": str(servers.free_port())}
    with pytest.raises(SyncError, match="Nothing listens") as caught:
        connect("sqlserver", SETTINGS | place).test()
    assert (caught.value.setting, caught.value.transient) == ("port", True)


@pytest.mark.parametrize(
    ("script", "statements"),
    [
        ("truncate table a; delete b;", ["truncate table a", "delete b"]),
        ("select 1\r\n go \r\nselect 'a\ngo\n'\nGO -- end", ["select 1", "select 'a\ngo\n'"]),
        ("declare @n int; select @n;\ngo\nselect go", ["declare @n int; select @n;", "select go"]),
        ("if 1 = 1 begin select 1; select 2; end", ["if 1 = 1 begin select 1; select 2; end"]),
        (
            "merge a using b on 1 = 0 when matched then delete;",
            ["merge a using b on 1 = 0 when matched then delete\n;"],
        ),
    ],
)
def test_scripts_are_cut_where_the_server_allows(script, statements):
    assert SYSTEM.statements(script) == statements


def test_another_databases_table_is_not_taken_for_this_ones():
    assert SYSTEM.parse_name("SHOP.dbo.[a b]") == TableName("a b", "dbo")
    assert SYSTEM.parse_name("archive.dbo.orders") is None


@pytest.mark.parametrize(
    ("query", "orders", "hints"),
    [
        ("select at from t", False, False),
        ("select at from t order by at -- newest last", True, False),
        ("select top 5 at from t order by at", True, False),
        ("select at from t order by at offset 3 rows", True, False),
        ("select top 1 at from t union all select at from u order by 1", True, False),
        ("select max(at) over (order by id) at, 'order by' [option] from t", False, False),
        (
            "/* select */ with a as (select at from t) select at from a option (maxdop 1)",
            False,
            True,
        ),
    ],
)
def test_any_query_can_be_nested(query, orders, hints):
    select = SYSTEM.select(ReadPlan(query=query, where="at is not null"), ['"at"'])
    for sql in (SYSTEM.exact_query(query, [FINE]), SYSTEM.limited(f"{select} ORDER BY 1", 9)):
        (outer,) = parsed(sql)
        inner = outer.args["from_"].this.this
        assert not inner.args.get("with_")
        assert not inner.args.get("options")
        assert bool(outer.args.get("options")) == hints
        assert bool(inner.args.get("order")) == orders
        assert not orders or inner.args.get("limit") or inner.args.get("offset")
    assert outer.args["limit"].expression.name == "9"


def test_only_times_with_seven_digits_come_as_text():
    price = Column("price", types.column_type("decimal", 9, 12, 7, ""))
    assert SYSTEM.exact_query("exec prices", [price]) == "exec prices"
    (outer,) = parsed(SYSTEM.exact_query("select 1, 2", [price, FINE]))
    assert [type(each) for each in outer.expressions] == [exp.Column, exp.Cast]
    with pytest.raises(SyncError, match="column at has seven digits"):
        SYSTEM.exact_query("exec prices", [price, FINE])


@pytest.mark.parametrize(("conflict", "as_json"), list(product(Conflict, (True, False))))
def test_each_write_mode_parses(conflict, as_json):
    key = (COLUMNS[0].name, COLUMNS[1].name)
    table = Table(TableName("a b", "dbo"), (*COLUMNS, FINE, ROWVERSION), primary_key=key)
    spec = LoadSpec(table, COLUMNS, conflict, key, source=(TEXT, TEXT))
    statements = Statements(SYSTEM, spec, "v", counts_new=False)
    fields = [pa.array(["😀", None]), pa.array([b"a", b""])]
    fields += [pa.array(["it's", None])] * (len(COLUMNS) + statements.numbers_rows - 2)
    *updates, insert, _count = parsed(
        statements.from_json() if as_json else statements.from_literals(fields)
    )
    assert len(insert.this.expressions) == len(insert.expression.expressions) == len(COLUMNS)
    assigned = {Conflict.UPDATE: [len(COLUMNS) - 2], Conflict.REPLACE: [len(COLUMNS) - 1]}
    assert [len(update.expressions) for update in updates] == assigned.get(conflict, [])


def test_the_other_statements_parse():
    named = vars(catalog) | vars(dependents)
    queries = [text for name, text in named.items() if name.isupper() and "SELECT" in text]
    assert catalog.TRANSACTIONS in queries
    for query in queries:
        parsed(query.replace("%s", "'t'").format(1))
    values = [SYSTEM.as_text('"c"', column) for column in COLUMNS]
    values += filter(None, map(SYSTEM.present, (*COLUMNS, ROWVERSION)))
    values += [SYSTEM.literal("it's \\\n\0")]
    assert len(parsed(f"SELECT {', '.join(values)}")[0].expressions) == len(values)
    assert SYSTEM.compare(ROWVERSION, ">", "\\x00000000000007d1") == '"v" > 0x00000000000007d1'


def test_a_new_table_takes_keys_that_sql_server_can_index():
    columns = (
        Column("code", ColumnType(Kind.TEXT), nullable=False),
        Column("mail", ColumnType(Kind.TEXT)),
        Column("name", ColumnType(Kind.TEXT, length=20)),
        Column("vast", ColumnType(Kind.DECIMAL, precision=65, scale=30)),
        ROWVERSION,
    )
    definition = SYSTEM.table_definition(Table(TableName("t"), columns, ("code",), (("mail",),)))
    parsed(definition)
    assert definition.splitlines() == [
        'CREATE TABLE "t" (',
        '  "code" nvarchar(450) COLLATE Latin1_General_100_BIN2 NOT NULL,',
        '  "mail" nvarchar(450) COLLATE Latin1_General_100_BIN2,',
        '  "name" nvarchar(40),',
        '  "vast" varchar(68),',
        '  "v" binary(8),',
        '  PRIMARY KEY ("code")',
        ");",
        'CREATE UNIQUE INDEX syncdeck_key_1 ON "t" ("mail") WHERE "mail" IS NOT NULL',
    ]


@pytest.mark.parametrize(
    ("condition", "is_key"),
    [("([a] IS NOT NULL AND [b] IS NOT NULL)", True), ("([a] IS NOT NULL AND [live]=(1))", False)],
)
def test_a_filtered_index_is_a_key_if_it_only_skips_nulls(condition, is_key):
    assert catalog.only_skips_nulls(condition, ("a", "b")) == is_key


def test_a_literal_survives_line_continuation():
    assert tsql.literal("a\\\nb") == "N'a\\' + CAST(N'' AS nvarchar(max)) + N'\nb'"


def test_an_upsert_is_not_offered_to_stock_datax():
    with pytest.raises(SyncError, match="staging table"):
        SYSTEM.writer_json(WritePlan(TableName("t"), ("a",), Mode.UPSERT), portable=True)


def test_xml_is_sent_without_its_declared_encoding():
    texts = ['<?xml version="1.0" encoding="UTF-8"?><a encoding="x"/>', "<a encoding='x'/>", None]
    column = Column("v", types.column_type("xml", -1, 0, 0, ""))
    sent = JsonLoad._normalized(None, pa.array(texts), column)
    assert sent.to_pylist() == ['<?xml version="1.0"?><a encoding="x"/>', *texts[1:]]


def test_a_read_that_reaches_a_database_without_snapshots_goes_on_without_one():
    sent = []

    def execute(sql):
        sent.append(sql)
        if "archive" in sql and not any("READ COMMITTED" in each for each in sent):
            error = pymssql.OperationalError()
            error.messages = [Mock(number=3952, text="Snapshot isolation transaction failed")]
            raise error

    system = connect("sqlserver", SYSTEM.settings)
    cursor = Mock(execute=execute, description=None, rowcount=0)
    system._connection, system.driver_errors = Mock(cursor=lambda: cursor), (pymssql.Error,)
    system.abilities = Abilities(snapshots=True, row_versions=True, json=True)
    system.begin_read()
    system.start("select * from archive.dbo.t")
    assert sent[-4:] == [
        "IF @@TRANCOUNT > 0 ROLLBACK",
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        f"BEGIN TRANSACTION {catalog.READER}",
        "select * from archive.dbo.t",
    ]
