"""Replacing a large table by renaming a loaded twin, since MySQL's TRUNCATE cannot be undone."""

import re
from dataclasses import replace

from engine.connectors.mysql.catalog import definition
from engine.errors import SyncError, unless_refused
from engine.schema import Table, TableName
lazy from engine.connectors.mysql.connector import MySQL

# Fewer rows are deleted sooner than a twin is made.
_WORTH_SWAPPING = 20_000


class Swap:
    def __init__(self, database: MySQL, original: Table, twin: TableName) -> None:
        self._database = database
        self._original = original.name
        self._retired = TableName(f"{twin.name}_old", twin.schema)
        self.table = replace(original, name=twin)

    def prepare(self) -> bool:
        """Make the twin, and say whether it is the original's equal in every way."""
        database = self._database
        original, twin, retired = self._names()
        # Making it under one name and renaming it proves the rights that publishing needs.
        database.execute(f"CREATE TABLE {retired} LIKE {original}")
        database.execute(f"RENAME TABLE {retired} TO {twin}")
        # Triggers are hidden from a user who could not make one, and a rename would lose them.
        probe = database.qualified(TableName(f"{self.table.name.name}_t", self._original.schema))
        database.execute(f"CREATE TRIGGER {probe} BEFORE DELETE ON {twin} FOR EACH ROW SET @t = 0")
        database.execute(f"DROP TRIGGER {probe}")
        return self._shape(self._original) == self._shape(self.table.name)

    def publish(self) -> None:
        database = self._database
        original, twin, retired = self._names()
        database.execute(f"RENAME TABLE {original} TO {retired}, {twin} TO {original}")
        try:
            database.execute("SET foreign_key_checks = 1")
            database.execute(f"DROP TABLE {retired}")
        except SyncError as error:
            if error.transient:
                return  # the new rows are in place, and a later run sweeps the old ones away
            # A foreign key that this user cannot see has followed the old table.
            database.execute(f"RENAME TABLE {original} TO {twin}, {retired} TO {original}")
            raise

    def discard(self) -> None:
        self._database.drop_staging(self.table.name)
        self._database.drop_staging(self._retired)

    def _names(self) -> list[str]:
        tables = (self._original, self.table.name, self._retired)
        return [self._database.qualified(table) for table in tables]

    def _shape(self, table: TableName) -> str:
        body = definition(self._database, table).partition("\n")[2]
        return re.sub(r" AUTO_INCREMENT=\d+", "", body)


def stand_in(database: MySQL, table: Table) -> Swap | None:
    """Call it first in a transaction: its DDL commits, and it starts another."""
    if table.is_view or table.has_triggers:
        return None
    many = f"SELECT 1 FROM {database.qualified(table.name)} LIMIT 1 OFFSET {_WORTH_SWAPPING}"
    swap, usable = None, False
    with unless_refused():
        # With the checks off, a foreign key to the table is not reported, and would be lost.
        if database.execute(many) and database.execute("SELECT @@foreign_key_checks")[0][0]:
            swap = Swap(database, table, database.new_staging_name(table.name.schema))
            usable = swap.prepare()
    if swap and not usable:
        swap.discard()
    database.begin_write()
    return swap if usable else None
