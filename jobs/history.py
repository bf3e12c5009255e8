"""Looking at a job's versions, and going back to one."""

import difflib
from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from common import yaml_text
from common.validation import valid
from datasources.sealing import readable
from jobs import raw
from jobs.entries import to_entry
from jobs.models import Job, JobVersion
from jobs.serializers import JobSerializer


class VersionSummarySerializer(serializers.ModelSerializer[JobVersion]):
    class Meta:
        model = JobVersion
        fields = ["number", "author", "created_at"]


class VersionSerializer(VersionSummarySerializer):
    diff = serializers.SerializerMethodField(help_text=_("From the version before, unified."))

    class Meta:
        model = JobVersion
        fields = [*VersionSummarySerializer.Meta.fields, "settings", "diff"]

    def get_diff(self, version: JobVersion) -> str:
        return "\n".join(diff(as_yaml(previous(version)), as_yaml(version)))


def diff(before: str, after: str) -> list[str]:
    """The hunks of a unified diff."""
    return list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]


def restore(version: JobVersion, seen: str | None = None) -> Job:
    """Save the job as it was then, as a new version. Its marks and its pause stay as they are."""
    job, settings = version.job, {**version.settings, "version": seen}
    settings["parameters"] = readable(version, "parameters")
    secrets = readable(version, "raw_secrets")
    if (settings["raw_json"], secrets) != (job.raw_json, readable(job, "raw_secrets")):
        settings["raw_json"] = raw.unmask(settings["raw_json"], secrets)
    restored: Job = valid(JobSerializer(job, data=settings)).save()
    return restored


def previous(version: JobVersion) -> JobVersion | None:
    earlier = JobVersion.objects.filter(job=version.job_id, number__lt=version.number)
    return earlier.order_by("number").last()


def as_yaml(version: JobVersion | None) -> str:
    if version is None:
        return ""
    # PostgreSQL keeps a JSON object's keys in an order of its own.
    settings = {name: version.settings[name] for name in _order(version.settings)}
    return yaml_text.dump(to_entry(settings, {}))


def _order(settings: dict[str, Any]) -> list[str]:
    return [name for name in JobSerializer.Meta.fields if name in settings]
