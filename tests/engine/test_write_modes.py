"""Append, replace and upsert mean the same on every database."""

import pytest

from engine.plans import Mode
from tests.support import jobs
from tests.support.systems import copy, insert, rows_of


@pytest.fixture
def tables(database):
    database.execute(
        "create table src (n int primary key, id int, v varchar(9))",
        "insert into src values (1, 1, 'new'), (2, 3, 'first'), (3, 3, 'last')",
        "create table dst (id int primary key, v varchar(9), other varchar(9) default 'default')",
        "insert into dst values (1, 'old', 'kept'), (2, 'old', 'kept')",
    )
    return database


def write(database, errors=None, **parameter):
    reader = jobs.reader(database, query="select id, v from src order by n")
    writer = jobs.writer(database, "dst", column=["id", "v"], **parameter)
    return jobs.run(jobs.job(reader, writer, errors=errors))


@pytest.mark.parametrize(
    ("mode", "one", "three"),
    [
        ("insert ignore", ("old", "kept"), "first"),
        ("replace", ("new", "default"), "last"),
        ("update", ("new", "kept"), "last"),
        ("UPDATE (id)", ("new", "kept"), "last"),
    ],
)
def test_write_modes(tables, mode, one, three):
    write(tables, writeMode=mode).succeeded()
    assert rows_of(tables, "dst") == [(1, *one), (2, "old", "kept"), (3, three, "default")]


def test_insert_rejects_a_key_that_is_taken(tables):
    assert write(tables).cause.startswith("Row 1 of the query was rejected")
    assert len(rows_of(tables, "dst")) == 2
    assert [reject["row"] for reject in write(tables, errors=2).succeeded().rejects] == [1, 3]
    assert rows_of(tables, "dst", "id, v") == [(1, "old"), (2, "old"), (3, "first")]


def test_insert_ignore_ignores_only_duplicates(database):
    database.execute(
        "create table src (id int, v int)",
        "create table dst (id int primary key, v int check (v > 0))",
    )
    insert(database, "src", [(n % 1500, 1) for n in range(3000)] + [(5000, -1)])
    writer = jobs.writer(database, "dst", writeMode="insert ignore")
    outcome = jobs.run(jobs.job(jobs.reader(database, "src"), writer, errors=1)).succeeded()
    assert [reject["row"] for reject in outcome.rejects] == [3001]
    assert database.execute("select count(*) from dst") == [(1500,)]


def test_the_last_row_wins_across_batches_and_queries(postgresql, database):
    database.execute("create table dst (id int primary key, v int, pad varchar(200))")
    queries = [
        f"select i % 50, i, repeat('x', 200) from generate_series({start}, {start + 19999}) i"
        for start in (0, 20000)
    ]
    writer = jobs.writer(database, "dst", writeMode="update")
    jobs.run(jobs.job(jobs.reader(postgresql, query=queries), writer, channels=4)).succeeded()
    assert rows_of(database, "dst", "id, v") == [(n, 39950 + n) for n in range(50)]


def test_an_upsert_never_overwrites_a_row_with_another_key(database):
    database.execute(
        "create table src (id int, email varchar(9))",
        "insert into src values (2, 'a@b')",
        "create table dst (id int primary key, email varchar(9) unique)",
        "insert into dst values (1, 'a@b')",
    )
    assert "rejected" in copy(database, "src", database, "dst", write={"mode": Mode.UPSERT}).cause
    assert rows_of(database, "dst") == [(1, "a@b")]


def test_rows_without_a_key_are_not_merged(database):
    database.execute(
        "create table src (code int, v int)",
        "insert into src values (1, 1), (null, 2), (null, 3)",
        "create table dst (code int, v int)",
        # SQL Server would take only one NULL otherwise.
        "create unique index k on dst (code)"
        + (" where code is not null" if database.kind == "sqlserver" else ""),
        "insert into dst values (1, 0)",
    )
    writer = jobs.writer(database, "dst", writeMode="update")
    jobs.run(jobs.job(jobs.reader(database, "src"), writer)).succeeded()
    assert rows_of(database, "dst", "v") == [(1,), (2,), (3,)]


def test_a_new_table_keeps_keys_apart_that_differ_in_case(postgresql, server):
    keys = [("A",), ("a",), ("a ",), ("á",)]
    postgresql.execute("create table src (code text primary key)")
    insert(postgresql, "src", keys)
    copy(postgresql, "src", server, "dst", write={"mode": Mode.UPSERT}).succeeded()
    assert sorted(rows_of(server, "dst")) == keys


def test_upsert_on_postgresql_with_either_engine(mariadb, postgresql, on_engine):
    mariadb.execute("create table t as select 1 id, 'new' v")
    postgresql.execute(
        "create table t (id int primary key, v text)", "insert into t values (1, 'old')"
    )
    copy(
        mariadb, "t", postgresql, "t", write={"mode": Mode.UPSERT}, datax_home=on_engine
    ).succeeded()
    assert rows_of(postgresql, "t") == [(1, "new")]


def test_replacing_a_parent_keeps_its_children(database):
    database.execute(
        "create table src (id int, v varchar(9))",
        "insert into src values (1, 'new'), (3, 'new')",
        "create table dst (id int primary key, v varchar(9))",
        "insert into dst values (1, 'old'), (2, 'old')",
        "create table child (parent int, "
        "foreign key (parent) references dst (id) on delete cascade)",
        "insert into child values (1)",
    )
    copy(database, "src", database, "dst", write={"mode": Mode.REPLACE}).succeeded()
    assert rows_of(database, "dst") == [(1, "new"), (3, "new")]
    assert rows_of(database, "child") == [(1,)]
    database.execute("insert into src values (3, 'again')")
    assert "Row 3" in copy(database, "src", database, "dst", write={"mode": Mode.REPLACE}).cause


def test_a_table_can_be_replaced_from_itself(database):
    database.execute("create table t (id int)", "insert into t values (1), (2)")
    reader = jobs.reader(database, query="select id + 10 from t")
    jobs.run(jobs.job(reader, jobs.writer(database, "t", preSql="truncate table t"))).succeeded()
    assert rows_of(database, "t") == [(11,), (12,)]


def test_tolerated_rejects_are_found_among_many_rows(postgresql, database, tmp_path):
    postgresql.execute(
        "create table src as select i id, case when i % 997 = 0 then 'too long' else 'ok' end v, "
        "case when i % 1009 = 0 then 2 else 1 end parent from generate_series(1, 30000) i"
    )
    database.execute(
        "create table parents (id int primary key)",
        "insert into parents values (1)",
        "create table dst (id int primary key check (id % 499 <> 0), v varchar(5) "
        "check (length(v) < 6), parent int, foreign key (parent) references parents (id))",
    )
    bad = {n for n in range(1, 30001) if not (n % 997 and n % 1009 and n % 499)}
    document = jobs.job(
        jobs.reader(postgresql, "src"), jobs.writer(database, "dst"), errors=len(bad)
    )
    outcome = jobs.run(document, "--rejects", str(tmp_path / "saved")).succeeded()
    assert {reject["row"] for reject in outcome.rejects} == bad
    assert len((tmp_path / "saved").read_text().splitlines()) == len(bad)
    assert (outcome.figure("读出记录总数"), outcome.figure("读写失败总数")) == (30000, len(bad))
    assert {n for (n,) in rows_of(database, "dst", "id")} == set(range(1, 30001)) - bad


def test_views_rules_and_identities_in_postgresql(postgresql):
    postgresql.execute(
        "create table src as select 7 id",
        "create table dst (id int generated always as identity primary key)",
        "create view face as select id from dst",
    )
    copy(postgresql, "src", postgresql, "face").succeeded()
    copy(postgresql, "src", postgresql, "dst", write={"mode": Mode.UPSERT}).succeeded()
    assert rows_of(postgresql, "dst") == [(7,)]


def test_odd_names_are_quoted(database):
    mark = "`" if database.kind == "mysql" else '"'
    table, columns = (
        f"{mark}订单, order{mark}",
        f"{mark}select{mark} int, {mark}Unit 价, %s{mark} int",
    )
    database.execute(f"create table {table} ({columns})", f"insert into {table} values (1, 2)")
    copy(database, "订单, order", database, "group by").succeeded()
    assert rows_of(database, f"{mark}group by{mark}") == [(1, 2)]


def test_a_row_rejected_between_equal_tables_is_shown_as_text(postgresql):
    """Such rows travel in PostgreSQL's binary form."""
    postgresql.execute(
        "create table a (id int, at timestamp, v text)",
        "create table b (id int check (id <> 2), at timestamp, v text not null)",
    )
    copy(postgresql, "a", postgresql, "b").succeeded()
    postgresql.execute("insert into a values (1, null, 'a'), (2, 'infinity', 'é'), (3, null, null)")
    outcome = copy(postgresql, "a", postgresql, "b", error_limit=2).succeeded()
    shown = [(r["row"], r["column"], [v["rawData"] for v in r["record"]]) for r in outcome.rejects]
    assert shown == [(2, "", ["2", "infinity", "é"]), (3, "v", ["3", None, None])]
    assert rows_of(postgresql, "b") == [(1, None, "a")]


def test_an_upsert_of_whole_rows_keeps_the_rows_that_refer_to_them(database):
    database.execute(
        "create table dst (id int primary key, v varchar(9))",
        "create table child (p int, foreign key (p) references dst (id) on delete cascade)",
        "insert into dst values (1, 'old')",
        "insert into child values (1)",
        "create table src (id int, v varchar(9))",
        "insert into src values (1, 'new')",
    )
    copy(database, "src", database, "dst", write={"mode": Mode.UPSERT}).succeeded()
    assert (rows_of(database, "dst"), rows_of(database, "child")) == ([(1, "new")], [(1,)])


def test_a_row_may_come_before_the_one_that_it_refers_to(database):
    database.execute(
        "create table src (n int, id int, boss int)",
        "create table dst (id int primary key, boss int, foreign key (boss) references dst (id))",
    )
    insert(database, "src", [(1, 1, 3), (2, 2, 1), (3, 4, 99), (4, 3, 5), (5, 5, None)])
    read = {"query": "select id, boss from src order by n"}
    outcome = copy(database, "", database, "dst", read=read, error_limit=1).succeeded()
    assert [reject["row"] for reject in outcome.rejects] == [3]
    assert rows_of(database, "dst") == [(1, 3), (2, 1), (3, 5), (5, None)]


def test_a_named_key_that_is_null_is_rejected_and_not_added_again(database):
    database.execute("create table src (code int)", "create table dst (code int unique)")
    insert(database, "src", [(1,), (None,)])
    outcome = copy(database, "src", database, "dst", write={"mode": Mode.UPSERT})
    assert "column code" in outcome.cause


@pytest.mark.parametrize(
    ("origin", "collation", "destination"),
    [
        ("postgresql", '"C"', "mariadb"),
        ("mariadb", "utf8mb4_bin", "mariadb"),
        ("postgresql", '"C"', "sqlserver"),
    ],
)
def test_keys_that_differ_in_case_are_not_merged_by_an_upsert(
    system, origin, collation, destination
):
    source, target = system(origin), system(destination)
    source.execute(
        f"create table src (code varchar(9) collate {collation}, v int)",
        "insert into src values ('abc', 1), ('ABC', 2)",
    )
    target.execute("create table dst (code varchar(9) primary key, v int)")
    for _run in range(2):
        outcome = copy(source, "src", target, "dst", write={"mode": Mode.UPSERT}, error_limit=1)
        assert [reject["row"] for reject in outcome.succeeded().rejects] == [2]
    assert rows_of(target, "dst") == [("abc", 1)]


@pytest.mark.parametrize(
    ("kind", "caseless"), [("sqlite", "text collate nocase"), ("postgresql", "citext")]
)
def test_a_caseless_key_merges_only_what_its_source_takes_for_one_row(system, kind, caseless):
    database = system(kind)
    database.execute(
        *(["create extension citext"] if caseless == "citext" else []),
        "create table src (code text primary key, v int)",
        "insert into src values ('abc', 1), ('ABC', 2)",
        *(
            f"create table {name} (code {caseless} primary key, v int)"
            for name in ("dst", "second")
        ),
        "insert into second values ('Abc', 3)",
    )
    upsert = {"write": {"mode": Mode.UPSERT}, "error_limit": 1}
    for _run in range(2):
        outcome = copy(database, "src", database, "dst", **upsert)
        assert [reject["row"] for reject in outcome.succeeded().rejects] == [2]
    assert rows_of(database, "dst") == [("abc", 1)]
    copy(database, "second", database, "dst", **upsert).succeeded()
    assert rows_of(database, "dst") == [("Abc", 3)]


@pytest.mark.parametrize(("share", "code"), [(0.3, 1), (0.5, 0)])
def test_rows_that_wait_in_vain_count_towards_the_share_of_errors(sqlite, share, code):
    sqlite.execute(
        "create table src (id int, boss int)",
        "insert into src values (1, null), (1, null), (2, 1), (3, 99)",
        "create table dst (id int primary key, boss int references dst (id))",
    )
    document = jobs.job(jobs.reader(sqlite, "src"), jobs.writer(sqlite, "dst"))
    document["job"]["setting"]["errorLimit"] = {"percentage": share}
    outcome = jobs.run(document)
    assert outcome.code == code
    assert ("2 of 4 rows were rejected" if code else "2 rejected rows are saved") in outcome.log


def test_staged_rows_that_have_gone_are_not_published_as_none(sqlite):
    sqlite.execute("create table src (id int)", "create table dst (id int)")
    document = jobs.job(
        jobs.reader(sqlite, "src"), jobs.writer(sqlite, "dst"), core={"stagedRows": 2}
    )
    assert "only 0 are still there" in jobs.run(document).cause
