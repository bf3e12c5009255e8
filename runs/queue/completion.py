"""The end of a run, and all that follows from it in the same transaction."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone

from alerts import incidents
from datasources.models import Datasource
from engine.messages import compose
from engine.messages import gettext as _
from runs.models import FAILING, GOOD, QUIET, Run, Status, TableRun, Tally
from runs.queue import states
from runs.queue.children import release_children, tell_children
from runs.queue.comparisons import end_comparison
from runs.queue.job_status import note_on_job
from runs.queue.lock import queue_lock
from runs.queue.retries import try_again


def finish(
    run: Run,
    status: Status,
    *,
    requeue: bool = False,
    blamed: Datasource | None = None,
    only_if: Mapping[str, Any] = {},
    **facts: Any,
) -> bool:
    """End a running run. False if it had ended already.

    `requeue` says that the rest of it is still owed; `blamed` is a datasource that is down.
    """
    now = timezone.now()
    with queue_lock():
        if not states.end(run, status, only_if, finished_at=now, **facts):
            return False
        if not run.is_load:
            end_comparison(run, requeue=requeue)
            return True
        _count(run, now)
        goes_on = status not in GOOD and not run.stop_requested and try_again(run, now, requeue)
        if run.rows_written is None and not goes_on:
            _warn_of_unseen_rows(run)
        if run.whole and not goes_on:
            tell_children(run, succeeded=status in GOOD)
            if status in GOOD:
                incidents.succeeded(run.job)
            elif status in FAILING:
                incidents.failed(run.job, run.cause, run.get_absolute_url(), blamed)
        release_children(failed=run.job_id if run.whole and status not in GOOD else None)
        # Last, since the check that it may call for must not keep the children waiting.
        note_on_job(run, now)
    return True


def conclusion(tables: Sequence[TableRun]) -> dict[str, Any]:
    """What `finish` needs to know of a run whose tables ended so."""
    statuses = {table.status for table in tables}
    failed = [table for table in tables if table.status == Status.FAILED]
    if not failed:
        ranked = (Status.WITH_REJECTS, Status.SUCCEEDED)
        status = next((each for each in ranked if each in statuses), Status.UNCHANGED)
        return {"status": status, "exit_code": None if status in QUIET else 0, "progress": 1}
    cause = failed[0].cause
    if len(tables) > 1:
        message = _("%(count)d of %(total)d tables failed, first %(table)s: %(cause)s")
        counts = {"count": len(failed), "total": len(tables)}
        cause = message % (counts | {"table": failed[0], "cause": cause})
    return {
        "status": Status.FAILED,
        "cause": cause,
        "exit_code": failed[0].exit_code,
        "transient": any(table.transient for table in failed),
    }


def give_up_on_silent_runs() -> None:
    # By the database's clock, since two machines' clocks may differ.
    silent = {"heartbeat_at__lt": Now() - timedelta(seconds=settings.LOST_AFTER_SECONDS)}
    for run in Run.objects.filter(status=Status.RUNNING, **silent).select_related("job"):
        tables = list(run.tables.defer("job_json", "publish_json"))
        if tables and all(table.status in GOOD for table in tables):
            finish(run, only_if=silent, **conclusion(tables))
        else:
            cause = _("The worker %(worker)s stopped answering.") % {"worker": run.worker}
            finish(run, Status.LOST, only_if=silent, cause=cause, transient=True)


def _warn_of_unseen_rows(run: Run) -> None:
    unsure = list(run.tables.filter(rows_written=None).defer("job_json", "publish_json"))
    if doubtful := next((table for table in unsure if not table.is_safe_to_repeat), None):
        advice = _("Rows of %(table)s may have arrived: look before you run it again.")
    elif doubtful := next((table for table in unsure if table.committing), None):
        advice = _("%(table)s was being committed, so its rows may have arrived.")
    else:
        return
    advice %= {"table": doubtful}
    run.cause = compose(t"{run.cause} {advice}") if run.cause else advice
    run.save(update_fields=["cause"])


def _count(run: Run, now: datetime) -> None:
    amounts = {
        "succeeded": int(run.status in GOOD and run.status not in QUIET),
        "unchanged": int(run.status == Status.UNCHANGED),
        "failed": int(run.status in FAILING),
        "rows_written": run.rows_written or 0,
    }
    key = {"project_id": run.job.project_id, "hour": now.replace(minute=0, second=0, microsecond=0)}
    more = {name: F(name) + amount for name, amount in amounts.items() if amount}
    if more and not Tally.objects.filter(**key).update(**more):
        Tally.objects.create(**key, **amounts)
