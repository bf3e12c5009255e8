"""The values of `${start_time}` and its kin in a run, and the watermarks that they follow."""

from collections.abc import Callable, Mapping
from copy import copy
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from engine.errors import SyncError
from engine.messages import gettext as _
from jobs.models import Job
from jobs.parameters.values import text_of
from jobs.parameters.variables import IDS, Value, Window, render, values_of, variables_in
from jobs.spec import TableSpec
from runs.models import Run, Status
from runs.queue.lock import queue_lock
from runs.scheduling.periods import Periods
from teams import audit
from teams.models import Verb
from watermarks import windows
from watermarks.models import Watermark
from watermarks.state import WindowState


class TableValues(NamedTuple):
    """What one table is run with."""

    values: Mapping[str, str]
    # None if they move no watermark.
    window: windows.NextWindow | None = None


class Windows:
    """Each table has its own watermark, so that one table's failure repeats no other's rows."""

    def __init__(self, run: Run) -> None:
        self._run, self._spec, self._began_at = run, run.spec, timezone.now().timestamp()
        self.parameters = run.spec.parameters | run.parameters

    def recover(self, mapping: TableSpec | None, may_double: Callable[[], bool]) -> None:
        """Account for a load that was cut short, or raise if only the user can."""
        run, key = self._run, mapping.id if mapping else None
        watermark = self._watermarks.get(key)
        if watermark and vars(watermark)["needs_recovery"] and self.table_values(mapping).window:
            periods = Periods(run.job, self._spec)
            windows.recover_window(
                watermark, self._spec, may_double, lambda end: periods.record(run, key, end.time)
            )

    def table_values(self, mapping: TableSpec | None) -> TableValues:
        run, spec, key = self._run, self._spec, mapping.id if mapping else None
        automatic = variables_in(spec, text_of(spec, [mapping] if mapping else []))
        variables = {name: each for name, each in automatic.items() if name not in self.parameters}
        if not (used := values_of(variables)):
            return TableValues(self.parameters)
        # A copy, so that the table's values stay as they were once its watermark has moved.
        watermark = copy(self._watermarks.get(key)) or windows.new_watermark(run.job, key)
        state = watermark.window
        start, start_id = state.start(spec)
        start = run.window_start or start
        highest = self._highest_id if used & IDS else None
        end_id = start_id if highest is None else max(highest, start_id)
        # Whole seconds, so that the next window starts at the very text at which this one ends.
        end = run.scheduled_for.replace(microsecond=0)
        window = Window(start, end, start_id, end_id)

        def values_for(window: Window) -> dict[str, str]:
            return self.parameters | render(spec, variables, window)

        values = values_for(window)
        moving = {Value.START_TIME: start < end, Value.START_ID: start_id < end_id}
        grown = [has_grown for name, has_grown in moving.items() if name in used]
        # A window that was given, or is a backfill's, says nothing of what has been copied.
        if not grown or variables != automatic or run.window_start or run.cursor_range:
            return TableValues(values)
        time = max(start, end) if Value.START_TIME in used else state.time
        reached = WindowState(time, end_id if Value.START_ID in used else state.last_id)
        ended_at = self._began_at if used & IDS else run.scheduled_for.timestamp()
        following = windows.NextWindow(
            watermark, window, reached, not any(grown), values_for, ended_at
        )
        return TableValues(values, following)

    @cached_property
    def _watermarks(self) -> dict[int | None, Watermark]:
        return windows.watermarks_by_table(self._run.job)

    @cached_property
    def _highest_id(self) -> int | None:
        """Raises if the source does not say, so that a watermark is never guessed."""
        run, spec = self._run, self._spec
        if run.end_id is not None or not spec.id_datasource:
            return run.end_id
        run.end_id = windows.highest_id(spec, run.scheduled_for, self.parameters)
        Run.objects.filter(pk=run.pk).update(end_id=run.end_id)
        return run.end_id


def reset_window(
    job: Job,
    time: datetime | None = None,
    last_id: int | None = None,
    mapping_id: int | None = None,
) -> None:
    """Make the next window of one table or all start there, or else where the first one did."""
    tables = job.tables.filter(pk=mapping_id) if mapping_id else job.tables.all()
    if mapping_id and not tables:
        raise SyncError(_("%(name)s has no such table.") % {"name": job})
    windows.refuse_overshoot(job, start := WindowState(time, last_id))
    with queue_lock():
        if job.runs.filter(status=Status.RUNNING).exists():
            raise SyncError(_("%(name)s is running: wait for its end, or stop it.") % {"name": job})
        windows.move_windows(job, [each.pk for each in tables] or [None], start)
        detail = ", ".join(str(each) for each in (time, last_id) if each is not None)
        audit.record(Verb.RESET, job, f"{tables[0]}: {detail}" if mapping_id else detail)
