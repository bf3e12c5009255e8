"""A comparison is queued like any run, also by its schedule, and never counts as a load."""

from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from alerts.models import Incident
from jobs import pauses
from jobs.clones import clone
from jobs.models import Job
from runs import actions
from runs.history.retention import purge
from runs.models import Difference, Run, Status, Tally, Trigger
from runs.queue.claims import claim
from runs.queue.completion import finish
from runs.scheduling.scheduler import fire_due, next_due
from tests.pages.forms import Form, text_of
from tests.support.dashboard import edit
from tests.support.people import client_of, member

MIRROR = {"source_table": "orders", "mode": "mirror"}


def tick(job):
    job.refresh_from_db()
    for _scheduler in range(2):
        fire_due(job.verify_at)


def open_incidents():
    return list(Incident.objects.filter(closed_at=None).values_list("kind", flat=True))


@pytest.mark.parametrize("status", [Status.SUCCEEDED, Status.FAILED])
def test_its_end_changes_nothing_that_a_load_would(make_job, end_next, status):
    job = make_job(freshness=60)
    make_job(after=[job.name], tables=[MIRROR | {"target_table": "other"}])
    actions.queue_run(job, {}, Trigger.API)
    end_next(Status.FAILED, cause="broken")
    before = list(Job.objects.values()), list(Tally.objects.values()), open_incidents()
    actions.queue_comparison(job, Trigger.API)
    end_next(status, transient=True)
    assert (list(Job.objects.values()), list(Tally.objects.values()), open_incidents()) == before
    assert Run.objects.count() == 2


def test_it_stands_for_no_load_in_the_queue(make_job, end_next):
    job = make_job(tables=[{"source_table": "orders"}], schedule="@daily", overlap="skip")
    load = actions.queue_run(job, {}, Trigger.API)
    comparison = actions.queue_comparison(job, Trigger.API)
    assert actions.queue_comparison(job, Trigger.PAGE) == comparison
    retry = end_next(Status.FAILED, transient=True).next_try
    assert (retry.is_load, retry.retry_of) == (True, load)
    # It neither waits out the retry's back-off, nor ends it.
    assert claim("test") == comparison
    assert Run.objects.get(pk=retry.pk).not_before
    actions.request_stop(retry)
    fire_due(job.schedule.next_at)
    assert Run.objects.get(trigger=Trigger.SCHEDULE).status == "queued"
    assert actions.run_again(load, Trigger.API).is_load


def test_one_that_a_shutdown_cuts_short_is_queued_again(make_job):
    actions.queue_comparison(make_job(), Trigger.API, repair=True)
    finish(run := claim("test"), Status.STOPPED, requeue=True)
    assert (run.next_try.purpose, run.next_try.whole) == ("repair", False)


@pytest.mark.parametrize("schedule", [None, {"cron": "@yearly", "time_zone": "Asia/Tokyo"}])
def test_each_time_fires_once_unless_the_job_is_paused(make_job, end_next, schedule):
    job = make_job(verify="0 4 * * *", schedule=schedule)
    assert job.verify_at.hour == (19 if schedule else 4)
    assert next_due() == job.verify_at
    tick(job)
    tick(job)
    assert [run.trigger for run in Run.objects.all()] == ["verify"]
    end_next()
    assert pauses.switch(Job.objects.all(), paused=True) == pauses.Switched(1, 0)
    tick(job)
    pauses.switch(Job.objects.all(), paused=False)
    tick(job)
    assert Run.objects.count() == 2
    assert clone(job).is_paused
    assert edit(job, verify="").verify_at is None


def test_verify_takes_a_cron_expression_and_tables(make_job, make_stream, signed_in):
    for make, cron in ((make_job, "at four"), (make_stream, "@daily")):
        with pytest.raises(ValidationError, match="verify"):
            make(verify=cron)
    Form(signed_in, f"/jobs/{make_job().pk}/edit/").save({"verify": "@hourly"})
    assert Job.objects.get().spec.verify == "@hourly"


def test_a_scheduled_comparison_alerts_until_the_job_is_equal(make_job, run_job, work, shop):
    job = make_job(tables=[MIRROR], verify="@daily")
    tick(job)
    work()
    assert "orders → orders: 3 missing" in Incident.objects.get().cause
    run_job(job)
    assert open_incidents() == ["different"]
    shop.execute("alter table orders rename to gone")
    tick(job)
    work()
    assert open_incidents() == ["different", "unverified"]
    shop.execute("alter table gone rename to orders", "delete from orders where id = 1")
    actions.queue_comparison(job, Trigger.PAGE, repair=True)
    work()
    assert open_incidents() == []


def test_verified_holds_only_for_what_was_compared(make_job, run_job, work, signed_in):
    def is_verified():
        return "Verified equal at 20" in text_of(signed_in.get(job.get_absolute_url()))

    run_job(job := make_job(tables=[MIRROR]))
    assert not is_verified()
    signed_in.post(f"/jobs/{job.pk}/compare/")
    work()
    edit(job, description="the same tables", channels=2)
    assert is_verified()
    for tables in ([MIRROR | {"where": "id > 1"}], [MIRROR, MIRROR | {"target_table": "more"}]):
        edit(job, tables=tables)
        assert not is_verified()


def test_the_page_shows_the_rows_to_those_who_may_see_them(
    make_job, run_job, work, api, shop, warehouse, settings
):
    shop.execute("insert into orders (id, item) values (4, '=1+1')")
    run_job(job := make_job(tables=[MIRROR]))
    warehouse.execute(
        "update orders set item = 'kettle ' where id = 1",
        "update orders set item = '' where id = 3",
        "delete from orders where id = 4",
    )
    api.post(f"/api/jobs/{job.pk}/compare/", {}, format="json")
    (run,) = work()
    page, viewer = run.get_absolute_url(), client_of(member("viewer"))
    html = api.get(page).text
    assert '<mark>kettle<span class="sign">·</span></mark>' in html
    assert html.count('<mark><span class="pill tone-plain">') == 2
    assert "kettle" not in api.get(f"{page}?kind=missing").text
    assert "kettle" not in viewer.get(page).text + viewer.get(f"/api{page}").text
    assert len(api.get(f"/api{page}differences/").data["results"]) == 3
    lines = api.get(f"{page}tables/{run.tables.get().pk}/differences/").getvalue().decode()
    assert "missing,source,,4,'=1+1,\\N" in lines
    assert "1 table differed" in text_of(api.get(job.get_absolute_url()))
    api.post(f"{page}repair/")
    assert [each.verdict for each in work()] == ["repaired"]
    Run.objects.update(queued_at=timezone.now() - timedelta(days=settings.RETENTION_DAYS + 1))
    purge()
    assert not Difference.objects.exists()


def test_a_comparison_can_be_stopped(make_job, run_job, work_aside, wait_for):
    run_job(job := make_job(tables=[MIRROR]))
    run = actions.queue_comparison(edit(job, rows_per_second=1), Trigger.API)
    join = work_aside()
    wait_for(lambda: run.tables.exclude(job_json="").exists())
    actions.request_stop(run)
    assert [(each.status, each.verdict, each.rows_written) for each in join()] == [
        ("stopped", "", 0)
    ]
    assert job.tables.get().verdict == ""
