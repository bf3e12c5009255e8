"""The values of `${start_time}` and its kin in a run, and the watermarks that they follow."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from engine.datax.jobfile import substitute
from engine.errors import SyncError
from engine.plans import ReadPlan
from jobs.models import Job, TableMapping
from jobs.parameters.values import text_of
from jobs.parameters.variables import EPOCH, IDS, Value, Window, render, values_of, variables_in
from jobs.spec import JobSpec, TableSpec
from jobs.versions.references import datasource_of
from runs.models import Run, Status, WindowMark
from runs.queue.loads import Loads
from runs.queue.lock import queue_lock
from runs.scheduling.periods import Periods
from teams import audit
from teams.models import Verb
from watermarks.receipts import was_published

_RESTORED = "restored"
_NO_WINDOW = Window(EPOCH, EPOCH)


@dataclass(frozen=True)
class Filling:
    """What one table is run with."""

    values: Mapping[str, str]
    # Its window has nothing in it.
    is_empty: bool = False
    # The watermark as it should be saved if the table succeeds.
    mark: WindowMark | None = None
    window: Window = _NO_WINDOW
    # What it would be run with for another window.
    values_for: Callable[[Window], Mapping[str, str]] = lambda _window: {}
    # The clock's time at which the last row of its window could be stamped or numbered.
    ended_at: float = 0

    def shown(self, time: datetime, last_id: int) -> str:
        assert self.mark
        return _shown(self.mark.time and time, None if self.mark.last_id is None else last_id)


class Windows:
    """Each table has its own watermark, so that one table's failure repeats no other's rows."""

    def __init__(self, run: Run) -> None:
        self._run, self._spec, self._began_at = run, run.spec, timezone.now().timestamp()
        self.parameters = run.spec.parameters | run.parameters

    def recover(self, mapping: TableSpec | None, may_double: Callable[[], bool]) -> None:
        """Account for a load that was cut short, or raise if only the user can."""
        run, key = self._run, mapping.id if mapping else None
        mark = self._marks.get(key)
        if not (mark and mark.doubt) or not self.filling(mapping).mark:
            return
        doubt = mark.doubt
        time = doubt.get("time") and datetime.fromisoformat(doubt["time"])
        has_arrived = was_published(doubt["receipt"]) if doubt.get("receipt") else None
        if has_arrived is None and may_double():
            raise self._doubt_error(mark, time)
        with transaction.atomic():
            if has_arrived:
                Periods(run.job, self._spec).record(run, key, time)
                mark.time, mark.last_id, mark.spans = time, doubt["last_id"], doubt["spans"]
            mark.doubt = {}
            mark.save()

    def filling(self, mapping: TableSpec | None) -> Filling:
        run, spec, key = self._run, self._spec, mapping.id if mapping else None
        automatic = variables_in(spec, text_of(spec, [mapping] if mapping else []))
        variables = {name: each for name, each in automatic.items() if name not in self.parameters}
        if not (used := values_of(variables)):
            return Filling(self.parameters)
        mark = copy(self._marks.get(key)) or WindowMark(job=run.job, mapping_id=key)
        start = run.window_start or mark.time or spec.first_start_time or EPOCH
        start_id = spec.first_start_id if mark.last_id is None else mark.last_id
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
            return Filling(values)
        if Value.START_TIME in used:
            mark.time = max(start, end)
        if Value.START_ID in used:
            mark.last_id = end_id
        ended_at = self._began_at if used & IDS else run.scheduled_for.timestamp()
        return Filling(values, not any(grown), mark, window, values_for, ended_at)

    def _doubt_error(self, mark: WindowMark, time: datetime | None) -> SyncError:
        if _RESTORED in mark.doubt:
            return SyncError(
                _(
                    "Syncdeck was restored from a backup, so the target may have later rows, which "
                    "would be doubled. Move the job's next window to where those rows end."
                )
            )
        message = _(
            "The last load was cut off when its rows may have arrived. If they did, move the "
            "job's next window to %(after)s. If not, or once you have deleted them, move it to "
            "%(before)s."
        )
        spec, last_id = self._spec, mark.doubt["last_id"]
        start = time and (mark.time or spec.first_start_time or EPOCH)
        start_id = spec.first_start_id if mark.last_id is None else mark.last_id
        before = _shown(start, None if last_id is None else start_id)
        return SyncError(message % {"after": _shown(time, last_id), "before": before})

    @cached_property
    def _marks(self) -> dict[int | None, WindowMark]:
        return {mark.mapping_id: mark for mark in self._run.job.window_marks.all()}

    @cached_property
    def _highest_id(self) -> int | None:
        """Raises if the source does not say, so that a watermark is never guessed."""
        run, spec = self._run, self._spec
        if run.end_id is not None or not spec.id_datasource:
            return run.end_id
        run.end_id = _ask_highest_id(spec, run.scheduled_for, self.parameters)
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
    marks = job.window_marks.filter(mapping=mapping_id) if mapping_id else job.window_marks.all()
    if mapping_id and not tables:
        raise SyncError(_("%(name)s has no such table.") % {"name": job})
    _refuse_overshoot(job, time, last_id)
    with queue_lock():
        if job.runs.filter(status=Status.RUNNING).exists():
            raise SyncError(_("%(name)s is running: wait for its end, or stop it.") % {"name": job})
        marks.delete()
        if time or last_id is not None:
            WindowMark.objects.bulk_create(
                WindowMark(job=job, mapping=mapping, time=time, last_id=last_id)
                for mapping in list[TableMapping | None](tables) or [None]
            )
        detail = ", ".join(str(each) for each in (time, last_id) if each is not None)
        audit.record(Verb.RESET, job, f"{tables[0]}: {detail}" if mapping_id else detail)


def distrust_windows() -> None:
    """For a restored site, whose targets may be ahead even of tables that had no watermark yet."""
    for job in Job.objects.all():
        for key, variables in Loads(job.spec).variables.items():
            if values_of(variables) & {Value.START_TIME, Value.START_ID}:
                doubt = {"doubt": {_RESTORED: True}}
                WindowMark.objects.update_or_create(doubt, job=job, mapping_id=key)


def _refuse_overshoot(job: Job, time: datetime | None, last_id: int | None) -> None:
    """The rows that are yet to be written up to there would be passed over."""
    now = timezone.now()
    if time and time > now:
        raise SyncError(_("%(time)s has not come yet.") % {"time": _shown(time, None)})
    if not (last_id and job.spec.id_query and job.spec.id_datasource):
        return
    reached = (each for m in job.window_marks.all() for each in (m.last_id, m.doubt.get("last_id")))
    if last_id <= max(filter(None, reached), default=0):
        return
    if last_id > (highest := _ask_highest_id(job.spec, now, job.parameters) or 0):
        message = _("%(value)s is beyond the source's newest %(cursor)s, which is %(newest)s.")
        raise SyncError(message % {"value": last_id, "cursor": "id", "newest": highest})


def _ask_highest_id(spec: JobSpec, time: datetime, parameters: Mapping[str, str]) -> int | None:
    dates = render(spec, variables_in(spec, spec.id_query), Window(EPOCH, time))
    with datasource_of(spec.id_datasource).connect() as source:
        query = substitute(spec.id_query, {**dates, **parameters})
        rows = source.sample(ReadPlan(query=query), 2).rows
    if rows in ([], [(None,)]):
        return None
    try:
        ((text,),) = rows
        if (highest := int(text or "")).bit_length() > 63:
            raise ValueError
    except ValueError:
        raise SyncError(_("The query for ${end_id} must give one whole number.")) from None
    return highest


def _shown(time: datetime | None, last_id: int | None) -> str:
    parts = (time and timezone.localtime(time).isoformat(" ", "seconds"), last_id)
    return ", ".join(str(each) for each in parts if each is not None)
