"""Types for a delimited file's columns, from which each value comes back as it is written."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from engine.batch import Batch
from engine.catalog import Catalog
from engine.coercion import fit
from engine.coercion.regional import respell
from engine.coercion.rule import Policy
from engine.schema import Column, ColumnType, Kind, Table, TableName, Trait

_MOST_ROWS = 100_000
_MOST_BYTES = 16 << 20
# Most types are ruled out by these, which spares finding a reason for every row.
_FIRST_VALUES = 20
_DECIMAL_DIGITS = 18


def suggest_types(batches: Iterable[Batch], target: Catalog) -> dict[str, str]:
    parts: dict[Column, list[pa.Array]] = {}
    rows = size = 0
    for batch in batches:
        for column, values in zip(batch.columns, batch.values, strict=True):
            parts.setdefault(column, []).append(values.drop_null())
        rows, size = rows + len(batch), size + batch.size
        if rows >= _MOST_ROWS or size >= _MOST_BYTES:
            break
    found: dict[str, set[str]] = {}
    # The files that a job wrote may spell a column otherwise than those of people do.
    for column, arrays in parts.items():
        if column.type.kind is Kind.TEXT and len(values := pa.concat_arrays(arrays)):
            found.setdefault(column.name, set()).add(_type_for(values, column.type, target))
    return {name: min(types) for name, types in found.items() if len(types) == 1 and all(types)}


def _type_for(values: pa.Array, source: ColumnType, target: Catalog) -> str:
    source = replace(source, traits=source.traits | {Trait.AS_WRITTEN})

    def holds_all(type_: ColumnType) -> bool:
        samples = (values[:_FIRST_VALUES], values)
        return not any(fit(each, source, type_, Policy())[1] for each in samples)

    for candidate in filter(holds_all, _candidates(values, source)):
        [declared] = target.column_types(Table(TableName(""), (Column("", candidate),)))
        # The target's nearest type may be a text, or may spell its values in a way of its own.
        type_ = target.find_type(declared) if declared else None
        if type_ and type_.kind is not Kind.TEXT and holds_all(type_):
            return declared
    return ""


def _candidates(values: pa.Array, source: ColumnType) -> Iterator[ColumnType]:
    """Each leaves room for larger values than the file has so far."""
    yield ColumnType.integer(64)
    first = respell(values[:1], source, Kind.DECIMAL)[0].view(pa.binary())[0].as_py() or b""
    if 0 < (scale := len(first.partition(b".")[2])) < _DECIMAL_DIGITS:
        yield ColumnType(Kind.DECIMAL, precision=_DECIMAL_DIGITS, scale=scale)
    yield ColumnType(Kind.DATE)
    yield ColumnType(Kind.DATETIME, scale=0)
