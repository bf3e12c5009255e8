"""Each change to a job is kept as a version."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F
from django.utils.translation import gettext as _
from rest_framework import serializers

from common.validation import writable_data
from datasources.encryption import readable
from jobs.models import Job, JobVersion
from jobs.models.tables import with_columns
from jobs.versions.references import identities, references_of
from teams import audit
from teams.access import current
from teams.models import Verb

_SHOWN = ("project", "source", "target", "id_source", "schedule")


def refuse_stale(job: Job, seen: int | None) -> None:
    """Raises if the job has changed since the version that its editor saw.

    Inside a transaction this also keeps others from saving the job until it ends.
    """
    if not job.pk:
        return
    rows = Job.objects.filter(pk=job.pk)
    rows.update(version=F("version"))
    job.version = rows.values_list("version", flat=True).first() or 0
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


def record_version(job: Job, serializer: serializers.Serializer[Job]) -> None:
    """Keep the job as it is now saved, unless nothing has changed since its last version."""
    whole = Job.objects.select_related(*_SHOWN).prefetch_related(with_columns(), "after")
    fresh = whole.get(pk=job.pk)
    version = JobVersion(job=job, number=job.version + 1, author=current().username)
    version.settings, version.references = settings_of(fresh, serializer), references_of(fresh)
    version.parameters = readable(fresh, "parameters")
    version.raw_secrets = readable(fresh, "raw_secrets")
    last = job.versions.order_by("number").last()
    changed = _changed_keys(last, version) if last else []
    if last and not changed:
        return
    version.save()
    job.version = version.number
    job.save(update_fields=["version"])
    verb = Verb.CHANGED if last else Verb.CREATED
    audit.record(verb, job, ", ".join(changed), version.get_absolute_url() if last else "")


def note_engine(job: Job) -> None:
    """Complete the current version of a job that was saved before a check chose its engine."""
    for version in job.versions.filter(number=job.version, settings__engine=""):
        version.settings["engine"] = job.engine
        version.save(update_fields=["settings"])


def settings_of(job: Job, serializer: serializers.Serializer[Job]) -> dict[str, Any]:
    """All that it takes to make the job again, with its secrets masked."""
    settings = writable_data(serializer, job)
    # These are its state and not what it does, so no version holds them and no restore sets them.
    del settings["version"]
    if settings["schedule"]:
        del settings["schedule"]["paused"]
    return settings


def _changed_keys(before: JobVersion, after: JobVersion) -> list[str]:
    old, new = _comparable(before), _comparable(after)
    return [name for name in new if old.get(name) != new[name]]


def _comparable(version: JobVersion) -> Mapping[str, Any]:
    return {
        **version.settings,
        **identities(version),
        "parameters": readable(version, "parameters"),
    }
