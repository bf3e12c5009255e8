"""The DDL of a new table in SQL Server."""

import re
from collections.abc import Mapping
from dataclasses import replace

from engine.connectors.sqlserver import types
from engine.connectors.sqlserver.details import DESCRIPTION
from engine.connectors.sqlserver.session import Session
from engine.schema import Column, Formula, Index, Kind, Table

_COMMENT_BYTES = 7500
_INDEX_NAMES = """
SELECT name FROM sys.indexes
WHERE object_id = OBJECT_ID(QUOTENAME(%s) + '.' + QUOTENAME(%s)) AND name IS NOT NULL
"""
_WHOLE = re.compile(r"\w*int|decimal\(\d+,0\)")
_LARGE = re.compile(r".*\(max\)|n?text|image|xml|json|geo")


class Definitions(Session):
    formulas = {
        (Formula.LOCAL_TIME, Kind.DATETIME): "SYSDATETIME()",
        (Formula.LOCAL_TIME, Kind.INSTANT): "SYSDATETIMEOFFSET()",
        (Formula.UTC_TIME, Kind.DATETIME): "SYSUTCDATETIME()",
        (Formula.LOCAL_DATE, Kind.DATE): "GETDATE()",
        (Formula.UTC_DATE, Kind.DATE): "GETUTCDATE()",
        (Formula.NEW_UUID, Kind.UUID): "NEWID()",
    }
    index_names_query, names_indexes_by_table = _INDEX_NAMES, True
    index_name_bytes = 128
    updates_counters = False
    type_name = staticmethod(types.type_name)
    find_type = staticmethod(types.find_type)

    def column_types(self, table: Table) -> list[str]:
        return [types.type_name(each.type, key=table.is_keyed(each)) for each in table.columns]

    def create_table(self, table: Table) -> None:
        self.execute(self.table_definition(table))

    def create_statement(self, table: Table) -> str:
        # A unique constraint takes only one NULL here, and an index can leave them all out.
        nullable = {column.name for column in table.columns if column.nullable}
        loose = [key for key in table.unique_keys if nullable & set(key)]
        # Their columns still need types that an index takes.
        columns = tuple(
            replace(column, type=replace(column.type, name=name, system=self.kind, collation=""))
            for column, name in zip(table.columns, self.column_types(table), strict=True)
        )
        strict = tuple(key for key in table.unique_keys if key not in loose)
        create = super().create_statement(replace(table, columns=columns, unique_keys=strict))
        indexes = [
            f"CREATE UNIQUE INDEX syncdeck_key_{number} ON {self.qualified(table.name)} "
            f"({self.quote_all(key)}) WHERE "
            + " AND ".join(f"{self.quote(name)} IS NOT NULL" for name in key)
            for number, key in enumerate(loose, 1)
        ]
        return ";\n".join([create, *indexes])

    def takes_comment(self, text: str, *, of_table: bool) -> bool:
        is_short = len(text.encode("utf-16-le")) <= _COMMENT_BYTES
        return is_short and super().takes_comment(text, of_table=of_table)

    def comment_statements(self, table: Table) -> list[str]:
        subjects = [(table.comment, ())] + [(c.comment, ("COLUMN", c.name)) for c in table.columns]
        if not (subjects := [each for each in subjects if each[0]]):
            return []
        place = ("SCHEMA", table.name.schema or self.schemas()[0], "TABLE", table.name.name)
        # A procedure's argument cannot be the expression that `literal` makes of some texts.
        return [
            f"DECLARE @comment{number} nvarchar(3750) = {self.literal(text)}; "
            f"EXEC sp_addextendedproperty N'{DESCRIPTION}', @comment{number}, "
            + ", ".join(map(self.literal, (*place, *column)))
            for number, (text, column) in enumerate(subjects)
        ]

    def counter_clause(self, declared: str) -> str:
        return " IDENTITY" if _WHOLE.fullmatch(declared) else ""

    def default_literal(self, column: Column, text: str) -> str:
        if column.type.kind is Kind.BOOLEAN:
            return text
        # Only the old types read the day before the month in some languages.
        if column.type.is_dated and column.type.name not in ("datetime", "smalldatetime"):
            return self.literal(text)
        return super().default_literal(column, text)

    def index_parts(self, index: Index, declared: Mapping[str, str]) -> list[str]:
        is_large = any(_LARGE.match(declared[name]) for name in index.columns)
        return [] if is_large else super().index_parts(index, declared)
