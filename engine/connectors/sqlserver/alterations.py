"""Widening a SQL Server column. ALTER COLUMN resets its collation and its NOT NULL."""

from typing import Any

from engine.connectors.sqlserver.session import Session
from engine.schema import Column, ColumnType, Table, TableName

# It would also drop a mask, SPARSE and an alias type.
_IS_PLAIN = """
SELECT 1 FROM sys.columns WHERE object_id = OBJECT_ID({table}) AND name = {column}
  AND is_sparse = 0 AND is_masked = 0 AND user_type_id = system_type_id
"""
_USUAL_COLLATION = "SELECT collation_name FROM sys.databases WHERE name = DB_NAME()"
_DEFAULT = """
SELECT d.name FROM sys.default_constraints d
JOIN sys.columns c ON c.object_id = d.parent_object_id AND c.column_id = d.parent_column_id
WHERE c.object_id = OBJECT_ID({table}) AND c.name = {column}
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
        # The server refuses a new type for a column of an index.
        if not wider or table.is_keyed(column):
            return ""
        # With neither, ALTER COLUMN always makes it nullable.
        null = "" if column.nullable else " NOT NULL"
        return self._declaration(table, column, self.type_name(wider), null)

    def nullable_statement(self, table: Table, column: Column) -> str:
        return self._declaration(table, column, column.type.name, " NULL")

    def null_default_statement(self, table: Table, column: Column) -> str:
        found = self._ask(_DEFAULT, table, column)
        change = found and f"DROP CONSTRAINT {self.quote(found[0][0])}"
        return self.alter_statement(table.name, change) if change else ""

    def rename_statement(self, table: TableName, name: str, column: str = "") -> str:
        old = self.qualified(table) + (column and f".{self.quote(column)}")
        arguments = (old, name, "COLUMN" if column else "OBJECT")
        return f"EXEC sp_rename {', '.join(map(self.literal, arguments))}"

    def _declaration(self, table: Table, column: Column, type_name: str, null: str) -> str:
        if not self._ask(_IS_PLAIN, table, column):
            return ""
        # The clauses that change nothing are left out, since Babelfish takes none.
        is_usual = column.type.collation in ("", self.execute(_USUAL_COLLATION)[0][0])
        type_ = type_name + ("" if is_usual else f" COLLATE {column.type.collation}") + null
        return self.alter_statement(table.name, f"ALTER COLUMN {self.quote(column.name)} {type_}")

    def _ask(self, query: str, table: Table, column: Column) -> list[tuple[Any, ...]]:
        names = {"table": self.qualified(table.name), "column": column.name}
        return self.execute(query.format_map({k: self.literal(name) for k, name in names.items()}))
