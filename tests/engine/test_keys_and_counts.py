"""No two rows merge unnoticed, the count is what arrived, and sequences end past the rows."""

import pytest

from engine.checks import check
from engine.plans import Mode
from tests.support import jobs
from tests.support.live import account
from tests.support.systems import connector, copy, insert, plan_for, rows_of

UPSERT = {"write": {"mode": Mode.UPSERT}, "error_limit": 1}


@pytest.mark.parametrize(
    ("name", "source", "target", "keys"),
    [
        *(
            (name, f"varchar(9) collate utf8mb4_{collation}", general, ["Aberg", "Åberg"])
            for name in ("mariadb", "mysql")
            for collation in ("swedish_ci", "bin")
            for general in ["varchar(9) collate utf8mb4_general_ci"]
        ),
        *((name, "varchar(9)", "int", ["1", "01"]) for name in ("postgresql", "mysql", "sqlite")),
        ("postgresql", "text", "char(5)", ["a", "a "]),
        ("postgresql", "text", "numeric", ["1.5", "1.50"]),
        ("postgresql", "text", "inet", ["10.0.0.1", "10.0.0.1/32"]),
        ("postgresql", "text", "macaddr", ["08:00:2b:01:02:03", "08:00:2B:01:02:03"]),
        ("postgresql", "text", "jsonb", ['{"a":1}', '{"a": 1}']),
        ("postgresql", "text", "float8", ["100", "1e2"]),
        ("postgresql", "text", "uuid", ["a" * 32, "-".join("A" * n for n in (8, 4, 4, 4, 12))]),
        ("postgresql", "text", "timestamptz", ["2024-01-01 08:00:00+08", "2024-01-01 00:00:00+00"]),
        ("mariadb", "varchar(30)", "datetime(3)", ["2024-01-01", "2024-01-01 00:00:00.000"]),
    ],
)
def test_keys_that_collide_in_the_target_are_rejected(system, name, source, target, keys):
    database = system(name)
    database.execute(
        f"create table src (n int primary key, code {source} not null unique)",
        f"create table dst (n int, code {target} primary key)",
    )
    insert(database, "src", list(enumerate(keys)))
    [reject] = copy(database, "src", database, "dst", **UPSERT).succeeded().rejects
    assert (reject["row"], "(code)=(" in reject["exception"]) == (2, True)
    # The server chooses the order of the source's rows.
    assert rows_of(database, "dst", "n") == [(1 - int(reject["record"][0]["rawData"]),)]


@pytest.mark.parametrize("key", ["primary key (code)", "unique (code(1))"])
def test_a_key_that_collides_with_an_earlier_runs_is_rejected(mariadb, key):
    collation = "general_ci" if key.startswith("primary") else "swedish_ci"
    old = "Aberg" if key.startswith("primary") else "Ås"
    mariadb.execute(
        "create table src (code varchar(9) collate utf8mb4_swedish_ci primary key)",
        "insert into src values ('Åberg')",
        f"create table dst (code varchar(9) collate utf8mb4_{collation} not null, {key})",
        f"insert into dst values ('{old}')",
    )
    [reject] = copy(mariadb, "src", mariadb, "dst", **UPSERT).succeeded().rejects
    assert "(code)=(Åberg)" in reject["exception"]
    assert rows_of(mariadb, "dst") == [(old,)]


def test_a_key_that_a_join_repeats_is_rejected_however_far_apart(postgresql, database):
    database.execute("create table dst (a int, b varchar(9), v varchar(200), primary key (a, b))")
    query = "select i % 15000 a, 'x' b, lpad(i::text, 200) v from generate_series(1, 15001) i"
    outcome = copy(postgresql, "", database, "dst", read={"query": query}, **UPSERT).succeeded()
    [reject] = outcome.rejects
    assert (reject["row"], "(a, b)=(1, x)" in reject["exception"]) == (15_001, True)
    assert database.execute("select v from dst where a = 1") == [("1".rjust(200),)]


def test_a_repeated_key_fails_a_built_job_on_either_engine(postgresql, on_engine):
    postgresql.execute(
        "create table src as select 1 id from generate_series(1, 2)",
        "create table dst (id int primary key)",
    )
    write = {"mode": Mode.UPSERT}
    outcome = copy(postgresql, "src", postgresql, "dst", write=write, datax_home=on_engine)
    assert "(id)=(1)" in outcome.cause
    assert rows_of(postgresql, "dst") == []
    raw = jobs.job(
        jobs.reader(postgresql, "src"), jobs.writer(postgresql, "dst", writeMode="update")
    )
    assert not jobs.run(raw).succeeded().rejects


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("name", ["postgresql", "sqlite"])
def test_a_row_that_a_trigger_drops_is_not_counted(system, name, mode):
    database = system(name)
    database.execute(
        "create table src (id int primary key, v int)",
        "insert into src values (1, 1), (2, 1), (3, 1)",
        "create table dst (id int primary key, v int)",
        *(["insert into dst values (1, 0)"] if mode is not Mode.APPEND else []),
        "create function f() returns trigger language plpgsql as 'begin return null; end';"
        "create trigger t before insert on dst for each row when (new.id = 2) execute function f()"
        if name == "postgresql"
        else "create trigger t before insert on dst when new.id = 2 "
        "begin select raise(ignore); end",
    )
    outcome = copy(database, "src", database, "dst", write={"mode": mode}).succeeded()
    assert rows_of(database, "dst") == [(1, 1), (3, 1)]
    assert "dropped 1 rows" in outcome.log
    assert outcome.figure("读出记录总数") - outcome.figure("读写失败总数") == 2


def test_rows_that_a_trigger_routes_or_finds_unchanged_are_counted(postgresql):
    postgresql.execute(
        "create table src as select generate_series(1, 2) id, 0 v",
        "create table routed (id int, v int); create table part () inherits (routed)",
        "create function f() returns trigger language plpgsql as "
        "'begin insert into part values (new.*); return null; end'",
        "create trigger t before insert on routed for each row execute function f()",
        "create table same (id int primary key, v int); insert into same values (1, 0)",
        "create trigger t before update on same for each row "
        "execute function suppress_redundant_updates_trigger()",
    )
    for table, mode in (("routed", Mode.APPEND), ("same", Mode.UPSERT)):
        outcome = copy(postgresql, "src", postgresql, table, write={"mode": mode}).succeeded()
        assert "2 rows written" in outcome.log


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize(
    ("name", "before", "column", "following"),
    [
        ("postgresql", "", "serial", 8),
        ("postgresql", "", "int generated always as identity", 8),
        ("postgresql", "create sequence s start 100", "int default nextval('s')", 100),
        ("postgresql", "create sequence s increment -1", "int default nextval('s')", -6),
        ("mariadb", "create sequence s", "int default nextval(s)", 8),
        ("mysql", "", "int auto_increment", 8),
    ],
)
def test_a_sequence_ends_past_the_rows(system, name, before, column, following, mode):
    database = system(name)
    database.execute(
        before or "select 1",
        "create table src (id int, v int)",
        "insert into src values (-5, 0), (1, 0), (7, 0)",
        f"create table dst (id {column} primary key, v int)",
    )
    copy(database, "src", database, "dst", write={"mode": mode}).succeeded()
    [(drawn,)] = database.execute(
        "insert into dst (v) values (1)", "select id from dst where v = 1"
    )
    assert drawn in (following, following + (following == 100)), "finding an unused one draws once"


@pytest.mark.parametrize("right", ["usage", "select"])
def test_a_sequence_is_moved_through_a_view_and_without_the_right_to_set_it(postgresql, right):
    postgresql.execute(
        "create table src as select 7 code",
        "create table base (id serial)",
        "create view dst as select id as code from base",
    )
    user = account(postgresql, "all on src, dst", f"{right} on sequence base_id_seq")
    outcome = copy(user, "src", user, "dst").succeeded()
    assert ("base_id_seq could not be moved" in outcome.log) is (right == "select")
    assert postgresql.execute("select nextval('base_id_seq')") == [(8 if right == "usage" else 1,)]


@pytest.mark.parametrize(
    ("name", "key", "mode", "words"),
    [
        ("mariadb", "varchar(9) collate utf8mb4_general_ci", Mode.UPSERT, "merges rows"),
        ("postgresql", "serial", Mode.APPEND, "leaves the sequence of id behind"),
    ],
)
def test_datax_is_not_left_to_write_such_keys_by_itself(system, name, key, mode, words):
    database = system(name)
    own = "int" if key == "serial" else "varchar(9) collate utf8mb4_bin"
    database.execute(
        f"create table src (id {own} primary key)", f"create table dst (id {key} primary key)"
    )
    plan = plan_for(database, "src", "dst", write={"mode": mode, "direct_writes": True})
    without_staging = account(database, "select on src", "all on dst")
    for user in (database, without_staging):
        with connector(user) as both:
            findings = check(both, both, plan, on_datax=True)
        errors = [words in each.message for each in findings if each.level == "error"]
        assert errors == [True] * (user is without_staging)
