"""Whether a shadow could take a PostgreSQL table's place, and nobody tell the difference.

Both tests list what is known to be harmless. So whatever a later server adds counts against it.
"""

from typing import Any

from engine.connectors.sql.database import Database
from engine.schema import TableName

# Views, triggers, policies, foreign keys, heirs and sequences all show in pg_depend. A standby's
# snapshots cannot be seen from here, and a reader of the log would not know the shadow.
_IS_PLAIN = """
SELECT c.relkind = 'r' AND pg_get_userbyid(c.relowner) = current_user AND NOT c.relrowsecurity
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid
    AND (classid, objid) NOT IN (
      SELECT 'pg_type'::regclass::oid, c.reltype
      UNION ALL SELECT 'pg_class'::regclass, unnest(ARRAY[c.oid, c.reltoastrelid])
      UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = c.oid
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE adrelid = c.oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
                WHERE conrelid = c.oid AND contype IN ('p', 'u', 'c', 'n')))
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND deptype <> 'i'
    AND refobjid IN (c.reltype, (SELECT typarray FROM pg_type WHERE oid = c.reltype)))
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND objsubid = 0
    AND refclassid <> 'pg_namespace'::regclass)
  AND NOT EXISTS (SELECT FROM pg_seclabel WHERE objoid = c.oid)
  AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid)
  AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')
  AND NOT EXISTS (SELECT FROM pg_publication)
  AND NOT EXISTS (SELECT FROM pg_replication_slots)
  AND NOT EXISTS (SELECT FROM pg_stat_replication)
  AND current_setting('archive_mode') = 'off'
FROM pg_class c WHERE c.oid = %s::regclass
"""
# All that the catalog holds of a relation, but for its identity and what describes its rows.
_RELATION = """
to_jsonb(c) - '{oid, relname, reltype, relfilenode, reltoastrelid, relpages, reltuples, relnatts,
  relallvisible, relallfrozen, relfrozenxid, relminmxid, relacl, relhasindex, relhasrules,
  relhassubclass, relhastriggers}'::text[],
obj_description(c.oid, 'pg_class'),
ARRAY(SELECT to_jsonb(a) - '{attrelid, attnum, attndims, atthasmissing, attmissingval}'::text[]
      FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
      ORDER BY attnum)
"""
_TABLE = f"""
SELECT {_RELATION},
  ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1),
  (SELECT reloptions FROM pg_class toast WHERE toast.oid = c.reltoastrelid),
  ARRAY(SELECT concat(CASE WHEN conindid = 0 THEN conname END, ' ', pg_get_constraintdef(oid), ' ',
                      obj_description(oid, 'pg_constraint'))
        FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1),
  ARRAY(SELECT concat(pg_get_expr(adbin, adrelid), ' ', col_description(c.oid, attnum))
        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
FROM pg_class c WHERE c.oid = %s::regclass
"""
_INDEXES = f"""
SELECT c.relname, substring(pg_get_indexdef(c.oid) FROM ' USING .*'), indisunique, indisprimary,
  indisvalid, indisclustered, indisreplident, {_RELATION}
FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = %s::regclass
ORDER BY 2, 3, 4, c.oid
"""
# CREATE TABLE … LIKE leaves these out.
_RIGHTS_AND_COMMENT = """
SELECT format('GRANT %%s ON %%s TO %%s%%s', privilege_type, shadow,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
              CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
FROM (SELECT %s::regclass, %s::regclass) given(original, shadow)
JOIN pg_class ON oid = original, aclexplode(relacl) WHERE grantee <> relowner
UNION ALL
SELECT format('COMMENT ON TABLE %%s IS %%L', shadow, obj_description(original, 'pg_class'))
FROM (SELECT %s::regclass, %s::regclass) given(original, shadow)
"""


def is_plain(database: Database, table: TableName) -> bool:
    return bool(database.execute(_IS_PLAIN, database.qualified(table))[0][0])


def make_shadow(database: Database, original: TableName, shadow: TableName) -> None:
    names = [database.qualified(original), database.qualified(shadow)]
    database.execute(f"CREATE TABLE {names[1]} (LIKE {names[0]} INCLUDING ALL)")
    for (statement,) in database.execute(_RIGHTS_AND_COMMENT, *names, *names):
        database.execute(statement)


def are_alike(database: Database, original: TableName, shadow: TableName) -> bool:
    return _shape(database, original) == _shape(database, shadow)


def index_names(database: Database, table: TableName) -> list[str]:
    """In an order that is the same for two tables which are alike."""
    return [row[0] for row in database.execute(_INDEXES, database.qualified(table))]


def _shape(database: Database, table: TableName) -> list[tuple[Any, ...]]:
    name = database.qualified(table)
    return database.execute(_TABLE, name) + [row[1:] for row in database.execute(_INDEXES, name)]
