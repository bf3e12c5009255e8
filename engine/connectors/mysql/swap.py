"""A swap of MySQL tables, since its TRUNCATE cannot be undone."""

import re
import secrets
from collections.abc import Hashable
from contextlib import suppress

from engine.connectors.mysql.catalog import definition
from engine.connectors.mysql.grants import is_granted
from engine.connectors.mysql.loader import SQL_MODE
from engine.connectors.mysql.session import Session
from engine.connectors.sql.swap import RENAME_TRIES, Swap, is_worth_swapping
from engine.connectors.sql.writable import retry
from engine.errors import SyncError, unless_refused
from engine.messages import gettext as _
from engine.report import log
from engine.schema import Table, TableName

# A table that keeps history, for one, is of another type.
_IS_PLAIN = """
SELECT 1 FROM information_schema.tables
WHERE table_schema = %s AND table_name = %s AND table_type = 'BASE TABLE' AND engine = 'InnoDB'
"""
_TRANSACTIONS = """
SELECT trx_mysql_thread_id, trx_started, trx_mysql_thread_id = CONNECTION_ID(), trx_query
FROM information_schema.innodb_trx WHERE '{}' <> ''
"""
# The catalog's own figure may be a day old. A comment cannot start a line.
_NEXT_ID = re.compile(r"^(\).*? ENGINE=\w+) AUTO_INCREMENT=(\d+)", re.MULTILINE)


class MySqlSwap(Swap[Session]):
    def __init__(self, database: Session, original: Table, shadow: TableName) -> None:
        super().__init__(database, original, shadow)
        self._retired = TableName(f"{shadow.name}_old", shadow.schema)
        self._retired_sql = database.qualified(self._retired)

    def prepare(self) -> bool:
        """Make the shadow, and say whether it is the original's equal in every way."""
        database, shadow = self.database, self.shadow_sql
        if not is_granted(database, self.original.name.schema, "TRIGGER"):
            # Triggers are hidden from such a user, and a rename would lose them. Making one would
            # prove the right, but with the binary log on that also takes SUPER.
            raise SyncError(_("This user lacks the TRIGGER right on the database."))
        database.execute(_TRANSACTIONS)  # it takes the PROCESS privilege
        # Making it under one name and renaming it proves the rights that publishing needs.
        database.execute(f"CREATE TABLE {self._retired_sql} LIKE {self.original_sql}")
        database.execute(f"RENAME TABLE {self._retired_sql} TO {shadow}")
        return self._is_ready()

    def snapshots(self) -> set[Hashable] | None:
        database, mark = self.database, secrets.token_hex(8)
        # A list that shows this very query is fresh.
        database.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        rows = database.execute(_TRANSACTIONS.format(mark))
        database.execute("ROLLBACK")
        if not any(is_own and mark in (query or "") for *_, is_own, query in rows):
            return None
        return {(thread, start) for thread, start, is_own, _ in rows if not is_own}

    def rename(self) -> bool:
        database = self.database
        original, shadow, retired = self.original_sql, self.shadow_sql, self._retired_sql
        renaming = f"RENAME TABLE {original} TO {retired}, {shadow} TO {original}"
        if not retry(lambda: self._is_ready() and database.try_exclusive(renaming), RENAME_TRIES):
            return False
        # An insert may have come in just before the rename. The rows are published in any case.
        with suppress(SyncError):
            self._carry_counter(self._retired, self.original.name)
        try:
            database.execute("SET foreign_key_checks = 1")
            database.execute(f"DROP TABLE {retired}")
        except SyncError as error:
            if error.transient:
                return True  # the new rows are in place, and a later run sweeps the old ones away
            # A foreign key that this user cannot see has followed the old table.
            database.execute(f"RENAME TABLE {original} TO {shadow}, {retired} TO {original}")
            raise
        return True

    def begin_copy(self) -> None:
        self.database.execute(f"SET sql_mode = '{SQL_MODE}'")

    def discard(self) -> None:
        self.database.drop_staging(self.table.name)
        self.database.drop_staging(self._retired)

    def _is_ready(self) -> bool:
        return self._carry_counter(self.original.name, self.table.name) and self._is_same()

    def _carry_counter(self, old: TableName, new: TableName) -> bool:
        """CREATE TABLE … LIKE starts AUTO_INCREMENT again, which would give old ids anew."""
        wanted = self._next_id(old)
        altering = f"ALTER TABLE {self.database.qualified(new)} AUTO_INCREMENT = {wanted}"
        return wanted <= self._next_id(new) or self.database.try_exclusive(altering)

    def _next_id(self, table: TableName) -> int:
        found = _NEXT_ID.search(definition(self.database, table))
        return int(found[2]) if found else 1

    def _is_same(self) -> bool:
        """The original may gain an index, a trigger or a child at any time."""
        database, name = self.database, self.original.name
        if database.describe(name).has_triggers or database.is_referenced(name):
            return False
        return self._shape(self.original) == self._shape(self.table)

    def _shape(self, table: Table) -> str:
        body = definition(self.database, table.name).partition("\n")[2]
        return _NEXT_ID.sub(r"\1", body)


def begin_swap(database: Session, table: Table) -> MySqlSwap | None:
    """Call it first in a transaction: its DDL commits, and it starts another."""
    is_plain = database.execute(_IS_PLAIN, table.name.schema, table.name.name)
    if not is_plain or table.has_triggers or table.references:
        return None
    swap, usable = None, False
    if _is_candidate(database, table):
        try:
            swap = MySqlSwap(database, table, database.new_staging_name(table.name.schema))
            usable = swap.prepare()
        except SyncError as error:
            if error.transient:
                raise
            message = _(
                "{table} cannot be swapped, so it is emptied by DELETE, which is slower. {error}",
                table=table.name.name,
                error=error,
            )
            log("WARN", message)
    if swap and not usable:
        swap.discard()
    database.begin_write()
    return swap if usable else None


def _is_candidate(database: Session, table: Table) -> bool:
    # A user may be allowed to write the table but not to read it.
    with unless_refused():
        # With the checks off, a foreign key to the table is not reported, and would be lost.
        checks_keys = database.execute("SELECT @@foreign_key_checks")[0][0]
        return bool(checks_keys) and is_worth_swapping(database, table.name)
    return False
