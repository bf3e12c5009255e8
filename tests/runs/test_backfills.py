"""A backfill loads the times that have not been loaded."""

from datetime import UTC, datetime

import pytest

from runs.models import Period, Run
from tests.pages.forms import Form
from tests.support.systems import rows_of

pytestmark = pytest.mark.usefixtures("keyless_target")

DAILY = {"source_table": "orders", "mode": "append", "where": "date(updated_at) = '${date}'"}
WINDOW = DAILY | {"where": "updated_at >= '${start_time}' and updated_at < '${end_time}'"}
ONCE = [(1,), (2,), (3,)]


def day(number, hour=0):
    return datetime(2025, 1, number, hour, tzinfo=UTC)


@pytest.fixture
def backfill(api):
    def ask(job, first, last, **options):
        body = {"since": day(first), "until": day(last), **options}
        return api.post(f"/api/jobs/{job.pk}/backfill/", body).json()

    return ask


@pytest.mark.parametrize("how", ["backfill", "by hand", "parameter", "purged", "queued"])
def test_a_day_that_is_loaded_is_skipped(make_job, run_job, work, backfill, warehouse, how):
    job = make_job(tables=[DAILY])
    if how in ("by hand", "purged"):
        run_job(job, scheduled_for=day(2, 15))
    elif how == "parameter":
        run_job(job, {"date": "2025-01-02"})
    else:
        backfill(job, 2, 2)
    if how != "queued":
        work()
    if how == "purged":
        Run.objects.all().delete()
    answer = backfill(job, 1, 3)
    work()
    assert rows_of(warehouse, "orders", "id") == ONCE
    assert (len(answer["runs"]), answer["skipped"]) == (2, ["2025-01-02T00:00:00Z"])


def test_a_loaded_day_is_run_if_asked_for_or_with_other_parameters(make_stream, work, backfill):
    job = make_stream("${date} ${region}", parameters={"region": "east"})
    counts = []
    for options in ({}, {}, {"again": True}, {"parameters": {"region": "west"}}):
        backfill(job, 1, 1, **options)
        counts.append(len(work()))
    assert counts == [1, 0, 1, 1]


def test_only_the_tables_that_a_day_lacks_are_loaded(make_job, work, backfill, shop, warehouse):
    job = make_job(tables=[DAILY, DAILY | {"source_table": "late"}])
    backfill(job, 1, 1)
    work()
    shop.execute("create table late as select * from orders")
    backfill(job, 1, 3)
    work()
    assert rows_of(warehouse, "orders", "id") == rows_of(warehouse, "late", "id") == ONCE


def test_a_table_with_no_date_is_not_appended_once_for_each_day(
    make_job, run_job, work, backfill, warehouse
):
    warehouse.execute("create table whole (id integer, item text, updated_at timestamp)")
    whole = {"source_table": "orders", "target_table": "whole", "mode": "append"}
    job = make_job(tables=[DAILY, whole])
    run_job(job, scheduled_for=day(3))
    backfill(job, 1, 2)
    work()
    assert rows_of(warehouse, "orders", "id") == rows_of(warehouse, "whole", "id") == ONCE


def test_a_window_that_other_runs_have_covered_is_skipped(
    make_job, run_job, work, backfill, warehouse
):
    job = make_job(tables=[WINDOW], time_format="yyyy-MM-dd HH:mm:ss", first_start_time=day(2))
    for time in (day(2, 12), day(3, 12)):
        run_job(job, scheduled_for=time)
    backfill(job, 2, 4)
    assert [run.scheduled_for for run in work()] == [day(2)]
    assert rows_of(warehouse, "orders", "id") == ONCE
    assert Period.objects.count() == 2


def test_times_that_have_the_same_dates_are_one_load(make_stream, backfill):
    job = make_stream("${month}", variables={"month": {"format": "yyyyMM"}})
    assert len(backfill(job, 1, 31)["runs"]) == 1


def test_the_form_lists_the_days_in_the_jobs_zone_and_names_it(signed_in, make_job, run_job):
    job = make_job(tables=[DAILY], schedule={"cron": "0 2 * * *", "time_zone": "Asia/Shanghai"})
    run_job(job, scheduled_for=day(2))
    signed_in.cookies["syncdeck_zone"] = "America/New_York"
    form = Form(signed_in, f"/jobs/{job.pk}/backfill/", "backfill")
    assert "Times are in the job's zone, Asia/Shanghai." in form.text
    form.fill({"since": "2025-01-01T00:00", "until": "2025-01-02T12:00"})
    listed = (
        "2025-01-01 02:00:00 date=2025-01-01 Not loaded Will run"
        " 2025-01-02 02:00:00 date=2025-01-02 Loaded Skipped"
    )
    assert (listed in form.text, Run.objects.count()) == (True, 1)
    assert "2 of 2 will run" in form.fill({"again": "on"}).text
    form.send("queue", {"again": None})
    assert Run.objects.get(status="queued").scheduled_for == datetime(2024, 12, 31, 18, tzinfo=UTC)
