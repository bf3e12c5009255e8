"""A cursor together with a date in the filter."""

from datetime import UTC, datetime

import pytest

from runs import actions
from runs.models import Status
from tests.support.systems import insert
from tests.watermarks.support import ids, is_equal
from watermarks.models import LoadRecord, Watermark

ONE_DAY = {
    "equal": "day = '${date}'",
    "range": "day >= '${date}' and day < date '${date}' + 1",
}


def day(number):
    return datetime(2025, 1, number, tzinfo=UTC)


@pytest.fixture
def days(postgresql, settings, mode):
    """The stamps are in no order with the days."""
    settings.TIME_ZONE = "UTC"
    postgresql.execute(
        "create table src (id int primary key, day date, at timestamp)",
        f"create table dst (id int {'unique' * (mode == 'upsert')}, day date, at timestamp)",
    )
    hours = {1: (1, 11), 2: (1, 23), 3: (2, 10), 4: (2, 14), 5: (3, 9), 6: (3, 15)}
    rows = [(n, f"2025-01-0{d}", f"2025-01-01 {hour}:00") for n, (d, hour) in hours.items()]
    insert(postgresql, "src", rows)
    return postgresql


@pytest.mark.parametrize(
    ("mode", "form"), [("append", "equal"), ("append", "range"), ("upsert", "range")]
)
def test_each_day_gets_all_its_rows_once(days, make_sync, work, mode, form):
    sync = make_sync(days, days, "at", mode, where=ONE_DAY[form])
    for number in (2, 3):
        sync(scheduled_for=day(number))
    assert ids(days) == [3, 4, 5, 6]
    actions.backfill(sync.job, day(1), day(1), {})
    assert [run.rows_written for run in work()] == [2]
    insert(days, "src", [(7, "2025-01-03", "2025-01-01 16:00")])
    assert (sync(scheduled_for=day(3)).rows_written, is_equal(days)) == (1, True)
    assert sync(scheduled_for=day(3)).status == Status.UNCHANGED


@pytest.mark.parametrize("mode", ["append"])
@pytest.mark.parametrize("where", ["day >= '${date}'", "day = '${date}' or day > '${date}'"])
def test_a_date_that_slides_doubles_no_row(days, make_sync, work, where):
    sync = make_sync(days, days, "at", "append", where=where)
    assert [sync(scheduled_for=day(number)).rows_written for number in (2, 3)] == [4, 0]
    days.execute("alter table dst add primary key (id)")
    actions.backfill(sync.job, day(1), day(1), {})
    work()
    assert (is_equal(days), Watermark.objects.get().value) == (True, "2025-01-01 15:00:00")


@pytest.mark.parametrize("mode", ["append"])
def test_the_mark_that_all_days_shared_becomes_that_of_its_last_day(days, make_sync):
    sync = make_sync(days, days, "at", "append", where=ONE_DAY["equal"])
    sync(scheduled_for=day(2))
    Watermark.objects.update(source_table="src")
    LoadRecord.objects.update(created_at=day(2))
    insert(days, "src", [(7, "2025-01-02", "2025-01-01 16:00")])
    assert [sync(scheduled_for=day(number)).rows_written for number in (2, 3)] == [1, 2]
