"""What SQLite shows of how a table's rows are stamped."""

import re

from engine.connectors.sql.database import Database
from engine.connectors.sql.stamps import assigned_columns
from engine.schema import Table

_TRIGGERS = "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"
_ON_UPDATE = re.compile(r"\bupdate\b.*?\bon\b.*?\bbegin\b", re.IGNORECASE | re.DOTALL)


def stamped_columns(database: Database, table: Table) -> set[str]:
    triggers = [sql for (sql,) in database.execute(_TRIGGERS, table.name.name)]
    return assigned_columns(table, filter(_ON_UPDATE.search, triggers))
