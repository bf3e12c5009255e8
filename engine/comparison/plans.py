"""From a table's plan to what a comparison reads."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from engine.connectors.base import Connector, require_column
from engine.datax import jdbc
from engine.difference.keys import matching_key
from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Origin, ReadPlan, Selected
from engine.schema import Column, ColumnType, Kind


def comparison_block(source: Connector, target: Connector, plan: CopyPlan) -> dict[str, Any]:
    write = plan.write
    key = matching_key(source, target, plan)
    if lacking := [name for name in key if name not in write.columns]:
        raise SyncError(_("The key's column {column} is not copied.", column=lacking[0]))
    block = jdbc.switches(write) | {
        "key": [write.columns.index(name) for name in key],
        "uncompared": [
            i for i, name in enumerate(write.columns) if name in write.mirror.uncompared
        ],
        "width": len(write.columns),
    }
    with suppress(MissingTableError):
        table = target.describe_target(write.table) if target.has_catalog else None
        block["target"] = target.reader_json(_target_rows(target, plan))
        if table:
            columns = (require_column(table, name) for name in write.columns)
            block["targetColumns"] = [_as_compared(target, each).to_json() for each in columns]
    return block


def with_pending_flag(source: Connector, plan: ReadPlan, pending: str) -> ReadPlan:
    """With a last column that is 1 in the rows for which `pending` holds."""
    if not pending:
        return plan
    columns = plan.columns or tuple(Selected(each.name) for each in source.read_columns(plan))
    flag = Selected(f"CASE WHEN {pending} THEN 1 ELSE 0 END", Origin.EXPRESSION)
    return replace(plan, columns=(*columns, flag))


def key_plan(
    source: Connector, target: Connector, plan: CopyPlan, also: Collection[str] = ()
) -> CopyPlan | None:
    """The plan cut down to its key and those target columns, in that order. None for a bag."""
    key, write = matching_key(source, target, plan), plan.write
    if not key or not set(key) <= set(write.columns):
        return None
    whole = plan.read.columns or [Selected(each.name) for each in source.read_columns(plan.read)]
    selected = dict(zip(write.columns, whole, strict=True))
    compared = dict.fromkeys((*key, *also))
    filters = [
        name
        for name, each in selected.items()
        if name not in compared and any(step.name == "dx_filter" for step in each.transforms)
    ]
    names = (*compared, *filters)
    mirror = replace(write.mirror, uncompared=tuple(filters))
    return replace(
        plan,
        read=replace(plan.read, columns=tuple(selected[name] for name in names)),
        write=replace(write, columns=names, key=key, mirror=mirror),
    )


def _as_compared(target: Connector, column: Column) -> Column:
    """A file's writer has its own spelling for whatever it puts in a column of text."""
    is_respelt = not target.speaks_sql and column.type.kind is Kind.TEXT
    return Column(column.name, ColumnType(Kind.ANY)) if is_respelt else column


def _target_rows(target: Connector, plan: CopyPlan) -> ReadPlan:
    write = plan.write
    read = ReadPlan(write.table, columns=tuple(map(Selected, write.columns)))
    if not target.speaks_sql:
        return read
    where = target.as_database().live_rows(target.describe(write.table), write.mirror)
    return replace(read, where=where, session_sql=write.session_sql)
