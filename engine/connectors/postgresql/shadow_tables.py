"""Whether a shadow could take a PostgreSQL table's place, and nobody tell the difference.

Both tests list what is known to be harmless. So whatever a later server adds counts against it.
"""

from typing import Any, NamedTuple

from engine.connectors.sql.database import Database
from engine.schema import TableName

# The sequences that belong to columns of the table c. An identity's is made anew for the shadow,
# and any other is handed over to it.
_OWNED = """(
  SELECT s.*, attname, attnum, attidentity, deptype = 'i' AS is_identity
  FROM pg_depend JOIN pg_sequence s ON classid = 'pg_class'::regclass AND objid = seqrelid
  JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
  WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND deptype IN ('a', 'i')
) owned"""
# Views, triggers, policies, foreign keys, heirs and sequences all show in pg_depend. A standby's
# snapshots cannot be seen from here, and a reader of the log would not know the shadow. Should the
# shadow's rows have to be copied after all, a GENERATED ALWAYS identity would refuse them.
_IS_PLAIN = f"""
SELECT c.relkind = 'r' AND pg_get_userbyid(c.relowner) = current_user AND NOT c.relrowsecurity
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid
    AND (classid, objid) NOT IN (
      SELECT 'pg_type'::regclass::oid, c.reltype
      UNION ALL SELECT 'pg_class'::regclass, unnest(ARRAY[c.oid, c.reltoastrelid])
      UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = c.oid
      UNION ALL SELECT 'pg_class'::regclass, seqrelid FROM {_OWNED} WHERE attidentity <> 'a'
      UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE adrelid = c.oid
      UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
                WHERE conrelid = c.oid AND contype IN ('p', 'u', 'c', 'n')))
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND deptype <> 'i'
    AND refobjid IN (c.reltype, (SELECT typarray FROM pg_type WHERE oid = c.reltype)))
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND objsubid = 0
    AND refclassid <> 'pg_namespace'::regclass)
  AND NOT EXISTS (
    SELECT FROM {_OWNED} WHERE is_identity AND (
      EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = seqrelid
              AND (classid, deptype) <> ('pg_type'::regclass, 'i'))
      OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = seqrelid
                 AND refclassid NOT IN ('pg_namespace'::regclass, 'pg_class'::regclass))
      OR EXISTS (SELECT FROM pg_seclabel WHERE objoid = seqrelid)))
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
_RIGHTS = "ARRAY(SELECT unnest(coalesce(relacl, acldefault('{}', relowner)))::text ORDER BY 1)"
_TABLE = f"""
SELECT {_RELATION}, {_RIGHTS.format("r")},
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
_IDENTITIES = f"""
SELECT to_jsonb(own) - '{{seqrelid, attnum}}'::text[], {_RELATION}, {_RIGHTS.format("s")}
FROM (SELECT owned.* FROM pg_class c, LATERAL {_OWNED} WHERE c.oid = %s::regclass) own
JOIN pg_class c ON c.oid = seqrelid WHERE is_identity ORDER BY own.attnum
"""
_SEQUENCES = f"""
SELECT attname, seqrelid::regclass::text, s.relname, is_identity,
  concat('START ', seqstart, ' INCREMENT ', seqincrement, ' MINVALUE ', seqmin,
         ' MAXVALUE ', seqmax, ' CACHE ', seqcache, CASE WHEN seqcycle THEN ' CYCLE' END)
FROM pg_class c, LATERAL {_OWNED} JOIN pg_class s ON s.oid = seqrelid
WHERE c.oid = %s::regclass AND pg_get_userbyid(c.relowner) = current_user ORDER BY attnum
"""
# CREATE TABLE … LIKE leaves these out.
_RIGHTS_AND_COMMENT = """
SELECT format('GRANT %%s ON %%s TO %%s%%s', privilege_type, shadow,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
              CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
FROM (SELECT %s::regclass, %s::regclass) given(original, shadow)
JOIN pg_class ON oid = original, aclexplode(relacl) WHERE grantee <> relowner
UNION ALL
SELECT format('COMMENT ON %%s %%s IS %%L', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END,
              shadow, obj_description(original, 'pg_class'))
FROM (SELECT %s::regclass, %s::regclass) given(original, shadow) JOIN pg_class ON oid = original
"""


class OwnedSequence(NamedTuple):
    column: str
    sql: str
    name: str
    is_identity: bool
    options: str


def is_plain(database: Database, table: TableName) -> bool:
    return bool(database.execute(_IS_PLAIN, database.qualified(table))[0][0])


def make_shadow(database: Database, original: TableName, shadow: TableName) -> None:
    names = [database.qualified(original), database.qualified(shadow)]
    database.execute(f"CREATE TABLE {names[1]} (LIKE {names[0]} INCLUDING ALL EXCLUDING IDENTITY)")
    _copy_rights_and_comment(database, *names)
    add_identities(database, shadow, identities(database, original))


def sequences(database: Database, table: TableName) -> list[OwnedSequence]:
    """None if the table is another user's, since this one could do nothing with them."""
    return [OwnedSequence(*row) for row in database.execute(_SEQUENCES, database.qualified(table))]


def identities(database: Database, table: TableName) -> list[OwnedSequence]:
    return [each for each in sequences(database, table) if each.is_identity]


def add_identities(database: Database, shadow: TableName, models: list[OwnedSequence]) -> None:
    for model in models:
        alter = _alter_column(database, shadow, model.column)
        database.execute(
            f"{alter} DROP DEFAULT; {alter} ADD GENERATED BY DEFAULT AS IDENTITY ({model.options})"
        )
    for model, own in zip(models, identities(database, shadow), strict=True):
        _copy_rights_and_comment(database, model.sql, own.sql)


def share_sequences(database: Database, shadow: TableName, models: list[OwnedSequence]) -> None:
    """Have the shadow draw from the original's sequences, so that no number is given twice."""
    for model in models:
        alter, sequence = _alter_column(database, shadow, model.column), database.literal(model.sql)
        database.execute(f"{alter} DROP IDENTITY; {alter} SET DEFAULT nextval({sequence})")


def are_alike(database: Database, original: TableName, shadow: TableName) -> bool:
    return _shape(database, original) == _shape(database, shadow)


def index_names(database: Database, table: TableName) -> list[str]:
    """In an order that is the same for two tables which are alike."""
    return [row[0] for row in database.execute(_INDEXES, database.qualified(table))]


def _shape(database: Database, table: TableName) -> list[tuple[Any, ...]]:
    name = database.qualified(table)
    indexes = [row[1:] for row in database.execute(_INDEXES, name)]
    return database.execute(_TABLE, name) + indexes + database.execute(_IDENTITIES, name)


def _alter_column(database: Database, table: TableName, column: str) -> str:
    return f"ALTER TABLE {database.qualified(table)} ALTER {database.quote(column)}"


def _copy_rights_and_comment(database: Database, *names: str) -> None:
    for (statement,) in database.execute(_RIGHTS_AND_COMMENT, *names, *names):
        database.execute(statement)
