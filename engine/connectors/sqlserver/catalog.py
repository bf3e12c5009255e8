"""What SQL Server says of its tables and of a query's columns."""

import re
from itertools import groupby

from engine.catalog import cached
from engine.connectors.sql.database import no_columns
from engine.connectors.sql.server import ServerConnector
from engine.connectors.sqlserver.types import ROWVERSION, column_type
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column, Kind, Table, TableName

# tempdb is made anew at each start.
SERVER = """
SELECT @@SERVERNAME, DB_NAME(), (SELECT create_date FROM sys.databases WHERE name = 'tempdb')
"""
SCHEMAS = """
SELECT name FROM sys.schemas
WHERE name = SCHEMA_NAME()
   OR (name NOT IN ('sys', 'guest', 'INFORMATION_SCHEMA') AND name NOT LIKE 'db[_]%')
   OR schema_id IN (SELECT schema_id FROM sys.tables)
ORDER BY CASE WHEN name = SCHEMA_NAME() THEN 0 ELSE 1 END, name
"""
TABLES = """
SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES
WHERE TABLE_SCHEMA = COALESCE(NULLIF(%s, ''), SCHEMA_NAME())
"""
VERSIONING = """
SELECT snapshot_isolation_state, is_read_committed_snapshot_on, compatibility_level
FROM sys.databases WHERE name = DB_NAME()
"""
IDENTITY = "SELECT name FROM sys.columns WHERE object_id = OBJECT_ID(%s) AND is_identity = 1"
DROPS_DUPLICATES = """
SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(%s) AND ignore_dup_key = 1
"""
_PARENTS = """
SELECT DISTINCT OBJECT_NAME(referenced_object_id), OBJECT_SCHEMA_NAME(referenced_object_id)
FROM sys.foreign_keys WHERE parent_object_id = {:d}
"""
IS_REPLICA = "SELECT 1 WHERE DATABASEPROPERTYEX(DB_NAME(), 'Updateability') = 'READ_ONLY'"
# The name of a transaction that only reads, so that no watermark waits for it.
READER = "syncdeck_reader"
# A lone statement's transaction is listed only with its request. Type 2 is read-only.
TRANSACTIONS = f"""
SELECT t.transaction_id, DATEDIFF(second, t.transaction_begin_time, GETDATE()) + 1
FROM sys.dm_tran_active_transactions t
JOIN (SELECT session_id, transaction_id FROM sys.dm_tran_session_transactions
      UNION SELECT session_id, transaction_id FROM sys.dm_exec_requests) o
  ON o.transaction_id = t.transaction_id
JOIN sys.dm_exec_sessions s ON s.session_id = o.session_id
WHERE s.is_user_process = 1 AND s.session_id <> @@SPID
  AND t.transaction_type <> 2 AND t.name <> '{READER}'
  AND (s.database_id = DB_ID() OR t.transaction_id IN (
    SELECT transaction_id FROM sys.dm_tran_database_transactions WHERE database_id = DB_ID()))
"""
_OBJECT = """
SELECT o.object_id, o.name, SCHEMA_NAME(o.schema_id), o.type,
       (SELECT COUNT(*) FROM sys.triggers t WHERE t.parent_id = o.object_id),
       (SELECT SUM(p.rows) FROM sys.partitions p WHERE p.object_id = o.object_id AND p.index_id < 2)
FROM sys.objects o WHERE o.object_id = OBJECT_ID(%s) AND o.type IN ('U', 'V')
"""
# An alias stands for the type under it. Newer facts come through COLUMNPROPERTY, which gives NULL
# on a server that lacks them.
_COLUMNS = """
SELECT name, COALESCE(TYPE_NAME(system_type_id), TYPE_NAME(user_type_id)), max_length,
       "precision", scale, collation_name, is_nullable, is_identity, default_object_id,
       is_computed, COLUMNPROPERTY(object_id, name, 'GeneratedAlwaysType')
FROM sys.columns
WHERE object_id = {:d} AND COALESCE(COLUMNPROPERTY(object_id, name, 'IsHidden'), 0) = 0
ORDER BY column_id
"""
_INDEXES = """
SELECT i.index_id, i.is_primary_key, i.is_unique, i.has_filter, i.filter_definition,
       COL_NAME(k.object_id, k.column_id)
FROM sys.indexes i
JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE i.object_id = {0:d} AND k.object_id = {0:d} AND k.key_ordinal > 0 AND i.is_disabled = 0
ORDER BY i.index_id, k.key_ordinal
"""


class Tables(ServerConnector):
    identity_query, schemas_query, tables_query = SERVER, SCHEMAS, TABLES

    @cached
    def describe(self, table: TableName) -> Table:
        found = self.execute(_OBJECT, self.qualified(table))
        if not found:
            raise self.missing(table)
        number, own_name, schema, kind, triggers, rows = found[0]
        columns = []
        for name, *facts, nullable, identity, default, computed, period in self.execute(
            _COLUMNS.format(number)
        ):
            type_ = column_type(*facts)
            generated = bool(computed or period) or type_.name == ROWVERSION
            columns.append(
                Column(name, type_, nullable, bool(identity or default or generated), generated)
            )
        primary: tuple[str, ...] = ()
        unique, indexed = [], set()
        for index, parts in groupby(self.execute(_INDEXES.format(number)), lambda row: row[:-1]):
            _number, is_primary, is_unique, is_filtered, condition = index
            key = tuple(part[-1] for part in parts)
            indexed.add(key[0])
            if is_primary:
                primary = key
            elif is_unique and (not is_filtered or only_skips_nulls(condition or "?", key)):
                unique.append(key)
        return Table(
            TableName(own_name, schema),
            tuple(columns),
            primary_key=primary,
            unique_keys=tuple(unique),
            indexed=frozenset(indexed),
            is_view=kind.strip() == "V",
            has_triggers=bool(triggers),
            estimated_rows=rows or None,
            references=tuple(TableName(*row) for row in self.execute(_PARENTS.format(number))),
        )

    @cached
    def describe_query(self, query: str) -> tuple[Column, ...]:
        rows = self.execute("EXEC sp_describe_first_result_set %s", query)
        if not rows:
            raise no_columns()
        # A type written in .NET has no system name, and its own stands in the fourteenth column.
        return tuple(
            Column(row[2] or "", column_type(row[5] or row[13], *row[6:10])) for row in rows
        )


def only_skips_nulls(condition: str, key: tuple[str, ...]) -> bool:
    """Such a filtered index is what other systems call a unique key."""
    for name in key:
        condition = condition.replace(f"[{name.replace(']', ']]')}] IS NOT NULL", "")
    return bool(re.fullmatch(r"(?:[() ]|AND)*", condition))


def require_plain_type(column: Column) -> None:
    if column.type.kind is Kind.OTHER:
        raise SyncError(
            _(
                "The column {column} is {type}, which cannot be copied exactly. Leave it out, "
                "or cast it in a query.",
                column=column.name,
                type=column.type,
            )
        )
