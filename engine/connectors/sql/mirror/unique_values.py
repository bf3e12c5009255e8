"""Freeing the unique values that rows are about to give up, so that other rows can take them."""

import secrets
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain, count, islice

import pyarrow as pa

from engine.batch import Batch
from engine.connectors.sql.loader import Conflict
from engine.connectors.sql.mirror.referrers import Referrers
from engine.connectors.sql.mirror.removal import delete_rows
from engine.connectors.sql.mirror.table import MirroredTable, in_lists
from engine.difference.spill import Spill
from engine.schema import Column, ColumnType, Kind

_RANDOM_BYTES = 12
# MySQL's TIMESTAMP ends soon after.
_LATE_DAY = date(2038, 1, 1)


def free_unique_values(
    table: MirroredTable, referrers: Referrers, rows: Spill, held: Iterable[Batch]
) -> None:
    """`rows` will be written again and `held` ones deleted. One that cannot be freed stays."""
    database, name = table.database, table.spec.table.name
    if not (referrers.all or table.other_columns or database.has_delete_triggers(name)):
        # This also serves for an index on an expression, of which the catalog's keys say nothing.
        for keys in in_lists(table.keys_of(rows)):
            delete_rows(table, table.among(keys), len(keys))
    else:
        _park(table, referrers, chain(rows, held))


def _park(table: MirroredTable, referrers: Referrers, rows: Iterable[Batch]) -> None:
    """Give the rows NULL, or else a value that no other has, in a column of each unique key."""
    spec = table.spec
    fixed = {*spec.key, *(goal for each in referrers.all for _own, goal in each.pairs)}
    columns = {}
    for key in spec.table.keys:
        free = [c for c in spec.columns if c.name in key and c.name not in fixed]
        if usable := [c for c in free if c.nullable] or [c for c in free if _has_spares(c.type)]:
            columns[spec.names.index(usable[0].name)] = usable[0]
    if not columns:
        return
    spares = {position: _spares(column.type) for position, column in columns.items()}

    def parked(batch: Batch, *, nulls: bool) -> Batch:
        for position, column in columns.items():
            is_null = column.nullable and (nulls or not _has_spares(column.type))
            values = [None] * len(batch) if is_null else list(islice(spares[position], len(batch)))
            batch = batch.with_column(position, column, _array(values, column))
        return batch

    # SQL Server takes two NULLs for the same value.
    if refused := table.write_back((parked(each, nulls=True) for each in rows), Conflict.UPDATE):
        table.write_back((parked(each, nulls=False) for each in refused), Conflict.UPDATE)


def _array(values: Sequence[str | None], column: Column) -> pa.Array:
    texts = pa.array(values, pa.string())
    return texts.cast(pa.binary()) if column.type.kind is Kind.BINARY else texts


def _has_spares(type_: ColumnType) -> bool:
    kinds = (Kind.TEXT, Kind.BINARY, Kind.OTHER, Kind.UUID, Kind.INTEGER, Kind.DECIMAL)
    return (type_.kind in kinds or type_.is_dated) and not type_.choices


def _spares(type_: ColumnType) -> Iterator[str]:
    """Values of the type that a table is unlikely to have."""
    if type_.kind in (Kind.INTEGER, Kind.DECIMAL):
        digits = (type_.precision or 18) - (type_.scale or 0)
        most = type_.maximum or 10**digits - 1
        # A run that failed between its transactions may have left some in the table.
        return map(str, count(most - secrets.randbelow(most // 8 + 1), -1))
    if type_.is_dated:
        return (str(_LATE_DAY - timedelta(days)) for days in count())
    if type_.kind is Kind.UUID:
        return (str(uuid.uuid4()) for _each in count())
    return (secrets.token_hex(_RANDOM_BYTES)[: type_.length] for _each in count())
