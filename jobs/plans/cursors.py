"""Which column suits as a table's cursor: one that the database itself keeps up."""

from dataclasses import replace

from django.utils.translation import gettext_noop

from engine.connectors.base import Connector
from engine.findings import Finding
from engine.plans import Mode, ReadPlan, Selected
from engine.schema import Table
from engine.target_tables import suggest_split_key

_SAMPLED_ROWS = 1000


def suggest_cursor(source: Connector, table: Table, mode: str) -> str:
    """The stamp of a row's last change, or for an append the key that counts itself.

    An id would hide every update from an upsert, and a stamp would append a changed row again.
    """
    if not source.speaks_sql or mode == Mode.REPLACE:
        return ""
    if mode == Mode.APPEND:
        key = table.column(suggest_split_key(table)) if len(table.primary_key) == 1 else None
        return key.name if key and (key.counts_itself or key.has_default) else ""
    stamped = source.as_database().stamped_columns(table)
    usable = [
        column.name
        for column in table.columns
        if column.name in stamped and source.can_be_cursor(column)
        if not (column.nullable and _is_mostly_null(source, ReadPlan(table.name), column.name))
    ]
    return max(usable, key=table.indexed.__contains__, default="")


def cursor_doubts(source: Connector, plan: ReadPlan, cursor: str, mode: str) -> list[Finding]:
    """Why a cursor that can be used may still miss rows."""
    table = source.describe(plan.table) if plan.table else None
    column = table.column(cursor) if table and not table.is_view else None
    if not (table and column and source.can_be_cursor(column)):
        return []
    is_stamped, messages = cursor in source.as_database().stamped_columns(table), []
    if mode == Mode.UPSERT and not is_stamped:
        messages.append(
            gettext_noop(
                "Nothing in the database sets %(column)s when a row is updated, as far as this "
                "user can see. An update that does not raise it is not copied."
            )
        )
    elif not (is_stamped or column.has_default or column.counts_itself):
        messages.append(
            gettext_noop(
                "Nothing in the database sets %(column)s for a new row, so every program that "
                "writes the table must make it rise."
            )
        )
    if column.nullable and _is_mostly_null(source, plan, cursor):
        messages.append(
            gettext_noop(
                "The cursor %(column)s is NULL in most rows, which every run must look through. "
                "Fill it in, or choose another."
            )
        )
    return [Finding("warning", message, {"column": cursor}) for message in messages]


def _is_mostly_null(source: Connector, plan: ReadPlan, name: str) -> bool:
    rows = source.sample(replace(plan, columns=(Selected(name),), where=""), _SAMPLED_ROWS).rows
    return rows.count((None,)) * 2 > len(rows)
