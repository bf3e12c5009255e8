"""Turns the times of schedules into runs. Any number of schedulers fire each time once."""

import logging
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache
from itertools import groupby, islice

from django.db.models import Min
from django.utils import timezone

from engine.errors import SyncError
from jobs.choices import CatchUp, Overlap
from jobs.models import Job, Schedule
from jobs.timetable import Timetable
from jobs.verification import next_comparison
from runs.models import Trigger
from runs.queue.comparisons import queue_scheduled
from runs.queue.dates import Dates
from runs.queue.lock import queue_lock
from runs.queue.triggers import automatic_run, queue_all

logger = logging.getLogger(__name__)

# A time that is older than this when it is found counts as missed.
_LATE = timedelta(minutes=1)
_MOST_AT_ONCE = 100
_MOST_LOOKED_AT = 2000
_NEEDED = (
    *("cron", "time_zone", "catch_up", "next_at"),
    *("job__overlap", "job__engine", "job__worker_group"),
    *("job__version", "job__source", "job__target"),
)


def next_due() -> datetime | None:
    loads = Schedule.objects.aggregate(due=Min("next_at"))["due"]
    comparisons = Job.objects.aggregate(due=Min("verify_at"))["due"]
    return min(filter(None, (loads, comparisons)), default=None)


def fire_due(now: datetime | None = None) -> None:
    now = now or timezone.now()
    # Most schedules share their rule and their time with others.
    owed = cache(_owed)
    with queue_lock():
        due = Schedule.objects.filter(next_at__lte=now)
        rows = due.select_related("job").only(*_NEEDED).select_for_update(of=["self"])
        wanted, moves = [], defaultdict(list)
        for schedule in rows.order_by("job"):
            assert schedule.next_at
            try:
                times, next_at = owed(schedule.timetable, schedule.catch_up, schedule.next_at, now)
                if schedule.catch_up == CatchUp.ONCE and times != [schedule.next_at]:
                    times, next_at = _owed_by_dates(schedule, now) or (times, next_at)
            except SyncError as error:
                # As when this machine lacks its time zone. It must not hold up the rest.
                logger.error("The schedule of %s is put off: %s", schedule.job, error)
                times, next_at = [], now + _LATE
            moves[next_at].append(schedule.pk)
            overlap = schedule.job.overlap
            if len(times) > 1 or (schedule.catch_up == CatchUp.ALL and overlap == Overlap.QUEUE):
                overlap = Overlap.ALL
            wanted += [(automatic_run(schedule.job, Trigger.SCHEDULE, at), overlap) for at in times]
        for next_at, ids in moves.items():
            due.filter(pk__in=ids).update(next_at=next_at)
        queue_all(wanted)
        _fire_comparisons(now)


def _fire_comparisons(now: datetime) -> None:
    """However many times were missed, one comparison stands for them."""
    for job in Job.objects.filter(verify_at__lte=now).select_related("schedule").order_by("pk"):
        tick = Job.objects.filter(pk=job.pk, verify_at=job.verify_at)
        try:
            if tick.update(verify_at=next_comparison(job.spec, now)):
                queue_scheduled(job)
        except SyncError as error:
            logger.error("The comparison of %s is put off: %s", job, error)
            tick.update(verify_at=now + _LATE)


def _owed(
    timetable: Timetable, catch_up: str, first: datetime, now: datetime
) -> tuple[list[datetime], datetime | None]:
    """The times to run for, and the first time after those."""
    if catch_up == CatchUp.ALL:
        times = list(islice(timetable.between(first, now), _MOST_AT_ONCE))
        return times, next(timetable.after(times[-1] if times else now), None)
    latest = max(timetable.latest(now) or first, first)
    wanted = catch_up == CatchUp.ONCE or now - latest <= _LATE
    return [latest] if wanted else [], next(timetable.after(now), None)


def _owed_by_dates(
    schedule: Schedule, now: datetime
) -> tuple[list[datetime], datetime | None] | None:
    """The last missed time of each of the job's dates, if it has any: no later run loads those."""
    assert schedule.next_at
    dates, timetable = Dates(schedule.job.spec), schedule.timetable
    missed = islice(timetable.between(schedule.next_at, now), _MOST_LOOKED_AT)
    times = [max(same) for _dates, same in groupby(missed, dates.at)] if dates.variables else []
    return (times, next(timetable.after(times[-1]), None)) if times else None
