"""What hangs on a table in SQL Server: a view's tables, triggers, policies and sequences."""

import re

from engine.connectors.sql.sequences import draws
from engine.connectors.sql.views import tables_behind
from engine.connectors.sql.writable import BaseTables, Counter, WritableDatabase
from engine.schema import Table, TableName

REFERENCES = """
SELECT 1 FROM sys.foreign_keys
WHERE referenced_object_id = OBJECT_ID(QUOTENAME(%s) + '.' + QUOTENAME(%s)) AND is_disabled = 0
"""
# The catalog shows a foreign key only to a user with some right on the child.
HIDDEN_REFERENCES = """
SELECT 1 FROM (SELECT OBJECT_ID(%s) AS id) t WHERE OBJECTPROPERTY(id, 'TableHasForeignRef') = 1
  AND NOT EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = t.id)
"""
VIEW = "SELECT OBJECT_DEFINITION(OBJECT_ID(QUOTENAME(%s) + '.' + QUOTENAME(%s), 'V'))"
REFERRERS = """
SELECT k.object_id, OBJECT_NAME(k.parent_object_id), OBJECT_SCHEMA_NAME(k.parent_object_id),
  own.name, theirs.name
FROM sys.foreign_keys k JOIN sys.foreign_key_columns c ON c.constraint_object_id = k.object_id
JOIN sys.columns own ON own.object_id = c.parent_object_id AND own.column_id = c.parent_column_id
JOIN sys.columns theirs
  ON theirs.object_id = c.referenced_object_id AND theirs.column_id = c.referenced_column_id
WHERE k.referenced_object_id = OBJECT_ID(QUOTENAME(%s) + '.' + QUOTENAME(%s)) AND k.is_disabled = 0
"""
DELETE_TRIGGERS = """
SELECT 1 FROM sys.triggers
WHERE parent_id = OBJECT_ID(QUOTENAME(%s) + '.' + QUOTENAME(%s)) AND is_disabled = 0
  AND OBJECTPROPERTY(object_id, 'ExecIsDeleteTrigger') = 1
"""
# Babelfish and SQL Server before 2016 have no such view.
POLICIES = """
IF OBJECT_ID('sys.security_predicates') IS NOT NULL
SELECT OBJECT_NAME(f.target_object_id) FROM sys.security_predicates f
JOIN sys.security_policies p ON p.object_id = f.object_id
WHERE p.is_enabled = 1 AND f.predicate_type_desc = 'FILTER'
"""
# Policies are hidden from a user without this right.
SEES_POLICIES = "SELECT HAS_PERMS_BY_NAME(DB_NAME(), 'DATABASE', 'VIEW DEFINITION')"
_ORIGINS = """
SELECT source_table, source_schema, source_column, name
FROM sys.dm_exec_describe_first_result_set(%s, NULL, 1)
WHERE source_table IS NOT NULL AND source_database = DB_NAME() AND is_hidden = 0
"""
_DEFAULTS = """
SELECT name, OBJECT_DEFINITION(default_object_id) FROM sys.columns
WHERE object_id = OBJECT_ID(%s) AND default_object_id <> 0
"""
_SEQUENCE = """
SELECT CAST(increment AS decimal(38)), CAST(current_value AS decimal(38)) FROM sys.sequences
WHERE object_id = OBJECT_ID(%s)
"""
_DRAW = """
DECLARE @first sql_variant;
EXEC sys.sp_sequence_get_range %s, @range_size = {:d}, @range_first_value = @first OUTPUT
"""


class Relations(WritableDatabase):
    delete_triggers_query, references_query, view_query = DELETE_TRIGGERS, REFERENCES, VIEW
    referrers_query = REFERRERS
    policies_query = POLICIES

    def delete_reaches_others(self, table: TableName) -> bool:
        return bool(self.execute(HIDDEN_REFERENCES, self.qualified(table)))

    def base_tables(self, table: Table) -> BaseTables:
        if not table.is_view:
            return {}
        rows = self.execute(_ORIGINS, f"SELECT * FROM {self.qualified(table.name)}")
        origins = [(TableName(*row[:2]), row[2], row[3]) for row in rows]
        return tables_behind(self, [each for each in origins if each[0] != table.name])

    def counters(self, table: TableName) -> list[Counter]:
        """An identity moves past a given value by itself."""
        return [
            Counter(column, drawn[1], int(step))
            for column, default in self.execute(_DEFAULTS, self.qualified(table))
            if (drawn := re.fullmatch(r"\(NEXT VALUE FOR (.+)\)", default or ""))
            for step, _current in self.execute(_SEQUENCE, drawn[1])
        ]

    def advance(self, counter: Counter, value: int) -> None:
        # Until a number is drawn, the current value is the first one and not the last.
        last = int(self.execute(_SEQUENCE, counter.sequence_sql)[0][1]) - counter.step
        if count := draws(counter, last, value):
            self.execute(_DRAW.format(count), counter.sequence_sql)
