from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.models import Job, Schedule
from runs.models import Run
from runs.queue.claims import claim
from runs.scheduling.scheduler import fire_due


def at(hour, minute=0):
    return datetime(2025, 1, 1, hour, minute, tzinfo=UTC)


@pytest.fixture
def hourly(make_stream):
    """A job whose next time is one o'clock."""

    def make(catch_up="once", **fields):
        job = make_stream(schedule={"cron": "@hourly", "catch_up": catch_up}, **fields)
        Schedule.objects.filter(job=job).update(next_at=at(1))
        return job

    return make


def history():
    runs = Run.objects.order_by("scheduled_for")
    return [(run.scheduled_for.hour, run.status) for run in runs]


def test_a_time_fires_when_it_comes_and_only_once(hourly):
    hourly()
    fire_due(at(0, 59))
    assert history() == []
    fire_due(at(1))
    fire_due(at(1))
    assert history() == [(1, "queued")]
    assert (Run.objects.get().trigger, Schedule.objects.get().next_at) == ("schedule", at(2))


def test_a_clock_that_is_set_back_fires_nothing_twice(hourly, end_next):
    hourly()
    fire_due(at(1))
    end_next()
    Schedule.objects.update(next_at=at(1))
    fire_due(at(1))
    assert history() == [(1, "succeeded")]


@pytest.mark.parametrize(("catch_up", "hours"), [("once", [3]), ("all", [1, 2, 3]), ("none", [])])
def test_after_downtime_a_job_catches_up_as_it_says(hourly, catch_up, hours):
    hourly(catch_up)
    fire_due(at(3, 30))
    assert history() == [(hour, "queued") for hour in hours]
    assert Schedule.objects.get().next_at == at(4)


def test_no_day_of_a_dated_job_is_dropped_by_downtime_or_a_busy_job(hourly):
    hourly(value="${date}")
    fire_due(at(3) + timedelta(days=2))
    fire_due(at(4) + timedelta(days=2))
    queued = Run.objects.filter(status="queued").order_by("pk")
    times = [run.scheduled_for for run in queued]
    assert times == [at(23), at(23) + timedelta(days=1), at(4) + timedelta(days=2)]


def test_a_year_of_missed_seconds_is_not_walked_through(make_stream):
    make_stream(schedule="* * * * * ?")
    Schedule.objects.update(next_at=at(1) - timedelta(days=365))
    fire_due(at(1))
    assert Run.objects.get().scheduled_for == at(1)


@pytest.mark.parametrize(
    ("overlap", "later", "stops_the_first"),
    [
        ("queue", ["skipped", "queued"], False),
        ("all", ["queued", "queued"], False),
        ("skip", ["skipped", "skipped"], False),
        ("replace", ["stopped", "queued"], True),
    ],
)
def test_times_that_come_while_the_job_runs(hourly, overlap, later, stops_the_first):
    hourly(overlap=overlap)
    fire_due(at(1))
    first = claim("test")
    fire_due(at(2))
    fire_due(at(3))
    assert history() == list(zip((1, 2, 3), ["running", *later], strict=True))
    assert Run.objects.get(pk=first.pk).stop_requested is stops_the_first


def test_a_schedule_that_cannot_be_read_holds_up_no_other(hourly):
    broken, sound = hourly(), hourly()
    Schedule.objects.filter(job=broken).update(time_zone="Mars/Olympus")
    fire_due(at(1))
    assert Run.objects.get().job == sound


def test_500_jobs_are_queued_in_a_few_queries(db):
    jobs = Job.objects.bulk_create(Job(name=str(number)) for number in range(500))
    Schedule.objects.bulk_create(
        Schedule(job=job, cron="* * * * *", time_zone="UTC", next_at=at(1)) for job in jobs
    )
    with CaptureQueriesContext(connection) as queries:
        fire_due(at(1))
    assert Run.objects.count() == 500
    assert sum("INSERT" not in query["sql"] for query in queries) < 8
