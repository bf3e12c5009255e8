"""Rows in flight: one Arrow array for each column, never a Python object for each value."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from engine.schema import Column

# Large enough to hide round trips, small enough that several fit in a few tens of MiB.
BATCH_BYTES = 1 << 20


@dataclass(frozen=True)
class Batch:
    """`values` are string arrays in the forms that `Kind` lists, or binary ones for BINARY."""

    columns: tuple[Column, ...]
    values: tuple[pa.Array, ...]
    # Each row's place in its source, from 1, so that a rejected row can be named.
    numbers: pa.Array
    # The table, query or file that the rows come from.
    source: str = ""

    @classmethod
    def of(
        cls, columns: Sequence[Column], values: Sequence[pa.Array], first: int, source: str = ""
    ) -> Self:
        return cls(tuple(columns), tuple(values), pa.arange(first, first + len(values[0])), source)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def size(self) -> int:
        """Bytes of data, without Arrow's offsets."""
        return sum(max(0, values.nbytes - 4 * len(values)) for values in self.values)

    def slice(self, start: int, length: int | None = None) -> Self:
        values = tuple(values.slice(start, length) for values in self.values)
        return replace(self, values=values, numbers=self.numbers.slice(start, length))

    def filter(self, keep: pa.Array) -> Self:
        values = tuple(values.filter(keep) for values in self.values)
        return replace(self, values=values, numbers=self.numbers.filter(keep))

    def take(self, indexes: pa.Array) -> Self:
        values = tuple(values.take(indexes) for values in self.values)
        return replace(self, values=values, numbers=self.numbers.take(indexes))

    def select(self, positions: Sequence[int]) -> Self:
        columns = tuple(self.columns[index] for index in positions)
        return replace(self, columns=columns, values=tuple(self.values[i] for i in positions))

    def without(self, indexes: Collection[int]) -> Self:
        if not indexes:
            return self
        keep = bytearray(b"\1" * len(self))
        for index in indexes:
            keep[index] = 0
        flags = pa.Array.from_buffers(pa.uint8(), len(keep), [None, pa.py_buffer(keep)])
        return self.filter(flags.cast(pa.bool_()))

    def with_column(self, index: int, column: Column, values: pa.Array) -> Self:
        return replace(
            self,
            columns=(*self.columns[:index], column, *self.columns[index + 1 :]),
            values=(*self.values[:index], values, *self.values[index + 1 :]),
        )

    def with_extra_column(self, column: Column, values: pa.Array) -> Self:
        return self.with_column(len(self.columns), column, values)

    def rows(self) -> Iterator[tuple[str | None, ...]]:
        return zip(*map(texts, self.values), strict=True)

    def row(self, index: int) -> list[str | None]:
        """One row for people to read."""
        return [show(values[index]) for values in self.values]


class PackedBatch(Batch):
    """Rows on their way between equal tables, each whole and in its system's own binary form.

    `values` is one array of rows, which only that system's load can read.
    """


def texts(values: pa.Array) -> list[str | None]:
    return list(values.to_pylist() if values.type == pa.string() else map(show, values))


def show(scalar: pa.Scalar) -> str | None:
    if not scalar.is_valid:
        return None
    raw: bytes = scalar.as_buffer().to_pybytes()
    return "\\x" + raw.hex() if scalar.type == pa.binary() else raw.decode(errors="replace")
