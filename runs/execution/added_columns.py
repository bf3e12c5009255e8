"""Columns that the target is yet to get: newly mapped ones, and new ones of the source."""

from dataclasses import replace

from django.utils.translation import gettext as _

from engine.plans import CopyPlan
from engine.target_tables import output_columns
from jobs.models import TableMapping
from jobs.plans.planner import Planner
from runs.history.logs import LogWriter


def add_mapped_columns(planner: Planner, mapping: TableMapping, log: LogWriter) -> None:
    """Call it before the table is planned, since a plan leaves out those that the target lacks."""
    if not mapping.columns_to_add:
        return
    if not (lacking := planner.compare(mapping, list(mapping.columns.all())).to_add):
        return
    add_to_target(planner, planner.copy_plan(mapping, lacking), log)


def add_to_target(planner: Planner, plan: CopyPlan, log: LogWriter) -> None:
    """Add every column that the plan writes."""
    names, columns = plan.write.columns, output_columns(planner.source, plan.read)
    added = [
        # The rows that are already there have no value for it.
        replace(column, name=name, nullable=True, has_default=False, generated=False)
        for name, column in zip(names, columns, strict=True)
    ]
    planner.target.add_columns(plan.write.table, added)
    log.say(_("Added new columns to the target: %(names)s.") % {"names": ", ".join(names)})
