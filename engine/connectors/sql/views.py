"""Following a view's columns down to the tables that hold them."""

from collections.abc import Iterable

from engine.connectors.sql.writable import BaseTables, WritableDatabase
from engine.schema import TableName


def tables_behind(
    database: WritableDatabase, origins: Iterable[tuple[TableName, str, str]]
) -> BaseTables:
    """`origins` are a table that the view reads, a column of it and that column's name in the view.

    Where a system does not tell the columns, their names are empty.
    """
    direct: BaseTables = {}
    for table, column, alias in origins:
        direct.setdefault(table, {}).update({column: alias} if column else {})
    found = dict(direct)
    for table, aliases in direct.items():
        # A view may show a table that this user cannot see.
        seen = database.find_table(table)
        deeper = database.base_tables(seen) if seen else {}
        for base, names in deeper.items():
            found[base] = {own: aliases[name] for own, name in names.items() if name in aliases}
    return found
