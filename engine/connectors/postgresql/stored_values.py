"""What a PostgreSQL column would give back for a value that it spells in a way of its own."""

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import to_hex
from engine.connectors.postgresql.session import Session
from engine.connectors.postgresql.types import exact_expression, loss_test
from engine.connectors.sql.database import RowError
from engine.connectors.sql.geometry import POSTGIS, is_mysql_geometry, mysql_to_postgis
from engine.schema import Column, ColumnType, Kind


def as_stored(
    database: Session, values: pa.Array, source: ColumnType, target: ColumnType
) -> pa.Array:
    """It must be called in a transaction."""
    is_wall = target.kind is Kind.INSTANT and source.kind is not Kind.INSTANT
    if not (is_wall or target.kind is Kind.OTHER or target.system == POSTGIS):
        return values
    if is_mysql_geometry(source):
        values = mysql_to_postgis(values if values.type == pa.string() else to_hex(values))
    texts = values.drop_null().unique()
    type_sql = database.type_name(target) if target.system == POSTGIS else target.name
    stored = f"concat({exact_expression(f'v::{type_sql}', Column('', target))})"
    # A cast cuts in silence what a load would refuse.
    answer = f"CASE WHEN {loss_test(target, 'v') or 'false'} THEN v ELSE {stored} END"
    query = f"SELECT {answer.replace('%', '%%')} FROM unnest(%s::text[]) v"
    found = pa.array(_ask(database, query, texts.to_pylist()), pa.string())
    return found.take(pc.index_in(values, texts))


def _ask(database: Session, query: str, texts: list[str]) -> list[str]:
    """A text that the type refuses stays as it is."""
    if not texts:
        return []
    database.savepoint()
    try:
        found = [text for (text,) in database.execute(query, texts)]
    except RowError:
        database.undo()
        half = len(texts) // 2
        parts = (texts[:half], texts[half:])
        found = [text for part in parts for text in _ask(database, query, part)] if half else texts
    database.release()
    return found
