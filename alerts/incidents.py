"""When an incident begins and ends. A run's end and its incident are saved together."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from alerts.models import Affected, Incident
from datasources.models import Datasource
from jobs.models import Job

_OPEN = Incident.objects.filter(closed_at=None)
# Those that a load begins or ends.
_OF_LOADS = _OPEN.filter(
    kind__in=(Incident.Kind.FAILURE, Incident.Kind.OUTAGE, Incident.Kind.STALE)
)


def failed(job: Job, cause: str, link: str, unreachable: Datasource | None = None) -> None:
    """A run has failed for good. Nothing new is told of a job that was failing already."""
    if _OF_LOADS.filter(jobs=job).exclude(kind=Incident.Kind.STALE).exists():
        return
    kind = Incident.Kind.OUTAGE if unreachable else Incident.Kind.FAILURE
    shared = _OPEN.filter(datasource=unreachable).first() if unreachable else None
    incident = shared or Incident.objects.create(
        kind=kind, datasource=unreachable, cause=cause, link=link
    )
    Affected.objects.create(incident=incident, job=job)


def succeeded(job: Job) -> None:
    """One success ends an outage: a job that then goes on failing has a cause of its own."""
    for incident in _OF_LOADS.filter(jobs=job):
        more = (each.id for each in job.spec.more_sources)
        if incident.datasource_id in (None, job.source_id, job.target_id, *more):
            _OPEN.filter(pk=incident.pk).update(closed_at=timezone.now())
        else:
            # It was moved to another datasource, which says nothing of this one.
            incident.affected.filter(job=job).delete()


def schema_changed(job: Job, cause: str, link: str) -> None:
    """It is over as soon as it has begun, and is told once."""
    incident = Incident.objects.create(
        kind=Incident.Kind.SCHEMA, cause=cause, link=link, closed_at=timezone.now()
    )
    Affected.objects.create(incident=incident, job=job)


def begin(kind: Incident.Kind, job: Job, cause: str, link: str) -> None:
    """For what a comparison finds. Nothing new is told while the same is known of the job."""
    if not _OPEN.filter(kind=kind, jobs=job).exists():
        incident = Incident.objects.create(kind=kind, cause=cause, link=link)
        Affected.objects.create(incident=incident, job=job)


def end(kind: Incident.Kind, job: Job) -> None:
    _OPEN.filter(kind=kind, jobs=job).update(closed_at=timezone.now())


def find_stale() -> None:
    now, known = timezone.now(), _OPEN.filter(kind=Incident.Kind.STALE)
    watched = Affected.objects.filter(incident__in=known)
    # Their limit was raised or removed, and no success is needed to end these.
    excused = watched.exclude(job__stale_at__lte=F("incident__opened_at"))
    if ids := list(excused.values_list("incident", flat=True)):
        known.filter(pk__in=ids).delete()
    stale = Job.objects.filter(stale_at__lte=now).exclude(pk__in=watched.values("job"))
    for job_id in stale.values_list("pk", flat=True):
        with transaction.atomic():
            # Another process may be here too, and a run may be ending.
            Job.objects.select_for_update(no_key=True).filter(pk=job_id).values("pk").first()
            if job := stale.filter(pk=job_id).first():
                link = job.get_absolute_url()
                incident = Incident.objects.create(kind=Incident.Kind.STALE, link=link)
                Affected.objects.create(incident=incident, job=job)
