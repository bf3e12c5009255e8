"""What a job's settings must satisfy together. A breach is blamed on the field to change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from common.validation import blame
from engine.datax.jobfile import parse_job
from engine.errors import SyncError
from jobs.choices import Engine
from jobs.parameters.values import parameters_of, shown_defaults, text_of
from jobs.parameters.variables import EPOCH, IDS, java_format, values_of, variables_in
from jobs.plans.expansion import expanded, labels_for
from jobs.plans.patterns import MAX_TABLES
from jobs.raw_json import raw
from jobs.raw_json.masks import MASK
from jobs.serializers.capabilities import end_problems, no_sql, table_problems
from jobs.serializers.patterns import by_entry, entries_from, plain_entries
from jobs.spec import COPY_SETTINGS, SCRIPT_SETTINGS, JobSpec
from jobs.versions.references import datasource_of

type Entries = list[dict[str, Any]] | None


def _refuse(problems: Mapping[str, Any]) -> None:
    if problems:
        raise serializers.ValidationError(dict(problems))


def _refuse_copy_settings(spec: JobSpec, message: str, allowed: tuple[str, ...] = ()) -> None:
    blank = JobSpec()
    changed = [name for name in COPY_SETTINGS if getattr(spec, name) != getattr(blank, name)]
    _refuse({name: [message] for name in changed if name not in allowed})


def refuse_unmasking(spec: JobSpec, saved: JobSpec, typed: Mapping[str, str]) -> None:
    """A parameter may be secret only by its place in the JSON."""
    message = _("The parameter %(name)s would stop being secret: remove it, or type it again.")
    before = shown_defaults(saved)
    for name, text in shown_defaults(spec).items():
        if before.get(name) == typed.get(name, MASK) == MASK != text:
            _refuse({"parameters": [message % {"name": name}]})


def checked_for_kind(
    spec: JobSpec, saved: JobSpec, tables: Entries, labels: Mapping[str, str]
) -> dict[str, Any]:
    """The settings that follow from those that were given. `tables` is None if none were."""
    no_tables: dict[str, Any] = {"tables": (), "patterns": (), "source_labels": {}}
    if spec.is_raw:
        return no_tables | _checked_raw(spec, saved, tables)
    if spec.is_script:
        _check_script(spec, saved, tables)
        return no_tables | {"raw_secrets": {}, "engine": Engine.BUILTIN.value}
    checked = _checked_tables(spec, saved, tables, labels)
    # Saving them has their columns matched afresh.
    is_same = tables is None and all(getattr(checked, n) == getattr(saved, n) for n in no_tables)
    return {"raw_secrets": {}} | {n: getattr(checked, n) for n in no_tables if not is_same}


def _checked_raw(spec: JobSpec, saved: JobSpec, tables: Entries) -> dict[str, Any]:
    if spec.source or spec.target or spec.script or tables:
        message = _("A job is raw JSON, or has a source, a target and tables; not both.")
        _refuse({"raw_json": [message]})
    _refuse_copy_settings(spec, _("A raw job says this in its JSON."))
    with blame("raw_json"):
        if len(raw.plugins(parse_job(spec.raw_json))) > 1:
            raise SyncError(_("DataX runs only the first entry of content: make each its own job."))
        text, secrets = raw.hide_secrets(spec.raw_json, saved.raw_json, saved.raw_secrets)
    return {"raw_json": text, "raw_secrets": secrets}


def _check_script(spec: JobSpec, saved: JobSpec, tables: Entries) -> None:
    message = _("A SQL step has only its script and its target.")
    _refuse_copy_settings(spec, message, SCRIPT_SETTINGS)
    _refuse({"tables": [message]} if tables else end_problems(spec, "target"))
    if not (system := datasource_of(spec.target).system).takes_scripts:
        _refuse({"target": no_sql(system)})
    if spec.engine == Engine.DATAX != saved.engine:
        _refuse({"engine": [_("DataX does not run SQL steps.")]})


def _checked_tables(
    spec: JobSpec, saved: JobSpec, given: Entries, labels: Mapping[str, str]
) -> JobSpec:
    problems = end_problems(spec, "source", "target")
    if not (spec.tables if given is None else given):
        problems["tables"] = [_("A job needs at least one table.")]
    _refuse(problems)
    with blame("source_labels"):
        spec = replace(spec, source_labels=labels_for(spec, saved, labels))
    if given or (spec.sources, spec.source_labels) != (saved.sources, saved.source_labels):
        with blame("tables"):
            spec = expanded(spec, saved, entries_from(spec, given or plain_entries(saved)))
            if len(spec.tables) > MAX_TABLES:
                raise SyncError(_("A job has at most %(most)d tables.") % {"most": MAX_TABLES})
    _refuse(by_entry(spec, table_problems(spec)))
    return spec


def check_variables(spec: JobSpec, attrs: dict[str, Any]) -> None:
    if spec.time_format:
        with blame("time_format"):
            java_format(EPOCH, spec.time_format, "UTC")
    if values_of(variables_in(spec, text_of(spec))) & IDS:
        if not spec.id_query:
            _refuse({"id_query": [_("A window of ids needs a query that gives the highest id.")]})
        if not spec.id_datasource:
            _refuse({"id_source": [_("Choose a datasource.")]})
        if not (system := datasource_of(spec.id_datasource).system).speaks_sql:
            _refuse({"id_source": no_sql(system)})
    unset = [each for each in parameters_of(spec) if each.must_be_given]
    message = _("Nobody would give the parameter %(name)s to such a run: give it a default.")
    for trigger in ("schedule", "after"):
        # A paused schedule is kept for later, as after an import.
        wanted = attrs.get(trigger)
        if unset and wanted and not (trigger == "schedule" and wanted.get("paused")):
            _refuse({trigger: [message % {"name": unset[0].name}]})
