"""What people ask of runs, for pages, API and commands alike."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from datasources.encryption import readable
from engine.errors import SyncError
from jobs.choices import JobKind, Verdict
from jobs.models import Job
from jobs.parameters.values import masked_values, parameters_of, run_values
from runs.models import ACTIVE, PUBLISHED, Purpose, Run, Status, TableRun, Trigger
from runs.queue import children, retries, states
from runs.queue.comparisons import new_comparison
from runs.queue.lock import queue_lock
from runs.queue.wakeups import wake_for
from runs.scheduling.backfills import plan_backfill, refuse_future
from teams import audit
from teams.access import current, names_of
from teams.models import Verb


def queue_run(
    job: Job,
    given: Mapping[str, str],
    trigger: Trigger,
    *,
    only_tables: Collection[int] = (),
    cursor_range: Mapping[str, str | None] | None = None,
    scheduled_for: datetime | None = None,
    seen_at: datetime | None = None,
    allow_shrink: bool = False,
) -> Run:
    """`only_tables` are ids of the job's tables, and `cursor_range` needs exactly one.

    `seen_at` is when the page that asks for it was opened.
    """
    run = _new_run(job, run_values(job, given), trigger)
    if scheduled_for:
        refuse_future(scheduled_for)
    run.scheduled_for = scheduled_for or run.queued_at
    run.only_tables, run.allow_shrink = sorted(set(only_tables)), allow_shrink
    run.cursor_range = dict(cursor_range) if cursor_range else None
    tables = job.spec.tables_by_id if only_tables else {}
    _refuse_unknown_tables(job, only_tables)
    if cursor_range and not (len(run.only_tables) == 1 and tables[run.only_tables[0]].cursor):
        raise SyncError(_("A range is run for one table, which has a cursor."))
    run.whole = not cursor_range and len(run.only_tables) == len(tables)
    return _ask_for([run], seen_at)[0]


def queue_each(
    jobs: Iterable[Job], trigger: Trigger, seen_at: datetime | None = None
) -> tuple[list[Run], dict[Job, str]]:
    """A run of each job, with its defaults; and the reason for each job that cannot run so."""
    runs, refusals, now = [], {}, timezone.now()
    for job in jobs:
        try:
            runs.append(run := _new_run(job, run_values(job, {}), trigger))
            run.scheduled_for = run.queued_at = now
        except SyncError as error:
            refusals[job] = str(error)
    return _ask_for(runs, seen_at), refusals


def queue_comparison(
    job: Job,
    trigger: Trigger,
    *,
    repair: bool = False,
    only_tables: Collection[int] = (),
    allow_shrink: bool = False,
) -> Run:
    """If the same comparison is waiting already, that is the one."""
    if job.kind != JobKind.FORM:
        raise SyncError(_("Only a job that was built from tables can be compared."))
    _refuse_unknown_tables(job, only_tables)
    is_all = set(only_tables) == job.spec.tables_by_id.keys()
    facts = {"only_tables": [] if is_all else sorted(set(only_tables))}
    facts |= dict[str, Any](allow_shrink=allow_shrink and repair)
    purpose = Purpose.REPAIR if repair else Purpose.COMPARE
    with queue_lock():
        waiting = job.runs.filter(status=Status.QUEUED, purpose=purpose, job_version=job.version)
        if not (run := waiting.filter(**facts).first()):
            run = new_comparison(job, purpose, trigger, requested_by=current().username, **facts)
            run.save()
        detail = f"#{run.pk}, {purpose}" + ", allow_shrink" * run.allow_shrink
        audit.record(Verb.RAN, job, detail, run.get_absolute_url())
        wake_for([run])
    return run


def repairable_tables(comparison: Run) -> list[int]:
    """The ids of those in which it found differences that a repair can put right."""
    differing = comparison.tables.filter(verdict=Verdict.DIFFERENT, compared__can_repair=True)
    return list(differing.filter(mapping__job=comparison.job_id).values_list("mapping", flat=True))


def repair(comparison: Run, trigger: Trigger) -> Run:
    """It compares those tables again, and so writes what differs by then."""
    if comparison.is_active or not (tables := repairable_tables(comparison)):
        raise SyncError(_("This run has found nothing that can be repaired."))
    return queue_comparison(comparison.job, trigger, repair=True, only_tables=tables)


def run_again(run: Run, trigger: Trigger) -> Run:
    """What is left of a run that did not succeed, or the run that sees to that; else all of it.

    It is of the current version, with the values that were given to the run. Only a success that
    was for "now" is for now again.
    """
    if not run.is_load:
        tables = run.job.spec.tables_by_id.keys() & run.only_tables
        if run.only_tables and not tables:
            raise SyncError(_("The tables of this run are no longer part of the job."))
        is_repair = run.purpose == Purpose.REPAIR
        return queue_comparison(run.job, trigger, repair=is_repair, only_tables=tables)
    again = _new_run(run.job, _current_values(run), trigger)
    with queue_lock():
        run.refresh_from_db()
        last = run.last_try
        if last.is_active or (last != run and not last.can_retry):
            return _queue([last])[0]
        again.window_start, again.cursor_range = last.window_start, last.cursor_range
        again.scheduled_for, again.whole = last.scheduled_for, last.whole
        if last.can_retry:
            again.retry_of, again.only_tables = last, _rest_of(last).only_tables
            return _queue([retries.without_later_loads(again)])[0]
        again.scheduled_for = again.queued_at if run.is_for_now else run.scheduled_for
        again.only_tables = [] if run.whole else run.only_tables
        return _ask_for([again])[0]


def run_anyway(run: Run, trigger: Trigger) -> Run:
    """Those of its tables that would have shrunk too much, whatever they remove now."""
    with queue_lock():
        if not (tables := shrunk_tables(run)):
            raise SyncError(_("This run no longer holds back any table."))
        if not run.is_load:
            options: dict[str, Any] = {"only_tables": tables, "allow_shrink": True}
            return queue_comparison(run.job, trigger, repair=True, **options)
        waiting = run.job.runs.filter(status__in=ACTIVE, allow_shrink=True, only_tables=tables)
        if earlier := waiting.filter(scheduled_for=run.scheduled_for).first():
            return earlier
        again = _new_run(run.job, _current_values(run), trigger)
        again.window_start, again.cursor_range = run.window_start, run.cursor_range
        again.scheduled_for, again.only_tables, again.allow_shrink = run.scheduled_for, tables, True
        # If it is all that the run still owes, it ends the alert and starts the children.
        rest = None if run.next_try else retries.retry_of(run)
        is_the_rest = bool(rest and sorted(rest.only_tables) == tables)
        again.retry_of_id, again.whole = run.pk if is_the_rest else None, run.whole and is_the_rest
        return _queue([again])[0]


def shrunk_tables(run: Run) -> list[int]:
    """The ids of those whose numbers still stand: no edit and no load has come since."""
    if run.is_active or run.is_outdated:
        return []
    loaded = TableRun.objects.filter(mapping=OuterRef("mapping"), pk__gt=OuterRef("pk"))
    shrunk = run.tables.exclude(shrinkage=None).exclude(mapping=None)
    written = loaded.filter(status__in=PUBLISHED).exclude(run__purpose=Purpose.COMPARE)
    standing = shrunk.exclude(Exists(written))
    return sorted(standing.values_list("mapping", flat=True))


def retry_failed(run: Run) -> Run:
    """As `run_again` does for a run that did not succeed, but it refuses any other."""
    if not run.is_load:
        raise SyncError(_("A comparison is not retried: run it again."))
    with queue_lock():
        if not (later := run.next_try):
            retry = _rest_of(run)
            _bring_up_to_date(retry)
            vars(retry).update(Run.version_of(run.job), requested_by=current().username)
            later = retries.without_later_loads(retry)
        if later.status != Status.QUEUED:
            # Its tables may have succeeded since, and would be copied twice.
            raise SyncError(_("This was tried again in run %(number)d.") % {"number": later.pk})
        return _queue([later])[0]


def backfill(
    job: Job, since: datetime, until: datetime, parameters: Mapping[str, str], again: bool = False
) -> list[Run]:
    """The runs that `plan_backfill` calls for."""
    values, runs = run_values(job, parameters), []
    with queue_lock():
        for time in plan_backfill(job, since, until, values, again=again):
            if time.only_tables is None:
                continue
            runs.append(run := _new_run(job, values, Trigger.BACKFILL))
            run.window_start, run.scheduled_for, run.whole = time.start, time.end, False
            run.only_tables = time.only_tables
        return _queue(runs)


def request_stop(run: Run) -> None:
    with queue_lock():
        if not states.stop([run.pk]):
            raise SyncError(_("This run has already ended."))
        children.release_children(failed=run.job_id if run.whole else None)
        audit.record(Verb.STOPPED, run.job, f"#{run.pk}", run.get_absolute_url())


def stop_all(job: Job) -> int:
    """Stop every run of the job that has not ended, as after a mistaken backfill."""
    with queue_lock():
        active = dict(job.runs.filter(status__in=ACTIVE).values_list("pk", "purpose"))
        if count := states.stop(list(active)):
            children.release_children(failed=job.pk if Purpose.LOAD in active.values() else None)
            audit.record(Verb.STOPPED, job, f"×{count}")
        return count


def delete_job(job: Job) -> None:
    with queue_lock():
        if job.runs.filter(status__in=ACTIVE).exists():
            message = _("%(name)s has a run that has not ended: stop it first.")
            raise SyncError(message % {"name": job})
        if followers := names_of(job.followers.all()):
            message = _("%(name)s cannot be deleted while these jobs run after it: %(jobs)s.")
            raise SyncError(message % {"name": job, "jobs": followers})
        audit.delete(job)


def _refuse_unknown_tables(job: Job, ids: Collection[int]) -> None:
    for unknown in set(ids) - job.spec.tables_by_id.keys() if ids else ():
        raise SyncError(_("%(job)s has no table %(id)d.") % {"job": job, "id": unknown})


def _new_run(job: Job, values: Mapping[str, str], trigger: Trigger) -> Run:
    run = Run(job=job, trigger=trigger, requested_by=current().username, **Run.version_of(job))
    run.parameters, run.shown_parameters = values, masked_values(job.spec, values)
    return run


def _current_values(run: Run) -> dict[str, str]:
    """Those that were given to the run, over the defaults that its job has now."""
    known, defaults = {each.name for each in parameters_of(run.job.spec)}, run.spec.parameters
    given = readable(run, "parameters").items() - defaults.items()
    return run_values(run.job, {name: text for name, text in given if name in known})


def _bring_up_to_date(run: Run) -> None:
    """A run that waits and stands for a person's request must run what that person has seen."""
    if run.status == Status.QUEUED and run.job_version < run.job.version:
        run.parameters = values = _current_values(run)
        facts = Run.version_of(run.job) | {"sealed_parameters": run.sealed_parameters}
        # Whoever allowed it had another job in mind.
        facts["allow_shrink"] = False
        facts["shown_parameters"] = masked_values(run.job.spec, values)
        vars(run).update(facts)
        Run.objects.filter(pk=run.pk, status=Status.QUEUED).update(**facts)


def _rest_of(run: Run) -> Run:
    if not run.can_retry or not (retry := retries.rest_of(run)):
        raise SyncError(_("This run has no failed table to try again."))
    return retry


def _ask_for(runs: Sequence[Run], seen_at: datetime | None = None) -> list[Run]:
    """Queue these new runs, so that none repeats a retry or a run that its parents call for."""
    with queue_lock():
        queued = _queue(retries.join_retries(runs, seen_at))
        # A retry that has ended would never release the children.
        pairs = zip(runs, queued, strict=True)
        children.hold_children([(asked, run) for asked, run in pairs if run.is_active])
    return queued


def _queue(runs: list[Run]) -> list[Run]:
    """Any of them may be saved already, or even have ended."""
    with queue_lock():
        for run in runs:
            _bring_up_to_date(run)
        Run.objects.bulk_create([run for run in runs if not run.pk])
        for job, group in groupby((run for run in runs if run.is_active), lambda run: run.job):
            first, *rest = group
            _hurry(job)
            first.not_before = None
            detail = f"#{first.pk}" + (f"–{rest[-1].pk}" if rest else "")
            detail += ", allow_shrink" * first.allow_shrink
            audit.record(Verb.RAN, job, detail, first.get_absolute_url())
        wake_for(runs)
    return runs


def _hurry(job: Job) -> None:
    """Someone who asks for a run should not have to sit out a retry's back-off."""
    job.runs.filter(status=Status.QUEUED).exclude(not_before=None).update(not_before=None)
