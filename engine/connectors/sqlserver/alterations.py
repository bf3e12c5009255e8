"""Widening a SQL Server column. ALTER COLUMN resets its collation and its NOT NULL."""

from engine.connectors.sqlserver.session import Session
from engine.schema import Column, ColumnType, Table

# It would also drop a mask, SPARSE and an alias type.
_IS_PLAIN = """
SELECT 1 FROM sys.columns WHERE object_id = OBJECT_ID({table}) AND name = {column}
  AND is_sparse = 0 AND is_masked = 0 AND user_type_id = system_type_id
"""


class Alterations(Session):
    def widening_statement(
        self,
        table: Table,
        column: Column,
        wider: ColumnType | None,
        *,
        to_unicode: bool,  # noqa: ARG002 - a wider text is nvarchar anyway
    ) -> str:
        names = {"table": self.qualified(table.name), "column": column.name}
        query = _IS_PLAIN.format_map({key: self.literal(name) for key, name in names.items()})
        # The server refuses a new type for a column of an index.
        if not wider or table.is_keyed(column) or not self.execute(query):
            return ""
        collation = column.type.collation and f" COLLATE {column.type.collation}"
        type_ = f"{self.type_name(wider)}{collation} {'NULL' if column.nullable else 'NOT NULL'}"
        return self.alter_statement(table.name, f"ALTER COLUMN {self.quote(column.name)} {type_}")
