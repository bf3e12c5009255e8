"""One table of a form-built job: compare the schemas, prepare the target, and copy."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

from django.db.models import Q

from engine.datax.jobfile import variable_names
from engine.errors import unless_refused
from engine.messages import gettext as _
from engine.plans import CopyPlan
from jobs.models import TableMapping
from jobs.plans.planner import Planner
from jobs.spec import ROWS_COPIED, TABLE_NAMES, TableSpec
from runs.execution.plan_steps import run_plan
from runs.execution.preparation import prepare
from runs.execution.steps import Steps
from runs.execution.target_guard import TargetGuard
from runs.execution.window_load import deletes
from runs.models import TableRun, Trigger
from watermarks.dates import dates_in
from watermarks.incremental_load import Increment
from watermarks.marks import marks_of
from watermarks.receipts import with_receipt
from watermarks.rejected_rows import RejectTally
from watermarks.rejected_window_rows import without_waiting_rows


def copy_table(
    planner: Planner, mapping: TableSpec, steps: Steps, guard: TargetGuard
) -> int | None:
    """Gives the number of rows written, or None if the table's cursor shows nothing new."""
    if not mapping.cursor:
        return _copy_without_cursor(planner, mapping, steps, guard)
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

    def copy(
        plan: CopyPlan, tally: RejectTally, before_commit: Callable[[], object]
    ) -> tuple[int, int]:
        steps.tally, steps.before_commit = tally, before_commit
        written = run_plan(planner, steps, plan)
        return steps.table.rows_read, written

    plan = prepare(planner, mapping, steps, before_creating)
    increment.mapping = replace(mapping, columns=mapping.columns + steps.new_columns)
    guard.check(plan, steps)
    increment.fill_gaps(plan)
    for warning in increment.warnings:
        steps.log.say(warning, "WARN")
    for note in increment.notes():
        steps.log.say(note)
    written = increment.load(plan, run.pk, copy)
    _note_waiting_rows(increment.mark.cursor.rejected.count, steps)
    return written


def _copy_without_cursor(
    planner: Planner, mapping: TableSpec, steps: Steps, guard: TargetGuard
) -> int:
    # Should the cursor come back, the target will be ahead of its watermark.
    marks_of(mapping).update(was_reset=True)
    guard.check(plan := prepare(planner, mapping, steps), steps)
    left_out = 0
    if retries := steps.window_retries:
        plan = retries.widened(planner, mapping, plan)
        steps.tally = retries.tally
    elif not deletes(mapping.pre_sql):
        plan, left_out = without_waiting_rows(planner, mapping, plan)
    if steps.wants_receipt and not plan.write.direct_writes:
        # Without one, a crash in the commit is left to the user to look into.
        with unless_refused():
            plan, steps.receipt = with_receipt(planner, plan)
    written = run_plan(planner, steps, plan)
    guard.note_load(mapping)
    _note_waiting_rows(left_out, steps)
    return written


def _note_waiting_rows(count: int, steps: Steps) -> None:
    """A load that has left them out is no plain success."""
    if count > steps.table.rows_rejected:
        message = _("Rejected rows that wait for the next run: %(count)d.")
        steps.log.say(message % {"count": count}, "WARN")
        steps.table.rows_rejected = count
        steps.save("rows_rejected")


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
