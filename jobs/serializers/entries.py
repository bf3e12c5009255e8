"""A job's settings as plain data: in full, and in the short form that files and diffs use."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from engine.plans import Origin
from jobs.choices import CatchUp
from jobs.models import Job
from jobs.parameters.values import shown_defaults
from jobs.raw_json import raw
from jobs.serializers.fields import plain
from jobs.serializers.job import SETTINGS, JobSerializer
from jobs.serializers.patterns import PATTERN_KEYS, plain_entries
from jobs.spec import TABLE_SETTINGS, JobSpec, TableSpec
from jobs.versions.references import as_settings, holders_of

# A table's keys in a file, and in the API.
_API_KEYS = {"source": "source_table", "target": "target_table"}
FILE_KEYS = {long: short for short, long in _API_KEYS.items()}
# The mode is always written: it is what a reader most needs to know.
_USUAL_TABLE = plain(TableSpec()) | {"mode": None}
_USUAL_COLUMN = {"origin": Origin.COLUMN, "transforms": [], "type": "", "as_written": False}


def settings_of(spec: JobSpec, names: Mapping[str, Any]) -> dict[str, Any]:
    """As `JobSerializer` takes them, with secrets masked. `names` stand for its references."""
    settings = plain(spec) | dict(names) | {"parameters": shown_defaults(spec)}
    settings["tables"] = plain_entries(spec)
    return {name: settings[name] for name in SETTINGS}


def current_settings(job: Job) -> dict[str, Any]:
    settings = settings_of(job.spec, as_settings(job.spec, holders_of(job)))
    if settings["schedule"]:
        settings["schedule"]["paused"] = job.schedule.paused
    return settings


def secrets_of(spec: JobSpec) -> dict[str, Any]:
    """The settings that `settings_of` masks, for saving them where the masks mean nothing."""
    return {"parameters": spec.parameters, "raw_json": raw.unmask(spec.raw_json, spec.raw_secrets)}


def blank_job() -> dict[str, Any]:
    """Each setting as a new job has it when nothing is said."""
    blank = settings_of(JobSpec(), {})
    return {name: blank[name] for name in blank if name not in ("name", "project")}


def to_entry(settings: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    entry = _unusual(settings, blank_job() | dict(defaults))
    if schedule := entry.get("schedule"):
        entry["schedule"] = _unusual(schedule, {"paused": False, "catch_up": CatchUp.ONCE})
    if "tables" in entry:
        entry["tables"] = [_table_entry(table) for table in entry.pop("tables")]
    return entry


def from_entry(entry: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """What `JobSerializer` takes, with every setting spelt out. It judges what is malformed."""
    blank = blank_job()
    given = {name: value for name, value in entry.items() if _is_said(name, value, blank)}
    settings = blank | dict(defaults) | given
    if isinstance(settings["after"], str):
        settings["after"] = [settings["after"]]
    if isinstance(settings["tables"], list):
        settings["tables"] = [_table_settings(table) for table in settings["tables"]]
    return settings


def _is_said(name: str, value: object, blank: Mapping[str, Any]) -> bool:
    """A key with nothing after it says nothing, unless null is one of its values."""
    return value is not None or name in _nullable() or name not in blank


@cache
def _nullable() -> frozenset[str]:
    return frozenset(name for name, field in JobSerializer().fields.items() if field.allow_null)


def _unusual(values: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in usual or usual[key] != value}


def _table_entry(table: Mapping[str, Any]) -> dict[str, Any]:
    unusual = _unusual(table, _USUAL_TABLE)
    entry = {key: table[key] for key in PATTERN_KEYS if table.get(key)}
    entry |= {FILE_KEYS.get(key, key): unusual[key] for key in TABLE_SETTINGS if key in unusual}
    if table["columns"]:
        entry["columns"] = [_column_entry(column) for column in table["columns"]]
    return entry


def _column_entry(column: Mapping[str, Any]) -> dict[str, Any] | str:
    entry = _unusual(column, _USUAL_COLUMN)
    if column["origin"] == Origin.LOADED_AT:
        del entry["source"]
    is_plain = entry == dict.fromkeys(("source", "target"), column["source"])
    return str(column["source"]) if is_plain else entry


def _table_settings(entry: object) -> object:
    if isinstance(entry, str):
        return {"source_table": entry}
    if not isinstance(entry, dict):
        return entry
    table = {_API_KEYS.get(key, key): value for key, value in entry.items() if value is not None}
    if isinstance(table.get("key"), str):
        table["key"] = [table["key"]]
    if isinstance(table.get("columns"), list):
        table["columns"] = [
            {"source": column} if isinstance(column, str) else column for column in table["columns"]
        ]
    return table
