"""What SQL Server shows of how a table's rows are stamped."""

from collections.abc import Sequence

from engine.connectors.sql.database import Database
from engine.connectors.sql.stamps import assigned_columns
from engine.connectors.sqlserver.types import ROWVERSION
from engine.schema import Column, Kind, Table

# A definition is NULL to a user without VIEW DEFINITION.
TRIGGERS = """
SELECT OBJECT_DEFINITION(object_id) FROM sys.triggers
WHERE parent_id = OBJECT_ID(%s) AND is_disabled = 0
  AND OBJECTPROPERTY(object_id, 'ExecIsUpdateTrigger') = 1
"""
# The start of a temporal table's period.
ROW_START = """
SELECT name FROM sys.columns
WHERE object_id = OBJECT_ID(%s) AND COLUMNPROPERTY(object_id, name, 'GeneratedAlwaysType') = 1
"""


class Activity(Database):
    def stamped_columns(self, table: Table) -> set[str]:
        name = self.qualified(table.name)
        versions = {column.name for column in table.columns if column.type.name == ROWVERSION}
        starts = {column for (column,) in self.execute(ROW_START, name)}
        triggers = [body or "" for (body,) in self.execute(TRIGGERS, name)]
        return versions | starts | assigned_columns(table, triggers)

    def row_hash(self, columns: Sequence[Column]) -> str:
        # CHECKSUM gives one value to many pairs of small numbers, and a SUM of int overflows.
        # Babelfish casts neither a time nor a decimal to bytes.
        forms = dict.fromkeys(
            (Kind.DATE, Kind.DATETIME, Kind.INSTANT), "CONVERT(varchar(40), {}, 121)"
        )
        forms[Kind.DECIMAL] = "CAST({} AS varchar(50))"
        values = (forms.get(each.type.kind, "{}").format(self.quote(each.name)) for each in columns)
        joined = " + 0x7C + ".join(f"ISNULL(CAST({v} AS varbinary(1700)), 0x00)" for v in values)
        return f"CAST(CAST(SUBSTRING(HASHBYTES('MD5', {joined}), 1, 4) AS int) AS bigint)"
