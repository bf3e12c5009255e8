"""Widening an Oracle column. MODIFY keeps whatever it does not name."""

from engine.connectors.oracle.session import Session
from engine.schema import Column, ColumnType, Table


class Alterations(Session):
    def widening_statement(
        self,
        table: Table,
        column: Column,
        wider: ColumnType | None,
        *,
        to_unicode: bool,  # noqa: ARG002 - a database has one character set
    ) -> str:
        new = self.type_name(wider) if wider else ""
        # A column that has values can get a larger size, but not another type.
        if not new or new.partition("(")[0] != column.type.name.partition("(")[0]:
            return ""
        return self.alter_statement(table.name, f"MODIFY ({self.quote(column.name)} {new})")

    def nullable_statement(self, table: Table, column: Column) -> str:
        return self.alter_statement(table.name, f"MODIFY ({self.quote(column.name)} NULL)")

    def null_default_statement(self, table: Table, column: Column) -> str:
        return self.alter_statement(table.name, f"MODIFY ({self.quote(column.name)} DEFAULT NULL)")
