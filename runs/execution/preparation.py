"""Holding a table against its source and target, and making the target fit before a load."""

from collections.abc import Callable
from dataclasses import replace

from engine.checks import check, filtered_source
from engine.datax.jobfile import variable_names
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Origin
from jobs.choices import Engine
from jobs.plans.drift import follows_source, mappings_for
from jobs.plans.planner import Comparison, Planner
from jobs.schema_state import note
from jobs.spec import TableSpec
from runs.execution.added_columns import add_to_target
from runs.execution.schema_following import SchemaFollower
from runs.execution.steps import Steps
from runs.execution.target_creation import create_target


def prepare(
    planner: Planner,
    mapping: TableSpec,
    steps: Steps,
    before_creating: Callable[[], None] = lambda: None,
) -> CopyPlan:
    """A table that has no news and nothing to change is not begun, so its run may stay quiet."""
    follower = SchemaFollower(planner, mapping, steps)
    drift = follower.alter_target() if follows_source(planner, mapping) else None
    if drift:
        steps.new_columns = drift.new_columns if mapping.lists_columns else ()
        plan, table, unmapped = drift.survey.plan, drift.survey.table, drift.unmapped
    else:
        comparison = _with_new_columns(planner, mapping, steps)
        plan, table, unmapped = comparison.plan, comparison.target_table, comparison.unmapped
    noted = planner.noted(mapping)
    if unmapped != noted.new_columns:
        steps.begin()
    if unmapped and steps.table.started_at:
        message = _("These source columns are not mapped, and are not copied: %(names)s.")
        steps.log.say(message % {"names": ", ".join(unmapped)}, "WARN")
    # A table that a parameter names may rightly have other columns next time.
    remembers = not mapping.lists_columns and not variable_names(mapping.source_table)
    matched = [each.value for each in plan.read.columns if each.origin is Origin.COLUMN]
    note(noted, new_columns=unmapped, matched_columns=matched if remembers else [])
    _check(planner, plan, steps)
    if table is None:
        steps.begin()
        create_target(planner, mapping, plan, steps.log, before_creating)
    if drift:
        follower.conclude(drift)
    elif noted.known.target:
        # Should it be a mirror again, the target may have been altered meanwhile.
        note(noted, known_schema={}, pause_reason="", pause_remedy="")
    return plan


def _check(planner: Planner, plan: CopyPlan, steps: Steps) -> None:
    on_datax = planner.spec.engine == Engine.DATAX
    findings = check(planner.source, planner.target, plan, on_datax=on_datax)
    # Warnings stand on the job's page, and would only fill the log of every run.
    if errors := [finding.message for finding in findings if finding.level == "error"]:
        steps.begin()
        for error in errors[1:]:
            steps.log.say(error, "ERROR")
        raise SyncError(errors[0])
    # The built-in engine says so itself.
    if on_datax and steps.table.started_at:
        for finding in filtered_source(planner.source, plan.read):
            steps.log.say(finding.message, "WARN")


def _with_new_columns(planner: Planner, mapping: TableSpec, steps: Steps) -> Comparison:
    """If the job asks for it, the source's new columns are mapped, and added to the target."""
    comparison = planner.compare(mapping)
    if not (comparison.unmapped and planner.spec.add_new_columns):
        return comparison
    added = mappings_for(planner, mapping, comparison, comparison.unmapped)
    target = comparison.target_table
    if target and (lacking := [each for each in added if not target.column(each.target)]):
        add_to_target(planner, planner.copy_plan(mapping, lacking), steps.log)
    steps.new_columns = added if mapping.lists_columns else ()
    return planner.compare(replace(mapping, columns=mapping.columns + steps.new_columns))
