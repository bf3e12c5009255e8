"""Every change of a run's status. Each is on condition of the status before, so none is undone.

Everything here is called inside the queue's lock.
"""

from collections.abc import Mapping
from typing import Any

from django.db.models.functions import Now
from django.utils import timezone

from runs.models import GOOD, QUIET, Run, Status


def skip(run: Run, cause: str) -> None:
    """For one that is not saved yet."""
    run.status, run.quiet, run.cause, run.finished_at = Status.SKIPPED, True, cause, run.queued_at


def start(run: Run, worker: str) -> None:
    facts = {"status": Status.RUNNING, "worker": worker, "started_at": timezone.now()}
    # A check may have chosen the version's engine while the run waited.
    facts["engine"] = run.spec.engine if run.is_load else run.engine
    Run.objects.filter(pk=run.pk, status=Status.QUEUED).update(**facts, heartbeat_at=Now())
    vars(run).update(facts)


def stop(run_ids: list[int], cause: str = "") -> int:
    """A queued run ends here. A running one is ended by its worker, which polls for this."""
    runs, facts = Run.objects.filter(pk__in=run_ids), {"stop_requested": True, "cause": cause}
    ended = {"status": Status.STOPPED, "finished_at": timezone.now()}
    queued = runs.filter(status=Status.QUEUED).update(**facts, **ended)
    return queued + runs.filter(status=Status.RUNNING).update(**facts)


def end(run: Run, status: Status, only_if: Mapping[str, Any], **facts: Any) -> bool:
    """End a running run, with its tables. False if it had ended already."""
    facts |= {"status": status, "quiet": status in QUIET}
    if not Run.objects.filter(pk=run.pk, status=Status.RUNNING, **only_if).update(**facts):
        return False
    vars(run).update(facts)
    if status not in GOOD:
        in_hand = run.tables.filter(status=Status.RUNNING)
        is_undone = run.spec.is_all_or_nothing or not run.is_load
        unseen = in_hand.filter(committing=True) if is_undone else in_hand
        if unseen.update(rows_written=None):
            Run.objects.filter(pk=run.pk).update(rows_written=None)
        in_hand.update(status=status, finished_at=run.finished_at)
        run.tables.filter(status=Status.QUEUED).update(status=Status.STOPPED)
        run.refresh_from_db(fields=["stop_requested", "rows_written", "cause"])
    return True
