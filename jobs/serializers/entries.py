"""A job's settings in the short form that files and diffs use: whatever is usual is left out."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from rest_framework import serializers

from jobs.models import CatchUp, Origin
from jobs.serializers.job import JobSerializer
from jobs.serializers.tables import TABLE_SETTINGS, TableSerializer

# A table's keys in a file, and in the API.
TABLE_KEYS = {"source": "source_table", "target": "target_table"}
_SHORT_KEYS = {long: short for short, long in TABLE_KEYS.items()}
_COLLECTIONS = (serializers.ListSerializer, serializers.ListField, serializers.ManyRelatedField)


def blank_job() -> dict[str, Any]:
    """Each setting as a new job has it when nothing is said."""
    return dict(_blanks(JobSerializer))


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


@cache
def _blanks(serializer: Any) -> dict[str, Any]:
    columns = {field.name: field for field in serializer.Meta.model._meta.fields}
    blanks: dict[str, Any] = {}
    for name, field in serializer().fields.items():
        if field.read_only or field.required or name in ("id", "version", "project"):
            continue
        if isinstance(field, _COLLECTIONS):
            blanks[name] = []
        elif isinstance(field, serializers.DictField):
            blanks[name] = {}
        else:
            blanks[name] = columns[name].get_default() if name in columns else None
    return blanks


def _unusual(values: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in usual or usual[key] != value}


def _table_entry(table: Mapping[str, Any]) -> dict[str, Any]:
    # The mode is always written: it is what a reader most needs to know.
    unusual = _unusual(table, _blanks(TableSerializer) | {"mode": None})
    entry = {_SHORT_KEYS.get(key, key): unusual[key] for key in TABLE_SETTINGS if key in unusual}
    if table["columns"]:
        entry["columns"] = [_column_entry(column) for column in table["columns"]]
    return entry


def _column_entry(column: Mapping[str, Any]) -> dict[str, Any] | str:
    entry = _unusual(column, {"origin": Origin.COLUMN, "transforms": []})
    is_plain = entry == dict.fromkeys(("source", "target"), column["source"])
    return str(column["source"]) if is_plain else entry


def _table_settings(entry: object) -> object:
    if isinstance(entry, str):
        return {"source_table": entry}
    if not isinstance(entry, dict):
        return entry
    table = {TABLE_KEYS.get(key, key): value for key, value in entry.items() if value is not None}
    if isinstance(table.get("key"), str):
        table["key"] = [table["key"]]
    if isinstance(table.get("columns"), list):
        table["columns"] = [
            {"source": column} if isinstance(column, str) else column for column in table["columns"]
        ]
    return table
