"""What PostgreSQL says of its tables and of a query's columns."""

from engine.catalog import cached
from engine.connectors.postgresql.types import column_type, postgis_type
from engine.connectors.sql.database import Database
from engine.connectors.sql.server import ServerConnector
from engine.schema import Column, ColumnType, Table, TableName

SERVER = "SELECT extract(epoch FROM pg_postmaster_start_time()), current_database()"
SCHEMAS = """
SELECT nspname FROM pg_namespace
WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE')
ORDER BY nspname IS DISTINCT FROM current_schema(), nspname
"""
# A parent's rows include its children's, so a child is listed only for columns of its own.
TABLES = """
SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = coalesce(nullif(%s, ''), current_schema())
  AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND NOT EXISTS (
    SELECT FROM pg_inherits JOIN pg_class p ON p.oid = inhparent
    WHERE inhrelid = c.oid AND p.relnamespace = n.oid AND NOT EXISTS (
      SELECT FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attinhcount = 0))
"""
POSTGIS_SCHEMA = (
    "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis'"
)
_RELATION = """
SELECT c.oid, n.nspname, c.relname, c.relkind IN ('v', 'm'), c.reltuples::bigint,
       EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = c.oid AND NOT t.tgisinternal),
       c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = to_regclass(%s) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
"""
# Through JSON, because attgenerated is missing before PostgreSQL 12.
_COLUMNS = """
SELECT attname, atttypid, atttypmod, NOT attnotnull, atthasdef OR attidentity <> '',
       coalesce(to_json(a) ->> 'attgenerated', '') <> ''
FROM pg_attribute a WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# Likewise indnkeyatts, before PostgreSQL 11.
_INDEXES = """
SELECT i.indisprimary,
       i.indisunique AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL,
       ARRAY(SELECT a.attname::text FROM unnest(i.indkey) WITH ORDINALITY k(number, place)
             JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
             WHERE k.place <= coalesce((to_json(i) ->> 'indnkeyatts')::int, i.indnatts)
             ORDER BY k.place)
FROM pg_index i WHERE i.indrelid = %s AND i.indisvalid ORDER BY i.indexrelid
"""
_REFERENCES = """
WITH RECURSIVE family(member) AS (
  SELECT %s::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
)
SELECT DISTINCT c.relname, n.nspname
FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE k.conrelid IN (SELECT member FROM family) AND k.contype = 'f' ORDER BY 2, 1
"""
# A domain stands for the type under it, whose limits decide what would be rounded.
_TYPES = """
WITH RECURSIVE chain(place, type, modifier) AS (
  SELECT place, type, modifier
  FROM unnest(%s::oid[], %s::int[]) WITH ORDINALITY given(type, modifier, place)
  UNION ALL
  SELECT place, typbasetype, typtypmod FROM chain JOIN pg_type ON oid = type AND typtype = 'd'
)
SELECT format_type(type, modifier), t.typnamespace = 'pg_catalog'::regnamespace,
       ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder),
       t.typinput::text ~ '(^|[.])geo(metry|graphy)_in$'
FROM chain JOIN pg_type t ON t.oid = type AND t.typtype <> 'd' ORDER BY place
"""


class Tables(ServerConnector):
    identity_query, schemas_query, tables_query = SERVER, SCHEMAS, TABLES

    @cached
    def describe(self, table: TableName) -> Table:
        found = self.execute(_RELATION, self.qualified(table))
        if not found:
            raise self.missing(table)
        oid, schema, name, is_view, rows, has_triggers, has_heirs = found[0]
        attributes = self.execute(_COLUMNS, oid)
        types = column_types(self, tuple((row[1], row[2]) for row in attributes))
        indexes = self.execute(_INDEXES, oid)
        # Unlike partitions, tables that inherit are not bound by their parent's keys.
        keys = [] if has_heirs else indexes
        return Table(
            TableName(name, schema),
            tuple(
                Column(row[0], type_, *row[3:])
                for row, type_ in zip(attributes, types, strict=True)
            ),
            primary_key=next((tuple(key) for primary, _, key in keys if primary), ()),
            unique_keys=tuple(
                tuple(key) for primary, unique, key in keys if unique and not primary
            ),
            indexed=frozenset(key[0] for _, _, key in indexes if key),
            is_view=is_view,
            has_triggers=has_triggers,
            estimated_rows=rows if rows > 0 else None,
            references=tuple(TableName(*row) for row in self.execute(_REFERENCES, oid)),
        )


@cached
def column_types(database: Database, types: tuple[tuple[int, int], ...]) -> list[ColumnType]:
    """From each type's oid and modifier."""
    rows = database.execute(_TYPES, [oid for oid, _ in types], [mod for _, mod in types])
    return [
        postgis_type(name) if is_postgis else column_type(name, built_in=built_in, labels=labels)
        for name, built_in, labels, is_postgis in rows
    ]
