"""Comparisons in the queue. None counts as a load: it tells no child, and makes no job fresh.

Everything here is called inside the queue's lock.
"""

from typing import Any

from alerts import incidents
from alerts.models import Incident
from engine.messages import gettext as _
from jobs.choices import Engine, Verdict
from jobs.models import Job
from runs.models import ACTIVE, FAILING, GOOD, Purpose, Run, Trigger
from runs.queue.wakeups import wake_for

# The first of these that any table has is the run's.
_RANKED = (Verdict.DIFFERENT, Verdict.PARTIAL, Verdict.REPAIRED, Verdict.EQUAL)


def new_comparison(job: Job, purpose: str, trigger: str, **facts: Any) -> Run:
    version = Run.version_of(job) | {"engine": Engine.BUILTIN}
    run = Run(job=job, purpose=purpose, trigger=trigger, whole=False, **version, **facts)
    run.scheduled_for = run.queued_at
    return run


def queue_scheduled(job: Job) -> None:
    """One that has not ended stands for this time too."""
    earlier = job.runs.filter(status__in=ACTIVE, trigger=Trigger.VERIFY)
    if not (job.is_paused or earlier.exists()):
        (run := new_comparison(job, Purpose.COMPARE, Trigger.VERIFY)).save()
        wake_for([run])


def end_comparison(run: Run, *, requeue: bool) -> None:
    verdicts = list(run.tables.values_list("verdict", flat=True))
    if run.status in GOOD:
        run.verdict = next((each for each in _RANKED if each in verdicts), "")
        Run.objects.filter(pk=run.pk).update(verdict=run.verdict)
    if requeue and not run.stop_requested:
        kept = {name: getattr(run, name) for name in ("requested_by", "only_tables")}
        again = new_comparison(run.job, run.purpose, run.trigger, retry_of=run, **kept)
        again.save()
        wake_for([again])
        return
    link, is_scheduled = run.get_absolute_url(), run.trigger == Trigger.VERIFY
    if is_scheduled and Verdict.DIFFERENT in verdicts:
        incidents.begin(Incident.Kind.DIFFERENT, run.job, _differences(run, verdicts), link)
    elif (
        verdicts and not run.job.tables.filter(verdict=Verdict.DIFFERENT, vanished_at=None).exists()
    ):
        incidents.end(Incident.Kind.DIFFERENT, run.job)
    if is_scheduled and run.status in FAILING:
        incidents.begin(Incident.Kind.UNVERIFIED, run.job, run.cause, link)
    elif run.status in GOOD and not run.only_tables:
        incidents.end(Incident.Kind.UNVERIFIED, run.job)


def _differences(run: Run, verdicts: list[str]) -> str:
    differing = run.tables.filter(verdict=Verdict.DIFFERENT)
    name, counts = differing.values_list("name", "compared")[0]
    message = _("%(table)s: %(missing)d missing, %(extra)d extra, %(changed)d changed.")
    if (count := verdicts.count(Verdict.DIFFERENT)) > 1:
        message = _(
            "%(count)d tables differ, first %(table)s: %(missing)d missing, %(extra)d extra, "
            "%(changed)d changed."
        )
    return message % dict(counts or {}, table=name, count=count)
