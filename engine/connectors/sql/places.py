"""The tables that hold the rows behind a name or a query."""

from engine.connectors.base import Place
from engine.connectors.sql.references import named_tables
from engine.connectors.sql.writable import WritableDatabase
from engine.errors import unless_refused
from engine.schema import TableName


def of_table(database: WritableDatabase, name: TableName) -> list[Place]:
    if not (table := database.find_table(name)):
        return [(name.schema or next(iter(database.schemas()), ""), name.name)]
    return [(each.schema, each.name) for each in (table.name, *database.base_tables(table))]


def of_query(database: WritableDatabase, query: str, views: tuple[Place, ...] = ()) -> list[Place]:
    """`views` are those by way of which the query is read."""
    found = []
    for name in filter(None, set(map(database.parse_name, named_tables(query, database.lexicon)))):
        own, *others = of_table(database, name)
        found += [own, *others]
        for (definition,) in () if own in views else _definitions(database, own):
            found += of_query(database, definition or "", (*views, own))
    return found


def _definitions(database: WritableDatabase, view: Place) -> list[tuple[str | None, ...]]:
    # A view's columns do not tell all that it reads: not a union's tables, nor a subquery's.
    with unless_refused():
        return database.execute(database.view_query, *view)
    return []
