"""An increment's window as a cursor, which also catches the rows that commit late."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from datasources.models import Datasource
from engine.datax.jobfile import substitute
from engine.errors import SyncError
from engine.plans import Mode, Origin, ReadPlan
from engine.schema import TableName
from engine.statements import NAME
from import_export.datax_web.jobs import WINDOWS
from jobs.datax_import.form_job import FormJob
from jobs.parameters.variables import preview_values
from jobs.spec import JobSpec
from watermarks.source import Source

_TO_TIME = "from_unixtime|to_timestamp|to_date|str_to_date"


@dataclass(frozen=True)
class Cursor:
    # The job with the cursor in place of its window.
    form: FormJob
    # The job's own SQL for the rows past its watermark, such as `id > ${startId}`.
    beyond: str
    mark: str | None


def as_cursor(form: FormJob, like: JobSpec) -> Cursor | None:
    """None unless the filter is plainly a window on one column. `like` has the old watermark."""
    [table] = form.settings["tables"]
    if [each["value"] for each in like.variables.values()] not in WINDOWS.values():
        return None
    window = _window(table.get("where", ""), *like.variables)
    if not window or table["mode"] == Mode.REPLACE:
        return None
    rest = " AND ".join(part for part in window.group("before", "after") if part)
    changed = table | {"where": rest}
    # With `a OR b AND window`, the window does not hold for every row.
    if re.search(r"\bx?or\b|\|\|", rest, re.IGNORECASE):
        return None
    # Other uses of the window, as in a preSql that deletes it first, need it to stay.
    if "$" in json.dumps(form.settings | {"tables": [changed]}):
        return None
    try:
        column = _usable_column(form, table, window)
        name = TableName(table["source_table"], table["source_schema"])
        mark = column and last_copied(form.source, name, column, window["beyond"], like)
    except SyncError:
        return None
    settings = form.settings | {"tables": [changed | {"cursor": column}]}
    return Cursor(replace(form, settings=settings), window["beyond"], mark) if column else None


def last_copied(
    datasource: Datasource, table: TableName, column: str, beyond: str, like: JobSpec
) -> str | None:
    """The source says it, so the job's own boundary, format and zone all hold."""
    copied = f"NOT ({substitute(beyond, preview_values(like))})"
    with datasource.connect() as connector:
        return Source(connector, ReadPlan(table, where=copied), column).newest(None)


def _window(where: str, start: str, end: str) -> re.Match[str] | None:
    def value(name: str) -> str:
        variable = rf"'?\$\{{{name}\}}'?"
        return rf"(?:{variable}|(?:{_TO_TIME})\(\s*{variable}(?:\s*,\s*'[^']*')?\s*\))"

    return re.fullmatch(
        rf"(?:(?P<before>[^()]+?)\s+and\s+)?"
        rf"(?P<beyond>(?P<column>{NAME})\s*(?P<lower>>=?)\s*{value(start)})"
        rf"\s+and\s+(?P=column)\s*(?P<upper><=?)\s*{value(end)}"
        rf"(?:\s+and\s+(?P<after>.+))?",
        where,
        re.IGNORECASE | re.DOTALL,
    )


def _usable_column(form: FormJob, table: Mapping[str, Any], window: re.Match[str]) -> str | None:
    """A cursor needs a key to tell rows apart, and its first run must see what the target has."""
    with form.source.connect() as source, form.target.connect() as target:
        read = source.describe(TableName(table["source_table"], table["source_schema"]))
        written = target.describe(TableName(table["target_table"], table["target_schema"]))
        column = source.as_database().find_column(read.columns, window["column"])
    plain = (each for each in table["columns"] if each["origin"] == Origin.COLUMN)
    copied = [each["source"] for each in plain if not each["transforms"]]
    repeats_its_boundary = window.group("lower", "upper") == (">=", "<=")
    if not column or column.name not in copied or not read.keys:
        return None
    return None if repeats_its_boundary and not written.keys else column.name
