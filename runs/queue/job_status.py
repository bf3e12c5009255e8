"""What the end of a run makes of its job's status. A job is Failing while a failed load is owed."""

from datetime import datetime
from typing import Any

from jobs.models import Job
from jobs.parameters.variables import EPOCH
from runs.models import FAILING, GOOD, Run, Status


def note_on_job(run: Run, now: datetime) -> None:
    """Call it inside the queue's lock. An alert waits for a whole run, as children do."""
    # Another process may have changed either since the run began.
    job = Job.objects.only("last_status", "last_success_at", "freshness").get(pk=run.job_id)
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


def _owed_failure(job: Job, since: datetime) -> Run | None:
    """The newest failed run that no later ones have made up for."""
    failed = job.runs.filter(status__in=FAILING, finished_at__gt=since).order_by("-queued_at")
    return next((run for run in failed.iterator(20) if _is_owed(run)), None)


def _is_owed(failed: Run) -> bool:
    everything = set(failed.job.spec.tables_by_id) or {None}
    owed = everything.intersection(failed.only_tables or everything) - _loaded(failed, everything)
    later = failed.job.runs.filter(finished_at__gt=failed.finished_at)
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
