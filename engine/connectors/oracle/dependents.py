"""What hangs on a table in Oracle: a view's tables, triggers, policies and sequences."""

import re

from engine.connectors.oracle.catalog import CHILDREN
from engine.connectors.sql.sequences import limited_draws
from engine.connectors.sql.views import tables_behind
from engine.connectors.sql.writable import BaseTables, Counter, WritableDatabase
from engine.schema import Table, TableName

VIEW = "SELECT text FROM all_views WHERE owner = :owner AND view_name = :name"
REFERRERS = """
SELECT c.constraint_name, c.table_name, c.owner, own.column_name, theirs.column_name
FROM all_constraints c
JOIN all_cons_columns own ON own.owner = c.owner AND own.constraint_name = c.constraint_name
JOIN all_cons_columns theirs ON theirs.owner = c.r_owner
  AND theirs.constraint_name = c.r_constraint_name AND theirs.position = own.position
WHERE c.constraint_type = 'R' AND c.status = 'ENABLED'
  AND theirs.owner = :owner AND theirs.table_name = :name
"""
DELETE_TRIGGERS = """
SELECT 1 FROM all_triggers WHERE table_owner = :owner AND table_name = :name AND status = 'ENABLED'
  AND triggering_event LIKE '%DELETE%'
"""
POLICIES = "SELECT object_name FROM all_policies WHERE enable = 'YES' AND sel = 'YES'"
READ_BY_VIEW = """
SELECT referenced_name, referenced_owner FROM all_dependencies
WHERE owner = :owner AND name = :name AND type = 'VIEW' AND referenced_type IN ('TABLE', 'VIEW')
  AND referenced_link_name IS NULL
"""
DEFAULTS = """
SELECT column_name, data_default FROM all_tab_cols
WHERE owner = :owner AND table_name = :name AND default_length > 0
"""
STEP = """
SELECT increment_by FROM all_sequences WHERE sequence_owner = :owner AND sequence_name = :name
"""
# ALTER SEQUENCE would be quicker, but it commits.
_DRAW = "DECLARE n NUMBER; BEGIN FOR i IN 1 .. {:d} LOOP n := {}.NEXTVAL; END LOOP; END;"


class Relations(WritableDatabase):
    delete_triggers_query, references_query, view_query = DELETE_TRIGGERS, CHILDREN, VIEW
    referrers_query = REFERRERS
    policies_query = POLICIES

    def base_tables(self, table: Table) -> BaseTables:
        """The dictionary does not tell which of their columns a view shows."""
        name = table.name
        rows = self.execute(READ_BY_VIEW, name.schema, name.name) if table.is_view else []
        return tables_behind(self, [(TableName(*row), "", "") for row in rows])

    def counters(self, table: TableName) -> list[Counter]:
        """An identity column's default names its sequence too."""
        return [
            Counter(column, self.qualified(TableName(drawn[2], drawn[1])), int(step))
            for column, default in self.execute(DEFAULTS, table.schema, table.name)
            if (drawn := re.fullmatch(r'"([^"]+)"\."([^"]+)"\."?nextval"?\s*', default, re.I))
            for (step,) in self.execute(STEP, drawn[1], drawn[2])
        ]

    def advance(self, counter: Counter, value: int) -> None:
        [(last,)] = self.execute(f"SELECT {counter.sequence_sql}.NEXTVAL FROM dual")
        if count := limited_draws(counter, int(last), value):
            self.execute(_DRAW.format(count, counter.sequence_sql))
