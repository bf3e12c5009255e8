"""Which run starts when, and what it says while it waits."""

from datetime import timedelta

import pytest
from django.utils import timezone

from datasources.models import Datasource
from engine.errors import SyncError
from jobs.models import Job
from runs import actions
from runs.models import Run, Status, TableRun, Tally, Trigger, Worker
from runs.queue.claims import claim
from runs.queue.completion import finish, give_up_on_silent_runs
from runs.queue.wait_reasons import waiting_for
from tests.support.dashboard import edit


def queue(job, **options):
    return actions.queue_run(job, {}, Trigger.API, **options)


def reason(run):
    return waiting_for([run])[run.pk]


def names(runs):
    return [run.job.name for run in runs]


def test_one_job_never_runs_twice_at_once_and_keeps_its_order(make_stream):
    job = make_stream()
    first, second = queue(job), queue(job)
    assert (claim("a"), claim("b")) == (first, None)
    assert reason(second) == f"Waiting for run {first.pk} of this job to end."
    finish(first, Status.SUCCEEDED)
    assert claim("b") == second


def test_a_stampede_queues_behind_the_datasources_limit(make_job, make_stream):
    Worker.objects.create(name="a", groups=["default"], slots=9)
    runs = [queue(make_job()) for _ in range(3)] + [queue(make_stream())]
    Datasource.objects.filter(pk=runs[0].job.source_id).update(max_runs=2)
    assert list(iter(lambda: claim("a"), None)) == [runs[0], runs[1], runs[3]]
    assert f"{runs[2].job.source}, which has reached its limit of runs (2)" in reason(runs[2])
    finish(runs[0], Status.SUCCEEDED)
    assert reason(runs[2]) == "Waiting for a free worker."
    assert claim("a") == runs[2]


def test_a_pinned_job_waits_for_its_group(make_stream):
    run = queue(make_stream(worker_group="hadoop"))
    assert claim("a") is None
    assert "group hadoop: none is running" in reason(run)
    assert claim("b", ["hadoop"]) == run


def test_a_worker_without_datax_leaves_its_runs_to_one_of_the_group_that_has_it(make_stream):
    able = Worker.objects.create(name="a", groups=["default"], engines=["builtin", "datax"])
    first, second = (queue(make_stream(engine="datax")) for _ in range(2))
    builtin = queue(make_stream(engine="builtin"))
    assert [claim("b", has_datax=False) for _ in range(2)] == [builtin, None]
    assert claim("a") == first
    able.delete()
    assert claim("b", has_datax=False) == second


def test_a_queued_run_is_stopped_at_once_and_an_ended_one_cannot_be(make_stream):
    job = make_stream()
    run = queue(job)
    with pytest.raises(SyncError, match="stop it first"):
        actions.delete_job(job)
    actions.request_stop(run)
    assert (Run.objects.get().status, claim("a")) == ("stopped", None)
    with pytest.raises(SyncError, match="already ended"):
        actions.request_stop(run)
    actions.delete_job(job)
    assert not Run.objects.exists()


def test_a_fault_that_may_pass_is_retried_ever_later_and_then_no_more(make_stream, end_next):
    job = make_stream(retry_delay=10)
    first, delays = queue(job), []
    while run := end_next(Status.FAILED, transient=True):
        if retry := Run.objects.filter(retry_of=run).first():
            assert (claim("a"), retry.scheduled_for) == (None, first.scheduled_for)
            assert "before the next try" in reason(retry)
            delays.append((retry.not_before - run.finished_at).seconds)
            Run.objects.update(not_before=None)
    assert delays == [10, 20, 40]


@pytest.mark.parametrize(
    ("fields", "facts"),
    [
        ({}, {"transient": False}),
        ({"retries": 0}, {"transient": True}),
        ({}, {"transient": True, "stop_requested": True}),
    ],
)
def test_what_is_not_retried(make_stream, end_next, fields, facts):
    queue(make_stream(**fields))
    end_next(Status.FAILED, **facts)
    assert Run.objects.count() == 1


def test_a_run_by_hand_does_not_sit_out_a_back_off(make_stream, end_next):
    job = make_stream(retry_delay=3600)
    queue(job)
    end_next(Status.FAILED, transient=True)
    by_hand = queue(job)
    assert (by_hand.attempt, end_next(), end_next()) == (2, by_hand, None)


def fall_silent():
    Run.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    give_up_on_silent_runs()


def test_a_silent_run_is_lost_and_only_its_unfinished_tables_are_retried(make_job):
    job = make_job(tables=["a", "b", "c"])
    queue(job)
    run, mappings = claim("gone"), list(job.tables.all())
    for mapping, status in zip(mappings, ("succeeded", "running", "queued"), strict=True):
        TableRun.objects.create(run=run, mapping=mapping, status=status)
    give_up_on_silent_runs()
    assert Run.objects.get().status == "running"
    fall_silent()
    lost, retry = Run.objects.order_by("pk")
    assert (lost.status, lost.rows_written) == ("lost", 0)
    assert lost.cause == "The worker gone stopped answering."
    assert retry.only_tables == [mappings[1].pk, mappings[2].pk]
    assert not finish(run, Status.SUCCEEDED)


@pytest.mark.parametrize(
    ("table", "fields", "committing", "is_retried"),
    [
        ({"mode": "append"}, {}, False, True),
        ({"mode": "append"}, {}, True, False),
        ({"mode": "append"}, {"retries": 1}, True, False),
        ({"mode": "append"}, {"retries": 1, "direct_writes": True}, False, True),
        ({"mode": "append"}, {"direct_writes": True}, False, False),
        ({"mode": "append", "cursor": "id"}, {}, True, True),
        ({"mode": "upsert"}, {"direct_writes": True}, True, True),
        (None, {"engine": "builtin"}, False, True),
        (None, {"engine": "builtin"}, True, False),
        (None, {"engine": "datax"}, False, False),
    ],
)
def test_a_lost_table_is_retried_only_if_no_row_can_double(
    make_job, make_stream, table, fields, committing, is_retried
):
    tables = table and [{"source_table": "orders", **table}]
    job = make_job(tables=tables, **fields) if table else make_stream(**fields)
    queue(job)
    facts = {"mapping": job.tables.first(), "status": "running", "committing": committing}
    TableRun.objects.create(run=claim("gone"), **facts)
    fall_silent()
    lost = Run.objects.get(status="lost")
    assert Run.objects.filter(retry_of=lost).exists() is is_retried
    assert ("may have arrived" in lost.cause) is not is_retried
    assert (lost.rows_written == 0) is (job.spec.is_all_or_nothing and not committing)


def test_a_silent_run_that_had_done_everything_is_not_repeated(make_stream):
    queue(make_stream())
    TableRun.objects.create(run=claim("gone"), status="succeeded")
    fall_silent()
    assert Run.objects.get().status == "succeeded"


def test_a_jobs_state_and_the_hours_tally_follow_its_runs(make_stream, end_next):
    job = make_stream(freshness=60)
    for status in (Status.SUCCEEDED, Status.UNCHANGED, Status.FAILED):
        queue(job)
        last = end_next(status, rows_written=int(status == Status.SUCCEEDED), cause=status.label)
    job = Job.objects.get()
    assert (job.last_run_id, job.last_status, job.last_cause) == (last.pk, "failed", "Failed")
    assert job.last_success_at == Run.objects.get(quiet=True).finished_at
    assert job.stale_at == job.last_success_at + timedelta(seconds=60)
    figures = Tally.objects.values_list("succeeded", "unchanged", "failed", "rows_written")
    assert [sum(each) for each in zip(*figures, strict=True)] == [1, 1, 1, 1]


@pytest.fixture
def diamond(make_stream):
    """d follows b and c, which follow a. Gives a."""
    shape = {"a": "", "b": "a", "c": "a", "d": "bc"}
    jobs = {name: make_stream(name=name, after=list(after)) for name, after in shape.items()}
    return jobs["a"]


@pytest.mark.parametrize("status", [Status.SUCCEEDED, Status.UNCHANGED])
def test_the_foot_of_a_diamond_runs_once_after_both_arms(diamond, end_next, status):
    for _ in range(2):
        first = queue(diamond)
        runs = list(iter(lambda: end_next(status), None))
        assert names(runs) == ["a", "b", "c", "d"]
        assert {run.scheduled_for for run in runs} == {first.scheduled_for}


def test_an_arms_old_success_does_not_let_the_foot_run_early(diamond, end_next):
    queue(diamond)
    assert names([end_next(), end_next(), end_next(Status.FAILED)]) == ["a", "b", "c"]
    assert end_next() is None
    queue(diamond)
    end_next()
    slow_arm = claim("a")
    assert (names([slow_arm, end_next()]), end_next()) == (["b", "c"], None)
    finish(slow_arm, Status.SUCCEEDED)
    assert (names([end_next()]), end_next()) == (["d"], None)


def test_children_follow_a_retry_that_succeeds(diamond, end_next):
    edit(diamond, retry_delay=0)
    queue(diamond)
    end_next(Status.FAILED, transient=True)
    assert names(iter(end_next, None)) == ["a", "b", "c", "d"]


def test_some_of_a_jobs_tables_do_not_stand_for_it(make_job, make_stream, end_next):
    job = make_job(tables=["a", "b"])
    make_stream(after=[job.name])
    queue(job, only_tables=[job.tables.first().pk])
    assert names(iter(end_next, None)) == [job.name]
    assert Job.objects.get(pk=job.pk).last_success_at is None
    with pytest.raises(SyncError, match="has no table 999"):
        queue(job, only_tables=[999])
    with pytest.raises(SyncError, match="has a cursor"):
        queue(job, only_tables=[job.tables.first().pk], cursor_range={"after": "1"})
