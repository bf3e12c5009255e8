"""What a MySQL column would give back for a value that it spells in a way of its own."""

from datetime import UTC, datetime, timedelta
from itertools import batched

import pyarrow as pa

from engine.arrays import from_hex, rewrite
from engine.connectors.mysql.session import Session
from engine.connectors.sql.geometry import POSTGIS, is_mysql_geometry, postgis_to_mysql
from engine.connectors.sql.silent_changes import wall_times
from engine.schema import ColumnType, Kind

_TIMES_AT_ONCE = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_stored(
    database: Session, values: pa.Array, source: ColumnType, target: ColumnType
) -> pa.Array:
    if source.system == POSTGIS and is_mysql_geometry(target):
        return from_hex(postgis_to_mysql(values.view(pa.string())))
    if target.kind is Kind.INSTANT and source.kind is not Kind.INSTANT:
        return rewrite(values, wall_times(values), lambda walls: _instants(database, walls))
    return values


def _instants(database: Session, walls: pa.Array) -> pa.Array:
    """Only the server knows its zone's history."""
    found = []
    for some in batched(walls.to_pylist(), _TIMES_AT_ONCE, strict=False):
        asked = ", ".join(f"UNIX_TIMESTAMP({database.literal(wall)})" for wall in some)
        found += [
            str(_EPOCH + timedelta(microseconds=int(seconds * 1_000_000))) if seconds else wall
            for wall, seconds in zip(some, database.execute(f"SELECT {asked}")[0], strict=True)
        ]
    return pa.array(found, pa.string())
