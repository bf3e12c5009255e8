"""The one validation of jobs, for pages, API and commands."""

from collections.abc import Mapping
from copy import copy
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.validation import StrictSerializer, blame
from datasources.encryption import readable
from datasources.models import Datasource
from engine.errors import SyncError
from jobs.checks.inspection import check_job, missing_plugins, saved_findings
from jobs.dependencies import refuse_cycle
from jobs.models import Engine, Job
from jobs.parameters.permissions import check_change
from jobs.parameters.values import ValuesField, refuse_odd_names, shown_defaults
from jobs.parameters.variables import (
    VariableSerializer,
    refuse_far_time,
)
from jobs.plans.patterns import MAX_TABLES
from jobs.raw_json.masks import MASK
from jobs.serializers import rules
from jobs.serializers.addresses import addresses_in
from jobs.serializers.schedules import ScheduleSerializer, save_schedule
from jobs.serializers.setting_groups import (
    COMMON_SETTINGS,
    FORM_SETTINGS,
    RUN_SETTINGS,
    WINDOW_SETTINGS,
)
from jobs.serializers.tables import TableSerializer, save_tables
from jobs.versions.store import record_version, refuse_stale
from teams import audit
from teams.access import home_project, projects, visible
from teams.fields import NameField, ProjectField
from teams.models import Project, Role

_STATE = (
    *("last_run_id", "last_status", "last_cause", "last_finished_at", "last_success_at"),
    *("stale_at", "updated_at"),
)
_RELATED = ("tables", "schedule", "after", "version")
# The fields behind the attributes that are stored encrypted.
_SEALED = {"parameters": "sealed_parameters", "raw_secrets": "sealed_raw_secrets"}


class DatasourceField(NameField[Datasource]):
    default_error_messages = {
        "does_not_exist": gettext_lazy("There is no datasource named {value}.")
    }

    def __init__(self, label: Any) -> None:
        super().__init__("name", label=label, required=False, allow_null=True)

    def get_queryset(self) -> QuerySet[Datasource]:
        return visible(Datasource.objects.all(), role=Role.EDITOR)


class ParentField(NameField[Job]):
    default_error_messages = {"does_not_exist": gettext_lazy("There is no job named {value}.")}

    def get_queryset(self) -> QuerySet[Job]:
        # A parent that someone else chose stays, even for an editor who cannot see it.
        job, jobs = self.root.instance, visible(Job.objects.all())
        return jobs | Job.objects.filter(pk__in=job.after.all()) if job and job.pk else jobs


class DefaultsField(ValuesField):
    def get_attribute(self, instance: Job) -> dict[str, str]:
        return shown_defaults(instance)


class FindingSerializer(serializers.Serializer[Any]):
    level = serializers.CharField()
    message = serializers.CharField()
    table = serializers.CharField()
    column = serializers.CharField()


class JobSummarySerializer(serializers.ModelSerializer[Job]):
    project = ProjectField(Role.EDITOR)
    kind = serializers.CharField(read_only=True)
    source = DatasourceField(gettext_lazy("Source"))  # type: ignore[assignment]
    target = DatasourceField(gettext_lazy("Target"))
    next_run_at = serializers.DateTimeField(
        source="schedule.next_at", read_only=True, allow_null=True
    )

    class Meta:
        model = Job
        fields = [
            *("id", "name", "project", "kind", "description", "engine", "source", "target"),
            *("next_run_at", *_STATE),
        ]
        read_only_fields = _STATE


class JobSerializer(StrictSerializer, JobSummarySerializer):
    """Saving also checks the job, unless the context has `"check": False`.

    Findings do not stop it: its source may not be there yet.
    """

    version = serializers.IntegerField(required=False, allow_null=True)
    parameters = DefaultsField(required=False)
    variables = serializers.DictField(child=VariableSerializer(), required=False)
    id_source = DatasourceField(gettext_lazy("Datasource for ${end_id}"))
    tables = TableSerializer(many=True, required=False, max_length=MAX_TABLES)  # type: ignore[call-arg]
    schedule = ScheduleSerializer(required=False, allow_null=True)
    after = ParentField(
        slug_field="name",
        many=True,
        required=False,
        label=gettext_lazy("Run after"),
        help_text=gettext_lazy("It runs once when all of these have succeeded in the same round."),
    )
    findings = serializers.SerializerMethodField()

    class Meta:
        model = Job
        fields = [
            *("id", *COMMON_SETTINGS, "project", "kind", "version", "parameters", "variables"),
            *("raw_json", "script", *FORM_SETTINGS, "tables", "schedule", "after"),
            *(*RUN_SETTINGS, *WINDOW_SETTINGS, "findings", "checked_at", "next_run_at", *_STATE),
        ]
        read_only_fields = ["checked_at", *_STATE]

    @extend_schema_field(FindingSerializer(many=True))
    def get_findings(self, job: Job) -> Any:
        return FindingSerializer(saved_findings(job), many=True).data

    def to_internal_value(self, data: Any) -> Any:
        is_new = isinstance(data, Mapping) and not self.instance
        return super().to_internal_value(_with_defaults(data) if is_new else data)

    def validate_parameters(self, given: dict[str, str]) -> dict[str, str]:
        saved = readable(self.instance, "parameters")
        return {
            name: saved.get(name, text) if text == MASK else text for name, text in given.items()
        }

    def validate_variables(self, variables: dict[str, Any]) -> dict[str, Any]:
        refuse_odd_names(variables)
        return variables

    def validate_alert_emails(self, text: str) -> str:
        try:
            return ", ".join(addresses_in(text))
        except SyncError as error:
            raise serializers.ValidationError(str(error)) from None

    def validate_first_start_time(self, moment: datetime | None) -> datetime | None:
        if moment:
            refuse_far_time(moment)
        return moment

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        saved = self.instance or Job()
        job = _changed(copy(saved), attrs)
        check_change(saved, job)
        rules.refuse_unmasking(job, saved, self.initial_data.get("parameters", {}))
        attrs["raw_secrets"], tables = {}, []
        if job.raw_json:
            rules.check_raw(job, saved, attrs)
        elif job.script:
            rules.check_script(job, attrs)
        else:
            tables = rules.checked_tables(job, saved, attrs)
        if not tables or "tables" in attrs:
            attrs["tables"] = tables
        # A raw job may use a plugin that the user has added to their DataX.
        if job.engine == Engine.DATAX and not job.is_raw and (lacking := missing_plugins(job)):
            raise serializers.ValidationError({"engine": [item.message for item in lacking]})
        with blame("after"):
            refuse_cycle(saved, attrs.get("after", []))
        rules.check_variables(job, tables, attrs)
        return attrs

    def create(self, validated_data: dict[str, Any]) -> Job:
        return self.update(Job(), validated_data)

    def update(self, instance: Job, validated_data: dict[str, Any]) -> Job:
        with transaction.atomic():
            refuse_stale(instance, validated_data.get("version"))
            audit.note_leaving(instance, validated_data.get("project"))
            _save_settings(instance, validated_data)
            if "tables" in validated_data:
                save_tables(instance, validated_data["tables"])
            if "schedule" in validated_data:
                save_schedule(instance, validated_data["schedule"])
            if "after" in validated_data:
                instance.after.set(validated_data["after"])
            checks = self.context.get("check", True) or instance.is_raw
            # The version must hold the engine, which the check may be the one to choose.
            if is_complete := instance.engine or not checks:
                record_version(instance, self)
        if checks:
            # It may take long, so it holds no lock.
            check_job(instance)
        if not is_complete:
            with transaction.atomic():
                refuse_stale(instance, None)
                record_version(instance, self)
        return instance


def defaults_for(project: Project, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the project's defaults that a new job with these settings has a use for."""
    unused = set() if entry.get("source") else set(FORM_SETTINGS)
    unused |= {"engine"} if entry.get("script") else set()
    return {name: value for name, value in project.job_defaults.items() if name not in unused}


def _with_defaults(data: Mapping[str, Any]) -> dict[str, Any]:
    project = home_project(Role.EDITOR)
    if named := data.get("project"):
        project = next((each for each in projects(Role.EDITOR) if each.name == named), project)
    return {"project": project.name, **defaults_for(project, data), **data}


def _changed(job: Job, values: Mapping[str, Any]) -> Job:
    for name in values.keys() - _RELATED:
        setattr(job, name, values[name])
    return job


def _save_settings(job: Job, values: Mapping[str, Any]) -> None:
    """Only what was given is written, so that what runs have noted on the job stays."""
    fields = {_SEALED.get(name, name) for name in values.keys() - _RELATED} | {"updated_at"}
    limit_before = job.freshness
    _changed(job, values)
    if job.freshness != limit_before:
        job.stale_at = job.stale_after(job.last_success_at or timezone.now())
        fields.add("stale_at")
    job.save(update_fields=fields if job.pk else None)
