"""One run's load of a table that has a cursor, from the probe to the moved mark."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from engine.errors import SyncError, unless_refused
from engine.planning import target_table, upsert_key
from engine.plans import CopyPlan, Mode, Origin, ReadPlan
from engine.schema import Kind
from increments import marks
from increments.models import Mark, Outcome, Window
from increments.settling import Settler
from increments.source import Source, all_of, narrowed
from increments.windows import State, already_copied, next_append, next_upsert
from jobs.models import TableMapping
from jobs.planning import Planner


@dataclass
class Increment:
    planner: Planner
    mapping: TableMapping
    mark: Mark
    source: Source
    # The rows to copy, as SQL.
    condition: str = ""
    next_state: State | None = None
    # The ends of a range that a user asked for again.
    repeated: tuple[str | None, str | None] | None = None
    was_emptied: bool = False

    @classmethod
    def of(cls, planner: Planner, mapping: TableMapping) -> Increment:
        source = Source(planner.source, planner.read_plan(mapping), mapping.cursor)
        return cls(planner, mapping, marks.current_mark(planner, mapping), source)

    def probe(self) -> bool:
        """Find the next window. If it is empty, the mark moves at once."""
        old, settler = (
            State.from_json(self.mark.state),
            Settler(self.source, self.mapping.look_back),
        )
        if self.mapping.mode == Mode.UPSERT:
            self.condition, new = next_upsert(self.source, settler, old)
        else:
            self.condition, new = next_append(self.source, settler, self._own(old), self._key())
        self.next_state = replace(new, columns=old.columns)
        # The first run goes ahead in any case, since it may have a table to create.
        if not self.mark.state or self.source.has_rows(self.condition):
            return True
        if self.next_state != old:
            marks.move(self.mark, self.next_state, was_reset=self.mark.was_reset)
        return False

    def overshoot(self) -> str:
        """What to log if the mark is above every row. Deleting the newest rows looks the same."""
        source, mark = self.source, self.mark.value
        if mark is None or source.cursor.type.kind not in (Kind.INTEGER, Kind.DECIMAL):
            return ""
        if source.has_rows(source.at_least(mark)) or (highest := source.newest(None)) is None:
            return ""
        message = _(
            "The source's highest %(cursor)s is %(highest)s, below the mark of %(mark)s. If its "
            "numbering has started again, reset the mark, or the new rows are not copied."
        )
        return message % {"cursor": self.mapping.cursor, "highest": highest, "mark": mark}

    def needs_refilling(self) -> bool:
        """Whether the target has lost its rows, which no probe of the source would show."""
        planner, mapping = self.planner, self.mapping
        if not (self.mark.state and planner.target.speaks_sql and marks.has_one_target(mapping)):
            return False
        # A user may be allowed to write the table but not to read it.
        with unless_refused():
            if not planner.target.as_database().has_rows(planner.target_name(mapping)):
                last = self.mark.windows.filter(outcome=Outcome.PUBLISHED, is_repeat=False).first()
                self.was_emptied = self._has_copied and last is not None and last.rows != 0
            return self.was_emptied and self._is_mirror
        return planner.describe_target(mapping) is None

    def start_over(self) -> bool:
        """For a target that is gone or empty. False if nothing had been copied to it."""
        if not (self._has_copied and marks.has_one_target(self.mapping)):
            return False
        marks.restart_marks(self.mark)
        self._take_all()
        return True

    def fill_gaps(self, plan: CopyPlan) -> str:
        """Copy the older rows again if the target lacks them, or a column. Gives what to log."""
        before = State.from_json(self.mark.state).columns
        gained = ", ".join(name for name in plan.write.columns if before and name not in before)
        if self.was_emptied and self._is_mirror and self.start_over():
            return _("The target table is empty, so all rows are copied again.")
        if self.was_emptied:
            return _("The target table is empty. To copy the older rows again, reset the mark.")
        if not gained:
            return ""
        if self._is_mirror:
            marks.move(self.mark, State())
            self._take_all()
            message = _("All rows are copied again, to fill these new columns: %(names)s.")
        else:
            message = _("Older rows lack these new columns until the mark is reset: %(names)s.")
        return message % {"names": gained}

    def repeat(self, after: str | None, through: str | None) -> None:
        """Choose a range that was copied before. What the mark has yet to reach is left to it."""
        source = self.source
        self.repeated = after, through
        ends = ((">", after), ("<=", through))
        self.condition = all_of(
            *(source.compare(sign, source.value(end)) for sign, end in ends if end),
            already_copied(source, State.from_json(self.mark.state)),
        )

    def notes(self) -> list[str]:
        """What the log says of the window."""
        after, through = self._ends()
        values = {"cursor": self.mapping.cursor, "after": after or "—", "through": through or "—"}
        notes = [_("Copying the rows with %(cursor)s from %(after)s to %(through)s.") % values]
        if self.next_state and not self.next_state.settled.is_exact:
            message = _(
                "The source does not show this user its open transactions, so a row is caught "
                "only if it is committed within the look-back of %(seconds)d seconds."
            )
            notes.append(message % {"seconds": self.mapping.look_back_if_hidden})
        if self.next_state and self.next_state.is_waiting:
            notes.append(_("The newest rows wait for a later run, until no more can join them."))
        return notes

    def load(self, plan: CopyPlan, run_id: int, copy: Callable[[CopyPlan], int]) -> int:
        """Have `copy` publish the window, and move the mark. Gives the rows written."""
        target = self.planner.target
        plan = replace(plan, read=narrowed(plan.read, self.condition))
        if plan.write.mode is Mode.APPEND and (self.repeated or self.mark.was_reset):
            plan = self._without_doubles(plan)
        table, receipt = plan.write.table, {}
        if plan.write.mode is Mode.APPEND and not plan.write.direct_writes and not self.repeated:
            target.open_receipts(table)
            plan = replace(plan, write=replace(plan.write, receipt=secrets.token_hex(16)))
            place = {"target": self.planner.job.target_id, "table": [table.name, table.schema]}
            receipt = place | {"number": plan.write.receipt}
        after, through = self._ends()
        state = self.next_state and replace(self.next_state, columns=list(plan.write.columns))
        window = Window.objects.create(
            mark=self.mark,
            run_id=run_id,
            after=after,
            through=through,
            is_repeat=bool(self.repeated),
            receipt=receipt,
            next_state=state.to_json() if state else {},
            mark_version=self.mark.version,
        )
        try:
            rows = copy(plan)
        except Exception:
            # A failed load may have been published all the same; the next run asks the target.
            if not receipt:
                marks.conclude(window, self.mark, published=False)
            raise
        marks.conclude(window, self.mark, published=True, rows=rows)
        if receipt:
            # One that is left behind takes a few bytes, and misleads nobody.
            with suppress(SyncError):
                target.drop_receipt(table, plan.write.receipt)
        return rows

    @property
    def _has_copied(self) -> bool:
        """A reset that no load has followed stands, whatever became of the target."""
        mark = self.mark
        return bool(State.from_json(mark.state).columns if mark.was_reset else mark.state)

    @property
    def _is_mirror(self) -> bool:
        """Rows can come again unasked. An append, or SQL around the load, may hand them on."""
        mapping = self.mapping
        is_plain = marks.has_one_target(mapping) and not (mapping.pre_sql or mapping.post_sql)
        return mapping.mode == Mode.UPSERT and is_plain

    def _own(self, state: State) -> State:
        """An upsert's digests name no rows, so an append takes those rows again, by their key."""
        for group in ("tail", "nulls"):
            if (seen := getattr(state, group)) and seen.digest:
                self.mark.was_reset = True
                state = replace(state, **dict[str, Any]({group: None}))
        return state

    def _take_all(self) -> None:
        # A range alone would leave the table short for good.
        self.repeated = None
        self.probe()

    def _ends(self) -> tuple[str | None, str | None]:
        if self.repeated or self.next_state is None:
            return self.repeated or (None, None)
        return self.mark.value, self.next_state.newest or self.next_state.settled.floor

    def _key(self) -> tuple[str, ...]:
        """Source columns that tell rows apart: the source's own key, or else the target's."""
        if self.source.keys:
            return self.source.keys[0]
        comparison = self.planner.compare(self.mapping, list(self.mapping.columns.all()))
        origins = _origins(comparison.plan)
        key = upsert_key(comparison.target_table, origins, ()) if comparison.target_table else ()
        return tuple(origins[name] for name in key)

    def _without_doubles(self, plan: CopyPlan) -> CopyPlan:
        """For rows that the target may have already."""
        source, target = self.planner.source, self.planner.target
        table = target_table(source, target, plan)
        if Mode.UPSERT in target.modes and upsert_key(table, plan.write.columns, ()):
            return replace(plan, write=replace(plan.write, mode=Mode.UPSERT))
        names = [name for name, origin in _origins(plan).items() if origin == self.mapping.cursor]
        if not target.speaks_sql:
            self._refuse_unasked_doubles(plan)
            return plan
        after, through = self._ends()
        if names:
            there = Source(target, ReadPlan(plan.write.table), names[0])
            ends = ((">", after), ("<=", through))
            clashes = there.has_rows(all_of(*(there.compare(s, end) for s, end in ends if end)))
        else:
            clashes = bool(target.sample(ReadPlan(plan.write.table), 1).rows)
        if clashes:
            message = _(
                "%(table)s has rows of this range already, and no key by which to replace them: "
                "delete them first, or they would be doubled."
            )
            raise SyncError(message % {"table": plan.write.table})
        return plan

    def _refuse_unasked_doubles(self, plan: CopyPlan) -> None:
        """Files cannot be searched for a range, so it takes a reset to say what they hold."""
        was_asked = self.repeated or (self.mark.version and not self._has_copied)
        if not was_asked and marks.has_one_target(self.mapping):
            message = _(
                "%(table)s may have rows beyond the mark, which would be doubled. Reset the mark "
                "on the table's page: to the last value there, or to the first row once the old "
                "files are deleted."
            )
            raise SyncError(message % {"table": plan.write.table})


def _origins(plan: CopyPlan) -> dict[str, str]:
    """The source column of each target column that gets one unchanged."""
    return {
        name: selected.value
        for name, selected in zip(plan.write.columns, plan.read.columns, strict=True)
        if selected.origin is Origin.COLUMN and not selected.transforms
    }
