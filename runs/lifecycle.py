"""What people ask of runs, for pages, API and commands alike."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from itertools import groupby, islice

from django.utils import timezone
from django.utils.translation import gettext as _

from datasources.sealing import readable
from engine.errors import SyncError
from jobs.models import Job
from jobs.parameters import masked_values, parameters_of, run_values, saved_text
from jobs.timetable import timetable
from jobs.variables import IDS, values_of, variables_in, zone_of
from runs import triggers
from runs.ending import retry_of
from runs.locking import queue_lock
from runs.models import ACTIVE, Run, Status, Trigger
from runs.waking import wake_for
from teams import audit
from teams.access import current
from teams.models import Verb

MAX_BACKFILL = 1000


def queue_run(
    job: Job,
    given: Mapping[str, str],
    trigger: Trigger,
    *,
    only_tables: Collection[int] = (),
    cursor_range: Mapping[str, str | None] | None = None,
    scheduled_for: datetime | None = None,
) -> Run:
    """`only_tables` are ids of the job's tables, and `cursor_range` needs exactly one."""
    run = _new_run(job, run_values(job, given), trigger)
    if scheduled_for:
        _refuse_future(scheduled_for)
    run.scheduled_for = scheduled_for or run.queued_at
    run.only_tables = sorted(set(only_tables))
    run.cursor_range = dict(cursor_range) if cursor_range else None
    tables = dict(job.tables.values_list("pk", "cursor")) if only_tables else {}
    for unknown in set(only_tables) - tables.keys():
        raise SyncError(_("%(job)s has no table %(id)d.") % {"job": job, "id": unknown})
    if cursor_range and not (len(run.only_tables) == 1 and tables[run.only_tables[0]]):
        raise SyncError(_("A range is run for one table, which has a cursor."))
    run.whole = not cursor_range and len(run.only_tables) == len(tables)
    return _queue([run])[0]


def queue_each(jobs: Iterable[Job], trigger: Trigger) -> dict[Job, str]:
    """A run of each job, with its defaults. Gives the reason for each job that cannot run so."""
    runs, refusals = [], {}
    for job in jobs:
        try:
            runs.append(run := _new_run(job, run_values(job, {}), trigger))
            run.scheduled_for = run.queued_at
        except SyncError as error:
            refusals[job] = str(error)
    _queue(runs)
    return refusals


def run_again(run: Run, trigger: Trigger) -> Run:
    """All of it, with the same values. Only a success that was for "now" is for now again."""
    job, values = run.job, readable(run, "parameters")
    known = [item.name for item in parameters_of(job) if item.name in values]
    again = _new_run(job, run_values(job, {name: values[name] for name in known}), trigger)
    was_for_now = run.scheduled_for == run.queued_at and not run.can_retry
    again.scheduled_for = again.queued_at if was_for_now else run.scheduled_for
    again.window_start, again.cursor_range = run.window_start, run.cursor_range
    again.whole, again.only_tables = run.whole, [] if run.whole else run.only_tables
    return _queue([again])[0]


def retry_failed(run: Run) -> Run:
    """Only the tables that did not succeed, for the same time."""
    with queue_lock():
        later = run.job.runs.filter(queued_at__gte=run.queued_at, retry_of=run).first()
        if later and later.status == Status.QUEUED:
            _hurry(run.job)
            wake_for([later])
            return later
        if later:
            # Its tables may have succeeded since, and would be copied twice.
            raise SyncError(_("This was tried again in run %(number)d.") % {"number": later.pk})
        if not run.can_retry or not (retry := retry_of(run)):
            raise SyncError(_("This run has no failed table to try again."))
        retry.requested_by = current().username
        return _queue([retry])[0]


def backfill(job: Job, since: datetime, until: datetime, given: Mapping[str, str]) -> list[Run]:
    """A run for each time of the job's schedule in that range, or for each midnight."""
    values = run_values(job, given)
    used = values_of(variables_in(job, saved_text(job), values))
    if not used or used & IDS:
        message = _("Only a job that uses dates or time windows, and no ids, can be backfilled.")
        raise SyncError(message)
    schedule = getattr(job, "schedule", None)
    rule = schedule.timetable if schedule else timetable("@daily", zone_of(job))
    _refuse_future(since)
    times = list(islice(rule.between(since, min(until, timezone.now())), MAX_BACKFILL + 1))
    if not times:
        raise SyncError(_("The job's schedule has no time in this range."))
    if len(times) > MAX_BACKFILL:
        message = _("A backfill has at most %(most)d runs: choose a shorter range.")
        raise SyncError(message % {"most": MAX_BACKFILL})
    runs, start = [], rule.latest(times[0] - timedelta(seconds=1))
    for end in times:
        run = _new_run(job, values, Trigger.BACKFILL)
        run.window_start, run.scheduled_for, run.whole = start, end, False
        runs.append(run)
        start = end
    return _queue(runs)


def request_stop(run: Run) -> None:
    with queue_lock():
        if not triggers.stop([run.pk]):
            raise SyncError(_("This run has already ended."))
        audit.record(Verb.STOPPED, run.job, f"#{run.pk}", run.get_absolute_url())


def stop_all(job: Job) -> int:
    """Stop every run of the job that has not ended, as after a mistaken backfill."""
    with queue_lock():
        active = job.runs.filter(status__in=ACTIVE).values_list("pk", flat=True)
        if count := triggers.stop(list(active)):
            audit.record(Verb.STOPPED, job, f"×{count}")
        return count


def delete_job(job: Job) -> None:
    with queue_lock():
        if job.runs.filter(status__in=ACTIVE).exists():
            message = _("%(name)s has a run that has not ended: stop it first.")
            raise SyncError(message % {"name": job})
        if followers := ", ".join(job.followers.values_list("name", flat=True)[:20]):
            message = _("%(name)s cannot be deleted while these jobs run after it: %(jobs)s.")
            raise SyncError(message % {"name": job, "jobs": followers})
        audit.delete(job)


def _new_run(job: Job, values: Mapping[str, str], trigger: Trigger) -> Run:
    run = Run(job=job, trigger=trigger, requested_by=current().username, engine=job.engine)
    run.parameters, run.shown_parameters = values, masked_values(job, values)
    return run


def _queue(runs: list[Run]) -> list[Run]:
    with queue_lock():
        Run.objects.bulk_create(runs)
        for job, group in groupby(runs, lambda run: run.job):
            first, *rest = group
            _hurry(job)
            detail = f"#{first.pk}" + (f"–{rest[-1].pk}" if rest else "")
            audit.record(Verb.RAN, job, detail, first.get_absolute_url())
        wake_for(runs)
    return runs


def _hurry(job: Job) -> None:
    """Someone who asks for a run should not have to sit out a retry's back-off."""
    job.runs.filter(status=Status.QUEUED).exclude(not_before=None).update(not_before=None)


def _refuse_future(moment: datetime) -> None:
    # The window would move past rows that are yet to come.
    if moment > timezone.now():
        raise SyncError(_("A run cannot be for a time that has not come."))
