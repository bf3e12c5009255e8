"""One run's load of a table that has a cursor, from the probe to the moved mark."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from engine.errors import SyncError
from engine.jobfile import variable_names
from engine.planning import target_table, upsert_key
from engine.plans import CopyPlan, Mode, Origin, ReadPlan
from increments import marks
from increments.models import Mark, Window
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

    @classmethod
    def of(cls, planner: Planner, mapping: TableMapping) -> "Increment":
        source = Source(planner.source, planner.read_plan(mapping), mapping.cursor)
        return cls(planner, mapping, marks.current_mark(planner, mapping), source)

    def probe(self) -> bool:
        """Find the next window. If it is empty, the mark moves at once."""
        old, settler = (
            State.from_json(self.mark.state),
            Settler(self.source, self.mapping.look_back),
        )
        if self.mapping.mode == Mode.UPSERT:
            self.condition, self.next_state = next_upsert(self.source, settler, old)
        else:
            self.condition, self.next_state = next_append(self.source, settler, old, self._key())
        # The first run goes ahead in any case, since it may have a table to create.
        if not self.mark.state or self.source.has_rows(self.condition):
            return True
        if self.next_state != old:
            marks.move(self.mark, self.next_state, was_reset=self.mark.was_reset)
        return False

    def start_over(self) -> bool:
        """For a target that is gone. False if nothing had been copied to it."""
        is_one_table = not variable_names(self.mapping.target_schema + self.mapping.target_table)
        if self.mark.was_reset or not self.mark.state or not is_one_table:
            return False
        marks.restart_marks(self.mark)
        # A range alone would leave the table short for good.
        self.repeated = None
        self.probe()
        return True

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
        window = Window.objects.create(
            mark=self.mark,
            run_id=run_id,
            after=after,
            through=through,
            is_repeat=bool(self.repeated),
            receipt=receipt,
            next_state=self.next_state.to_json() if self.next_state else {},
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


def _origins(plan: CopyPlan) -> dict[str, str]:
    """The source column of each target column that gets one unchanged."""
    return {
        name: selected.value
        for name, selected in zip(plan.write.columns, plan.read.columns, strict=True)
        if selected.origin is Origin.COLUMN and not selected.transforms
    }
