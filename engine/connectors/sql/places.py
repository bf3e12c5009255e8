"""The tables that hold the rows behind a name or a query."""

from engine.connectors.base import Place
from engine.connectors.sql.references import named_tables
from engine.connectors.sql.writable import WritableDatabase
from engine.errors import MissingTableError
from engine.schema import TableName


def of_table(database: WritableDatabase, name: TableName) -> list[Place]:
    try:
        table = database.describe(name)
    except MissingTableError:
        return [(name.schema or next(iter(database.schemas()), ""), name.name)]
    return [(each.schema, each.name) for each in (table.name, *database.base_tables(table))]


def of_query(database: WritableDatabase, query: str) -> list[Place]:
    names = set(map(database.parse_name, named_tables(query, database.lexicon)))
    return [place for name in names if name for place in of_table(database, name)]
