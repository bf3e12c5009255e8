"""Whether the target still has the rows below the watermark, as the job now fills them."""

from dataclasses import dataclass

from engine.errors import SyncError, unless_refused
from engine.messages import gettext as _
from engine.plans import CopyPlan, Origin
from engine.target_tables import upsert_key
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks import marks
from watermarks.definitions import definitions_of, redefined
from watermarks.duplicates import target_by_cursor
from watermarks.next_rows import already_copied
from watermarks.relation import all_of, any_of
from watermarks.source import Source
from watermarks.state import CursorState
from watermarks.target_history import Loss, target_names
from watermarks.values import is_below, lower


@dataclass(frozen=True)
class OlderRows:
    planner: Planner
    mapping: TableSpec
    source: Source

    def may_be_outdated(self, state: CursorState) -> bool:
        """Whether a load would now write other columns. It spares the target where it can."""
        mapping, columns = self.mapping, self.mapping.columns
        if not marks.has_one_target(mapping):
            return False
        now = definitions_of(columns)
        if not state.columns:
            return bool(self._redefined(state, [*now, *(state.definitions or ())]))
        if self._redefined(state, state.columns) or now.keys() - {*state.columns}:
            return True
        known = {each.source for each in columns if each.origin == Origin.COLUMN}
        names = {each.name for each in self.source.columns}
        adds = self.planner.spec.add_new_columns
        if mapping.lists_columns:
            return adds and bool(names - known - now.keys())
        if names <= {*state.columns}:
            return False
        comparison = self.planner.compare(mapping)
        written = {*comparison.plan.write.columns, *(comparison.unmapped if adds else ())}
        return not written <= {*state.columns, *comparison.plan.write.mirror.uncompared}

    def outdated(self, state: CursorState, plan: CopyPlan) -> list[str]:
        """The target columns in which the rows that were copied have other values, or none."""
        if not marks.has_one_target(self.mapping):
            return []
        if not state.columns:
            return self._redefined(state, [*plan.write.columns])
        source, origins = self.source, {new: old for old, new in target_names(plan).items()}
        copied = any_of(already_copied(source, state), source.is_null)

        def has_values(name: str) -> bool:
            filled = name in origins and f"{source.database.quote(origins[name])} IS NOT NULL"
            return source.has_rows(all_of(copied, filled or ""))

        old = [name for name in plan.write.columns if name in state.columns]
        new = (name for name in plan.write.columns if name not in plan.write.mirror.uncompared)
        gained = [name for name in new if name not in old and has_values(name)]
        return [*self._redefined(state, old), *gained]

    def is_in_key(self, names: list[str], plan: CopyPlan) -> bool:
        table = self.planner.target.describe(plan.write.table)
        return not {*upsert_key(table, plan.write.columns, plan.write.key)}.isdisjoint(names)

    def are_gone(self) -> bool:
        """Whether the target is seen to have no rows at all."""
        if (target := self.planner.target).speaks_sql:
            # A user may be allowed to write the table but not to read it.
            with unless_refused():
                return not target.as_database().has_rows(self.planner.target_name(self.mapping))
        return self.planner.describe_target(self.mapping) is None

    def were_pruned(self, loss: Loss) -> bool:
        """Whether the target has only newer rows than any that it was given, of other sources."""
        plan = self.planner.compare(self.mapping).plan
        with unless_refused():
            there = target_by_cursor(self.planner, plan, self.mapping.cursor)
            return there is not None and not there.has_rows(there.compare("<=", loss.last))
        return False

    def lost_rows(self, loss: Loss) -> str:
        """As SQL, the rows that the target may lack."""
        low = loss.kept and lower(loss.kept, loss.late or loss.kept)
        return any_of(self.source.at_least(low), self.source.is_null) if low else ""

    def loss_error(self, loss: Loss, state: CursorState, plan: CopyPlan) -> SyncError:
        source, after = self.source, loss.kept
        with unless_refused():
            there = target_by_cursor(self.planner, plan, self.mapping.cursor)
            newest = there and there.newest(None)
            if newest and is_below(newest := source.value(newest), loss.last):
                after = newest
        if loss.late and after and not is_below(after, loss.late):
            after = source.last(source.compare("<", loss.late))
        message = _(
            "%(table)s has lost the newest rows that were copied to it, but has older ones, as "
            "after a restore. To copy them again, reset the watermark to %(after)s. If they were "
            "removed on purpose, reset it to %(mark)s."
        )
        values = {"table": plan.write.table, "after": after or _("the first row")}
        return SyncError(message % (values | {"mark": state.value}))

    def _redefined(self, state: CursorState, names: list[str]) -> list[str]:
        if state.definitions is None:
            return []
        return redefined(state.definitions, definitions_of(self.mapping.columns), names)


def outdated_error(names: list[str], state: CursorState) -> SyncError:
    message = _(
        "The rows that were copied before have other values than the job now gives, or none, in "
        "%(names)s. To write them again, remove them and reset the watermark to the first row. To "
        "leave them as they are, reset it to %(mark)s."
    )
    return SyncError(message % {"names": ", ".join(names), "mark": state.value})
