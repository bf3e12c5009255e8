"""What a project's new jobs start from."""

from typing import Any

from rest_framework import serializers

from common.validation import StrictSerializer
from common.versioned import Versioned
from jobs.serializers.entries import blank_job
from jobs.serializers.job import JobSerializer
from jobs.spec import COPY_SETTINGS, RUN_SETTINGS
from teams import audit
from teams.models import Project

COPY_DEFAULTS = tuple(name for name in COPY_SETTINGS if name not in ("source", "target"))
RUN_DEFAULTS = ("engine", "jvm_memory", *RUN_SETTINGS)
_NAMES = (*RUN_DEFAULTS, *COPY_DEFAULTS)


class _Defaults(StrictSerializer):
    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        fields = JobSerializer().get_fields()
        return {name: fields[name] for name in _NAMES} | super().get_fields()

    def validate_alert_emails(self, text: str) -> str:
        return JobSerializer().validate_alert_emails(text)

    def to_representation(self, instance: Project) -> dict[str, Any]:
        usual = blank_job()
        return {name: usual[name] for name in _NAMES} | dict(instance.job_defaults)

    def update(self, instance: Project, validated_data: dict[str, Any]) -> Project:
        usual = blank_job()
        defaults = {name: value for name, value in validated_data.items() if value != usual[name]}
        audit.save(instance, audit.assign(instance, {"job_defaults": defaults}))
        return instance


class JobDefaultsSerializer(Versioned, _Defaults):
    """The settings that a project's new jobs start from. What is left out has its usual value."""
