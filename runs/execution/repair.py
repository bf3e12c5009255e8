"""Putting right what a comparison has found: only the rows that differ are written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine.connectors.base import Connector
from engine.messages import gettext as _
from engine.plans import CopyPlan, Deletes, Mode, ReadPlan
from jobs.choices import Verdict
from jobs.parameters.variables import Window
from runs.comparison.scope import Scope
from runs.execution.delete_order import DeleteOrder
from runs.execution.plan_steps import run_plan
from runs.execution.preparation import prepare
from runs.execution.steps import Steps
from runs.execution.target_guard import TargetGuard
from watermarks.incremental_load import Increment
from watermarks.late_window_rows import SpanCheck
from watermarks.marks import standing_mark
from watermarks.pending_rows import appended_rows, unless
from watermarks.rejected_rows import RejectTally
from watermarks.relation import narrowed


def why_unrepairable(scope: Scope, counts: Mapping[str, Any]) -> str:
    """For a table that differs. Empty if a repair can do something about it."""
    table, planner = scope.table, scope.planner
    if table.mode == Mode.REPLACE and not (counts["source_rows"] or planner.spec.allow_empty):
        return _("The source has no rows, and this job does not let a replace empty its target.")
    if Mode.MIRROR not in planner.target.modes:
        if table.mode == Mode.REPLACE:
            return ""
        return _("Files can be repaired only by a replace, which writes them all again.")
    if not (counts["missing"] or counts["changed"] or _deletes(scope)):
        return _extras_stay()
    if table.mode == Mode.APPEND and scope.is_incremental and _awaits_load(scope):
        return _("Run the job first: its next run appends rows that a repair would double.")
    return ""


@dataclass
class Repair:
    scope: Scope
    steps: Steps
    guard: TargetGuard
    order: DeleteOrder
    _plan: CopyPlan | None = None

    def run(self) -> None:
        scope, steps = self.scope, self.steps
        planner, table = scope.planner, scope.table
        steps.forget_rejects()
        steps.log.say(_("Repairing %(table)s.") % {"table": table})
        plan = prepare(planner, table, steps)
        self.guard.check(plan, steps)
        plan = replace(plan, write=replace(plan.write, pre_sql=(), post_sql=()))
        if Mode.MIRROR not in planner.target.modes:
            self._write(plan)
        elif table.mode == Mode.APPEND and table.cursor:
            self._write_appended(self._as_mirror(plan))
        else:
            plan = self._as_mirror(plan)
            if not _deletes(scope) and (pending := scope.pending()):
                plan = replace(plan, read=narrowed(plan.read, unless(pending)))
            self._write(plan)

    def remove_deferred(self) -> None:
        """The tables that referred to them have had their turn."""
        assert self._plan
        write = self._plan.write
        self.steps.forget_rejects()
        write = replace(write, max_shrink=1, mirror=replace(write.mirror, later_tables=()))
        self._write(replace(self._plan, write=write))

    def _as_mirror(self, plan: CopyPlan) -> CopyPlan:
        deletes = _deletes(self.scope)
        # Without deletes a row is found by its key alone, also one that has changed its marks.
        plan = self.scope.applied_to(plan, self.scope.marks if deletes else {})
        mirror = replace(
            plan.write.mirror,
            deletes=plan.write.mirror.deletes if deletes else Deletes.KEEP,
            later_tables=self.order.later_tables(plan.write.table) if deletes else (),
        )
        write = replace(plan.write, mode=Mode.MIRROR, key=self.scope.key, mirror=mirror)
        return replace(plan, write=replace(write, direct_writes=False))

    def _write_appended(self, plan: CopyPlan) -> None:
        """As a repeated range, so that the next run does not take those rows for late ones."""
        increment = Increment.of(self.scope.planner, self.scope.table)
        increment.repeat(None, None)
        increment.condition = appended_rows(increment.source, increment.mark.cursor)

        def copy(
            loaded: CopyPlan, tally: RejectTally, before_commit: Callable[[], object]
        ) -> tuple[int, int]:
            self.steps.tally, self.steps.before_commit = tally, before_commit
            return self.steps.table.rows_read, self._write(loaded)

        increment.load(plan, self.steps.table.run_id, copy)
        if increment.mark.cursor.rejected.count:
            # A repeat leaves them out, or the next run would append them a second time.
            self.steps.table.verdict = Verdict.DIFFERENT
            self.scope.remarks.append(_("The rows that were rejected are left to the next run."))

    def _write(self, plan: CopyPlan) -> int:
        scope, steps, table = self.scope, self.steps, self.steps.table
        columns, self._plan = table.columns, plan
        try:
            written = run_plan(scope.planner, steps, plan)
        finally:
            # They name the values of its differences, and the target may have gained more.
            table.columns = columns
        table.rows_written = (table.rows_written or 0) + written
        done = steps.report.reconciled
        steps.is_unfinished = bool(done and done.deferred)
        assert table.compared
        if table.compared["extra"] and done and not _deletes(scope):
            scope.remarks.append(_extras_stay())
        elif not (table.rows_rejected or steps.is_unfinished):
            table.verdict = Verdict.REPAIRED
        if not steps.is_unfinished:
            steps.log.say(
                _("The repair has written %(count)d rows.") % {"count": table.rows_written}
            )
        return written


def _deletes(scope: Scope) -> bool:
    return scope.table.mode in (Mode.MIRROR, Mode.REPLACE) and not scope.doubt


def _extras_stay() -> str:
    return _("Its extra rows stay, because a repair removes rows only for a mirror or a replace.")


def _awaits_load(scope: Scope) -> bool:
    """Whether the next run would append some of the rows that the target lacks."""
    planner, table, loaded = scope.planner, scope.table, scope.loaded
    if scope.comparison.target_table is None:
        return True
    if table.cursor:
        mark = standing_mark(planner, table)
        return not (mark and mark.state)
    if not (loaded.reached and (window := loaded.next_window(planner.spec))):
        return True

    def reads(each: Window) -> Sequence[tuple[Connector, ReadPlan]]:
        return [(planner.source, replace(planner, values=loaded.for_window(each)).read_plan(table))]

    return SpanCheck(reads, loaded.reached.spans, window).check().first is not None
