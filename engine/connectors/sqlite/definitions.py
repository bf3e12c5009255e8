"""The DDL of a new table in SQLite."""

from dataclasses import replace

from engine.connectors.sql.database import OrphanError
from engine.connectors.sqlite import types
from engine.connectors.sqlite.alterations import Alterations
from engine.messages import gettext as _
from engine.schema import Column, ForeignKey, Formula, Kind, Table, TableName


class Definitions(Alterations):
    formulas = {
        (Formula.LOCAL_TIME, Kind.DATETIME): "(datetime('now', 'localtime'))",
        (Formula.LOCAL_TIME, Kind.INSTANT): "(datetime('now') || '+00:00')",
        (Formula.UTC_TIME, Kind.DATETIME): "CURRENT_TIMESTAMP",
        (Formula.UTC_TIME, Kind.TEXT): "CURRENT_TIMESTAMP",
        (Formula.LOCAL_TIME, Kind.TEXT): "(datetime('now', 'localtime'))",
        (Formula.LOCAL_DATE, Kind.DATE): "(date('now', 'localtime'))",
        (Formula.UTC_DATE, Kind.DATE): "CURRENT_DATE",
    }
    index_names_query = "SELECT name FROM sqlite_master WHERE coalesce(?, ?) IS NOT NULL"
    links_unlike_types = True
    type_name = staticmethod(types.type_name)
    find_type = staticmethod(types.find_type)

    def takes_comment(self, text: str, *, of_table: bool) -> bool:  # noqa: ARG002
        return False

    def can_count(self, table: Table, column: Column, declared: str) -> bool:
        """Such a column stands for the row's own number, with no more said."""
        return table.primary_key == (column.name,) and declared.upper() == "INTEGER"

    def default_sql(self, column: Column, declared: str) -> str:
        sql = super().default_sql(column, declared)
        if column.type.kind is not Kind.ANY or not (default := column.default):
            return sql
        # A column without a type keeps each value as what it is.
        if default.data is not None:
            return self.bytes_sql(default.data.hex())
        is_number = default.text and not any(mark in default.sql for mark in "'\"")
        return str(default.text) if is_number else sql

    def index_statement(self, table: TableName, name: str, parts: str) -> str:
        return super().index_statement(TableName(table.name), name, parts)

    def foreign_key_clause(self, key: ForeignKey) -> str:
        return super().foreign_key_clause(replace(key, parent=TableName(key.parent.name)))

    def foreign_key_statement(self, table: TableName, key: ForeignKey, name: str = "") -> str:
        """ALTER TABLE cannot add one, so the definition is edited, as for a change of type."""
        own = self.literal(table.name)
        ending = f",\n  {self.named(name)}{self.foreign_key_clause(key)}\n)"
        return (
            "PRAGMA writable_schema = ON;\n"
            "UPDATE sqlite_master SET sql = rtrim(substr(sql, 1, length(sql) - 1), char(10))"
            f" || {self.literal(ending)} WHERE type = 'table' AND name = {own};\n"
            "PRAGMA writable_schema = RESET;\n"
            # It fails if the parent has no such key, with which no row could be written any more.
            f"PRAGMA foreign_key_check({own})"
        )

    def add_foreign_key(self, table: TableName, key: ForeignKey, name: str) -> None:
        # Both tables get an alias, so that one which is named c or p cannot be hidden by one.
        pairs = zip(key.columns, key.parent_columns, strict=True)
        same = " AND ".join(
            f"p.{self.quote(parent)} = c.{self.quote(own)}" for own, parent in pairs
        )
        filled = " AND ".join(f"c.{self.quote(own)} IS NOT NULL" for own in key.columns)
        [(orphans,)] = self.execute(
            f"SELECT count(*) FROM {self.quote(table.name)} c WHERE {filled} "
            f"AND NOT EXISTS (SELECT 1 FROM {self.quote(key.parent.name)} p WHERE {same})"
        )
        if orphans:
            raise OrphanError(_("Rows without a parent: {count}.", count=f"{orphans:,}"))
        self.run_alteration(table, self.foreign_key_statement(table, key, name))
