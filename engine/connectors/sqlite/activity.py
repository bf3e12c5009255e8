"""What SQLite shows of how a table's rows are stamped."""

import re
import sqlite3
import zlib
from collections.abc import Sequence

from engine.connectors.sql.database import Database
from engine.connectors.sql.stamps import assigned_columns
from engine.schema import Column, Table

_HASH = "syncdeck_hash"
_TRIGGERS = "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"
_ON_UPDATE = re.compile(r"\bupdate\b.*?\bon\b.*?\bbegin\b", re.IGNORECASE | re.DOTALL)


class Activity(Database):
    def stamped_columns(self, table: Table) -> set[str]:
        triggers = [sql for (sql,) in self.execute(_TRIGGERS, table.name.name)]
        return assigned_columns(table, filter(_ON_UPDATE.search, triggers))

    def row_hash(self, columns: Sequence[Column]) -> str:
        joined = " || '|' || ".join(f"quote({self.quote(each.name)})" for each in columns)
        return f"({_HASH}(CAST({joined} AS BLOB)) - 2147483648)"


def define_row_hash(connection: sqlite3.Connection) -> None:
    """SQLite has no hash function of its own."""
    connection.create_function(_HASH, 1, zlib.crc32, deterministic=True)
