"""The order of a run's deletes: a row goes only after those that refer to it.

Tables load parents first, so that a new row finds its parent. A parent's row that has left the
source, but that a child still refers to, is deferred until the children have been mirrored.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from engine.connectors.sql.writable import Referrer, WritableDatabase
from engine.errors import SyncError
from engine.events import Reconciled
from engine.plans import Deletes, Mode
from engine.schema import TableName
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks.marks import has_one_target


class DeleteOrder:
    def __init__(self, planner: Planner, tables: Sequence[TableSpec]) -> None:
        """`tables` are those of the run."""
        self._planner = planner
        self._mirrors = [t for t in tables if (t.mode, t.deletes) == (Mode.MIRROR, Deletes.REMOVE)]
        # What each table that has deferred rows has done so far, by its id.
        self.deferred: dict[int | None, Reconciled] = {}
        self._referring: defaultdict[str, set[str]] = defaultdict(set)

    def defer(self, table: TableSpec, target: TableName, done: Reconciled) -> None:
        self.deferred[table.id] = done
        for child, pairs in self._referrers(target):
            self._referring[child.name.casefold()].update(own for own, _goal in pairs)

    def referring_columns(self, table: TableName) -> set[str]:
        """Those of its columns that may refer to a deferred row."""
        return self._referring[table.name.casefold()]

    def later_tables(self, table: TableName) -> tuple[TableName, ...]:
        """The run's other mirrors that refer to it."""
        children = {each.table for each in self._referrers(table)} if len(self._mirrors) > 1 else ()
        alike = (name for child in children for name in self._names.get(child.name.casefold(), ()))
        return tuple(sorted({*alike}))

    def _referrers(self, table: TableName) -> list[Referrer]:
        target = self._planner.target
        return (
            target.referrers(target.describe(table).name)
            if isinstance(target, WritableDatabase)
            else []
        )

    @cached_property
    def _names(self) -> dict[str, list[TableName]]:
        names: dict[str, list[TableName]] = {}
        for table in filter(has_one_target, self._mirrors):
            with suppress(SyncError):
                name = self._planner.target_name(table)
                names.setdefault(name.name.casefold(), []).append(name)
        return names
