"""One run's load of a table that has a cursor, from the probe to the moved watermark."""

from collections.abc import Callable
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import msgspec
from django.utils import timezone

from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks import loads, marks
from watermarks.dates import sliding_dates
from watermarks.definitions import definitions_of
from watermarks.duplicates import DuplicateGuard, mixed_rows_error
from watermarks.late_rows import BandCheck
from watermarks.models import LoadStatus, Watermark
from watermarks.next_rows import already_copied
from watermarks.older_rows import OlderRows, outdated_error
from watermarks.probe import Probe, RenumberedError, probe_source
from watermarks.receipts import Receipt, drop_receipt, with_receipt
from watermarks.rejected_rows import CursorRetries, RejectTally, row_key
from watermarks.relation import NOTHING, all_of, any_of, narrowed
from watermarks.source import Source
from watermarks.state import CursorState, RowCounts
from watermarks.target_history import Loss, TargetHistory, TargetSearch, late_value

# Publishes a plan, given `Steps.tally` and `Steps.before_commit`. Gives the rows read and written.
type Copy = Callable[[CopyPlan, RejectTally, Callable[[], object]], tuple[int, int]]


@dataclass
class Increment:
    planner: Planner
    mapping: TableSpec
    mark: Watermark
    source: Source
    # The rows to copy, as SQL.
    condition: str = ""
    # The ends of a range that a user asked for again, or of the rows of an earlier date.
    repeated: tuple[str | None, str | None] | None = None
    # What the log is to say of anything unusual.
    warnings: list[str] = field(default_factory=list)
    _probe: Probe | None = None
    _loss: Loss | None = None
    _dates: dict[str, Any] = field(default_factory=dict)
    _must_repair: bool = False
    _was_emptied: bool = False
    _is_for_the_past: bool = False

    @classmethod
    def of(cls, planner: Planner, mapping: TableSpec) -> Self:
        source = Source(planner.source, planner.read_plan(mapping), mapping.cursor)
        return cls(planner, mapping, marks.current_mark(planner, mapping), source)

    def find_rows(self, time: datetime, *, is_past: bool, everything: bool) -> bool:
        """Find the next window of a run for that time. An empty one moves the watermark at once."""
        old, dates = self.mark.cursor, sliding_dates(self.planner, self.mapping)
        if dates != old.dates:
            if dates and (is_past or time.timestamp() < old.dates_since):
                return self._take_earlier_dates()
            self._dates = {"dates": dates, "dates_since": time.timestamp()}
        needs_load = self._look_at_target() or self._older.may_be_outdated(old)
        self._take_next(everything=everything)
        # The first run goes ahead in any case, since it may have a table to create.
        if needs_load or not self.mark.state or self.source.has_rows(self.condition):
            return True
        new = replace(self._next_state, rejected=self._retries.after(RejectTally()))
        if new.history is None and new.value is not None and self._target:
            # As after an upgrade or a reset, so that a restore shows before the next load.
            plan = self.planner.compare(self.mapping).plan
            new = self._with_history(new, plan, already_copied(self.source, new), None)
        if new != self.mark.cursor:
            self._amend(new)
        return False

    def repeat(self, after: str | None, through: str | None) -> None:
        """Choose a range that was copied before. What lies above the watermark is left to it."""
        source = self.source
        self._look_at_target()
        self.repeated = after, through
        rows = source.within(after and source.value(after), through and source.value(through))
        self.condition = all_of(rows, already_copied(source, self.mark.cursor))
        if self.mapping.mode.updates:
            self.condition = any_of(self.condition, self._retries.due(self.mark.cursor))

    def start_over(self) -> bool:
        """For a target that is gone or empty. False if nothing had been copied to it."""
        if not (self._has_copied and marks.has_one_target(self.mapping)):
            return False
        marks.restart_marks(self.mark)
        self._take_all()
        return True

    def fill_gaps(self, plan: CopyPlan) -> None:
        """Have older rows copied again where the target lacks them, or raise if that is unsafe."""
        state, loss = self.mark.cursor, self._loss
        if self._was_emptied and self._can_copy_again and self.start_over():
            self.warnings.append(_("The target table is empty, so all rows are copied again."))
        elif self._was_emptied:
            message = _(
                "The target table is empty. To copy the older rows again, reset the watermark."
            )
            self.warnings.append(message)
        elif self.repeated:
            return
        elif (names := self._older.outdated(state, plan)) and not self._older.are_gone():
            # Under another key, the rows would stand beside their old selves.
            if not self._can_copy_again or self._older.is_in_key(names, plan):
                raise outdated_error(names, state)
            self.mark.move(CursorState())
            self._take_all()
            message = _("All rows are copied again, to bring these columns up to date: %(names)s.")
            self.warnings.append(message % {"names": ", ".join(names)})
        elif loss and self._must_repair and self._can_copy_again:
            self.condition = any_of(self.condition, self._older.lost_rows(loss))
            self.warnings.append(_("The target has lost its newest rows, which are copied again."))
        elif loss and self._must_repair:
            raise self._older.loss_error(loss, state, plan)

    def notes(self) -> list[str]:
        """What the log says of the window."""
        (after, through), probe = self._ends(), self._probe
        values = {"cursor": self.mapping.cursor, "after": after or "—", "through": through or "—"}
        notes = [_("Copying the rows with %(cursor)s from %(after)s to %(through)s.") % values]
        if probe and (probe.late_rows.count or probe.late_rows.mixed):
            notes.append(_("Rows have turned up below the watermark, and are copied too."))
        if count := self._retries.count:
            notes.append(_("Rejected rows that are tried again: %(count)d.") % {"count": count})
        if probe and probe.state.is_waiting:
            notes.append(_("The newest rows wait for a later run, until no more can join them."))
        return notes

    def load(self, plan: CopyPlan, run_id: int, copy: Copy) -> int:
        """Have `copy` publish the window, and move the watermark. Gives the rows written."""
        old, appends = self.mark.cursor, plan.write.mode is Mode.APPEND
        retries = self._retries
        rows, limit = all_of(self.condition, retries.allowed()), plan.error_limit + retries.count
        loaded = replace(plan, read=narrowed(plan.read, rows), error_limit=limit)
        if appends:
            loaded = self._without_duplicates(loaded)
        receipt: Receipt = {}
        if loaded.write.mode is Mode.APPEND and not plan.write.direct_writes and not self.repeated:
            loaded, receipt = with_receipt(self.planner, loaded)
        if self.repeated:
            new = self._recorded(self.mark.cursor, rows, only_listed=self._is_for_the_past)
        else:
            new = self._next_state
            if appends and retries.count:
                # One whose cursor has changed must not be taken for a late row afterwards.
                new = self._recorded(new, retries.due(new), only_listed=True)
            unsure = replace(new.row_counts, is_unsure=appends)
            new = self._loaded_state(replace(new, row_counts=unsure), plan)
        tally = retries.tally(loaded, self.planner.target, self._key)
        after, through = self._ends()
        facts = {"after": after, "through": through, "is_repeat": bool(self.repeated)}
        record = loads.begin(self.mark, new, run_id=run_id, receipt=receipt, **facts)

        def note_commit() -> None:
            # Without a receipt the rows can safely be written again, or the job has waived that.
            if receipt:
                loads.revise(record, replace(new, rejected=retries.after(tally)))
                loads.note_commit(record)

        try:
            read, written = copy(loaded, tally, note_commit)
        except Exception as error:
            loads.note_failure(record, error, can_repeat=not receipt)
            raise
        new = replace(new, rejected=retries.confirmed(tally, rows))
        record.next_state = msgspec.to_builtins(new)
        loads.finish(record, published=True, rows=written)
        # The rows are published, so nothing from here on may fail the run.
        with suppress(SyncError):
            if self.mark.version == record.mark_version + (not self.repeated):
                self._amend(self._after_load(old, new, plan, read))
        drop_receipt(self.planner.target, receipt)
        return written

    @property
    def _retries(self) -> CursorRetries:
        old, updates = self.mark.cursor.rejected, self.mapping.mode.updates
        return CursorRetries(self.source, old, updates, bool(self.repeated), self._is_for_the_past)

    def _loaded_state(self, state: CursorState, plan: CopyPlan) -> CursorState:
        definitions = definitions_of(self.mapping.columns)
        return replace(state, columns=list(plan.write.columns), definitions=definitions)

    @property
    def _next_state(self) -> CursorState:
        assert self._probe
        state = replace(self._probe.state, **self._dates)
        history = self._loss.history if self._loss else state.history
        if history and self._was_emptied:
            history = replace(history, loads=[])
        history = self._target.with_pause(history) if history and self._target else None
        return replace(state, history=history)

    @property
    def _has_copied(self) -> bool:
        """A reset that no load has followed stands, whatever became of the target."""
        return bool(self.mark.cursor.columns if self.mark.was_reset else self.mark.state)

    @property
    def _can_copy_again(self) -> bool:
        """Rows can come again unasked. An append, or SQL around the load, may hand them on."""
        mapping = self.mapping
        is_plain = marks.has_one_target(mapping) and not (mapping.pre_sql or mapping.post_sql)
        return mapping.mode == Mode.UPSERT and is_plain

    @cached_property
    def _older(self) -> OlderRows:
        return OlderRows(self.planner, self.mapping, self.source)

    @cached_property
    def _target(self) -> TargetSearch | None:
        """If it is one table, which can be searched."""
        planner, mapping = self.planner, self.mapping
        is_searched = planner.target.speaks_sql and marks.has_one_target(mapping)
        return TargetSearch(planner.target, planner.target_name(mapping)) if is_searched else None

    def _amend(self, state: CursorState) -> None:
        """Store what the run has learnt besides the rows that it copied."""
        moved_at = self.mark.updated_at if state.value == self.mark.value else timezone.now()
        self.mark.move(state, was_reset=self.mark.was_reset, updated_at=moved_at)

    def _look_at_target(self) -> bool:
        """Whether it has lost rows that call for a load, which no probe of the source shows."""
        planner, mapping, history = self.planner, self.mapping, self.mark.cursor.history
        if not (self.mark.state and planner.target.has_catalog and marks.has_one_target(mapping)):
            return False
        if self._older.are_gone():
            if planner.describe_target(mapping) is None:
                return True
            last = self.mark.loads.filter(outcome=LoadStatus.PUBLISHED, is_repeat=False).first()
            self._was_emptied = self._has_copied and last is not None and last.rows != 0
            return self._was_emptied and self._can_copy_again
        if self._target and history and not history.is_paused:
            self._loss = self._target.loss(self.source, history)
        if loss := self._loss:
            is_refilled = self._can_copy_again and not self._older.were_pruned(loss)
            self._must_repair = loss.kept is not None or is_refilled
        return self._must_repair

    def _take_next(self, *, everything: bool = False) -> None:
        old = self.mark.cursor
        if not self.mapping.mode.updates:
            old = self._without_digests(old)
        check, has_slid = self._check(old.row_counts), bool(self._dates)
        try:
            probe = probe_source(check, self.mapping, old, everything=everything, has_slid=has_slid)
        except RenumberedError:
            if not self._can_copy_again:
                raise
            self.warnings.append(_("The source's rows were replaced, so all are copied again."))
            self.mark.move(CursorState())
            self._take_all()
        else:
            self._probe = probe
            self.condition = any_of(probe.condition, self._retries.due(probe.state))

    def _take_all(self) -> None:
        self._loss, self._was_emptied = None, False
        if not self._is_for_the_past:
            # A range alone would leave the table short for good.
            self.repeated = None
            self._take_next()

    def _take_earlier_dates(self) -> bool:
        """The watermark stands for the rows of later dates, and so says nothing of these."""
        self.repeated, self.condition, self._is_for_the_past = (None, None), "", True
        return self.source.has_rows("")

    def _without_digests(self, state: CursorState) -> CursorState:
        """An upsert's digests name no rows, so an append takes those rows again, by their key."""
        for group in ("tail", "nulls"):
            if (seen := getattr(state, group)) and seen.digest:
                self.mark.was_reset = True
                state = replace(state, **dict[str, Any]({group: None}))
        return state

    def _ends(self) -> tuple[str | None, str | None]:
        if self.repeated or self._probe is None:
            return self.repeated or (None, None)
        return self.mark.value, self._probe.state.value

    def _check(self, known: RowCounts) -> BandCheck:
        return BandCheck(self.source, self._key, self.mark, known)

    @cached_property
    def _key(self) -> tuple[str, ...]:
        return row_key(self.planner, self.mapping, self.source)

    def _recorded(self, state: CursorState, rows: str, *, only_listed: bool) -> CursorState:
        """The state with those rows known, so that none of them is later taken for new."""
        if not state.row_counts.bands:
            return state
        check = self._check(state.row_counts)
        check.record(rows, only_listed=only_listed)
        return replace(state, row_counts=check.row_counts())

    def _after_load(
        self, old: CursorState, new: CursorState, plan: CopyPlan, rows_read: int
    ) -> CursorState:
        if self.repeated or self._probe is None:
            return new
        self.source.begin_session()
        if new.row_counts.is_unsure:
            probe = replace(self._probe, condition=self.condition)
            row_counts = probe.confirmed(self._check, old.settled.floor, rows_read)
            new = replace(new, row_counts=row_counts)
        return self._with_history(new, plan, self.condition, old.value)

    def _with_history(
        self, state: CursorState, plan: CopyPlan, rows: str, mark: str | None
    ) -> CursorState:
        if not (target := self._target):
            return state
        history, late = state.history or TargetHistory(), late_value(self.source, rows, mark)
        sample = None
        if not history.is_paused:
            sample = target.sample_load(self.source, plan, self._key, rows, late)
        history = history.with_load(sample) if sample else history.with_late(late)
        return replace(state, history=target.with_pause(history))

    def _without_duplicates(self, plan: CopyPlan) -> CopyPlan:
        """An append's plan, made safe if the target may have some of its rows already."""
        guard = DuplicateGuard(self.planner, self.mapping, self.source, plan, self._target)
        state, probe = self.mark.cursor, self._probe
        if self._is_for_the_past:
            return guard.for_earlier_dates()
        if probe and probe.late_rows.mixed:
            raise mixed_rows_error(self.source, probe.late_rows.mixed)
        late = probe.late_rows.late if probe else NOTHING
        if self.repeated or self.mark.was_reset:
            was_asked = bool(self.repeated or (self.mark.version and not self._has_copied))
            return guard.for_range(*self._ends(), late, was_asked=was_asked)
        if late != NOTHING and state.row_counts.is_unsure:
            return guard.for_late_rows(late)
        if state.history and state.history.is_paused:
            return plan
        # A row that waits may have been rejected for the very reason that the target has it.
        window = probe.condition if probe else self.condition
        return guard.for_new_rows(window, is_first=not self.mark.state)
