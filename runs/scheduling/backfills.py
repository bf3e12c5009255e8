"""Which times of a range a backfill runs for: those that have not been loaded yet."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, pairwise

from django.db.models import Q, TextChoices
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from engine.errors import SyncError
from jobs.models import Job
from jobs.parameters.values import masked_values
from jobs.parameters.variables import EPOCH, IDS, values_of, zone_of
from jobs.timetable import Timetable, timetable
from runs.models import ACTIVE, Period, Purpose, Run
from runs.queue.table_loads import Loads, TableId
from runs.scheduling.periods import Periods

MAX_BACKFILL = 1000
# A run at any time of a month may have loaded that month.
_MARGIN = timedelta(days=32)


class State(TextChoices):
    NEW = "new", gettext_lazy("Not loaded")
    PARTLY = "partly", gettext_lazy("Partly loaded")
    LOADED = "loaded", gettext_lazy("Loaded")
    QUEUED = "queued", gettext_lazy("Another run loads it")


@dataclass(frozen=True)
class BackfillTime:
    start: datetime
    end: datetime
    state: State
    # The variables that follow from the time, which may name another day than its own.
    dates: dict[str, str]
    # As a run has them. None if no run is needed.
    only_tables: list[int] | None


def plan_backfill(
    job: Job, since: datetime, until: datetime, parameters: Mapping[str, str], *, again: bool
) -> list[BackfillTime]:
    """For each time of the job's schedule in that range, or for each midnight.

    `again` also asks for what has been loaded, though never for what is queued.
    """
    periods = Periods(job, job.spec)
    loads = periods.loads
    used = {
        table: values_of({name: each[name] for name in each.keys() - parameters.keys()})
        for table, each in loads.variables.items()
    }
    dated = [table for table in used if used[table]]
    if not dated or any(values & IDS for values in used.values()):
        message = _("Only a job that uses dates or time windows, and no ids, can be backfilled.")
        raise SyncError(message)
    sample = Run(window_start=since)
    # Such a table would get the same rows once for each time.
    undated_appends = {each for each in used if not used[each] and loads.appends(each, sample)}
    times = backfill_times(job, since, until)
    times.insert(0, _timetable(job).latest(times[0] - timedelta(seconds=1)) or EPOCH)
    near = Q(until__gt=times[0] - _MARGIN) & (Q(until__lt=times[-1] + _MARGIN) | ~Q(since=None))
    loaded = _Coverage(loads, parameters, job.periods.filter(near | Q(until=None)))
    active = job.runs.filter(purpose=Purpose.LOAD, status__in=ACTIVE)
    coming = (periods.period_of(run, table) for run in active for table in loads.tables_of(run))
    queued, plan = _Coverage(loads, parameters, filter(None, coming)), []
    for start, end in pairwise(times):
        states = {table: loaded.state(table, start, end) for table in dated}
        states |= {
            each: State.QUEUED for each in dated if queued.state(each, start, end) != State.NEW
        }
        wanted = (State.NEW, State.PARTLY, State.LOADED) if again else (State.NEW,)
        done = {table for table in dated if states[table] not in wanted}
        skipped = done | undated_appends
        left = sorted(filter(None, loads.tables - skipped)) if skipped else []
        for table in set(dated) - done:
            # The next time may have the same dates, as each day of a month has.
            queued.note_dates(table, start, end)
        state = _overall(set(states.values()))
        dates = {
            name: text
            for table in dated
            for name, text in loads.dates(table, start, end).items()
            if name not in parameters
        }
        only_tables = None if len(done) == len(dated) else left
        plan.append(BackfillTime(start, end, state, dates, only_tables))
    return plan


def refuse_future(moment: datetime) -> None:
    # The window would move past rows that are yet to come.
    if moment > timezone.now():
        raise SyncError(_("A run cannot be for a time that has not come."))


def backfill_times(job: Job, since: datetime, until: datetime) -> list[datetime]:
    refuse_future(since)
    times = list(
        islice(_timetable(job).between(since, min(until, timezone.now())), MAX_BACKFILL + 1)
    )
    if not times:
        raise SyncError(_("The job's schedule has no time in this range."))
    if len(times) > MAX_BACKFILL:
        message = _("A backfill has at most %(most)d runs: choose a shorter range.")
        raise SyncError(message % {"most": MAX_BACKFILL})
    return times


def _timetable(job: Job) -> Timetable:
    schedule = getattr(job, "schedule", None)
    return schedule.timetable if schedule else timetable("@daily", zone_of(job.spec))


def _overall(states: set[State]) -> State:
    if State.QUEUED in states:
        return State.QUEUED
    return State.PARTLY if len(states) > 1 else next(iter(states))


class _Coverage:
    """Those of some periods that were run with the backfill's parameters."""

    def __init__(
        self, loads: Loads, parameters: Mapping[str, str], found: Iterable[Period]
    ) -> None:
        self._loads, self._given = loads, masked_values(loads.spec, parameters)
        self._windows: dict[TableId, list[tuple[datetime, datetime]]] = defaultdict(list)
        # For each table, times and dates: the times still tell once an edit has changed the dates.
        self._seen: dict[TableId, set[object]] = defaultdict(set)
        for period in found:
            table, values = period.mapping_id, period.values
            if any(values.get(name, text) != text for name, text in self._given.items()):
                continue
            if period.since and period.until:
                self._windows[table].append((period.since, period.until))
            else:
                self._seen[table] |= {period.until, self._dates(table, values)}

    def state(self, table: TableId, start: datetime, end: datetime) -> State:
        if self._seen[table] & {end, self._dates_at(table, start, end)}:
            return State.LOADED
        parts = sorted(each for each in self._windows[table] if each[0] < end and each[1] > start)
        for since, until in parts:
            start = max(start, until) if since <= start else start
        return State.LOADED if start >= end else State.PARTLY if parts else State.NEW

    def note_dates(self, table: TableId, start: datetime, end: datetime) -> None:
        self._seen[table].add(self._dates_at(table, start, end))

    def _dates_at(self, table: TableId, start: datetime, end: datetime) -> tuple[str | None, ...]:
        return self._dates(table, self._loads.dates(table, start, end) | self._given)

    def _dates(self, table: TableId, values: Mapping[str, str]) -> tuple[str | None, ...]:
        return tuple(map(values.get, self._loads.variables.get(table, ())))
