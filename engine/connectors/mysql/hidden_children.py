"""Whether a foreign key points at a table, where MySQL's catalog keeps that from the user.

A REPLACE that collides on a table's last unique key updates the old row, unless the table is
referenced: then it deletes that row. The session's counters tell which of the two it did.
"""

import re

from engine.connectors.mysql.catalog import definition
from engine.connectors.mysql.loader import SQL_MODE
from engine.connectors.mysql.session import Session
from engine.connectors.sql.database import RowError
from engine.errors import unless_refused
from engine.schema import Table, TableName

_SEES_ALL = """
SELECT 1 FROM information_schema.user_privileges
WHERE replace(grantee, char(39), '') = current_user() AND privilege_type = 'DELETE'
"""
_OPENS_CHILDREN = """
SHOW VARIABLES WHERE Variable_name = 'innodb_native_foreign_keys' AND Value = 'OFF'
"""
# SHOW CREATE TABLE lists the keys in the server's own order.
_UNIQUE_KEY = re.compile(r"^  (?:PRIMARY KEY|UNIQUE KEY `(?:[^`]|``)+`) (.*)", re.M)
_QUOTED = re.compile(r"`((?:[^`]|``)+)`")


def has_hidden_children(database: Session, name: TableName) -> bool:
    """It must be called in a transaction, and leaves the rows as they are."""
    if database.execute(_SEES_ALL) or database.execute(_OPENS_CHILDREN):
        return False
    table = database.describe(name)
    if database.rollback_obstacle(table):
        return False
    mode, checks = database.execute("SELECT @@sql_mode, @@foreign_key_checks")[0]
    if not checks:
        return False
    database.execute(f"SET sql_mode = '{SQL_MODE}', foreign_key_checks = 0")
    database.savepoint()
    is_referenced = False
    with unless_refused():
        try:
            is_referenced = _replace_deletes(database, table)
        except RowError:
            # A mixed row may break a CHECK, and then nothing is known.
            is_referenced = len(table.keys) > 1
    database.undo()
    database.execute("SET sql_mode = %s, foreign_key_checks = 1", mode)
    return is_referenced


def _replace_deletes(database: Session, table: Table) -> bool:
    """Where no row can be made to collide on the last key alone, the answer errs towards yes."""
    *others, last = _unique_keys(database, table) or [[]]
    if not (last or table.is_view):
        return False
    table_sql, quote = database.qualified(table.name), database.quote
    names = [column.name for column in table.columns if not column.generated]
    filled = " AND ".join(f"{quote(name)} IS NOT NULL" for name in last) or "true"
    row = f"SELECT {database.quote_all(names)} FROM {table_sql} WHERE {filled} LIMIT 1"
    if not database.execute(f"SELECT 1 FROM ({row}) r"):
        return database.has_rows(table.name)
    if others:
        # The last key comes from one row. The rest comes from another, which may be deleted.
        same = " AND ".join(f"a.{name} <=> b.{name}" for name in map(quote, last))
        mixed = ", ".join(f"{'a' if name in last else 'b'}.{quote(name)}" for name in names)
        row = f"SELECT {mixed} FROM ({row}) a JOIN {table_sql} b ON NOT ({same}) LIMIT 1"
        if not database.execute(row):
            return True
    before = database.changes()
    database.execute(f"REPLACE INTO {table_sql} ({database.quote_all(names)}) {row}")
    after = database.changes()
    assert before and after
    deleted = after.deleted - before.deleted
    return (deleted > 1 or after.updated == before.updated) if others else deleted > 0


def _unique_keys(database: Session, table: Table) -> list[list[str]]:
    lines = [] if table.is_view else _UNIQUE_KEY.findall(definition(database, table.name))
    return [[name.replace("``", "`") for name in _QUOTED.findall(line)] for line in lines]
