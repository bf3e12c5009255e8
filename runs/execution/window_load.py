"""One load of a window of `${start_time}` or `${start_id}`: no row is missed, and none doubled."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy, replace
from typing import Protocol

import msgspec

from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import ReadPlan
from jobs.parameters.variables import Window
from runs.execution.steps import Steps
from watermarks import loads
from watermarks.late_commits import await_commits
from watermarks.late_window_rows import LateWindowRows, SpanCheck
from watermarks.models import LoadRecord
from watermarks.rejected_window_rows import WindowRetries, can_retry
from watermarks.state import RejectedRows, WindowState
from watermarks.windows import NextWindow


class Load(Protocol):
    """A table of a form-built job, a raw job or a SQL step."""

    @property
    def overwrites(self) -> bool:
        """Whether a row that comes a second time does no harm."""

    @property
    def clears_first(self) -> bool:
        """Whether it removes what an earlier try at the same window wrote."""

    def reads(self, values: Mapping[str, str], /) -> Sequence[tuple[Connector, ReadPlan]]:
        """What it would read from databases, if that is known."""

    def add_rows(self, values: Mapping[str, str], late: Sequence[Sequence[ReadPlan]], /) -> bool:
        """Have `run` read those rows too. False if it cannot."""

    def run(self, values: Mapping[str, str], steps: Steps) -> int | None:
        """Gives the rows written, or None if there was nothing to copy."""


def deletes(sql: str) -> bool:
    """Such SQL before a load is taken to delete the window's rows."""
    return bool(re.search(r"\b(?:delete|truncate)\b", sql, re.IGNORECASE))


def may_double(load: Load) -> bool:
    return not (load.overwrites or load.clears_first)


class WindowLoad:
    def __init__(self, load: Load, window: NextWindow, steps: Steps) -> None:
        self.load, self.window, self.steps = load, window, steps
        self._state = replace(window.end, spans=window.watermark.window.spans)
        self._record: LoadRecord | None = None

    def run(self) -> int | None:
        """Gives the rows written. The watermark is then ready to be moved."""
        window, watermark = self.window, self.window.watermark
        spans, late = self._check()
        # First, since adding the late rows to the table's SQL fills in its window.
        self.steps.window_retries = retries = self._retries(late)
        values = self._values_with(late) if late.first else window.values_for(window.bounds)
        if spans:
            self._state = replace(self._state, spans=spans.past)
        if retries and retries.count:
            self.steps.begin()
            message = _("Rejected rows that are tried again: %(count)d.")
            self.steps.log.say(message % {"count": retries.count})
        elif window.is_empty and not late.first:
            state = self._with_rejected(replace(watermark.window, spans=self._state.spans))
            if watermark.state and state != watermark.window:
                watermark.move(state)
            return None
        if watermark.pk is None:
            watermark.save()
        with self._recorded():
            written = self.load.run(values, self.steps)
        if spans and not (self.load.overwrites or window.is_empty):
            # The rows are published, so this must not fail the run.
            with suppress(SyncError):
                older = late.count + (retries.added if retries else 0)
                spans.confirm(self.steps.table.rows_read - older)
                self._state = replace(self._state, spans=spans.past)
        self._keep_rejected(retries)
        return written

    def move_watermark(self) -> None:
        # A copy, since the transaction around this may be rolled back and tried again.
        watermark = copy(self.window.watermark)
        if record := self._record:
            record.watermark, record.next_state = watermark, msgspec.to_builtins(self._state)
            loads.finish(record, published=True, rows=self.steps.table.rows_written)
        else:
            watermark.move(self._state)

    def _check(self) -> tuple[SpanCheck | None, LateWindowRows]:
        window = self.window
        try:
            if not SpanCheck.follow(self._reads):
                return None, LateWindowRows()
            if not window.is_empty:
                await_commits(self._reads(window.bounds)[0][0].as_database(), window.ended_at)
            spans = SpanCheck(self._reads, self._state.spans, window.bounds)
            late = spans.find_late_rows()
            if not window.is_empty:
                spans.add()
        except SyncError as error:
            if error.transient and not self.steps.table.run.spec.is_raw:
                raise
            # DataX may reach a source, or take SQL, that Syncdeck's own drivers do not.
            self.steps.begin()
            message = _("The earlier windows could not be checked for late rows: %(reason)s")
            self.steps.log.say(message % {"reason": error}, "WARN")
            return None, LateWindowRows()
        return spans, late

    def _retries(self, late: LateWindowRows) -> WindowRetries | None:
        """A load that deletes first may be meant to leave only its own window in the target."""
        window, table, bounds = self.window, self.steps.table, self.window.bounds
        mapping = table.run.spec.tables_by_id.get(table.mapping_id)
        if (
            not mapping
            or self.load.clears_first
            or not can_retry(mapping, window.values_for(bounds))
        ):
            return None
        old, is_idle = window.watermark.window, window.is_empty and not late.first
        span = self._from(late.first, old.spans.with_rejects)
        if (is_idle and not old.rejected.count) or not (reads := self._reads(span)):
            return None
        return WindowRetries(*reads[0], span, old.rejected, mapping.mode.updates, is_idle)

    def _keep_rejected(self, retries: WindowRetries | None) -> None:
        state = self._state
        self._state = retries.confirmed(state) if retries else self._with_rejected(state)
        if lost := self._state.rejected.passed_over:
            message = _(
                "Rejected rows that are not tried again, since they have no usable key or are too "
                "many: %(count)d."
            )
            self.steps.log.say(message % {"count": lost}, "WARN")

    def _with_rejected(self, state: WindowState) -> WindowState:
        """That state with the rows that wait once this load is published."""
        retries = self.steps.window_retries
        return retries.after(state) if retries else state.with_rejected(RejectedRows(), None)

    def _from(self, *earlier: Window | None) -> Window:
        """From the start of the first of those windows to the end of the present one."""
        bounds = self.window.bounds
        windows = [bounds, *filter(None, earlier)]
        start, start_id = min(w.start for w in windows), min(w.start_id for w in windows)
        return Window(start, max(bounds.start, bounds.end), start_id, bounds.end_id)

    def _reads(self, window: Window) -> Sequence[tuple[Connector, ReadPlan]]:
        return self.load.reads(self.window.values_for(window))

    def _values_with(self, late: LateWindowRows) -> Mapping[str, str]:
        """The values with which the load takes the late rows too."""
        assert late.first
        bounds, first = self.window.bounds, late.first
        values = self.window.values_for(bounds)
        self.steps.begin()
        if self.load.overwrites:
            values = self.window.values_for(self._from(first))
        elif late.is_mixed or not self.load.add_rows(values, late.plans):
            message = _(
                "Rows have committed late in the windows from %(first)s, and cannot be told from "
                "those that were copied. Delete the target's rows from there on and move the next "
                "window there, or move it to %(next)s to pass over them."
            )
            ends = {"first": first, "next": bounds}
            shown = {name: self._state.at(each.start, each.start_id) for name, each in ends.items()}
            raise SyncError(message % shown)
        self.steps.log.say(_("Rows have committed late in earlier windows, and are copied too."))
        return values

    @contextmanager
    def _recorded(self) -> Iterator[None]:
        """From when rows may arrive until the watermark moves, a record says that they may have."""
        steps, spec = self.steps, self.steps.table.run.spec
        # Who sets the retries of a job that is not all or nothing accepts repeated rows.
        if not may_double(self.load) or (not spec.is_all_or_nothing and spec.retries is not None):
            yield
            return
        self._record = record = loads.begin(
            self.window.watermark, self._state, run_id=steps.table.run_id
        )

        def note_commit() -> None:
            record.receipt = steps.receipt
            loads.revise(record, self._with_rejected(self._state))
            loads.note_commit(record)

        steps.wants_receipt, steps.before_commit = True, note_commit
        if not spec.is_all_or_nothing:
            note_commit()
        try:
            yield
        except Exception as error:
            table = steps.table
            was_refused = isinstance(error, SyncError) and not error.transient
            if spec.is_all_or_nothing:
                is_untouched = not table.committing or (was_refused and not steps.receipt)
            elif spec.is_script and not spec.direct_writes:
                is_untouched = not steps.launched or steps.rolled_back
            else:
                # DataX tells what it has read, and a step what its statements have changed.
                is_untouched = not steps.launched or (table.exit_code == 1 and not table.rows_read)
            record.receipt = steps.receipt
            loads.note_failure(record, error, can_repeat=is_untouched)
            raise
