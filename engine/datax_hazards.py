"""What DataX would get wrong on its own, where it can have no staging place."""

from engine.connectors.abilities import OnDatax
from engine.connectors.base import Connector
from engine.connectors.sql.writable import WritableDatabase
from engine.findings import Finding
from engine.messages import compose, gettext_noop
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode
from engine.schema import Column, Kind, Table
from engine.target_tables import may_repeat_keys, output_columns, target_table, upsert_key
lazy from engine.coercion import may_round
lazy from engine.connectors.sql.upsert import compares_alike


def datax_hazards(source: Connector, target: Connector, plan: CopyPlan) -> list[Finding]:
    """The columns that stock DataX would alter or refuse."""
    table = target_table(source, target, plan)
    findings = []
    for column, name in zip(source.read_columns(plan.read), plan.write.columns, strict=False):
        written = table.column(name)
        hazard = source.datax_hazard(column) if isinstance(source, OnDatax) else ""
        if written and not hazard:
            hazard = _write_hazard(target, plan, column, written)
        if hazard:
            message = gettext_noop(
                "On its own, DataX %(hazard)s in the column %(column)s (%(type)s)."
            )
            values = {"hazard": hazard, "column": column.name, "type": str(column.type)}
            findings.append(Finding("warning", message, values, name))
    return findings


def unstaged_hazard(source: Connector, target: Connector, plan: CopyPlan) -> str:
    """Why DataX may not write the target by itself; empty if it may.

    Direct writes give up all or nothing. They do not give up exact rows and values.
    """
    table, write = target_table(source, target, plan), plan.write
    counters = target.counters(table.name) if isinstance(target, WritableDatabase) else []
    hazards = [
        _("On its own, DataX leaves the sequence of {column} behind.", column=counter.column)
        for counter in counters
        if counter.column in write.columns
    ]
    if write.mode is Mode.UPSERT and _may_merge_rows(source, plan, table):
        hazards = [_("On its own, DataX merges rows whose keys the target takes for one.")]
    for hazard in hazards or [each.message for each in datax_hazards(source, target, plan)]:
        advice = _("Choose the built-in engine, which needs no staging.")
        return compose(t"{hazard} {advice}")
    return ""


def _write_hazard(target: Connector, plan: CopyPlan, read: Column, written: Column) -> str:
    if isinstance(target, OnDatax) and (hazard := target.datax_write_hazard(read, written)):
        return hazard
    rounds = not plan.write.allow_rounding and may_round(read.type, written.type)
    return gettext_noop("lets values be rounded") if rounds else ""


def _may_merge_rows(source: Connector, plan: CopyPlan, table: Table) -> bool:
    key = upsert_key(table, plan.write.columns, plan.write.key)
    pairs = zip(output_columns(source, plan.read), plan.write.columns, strict=False)
    return may_repeat_keys(source, plan, table, key) or any(
        written.type.kind is Kind.TEXT and not compares_alike(read.type, written.type)
        for read, name in pairs
        if name in key and (written := table.column(name))
    )
