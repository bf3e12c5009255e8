"""Columns that the target is yet to get: newly mapped ones, and new ones of the source."""

from collections.abc import Mapping
from dataclasses import replace

from django.db import transaction

from common.outages import if_reachable
from engine.messages import gettext as _
from engine.plans import CopyPlan
from engine.schema import Column
from engine.target_tables import output_columns
from jobs.models import Job
from jobs.plans.drift import follows_source
from jobs.plans.planner import Planner
from jobs.spec import ColumnSpec, TableSpec
from jobs.versions.store import add_version, refuse_stale
from runs.history.logs import LogWriter


def add_mapped_columns(planner: Planner, mapping: TableSpec, log: LogWriter) -> None:
    """Call it before the table is planned, since a plan leaves out those that the target lacks."""
    is_due = planner.mappings[mapping.id].columns_to_add and not follows_source(planner, mapping)
    if is_due and (lacking := planner.compare(mapping).to_add):
        add_to_target(planner, planner.copy_plan(mapping, lacking), log)


def add_to_target(planner: Planner, plan: CopyPlan, log: LogWriter) -> None:
    """Add every column that the plan writes."""
    names, columns = plan.write.columns, output_columns(planner.source, plan.read)
    types = dict(plan.write.types)
    added = [
        # The rows that are already there have no value for it.
        Column(name, types.get(name, column.type))
        for name, column in zip(names, columns, strict=True)
    ]
    planner.target.add_columns(plan.write.table, added)
    log.say(_("Added new columns to the target: %(names)s.") % {"names": ", ".join(names)})


def keep_new_columns(job: Job, found: Mapping[TableSpec, tuple[ColumnSpec, ...]]) -> None:
    """Save them as one new version. A table that was edited meanwhile waits for the next run."""
    if not found:
        return
    with if_reachable(), transaction.atomic():
        refuse_stale(job, None)
        tables = (
            replace(each, columns=each.columns + found.get(each, ())) for each in job.spec.tables
        )
        add_version(job, replace(job.spec, tables=tuple(tables)))
