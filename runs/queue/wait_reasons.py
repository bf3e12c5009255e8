"""Why a queued run has not started."""

from collections.abc import Iterable

from django.utils import timezone

from datasources.models import Datasource
from engine.messages import gettext as _
from runs.models import Run, Status, live_workers
from runs.queue.claims import Busy


def waiting_for(runs: Iterable[Run]) -> dict[int, str]:
    """One sentence for each of these that is queued, by its id."""
    queued = [run for run in runs if run.status == Status.QUEUED]
    if not queued:
        return {}
    busy, now = Busy.now(), timezone.now()
    workers = live_workers()
    groups = {group for worker in workers for group in worker.groups}
    names = dict(Datasource.objects.filter(pk__in=busy.datasources).values_list("pk", "name"))
    retries = Run.objects.filter(status=Status.QUEUED, not_before__gt=now)
    due = dict(retries.values_list("job", "not_before"))

    def reason(run: Run) -> str:
        job = run.job
        if run.awaits_parents:
            return _("Waiting for the jobs that it runs after, which were asked for too.")
        if running := busy.jobs.get(job.pk):
            return _("Waiting for run %(number)d of this job to end.") % {"number": running}
        if run.is_load and (retry_at := due.get(job.pk)):
            seconds = {"seconds": round((retry_at - now).total_seconds())}
            return _("Waiting %(seconds)d s more before the next try.") % seconds
        if job.queue not in groups:
            message = _("Waiting for a worker of the group %(group)s: none is running.")
            return message % {"group": job.queue}
        more = job.more_sources.values_list("pk", flat=True) if busy.datasources else ()
        for end in (run.source_id, run.target_id, *more):
            if end in busy.datasources:
                message = _("Waiting for %(name)s, which has reached its limit of runs (%(most)d).")
                return message % {"name": names[end], "most": busy.datasources[end]}
        return _("Waiting for a free worker.")

    return {run.pk: reason(run) for run in queued}
