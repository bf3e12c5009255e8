"""Runs that nobody asked for by hand: those of schedules and of parents.

Everything here is called inside the queue's lock.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from engine.messages import gettext as _
from jobs.choices import Overlap
from jobs.models import Job
from runs.models import ACTIVE, AUTOMATIC, Run, Status, Trigger
from runs.queue.dates import Dates
from runs.queue.states import skip, stop
from runs.queue.wakeups import wake_for


def automatic_run(job: Job, trigger: Trigger, scheduled_for: datetime) -> Run:
    return Run(job=job, trigger=trigger, scheduled_for=scheduled_for, **Run.version_of(job))


def queue_all(wanted: Iterable[tuple[Run, str]]) -> None:
    """Queue each run as its `Overlap` says. Few queries, since 500 may be due in one second."""
    pairs, active = list(wanted), defaultdict(list)
    job_ids = {run.job_id for run, _overlap in pairs}
    for run in Run.objects.filter(status__in=ACTIVE, whole=True, job__in=job_ids).order_by("pk"):
        active[run.job_id].append(run)
    for run, overlap in pairs:
        others = active[run.job_id]
        if others and overlap == Overlap.SKIP:
            skip(run, _("The job's last run had not ended."))
        elif overlap == Overlap.QUEUE and (waiting := _waiting_for(run, others)):
            _merge(run, waiting)
        elif others and overlap == Overlap.REPLACE:
            stop([other.pk for other in others], _("A newer run took its place."))
    runs = [run for run, _overlap in pairs]
    # A clock that is set back brings a time again.
    Run.objects.bulk_create(runs, ignore_conflicts=True)
    wake_for(runs)


def _waiting_for(new: Run, others: Iterable[Run]) -> Run | None:
    """A run that waits, and can stand for the new one."""
    waiting = [
        run
        for run in others
        if run.status == Status.QUEUED and run.trigger in AUTOMATIC and run.attempt == 1
    ]
    if not waiting:
        return None
    dates = Dates(new.spec)
    same = (run for run in waiting if dates.are_same(run.scheduled_for, new.scheduled_for))
    return next(same, None)


def _merge(new: Run, waiting: Run) -> None:
    """The run that waits keeps its place and takes the later time, with its version."""
    if new.scheduled_for > waiting.scheduled_for:
        later = {"trigger": new.trigger, "scheduled_for": new.scheduled_for}
        Run.objects.filter(pk=waiting.pk).update(**later, **Run.version_of(new.job))
        new.trigger, new.scheduled_for = waiting.trigger, waiting.scheduled_for
    skip(new, _("One run was waiting already, and stands for this one too."))
