"""A status means what it says."""

from datetime import UTC, datetime

import pytest

from jobs.models import Job
from runs import actions
from runs.models import RejectedRow, Run, Status, TableRun, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish


def day(number):
    return datetime(2025, 1, number, tzinfo=UTC)


def status_of(job):
    return Job.objects.get(pk=job.pk).last_status


def queue(job, **options):
    return actions.queue_run(job, {}, Trigger.API, **options)


def test_a_stopped_rerun_leaves_a_job_failing(make_stream, end_next):
    job = make_stream()
    failed = queue(job)
    end_next(Status.FAILED, cause="It broke.")
    queue(job)
    end_next(Status.STOPPED)
    job.refresh_from_db()
    assert (job.last_status, job.last_cause, job.last_run_id) == ("failed", "It broke.", failed.pk)


def test_a_job_stops_failing_once_each_failed_table_has_been_run(make_job, run_job, shop):
    job = make_job(tables=["orders", "a", "b"])
    _orders, a, b = (table.id for table in job.spec.tables)
    assert run_job(job).status == "failed"
    shop.execute(*(f"create table {name} (id integer primary key)" for name in "ab"))
    run_job(job, only_tables=[a])
    assert status_of(job) == "failed"
    run_job(job, only_tables=[b])
    assert status_of(job) == "succeeded"


def test_a_failed_backfill_day_counts_until_it_is_loaded(make_stream, end_next, signed_in):
    job = make_stream("${date}")
    first, _second = actions.backfill(job, day(1), day(2), {})
    assert "2025-01-02 00:00:00" in signed_in.get("/runs/").text
    end_next(Status.FAILED), end_next()
    assert status_of(job) == "failed"
    actions.run_again(Run.objects.get(pk=first.pk), Trigger.PAGE)
    end_next()
    assert status_of(job) == "succeeded"


def test_the_run_list_shows_the_day_that_a_run_loaded(make_stream, run_job, signed_in):
    job = make_stream("${day}", variables={"day": {"offset": "-1d"}})
    run_job(job, scheduled_for=day(5))
    assert "day=2025-01-04" in signed_in.get("/runs/").text


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_stop_during_the_commit_says_that_the_rows_may_have_arrived(make_job, signed_in, mode):
    job = make_job(tables=[{"source_table": "orders", "mode": mode}])
    queue(job)
    run = claim("test")
    table = {"mapping": job.tables.get(), "name": "orders", "status": Status.RUNNING}
    TableRun.objects.create(run=run, committing=True, **table)
    actions.request_stop(run)
    assert "The target is committing." in signed_in.get(run.get_absolute_url()).text
    finish(run, Status.STOPPED)
    assert "may have arrived" in Run.objects.get().cause


def test_the_overview_counts_the_failing_jobs_that_it_does_not_list(make_stream, signed_in):
    for number in range(9):
        job = make_stream(schedule={"cron": "@daily", "paused": True})
        Job.objects.filter(pk=job.pk).update(last_status="failed", last_cause=f"Cause {number}")
    text = signed_in.get("/").text
    assert "3 more jobs fail from other causes" in text
    assert ("Every schedule is paused." in text, "No job has a schedule" in text) == (True, False)


@pytest.mark.parametrize("schedule", [None, {"cron": "@daily", "paused": True}])
def test_a_paused_job_does_not_run_after_its_parent(make_stream, end_next, signed_in, schedule):
    parent = make_stream()
    child = make_stream(after=[parent.name], schedule=schedule)

    def ran_after(action):
        page = signed_in.post(f"/jobs/{child.pk}/pause/", {"action": action}, follow=True)
        assert "after its parents" in page.text
        queue(parent)
        return [run.job for run in iter(end_next, None)]

    assert (ran_after("pause"), ran_after("resume")) == ([parent], [parent, child])
    # Its own schedule was not running before the pause.
    assert not Job.objects.exclude(schedule__next_at=None).exists()


def test_the_api_pauses_a_job_that_has_only_parents(make_stream, api):
    address = f"/api/jobs/{make_stream(after=[make_stream().name]).pk}/"
    assert api.post(f"{address}pause/").status_code == 204
    assert api.get(address).json()["after_paused"]
    assert not api.patch(address, {"after_paused": False}).json()["after_paused"]


def test_rejected_rows_name_their_file_and_are_paged(make_stream, signed_in):
    run = queue(make_stream())
    table = TableRun.objects.create(run=run, name="t", rows_rejected=60)
    RejectedRow.objects.bulk_create(
        RejectedRow(table=table, source=f"part-{n}.csv", reason="bad", values_json="[]")
        for n in range(60)
    )
    first = signed_in.get(run.get_absolute_url())
    assert "part-49.csv" in first.text
    assert "part-59.csv" in signed_in.get(first.context["page"].next).text
