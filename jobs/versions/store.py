"""Each change to a job is kept as a version."""

from dataclasses import replace

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from jobs.models import Job, JobVersion
from jobs.parameters.variables import zone_of
from jobs.spec import JobSpec, names_of
from jobs.verification import next_comparison
from jobs.versions.table_identity import save_mappings
from teams import audit
from teams.access import current
from teams.models import Verb

_COPIED = (
    *("name", "description", "kind", "engine", "overlap", "freshness", "worker_group"),
    *("alert_emails", "parameters", "raw_secrets"),
)
_REFERRED = ("project", "source", "target", "id_source")
# They change only together with a setting that users know.
_IMPLIED = ("kind", "raw_secrets", "lacks_key")


def refuse_stale(job: Job, seen: int | None) -> None:
    """Raises if the job has changed since the version that its editor saw.

    Inside a transaction this also keeps others from saving the job until it ends.
    """
    if not job.pk:
        return
    Job.objects.filter(pk=job.pk).update(version=F("version"))
    job.refresh_from_db()
    if seen is not None and seen != job.version:
        last = job.versions.order_by("number").last()
        message = _(
            "%(user)s saved this job as version %(number)d while you were editing it. "
            "Look at that version before you save over it."
        )
        user = last.author if last and last.author else _("A command")
        raise serializers.ValidationError(
            {"version": [message % {"user": user, "number": job.version}]}, "conflict"
        )


def save_spec(job: Job, spec: JobSpec, *, rematch: bool) -> None:
    """Make it the job's, as a new version unless nothing changes. Call `refuse_stale` first."""
    old = job.spec
    for name in _COPIED:
        setattr(job, name, getattr(spec, name))
    for name in _REFERRED:
        setattr(job, f"{name}_id", (reference := getattr(spec, name)) and reference.id)
    if spec.freshness != old.freshness:
        job.stale_at = job.stale_after(job.last_success_at or timezone.now())
    if (spec.verify, zone_of(spec)) != (old.verify, zone_of(old)):
        job.verify_at = next_comparison(spec, timezone.now())
    if not job.pk:
        job.save()
    spec = save_mappings(job, spec, rematch=rematch)
    if spec.after != old.after:
        job.after.set(parent.id for parent in spec.after if parent.id)
    if spec.more_sources != old.more_sources:
        job.more_sources.set(source.id for source in spec.more_sources if source.id)
    add_version(job, spec)


def add_version(job: Job, spec: JobSpec) -> None:
    """For a spec that has the ids of the job's tables."""
    if spec != (old := job.spec):
        version = JobVersion(job=job, number=job.version + 1, author=current().username)
        version.spec = spec
        # The job's also hold those that a wrong key hides, which may yet be found.
        version.sealed_parameters = job.sealed_parameters
        version.sealed_raw_secrets = job.sealed_raw_secrets
        version.save()
        _audit(version, old, spec)
        job.version = version.number
    job.save()


def note_engine(job: Job, engine: str) -> None:
    """Complete the current version of a job that was saved before a check chose its engine."""
    if not job.engine:
        version = job.versions.get(number=job.version)
        version.spec = job.specs[job.version] = replace(job.spec, engine=engine)
        version.save(update_fields=["spec_json"])
        Job.objects.filter(pk=job.pk, version=job.version).update(engine=engine)
        job.engine = engine


def _audit(version: JobVersion, old: JobSpec, new: JobSpec) -> None:
    if version.number == 1:
        audit.record(Verb.CREATED, version.job)
        return
    changed = (name for name in names_of(JobSpec) if getattr(old, name) != getattr(new, name))
    detail = ", ".join(name for name in changed if name not in _IMPLIED)
    audit.record(Verb.CHANGED, version.job, detail, version.get_absolute_url())
