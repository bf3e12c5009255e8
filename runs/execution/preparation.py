"""Holding a table against its source and target, and making the target fit before a load."""

from collections.abc import Callable
from dataclasses import replace

from engine.checks import check, filtered_source
from engine.datax.jobfile import variable_names
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Selected
from jobs.choices import Engine
from jobs.models import TableMapping
from jobs.plans.planner import Comparison, Planner
from jobs.spec import ColumnSpec, TableSpec
from runs.execution.added_columns import add_to_target
from runs.execution.steps import Steps
from runs.execution.target_creation import create_target
from runs.history.logs import LogWriter


def prepare(
    planner: Planner,
    mapping: TableSpec,
    steps: Steps,
    before_creating: Callable[[], None] = lambda: None,
) -> CopyPlan:
    comparison, log = planner.compare(mapping), steps.log
    if comparison.unmapped and planner.spec.add_new_columns:
        added = _add_columns(planner, comparison, log)
        steps.new_columns = added if mapping.columns else ()
        comparison = planner.compare(replace(mapping, columns=mapping.columns + steps.new_columns))
    plan = comparison.plan
    if comparison.unmapped:
        message = _("These source columns are not mapped, and are not copied: %(names)s.")
        log.say(message % {"names": ", ".join(comparison.unmapped)}, "WARN")
    # A table that a parameter names may rightly have other columns next time.
    remembers = not mapping.columns and not variable_names(mapping.source_table)
    TableMapping.objects.filter(pk=mapping.id or 0).update(
        new_columns=comparison.unmapped,
        matched_columns=[selected.value for selected in plan.read.columns] if remembers else [],
    )
    on_datax = planner.spec.engine == Engine.DATAX
    findings = check(planner.source, planner.target, plan, on_datax=on_datax)
    errors = [finding.message for finding in findings if finding.level == "error"]
    # Warnings stand on the job's page, and would only fill the log of every run.
    for error in errors[1:]:
        log.say(error, "ERROR")
    if errors:
        raise SyncError(errors[0])
    # The built-in engine says so itself.
    for finding in filtered_source(planner.source, plan.read) if on_datax else ():
        log.say(finding.message, "WARN")
    if comparison.target_table is None:
        create_target(planner, plan, log, before_creating)
    return plan


def _add_columns(
    planner: Planner, comparison: Comparison, log: LogWriter
) -> tuple[ColumnSpec, ...]:
    """Add the new source columns to the target, and give their mappings."""
    plan, target = comparison.plan, comparison.target_table
    matches = planner.match_columns(comparison.unmapped, target)
    fitting = planner.target.column_name
    # A new column whose name is taken by another mapping stays unmapped, and is reported.
    wanted = {name: matches.get(name, fitting(name)) for name in comparison.unmapped}
    wanted = {name: goal for name, goal in wanted.items() if goal not in plan.write.columns}
    if target and (lacking := [name for name in wanted if not target.column(wanted[name])]):
        read = replace(plan.read, columns=tuple(map(Selected, lacking)))
        write = replace(plan.write, columns=tuple(wanted[name] for name in lacking))
        add_to_target(planner, CopyPlan(read, write), log)
    return tuple(ColumnSpec(source=name, target=goal) for name, goal in wanted.items())
