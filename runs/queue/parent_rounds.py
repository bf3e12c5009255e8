"""Which runs of a job's parents belong together, where each has a schedule of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, pairwise

from engine.errors import SyncError
from jobs.dependencies import ancestors_of_each
from jobs.models import Dependency, Schedule
from jobs.timetable import Timetable

# Times that are closer than this are one night's, though midnight lies between them.
_NIGHT = timedelta(hours=6)
# Months and days differ in length, and a schedule is not slower for that.
_SAME_PACE = 1.5


@dataclass(frozen=True)
class _Success:
    """A parent's last success, among the times of the schedule that drives that parent."""

    link: Dependency
    timetable: Timetable
    ready_for: datetime
    # The last of those times up to it, which is what a run by hand stands for.
    time: datetime
    period: timedelta

    def time_in_round(self, newest: datetime) -> datetime:
        """The time of its schedule that goes with that time of another parent."""
        before = max(self.timetable.latest(newest) or self.time, self.time)
        after = next(self.timetable.after(before), before)
        # An older time must give way to a newer one that is just as near.
        return min(after, before, key=lambda time: self._distance(time, newest))

    def _distance(self, time: datetime, other: datetime) -> timedelta:
        span, zone = abs(time - other), self.timetable.zone
        is_one_day = time.astimezone(zone).date() == other.astimezone(zone).date()
        return span if is_one_day or span < _NIGHT else span + timedelta(days=1)


def pass_over_old_successes(families: Sequence[Sequence[Dependency]]) -> None:
    """Of each child's links, make those wait whose parent's success is of an earlier round."""
    ready = [link for links in families for link in links if link.ready_for]
    if not ready:
        return
    above = ancestors_of_each(link.parent_id for link in ready)
    running = Schedule.objects.filter(job__in=set(above).union(*above.values()), paused=False)
    schedules = {schedule.job_id: schedule for schedule in running}
    for links in families:
        successes = []
        for link in (each for each in links if each.ready_for):
            drivers = ({link.parent_id} | above[link.parent_id]) & schedules.keys()
            placed = filter(None, (_place(link, schedules[pk]) for pk in drivers))
            if success := max(placed, key=lambda each: each.time, default=None):
                successes.append(success)
        _await_round(successes)


def _await_round(successes: Sequence[_Success]) -> None:
    if len(successes) < 2:
        return
    # The slowest parents make the rounds. Any success of a quicker one will do.
    longest = max(each.period for each in successes)
    slowest = [each for each in successes if each.period * _SAME_PACE >= longest]
    newest = max(each.time for each in slowest)
    for each in slowest:
        # Only once in a round, or a parent that lags would never catch up with the others.
        is_older = each.ready_for < newest and not each.link.awaited_for
        if is_older and (time := each.time_in_round(newest)) > each.ready_for:
            each.link.awaited_for = time
            each.link.save(update_fields=["awaited_for"])


def _place(link: Dependency, schedule: Schedule) -> _Success | None:
    assert link.ready_for
    try:
        timetable = schedule.timetable
    except SyncError:
        # This machine lacks its time zone, which must not keep a run from ending.
        return None
    time, coming = (
        timetable.latest(link.ready_for),
        list(islice(timetable.after(link.ready_for), 8)),
    )
    if not (time and coming):
        return None
    period = min(later - earlier for earlier, later in pairwise([time, *coming]))
    return _Success(link, timetable, link.ready_for, time, period)
