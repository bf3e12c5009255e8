"""The one validation of jobs, for pages, API and commands."""

from collections.abc import Mapping
from copy import copy
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.validation import StrictSerializer, blame
from datasources.models import Datasource
from datasources.sealing import readable
from engine.errors import SyncError
from engine.jobfile import parse_job
from jobs import raw
from jobs.addresses import addresses_in
from jobs.checking import check_job, missing_plugins, saved_findings
from jobs.dependencies import refuse_cycle
from jobs.guards import check_change
from jobs.masking import MASK
from jobs.misfits import end_misfits, no_sql, table_misfits
from jobs.models import Engine, Job
from jobs.models.tables import with_columns
from jobs.parameters import ValuesField, find_parameters, refuse_odd_names, shown_defaults, text_of
from jobs.schedules import ScheduleSerializer, save_schedule
from jobs.table_serializers import TableSerializer, expand_patterns, save_tables
from jobs.tables import MAX_TABLES
from jobs.variables import (
    EPOCH,
    IDS,
    VariableSerializer,
    java_format,
    refuse_far_time,
    values_of,
    variables_in,
)
from jobs.versions import record_version, refuse_stale
from teams import audit
from teams.access import home_project, projects, visible
from teams.fields import NameField, ProjectField
from teams.models import Project, Role

COMMON_SETTINGS = ("name", "description", "engine", "jvm_memory")
FORM_SETTINGS = (
    *("source", "target", "channels", "error_limit", "rows_per_second", "bytes_per_second"),
    *("batch_size", "source_session_sql", "target_session_sql", "add_new_columns"),
    *("allow_empty", "allow_rounding", "zero_dates_as_null", "direct_writes"),
)
RUN_SETTINGS = (
    *("overlap", "timeout", "stall_limit", "retries", "retry_delay"),
    *("freshness", "worker_group", "alert_emails"),
)
WINDOW_SETTINGS = ("time_format", "first_start_time", "first_start_id", "id_source", "id_query")
# Those of FORM_SETTINGS that a SQL step has too.
SCRIPT_SETTINGS = ("target", "direct_writes")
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
        help_text=gettext_lazy("It runs once when all of these have succeeded since its last run."),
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
        _refuse_unmasking(job, saved, self.initial_data.get("parameters", {}))
        attrs["raw_secrets"], tables = {}, []
        if job.raw_json:
            _check_raw(job, saved, attrs)
        elif job.script:
            _check_script(job, attrs)
        else:
            tables = _checked_tables(job, saved, attrs)
        if not tables or "tables" in attrs:
            attrs["tables"] = tables
        # A raw job may use a plugin that the user has added to their DataX.
        if job.engine == Engine.DATAX and not job.is_raw and (lacking := missing_plugins(job)):
            raise serializers.ValidationError({"engine": [item.message for item in lacking]})
        with blame("after"):
            refuse_cycle(saved, attrs.get("after", []))
        _check_variables(job, tables, attrs)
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


def _refuse(problems: Mapping[str, Any]) -> None:
    if problems:
        raise serializers.ValidationError(dict(problems))


def _refuse_form_settings(job: Job, message: str, allowed: tuple[str, ...] = ()) -> None:
    blank = Job()
    changed = [name for name in FORM_SETTINGS if getattr(job, name) != getattr(blank, name)]
    _refuse({name: [message] for name in changed if name not in allowed})


def _refuse_unmasking(job: Job, saved: Job, typed: Mapping[str, str]) -> None:
    """A parameter may be secret only by its place in the JSON."""
    message = _("The parameter %(name)s would stop being secret: remove it, or type it again.")
    before = shown_defaults(saved)
    for name, text in shown_defaults(job).items():
        if before.get(name) == typed.get(name, MASK) == MASK != text:
            _refuse({"parameters": [message % {"name": name}]})


def _check_raw(job: Job, saved: Job, attrs: dict[str, Any]) -> None:
    if job.source or job.target or job.script or attrs.get("tables"):
        message = _("A job is raw JSON, or has a source, a target and tables; not both.")
        _refuse({"raw_json": [message]})
    _refuse_form_settings(job, _("A raw job says this in its JSON."))
    with blame("raw_json"):
        if len(raw.plugins(parse_job(job.raw_json))) > 1:
            raise SyncError(_("DataX runs only the first entry of content: make each its own job."))
        attrs["raw_json"], attrs["raw_secrets"] = raw.hide_secrets(
            job.raw_json, saved.raw_json, readable(saved, "raw_secrets")
        )


def _check_script(job: Job, attrs: dict[str, Any]) -> None:
    message = _("A SQL step has only its script and its target.")
    _refuse_form_settings(job, message, SCRIPT_SETTINGS)
    _refuse({"tables": [message]} if attrs.get("tables") else end_misfits(job, "target"))
    if job.target and not job.target.system.takes_scripts:
        _refuse({"target": no_sql(job.target.system)})
    if attrs.get("engine") == Engine.DATAX:
        _refuse({"engine": [_("DataX does not run SQL steps.")]})
    attrs["engine"] = Engine.BUILTIN.value


def _checked_tables(job: Job, saved: Job, attrs: dict[str, Any]) -> list[dict[str, Any]]:
    tables: list[dict[str, Any]] | None = attrs.get("tables")
    if tables is None:
        kept = list(saved.tables.prefetch_related(with_columns("columns"))) if saved.pk else []
        tables = list(TableSerializer(kept, many=True).data)
    problems = end_misfits(job, "source", "target")
    _refuse(problems if tables else problems | {"tables": [_("A job needs at least one table.")]})
    with blame("tables"):
        tables = expand_patterns(job, tables)
        if len(tables) > MAX_TABLES:
            raise SyncError(_("A job has at most %(most)d tables.") % {"most": MAX_TABLES})
    _refuse(table_misfits(job, tables))
    return tables


def _check_variables(job: Job, tables: list[dict[str, Any]], attrs: dict[str, Any]) -> None:
    columns = [each for table in tables for each in table.get("columns", []) if each["target"]]
    text, defaults = text_of(job, tables, columns), readable(job, "parameters")
    if job.time_format:
        with blame("time_format"):
            java_format(EPOCH, job.time_format, "UTC")
    if values_of(variables_in(job, text, defaults)) & IDS:
        if not job.id_query:
            _refuse({"id_query": [_("A window of ids needs a query that gives the highest id.")]})
        if not (datasource := job.id_datasource):
            _refuse({"id_source": [_("Choose a datasource.")]})
        elif not datasource.system.speaks_sql:
            _refuse({"id_source": no_sql(datasource.system)})
    unset = [each for each in find_parameters(text, defaults, job.variables) if each.must_be_given]
    message = _("Nobody would give the parameter %(name)s to such a run: give it a default.")
    for trigger in ("schedule", "after"):
        # A paused schedule is kept for later, as after an import.
        wanted = attrs.get(trigger)
        if unset and wanted and not (trigger == "schedule" and wanted.get("paused")):
            _refuse({trigger: [message % {"name": unset[0].name}]})
