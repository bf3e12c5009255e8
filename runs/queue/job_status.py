"""What the end of a run makes of its job's status. A job is Failing while a failed load is owed."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction

from jobs.checks.inspection import check_job, drop_disproved, saved_findings
from jobs.models import Job
from jobs.parameters.variables import EPOCH
from runs.models import FAILING, GOOD, PUBLISHED, Purpose, Run, Status, Trigger

# A warning may hold for good, and a job that runs each minute must not be checked as often.
_CHECK_LASTS = timedelta(hours=1)
_CLEAN = (Status.SUCCEEDED, Status.UNCHANGED)


def note_on_job(run: Run, now: datetime) -> None:
    """Call it inside the queue's lock. An alert waits for a whole run, as children do."""
    # Another process may have changed either since the run began.
    job = Job.objects.get(pk=run.job_id)
    if job.findings and run.job_version == job.version:
        _review_findings(job, run, now)
    is_failing, facts = job.last_status in FAILING, dict[str, Any](last_finished_at=now)
    shown: Run | None = run
    if run.whole and run.status in GOOD:
        facts |= {"last_success_at": now, "stale_at": job.stale_after(now)}
    elif is_failing and run.status == Status.STOPPED:
        shown = None
    elif is_failing and run.status in GOOD:
        shown = _owed_failure(run.job, job.last_success_at or EPOCH) or run
    elif job.last_status and not run.whole and run.status not in FAILING:
        # One table, or one past day, says less of the job than its last whole run.
        return
    if shown:
        facts |= {"last_run_id": shown.pk, "last_status": shown.status, "last_cause": shown.cause}
    Job.objects.filter(pk=job.pk).update(**facts)


def _review_findings(job: Job, run: Run, now: datetime) -> None:
    """A load disproves its table's errors. Only a check can tell what else still holds."""
    if not (job.checked_at and run.started_at and job.checked_at < run.started_at):
        return
    loaded = set(run.tables.filter(status__in=PUBLISHED).values_list("name", flat=True))
    drop_disproved(job, loaded | ({""} if run.whole and run.status in PUBLISHED else set()))
    may_be_fixed = (
        run.trigger == Trigger.PAGE
        or job.last_status not in _CLEAN
        or now - job.checked_at > _CHECK_LASTS
    )
    if run.status in _CLEAN and may_be_fixed:
        # Outside the queue's lock, since it waits for both ends.
        transaction.on_commit(partial(_check_again, job.pk), robust=True)


def _check_again(job_id: int) -> None:
    job = Job.objects.filter(pk=job_id).first()
    if job and saved_findings(job):
        check_job(job)


def _owed_failure(job: Job, since: datetime) -> Run | None:
    """The newest failed run that no later ones have made up for."""
    failed = job.runs.filter(purpose=Purpose.LOAD, status__in=FAILING, finished_at__gt=since)
    return next((run for run in failed.order_by("-queued_at").iterator(20) if _is_owed(run)), None)


def _is_owed(failed: Run) -> bool:
    everything = set(failed.job.spec.tables_by_id) or {None}
    owed = everything.intersection(failed.only_tables or everything) - _loaded(failed, everything)
    later = failed.job.runs.filter(purpose=Purpose.LOAD, finished_at__gt=failed.finished_at)
    if failed.window_start:
        later = later.filter(scheduled_for=failed.scheduled_for)
    for run in later.order_by("-queued_at").iterator(20):
        is_same_time = not run.window_start or run.scheduled_for == failed.scheduled_for
        if is_same_time and run.cursor_range == failed.cursor_range:
            owed -= _loaded(run, everything)
        if not owed:
            break
    return bool(owed)


def _loaded(run: Run, everything: set[int | None]) -> set[int | None]:
    if run.status in GOOD:
        return set(run.only_tables or everything)
    return set(run.tables.filter(status__in=GOOD).values_list("mapping", flat=True))
