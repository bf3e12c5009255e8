"""One table of a form-built job: compare the schemas, prepare the target, and copy."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from operator import attrgetter

from django.db.models import Q

from engine.checks import check, filtered_source
from engine.datax.jobfile import variable_names
from engine.datax_hazards import unstaged_hazard
from engine.errors import SyncError, unless_refused
from engine.jobjson import job_json, staged_jobs
from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import CopyPlan, Selected
from engine.target_tables import new_table
from jobs.choices import Engine
from jobs.models import TableMapping
from jobs.plans.planner import Comparison, Planner
from jobs.spec import ROWS_COPIED, TABLE_NAMES, ColumnSpec, TableSpec
from runs.execution.added_columns import add_to_target
from runs.execution.steps import Steps
from runs.execution.target_guard import TargetGuard
from runs.history.logs import LogWriter
from runs.models import TableRun, Trigger
from watermarks.dates import dates_in
from watermarks.incremental_load import Increment
from watermarks.marks import marks_of
from watermarks.receipts import with_receipt


def copy_table(
    planner: Planner, mapping: TableSpec, steps: Steps, guard: TargetGuard
) -> int | None:
    """Gives the number of rows written, or None if the table's cursor shows nothing new."""
    if not mapping.cursor:
        # Should the cursor come back, the target will be ahead of its watermark.
        marks_of(mapping).update(was_reset=True)
        guard.check(plan := _prepare(planner, mapping, steps), steps)
        if steps.wants_receipt and not plan.write.direct_writes:
            # Without one, a crash in the commit is left to the user to look into.
            with unless_refused():
                plan, steps.receipt = with_receipt(planner, plan)
        written = _copy(planner, steps, plan)
        guard.note_load(mapping)
        return written
    increment, run = Increment.of(planner, mapping), steps.table.run
    if not increment.mark.version and _was_loaded_without_mark(mapping, steps.table):
        increment.mark.was_reset = True
    is_past = bool(run.window_start or run.parameters.keys() & dates_in(planner, mapping).keys())
    # Someone who presses Run can wait for the oldest rows to be checked too.
    everything = run.trigger == Trigger.PAGE
    if run.cursor_range:
        increment.repeat(run.cursor_range.get("after"), run.cursor_range.get("through"))
    elif not increment.find_rows(run.scheduled_for, is_past=is_past, everything=everything):
        return None
    steps.begin()

    def before_creating() -> None:
        if increment.start_over():
            steps.log.say(_("The target table is gone, so all rows are copied again."), "WARN")

    def copy(plan: CopyPlan, before_commit: Callable[[], object]) -> tuple[int, int]:
        steps.before_commit = before_commit
        written = _copy(planner, steps, plan)
        return steps.table.rows_read, written

    plan = _prepare(planner, mapping, steps, before_creating)
    increment.mapping = replace(mapping, columns=mapping.columns + steps.new_columns)
    guard.check(plan, steps)
    increment.fill_gaps(plan)
    for warning in increment.warnings:
        steps.log.say(warning, "WARN")
    for note in increment.notes():
        steps.log.say(note)
    return increment.load(plan, run.pk, copy)


def _was_loaded_without_mark(mapping: TableSpec, table: TableRun) -> bool:
    """Before it had a cursor, before it was taken out of the job and put back, or by a clone."""
    if marks_of(mapping).count() > 1:
        return False
    run, place, alike = table.run, attrgetter(*ROWS_COPIED), [mapping.id]
    # With parameters, the same text may stand for other rows.
    if not variable_names(" ".join(place(mapping))):
        names = {name: getattr(mapping, name) for name in TABLE_NAMES}
        namesakes = TableMapping.objects.filter(
            job__source=run.source_id, job__target=run.target_id, **names
        )
        others = namesakes.exclude(pk=mapping.id or 0).select_related("job")
        alike += [each.pk for each in others if place(each.spec) == place(mapping)]
    same = Q(mapping__in=alike) | Q(mapping__job=None, run__job=run.job, name=table.name)
    return TableRun.objects.filter(same, rows_written__gt=0).exists()


def _copy(planner: Planner, steps: Steps, plan: CopyPlan) -> int:
    source, target = planner.source, planner.target
    steps.table.columns = list(plan.write.columns)
    if planner.spec.engine != Engine.DATAX:
        job = job_json(source, target, plan)
        # The catalog connections would sit idle, and count against the servers' limits.
        source.close()
        target.close()
        output = steps.run(job, Engine.BUILTIN)
        return output.rows - output.rejected
    with ExitStack() as stack:
        try:
            datax_job, publish_job = stack.enter_context(staged_jobs(source, target, plan))
        except SyncError as error:
            if error.transient or not plan.write.direct_writes:
                raise
            if hazard := unstaged_hazard(source, target, plan):
                raise SyncError(compose(t"{error} {hazard}")) from None
            output = steps.run(job_json(source, target, plan, portable=True), Engine.DATAX)
        else:
            staged = steps.run(datax_job, Engine.DATAX)
            steps.log.say(_("DataX has staged the rows; they are now checked and published."))
            publish_job["job"]["setting"]["errorLimit"]["record"] -= staged.rejected
            publish_job["core"] = {
                "stagedRows": staged.rows - staged.rejected,
                "stagingRejects": staged.rejected,
            }
            output = steps.run(publish_job, Engine.BUILTIN, publishing=True)
    return output.rows - output.rejected


def _prepare(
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
        table = new_table(planner.source, plan)
        if definition := planner.target.table_definition(table):
            before_creating()
            heading = _("Creating the target table:")
            log.say(compose(t"{heading}\n{definition}"))
        planner.target.create_table(table)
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
