"""Looking at a job's versions, and going back to one."""

import difflib
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from common import yaml_text
from common.validation import valid
from datasources.encryption import readable
from jobs.models import Job, JobVersion
from jobs.raw_json import raw
from jobs.serializers.entries import to_entry
from jobs.serializers.job import JobSerializer
from jobs.versions.references import as_settings, referents


class VersionSummarySerializer(serializers.ModelSerializer[JobVersion]):
    class Meta:
        model = JobVersion
        fields = ["number", "author", "created_at"]


class VersionSerializer(VersionSummarySerializer):
    settings = serializers.SerializerMethodField()
    diff = serializers.SerializerMethodField(help_text=_("From the version before, unified."))

    class Meta:
        model = JobVersion
        fields = [*VersionSummarySerializer.Meta.fields, "settings", "diff"]

    def get_settings(self, version: JobVersion) -> dict[str, Any]:
        return shown_settings(version)

    def get_diff(self, version: JobVersion) -> str:
        before = previous(version)
        text = as_yaml(shown_settings(before)) if before else ""
        return "\n".join(diff(text, as_yaml(shown_settings(version))))


def diff(before: str, after: str) -> list[str]:
    """The hunks of a unified diff."""
    return list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]


def shown_settings(version: JobVersion) -> dict[str, Any]:
    """What it refers to has its present name, so that equal names are the same thing."""
    return {**version.settings, **as_settings({each: each.label for each in referents(version)})}


def restored_name(version: JobVersion) -> str:
    """The job's name then, unless another job has it now."""
    name: str = version.settings["name"]
    return version.job.name if Job.objects.filter(name=name).exists() else name


def refusals(version: JobVersion) -> dict[str, str]:
    """Why the user cannot restore it, by the setting at fault."""
    message = gettext("This version cannot be restored, because it uses %(name)s.")
    unusable = (each for each in referents(version) if not each.is_usable)
    return {each.key: message % {"name": each.label} for each in unusable}


def restore(version: JobVersion, seen: str | None = None) -> Job:
    """Save the job as it was then, as a new version. Its watermarks and its pause stay."""
    job, settings = version.job, {**version.settings, **_present_names(version), "version": seen}
    settings["name"] = restored_name(version)
    settings["parameters"] = readable(version, "parameters")
    secrets = readable(version, "raw_secrets")
    if (settings["raw_json"], secrets) != (job.raw_json, readable(job, "raw_secrets")):
        settings["raw_json"] = raw.unmask(settings["raw_json"], secrets)
    restored: Job = valid(JobSerializer(job, data=settings)).save()
    return restored


def previous(version: JobVersion) -> JobVersion | None:
    earlier = JobVersion.objects.filter(job=version.job_id, number__lt=version.number)
    return earlier.order_by("number").last()


def as_yaml(settings: Mapping[str, Any]) -> str:
    # PostgreSQL keeps a JSON object's keys in an order of its own.
    ordered = {name: settings[name] for name in JobSerializer.Meta.fields if name in settings}
    return yaml_text.dump(to_entry(ordered, {}))


def _present_names(version: JobVersion) -> dict[str, Any]:
    if found := refusals(version):
        raise serializers.ValidationError({key: [text] for key, text in found.items()})
    return as_settings({each: each.name for each in referents(version)})
