"""PgBouncer in transaction mode gives each transaction whichever session is free."""

from contextlib import ExitStack

import pytest

from engine.checks import check
from engine.jobjson import job_json, script_json
from engine.plans import Mode
from engine.schema import TableName
from tests.support import jobs, live, servers
from tests.support.systems import connector, copy, plan_for, rows_of

SESSIONS = 6
STATE = """
select current_setting('search_path'), current_setting('bytea_output'), current_user,
  coalesce(current_setting('app.tenant', true), ''), current_setting('work_mem'),
  (select count(*) from pg_class where relpersistence = 't'),
  (select count(*) from pg_locks where locktype = 'advisory')
"""


@pytest.fixture(scope="module")
def through_pooler(postgresql_server):
    yield from servers.or_skip(live.pgbouncer(postgresql_server))


@pytest.fixture
def pooled(postgresql, through_pooler):
    """The test fails if it leaves anything in a session that other clients get."""
    postgresql.execute(
        f"alter database {postgresql.name} set bytea_output = escape",
        "create schema shop",
        *(
            f"create table {schema}.src as select 1 id, '{schema}'::bytea v;"
            f"create table {schema}.dst (id int primary key, v bytea);"
            f"insert into {schema}.dst values (2, 'old')"
            for schema in ("public", "shop")
        ),
    )
    database = through_pooler(postgresql)
    before = states(database)
    yield database
    assert states(database) == before


def states(database):
    with ExitStack() as stack:
        clients = [stack.enter_context(database.connect()) for _each in range(SESSIONS)]
        return {live.fetch(client, "begin", STATE)[0] for client in clients}


@pytest.mark.parametrize("mode", Mode)
def test_the_default_schema_is_read_and_written(postgresql, pooled, mode):
    postgresql.execute("create table shop.child (p int references shop.dst)")
    with connector(pooled, schema="shop") as system:
        assert system.describe(TableName("src")).name.schema == "shop"
        plan = plan_for(pooled, "src", "dst", write={"mode": mode})
        assert system.sample(plan.read).rows == [("1", "\\x" + b"shop".hex())]
        jobs.run(job_json(system, system, plan)).succeeded()
    old = [] if mode in (Mode.REPLACE, Mode.MIRROR) else [(2, b"old")]
    assert rows_of(postgresql, "shop.dst") == [(1, b"shop"), *old]
    assert rows_of(postgresql, "public.dst") == [(2, b"old")]


def test_a_large_table_is_swapped_in_the_default_schema(postgresql, pooled):
    oid = "select 'shop.dst'::regclass::oid"
    before = postgresql.execute("insert into shop.dst select generate_series(3, 25000)", oid)
    with connector(pooled, schema="shop") as system:
        plan = plan_for(pooled, "src", "dst", write={"mode": Mode.REPLACE})
        jobs.run(job_json(system, system, plan)).succeeded()
    assert (rows_of(postgresql, "shop.dst"), postgresql.execute(oid) != before) == (
        [(1, b"shop")],
        True,
    )


def test_session_sql_holds_for_the_job_and_no_longer(postgresql, pooled):
    session = ["set search_path = shop", "select set_config('app.tenant', 'x', false)"]
    query = "select id, v || current_setting('app.tenant')::bytea from src"
    writer = jobs.writer(pooled, "dst", session=session, preSql="set work_mem = '9MB'")
    jobs.run(jobs.job(jobs.reader(pooled, query=query, session=session), writer)).succeeded()
    assert rows_of(postgresql, "shop.dst") == [(1, b"shopx"), (2, b"old")]


@pytest.mark.parametrize("direct", [False, True])
def test_a_script_keeps_its_settings(postgresql, pooled, direct):
    statements = ["set app.tenant = 'x'", "update dst set v = current_setting('app.tenant')::bytea"]
    with connector(pooled, schema="shop") as system:
        jobs.run(script_json(system, statements, direct=direct)).succeeded()
    assert rows_of(postgresql, "shop.dst") == [(2, b"x")]


def test_live_staging_is_not_swept_and_dead_staging_is(postgresql, pooled, wait_for):
    with connector(pooled) as sweeper:
        with connector(pooled) as run:
            name = run.new_staging_name("").name
            postgresql.execute(f"create table {name} (n int)")
            for _each in range(2 * SESSIONS):
                sweeper.new_staging_name("")
            assert name in sweeper.all_tables("")
        wait_for(lambda: sweeper.new_staging_name("") and name not in sweeper.all_tables(""))


def test_datax_is_refused_a_default_schema(pooled):
    with connector(pooled, schema="shop") as system:
        findings = check(system, system, plan_for(pooled, "src", "dst"), on_datax=True)
    assert (findings[0].level, "through the pooler" in findings[0].message) == ("error", True)


def test_datax_works_without_one(postgresql, pooled, datax_home):
    copy(
        pooled, "src", pooled, "dst", write={"mode": Mode.REPLACE}, datax_home=datax_home
    ).succeeded()
    assert rows_of(postgresql, "public.dst") == [(1, b"public")]
