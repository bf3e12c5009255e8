"""Getting batches into one table, and finding the rows that its server refuses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise
from typing import Any

import pyarrow as pa

from engine.batch import Batch
from engine.connectors.sql.database import Database, KeyClashError, OrphanError, RowError
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import Fault
from engine.schema import Column, ColumnType, Table

_SHORTEST_STRIDE = 16
_LONGEST_STRIDE = 1 << 20
_MOST_WAITING = 50_000


class Conflict(Enum):
    """What becomes of a row whose key is already there."""

    REJECT = "insert"
    SKIP = "insert ignore"
    REPLACE = "replace"
    UPDATE = "update"


@dataclass(frozen=True)
class LoadSpec:
    table: Table
    columns: tuple[Column, ...]
    conflict: Conflict = Conflict.REJECT
    key: tuple[str, ...] = ()
    # Most rows in one INSERT statement, where a load uses those.
    batch_size: int | None = None
    rounding: bool = False
    # A replace that updates by key, which must match only the rows that the table shows.
    is_in_place: bool = False
    # The source may repeat a key, so no two spellings of one may be taken for the same row.
    exact_keys: bool = False
    # No other table is loaded on the connection, so the load may change what the session checks.
    is_alone: bool = False
    # The types of the values as the source gives them.
    source: tuple[ColumnType, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def key_positions(self) -> list[int]:
        return [self.names.index(name) for name in self.key]

    def shown_key(self, batch: Batch, index: int) -> str:
        """In PostgreSQL's form, which the dashboard hides from those who may not see rows."""
        values = batch.select(self.key_positions).row(index)
        return f"({', '.join(self.key)})=({', '.join(map(str, values))})"


def written_columns(spec: LoadSpec, required: Collection[str]) -> list[Column]:
    """As values must fit them. A NULL is refused where the table or `required` says so."""
    return [
        replace(column, nullable=not (spec.table.refuses_null(column) or column.name in required))
        for column in spec.columns
    ]


class Load[D: Database](ABC):
    """One dialect's bulk path into one table, inside a transaction that is already open."""

    def __init__(self, database: D, spec: LoadSpec) -> None:
        self._database = database
        self.spec = spec
        self.table_sql = database.qualified(spec.table.name)
        self.columns_sql = database.quote_all(spec.names)

    @abstractmethod
    def encode(self, batch: Batch) -> Any:
        """One item for each row, in anything that slices. It must not touch the connection."""

    @abstractmethod
    def send(self, batch: Batch, encoded: Any) -> int:
        """Write all the rows unchanged or raise `RowError`; the caller undoes a failed try.

        Gives the number of rows that the table's triggers or rules dropped.
        """

    def takes_packed(self) -> bool:
        """Whether `send` takes a `PackedBatch`, whose rows need no encoding."""
        return False

    def unpack(self, batch: Batch) -> Batch:
        """The same rows with their values as text."""
        return batch

    def finish(self) -> None:  # noqa: B027 - most loads leave the session as it was
        """Put back whatever the load changed in the session."""


class Loader:
    """Sends rows in as few statements as it can, and narrows down on those that fail."""

    def __init__(
        self,
        database: Database,
        load: Load[Any],
        reject: Callable[[Batch, Fault], None],
        *,
        can_undo: bool = True,
        postpone: Callable[[Batch, RowError], bool] = lambda _row, _error: False,
    ) -> None:
        """`postpone` may take a refused row over, which is then not rejected."""
        self.load = load
        self.written = self.dropped = self.refused = 0
        self._database = database
        self._reject, self._postpone = reject, postpone
        self._can_undo = can_undo
        self._stride = _LONGEST_STRIDE
        table = load.spec.table
        # In a table that refers to itself, a row may come before the one that it refers to.
        self._parents_may_follow = table.name in table.references
        self._waiting: list[tuple[Batch, RowError]] = []

    def encode(self, batch: Batch) -> Any:
        return self.load.encode(batch) if len(batch) else None

    def finish(self) -> None:
        """Try the waiting rows again for as long as that lets some in, and reject the rest."""
        waiting, before = self._waiting, None
        while len(waiting) != before:
            before = len(waiting)
            # Turning round each time settles a chain in one pass, whichever way it runs.
            tries = ((row, self.encode(row)) for row, _error in waiting[::-1])
            waiting = [
                (row, error) for row, encoded in tries if (error := self._send(row, encoded))
            ]
        for row, error in waiting:
            self._refuse(row, error)
        self.load.finish()

    def write(self, batch: Batch, encoded: Any) -> None:
        start = 0
        while start < len(batch):
            end = min(start + self._stride, len(batch))
            clean = self._attempt(batch, encoded, start, end)
            # A failed try is wasted work, so the stride settles well below the gap between faults.
            self._stride = (
                min(self._stride + self._stride // 8, _LONGEST_STRIDE)
                if clean
                else max((end - start) // 2, _SHORTEST_STRIDE)
            )
            start = end

    def _attempt(self, batch: Batch, encoded: Any, start: int, end: int) -> bool:
        # Left to right, so that of two rows with one key the later is still written later.
        pending = [(start, end)]
        clean = True
        while pending:
            low, high = pending.pop()
            piece = batch.slice(low, high - low)
            error = self._send(piece, encoded[low:high])
            if error is None:
                continue
            clean = False
            if len(piece) == 1:
                piece = self.load.unpack(piece)
                may_wait = self._parents_may_follow and len(self._waiting) < _MOST_WAITING
                if may_wait and isinstance(error, OrphanError):
                    # As a copy, so that it does not keep its whole batch in memory.
                    self._waiting.append((piece.filter(pa.array([True])), error))
                else:
                    self._refuse(piece, error)
                continue
            # A hint is never believed: the row that it names is tried alone.
            suspects = [low + index for index in error.suspects if 0 <= index < len(piece)]
            cuts = {cut for row in suspects for cut in (row, row + 1)} or {(low + high) // 2}
            pending += reversed(list(pairwise(sorted({low, *cuts, high}))))
        return clean

    def _refuse(self, row: Batch, error: RowError) -> None:
        if self._postpone(row, error):
            return
        reason, spec = str(error), self.load.spec
        if isinstance(error, KeyClashError) and spec.key:
            reason += " " + _("Its key is {key}.", key=spec.shown_key(row, 0))
        self.refused += 1
        self._reject(row, Fault(error.column, reason))

    def _send(self, piece: Batch, encoded: Any) -> RowError | None:
        self._database.savepoint()
        failure = None
        try:
            dropped = self.load.send(piece, encoded)
            self.dropped += dropped
            self.written += len(piece) - dropped
        except RowError as error:
            if not self._can_undo:
                raise SyncError(
                    _("{error} The rows before it stay, as writes are direct.", error=error)
                ) from None
            self._database.undo()
            failure = error
        self._database.release()
        return failure
