"""Rows into Oracle through array binding: one statement and one round trip for a batch.

A direct path load is not used, as it commits by itself.
"""

from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import Batch
from engine.connectors.oracle import driver, types
from engine.connectors.oracle.session import Session
from engine.connectors.sql.database import Database, RowError
from engine.connectors.sql.loader import Load, LoadSpec
from engine.connectors.sql.silent_changes import (
    Repertoire,
    refuse_range,
    refuse_rounding,
    refuse_rows,
)
from engine.connectors.sql.upsert import assigned_columns, matched_keys
from engine.messages import gettext as _
from engine.schema import Column, ColumnType, Kind

Row = tuple[Any, ...]

# Oracle's calendar goes from 4 to 15 October 1582, and moves a day in between to the 15th.
_LOST_DAYS = r"^1582-10-(0[5-9]|1[0-4])"


class ArrayLoad(Load[Session]):
    def __init__(self, database: Session, spec: LoadSpec) -> None:
        # Oracle refuses a long text that is bound after a LOB (ORA-24816).
        lobs = [
            (types.is_unbounded(column.type), column.type.name in ("XMLTYPE", "JSON"))
            for column in spec.columns
        ]
        self._order = sorted(range(len(lobs)), key=lobs.__getitem__)
        spec = replace(spec, columns=tuple(spec.columns[index] for index in self._order))
        super().__init__(database, spec)
        self._statement = statement(database, spec)
        self._inserts = not matched_keys(spec)
        self._repertoire = Repertoire(database.echo)

    def encode(self, batch: Batch) -> list[Row]:
        pairs = zip(batch.select(self._order).values, self.spec.columns, strict=True)
        return list(zip(*(_objects(values, column.type) for values, column in pairs), strict=True))

    def send(self, batch: Batch, encoded: list[Row]) -> int:
        binds = []
        for values, column in zip(batch.select(self._order).values, self.spec.columns, strict=True):
            self.screen(values, column)
            longest = pc.max(pc.binary_length(values)).as_py() or 0
            binds.append(driver.bind_type(column.type, longest, inserts=self._inserts))
        with self._database.explained():
            cursor = self._database.connection.cursor()
        try:
            with self._database.explained():
                driver.declare_binds(cursor, binds, len(encoded))
                cursor.executemany(self._statement, encoded)
        except RowError as error:
            # The rows before the bad one have been counted.
            raise error.at([cursor.rowcount]) from None
        return 0

    def screen(self, values: pa.Array, column: Column) -> None:
        """Refuse what the server would alter without a word."""
        type_ = column.type
        if type_.kind in (Kind.TEXT, Kind.BINARY) and not self._database.stores_empty_as_null:
            problem = _(
                "is empty, and Oracle would store NULL; to accept that, "
                'set the datasource\'s "Empty text" to NULL ("emptyAsNull": true in the writer)'
            )
            refuse_rows(values, pc.equal(pc.binary_length(values), 0), column, problem)
        if type_.kind is Kind.TEXT and not type_.name.startswith("N"):
            self._repertoire.check(values, column)
        if type_.kind is Kind.OTHER and type_.scale is not None and not self.spec.rounding:
            finer = pc.match_substring_regex(values, rf"\.\d{{{type_.scale}}}0*[1-9]")
            refuse_rounding(values, finer, column)
        if type_.is_dated:
            refuse_range(values, pc.match_substring_regex(values, _LOST_DAYS), column)


def statement(database: Database, spec: LoadSpec) -> str:
    """It runs once for each row, in order, so of two rows with one key the later wins."""
    table, quote = database.qualified(spec.table.name), database.quote
    binds = [types.from_text(f":b{n}", column.type) for n, column in enumerate(spec.columns)]
    columns = database.quote_all(spec.names)
    keys = matched_keys(spec)
    if not keys:
        return f"INSERT INTO {table} ({columns}) VALUES ({', '.join(binds)})"
    new = {name: f"s.c{index}" for index, name in enumerate(spec.names)}
    row = ", ".join(f"{bind} c{index}" for index, bind in enumerate(binds))
    same = " OR ".join(" AND ".join(f"t.{quote(n)} = {new[n]}" for n in key) for key in keys)
    assignments = ", ".join(
        f"t.{quote(name)} = {new.get(name, 'DEFAULT')}" for name in assigned_columns(spec)
    )
    return (
        f"MERGE INTO {table} t USING (SELECT {row} FROM dual) s ON ({same}) "
        + (f"WHEN MATCHED THEN UPDATE SET {assignments} " if assignments else "")
        + f"WHEN NOT MATCHED THEN INSERT ({columns}) VALUES ({', '.join(new.values())})"
    )


def _objects(values: pa.Array, type_: ColumnType) -> list[Any]:
    """Numbers are bound as numbers, since the session decides how their text would be read."""
    if type_.kind is Kind.DECIMAL:
        return [text and Decimal(text) for text in values.to_pylist()]
    if type_.is_dated:
        return [text and types.full_time(text) for text in values.to_pylist()]
    if types.is_unbounded(type_):
        # Beside a long value, an empty one would become an empty LOB, and elsewhere NULL.
        return [value or None for value in values.to_pylist()]
    if type_.kind in (Kind.INTEGER, Kind.BOOLEAN):
        values = values.cast(pa.int64())
    elif type_.kind is Kind.FLOAT:
        values = values.cast(pa.float32() if type_.precision == 32 else pa.float64())
    objects: list[Any] = values.to_pylist()
    return objects
