"""A run executes the version that it names, whatever has become of the job since."""

import pytest

from datasources.models import Datasource
from jobs.models import Schedule, TableMapping
from runs import actions
from runs.history.retention import purge
from runs.models import Run, Status, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish
from runs.scheduling.scheduler import fire_due
from tests.support import systems
from tests.support.dashboard import edit, log_of
from tests.support.systems import rows_of


def orders(where, **more):
    return [{"source_table": "orders", "mode": "replace", "where": where, **more}]


def queue(job, **given):
    return actions.queue_run(job, given, Trigger.API)


def test_a_job_edited_while_its_run_waits_runs_as_it_was(
    make_job, work, warehouse, signed_in, engine, postgresql
):
    postgresql.execute("create table orders as select generate_series(1, 3) as id")
    job = make_job(postgresql, postgresql, orders("id = 1", target_table="copy"), engine=engine)
    run = queue(job)
    edit(job, tables=orders("id > 1", target_table="copy"))

    def text_of(thing):
        return signed_in.get(thing.get_absolute_url()).text

    assert "1 run was queued before the last edit" in text_of(job)
    assert "This run is of version 1, and the job has been edited since." in text_of(run)
    [run] = work()
    assert (run.job_version, rows_of(postgresql, "copy")) == (1, [(1,)])
    assert "Run again uses the current version." in text_of(run)
    assert "before the last edit" not in text_of(job)

    actions.run_again(run, Trigger.PAGE)
    [again] = work()
    assert (again.job_version, rows_of(postgresql, "copy")) == (2, [(2,), (3,)])
    assert "edited since" not in text_of(again)


def test_a_job_that_becomes_another_kind_runs_as_the_kind_that_it_was(make_job, work, warehouse):
    job = make_job()
    queue(job)
    edit(job, source=None, tables=[], script="create table marker (n)")
    queue(job)
    assert [run.spec.kind for run in work()] == ["form", "script"]
    assert (len(rows_of(warehouse, "orders")), rows_of(warehouse, "marker")) == (3, [])


def test_a_removed_table_keeps_its_watermark_until_its_last_run_has_ended(
    make_job, run_job, work, shop, warehouse, keyless_target
):
    job = make_job(tables=[{"source_table": "orders", "cursor": "id"}])
    run_job(job)
    shop.execute("insert into orders (id) values (4)", "create table other (id integer)")
    queue(job)
    edit(job, tables=[{"source_table": "other"}])
    purge()
    assert [run.rows_written for run in work()] == [1]
    assert rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,), (4,)]
    purge()
    assert [str(each) for each in TableMapping.objects.all()] == ["other → other"]


@pytest.fixture
def elsewhere(make_datasource, file_root):
    (file_root / "elsewhere.db").touch()
    return make_datasource(systems.SqliteFile(file_root / "elsewhere.db"), "elsewhere")


def test_a_run_whose_datasource_was_deleted_says_so(make_job, work, elsewhere):
    job = make_job()
    queue(job)
    old = job.target
    edit(job, target="elsewhere")
    old.delete()
    [run] = work()
    assert run.cause == f"The datasource {old} has been deleted since this version was saved."


def test_a_run_counts_against_the_limit_of_the_datasource_that_it_uses(make_job, elsewhere):
    first, second = make_job(), make_job()
    Datasource.objects.filter(pk=first.target_id).update(max_runs=1)
    queue(first), queue(second)
    edit(first, target="elsewhere")
    assert (claim("a").job, claim("b")) == (first, None)


def test_a_retry_keeps_its_version_until_a_person_asks_for_it(make_stream, end_next):
    job = make_stream(retry_delay=1000)
    run = queue(job)
    claimed = claim("test")
    edit(job, timeout=5)
    finish(claimed, Status.FAILED, transient=True)
    assert Run.objects.get(retry_of=run).job_version == 1
    retry = actions.run_again(Run.objects.get(pk=run.pk), Trigger.PAGE)
    assert (retry.retry_of_id, end_next().spec.timeout) == (run.pk, 5)


def test_a_waiting_run_that_stands_for_a_later_time_takes_its_version(make_stream):
    job = make_stream(schedule="* * * * *")
    for timeout in (5, 6):
        edit(job, timeout=timeout)
        fire_due(Schedule.objects.get().next_at)
    assert Run.objects.get(status=Status.QUEUED).spec.timeout == 6


@pytest.mark.parametrize("ask", [lambda run: actions.run_again(run, "api"), actions.retry_failed])
def test_only_the_values_given_for_a_run_are_used_again(make_stream, end_next, work, ask):
    job = make_stream("<${given}|${other}>", parameters={"given": "a", "other": "wrong"})
    run = queue(job, given="b", other="wrong")
    end_next(Status.FAILED)
    edit(job, parameters={"given": "a", "other": "right"})
    ask(Run.objects.get(pk=run.pk))
    assert "<b|right>" in log_of(work()[0])


def test_the_columns_that_a_run_maps_are_one_new_version(make_job, run_job, shop):
    shop.execute("create table people (id integer primary key, name text)")
    tables = [
        {"source_table": name, "mode": "upsert", "columns": [{"source": "id"}]}
        for name in ("orders", "people")
    ]
    job = make_job(tables=tables, add_new_columns=True)
    run_job(job), run_job(job)
    mapped = [[column.source for column in table.columns] for table in job.spec.tables]
    assert (job.version, mapped) == (2, [["id", "item", "updated_at"], ["id", "name"]])
