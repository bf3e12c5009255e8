"""Loads into tables in use, on older and newer servers and on those that a provider manages."""

import pytest

from engine.errors import SyncError
from engine.plans import Mode, ReadPlan, Selected
from engine.schema import TableName
from engine.shared_keys import find_shared_key
from tests.support import jobs
from tests.support.live import account, insert_many
from tests.support.releases import RELEASES
from tests.support.systems import connector, copy, insert, plan_for, rows_of

TABLE = "create table {} (id int primary key, v varchar(9))"
CHILD = "create table child (p int, foreign key (p) references dst (id) on delete cascade)"
NEW = [(1, "new"), (3, "new")]
REPLACE = {"mode": Mode.REPLACE}
each_release = pytest.mark.parametrize("name", RELEASES)
each_mysql = pytest.mark.parametrize("name", ["mysql_5_7", "mysql_8_4"])


@pytest.fixture
def tables(system, name):
    database = system(name)
    database.execute(TABLE.format("src"), TABLE.format("dst"))
    insert(database, "src", NEW)
    insert(database, "dst", [(1, "old"), (2, "old")])
    return database


@pytest.fixture
def large(tables):
    insert_many(tables, "dst", range(1000, 21_100), "filler")
    return tables


def identity(database):
    """It changes when the table is swapped."""
    if database.kind == "postgresql":
        return database.execute("select 'dst'::regclass::oid")
    [(listing,)] = database.execute("show tables from information_schema like 'INNODB%TABLES'")
    query = f"select table_id from information_schema.{listing} where name = '{database.name}/dst'"
    return database.execute(query)


@each_release
@pytest.mark.parametrize("target", ["dst", "face"])
def test_a_parent_is_replaced_in_place(tables, target):
    tables.execute(CHILD, "insert into child values (1), (2)")
    tables.execute("create view face as select * from dst")
    copy(tables, "src", tables, target, write=REPLACE).succeeded()
    assert (rows_of(tables, "dst"), rows_of(tables, "child")) == (NEW, [(1,)])


@each_mysql
@pytest.mark.parametrize(("post_sql", "is_kept"), [("do 1", True), ("do nonsense", False)])
def test_pre_sql_shares_the_transaction_of_a_replace_in_place(tables, post_sql, is_kept):
    tables.execute(CHILD, "create table notes (n int)")
    pre_sql = ["insert into notes values (1)", "truncate table @table"]
    writer = jobs.writer(tables, "dst", preSql=pre_sql, postSql=[post_sql])
    outcome = jobs.run(jobs.job(jobs.reader(tables, "src"), writer))
    assert is_kept or "nonsense" in outcome.cause
    assert (rows_of(tables, "dst") == NEW, bool(rows_of(tables, "notes"))) == (is_kept, is_kept)


@each_release
def test_a_key_that_two_sources_share_is_found(tables):
    read = {"columns": (Selected("id"),)}
    plans = [plan_for(tables, table, "dst", read=read) for table in ("src", "dst")]
    with connector(tables) as both:
        assert find_shared_key(both, both, plans, ("id",), lambda: None).values == ["1"]


@each_release
def test_a_large_table_is_swapped(large):
    before = identity(large)
    assert "WARN" not in copy(large, "src", large, "dst", write=REPLACE).succeeded().log
    assert (rows_of(large, "dst"), identity(large) != before) == (NEW, True)


@each_mysql
@pytest.mark.parametrize("lacking", ["TRIGGER", "PROCESS"])
def test_the_log_says_why_a_large_table_is_not_swapped(large, lacking):
    grants = {"TRIGGER": f"trigger on {large.name}.*", "PROCESS": "process on *.*"}
    del grants[lacking]
    user = account(large, "select, insert, delete, create, alter, drop on *", *grants.values())
    before = identity(large)
    log = copy(user, "src", user, "dst", write=REPLACE).succeeded().log
    [warning] = [line for line in log.splitlines() if "WARN" in line]
    assert ("emptied by DELETE" in warning, lacking in warning) == (True, True)
    assert (rows_of(large, "dst"), identity(large)) == (NEW, before)


@pytest.mark.parametrize("name", ["mysql_8_4"])
def test_rights_that_come_from_a_role_allow_a_swap(large):
    role = f"{large.name}_role"
    large.execute(f"create role {role}", f"grant all on {large.name}.* to {role}")
    user = account(large, role, "process on *.*")
    large.execute(f"set default role all to {user.username}@'127.0.0.1'")
    before = identity(large)
    copy(user, "src", user, "dst", write=REPLACE).succeeded()
    assert identity(large) != before


@each_mysql
def test_a_trigger_that_a_narrower_grant_hides_survives(large):
    """Of two grants whose patterns fit a database, the server heeds only one."""
    large.execute("create trigger hidden before insert on dst for each row set new.v = new.v")
    exact = large.name.replace("_", r"\_")
    narrow = f"select, insert, update, delete, create, alter, drop on `{exact}`.*"
    user = account(large, "all on `test%`.*", narrow, "process on *.*")
    with connector(user) as system:
        assert not system.describe(TableName("dst")).has_triggers
    copy(user, "src", user, "dst", write=REPLACE).succeeded()
    assert (rows_of(large, "dst"), len(large.execute("show triggers"))) == (NEW, 1)


@each_release
def test_a_bad_row_is_rejected_with_its_column(tables):
    tables.execute("create table narrow (id int primary key, v varchar(2))")
    tables.execute(
        "insert into src values (4, 'ok'), (5, 'ok')", "insert into narrow values (5, '')"
    )
    outcome = copy(tables, "src", tables, "narrow", error_limit=3).succeeded()
    assert [each["column"] for each in outcome.rejects[:2]] == ["v", "v"]
    assert rows_of(tables, "narrow") == [(4, "ok"), (5, "")]


@pytest.mark.parametrize("name", ["postgresql_18"])
def test_a_column_that_an_index_only_includes_is_no_part_of_its_key(tables):
    tables.execute("create unique index on src (id) include (v)")
    with connector(tables) as system:
        assert system.describe(TableName("src")).unique_keys == (("id",),)


@pytest.mark.parametrize("name", ["postgresql_10", "postgresql_18"])
def test_a_float_is_read_as_its_shortest_text(system, name):
    query = "select v::real a, v::float8 b from unnest(array['0.1', '-Infinity', 'NaN']) v"
    with connector(system(name)) as source:
        rows = source.sample(ReadPlan(query=query)).rows
    assert rows == [("0.1", "0.1"), ("-Infinity", "-Infinity"), ("NaN", "NaN")]


@each_mysql
def test_a_float_and_an_instant_are_read_whatever_their_names(system, name):
    database = system(name)
    database.execute(
        "create table t (`unit price` float, `sold at` timestamp null)",
        "insert into t values (1234567.5, '2024-07-01 12:00:00')",
    )
    with connector(database) as source:
        rows = source.sample(ReadPlan(TableName("t"))).rows
    assert rows == [("1234567.5", "2024-07-01 12:00:00+02:00")]


def test_a_server_that_only_speaks_mysqls_protocol_can_be_read(mariadb, monkeypatch):
    """A stand-in: TiDB and Doris refuse a read-only transaction, and have no InnoDB to ask."""
    mariadb.execute(TABLE.format("src"), "insert into src values (1, 'a')")
    with connector(mariadb) as source:
        execute = source.execute

        def answer(sql, *parameters):
            if "READ ONLY" in sql:
                raise SyncError("function READ ONLY has only noop implementation in tidb now")
            return [] if "INNODB" in sql else execute(sql, *parameters)

        monkeypatch.setattr(source, "execute", answer)
        sample = source.sample(ReadPlan(TableName("src")))
        assert (sample.rows, source.open_transactions(sample.columns[0])) == ([("1", "a")], None)
