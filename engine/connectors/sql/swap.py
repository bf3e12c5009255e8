"""Replacing a large, plain table by loading a shadow and renaming it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from engine.connectors.sql.writable import WritableDatabase
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Table, TableName
lazy from engine.connectors.sql.replace import Dependents

# After that long, or that many tries at its lock, the shadow's rows are copied instead.
_SNAPSHOT_SECONDS = 3
RENAME_TRIES = 3
# Fewer rows are deleted sooner than a shadow is made.
_WORTH_SWAPPING = 20_000
# MySQL refreshes its list of transactions only when nobody has read it for a tenth of a second.
_POLL_SECONDS = 0.12


class Swap[D: WritableDatabase](ABC):
    def __init__(self, database: D, original: Table, shadow: TableName) -> None:
        self.database = database
        self.original = original
        self.table = replace(original, name=shadow)
        self.original_sql, self.shadow_sql = map(database.qualified, (original.name, shadow))
        self._is_copied = False

    @abstractmethod
    def snapshots(self) -> set[Hashable] | None:
        """An id for each of others' transactions that may hold one; None if it is not yet known."""

    @abstractmethod
    def rename(self) -> bool:
        """Put the shadow in the original's place; False if readers would notice."""

    @abstractmethod
    def begin_copy(self) -> None:
        """Make the open transaction fit to put the shadow's rows in place of the original's."""

    @abstractmethod
    def discard(self) -> None: ...

    def finish(self) -> None:
        """Commit the shadow. A snapshot from before that would see it empty, and must end first."""
        self.database.commit()
        if not self._outwait_snapshots():
            self._copy()

    def publish(self) -> None:
        if not (self._is_copied or self.rename()):
            self._copy()
            self.database.commit()

    def _outwait_snapshots(self) -> bool:
        deadline = time.monotonic() + _SNAPSHOT_SECONDS
        older: set[Hashable] | None = None
        while time.monotonic() < deadline:
            if (held := self.snapshots()) is not None:
                older = held if older is None else older & held
                if not older:
                    return True
            time.sleep(_POLL_SECONDS)
        return False

    def _copy(self) -> None:
        """Slower than a rename, but it needs no lock that a reader would notice."""
        database, name = self.database, self.original.name
        database.begin_write()
        self.begin_copy()
        dependents = Dependents(database, self.original)
        if dependents.has_children or dependents.has_triggers:
            message = _("{table} gained a foreign key or a trigger during the load.", table=name)
            raise SyncError(message, transient=True)
        database.empty(self.original)
        columns = database.quote_all([c.name for c in self.table.columns if not c.generated])
        database.execute(
            f"INSERT INTO {self.original_sql} ({columns}) SELECT {columns} FROM {self.shadow_sql}"
        )
        self._is_copied = True


class SwapsTables(WritableDatabase):
    @abstractmethod
    def begin_swap(self, table: Table) -> Swap[Any] | None:
        """A shadow table to load instead of emptying `table`, if that is quicker and as safe."""


def is_worth_swapping(database: WritableDatabase, table: TableName) -> bool:
    query = f"SELECT 1 FROM {database.qualified(table)} LIMIT 1 OFFSET {_WORTH_SWAPPING}"
    return bool(database.execute(query))
