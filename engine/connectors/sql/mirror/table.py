"""The table that a mirror writes: which rows are its own, and how they are read and named."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched

from engine.batch import Batch
from engine.connectors.base import where
from engine.connectors.sql.loader import Conflict, Loader, LoadSpec
from engine.connectors.sql.writable import WritableDatabase
from engine.difference.keys import names_one_row
from engine.plans import Deletes, MirrorPlan
from engine.schema import Column, ColumnType, Kind

type Key = tuple[str | None, ...]

ROW_HASH = Column("syncdeck_hash", ColumnType(Kind.INTEGER))
_KEYS_AT_ONCE = 1000
# PostgreSQL's functions take 100 arguments at most.
_MOST_HASHED = 90
# Every dialect can hash these.
_HASHED = (Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.BINARY, Kind.DATE, Kind.DATETIME)


@dataclass(frozen=True)
class MirroredTable:
    database: WritableDatabase
    # Where deletes are flagged, its last column is the flag.
    spec: LoadSpec
    plan: MirrorPlan
    on_step: Callable[[], None]

    @cached_property
    def sql(self) -> str:
        return self.database.qualified(self.spec.table.name)

    @cached_property
    def own_rows(self) -> str:
        return self.database.shard_rows(self.spec.table, self.plan.shard)

    @property
    def is_flagged(self) -> bool:
        return self.plan.deletes is Deletes.FLAG

    @property
    def live_rows(self) -> str:
        return self.database.live_rows(self.spec.table, self.plan)

    @cached_property
    def has_key(self) -> bool:
        """Without one, its rows are found by the server's hash of their values."""
        return names_one_row(self.spec.table, self.spec.key)

    @cached_property
    def row_hash(self) -> str:
        columns = [c for c in self.spec.columns if c.type.kind in _HASHED][:_MOST_HASHED]
        # The servers' hashes are NULL for a row that has nothing else.
        return f"COALESCE({self.database.row_hash(columns)}, 0)" if columns else "0"

    @cached_property
    def other_columns(self) -> tuple[Column, ...]:
        """Those that hold values of their own, though the mirror does not write them."""
        written = self.spec.names
        return tuple(
            c for c in self.spec.table.columns if not c.generated and c.name not in written
        )

    def read(self, condition: str = "", *, whole: bool = False) -> Iterator[Batch]:
        """Its own rows: `whole` with the other columns, else with their hash if it has no key."""
        database, columns = self.database, self.spec.columns + self.other_columns * whole
        values = database.quote_all([column.name for column in columns])
        if not (whole or self.has_key):
            columns += (ROW_HASH,)
            values += f", {self.row_hash} AS {database.quote(ROW_HASH.name)}"
        query, first = f"SELECT {values} FROM {self.sql}{where(self.own_rows, condition)}", 1
        for actual, arrays in database.batches(query, columns):
            yield (batch := Batch.of(actual, arrays, first, str(self.spec.table.name)))
            first += len(batch)

    def keys_of(self, batches: Iterable[Batch]) -> Iterator[Key]:
        for batch in batches:
            yield from batch.select(self.spec.key_positions).rows()

    def among(self, keys: Iterable[Key]) -> str:
        columns = [self.spec.columns[position] for position in self.spec.key_positions]
        return self.database.among(columns, keys)

    def read_keys(self, keys: Iterable[Key]) -> Iterator[Batch]:
        for some in in_lists(keys):
            yield from self.read(self.among(some))

    def load_spec(self, conflict: Conflict) -> LoadSpec:
        updates = conflict is Conflict.UPDATE
        key = self.spec.key if updates else ()
        return replace(self.spec, conflict=conflict, key=key, is_in_place=updates)

    def write_back(
        self, rows: Iterable[Batch], conflict: Conflict, *, whole: bool = False
    ) -> list[Batch]:
        """Write rows that were read from it, and give those that it refuses."""
        columns, refused = self.spec.columns + self.other_columns * whole, []
        types = tuple(column.type for column in columns)
        spec = replace(self.load_spec(conflict), columns=columns, source=types)
        loader = Loader(self.database, self.database.load(spec), lambda row, _: refused.append(row))
        for batch in rows:
            self.on_step()
            own = batch.select(range(len(columns)))
            loader.write(own, loader.encode(own))
        loader.finish()
        return refused


def in_lists(keys: Iterable[Key]) -> Iterator[Sequence[Key]]:
    """As many at a time as one statement can name."""
    return batched(keys, _KEYS_AT_ONCE, strict=False)
