"""The one validation of jobs, for pages, API and commands."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from common.names import is_one_line
from common.validation import StrictSerializer, blame
from engine.errors import SyncError
from jobs.checks.inspection import inspect_defaults, keep_report, missing_plugins, saved_findings
from jobs.checks.mirrors import mirror_problems
from jobs.choices import Engine
from jobs.dependencies import refuse_cycle
from jobs.models import Job
from jobs.parameters.permissions import check_change
from jobs.parameters.values import ValuesField, refuse_odd_names, shown_defaults
from jobs.parameters.variables import VariableSerializer, refuse_far_time
from jobs.plans.patterns import MAX_TABLES
from jobs.raw_json.masks import MASK
from jobs.serializers import rules
from jobs.serializers.addresses import addresses_in
from jobs.serializers.fields import FieldRecipe, changed_spec, recipes
from jobs.serializers.patterns import by_entry, shown_entries
from jobs.serializers.schedules import ScheduleSerializer, save_schedule
from jobs.serializers.sources import DatasourceField, SourceField
from jobs.serializers.tables import TableSerializer, noted_of
from jobs.spec import COPY_SETTINGS, RUN_SETTINGS, WINDOW_SETTINGS, JobSpec
from jobs.verification import refuse_bad_verify, standing
from jobs.versions.references import as_settings, things_of
from jobs.versions.store import refuse_stale, save_spec
from jobs.versions.table_identity import mappings_for
from teams import audit
from teams.access import home_project, visible
from teams.fields import NameField, ProjectField
from teams.models import Project, Role

# In the order in which the API and job files show them.
SETTINGS = (
    *("name", "description", "engine", "jvm_memory", "project", "parameters", "variables"),
    *(
        "raw_json",
        "script",
        *COPY_SETTINGS,
        "source_labels",
        "tables",
        "schedule",
        "after",
        "verify",
    ),
    *(*RUN_SETTINGS, *WINDOW_SETTINGS),
)
_STATE = (
    *("last_run_id", "last_status", "last_cause", "last_finished_at", "last_success_at"),
    *("stale_at", "updated_at"),
)


class ParentField(NameField[Job]):
    default_error_messages = {"does_not_exist": gettext_lazy("There is no job named {value}.")}

    def get_queryset(self) -> QuerySet[Job]:
        # A parent that someone else chose stays, even for an editor who cannot see it.
        job, jobs = self.root.instance, visible(Job.objects.all())
        return jobs | Job.objects.filter(pk__in=job.after.all()) if job and job.pk else jobs


class CureSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    kind = serializers.CharField(
        help_text=gettext_lazy("One of widen, add_column, add_key and grant.")
    )
    sql = serializers.CharField()
    may_apply = serializers.BooleanField(
        help_text=gettext_lazy("The target's own account has the right to run it.")
    )


class FindingSerializer(serializers.Serializer[Any]):
    level = serializers.CharField()
    message = serializers.CharField()
    table = serializers.CharField()
    column = serializers.CharField()
    cure = CureSerializer(allow_null=True)


class JobSummarySerializer(serializers.ModelSerializer[Job]):
    project = ProjectField(Role.EDITOR)
    kind = serializers.CharField(read_only=True)
    source = SourceField(gettext_lazy("Source"))  # type: ignore[assignment]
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
    parameters = ValuesField(required=False)
    variables = serializers.DictField(child=VariableSerializer(), required=False)
    id_source = DatasourceField(gettext_lazy("Datasource for ${end_id}"))
    source_labels = serializers.DictField(
        child=serializers.CharField(allow_blank=True, max_length=200),
        required=False,
        help_text=gettext_lazy("What stands for a source in _source, if not its present name."),
    )
    tables = TableSerializer(many=True, required=False, max_length=MAX_TABLES)  # type: ignore[call-arg]
    schedule = ScheduleSerializer(required=False, allow_null=True)
    after = ParentField(
        slug_field="name",
        many=True,
        required=False,
        label=gettext_lazy("Run after"),
        help_text=gettext_lazy("It runs once when all of these have succeeded in the same round."),
    )
    after_paused = serializers.BooleanField(
        required=False, help_text=gettext_lazy("Its parents do not start it.")
    )
    findings = FindingSerializer(many=True, read_only=True)
    verified_at = serializers.DateTimeField(
        read_only=True,
        allow_null=True,
        help_text=gettext_lazy("When all of its tables, as they are now, were found equal."),
    )

    class Meta:
        model = Job
        fields = [
            *("id", "kind", "version", *SETTINGS, "after_paused"),
            *("findings", "checked_at", "verified_at", "next_run_at", *_STATE),
        ]
        read_only_fields = ["checked_at", *_STATE]

    def build_field(self, field_name: str, *args: Any, **kwargs: Any) -> FieldRecipe:
        if recipe := recipes(JobSpec).get(field_name):
            return recipe[0], dict(recipe[1])
        return super().build_field(field_name, *args, **kwargs)

    def to_representation(self, instance: Any) -> dict[str, Any]:
        spec, mappings = instance.spec, instance.tables.defer("known_schema", "matched_columns")
        noted = {each.pk: noted_of(each) for each in mappings}
        sources = {key: things_of(instance, key) for key in ("source", "more_sources")}
        holders = {key: {each.name: each.pk for each in sources[key]} for key in sources}
        shown: dict[str, Any] = {
            "parameters": shown_defaults(spec),
            "tables": shown_entries(spec, noted),
            "source": [instance.source, *more]
            if (more := sources["more_sources"])
            else instance.source,
            "source_labels": as_settings(spec, holders)["source_labels"],
            "findings": saved_findings(instance),
            "verified_at": standing(instance).verified_at,
        }
        for name in self.Meta.fields:
            shown.setdefault(name, getattr(instance if hasattr(Job, name) else spec, name, None))
        return super().to_representation(shown)

    def to_internal_value(self, data: Any) -> Any:
        is_new = isinstance(data, Mapping) and not self.instance
        return super().to_internal_value(_with_defaults(data) if is_new else data)

    def validate_name(self, name: str) -> str:
        # A name that an earlier release let in must not keep its job from being edited.
        if not is_one_line(name) and name != (self.instance and self.instance.name):
            raise serializers.ValidationError(gettext_lazy("A name must be one line of text."))
        return name

    def validate_parameters(self, given: dict[str, str]) -> dict[str, str]:
        saved = (self.instance or Job()).spec.parameters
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
        return moment and moment.astimezone(UTC)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        job, tables = self.instance or Job(), attrs.pop("tables", None)
        labels, spec = attrs.pop("source_labels", {}), changed_spec(job, attrs)
        check_change(job, spec)
        rules.refuse_unmasking(spec, job.spec, self.initial_data.get("parameters", {}))
        attrs |= rules.checked_for_kind(spec, job.spec, tables, labels)
        spec = changed_spec(job, attrs)
        # A raw job may use a plugin that the user has added to their DataX.
        if spec.engine == Engine.DATAX and not spec.is_raw and (lacking := missing_plugins(spec)):
            raise serializers.ValidationError({"engine": [item.message for item in lacking]})
        if problems := mirror_problems(job, spec):
            raise serializers.ValidationError(by_entry(spec, problems))
        with blame("after"):
            refuse_cycle(job, attrs.get("after", []))
        rules.check_variables(spec, attrs)
        with blame("verify"):
            refuse_bad_verify(spec)
        return attrs

    def create(self, validated_data: dict[str, Any]) -> Job:
        return self.update(Job(), validated_data)

    def update(self, instance: Job, validated_data: dict[str, Any]) -> Job:
        spec, report, validated = changed_spec(instance, validated_data), None, instance.version
        rematch = "tables" in validated_data
        if self.context.get("check", True) or spec.is_raw:
            # First, as it may choose the engine. It may take long, so it holds no lock.
            report = inspect_defaults(instance, spec, mappings_for(instance, spec, rematch=rematch))
            spec = replace(spec, engine=spec.engine or report.engine)
        with transaction.atomic():
            refuse_stale(instance, validated_data.get("version"))
            if instance.version == validated:
                _save(instance, spec, validated_data, rematch=rematch)
                if report:
                    keep_report(instance, report)
                return instance
        # What others have saved meanwhile stays, and the change must suit that too.
        return self.update(instance, self.run_validation(self.initial_data))


def defaults_for(project: Project, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the project's defaults that a new job with these settings has a use for."""
    unused = set() if entry.get("source") else set(COPY_SETTINGS)
    unused |= {"engine"} if entry.get("script") else set()
    return {name: value for name, value in project.job_defaults.items() if name not in unused}


def _with_defaults(data: Mapping[str, Any]) -> dict[str, Any]:
    project = home_project(Role.EDITOR, data.get("project"))
    return {"project": project.name, **defaults_for(project, data), **data}


def _save(job: Job, spec: JobSpec, values: Mapping[str, Any], *, rematch: bool) -> None:
    if spec.name != job.name and Job.objects.filter(name=spec.name).exists():
        raise serializers.ValidationError(
            {"name": job.unique_error_message(Job, ("name",)).messages}
        )
    audit.note_leaving(job, values.get("project"))
    job.after_paused = values.get("after_paused", job.after_paused)
    save_spec(job, spec, rematch=rematch)
    if "schedule" in values:
        save_schedule(job, values["schedule"])
