"""The rejected rows of a form-built table that goes by `${start_time}` or `${start_id}`.

They are looked for by the table's own SQL, with one window that spans all those since the first of
them was rejected. So a row that has left the filter is forgotten, as is one that has moved on to a
later window, which brings it.
"""

import re
from collections.abc import Callable, Collection
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property

from engine.connectors.base import Connector
from engine.plans import CopyPlan, Mode, ReadPlan
from jobs.parameters.variables import Window, use_of
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks.late_window_rows import with_late_rows
from watermarks.models import Watermark, WatermarkKind
from watermarks.pending_rows import unless
from watermarks.rejected_rows import RejectTally, Retries, row_key
from watermarks.relation import NOTHING, Relation, narrowed
from watermarks.state import RejectedRows, WindowState

# With any of these, what a query gives for one row depends on the other rows of the window.
_COMBINES_ROWS = re.compile(
    r"\b(?:group\s+by|having|distinct|over|limit|top|fetch|rownum|union|except|intersect|minus)\b"
    r"|\b(?:count|sum|min|max|avg|\w*agg|group_concat)\s*\(|\bselect\b.*\bselect\b",
    re.IGNORECASE | re.DOTALL,
)


def can_retry(mapping: TableSpec, names: Collection[str]) -> bool:
    """Whether a wider window gives the same rows, for the same target. `names` are its values'."""

    def has_values(text: str) -> bool:
        return any(re.search(use_of(name), text) for name in names)

    if mapping.cursor or mapping.mode not in (Mode.APPEND, Mode.UPSERT):
        return False
    before_filter = re.split(r"(?i)\bwhere\b", mapping.query)[0]
    if has_values(f"{mapping.source} {mapping.target} {before_filter}"):
        return False
    return not (has_values(mapping.query) and _COMBINES_ROWS.search(mapping.query))


@dataclass
class WindowRetries:
    """What one window's load does about the rows that wait, and about those that it rejects."""

    connector: Connector
    # What the table reads for `span`, which has the rows that wait and all that are loaded now.
    plan: ReadPlan
    span: Window
    old: RejectedRows
    updates: bool
    # There is no new window and no late row, so only the rows that wait are to be read.
    is_idle: bool
    tally: RejectTally = field(default_factory=RejectTally)
    # How many rows the load reads that are neither of its window nor late.
    added: int = 0

    @cached_property
    def count(self) -> int:
        """How many rows the load tries again."""
        is_due = self.old.count and self._retries.source.has_rows(self._retries.waiting(self.old))
        return self.old.count if is_due else 0

    def widened(self, planner: Planner, mapping: TableSpec, plan: CopyPlan) -> CopyPlan:
        """The plan with the rows that wait. From now on, `tally` is fit for it."""
        if self.count:
            limit = plan.error_limit + self.count
            plan = replace(plan, read=self._with_waiting(plan.read), error_limit=limit)
        if plan.error_limit:
            key = row_key(planner, mapping, self._retries.source)
            self.tally = self._retries.tally(plan, planner.target, key)
        return plan

    def after(self, state: WindowState) -> WindowState:
        """That state with what waits after the load, as far as the keys say."""
        return self._stored(state, lambda: self._retries.after(self.tally))

    def confirmed(self, state: WindowState) -> WindowState:
        """The same, held against the source."""
        return self._stored(state, lambda: self._retries.confirmed(self.tally, ""))

    def _stored(self, state: WindowState, find: Callable[[], RejectedRows]) -> WindowState:
        has_any = self.old.count or self.tally.count
        return state.with_rejected(find() if has_any else RejectedRows(), self.span)

    def _with_waiting(self, plan: ReadPlan) -> ReadPlan:
        source, rows = self._retries.source, self._retries.waiting(self.old)
        if self.is_idle:
            plan = narrowed(plan, NOTHING)
        if not self.updates:
            self.added = source.count(rows) - source.with_plan(plan).count(rows)
        if not rows:
            return replace(plan, query=source.plan.query, where=source.plan.where)
        if plan.query != source.plan.query:
            # The two queries' rows are put end to end, and one that waits may be in both.
            plan = narrowed(plan, unless(rows))
        widened = with_late_rows(plan, [narrowed(source.plan, rows)])
        assert widened
        return widened

    @cached_property
    def _retries(self) -> Retries:
        # Each run's log tells of the rows that it has passed over itself.
        return Retries(
            Relation(self.connector, self.plan), replace(self.old, passed_over=0), self.updates
        )


def without_waiting_rows(
    planner: Planner, mapping: TableSpec, plan: CopyPlan
) -> tuple[CopyPlan, int]:
    """For a window that was given, or is a backfill's. Gives the number of rows left out too.

    The next ordinary run appends them, and could not tell that this one has.
    """
    is_append = mapping.mode == Mode.APPEND and "$" in mapping.query + mapping.where
    if not (is_append and can_retry(mapping, planner.values)):
        return plan, 0
    mark = Watermark.objects.filter(kind=WatermarkKind.WINDOW, mapping=mapping.id).first()
    if not (mark and (rejected := mark.window.rejected).count):
        return plan, 0
    retries = Retries(Relation(planner.source, plan.read), rejected, updates=False, is_repeat=True)
    left_out = retries.source.count(retries.waiting(rejected))
    return replace(plan, read=narrowed(plan.read, retries.allowed())), left_out
