"""Stop, timeouts and stalls end the work itself, and not only its record."""

import psutil
import pytest

from runs import actions
from runs.execution.dispatch import execute
from runs.models import Run, Status, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish
from tests.support.systems import rows_of


def subprocesses():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if "syncdeck-run-" in " ".join(command_of(each))]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_stop_ends_the_whole_group(make_stream, work_aside, wait_for, engine):
    job = make_stream("${password}", rows=10**6, per_second=50, engine=engine)
    run = actions.queue_run(job, {"password": "t0p-s3cret"}, Trigger.API)
    ended = work_aside()
    wait_for(lambda: Run.objects.filter(rows_read__gt=0).exists())
    group = subprocesses()
    # The guard, and the engine or Java.
    assert len(group) >= 2
    assert "t0p-s3cret" not in str([(each.cmdline(), each.environ()) for each in group])
    actions.request_stop(run)
    assert [run.status for run in ended()] == ["stopped"]
    wait_for(lambda: not any(map(command_of, group)))
    assert Run.objects.count() == 1


@pytest.mark.parametrize("victim", ["nobody", "engine", "server"])
def test_the_engines_of_many_tables_end_as_any_other(
    make_job, work_aside, wait_for, postgresql, victim
):
    postgresql.execute("create table quick as select 1 as id")
    slow = {"query": "select 1 as id from pg_sleep(600)", "target_table": "never"}
    job = make_job(postgresql, tables=[slow, {"source_table": "quick"}])
    before = psutil.Process().children()
    run, ended = actions.queue_run(job, {}, Trigger.API), work_aside()
    sleeper = "pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    wait_for(lambda: postgresql.execute(f"select 1 from {sleeper}"))
    started = set(psutil.Process().children()) - set(before)
    (server,) = [each for each in started if "engine.forkserver" in command_of(each)]
    (engine,) = server.children()
    if victim == "nobody":
        actions.request_stop(run)
    else:
        {"engine": engine, "server": server}[victim].kill()
    statuses = [table.status for table in ended()[0].tables.all()]
    assert statuses == (["stopped"] * 2 if victim == "nobody" else ["failed", "succeeded"])
    wait_for(lambda: not (command_of(engine) or command_of(server)))


def test_a_worker_whose_run_was_given_up_cannot_commit(make_job, work, warehouse, monkeypatch):
    # As if it had been frozen: its heartbeat has not yet seen what happened.
    monkeypatch.setattr("runs.execution.heartbeat._POLL_SECONDS", 2)
    actions.queue_run(make_job(retries=0), {}, Trigger.API)
    run = claim("frozen")
    finish(run, Status.LOST)
    execute(run)
    assert (Run.objects.get().status, rows_of(warehouse, "orders")) == ("lost", [])


def test_an_append_whose_commit_gets_no_answer_is_not_repeated(
    make_job, work_aside, wait_for, postgresql
):
    postgresql.execute(
        "create table orders (id int, item text, updated_at timestamp)",
        "create function doze() returns trigger language plpgsql"
        " as 'begin perform pg_sleep(600); return null; end'",
        "create constraint trigger at_commit after insert on orders"
        " initially deferred for each row execute function doze()",
    )
    job = make_job(target=postgresql, tables=[{"source_table": "orders"}])
    actions.queue_run(job, {}, Trigger.API)
    ended = work_aside()
    sleeper = "pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    wait_for(lambda: postgresql.execute(f"select pg_terminate_backend(pid) from {sleeper}"))
    (run,) = ended()
    assert (run.status, run.rows_written, Run.objects.count()) == ("failed", None, 1)
    assert "during the commit" in run.cause


def test_a_run_is_stopped_at_its_timeout(make_stream, run_job):
    run = run_job(make_stream(rows=10**6, per_second=50, timeout=1))
    assert (run.status, run.cause) == ("failed", "Stopped at the job's timeout of 1 seconds.")
    assert (Run.objects.count(), subprocesses()) == (1, [])


def test_a_source_that_stops_answering_is_stalled(make_job, run_job, postgresql, warehouse):
    warehouse.execute("create table never (id integer)")
    table = {"query": "select 1 as id from pg_sleep(600)", "target_table": "never"}
    run = run_job(make_job(postgresql, tables=[table], stall_limit=2))
    assert (run.status, run.cause) == ("failed", "Stopped as stalled: no row moved for 2 seconds.")
    assert (rows_of(warehouse, "never"), subprocesses()) == ([], [])
    assert Run.objects.get(retry_of=run).status == "queued"


def test_a_hang_in_the_workers_own_query_is_broken_too(make_job, work_aside, wait_for, postgresql):
    postgresql.execute("create table a (id int)", "create table b (id int)")
    table = {"source_table": "a", "target_table": "b"}
    job = make_job(postgresql, postgresql, [table], add_new_columns=True)
    postgresql.execute("alter table a add column note text")
    with postgresql.connect() as blocker, blocker.transaction():
        blocker.execute("select from b")
        run = actions.queue_run(job, {}, Trigger.API)
        ended = work_aside()
        wait_for(lambda: postgresql.execute("select 1 from pg_locks where not granted"))
        actions.request_stop(run)
        assert [run.status for run in ended()] == ["stopped"]


@pytest.mark.parametrize(
    ("system", "sleep", "sleepers"),
    [
        ("postgresql", "pg_sleep", "pg_stat_activity where wait_event = 'PgSleep' and datname"),
        ("mariadb", "sleep", "information_schema.processlist where state = 'User sleep' and db"),
    ],
)
def test_stop_cancels_a_sql_steps_statement(
    request, make_job, work_aside, wait_for, system, sleep, sleepers
):
    database = request.getfixturevalue(system)
    database.execute("create table t (id int)")
    job = make_job(target=database, script=f"insert into t values (1); select {sleep}(601)")
    run = actions.queue_run(job, {}, Trigger.API)
    ended, ours = work_aside(), f"select 1 from {sleepers} = '{database.name}'"
    wait_for(lambda: database.execute(ours))
    actions.request_stop(run)
    assert [run.status for run in ended()] == ["stopped"]
    wait_for(lambda: not database.execute(ours))
    assert rows_of(database, "t") == []
    # MySQL's session is killed, and cannot confirm its rollback.
    assert run.tables.get().rows_written == (0 if system == "postgresql" else None)
