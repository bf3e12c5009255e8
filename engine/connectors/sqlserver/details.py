"""What SQL Server says of a table's comments, defaults, indexes and constraints."""

import re
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.sql.defaults import parse_default
from engine.connectors.sql.details import foreign_keys_of, indexes_of
from engine.connectors.sqlserver.catalog import only_skips_nulls
from engine.connectors.sqlserver.session import Session
from engine.schema import Default, Formula, Table, TableName

# The property in which its own tools keep comments.
DESCRIPTION = "MS_Description"

_COMMENTS = f"""
SELECT COL_NAME(major_id, minor_id), CAST(value AS nvarchar(4000)) FROM sys.extended_properties
WHERE class = 1 AND major_id = {{:d}} AND name = '{DESCRIPTION}'
"""
_COLUMNS = """
SELECT c.name, d.definition, c.is_identity FROM sys.columns c
LEFT JOIN sys.default_constraints d
  ON d.parent_object_id = {0:d} AND d.parent_column_id = c.column_id
WHERE c.object_id = {0:d}
"""
# Types 1 and 2 are B-trees. Only they have key columns, and the others come as one empty row.
_INDEXES = """
SELECT i.name, i.is_unique, i.has_filter, i.filter_definition,
       COL_NAME(k.object_id, k.column_id), k.is_descending_key
FROM sys.indexes i
LEFT JOIN sys.index_columns k
  ON k.object_id = {0:d} AND k.index_id = i.index_id AND k.key_ordinal > 0 AND i.type IN (1, 2)
WHERE i.object_id = {0:d} AND i.type > 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
ORDER BY i.index_id, k.key_ordinal
"""
_FOREIGN_KEYS = """
SELECT f.object_id, OBJECT_NAME(f.referenced_object_id), OBJECT_SCHEMA_NAME(f.referenced_object_id),
       f.delete_referential_action_desc, f.update_referential_action_desc,
       COL_NAME(k.parent_object_id, k.parent_column_id),
       COL_NAME(k.referenced_object_id, k.referenced_column_id)
FROM sys.foreign_keys f JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
WHERE f.parent_object_id = {:d} AND f.is_disabled = 0 ORDER BY f.object_id, k.constraint_column_id
"""
_CHECKS = "SELECT name FROM sys.check_constraints WHERE parent_object_id = {:d} ORDER BY name"
_FORMULAS = {
    "getdate|sysdatetime|sysdatetimeoffset|current_timestamp": Formula.LOCAL_TIME,
    "getutcdate|sysutcdatetime": Formula.UTC_TIME,
    "newid|newsequentialid": Formula.NEW_UUID,
}
# Entity Framework writes the first. Babelfish adds the second, in which no value changes.
_CASTS = (
    re.compile(r"\(CONVERT\(\[(?:bit|\w*int)\],(\(-?\d+\))\)\)"),
    re.compile(r"CAST\((.*) AS [\w.\"]+(?:\([\d,]+\))?\)", re.S),
)


class Details(Session):
    @cached
    def describe_in_detail(self, table: TableName) -> Table:
        known = self.describe(table)
        [(number,)] = self.execute("SELECT OBJECT_ID(%s)", self.qualified(known.name))
        comments = dict(self.execute(_COMMENTS.format(number)))
        facts = {row[0]: row[1:] for row in self.execute(_COLUMNS.format(number))}
        columns = []
        for column in known.columns:
            sql, is_identity = facts[column.name]
            counts = bool(is_identity) or (sql or "").startswith("(NEXT VALUE FOR ")
            default = None if counts or column.generated else _default(sql or "")
            comment = comments.get(column.name) or ""
            columns.append(
                replace(column, comment=comment, default=default, auto_increments=counts)
            )
        rows = self.execute(_INDEXES.format(number))
        keys = {name: tuple(row[4] or "" for row in rows if row[0] == name) for name, *_ in rows}
        return replace(
            known,
            columns=tuple(columns),
            comment=comments.get(None) or "",
            indexes=indexes_of(
                (name, unique, not has_filter or only_skips_nulls(sql or "?", keys[name]), *part, 0)
                for name, unique, has_filter, sql, *part in rows
            ),
            foreign_keys=foreign_keys_of(self.execute(_FOREIGN_KEYS.format(number))),
            checks=tuple(name for (name,) in self.execute(_CHECKS.format(number))),
        )


def _default(sql: str) -> Default | None:
    inner = next((found[1] for cast in _CASTS if (found := cast.fullmatch(sql))), sql)
    default = parse_default(inner, _FORMULAS)
    return default and replace(default, sql=sql)
