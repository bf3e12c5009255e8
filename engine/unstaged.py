"""What a job with direct writes would get wrong on DataX, where it can have no staging table."""

from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode
from engine.schema import Kind, Table
from engine.target_tables import may_repeat_keys, output_columns, upsert_key
lazy from engine.connectors.sql.upsert import compares_alike


def unstaged_obstacle(source: Connector, target: Connector, plan: CopyPlan, table: Table) -> str:
    """Why DataX may not write `table` by itself; empty if it may, or if it need not."""
    if not (plan.write.direct_writes and target.speaks_sql and target.runs_on_datax):
        return ""
    if hazard := _hazard(source, target, plan, table):
        try:
            with target.staging(plan.write, ()):
                pass
        except SyncError as error:
            if error.transient:
                raise
            return f"{error} {hazard} " + _("Choose the built-in engine, which needs no staging.")
    return ""


def _hazard(source: Connector, target: Connector, plan: CopyPlan, table: Table) -> str:
    write = plan.write
    if write.mode is Mode.UPSERT and _may_merge_rows(source, plan, table):
        return _("On its own, DataX merges rows whose keys the target takes for one.")
    for counter in target.as_database().counters(table.name):
        if counter.column in write.columns:
            return _(
                "On its own, DataX leaves the sequence of {column} behind.", column=counter.column
            )
    return ""


def _may_merge_rows(source: Connector, plan: CopyPlan, table: Table) -> bool:
    key = upsert_key(table, plan.write.columns, plan.write.key)
    pairs = zip(output_columns(source, plan.read), plan.write.columns, strict=False)
    return may_repeat_keys(source, plan, table, key) or any(
        written.type.kind is Kind.TEXT and not compares_alike(read.type, written.type)
        for read, name in pairs
        if name in key and (written := table.column(name))
    )
