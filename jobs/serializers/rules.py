"""What a job's settings must satisfy together. A breach is blamed on the field to change."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from common.validation import blame
from datasources.encryption import readable
from engine.errors import SyncError
from engine.jobfile import parse_job
from jobs.models import Engine, Job
from jobs.models.tables import with_columns
from jobs.parameters.values import find_parameters, shown_defaults, text_of
from jobs.parameters.variables import (
    EPOCH,
    IDS,
    java_format,
    values_of,
    variables_in,
)
from jobs.plans.patterns import MAX_TABLES
from jobs.raw_json import raw
from jobs.raw_json.masks import MASK
from jobs.serializers.capabilities import end_problems, no_sql, table_problems
from jobs.serializers.setting_groups import FORM_SETTINGS, SCRIPT_SETTINGS
from jobs.serializers.tables import TableSerializer, expand_patterns


def _refuse(problems: Mapping[str, Any]) -> None:
    if problems:
        raise serializers.ValidationError(dict(problems))


def _refuse_form_settings(job: Job, message: str, allowed: tuple[str, ...] = ()) -> None:
    blank = Job()
    changed = [name for name in FORM_SETTINGS if getattr(job, name) != getattr(blank, name)]
    _refuse({name: [message] for name in changed if name not in allowed})


def refuse_unmasking(job: Job, saved: Job, typed: Mapping[str, str]) -> None:
    """A parameter may be secret only by its place in the JSON."""
    message = _("The parameter %(name)s would stop being secret: remove it, or type it again.")
    before = shown_defaults(saved)
    for name, text in shown_defaults(job).items():
        if before.get(name) == typed.get(name, MASK) == MASK != text:
            _refuse({"parameters": [message % {"name": name}]})


def check_raw(job: Job, saved: Job, attrs: dict[str, Any]) -> None:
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


def check_script(job: Job, attrs: dict[str, Any]) -> None:
    message = _("A SQL step has only its script and its target.")
    _refuse_form_settings(job, message, SCRIPT_SETTINGS)
    _refuse({"tables": [message]} if attrs.get("tables") else end_problems(job, "target"))
    if job.target and not job.target.system.takes_scripts:
        _refuse({"target": no_sql(job.target.system)})
    if attrs.get("engine") == Engine.DATAX:
        _refuse({"engine": [_("DataX does not run SQL steps.")]})
    attrs["engine"] = Engine.BUILTIN.value


def checked_tables(job: Job, saved: Job, attrs: dict[str, Any]) -> list[dict[str, Any]]:
    tables: list[dict[str, Any]] | None = attrs.get("tables")
    if tables is None:
        kept = list(saved.tables.prefetch_related(with_columns("columns"))) if saved.pk else []
        tables = list(TableSerializer(kept, many=True).data)
    problems = end_problems(job, "source", "target")
    _refuse(problems if tables else problems | {"tables": [_("A job needs at least one table.")]})
    with blame("tables"):
        tables = expand_patterns(job, tables)
        if len(tables) > MAX_TABLES:
            raise SyncError(_("A job has at most %(most)d tables.") % {"most": MAX_TABLES})
    _refuse(table_problems(job, tables))
    return tables


def check_variables(job: Job, tables: list[dict[str, Any]], attrs: dict[str, Any]) -> None:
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
