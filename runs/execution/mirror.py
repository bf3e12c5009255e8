"""One table in mirror mode: find the scope in which it may differ, and reconcile that."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.utils import timezone

from common.outages import if_reachable
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan
from jobs.choices import Engine
from jobs.models import TableMapping
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution import sweeps
from runs.execution.delete_order import DeleteOrder
from runs.execution.plan_steps import run_plan
from runs.execution.preparation import prepare
from runs.execution.steps import Steps
from runs.execution.sweeps import Scope
from runs.execution.target_guard import TargetGuard
from runs.models import BY_HAND
from watermarks.marks import marks_of
from watermarks.mirror_increment import MirrorIncrement
from watermarks.rejected_rows import RejectTally
from watermarks.relation import NOTHING, any_of, narrowed


@dataclass
class MirrorLoad:
    planner: Planner
    mapping: TableSpec
    steps: Steps
    guard: TargetGuard
    order: DeleteOrder
    _began: datetime = field(default_factory=timezone.now)
    # How long it took to look for deleted rows, if it has.
    _sweep_seconds: float | None = None

    def run(self) -> int | None:
        """Gives the number of rows written, or None if the table has nothing new."""
        steps, mapping = self.steps, self.mapping
        plan = prepare(self.planner, mapping, steps)
        self.guard.check(plan, steps)
        if mapping.id in self.order.deferred:
            self._remove_deferred(plan)
        elif mapping.cursor:
            self._follow_cursor(plan)
        else:
            # Should the cursor come back, the target will be ahead of its watermark.
            marks_of(mapping).update(was_reset=True)
            self._reconcile(plan)
            self._sweep_seconds = 0.0
        if self._sweep_seconds is not None and not steps.is_unfinished:
            # The rows are published, so a fault here must not fail the table.
            with if_reachable():
                noted = TableMapping.objects.filter(pk=mapping.id or 0)
                noted.update(swept_at=self._began, sweep_seconds=self._sweep_seconds)
        table = steps.table
        return (table.rows_inserted or 0) + (table.rows_updated or 0) if table.started_at else None

    def _follow_cursor(self, plan: CopyPlan) -> None:
        planner, steps, run = self.planner, self.steps, self.steps.table.run
        mapping = replace(self.mapping, columns=self.mapping.columns + steps.new_columns)
        increment, noted = MirrorIncrement.of(planner, mapping), planner.mappings[mapping.id]
        if run.cursor_range:
            increment.repeat(run.cursor_range.get("after"), run.cursor_range.get("through"))
            has_news = True
        else:
            has_news = increment.find_rows(run.scheduled_for, is_past=False, everything=False)
        if not has_news:
            increment.condition = NOTHING
        # A foreign key's own action changes a row of MySQL without stamping it.
        referring = self.order.referring_columns(plan.write.table)
        keys = sweeps.sweep_plan(increment, plan, referring)
        is_empty = not planner.target.as_database().has_rows(plan.write.table)
        is_first = noted.swept_at is None or (is_empty and increment.source.has_rows(""))
        if is_first or increment.is_outdated(plan):
            self._load(increment, plan, None)
            self._sweep_seconds = 0.0
            return
        # A parent's deferred rows wait for this table's deletes.
        is_due = run.trigger in BY_HAND or referring or sweeps.is_due(noted)
        if not (is_due or has_news):
            return
        if keys and not is_due:
            try:
                self._load(increment, _with_mirror(plan, is_unswept=True), Scope())
            except SyncError:
                if not steps.report.needs_sweep:
                    raise
                steps.forget_rejects()
                steps.log.say(_("Deleted rows are looked for first."))
            else:
                return
        started = time.monotonic()
        scope = sweeps.sweep(increment, keys, steps) if keys else None
        self._sweep_seconds = time.monotonic() - started
        if has_news or scope != Scope():
            self._load(increment, plan, scope)
        if not keys:
            self._sweep_seconds = time.monotonic() - started

    def _load(self, increment: MirrorIncrement, plan: CopyPlan, scope: Scope | None) -> None:
        """The window and the scope, or with no scope all the rows."""
        steps, window = self.steps, increment.condition
        steps.begin()
        for warning in increment.warnings:
            steps.log.say(warning, "WARN")
        for note in increment.notes() if scope and window != NOTHING else ():
            steps.log.say(note)
        if not scope:
            steps.log.say(_("All rows are held against the target."))

        def copy(
            loaded: CopyPlan, tally: RejectTally, before_commit: Callable[[], object]
        ) -> tuple[int, int]:
            steps.tally, steps.before_commit = tally, before_commit
            written = self._reconcile(_with_mirror(loaded, scope=scope and scope.keys))
            return steps.table.rows_read, written

        newer = increment.newer_rows
        increment.condition = any_of(window, newer, scope.condition) if scope else ""
        try:
            increment.load(plan, steps.table.run.pk, copy)
        finally:
            increment.condition = window

    def _remove_deferred(self, plan: CopyPlan) -> None:
        """The tables that referred to them have had their turn."""
        steps, keys = self.steps, self.order.deferred.pop(self.mapping.id).deferred_keys
        plan = replace(plan, write=replace(plan.write, pre_sql=(), post_sql=(), max_shrink=1))
        steps.is_unfinished, rows_read = False, steps.table.rows_read
        # The first commit is known to have gone through.
        steps.table.committing = False
        steps.save("committing", "rows_written")
        steps.log.say(
            _("Removing the rows of %(table)s that waited.") % {"table": plan.write.table}
        )
        if keys is None or not self.planner.source.speaks_sql:
            steps.forget_rejects()
            run_plan(self.planner, steps, plan)
        else:
            plan = replace(plan, read=narrowed(plan.read, NOTHING))
            # No row is read, so DataX would have nothing to carry.
            planner = replace(self.planner, spec=replace(self.planner.spec, engine=Engine.BUILTIN))
            run_plan(planner, steps, _with_mirror(plan, scope=tuple(map(tuple, keys))))
        steps.table.rows_read = rows_read
        self._began = steps.table.started_at or self._began
        self._sweep_seconds = self.planner.mappings[self.mapping.id].sweep_seconds

    def _reconcile(self, plan: CopyPlan) -> int:
        steps = self.steps
        later = self.order.later_tables(plan.write.table)
        written = run_plan(self.planner, steps, _with_mirror(plan, later_tables=later))
        if (done := steps.report.reconciled) and done.deferred:
            self.order.defer(self.mapping, plan.write.table, done)
            steps.is_unfinished = True
        return written


def _with_mirror(plan: CopyPlan, **changes: Any) -> CopyPlan:
    return replace(plan, write=replace(plan.write, mirror=replace(plan.write.mirror, **changes)))
