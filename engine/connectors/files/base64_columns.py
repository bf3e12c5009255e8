"""Bytes in a text file. They are base64, and the name of their column says so."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from engine.arrays import blame
from engine.batch import Batch
from engine.connectors.files.formats import Decoder
from engine.connectors.files.names import BYTES_MARK
from engine.datax.javatypes import from_base64
from engine.rejects import Fault, Rejects
from engine.schema import Column, ColumnType, Kind


def with_bytes(decoder: Decoder) -> Decoder:
    marked = any(column.name.endswith(BYTES_MARK) for column in decoder.columns)
    return _Marked(decoder) if marked else decoder


class _Marked(Decoder):
    def __init__(self, inner: Decoder) -> None:
        self._inner, self.source = inner, inner.source
        self.columns = tuple(map(_unmarked, inner.columns))

    def add_column(self, name: str) -> int | None:
        place = self._inner.add_column(name)
        self.columns = tuple(map(_unmarked, self._inner.columns))
        return place

    def found_options(self) -> dict[str, Any]:
        return self._inner.found_options()

    def batches(self, places: Sequence[int], rejects: Rejects) -> Iterator[Batch]:
        for batch in self._inner.batches(places, rejects):
            faults: dict[int, Fault] = {}
            columns = tuple(map(_unmarked, batch.columns))
            values = tuple(
                blame(faults, c.name, from_base64(each)) if c.type.kind == Kind.BINARY else each
                for c, each in zip(columns, batch.values, strict=True)
            )
            rejects.report(batch, faults, "reader")
            yield replace(batch, columns=columns, values=values).without(faults)


def _unmarked(column: Column) -> Column:
    if not column.name.endswith(BYTES_MARK):
        return column
    return Column(column.name.removesuffix(BYTES_MARK), ColumnType(Kind.BINARY, "binary"))
