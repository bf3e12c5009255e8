"""A table that a job creates is one that an application can use."""

from dataclasses import replace
from datetime import datetime
from itertools import product

import pytest

from engine.schema import Action, TableName
from jobs.checks.inspection import check_job, saved_findings
from runs.execution.target_completion import Completion
from tests.support.dashboard import edit, log_of
from tests.support.live import insert_many
from tests.support.systems import connector, insert, rows_of

# It would end a literal or start a parameter in one system or another.
ODD = "it's \\ 100%s; -- ${x} 名"
COUNTERS = {
    "postgresql": "serial primary key",
    "mysql": "bigint auto_increment primary key",
    "sqlite": "integer primary key",
    "sqlserver": "int identity primary key",
}
PAIRS = [
    *product(("postgresql", "mariadb", "sqlite"), repeat=2),
    *[("mysql", "postgresql"), ("postgresql", "mysql"), ("mysql_5_7", "mysql_5_7")],
    ("postgresql_10", "postgresql_18"),
    *[("sqlserver", "postgresql"), ("mariadb", "sqlserver")],
]


@pytest.fixture
def sqlite(shop):
    return shop


@pytest.fixture
def system(request):
    return request.getfixturevalue


@pytest.fixture
def job_between(make_job):
    return lambda source, target, *tables, **settings: make_job(source, target, tables, **settings)


@pytest.fixture
def run(run_job):
    """Runs a job that must succeed, and gives its log."""

    def succeed(job):
        finished = run_job(job)
        assert finished.status in ("succeeded", "unchanged"), log_of(finished)
        return log_of(finished)

    return succeed


def table(source, target, mode="upsert", **more):
    return {"source_table": source, "target_table": target, "mode": mode, **more}


def details(database, name):
    with connector(database) as each:
        return each.describe_in_detail(TableName(name))


def literal(database, text):
    with connector(database) as each:
        return each.connection.escape(text) if each.kind == "mysql" else each.literal(text)


def add_people(database, *ids):
    values = ", ".join(f"({id_}, 'given', 1)" for id_ in ids)
    allow = {
        "mysql": ["set sql_mode = 'NO_AUTO_VALUE_ON_ZERO'"],
        "sqlserver": ["set identity_insert people on"],
    }
    statement = f"insert into people (id, note, score) values {values}"
    database.execute(*allow.get(database.kind, []), statement)


def make_people(database):
    clock = "timestamp" if database.kind == "postgresql" else "datetime"
    text = "nvarchar" if database.kind == "sqlserver" else "varchar"
    database.execute(
        f"create table people (id {COUNTERS[database.kind]},"
        f" note {text}(40) default {literal(database, ODD)} not null,"
        f" score decimal(5,2) default -1.5, seen {clock} default current_timestamp)",
        "create index by_score on people (score, seen)",
    )
    add_people(database, 0, 7)


def application_inserts(database):
    database.execute("insert into copied (score) values (99)")
    return database.execute("select id, note, seen from copied where score = 99 order by id")[-1]


@pytest.mark.parametrize(("origin", "goal"), PAIRS)
def test_an_application_gets_the_next_id_and_the_defaults(system, job_between, run, origin, goal):
    source, target = system(origin), system(goal)
    make_people(source)
    job = job_between(source, target, table("people", "copied"))
    log = run(job)
    assert "WARN" not in log
    assert rows_of(target, "copied", "id") == [(0,), (7,)]
    id_, note, seen = application_inserts(target)
    assert (id_, note) == (8, ODD)
    assert abs(datetime.fromisoformat(str(seen)) - datetime.now()).days < 2
    made = details(target, "copied")
    assert float(made.column("score").default.text) == -1.5
    assert [index.columns for index in made.indexes] == [("score", "seen")]

    add_people(source, 50)
    assert "CREATE INDEX" not in run(job)
    assert application_inserts(target)[0] > 50


@pytest.mark.parametrize("goal", ["postgresql", "mariadb"])
@pytest.mark.parametrize("mode", ["append", "replace", "mirror"])
def test_the_next_id_follows_the_loaded_ones_in_every_mode(
    system, mysql, job_between, run, goal, mode
):
    mysql.execute(
        "create table people (id bigint unsigned auto_increment primary key,"
        " note text, score int, seen date)"
    )
    add_people(mysql, 0, 7)
    job = job_between(mysql, target := system(goal), table("people", "copied", mode))
    run(job)
    mysql.execute("delete from people" + " where false" * (mode != "append"))
    add_people(mysql, 20)
    run(job)
    assert rows_of(target, "copied", "id") == [(0,), (7,), (20,)]
    assert application_inserts(target)[0] > 20


@pytest.mark.parametrize("goal", ["postgresql", "mariadb", "mysql", "sqlserver"])
def test_comments_arrive_as_text(system, postgresql, job_between, run, goal):
    text = literal(postgresql, ODD + "\\\n'); drop table people; --")
    postgresql.execute(
        "create table people (id int primary key, name text)",
        f"comment on table people is {text}",
        f"comment on column people.name is {text}",
    )
    columns = [{"source": "id"}, {"source": "name", "target": "it's"}]
    run(job_between(postgresql, target := system(goal), table("people", "copied", columns=columns)))
    made, comment = details(target, "copied"), details(postgresql, "people").comment
    assert [made.comment, *(each.comment for each in made.columns)] == [comment, "", comment]


@pytest.mark.parametrize("home", ["mariadb", "mysql"])
def test_a_default_of_any_kind_comes_back_the_same(system, postgresql, job_between, run, home):
    source = system(home)
    source.execute(
        "create table odd (id int primary key, face varchar(9) default '😀?',"
        " bytes varbinary(4) default x'ff00', bits bit(4) default b'0101',"
        " size enum('s', 'm') default 'm', word varchar(20) default 'CURRENT_TIMESTAMP',"
        " nil varchar(4) default 'NULL', nothing varchar(4) default '', ratio double default 1e-7,"
        " day date default '2024-02-29', page text default ('{}'), flag boolean default true)",
        "insert into odd (id) values (1)",
    )
    there = job_between(source, postgresql, table("odd", "odd"))
    assert "WARN" not in run(there)
    postgresql.execute("alter table odd alter page set default 'é''\\'")
    source.execute("update odd set page = 'é''\\\\'")
    assert "WARN" not in run(job_between(postgresql, source, table("odd", "back")))
    source.execute("delete from back", "insert into back (id) values (1)")
    assert rows_of(source, "back") == rows_of(source, "odd")


def test_what_is_left_out_is_listed_before_the_run_and_in_its_log(
    postgresql, sqlite, job_between, run
):
    postgresql.execute(
        "create table kinds (id int primary key)",
        "create table people (id int primary key, kind int references kinds,"
        " phone text default '13800138000' unique, code text default md5('x'),"
        " age int constraint adult check (age > 17))",
        "create index loose on people (lower(code))",
        "create index few on people (age) where age > 99",
        "comment on column people.age is 'In years'",
    )
    masked = {"source": "phone", "transforms": [{"name": "mask_phone"}]}
    columns = [masked, *({"source": name} for name in ("id", "kind", "code", "age"))]
    job = job_between(postgresql, sqlite, table("people", "copied", columns=columns))
    check_job(job)
    [message] = [each.message for each in saved_findings(job) if "Left out" in each.message]
    assert message.partition("Left out: ")[2].split("; ") == [
        "comments that the target cannot hold: age",
        "foreign keys, which the job does not ask for: (kind) → kinds",
        "the defaults of transformed columns: phone",
        "defaults that have no equal in the target: code = md5('x'::text)",
        "indexes: loose, few",
        "unique keys: (phone)",
        "check constraints: adult.",
    ]
    log = run(job)
    assert message in log
    assert "13800138000" not in log
    assert not any(column.default for column in details(sqlite, "copied").columns)
    job.refresh_from_db()
    assert message not in [each.message for each in saved_findings(job)]


def test_a_default_that_the_server_refuses_does_not_stop_the_rows(
    postgresql, mariadb, job_between, run
):
    postgresql.execute(
        "create table people (id int primary key, at timestamptz default '1900-01-01 00:00Z')",
        "insert into people values (1, null)",
    )
    assert "target refused one" in run(job_between(postgresql, mariadb, table("people", "copied")))
    assert rows_of(mariadb, "copied") == [(1, None)]


def test_indexes_that_a_dead_run_owes_are_built_by_the_next(sqlite, job_between, run, monkeypatch):
    make_people(sqlite)
    job = job_between(sqlite, sqlite, table("people", "copied", cursor="id"))
    with monkeypatch.context() as patch:
        patch.setattr(Completion, "build_indexes", lambda *_: None)
        run(job)
    assert details(sqlite, "copied").indexes == ()
    run(job)
    [index] = details(sqlite, "copied").indexes
    # One that its owner drops stays away.
    sqlite.execute(f"drop index {index.name}")
    run(job)
    assert details(sqlite, "copied").indexes == ()


@pytest.mark.parametrize("goal", ["postgresql", "mariadb"])
def test_long_indexes_get_names_and_lengths_that_fit(system, sqlite, job_between, run, goal):
    first, second = (f"{'c' * 60}{number}" for number in (1, 2))
    sqlite.execute(
        f"create table a (b_c text, {first} text, {second} text)",
        "create table a_b (c text)",
        *(f"create index {'i' * 70}{name} on a ({name})" for name in ("b_c", first, second)),
        f"create index both_long on a ({first}, {second} desc)",
        "create index `primary` on a_b (c)",
    )
    tables = (table(name, name, "replace") for name in ("a", "a_b"))
    assert "WARN" not in run(job_between(sqlite, target := system(goal), *tables))
    assert [len(details(target, name).indexes) for name in ("a", "a_b")] == [4, 1]


def make_family(database):
    database.execute(
        "create table teams (code varchar(9) primary key)",
        "create table people (id int primary key, team varchar(9), boss int,"
        " foreign key (team) references teams (code) on delete cascade,"
        " foreign key (boss) references people (id))",
    )
    insert(database, "teams", [("a",), ("b",)])
    insert(database, "people", [(1, "a", None), (2, "b", 1)])
    renamed = [{"source": "id"}, {"source": "team", "target": "crew"}, {"source": "boss"}]
    parent = table("teams", "crews", "mirror", columns=[{"source": "code", "target": "name"}])
    return table("people", "staff", "mirror", columns=renamed), parent


def foreign_keys(database, name):
    keys = details(database, name).foreign_keys
    return {(key.columns, key.parent.name, key.parent_columns, key.on_delete) for key in keys}


@pytest.mark.parametrize(
    ("origin", "goal"),
    [
        *[("postgresql", "mariadb"), ("mysql", "sqlite"), ("sqlite", "postgresql")],
        ("sqlserver", "sqlserver"),
    ],
)
def test_foreign_keys_follow_renamed_tables_and_columns(system, job_between, run, origin, goal):
    source, target = system(origin), system(goal)
    job = job_between(source, target, *make_family(source), foreign_keys=True)
    assert "WARN" not in run(job)
    assert foreign_keys(target, "staff") == {
        (("crew",), "crews", ("name",), Action.CASCADE),
        (("boss",), "staff", ("id",), Action.NONE),
    }
    # The child is listed first, and now has to wait for its parent.
    source.execute("insert into teams values ('c')", "insert into people values (3, 'c', 1)")
    source.execute("delete from people where id = 2", "delete from teams where code = 'b'")
    assert "FOREIGN KEY" not in run(job)
    assert rows_of(target, "staff") == [(1, "a", None), (3, "c", 1)]


@pytest.mark.parametrize("goal", ["postgresql", "sqlite"])
def test_a_foreign_key_waits_until_every_row_has_its_parent(
    system, mariadb, job_between, run, goal
):
    tables, target = make_family(mariadb), system(goal)
    mariadb.execute("set foreign_key_checks = 0", "insert into people values (3, 'c', 1)")
    job = job_between(mariadb, target, *tables, foreign_keys=True)
    assert "staff is not complete yet" in run(job)
    assert len(foreign_keys(target, "staff")) == 1
    mariadb.execute("insert into teams values ('c')")
    run(job)
    assert len(foreign_keys(target, "staff")) == 2


def test_no_foreign_key_leaves_the_job_or_closes_a_cycle(sqlite, postgresql, job_between, run):
    sqlite.execute(
        "create table outside (id int primary key)",
        "create table a (id int primary key, b int references b, other int references outside)",
        "create table b (id int primary key, a int references A)",
    )
    log = run(job_between(sqlite, postgresql, table("a", "a"), table("b", "b"), foreign_keys=True))
    assert "no table to load first: (b) → b" in log
    assert "does not copy as they are: (other) → outside" in log
    assert [len(foreign_keys(postgresql, name)) for name in "ab"] == [0, 1]


@pytest.mark.parametrize(
    ("goal", "chosen", "made"),
    [
        ("postgresql", "DECIMAL(7, 2)", "numeric(7,2)"),
        ("mariadb", "numeric(7,2) unsigned", "decimal(7,2) unsigned"),
        ("sqlite", "decimal(7,2)", "DECIMAL(7,2)"),
        ("sqlserver", "numeric(7,2)", "decimal(7,2)"),
    ],
)
def test_a_column_gets_the_type_that_its_job_chooses(
    system, sqlite, job_between, run_job, goal, chosen, made
):
    sqlite.execute("create table sums (total text default '2')")
    insert(sqlite, "sums", [("1.25",), ("1.255",)])
    summed = table("sums", "copied", "append", columns=[{"source": "total", "type": chosen}])
    finished = run_job(job_between(sqlite, target := system(goal), summed, error_limit=1))
    assert (finished.rows_written, finished.rows_rejected) == (1, 1), log_of(finished)
    column = details(target, "copied").column("total")
    assert (column.type.name, float(column.default.text)) == (made, 2)


@pytest.mark.parametrize("goal", ["postgresql", "mariadb", "sqlite"])
def test_check_names_each_text_that_is_no_type(system, sqlite, job_between, goal):
    wrong = ["intger", "int primary key", "text references orders", "decimal(2000,2)", "serial"]
    tables = [
        table("orders", f"t{number}", "append", columns=[{"source": "item", "type": text}])
        for number, text in enumerate(wrong)
    ]
    check_job(job := job_between(sqlite, system(goal), *tables))
    assert [each.message for each in saved_findings(job)] == [
        f"The type of item is wrong. The target has no type {text}." for text in wrong
    ]


@pytest.mark.parametrize("mode", ["upsert", "mirror"])
def test_an_added_column_gets_the_type_that_its_job_chooses(
    sqlite, postgresql, job_between, run, mode
):
    columns = [{"source": "id"}]
    job = job_between(
        sqlite, postgresql, table("orders", "copied", mode, columns=columns), add_new_columns=True
    )
    run(job)
    sqlite.execute("alter table orders add note text")
    columns.append({"source": "note", "type": "varchar(7)"})
    job.refresh_from_db()
    edit(job, tables=[table("orders", "copied", mode, columns=columns)])
    run(job)
    assert details(postgresql, "copied").column("note").type.length == 7


def test_shards_get_no_counter_and_flagged_rows_keep_their_index(
    sqlite, postgresql, job_between, run
):
    for number in (1, 2):
        sqlite.execute(f"create table part_{number} (id integer primary key, mail text unique)")
    merged = {"pattern": "part_*", "target_table": "copied", "mode": "mirror", "deletes": "flag"}
    assert "Left out: auto-increment: id." in run(job_between(sqlite, postgresql, merged))
    made = details(postgresql, "copied")
    assert not made.column("id").auto_increments
    assert (made.keys, made.indexes[0].columns) == ((("_source", "id"),), ("mail",))


@pytest.mark.parametrize(
    ("name", "counter"),
    [
        *product(("postgresql_10", "postgresql_18", "mariadb", "mysql", "mysql_5_7"), ["bigint"]),
        ("postgresql", "bigint unsigned"),
    ],
)
def test_a_large_replace_swaps_a_new_table_and_keeps_all_that_it_has(
    mariadb, system, job_between, run, name, counter
):
    target = system(name)
    mariadb.execute(
        f"create table src (id {counter} auto_increment primary key, v varchar(9) default 'x'"
        " comment 'its word', key by_v (v)) comment 'AUTO_INCREMENT=1 is no option here'"
    )
    insert_many(mariadb, "src", range(1, 20_101), "old")
    job = job_between(mariadb, target, table("src", "dst", "replace"))
    run(job)
    before, number = details(target, "dst"), table_number(target)
    assert before.comment and before.indexes
    mariadb.execute("delete from src where id > 2")
    run(job)
    assert table_number(target) != number
    assert replace(details(target, "dst"), estimated_rows=before.estimated_rows) == before
    target.execute("insert into dst (v) values ('own')")
    assert rows_of(target, "dst", "id") == [(1,), (2,), (20_101,)]


def table_number(database):
    """The server's own, which a swap changes."""
    if database.kind == "postgresql":
        return database.execute("select 'dst'::regclass::oid")
    [(catalog,)] = database.execute(
        "select table_name from information_schema.tables where table_schema = 'information_schema'"
        " and table_name in ('INNODB_TABLES', 'INNODB_SYS_TABLES')"
    )
    return database.execute(
        f"select table_id from information_schema.{catalog} where name = '{database.name}/dst'"
    )
