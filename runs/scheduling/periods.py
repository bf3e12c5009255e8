"""The dates and windows that a job's tables have been loaded for."""

from datetime import datetime
from functools import cached_property

from jobs.models import Job
from jobs.parameters.values import masked_values
from jobs.parameters.variables import EPOCH, Value, values_of
from jobs.spec import JobSpec
from runs.models import Period, Run
from runs.queue.table_loads import Loads, TableId


class Periods:
    def __init__(self, job: Job, spec: JobSpec) -> None:
        self.job, self.spec = job, spec

    @cached_property
    def loads(self) -> Loads:
        return Loads(self.spec)

    def period_of(self, run: Run, table: TableId) -> Period | None:
        """What the run loads the table for, unless its rows do not depend on the time."""
        loads, end = self.loads, run.scheduled_for.replace(microsecond=0)
        if run.cursor_range or table not in loads.tables or not loads.dates(table, None, end):
            return None
        parameters, variables = loads.parameters(run), loads.variables[table]
        is_given = bool(variables.keys() & parameters.keys())
        period = Period(job=self.job, mapping_id=table, until=end)
        if Value.START_TIME in values_of(variables) and not is_given:
            first_start = self.spec.first_start_time or EPOCH
            period.since = run.window_start or self._times.get(table) or first_start
            period.values = masked_values(self.spec, parameters)
        else:
            period.until = None if is_given else end
            period.values = masked_values(self.spec, loads.values(table, run))
        return period

    def record(self, run: Run, table: TableId, new_mark: datetime | None) -> None:
        """Call it as the table succeeds, before its watermark is saved."""
        if not (period := self.period_of(run, table)):
            return
        earlier = self.job.periods.filter(mapping=table).exclude(until=None)
        if period.since:
            period.until = new_mark or period.until
            earlier = earlier.filter(until=period.since).exclude(since=None)
        last = earlier.order_by("until").last()
        # A job may run every minute for years, and mostly only carries on where it was.
        if not (last and last.values == period.values):
            period.save()
        elif period.since:
            last.until = period.until
            last.save(update_fields=["until"])

    @cached_property
    def _times(self) -> dict[TableId, datetime | None]:
        times = self.job.window_watermarks.values_list("mapping", "state__time")
        return {table: time and datetime.fromisoformat(time) for table, time in times}
