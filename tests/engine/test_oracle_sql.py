"""What needs no Oracle server: its types, and its SQL as an independent parser reads it."""

import re
from ctypes.util import find_library

import oracledb
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

from engine.batch import Batch
from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.connectors import connect
from engine.connectors.oracle import (
    catalog,
    definitions,
    dependents,
    details,
    driver,
    loader,
    types,
)
from engine.connectors.sql.database import RowError
from engine.connectors.sql.loader import Conflict, LoadSpec
from engine.datax.options import Options
from engine.errors import SyncError
from engine.plans import ReadPlan, WritePlan
from engine.schema import TEXT, Column, ColumnType, Default, Formula, Kind, Table, TableName
from tests.support.servers import free_port

SETTINGS = {"host": "db", "database": "orcl", "username": "etl", "password": "pw"}
SYSTEM = connect("oracle", SETTINGS)
CODES = [name for name in dir(oracledb) if name.startswith("DB_TYPE_")]
COLUMNS = tuple(
    Column(code, types.column_type(getattr(oracledb, code).name, 20, 9, 3)) for code in CODES
)


def column(code, size=None, precision=None, scale=None):
    return Column(code, types.column_type(code, size, precision, scale))


def parsed(sql):
    tree = sqlglot.parse_one(sql, dialect="oracle")
    assert not tree.find(exp.Command), "the parser gave up"
    return tree


def test_names_fold_to_capitals():
    assert SYSTEM.parse_name('hr."Order lines"') == TableName("Order lines", "HR")
    assert [SYSTEM.usual_name(name) for name in ("order_id", "a b")] == ["ORDER_ID", "a b"]


@pytest.mark.parametrize(
    ("script", "statements"),
    [
        (
            "truncate table a; delete b where c = ';';",
            ["truncate table a", "delete b where c = ';'"],
        ),
        (
            "begin a; b; end;\n/\nselect 4\n/ 2 from dual\n/",
            ["begin a; b; end;", "select 4\n/ 2 from dual"],
        ),
        (
            "delete a; -- first\ndeclare n int; begin null; end",
            ["delete a", "-- first\ndeclare n int; begin null; end;"],
        ),
        (
            "update a set b = q'[it's; so]'; delete a where b = Q'!;'!'; -- done",
            ["update a set b = q'[it's; so]'", "delete a where b = Q'!;'!'"],
        ),
    ],
)
def test_a_block_keeps_its_semicolons(script, statements):
    assert SYSTEM.statements(script) == statements


def test_what_commits_by_itself():
    committing = ("drop index i", "alter table t nologging", "begin execute immediate 'x'; end;")
    sharing = ("alter session set a = 1", "begin delete t; end;", "update t set commit_id = 1")
    assert all(map(SYSTEM.commits_by_itself, (*committing, "noaudit all", "audit select on t")))
    assert not any(map(SYSTEM.commits_by_itself, (*sharing, "alter\n  session set a = 1")))


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("", ""),
        ("/*+ parallel(@table, 4) */", "/*+ parallel(ORDERS, 4) */ "),
        ("ORD.*#full(@table)", "/*+ full(ORDERS) */ "),
        ("ITEMS#full(@table)", ""),
    ],
)
def test_hints(option, hint):
    assert SYSTEM.hint(option, "SHOP.ORDERS") == hint


@pytest.mark.parametrize(
    ("facts", "name", "in_mysql"),
    [
        (("NUMBER", 127, 0, -127), "NUMBER", "decimal(65,30)"),
        (("NUMBER", 10, 9, 0), "NUMBER(9)", "int"),
        (("NUMBER", 39, 38, 0), "NUMBER(38)", "decimal(38,0)"),
        (("NUMBER", 6, 5, -2), "NUMBER(5,-2)", "decimal(7,0)"),
        (("NUMBER", 6, 2, 5), "NUMBER(2,5)", "decimal(5,5)"),
        (("DATE", 23, None, None), "DATE", "datetime(0)"),
        (("TIMESTAMP", 23, 0, 9), "TIMESTAMP(9)", "datetime(6)"),
        (("CLOB", None, None, None), "CLOB", "longtext"),
        (("BLOB", None, None, None), "BLOB", "longblob"),
    ],
)
def test_types_keep_their_meaning_in_mysql(facts, name, in_mysql):
    type_ = types.column_type(*facts)
    assert (type_.name, connect("mysql", {}).type_name(type_)) == (name, in_mysql)


def test_a_bare_number_takes_38_digits_wherever_its_point_is():
    values = pa.array(["9" * 38, "0." + "0" * 50 + "125", "1." + "1" * 45])
    assert list(fit(values, TEXT, column("NUMBER").type, Policy())[1]) == [2]


def test_the_dictionary_queries_parse_and_bind_each_value_once():
    named = [
        item for each in (catalog, dependents, details, definitions) for item in vars(each).items()
    ]
    queries = [t for n, t in named if re.fullmatch("[A-Z][A-Z_]+", n) and "SELECT" in t]
    assert catalog.KEYS in queries
    for query in queries:
        parsed(query)
        # Values go by position, and then the driver wants one for each mention of a name.
        assert re.findall(r":(\w+)", query) in ([], ["owner"], ["owner", "name"])


@pytest.mark.parametrize("conflict", Conflict)
def test_each_write_mode_parses(conflict):
    key = ("DB_TYPE_NUMBER", "DB_TYPE_DATE")
    table = Table(TableName("A B", "HR"), (*COLUMNS, Column("other", TEXT)), primary_key=key)
    statement = loader.statement(SYSTEM, LoadSpec(table, COLUMNS, conflict, key))
    # The parser lacks the syntax of XMLPARSE.
    assert statement.count("XMLPARSE(CONTENT :") == 1
    tree = parsed(statement.replace("XMLPARSE(CONTENT ", "("))
    assert isinstance(tree, exp.Insert if conflict is Conflict.REJECT else exp.Merge)
    assert len(list(tree.find_all(exp.Placeholder))) == len(COLUMNS)
    assigned = {Conflict.UPDATE: [len(COLUMNS) - 2], Conflict.REPLACE: [len(COLUMNS) - 1]}
    assert [len(each.expressions) for each in tree.find_all(exp.Update)] == assigned.get(
        conflict, []
    )


def test_reading_parses_for_every_type_of_the_driver():
    query = "with a as (select * from t) select * from a order by 1 -- end"
    assert SYSTEM.exact_query(query, [column("NUMBER"), column("DATE"), column("CLOB")]) == query
    # The parser lacks the syntax of XMLSERIALIZE and JSON_SERIALIZE.
    columns = [each for each in COLUMNS if each.type.name not in ("XMLTYPE", "JSON")]
    assert len(parsed(SYSTEM.exact_query(query, columns)).expressions) == len(columns)
    texts = [SYSTEM.as_text('"c"', each) for each in columns]
    select = SYSTEM.select(ReadPlan(query=query, where="1 = 1"), texts)
    # It also lacks IS NAN and IS INFINITE.
    select = re.sub("IS (NAN|INFINITE)", "IS NULL", select)
    limited = parsed(SYSTEM.limited(f"{select} ORDER BY 1", 5))
    ordered = limited.find(exp.Subquery).this
    assert len(ordered.expressions) == len(texts)
    # Beside ORDER BY, ROWNUM would count the rows before they are sorted.
    assert ordered.args["order"]
    assert limited.args["where"].this.sql() == "ROWNUM <= 5"


@pytest.mark.parametrize(("code", "digits"), [("BINARY_FLOAT", 9), ("BINARY_DOUBLE", 17)])
def test_a_float_is_staged_with_the_digits_that_give_it_back(code, digits):
    *special, finite = re.split(" WHEN | ELSE ", SYSTEM.as_text("c", column(code)))[1:]
    assert special == [
        "c IS NAN THEN 'NaN'",
        "c IS INFINITE AND c > 0 THEN 'Infinity'",
        "c IS INFINITE THEN '-Infinity'",
    ]
    assert re.search(r"'(0\.0+)EEEE'", finite)[1].count("0") == digits


def test_an_expression_beside_a_zoned_time_is_selected_by_its_place():
    columns = [Column('"A" + 1', column("NUMBER").type), column("TIMESTAMP_TZ")]
    tree = parsed(SYSTEM.exact_query('SELECT ("A" + 1), "B" FROM t', columns))
    selected = [each.find(exp.Column).name for each in tree.expressions]
    assert selected == tree.ctes[0].alias_column_names == ["c0", "c1"]


def test_tables_parse_for_every_kind():
    columns = tuple(Column(kind.name, ColumnType(kind)) for kind in Kind)
    definition = SYSTEM.table_definition(Table(TableName("T"), columns, primary_key=("TEXT",)))
    assert len(list(parsed(definition).find_all(exp.ColumnDef))) == len(columns)
    assert '"TEXT" VARCHAR2(1000 CHAR)' in definition
    staged = "".join(f', "{each.name}" {SYSTEM.staging_type(each)}' for each in columns)
    parsed(SYSTEM.staging_table.format("T", staged))


@pytest.mark.parametrize(
    ("code", "text", "value"),
    [
        ("DATE", "2024-01-31", "TO_DATE(SUBSTR('2024-01-31 00:00:00.0', 1, 19), "),
        (
            "TIMESTAMP",
            "2024-01-31 10:00:00.123456789",
            "TO_TIMESTAMP('2024-01-31 10:00:00.123456789', ",
        ),
        (
            "TIMESTAMP_TZ",
            "2024-01-31 10:00:00-05",
            "TO_TIMESTAMP_TZ('2024-01-31 10:00:00.0 -05:00', ",
        ),
        ("RAW", "\\x00ff", "HEXTORAW('00ff')"),
    ],
)
def test_a_cursor_is_compared_whatever_the_sessions_formats_are(code, text, value):
    condition = SYSTEM.compare(column(code), ">", text)
    assert condition.startswith(f'"{code}" > {value}')
    assert isinstance(parsed(condition), exp.GT)


def test_datax_is_given_the_sessions_zone_as_java_names_it():
    zones = [types.java_zone(zone) for zone in ("+08:00", "-03:30", "Asia/Shanghai")]
    assert zones == ["GMT+08:00", "GMT-03:30", "Asia/Shanghai"]


def test_only_long_values_are_bound_as_lobs():
    clob, blob = column("CLOB").type, column("BLOB").type
    assert [driver.bind_type(*each) for each in ((clob, 4000), (clob, 4001), (blob, 2001))] == [
        oracledb.DB_TYPE_VARCHAR,
        oracledb.DB_TYPE_CLOB,
        oracledb.DB_TYPE_BLOB,
    ]


def test_a_long_column_is_never_given_a_lob():
    binds = [driver.bind_type(column(code).type, 9000) for code in ("LONG", "LONG_RAW")]
    assert binds == [oracledb.DB_TYPE_VARCHAR, oracledb.DB_TYPE_RAW]


def test_lobs_are_bound_last_and_an_empty_one_as_null():
    columns = (column("CLOB"), column("VARCHAR", 9), column("BLOB"), column("NUMBER", 9, 9, 0))
    load = loader.ArrayLoad(SYSTEM, LoadSpec(Table(TableName("T"), columns), columns))
    values = [pa.array(each) for each in (["a", ""], ["b", "c"], [b"d", b""], ["1", "2"])]
    assert load.spec.names == ["VARCHAR", "NUMBER", "CLOB", "BLOB"]
    rows = load.encode(Batch.of(columns, values, 1, "rows"))
    assert rows == [("b", 1, "a", b"d"), ("c", 2, None, None)]


@pytest.mark.parametrize("choice", ["reject", "null"])
def test_an_empty_text_becomes_null_only_by_choice(choice):
    plan = WritePlan(TableName("T"), ("V",))
    chosen = connect("oracle", SETTINGS | {"empty_text": choice})
    parameter = chosen.writer_json(plan, portable=False)["parameter"]
    system = chosen.from_job(chosen.jdbc_url, Options(parameter, "writer"))
    text = column("VARCHAR", 9)
    load = loader.ArrayLoad(system, LoadSpec(Table(plan.table, (text,)), (text,)))
    refused = []
    try:
        load.screen(pa.array(["a", None, "", " "]), text)
    except RowError as error:
        refused = error.suspects
    assert refused == ([2] if choice == "reject" else [])


def test_datax_is_not_left_to_turn_empty_text_into_null():
    plan = WritePlan(TableName("T"), ("V",))
    with pytest.raises(SyncError, match="empty note"), SYSTEM.staging(plan, [Column("note", TEXT)]):
        pass


def test_datax_is_not_left_to_replace_characters(monkeypatch):
    system = connect("oracle", SETTINGS | {"empty_text": "null"})
    note, plan = Column("note", TEXT), WritePlan(TableName("T"), ("V",))
    monkeypatch.setattr(system, "echo", str)
    assert system.datax_write_hazard(note, note) == ""
    assert "empty" in SYSTEM.datax_write_hazard(note, note)
    monkeypatch.setattr(system, "echo", lambda text: text.encode("gbk", "replace").decode("gbk"))
    assert "character set" in system.datax_write_hazard(note, note)
    with pytest.raises(SyncError, match="character of note"), system.staging(plan, [note]):
        pass


def test_the_days_that_oracles_calendar_lacks_are_rejected():
    date = column("DATE")
    load = loader.ArrayLoad(SYSTEM, LoadSpec(Table(TableName("T"), (date,)), (date,)))
    with pytest.raises(RowError) as caught:
        load.screen(pa.array([f"1582-10-{day:02} 00:00:00" for day in (4, 5, 14, 15)]), date)
    assert caught.value.suspects == [1, 2]


def test_a_definition_is_never_given_to_the_server_to_describe():
    with pytest.raises(SyncError, match="must be a SELECT"):
        SYSTEM.describe_query("/* select */ drop table t")


def test_an_insert_binds_long_values_without_temporary_lobs():
    codes = ("CLOB", "NCLOB", "BLOB", "XMLTYPE")
    assert [driver.bind_type(column(code).type, 1 << 20, inserts=True) for code in codes] == [
        oracledb.DB_TYPE_VARCHAR,
        oracledb.DB_TYPE_NVARCHAR,
        oracledb.DB_TYPE_RAW,
        oracledb.DB_TYPE_CLOB,
    ]


def test_a_new_table_takes_another_systems_empty_text():
    columns = (
        Column("note", ColumnType(Kind.TEXT, length=9, system="mysql"), nullable=False),
        Column("count", ColumnType(Kind.INTEGER, system="mysql"), nullable=False),
        Column("own", column("VARCHAR", 9).type, nullable=False),
    )
    definition = SYSTEM.table_definition(Table(TableName("T"), columns))
    assert re.findall(r'"(\w+)".* NOT NULL', definition) == ["count", "own"]


def test_oracle_11_is_asked_for_nothing_that_came_later():
    for usual, older in catalog.FOR_ORACLE_11.items():
        assert not re.search("CON_NAME|oracle_maintained|identity|default_on_null", older)
        assert len(parsed(older).expressions) == len(parsed(usual).expressions)


@pytest.mark.parametrize("code", ["DPY-3010", "DPY-3012", "DPY-3001"])
def test_what_needs_thick_mode_says_how_to_get_it(code):
    error = SYSTEM.refusal(f"{code}: not supported in thin mode")
    assert "SYNCDECK_ORACLE_THICK=1" in str(error)
    assert not error.transient


@pytest.mark.skipif(bool(find_library("clntsh")), reason="Oracle's client is installed")
def test_thick_mode_without_oracles_client_says_what_to_install(monkeypatch):
    monkeypatch.setenv("SYNCDECK_ORACLE_THICK", "1")
    driver._choose_mode.cache_clear()
    with pytest.raises(SyncError, match="install Instant Client"):
        connect("oracle", SETTINGS | {"host": "127.0.0.1", "port": str(free_port())}).test()


def test_a_new_table_has_its_defaults_before_its_constraints():
    columns = (
        Column("ID", ColumnType.integer(32), nullable=False, auto_increments=True),
        Column("N", SYSTEM.parse_type("number(5, 2)"), False, default=Default("", "-1.5")),
        Column("T", SYSTEM.parse_type("varchar2(9 char)"), default=Default("", "it's")),
        Column("AT", ColumnType(Kind.DATETIME), default=Default("", formula=Formula.LOCAL_TIME)),
    )
    create, comment = SYSTEM.creation_statements(Table(TableName("T"), columns, comment="a'b"))
    assert [line.strip(" ,") for line in create.splitlines()[1:-1]] == [
        '"ID" NUMBER(10) GENERATED BY DEFAULT AS IDENTITY NOT NULL',
        '"N" NUMBER(5,2) DEFAULT -1.5 NOT NULL',
        "\"T\" VARCHAR2(9 CHAR) DEFAULT 'it''s'",
        '"AT" TIMESTAMP(6) DEFAULT LOCALTIMESTAMP',
    ]
    assert comment == """COMMENT ON TABLE "T" IS 'a''b'"""
    parsed(create)
