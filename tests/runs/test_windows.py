"""Dates and windows, which follow from a run's scheduled time."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from engine.errors import SyncError
from jobs.models import Schedule
from jobs.parameters.variables import Window, render
from jobs.spec import JobSpec, ScheduleSpec
from runs import actions
from runs.models import Run, Status, Trigger
from runs.scheduling.scheduler import fire_due
from runs.scheduling.windows import Windows, reset_window
from tests.support.dashboard import edit, log_of
from tests.support.systems import rows_of
from watermarks.models import Watermark

BETWEEN = "updated_at >= '${start_time}' and updated_at < '${end_time}'"
FORMAT = "yyyy-MM-dd HH:mm:ss"


def day(number, hour=0):
    return datetime(2025, 1, number, hour, tzinfo=UTC)


@pytest.fixture(autouse=True)
def in_utc(settings):
    settings.TIME_ZONE = "UTC"


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ({"value": "date"}, "2025-03-31"),
        ({"value": "date", "offset": "-1d", "format": "'dt='yyyyMMdd HH"}, "dt=20250330 00"),
        ({"value": "date", "offset": "-24h", "format": "dd HH"}, "29 23"),
        ({"value": "date", "offset": "-1M"}, "2025-02-28"),
        ({"value": "end_time"}, "1743372000"),
        ({"value": "start_time", "offset": "-5m", "format": "HH:mmXXX"}, "00:55+01:00"),
        ({"value": "end_id"}, "9"),
    ],
)
def test_a_variable_is_written_in_the_schedules_zone(variable, text):
    spec = JobSpec(schedule=ScheduleSpec("@daily", "Europe/Berlin"))
    # Midnight in Berlin, after a day of 23 hours.
    window = Window(day(1), datetime(2025, 3, 30, 22, tzinfo=UTC), 4, 9)
    assert render(spec, {"v": variable}, window) == {"v": text}


def test_a_raw_jobs_windows_follow_on_from_the_last_success(make_stream, run_job, engine):
    job = make_stream(
        "<${start_time}|${currentTime}>",
        engine=engine,
        time_format=FORMAT,
        first_start_time=day(1),
        variables={"currentTime": {"value": "end_time"}},
    )
    logs = [log_of(run_job(job, scheduled_for=day(number))) for number in (2, 4)]
    assert [re.search("^<(.*)>$", log, re.MULTILINE)[1] for log in logs] == [
        "2025-01-01 00:00:00|2025-01-02 00:00:00",
        "2025-01-02 00:00:00|2025-01-04 00:00:00",
    ]


def test_a_table_that_fails_misses_no_row_and_makes_no_other_repeat_one(
    make_job, run_job, shop, warehouse
):
    tables = [{"source_table": name, "where": BETWEEN} for name in ("orders", "late")]
    job = make_job(tables=tables, time_format=FORMAT)
    first = run_job(job, scheduled_for=day(2))
    assert (first.status, first.shown_parameters["end_time"]) == ("failed", "2025-01-02 00:00:00")
    shop.execute("create table late as select * from orders")
    assert run_job(job, scheduled_for=day(4)).status == "succeeded"
    # The old window has been covered since.
    retry = actions.retry_failed(first)
    assert run_job(job, scheduled_for=day(4)).status == "unchanged"
    assert Run.objects.get(pk=retry.pk).status == "unchanged"
    assert rows_of(warehouse, "orders") == rows_of(warehouse, "late") == rows_of(shop, "orders")


def test_an_id_window_takes_the_newest_row_and_survives_a_failed_query(
    make_job, run_job, shop, warehouse
):
    table = {"source_table": "orders", "where": "id > ${start_id} and id <= ${end_id}"}
    job = make_job(tables=[table], id_query="select max(id) from orders")
    assert run_job(job).rows_written == 3
    assert run_job(job).status == "unchanged"
    shop.execute("alter table orders rename to away")
    assert (run_job(job).status, Watermark.objects.get().last_id) == ("failed", 3)
    shop.execute("alter table away rename to orders", "insert into orders (id) values (10)")
    assert run_job(job).rows_written == 1
    assert rows_of(warehouse, "orders", "id") == [(1,), (2,), (3,), (10,)]
    edit(job, id_query="select item from orders where id = 1")
    assert "one whole number" in run_job(job).cause


def values(run):
    return Windows(run).table_values(None).values


def test_a_retry_after_midnight_is_for_the_scheduled_day(make_stream, end_next):
    make_stream("dt=${date}", schedule="59 23 * * *", retry_delay=0)
    Schedule.objects.update(next_at=day(1, 23) + timedelta(minutes=59))
    fire_due(day(2))
    end_next(Status.FAILED, transient=True)
    failed = end_next(Status.FAILED)
    by_hand = [actions.retry_failed(failed), actions.run_again(failed, Trigger.PAGE)]
    assert [values(run) for run in (failed, *by_hand)] == [{"date": "2025-01-01"}] * 3


def test_a_backfill_has_a_run_for_each_time_and_moves_no_mark(make_stream, work):
    job = make_stream("${start_time}-${end_time}", schedule="0 6 * * *", time_format="dd HH")
    actions.backfill(job, day(2, 6), day(3, 6), {})
    assert [(run.status, *run.shown_parameters.values()) for run in work()] == [
        ("succeeded", "01 06", "02 06"),
        ("succeeded", "02 06", "03 06"),
    ]
    assert not Watermark.objects.exists()


def test_a_backfill_lets_other_runs_pass_and_can_be_stopped_whole(make_stream, end_next):
    job = make_stream("${date}")
    assert len(actions.backfill(job, day(1), day(31), {})) == 31
    later = actions.queue_run(job, {}, Trigger.API)
    assert (end_next(), actions.stop_all(job), end_next()) == (later, 31, None)


def test_what_cannot_be_backfilled_is_refused(make_stream):
    with pytest.raises(SyncError, match="uses dates"):
        actions.backfill(make_stream(), day(1), day(2), {})
    job = make_stream("${date}", schedule="* * * * *")
    with pytest.raises(SyncError, match="at most 1000"):
        actions.backfill(job, day(1), day(2), {})
    with pytest.raises(SyncError, match="no time in this range"):
        actions.backfill(job, day(2), day(1), {})
    with pytest.raises(SyncError, match="has not come"):
        actions.queue_run(job, {}, Trigger.API, scheduled_for=timezone.now() + timedelta(1))


def test_a_window_that_is_given_or_reset_is_the_users(make_stream):
    job = make_stream("${start_time} ${end_time}")
    given = Windows(actions.queue_run(job, {"end_time": "5"}, Trigger.API)).table_values(None)
    assert (given.values, given.window) == ({"start_time": "0", "end_time": "5"}, None)
    reset_window(job, day(1))
    assert values(actions.queue_run(job, {}, Trigger.API))["start_time"] == "1735689600"


def test_a_parameter_takes_the_place_of_a_variable(make_stream):
    job = make_stream("${date}", parameters={"date": "mine"})
    assert values(actions.queue_run(job, {}, Trigger.API)) == {"date": "mine"}


def test_a_removed_tables_window_is_not_listed(make_job, run_job, api, signed_in):
    tables = [{"source_table": "orders", "target_table": name, "where": BETWEEN} for name in "ab"]
    job = make_job(tables=tables, time_format=FORMAT)
    run_job(job)
    kept = job.tables.first().pk
    edit(job, tables=[tables[0] | {"id": kept}])
    assert Watermark.objects.count() == 2
    assert [each["mapping"] for each in api.get(f"/api/jobs/{job.pk}/window/").json()] == [kept]
    assert len(signed_in.get(f"/jobs/{job.pk}/window/").context["marks"]) == 1


def test_a_table_has_a_watermark_for_its_cursor_and_one_for_its_window(make_job, run_job, api):
    table = {"source_table": "orders", "cursor": "id", "where": BETWEEN}
    job = make_job(tables=[table], time_format=FORMAT)
    run_job(job, scheduled_for=day(9))
    window, marks = (
        f"/api/jobs/{job.pk}/{end}/" for end in ("window", f"tables/{job.tables.get().pk}/marks")
    )
    assert [each["time"] for each in api.get(window).json()] == ["2025-01-09T00:00:00Z"]
    assert api.put(window, {}, format="json").json() == []
    assert [each["value"] for each in api.get(marks).json()] == ["3"]


@pytest.mark.parametrize(
    ("middle", "is_repeated"), [("do 1", True), ("create table t (n int)", False)]
)
def test_a_failed_step_repeats_its_window_only_if_it_was_undone(
    make_job, run_job, mariadb, middle, is_repeated
):
    mariadb.execute("create table log (since bigint)")
    script = f"insert into log values (${{start_time}}); {middle}; select * from later"
    job = make_job(target=mariadb, script=script)
    assert run_job(job).status == "failed"
    mariadb.execute("create table later (n int)", "drop table if exists t")
    assert (run_job(job).status == "succeeded") is is_repeated
    assert rows_of(mariadb, "log") == [(0,)]
