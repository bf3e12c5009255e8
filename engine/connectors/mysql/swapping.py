"""Replacing a large table by renaming a loaded twin, since MySQL's TRUNCATE cannot be undone."""

import re
import secrets
import time
from dataclasses import replace

from engine.connectors.mysql.catalog import definition
from engine.connectors.mysql.loading import SQL_MODE
from engine.errors import SyncError, unless_refused
from engine.schema import Table, TableName
lazy from engine.connectors.mysql.connector import MySQL

# Fewer rows are deleted sooner than a twin is made.
_WORTH_SWAPPING = 20_000
# After that long, or that many tries at its lock, the twin's rows are copied instead.
_SNAPSHOT_SECONDS = 3
_RENAME_TRIES = 3
# The server refreshes innodb_trx only when nobody has read it for a tenth of a second.
_POLL_SECONDS = 0.12
# A table that keeps history, for one, is of another type.
_IS_PLAIN = """
SELECT 1 FROM information_schema.tables
WHERE table_schema = %s AND table_name = %s AND table_type = 'BASE TABLE' AND engine = 'InnoDB'
"""
_TRANSACTIONS = """
SELECT trx_mysql_thread_id, trx_started, trx_mysql_thread_id = CONNECTION_ID(), trx_query
FROM information_schema.innodb_trx WHERE '{}' <> ''
"""


class Swap:
    def __init__(self, database: MySQL, original: Table, twin: TableName) -> None:
        self._database = database
        self._original = original.name
        self._retired = TableName(f"{twin.name}_old", twin.schema)
        self._is_copied = False
        self.table = replace(original, name=twin)

    def prepare(self) -> bool:
        """Make the twin, and say whether it is the original's equal in every way."""
        database = self._database
        original, twin, retired = self._names()
        database.execute(_TRANSACTIONS)  # it takes the PROCESS privilege
        # Making it under one name and renaming it proves the rights that publishing needs.
        database.execute(f"CREATE TABLE {retired} LIKE {original}")
        database.execute(f"RENAME TABLE {retired} TO {twin}")
        # Triggers are hidden from a user who could not make one, and a rename would lose them.
        probe = database.qualified(TableName(f"{self.table.name.name}_t", self._original.schema))
        database.execute(f"CREATE TRIGGER {probe} BEFORE DELETE ON {twin} FOR EACH ROW SET @t = 0")
        database.execute(f"DROP TRIGGER {probe}")
        return self._shape(self._original) == self._shape(self.table.name)

    def finish(self) -> None:
        """Commit the twin. A snapshot from before that would see it empty, and must end first."""
        self._database.commit()
        if not self._outwait_transactions():
            self._copy()

    def publish(self) -> None:
        database = self._database
        original, twin, retired = self._names()
        rename = f"RENAME TABLE {original} TO {retired}, {twin} TO {original}"
        if self._is_copied:
            return
        if not database.retry_exclusive(rename, _RENAME_TRIES):
            self._copy()
            database.commit()
            return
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

    def _outwait_transactions(self) -> bool:
        database, deadline = self._database, time.monotonic() + _SNAPSHOT_SECONDS
        older: set[tuple[object, object]] | None = None
        # A list that shows this very query is fresh.
        database.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        while True:
            mark = secrets.token_hex(8)
            rows = database.execute(_TRANSACTIONS.format(mark))
            if any(is_own and mark in (query or "") for *_, is_own, query in rows):
                others = {(thread, start) for thread, start, is_own, _ in rows if not is_own}
                older = others if older is None else older & others
            if older == set() or time.monotonic() > deadline:
                break
            time.sleep(_POLL_SECONDS)
        database.execute("ROLLBACK")
        return older == set()

    def _copy(self) -> None:
        """Slower than a rename, but it needs no lock that a reader would notice."""
        database = self._database
        original, twin, _retired = self._names()
        columns = database.quote_all([c.name for c in self.table.columns if not c.generated])
        database.begin_write()
        database.execute(f"SET sql_mode = '{SQL_MODE}'")
        database.empty(replace(self.table, name=self._original))
        database.execute(f"INSERT INTO {original} ({columns}) SELECT {columns} FROM {twin}")
        self._is_copied = True

    def _names(self) -> list[str]:
        tables = (self._original, self.table.name, self._retired)
        return [self._database.qualified(table) for table in tables]

    def _shape(self, table: TableName) -> str:
        body = definition(self._database, table).partition("\n")[2]
        return re.sub(r" AUTO_INCREMENT=\d+", "", body)


def stand_in(database: MySQL, table: Table) -> Swap | None:
    """Call it first in a transaction: its DDL commits, and it starts another."""
    is_plain = database.execute(_IS_PLAIN, table.name.schema, table.name.name)
    if not is_plain or table.has_triggers or table.references:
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
