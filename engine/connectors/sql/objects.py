"""Batches from drivers that give a Python object for each value."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import float_text, mend
from engine.batch import BATCH_BYTES
from engine.schema import Column, ColumnType, Kind

Row = tuple[Any, ...]

_MOST_VALUES = 60_000
_MICROSECONDS = 6


def batches(
    fetch: Callable[[int], list[Row]], columns: Sequence[Column]
) -> Iterator[tuple[Sequence[Column], list[pa.Array]]]:
    """`fetch` gives up to that many rows. A value may also come as the text of its kind."""
    count = 4
    while rows := fetch(count):
        pairs = zip(zip(*rows, strict=True), columns, strict=True)
        values = [as_array(objects, column.type) for objects, column in pairs]
        yield columns, values
        count = next_count(len(rows), sum(each.nbytes for each in values), len(columns))


def next_count(rows: int, size: int, width: int) -> int:
    """Nothing tells how long the next rows are, so a batch grows with care."""
    return max(min(rows * 4, rows * BATCH_BYTES // (2 * size), _MOST_VALUES // width), 1)


def as_array(objects: Sequence[Any], type_: ColumnType) -> pa.Array:
    if type_.kind is Kind.BINARY:
        return pa.array(objects, pa.binary())
    match next((each for each in objects if each is not None), None):
        case str() if type_.has_seconds:
            # Servers pad a fraction, and zeros past the sixth digit would look like lost ones.
            text = pa.array(objects, pa.string())
            return pc.replace_substring_regex(text, r"(\.\d{6}\d*?)0*([+-].*)?$", r"\1\2")
        case str() | None:
            return pa.array(objects, pa.string())
        case bool():
            return pa.array(objects, pa.bool_()).cast(pa.int8()).cast(pa.string())
        case int():
            return pa.array(objects, pa.int64()).cast(pa.string())
        case float():
            return float_text(
                pa.array(objects, pa.float32() if type_.precision == 32 else pa.float64())
            )
        case datetime(tzinfo=None):
            return _to_scale(pa.array(objects, pa.timestamp("us")), type_)
        case time():
            return _to_scale(pa.array(objects, pa.time64("us")), type_)
        case date() as first if not isinstance(first, datetime):
            return pa.array(objects, pa.date32()).cast(pa.string())
    text = pa.array([None if each is None else str(each) for each in objects], pa.string())
    return _without_exponents(text) if type_.kind is Kind.DECIMAL else text


def _to_scale(times: pa.Array, type_: ColumnType) -> pa.Array:
    """Arrow prints six digits after the point, and the column's scale may be smaller."""
    text = times.cast(pa.string())
    if type_.scale is None or type_.scale >= _MICROSECONDS:
        return text
    spare = _MICROSECONDS - type_.scale if type_.scale else _MICROSECONDS + len(".")
    return pc.binary_slice(text.view(pa.binary()), 0, -spare).view(pa.string())


def _without_exponents(text: pa.Array) -> pa.Array:
    return mend(text, pc.match_substring(text, "E"), lambda each: format(Decimal(each), "f"))[0]
