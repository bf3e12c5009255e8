"""Looking at a job's versions, and going back to one."""

import difflib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from common import yaml_text
from common.validation import valid
from jobs.models import Job, JobVersion
from jobs.serializers.entries import secrets_of, settings_of, to_entry
from jobs.serializers.job import JobSerializer
from jobs.versions.references import as_settings, referents
from teams import audit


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
    return _settings(version, "label")


def restored_name(version: JobVersion) -> str:
    """The job's name then, unless another job has it now."""
    name = version.spec.name
    return version.job.name if Job.objects.filter(name=name).exists() else name


def refusals(version: JobVersion) -> dict[str, str]:
    """Why the user cannot restore it, by the setting at fault."""
    message = gettext("This version cannot be restored, because it uses %(name)s.")
    unusable = (each for each in referents(version.job, version.spec) if not each.is_usable)
    return {each.key: message % {"name": each.label} for each in unusable}


def restore(version: JobVersion, seen: str | None = None) -> Job:
    """Save the job as it was then, as a new version. Its watermarks and its pause stay."""
    if found := refusals(version):
        raise serializers.ValidationError({key: [text] for key, text in found.items()})
    job, spec = version.job, version.spec
    settings = _settings(version, "name") | secrets_of(spec)
    if (spec.raw_json, spec.raw_secrets) == (job.spec.raw_json, job.spec.raw_secrets):
        # Its masks keep their numbers, so that an editor who is no admin leaves it unchanged.
        settings["raw_json"] = spec.raw_json
    settings |= {"name": restored_name(version), "version": seen}
    with audit.restoring(version.number):
        restored: Job = valid(JobSerializer(job, data=settings)).save()
    return restored


def previous(version: JobVersion) -> JobVersion | None:
    earlier = JobVersion.objects.filter(job=version.job_id, number__lt=version.number)
    return earlier.order_by("number").last()


def as_yaml(settings: Mapping[str, Any]) -> str:
    return yaml_text.dump(to_entry(settings, {}))


def _settings(version: JobVersion, naming: str) -> dict[str, Any]:
    spec, names = version.spec, defaultdict[str, dict[str, int]](dict)
    for each in referents(version.job, spec):
        names[each.key][getattr(each, naming)] = each.id or 0
    return settings_of(spec, as_settings(spec, names))
