"""What Oracle's dictionary says of tables, as far as any user may read it."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from engine.catalog import cached
from engine.connectors.sql.server import ServerConnector
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Table, TableName

_OWN = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
_WANTED = """WITH wanted AS (
  SELECT CAST(:owner AS VARCHAR2(128)) owner, CAST(:name AS VARCHAR2(128)) name FROM dual)"""
SERVER = """
SELECT SYS_CONTEXT('USERENV', 'SERVER_HOST'), SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME'),
       SYS_CONTEXT('USERENV', 'CON_NAME') FROM dual
"""
SCHEMAS = f"""
SELECT username FROM all_users
WHERE username = {_OWN} OR (oracle_maintained = 'N' AND username IN (
  SELECT owner FROM all_objects WHERE object_type IN ('TABLE', 'VIEW')))
ORDER BY CASE username WHEN {_OWN} THEN 0 ELSE 1 END, username
"""
TABLES = f"""
SELECT table_name FROM all_catalog
WHERE owner = NVL(:owner, {_OWN}) AND table_type IN ('TABLE', 'VIEW', 'SYNONYM')
  AND table_name NOT LIKE 'BIN$%'
"""
# The dictionary shows only the foreign keys of tables on which this user has some right.
_FOREIGN_KEYS = """
SELECT DISTINCT {1}.table_name, {1}.owner FROM all_constraints p
JOIN all_constraints c ON c.r_owner = p.owner AND c.r_constraint_name = p.constraint_name
WHERE {0}.owner = :owner AND {0}.table_name = :name AND c.status = 'ENABLED' ORDER BY 2, 1
"""
CHILDREN, PARENTS = _FOREIGN_KEYS.format("p", "c"), _FOREIGN_KEYS.format("c", "p")
# A name stands for the schema's own table, else for its synonym, else for a public one.
RESOLVED = f"""
{_WANTED}
SELECT o.owner, o.object_name, 0 FROM all_objects o, wanted w
WHERE o.owner = NVL(w.owner, {_OWN}) AND o.object_name = w.name
  AND o.object_type IN ('TABLE', 'VIEW')
UNION ALL
SELECT s.table_owner, s.table_name, CASE s.owner WHEN 'PUBLIC' THEN 2 ELSE 1 END
FROM all_synonyms s, wanted w
WHERE s.owner IN (NVL(w.owner, {_OWN}), NVL(w.owner, 'PUBLIC')) AND s.synonym_name = w.name
  AND s.db_link IS NULL
ORDER BY 3
"""
TABLE = "SELECT num_rows FROM all_tables WHERE owner = :owner AND table_name = :name"
TRIGGERS = """
SELECT 1 FROM all_triggers WHERE table_owner = :owner AND table_name = :name AND status = 'ENABLED'
"""
# An XMLTYPE column counts as virtual too, but has no expression.
COLUMNS = """
SELECT c.column_name, c.nullable, c.default_length, c.default_on_null,
       CASE WHEN (c.virtual_column = 'YES' AND c.default_length > 0)
              OR i.generation_type = 'ALWAYS' THEN 1 END
FROM all_tab_cols c
LEFT JOIN all_tab_identity_cols i
  ON i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name
WHERE c.owner = :owner AND c.table_name = :name
"""
# Each key as a constraint or as an index, the primary one first, and then the other indexes.
KEYS = f"""
{_WANTED}
SELECT CASE c.constraint_type WHEN 'P' THEN 0 ELSE 1 END, c.constraint_name,
       k.position, k.column_name
FROM wanted w
JOIN all_constraints c ON c.owner = w.owner AND c.table_name = w.name
JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
WHERE c.constraint_type IN ('P', 'U') AND c.status = 'ENABLED'
UNION ALL
SELECT CASE i.uniqueness WHEN 'UNIQUE' THEN 2 ELSE 3 END, i.index_name,
       k.column_position, k.column_name
FROM wanted w
JOIN all_indexes i ON i.table_owner = w.owner AND i.table_name = w.name
JOIN all_ind_columns k ON k.index_owner = i.owner AND k.index_name = i.index_name
ORDER BY 1, 2, 3
"""
ROLE = "SELECT SYS_CONTEXT('USERENV', 'DATABASE_ROLE') FROM dual"
# Only transactions that have written are listed, on every instance of a cluster.
TRANSACTIONS = "SELECT RAWTOHEX(xid), CEIL((SYSDATE - start_date) * 86400) + 1 FROM gv$transaction"
# Oracle 11 has no containers and no identity columns, and does not mark its own users.
FOR_ORACLE_11 = {
    SERVER: SERVER.replace("'CON_NAME'", "'DB_NAME'"),
    SCHEMAS: SCHEMAS.replace("oracle_maintained = 'N'", "username NOT IN ('SYS', 'SYSTEM')"),
    COLUMNS: """
SELECT column_name, nullable, default_length, 'NO',
       CASE WHEN virtual_column = 'YES' AND default_length > 0 THEN 1 END
FROM all_tab_cols WHERE owner = :owner AND table_name = :name
""",
}
_PRIMARY, _NOT_UNIQUE = 0, 3


class Tables(ServerConnector):
    identity_query, schemas_query, tables_query = SERVER, SCHEMAS, TABLES

    def execute(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        if sql in FOR_ORACLE_11 and self.connection.version.startswith("11."):
            sql = FOR_ORACLE_11[sql]
        return super().execute(sql, *parameters)

    @cached
    def describe(self, table: TableName) -> Table:
        found = self.execute(RESOLVED, table.schema, table.name)
        if not found:
            raise self._absence(table)
        place = owner, name = found[0][:2]
        facts = {row[0]: row[1:] for row in self.execute(COLUMNS, *place)}
        columns = []
        for column in self.describe_query(f"SELECT * FROM {self.qualified(table)}"):
            nullable, default, on_null, generated = facts.get(column.name, ("Y", 0, "NO", 0))
            columns.append(
                replace(
                    column,
                    nullable=nullable == "Y",
                    has_default=bool(default),
                    generated=bool(generated),
                    counts_itself=on_null == "YES",
                )
            )
        indexes = [
            (rank, tuple(row[3] for row in rows))
            for (rank, _), rows in groupby(self.execute(KEYS, *place), lambda row: row[:2])
        ]
        # An index on an expression names a hidden column.
        names = {column.name for column in columns}
        keys = [key for rank, key in indexes if rank != _NOT_UNIQUE and set(key) <= names]
        primary = next((key for rank, key in indexes if rank == _PRIMARY), ())
        counted = self.execute(TABLE, *place)
        return Table(
            TableName(name, owner),
            tuple(columns),
            primary_key=primary,
            unique_keys=tuple(key for key in dict.fromkeys(keys) if set(key) != set(primary)),
            indexed=frozenset(key[0] for _, key in indexes),
            is_view=not counted,
            has_triggers=bool(self.execute(TRIGGERS, *place)),
            estimated_rows=counted[0][0] if counted else None,
            references=tuple(TableName(*row) for row in self.execute(PARENTS, *place)),
        )

    def _absence(self, table: TableName) -> SyncError:
        # It must not count as missing, or a second table would be made beside the one meant.
        usual = TableName(self.usual_name(table.name), self.usual_name(table.schema))
        if usual != table and self.execute(RESOLVED, usual.schema, usual.name):
            return SyncError(
                _(
                    "Oracle has no table {table}, but it has {usual}; spell it so.",
                    table=table,
                    usual=usual,
                )
            )
        return self.missing(table)
