"""The statements that make a target fit its source. None of them narrows or drops anything."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from engine.connectors.abilities import Alterable
from engine.connectors.sql.rights import Rights
from engine.schema import Column, ColumnType, Table, TableName

# Someone is waiting for the answer.
_LOCK_TRIES = 5


class Alterations(Rights, Alterable):
    add_column: ClassVar[str] = "ADD COLUMN"
    # By a pattern for how the catalog spells a type: how `type_name` does.
    type_spellings: ClassVar[Mapping[str, str]] = {}

    def null_clause(self, column: Column) -> str:
        return "" if column.nullable else " NOT NULL"

    def is_type(self, type_: ColumnType, declared: str) -> bool:
        return self._spelling(type_.name) == self._spelling(declared)

    def _spelling(self, name: str) -> str:
        name = name.lower().partition(" collate ")[0].replace(",0)", ")")
        for pattern, replacement in self.type_spellings.items():
            name = re.sub(pattern, replacement, name)
        return name

    def column_statement(self, table: TableName, column: Column) -> str:
        # The rows that are there already have no value for it.
        null = self.null_clause(replace(column, nullable=True))
        definition = f"{self.quote(column.name)} {self.type_name(column.type)}{null}"
        return self.alter_statement(table, f"{self.add_column} {definition}")

    def key_statement(self, table: TableName, key: Sequence[str]) -> str:
        return self.alter_statement(table, f"ADD UNIQUE ({self.quote_all(key)})")

    def nullable_statement(self, table: Table, column: Column) -> str:
        change = f"ALTER COLUMN {self.quote(column.name)} DROP NOT NULL"
        return self.alter_statement(table.name, change)

    def null_default_statement(self, table: Table, column: Column) -> str:
        change = f"ALTER COLUMN {self.quote(column.name)} SET DEFAULT NULL"
        return self.alter_statement(table.name, change)

    def rename_statement(self, table: TableName, name: str, column: str = "") -> str:
        subject = column and f"COLUMN {self.quote(column)} "
        return self.alter_statement(table, f"RENAME {subject}TO {self.quote(name)}")

    def new_schema_statements(self, schema: str) -> list[str]:
        is_due = schema and not self.has_schema(schema) and self.may_create_schema()
        return self.schema_statements(schema) if is_due else []

    def may_create_schema(self) -> bool:
        return True

    def run_alteration(self, table: TableName, statement: str) -> None:
        self.alter(table, statement, _LOCK_TRIES)

    def add_columns(self, table: TableName, columns: Sequence[Column]) -> None:
        for column in columns:
            self.alter(table, self.column_statement(table, column))
