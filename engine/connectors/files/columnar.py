"""What Parquet and ORC share: from Arrow's types to the text in which values travel, and back."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import (
    Converted,
    blame,
    cast,
    float_text,
    indexes,
    join,
    map_distinct,
    mismatches,
    refuse,
    rewrite,
)
from engine.batch import BATCH_BYTES, Batch
from engine.connectors.files.formats import Decoder, Encoder
from engine.connectors.files.source import Source
from engine.datax import javatime
from engine.datax.javatypes import plain_numbers
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import Fault, Rejects
from engine.schema import TEXT, Column, ColumnType, Kind, Trait

# How many rows are weighed to find the size of a batch.
PROBE_ROWS = 16
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_types = pa.types


@contextmanager
def opened(source: Source, format_name: str, *, scattered: bool) -> Iterator[BinaryIO | None]:
    """None for a file of no bytes, which Hadoop's jobs leave."""
    with source.binary(scattered=scattered) as stream:
        try:
            yield stream if stream.seek(0, 2) else None
        except ConnectionError, TimeoutError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise SyncError(
                _(
                    "{source} cannot be read as {format_name}: {error}",
                    source=source,
                    format_name=format_name,
                    error=error,
                )
            ) from None


def columns_of(source: Source, schema: pa.Schema) -> tuple[Column, ...]:
    if len(set(schema.names)) < len(schema):
        raise SyncError(_("{source} has two columns of one name.", source=source))
    return tuple(Column(field.name, column_type(field.type), field.nullable) for field in schema)


def require_unchanged(decoder: Decoder, schema: pa.Schema | None) -> None:
    if schema is None or columns_of(decoder.source, schema) != decoder.columns:
        raise decoder.source.changed()


def batch_rows(row_bytes: float, columns: int) -> int:
    return int(BATCH_BYTES / (row_bytes + 8 * columns)) + 1


def text_batch(
    source: Source,
    columns: Sequence[Column],
    converted: Sequence[Converted],
    numbers: pa.Array,
    rejects: Rejects,
) -> Batch:
    faults: dict[int, Fault] = {}
    values = tuple(blame(faults, c.name, each) for c, each in zip(columns, converted, strict=True))
    return rejects.remove(Batch(tuple(columns), values, numbers, str(source)), faults, "reader")


def without_julian(converted: Converted, kind: Kind) -> Converted:
    """Hive counts the days before the Gregorian reform in one of two ways, by its version."""
    texts, reasons = converted
    if kind not in (Kind.DATE, Kind.DATETIME, Kind.INSTANT):
        return converted
    problem = _("lies before 1582-10-15, where the readers of this format disagree on the calendar")
    texts, more = refuse(texts, pc.less(texts, "1582-10-15"), problem)
    return texts, more | reasons


def column_type(arrow: pa.DataType) -> ColumnType:
    name = str(arrow)
    if _types.is_dictionary(arrow):
        return column_type(arrow.value_type)
    if isinstance(arrow, pa.BaseExtensionType):
        kind = {"arrow.uuid": Kind.UUID, "arrow.json": Kind.JSON}.get(arrow.extension_name)
        return ColumnType(kind, kind.value) if kind else column_type(arrow.storage_type)
    if _types.is_boolean(arrow):
        return ColumnType(Kind.BOOLEAN, name)
    if _types.is_integer(arrow):
        signed = _types.is_signed_integer(arrow)
        return replace(ColumnType.integer(arrow.bit_width, signed=signed), name=name)
    if _types.is_floating(arrow):
        traits = frozenset({Trait.NAN, Trait.INFINITY})
        return ColumnType(Kind.FLOAT, name, precision=max(arrow.bit_width, 32), traits=traits)
    if _types.is_decimal(arrow):
        return ColumnType(Kind.DECIMAL, name, precision=arrow.precision, scale=arrow.scale)
    if _types.is_date(arrow):
        return ColumnType(Kind.DATE, "date")
    if _types.is_time(arrow):
        return ColumnType(Kind.TIME, name, scale=_DIGITS[arrow.unit])
    if _types.is_timestamp(arrow):
        kind = Kind.INSTANT if arrow.tz else Kind.DATETIME
        return ColumnType(kind, name, scale=_DIGITS[arrow.unit])
    if _types.is_duration(arrow):
        return ColumnType(Kind.INTEGER, name)
    if _types.is_nested(arrow):
        return ColumnType(Kind.JSON, "json")
    return ColumnType(Kind.BINARY, "binary") if "binary" in name else TEXT


def as_text(values: pa.Array) -> Converted:
    """The values in the form in which their kind travels."""
    if _types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind = column_type(values.type).kind
    if kind == Kind.UUID:
        raw = values.storage
        return map_distinct(raw, lambda each: str(UUID(bytes=each)), pa.string()), {}
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if _types.is_nested(values.type):
        return _as_json(values)
    if kind == Kind.BINARY:
        return values.cast(pa.binary()), {}
    if kind == Kind.FLOAT:
        return float_text(values.cast(pa.float32()) if values.type == pa.float16() else values), {}
    if kind == Kind.BOOLEAN:
        values = values.cast(pa.int8())
    if kind == Kind.INSTANT:
        values = values.cast(pa.timestamp(values.type.unit))
    text = values.cast(pa.string())
    if kind == Kind.DECIMAL:
        return plain_numbers(text)
    if kind in javatime.TEMPORAL:
        text = javatime.plain_seconds(text)
        text = join(text, "+00") if kind == Kind.INSTANT else text
        return refuse(
            text, mismatches(text, javatime.FORMS[kind]), _("lies outside the years 1 to 9999")
        )
    if kind == Kind.TEXT:
        # Arrow's readers do not check that text is UTF-8.
        return cast(text.view(pa.binary()), pa.string(), _("is not UTF-8 text"))
    return text, {}


def _as_json(values: pa.Array) -> Converted:
    texts: list[str | None] = [None] * len(values)
    reasons = {}
    for index in indexes(values.is_valid()):
        try:
            item = values[index].as_py(maps_as_pydicts="strict")
        except KeyError, ValueError, OverflowError:
            reasons[index] = _(
                "the value has a key twice, or a time with nanoseconds or too far off"
            )
        else:
            texts[index] = json.dumps(_plain(item), ensure_ascii=False)
    return pa.array(texts, pa.string()), reasons


def _plain(item: object) -> object:
    """Whatever JSON has no type for becomes a string."""
    if isinstance(item, dict):
        return {_plain(key): _plain(value) for key, value in item.items()}
    if isinstance(item, list):
        return list(map(_plain, item))
    if isinstance(item, bytes):
        return "\\x" + item.hex()
    if isinstance(item, float) and not math.isfinite(item):
        return json.dumps(item)
    return item if isinstance(item, str | int | float | None) else str(item)


def arrow_type(column: ColumnType) -> pa.DataType:
    digits, scale = column.precision, column.scale
    unit = "ns" if (scale or 0) > 6 else "us"
    match column.kind:
        case Kind.INTEGER:
            if (column.maximum or 0) >= 1 << 63:
                return pa.uint64()
            return pa.type_for_alias(f"int{next(filter(column.fits_bits, (8, 16, 32)), 64)}")
        case Kind.FLOAT:
            return pa.float32() if column.precision == 32 else pa.float64()
        case Kind.DECIMAL if digits and scale is not None and 0 <= scale <= digits <= 76:
            return (pa.decimal128 if digits <= 38 else pa.decimal256)(digits, scale)
        case Kind.TIME if Trait.DURATION not in column.traits:
            return pa.time64(unit)
        case Kind.DATETIME | Kind.INSTANT:
            return pa.timestamp(unit, "UTC" if column.kind == Kind.INSTANT else None)
    simple = {Kind.BOOLEAN: pa.bool_(), Kind.BINARY: pa.binary(), Kind.DATE: pa.date32()}
    return simple.get(column.kind, pa.string())


def as_typed(values: pa.Array, target: pa.DataType) -> Converted:
    problem = _("does not fit the file's {target}", target=target)
    reasons: dict[int, str] = {}
    if _types.is_decimal(target):
        # Arrow's cast wraps around where a number has too many digits.
        whole, scale = target.precision - target.scale, target.scale
        form = rf"-?0*\d{{0,{whole}}}(?:\.\d{{0,{scale}}}0*)?"
        values, reasons = refuse(values, mismatches(values, form), problem)
    elif _types.is_time(target):
        values, reasons = refuse(values, mismatches(values, javatime.TIME), problem)
        stamps, more = cast(join("1970-01-01 ", values), pa.timestamp(target.unit), problem)
        return stamps.cast(target), more | reasons
    elif _types.is_timestamp(target) and target.tz:
        # Arrow reads no offsets with seconds, which dates from before standard time have.
        old = pc.match_substring_regex(values, r"[+-]\d\d:\d\d:\d\d$")
        values = rewrite(values, old, lambda each: join(javatime.wall_times(each, "UTC"), "+00"))
    typed, more = cast(values, target, problem)
    return typed, more | reasons


class ColumnarEncoder(Encoder):
    # Arrow's writer, once the file is started.
    _file: Any = None

    def end(self) -> None:
        self._file.close()

    def abandon(self) -> None:
        if self._file:
            self._file.close()
