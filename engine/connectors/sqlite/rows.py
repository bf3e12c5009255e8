"""Rows out of and into SQLite, whose driver deals only in Python objects."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import length_hint
from typing import Any

import pyarrow as pa

from engine.arrays import float_text
from engine.batch import Batch
from engine.connectors.sql.database import Database, RowError
from engine.connectors.sql.loader import Conflict, Load, LoadSpec
from engine.connectors.sql.objects import next_count
from engine.connectors.sql.upsert import exactly_spelt, respelt_key
from engine.connectors.sqlite.types import INTEGER, REAL
from engine.schema import Column, ColumnType, Kind

Row = tuple[Any, ...]

_STORED = {int: INTEGER, float: REAL, str: ColumnType(Kind.TEXT), bytes: ColumnType(Kind.BINARY)}
_NUMBERS = {int, float}


def batches(
    cursor: sqlite3.Cursor, columns: Sequence[Column]
) -> Iterator[tuple[Sequence[Column], list[pa.Array]]]:
    count = 1
    while rows := cursor.fetchmany(count):
        size = 0
        for actual, values in _uniform_runs(rows, columns):
            size += sum(each.nbytes for each in values)
            yield actual, values
        count = next_count(len(rows), size, len(columns))


def _uniform_runs(
    rows: list[Row], columns: Sequence[Column]
) -> Iterator[tuple[Sequence[Column], list[pa.Array]]]:
    """The rows, split wherever a column goes from one storage class to another."""
    by_column = list(zip(*rows, strict=True))
    classes = [set(map(type, values)) - {type(None)} for values in by_column]
    if any(_is_mixed(found, column) for found, column in zip(classes, columns, strict=True)):
        half = len(rows) // 2
        yield from _uniform_runs(rows[:half], columns)
        yield from _uniform_runs(rows[half:], columns)
        return
    typed = [_typed(*parts) for parts in zip(by_column, classes, columns, strict=True)]
    yield [column for column, _ in typed], [values for _, values in typed]


def _is_mixed(classes: set[type], column: Column) -> bool:
    # A DECIMAL column stores 2.00 as an integer and 2.50 as a float, which is no news.
    return len(classes) > 1 and not (classes == _NUMBERS and column.type.kind is Kind.DECIMAL)


def _typed(values: Row, classes: set[type], column: Column) -> tuple[Column, pa.Array]:
    declared = column.type
    if not classes:
        return column, pa.nulls(
            len(values), pa.binary() if declared.kind is Kind.BINARY else pa.string()
        )
    if classes == _NUMBERS:
        text = pa.array([None if value is None else repr(value) for value in values], pa.string())
        stored = ColumnType(Kind.DECIMAL)
    else:
        stored, text = _STORED[next(iter(classes))], pa.array(values)
        if stored.kind is Kind.FLOAT:
            text = float_text(text)
        elif stored.kind is Kind.INTEGER:
            text = text.cast(pa.string())
    if declared.kind is Kind.BOOLEAN and set(values) <= {0, 1, None}:
        stored = declared
    elif declared.is_dated and stored.kind is Kind.INTEGER:
        # Seconds, milliseconds or Julian days: as a decimal it is refused, not guessed at.
        stored = ColumnType(Kind.DECIMAL)
    return replace(column, type=replace(stored, name=declared.name, system=declared.system)), text


class RowLoad(Load[Database]):
    def __init__(self, database: Database, spec: LoadSpec) -> None:
        super().__init__(database, spec)
        # ABORT overrides a table's own ON CONFLICT IGNORE, which would drop rows in silence.
        verb = "REPLACE" if spec.conflict is Conflict.REPLACE else "ABORT"
        marks = ", ".join("?" * len(spec.columns))
        self._insert = (
            f"INSERT OR {verb} INTO {self.table_sql} ({self.columns_sql}) VALUES ({marks})"
        )
        self._spelt: list[str] = []
        if spec.conflict is Conflict.SKIP:
            self._insert += " ON CONFLICT DO NOTHING"
        elif spec.conflict is Conflict.UPDATE:
            new = ", ".join(f"{name} = excluded.{name}" for name in map(database.quote, spec.names))
            self._insert += f" ON CONFLICT ({database.quote_all(spec.key)}) DO UPDATE SET {new}"
            loose = {c.name for c in spec.columns if c.type.collation not in ("", "BINARY")}
            self._spelt = [name for name in exactly_spelt(spec) if name in loose]
            same = [f"{k} = excluded.{k} COLLATE BINARY" for k in map(database.quote, self._spelt)]
            self._insert += f" WHERE {' AND '.join(same)}" if same else ""

    def encode(self, batch: Batch) -> list[Row]:
        parts = zip(batch.values, batch.columns, self.spec.columns, strict=True)
        return list(zip(*(_objects(*part) for part in parts), strict=True))

    def send(self, batch: Batch, encoded: list[Row]) -> int:
        rows = iter(encoded)
        try:
            with self._database.explained():
                written = self._write(rows)
        except RowError as error:
            raise error.at([len(batch) - length_hint(rows) - 1]) from None
        if self._spelt and written < len(batch):
            raise respelt_key(self._spelt[0])
        return 0 if self.spec.conflict is Conflict.SKIP else len(batch) - written

    def _write(self, rows: Iterator[Row]) -> int:
        connection = self._database.connection
        if not self.spec.table.is_view:
            return int(connection.executemany(self._insert, rows).rowcount)
        # What a view's triggers write is left out of the statement's own count.
        written = 0
        for row in rows:
            before = connection.total_changes
            connection.execute(self._insert, row)
            written += connection.total_changes > before
        return written


def _objects(values: pa.Array, source: Column, target: Column) -> list[Any]:
    """Numbers are bound as numbers, since SQLite's own reading of a float's text is not exact."""
    keeps_own = target.type.kind is Kind.ANY or source.type.is_same_as(target.type)
    type_ = source.type if keeps_own else target.type
    objects: list[Any]
    if type_.kind is Kind.FLOAT:
        objects = values.cast(pa.float64()).to_pylist()
        # SQLite would store NULL for NaN. Only a column without a type lets one get this far.
        return objects if not keeps_own else ["NaN" if each != each else each for each in objects]
    if type_.kind is Kind.BOOLEAN or (type_.kind is Kind.INTEGER and type_.fits_bits(64)):
        objects = values.cast(pa.int64()).to_pylist()
    elif type_.kind is Kind.DECIMAL and type_.system == target.type.system:
        objects = [text and _number(text) for text in values.to_pylist()]
    else:
        objects = values.to_pylist()
    return objects


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() and abs(int(text)) < 1 << 63 else float(text)
