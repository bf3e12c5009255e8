"""What hangs on a PostgreSQL table: partitions, heirs, views' tables, triggers and sequences."""

from collections.abc import Set

from engine.connectors.postgresql.session import Session
from engine.connectors.sql.sequences import limited_draws
from engine.connectors.sql.views import tables_behind
from engine.connectors.sql.writable import BaseTables, Counter
from engine.schema import Table, TableName

REFERENCES = """
SELECT 1 FROM pg_constraint JOIN pg_class c ON c.oid = confrelid
WHERE contype = 'f' AND c.relnamespace = quote_ident(%s)::regnamespace AND c.relname = %s LIMIT 1
"""
# A partition's copy of its parent's key says nothing new. Through JSON, for PostgreSQL 10.
REFERRERS = """
SELECT k.oid, child.relname, n.nspname, own.attname, theirs.attname
FROM pg_constraint k JOIN pg_class c ON c.oid = confrelid
JOIN pg_class child ON child.oid = conrelid JOIN pg_namespace n ON n.oid = child.relnamespace
CROSS JOIN unnest(conkey, confkey) pair(own, theirs)
JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = pair.own
JOIN pg_attribute theirs ON theirs.attrelid = confrelid AND theirs.attnum = pair.theirs
WHERE contype = 'f' AND c.relnamespace = quote_ident(%s)::regnamespace AND c.relname = %s
  AND NOT (child.relispartition AND coalesce(to_json(k) ->> 'conparentid', '0') <> '0')
  AND current_setting('session_replication_role') <> 'replica'
"""
VIEW = "SELECT definition FROM pg_views WHERE schemaname = %s AND viewname = %s"
# Bit 3 of tgtype stands for DELETE, as does the event 4 of a rule. Before PostgreSQL 15, the
# trigger that a partition has from its parent is internal. A foreign key's also has a constraint.
DELETE_TRIGGERS = """
SELECT 1 FROM pg_class c WHERE relnamespace = quote_ident(%s)::regnamespace AND relname = %s AND (
  EXISTS (SELECT FROM pg_trigger
          WHERE tgrelid = c.oid AND (NOT tgisinternal OR tgconstraint = 0)
            AND tgenabled <> 'D' AND tgtype & 8 <> 0)
  OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '4'))
"""
CHANGES = """
SELECT current_setting('track_counts')::bool, coalesce(sum(n_tup_del), 0)::bigint,
  coalesce(sum(n_tup_upd), 0)::bigint
FROM pg_stat_xact_user_tables
"""
# A publication of deletes refuses them on a table that has nothing to tell its rows by.
_CAN_ONLY_TRUNCATE = """
SELECT has_table_privilege(given, 'TRUNCATE') AND (
  NOT has_table_privilege(given, 'DELETE') OR EXISTS (
    SELECT FROM pg_publication JOIN pg_publication_tables USING (pubname)
    JOIN pg_namespace n ON nspname = schemaname
    JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
    WHERE pubdelete AND c.oid = ANY (%s::text[]::regclass[]) AND relreplident <> 'f'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid
                      AND (indisreplident OR indisprimary AND relreplident = 'd'))))
FROM (SELECT %s::regclass) named(given)
"""
# An heir is a table in its own right if it has columns of its own, or if it lies in another schema
# and nothing routes the parent's rows to it. Any other is a partition in the old style.
_FAMILY = """
WITH RECURSIVE family(member, is_apart) AS (
  SELECT to_regclass(%s)::oid, false
  UNION
  SELECT c.oid, is_apart OR NOT c.relispartition AND (
    EXISTS (SELECT FROM pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attinhcount = 0)
    OR c.relnamespace <> p.relnamespace AND NOT p.relhasrules
       AND c.relnamespace::regnamespace::text !~ '^_timescaledb'
       AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = p.oid AND NOT tgisinternal))
  FROM family JOIN pg_inherits ON inhparent = member
  JOIN pg_class c ON c.oid = inhrelid JOIN pg_class p ON p.oid = inhparent
)
SELECT c.relname, n.nspname, bool_or(is_apart)
FROM family JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE member <> to_regclass(%s) GROUP BY 1, 2 ORDER BY 2, 1
"""
_HEIRS = """
SELECT c.relname, n.nspname, pg_table_is_visible(c.oid) FROM pg_inherits
JOIN pg_class c ON c.oid = inhrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE inhparent = to_regclass(%s) AND NOT c.relispartition ORDER BY 2, 1
"""
_ORIGINS = """
SELECT c.relname, n.nspname, a.attname, alias
FROM unnest(%s::oid[], %s::int[], %s::text[]) origin(relation, number, alias)
JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = relation AND a.attnum = number
"""
# Without the right to name a view's tables, a column is taken to have the same name in the view.
_DEPENDENCIES = """
SELECT DISTINCT c.relname, n.nspname, a.attname, a.attname
FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
JOIN pg_class c ON d.refclassid = 'pg_class'::regclass AND c.oid = d.refobjid
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.refobjsubid
WHERE r.ev_class = %s::regclass AND r.ev_type = '1' AND c.oid <> r.ev_class
"""
# A default depends on the sequence that it draws from, and an identity's sequence on its column.
_COUNTERS = """
SELECT a.attname, s.seqrelid::regclass::text, s.seqincrement FROM pg_attribute a
JOIN LATERAL (
  SELECT d.refobjid FROM pg_attrdef f
  JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid
  WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum AND d.refclassid = 'pg_class'::regclass
    AND pg_get_expr(f.adbin, f.adrelid) ~ '^[(]*nextval[(][^()]*[)]+(::[a-z ]+)?$'
  UNION
  SELECT d.objid FROM pg_depend d
  WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass
    AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum AND d.deptype = 'i'
) drawn(sequence) ON true
JOIN pg_sequence s ON s.seqrelid = drawn.sequence
WHERE a.attrelid = to_regclass(%s) AND a.attnum > 0
"""
# A sequence that has not been used yet tells its position only by giving a number.
_POSITION = """
SELECT coalesce(pg_sequence_last_value(s), nextval(s)), has_sequence_privilege(s, 'UPDATE')
FROM (SELECT %s::regclass) given(s)
"""


def family(database: Session, table: TableName) -> list[tuple[TableName, bool]]:
    """Each table below it, and whether that is a table in its own right."""
    rows = database.execute(_FAMILY, *[database.qualified(table)] * 2)
    return [(TableName(name, schema), is_apart) for name, schema, is_apart in rows]


def heirs(database: Session, table: TableName, among: Set[TableName]) -> list[TableName]:
    """Those of `among` that inherit from it, at any depth, and all that inherit from them."""
    found = []
    for name, schema, is_on_path in database.execute(_HEIRS, database.qualified(table)):
        heir = TableName(name, schema)
        if heir in among or (is_on_path and TableName(name) in among):
            found += [heir, *(below for below, _is_apart in family(database, heir))]
        else:
            found += heirs(database, heir, among)
    return found


class Relations(Session):
    delete_triggers_query, references_query, view_query = DELETE_TRIGGERS, REFERENCES, VIEW
    referrers_query = REFERRERS

    def base_tables(self, table: Table) -> BaseTables:
        if not table.is_view:
            same = {column.name: column.name for column in table.columns}
            return {name: same for name, is_apart in family(self, table.name) if not is_apart}
        rows = _origins(self, table)
        return tables_behind(self, [(TableName(*row[:2]), row[2], row[3]) for row in rows])

    def counters(self, table: TableName) -> list[Counter]:
        return [Counter(*row) for row in self.execute(_COUNTERS, self.qualified(table))]

    def advance(self, counter: Counter, value: int) -> None:
        [(last, may_set)] = self.execute(_POSITION, counter.sequence_sql)
        if (value - last) * counter.step <= 0:
            return
        if may_set:
            self.execute("SELECT setval(%s::regclass, %s)", counter.sequence_sql, value)
        else:
            query = "SELECT count(nextval(%s::regclass)) FROM generate_series(1, %s)"
            self.execute(query, counter.sequence_sql, limited_draws(counter, last, value))


def can_only_truncate(database: Session, table: Table) -> bool:
    if table.is_view:
        return False
    names = [database.qualified(name) for name in (table.name, *database.base_tables(table))]
    return bool(database.execute(_CAN_ONLY_TRUNCATE, names, names[0])[0][0])


def _origins(database: Session, view: Table) -> list[tuple[str, ...]]:
    name = database.qualified(view.name)
    read = database.execute(_DEPENDENCIES, name)
    schemas = list({row[1] for row in read})
    may_name = "SELECT bool_and(has_schema_privilege(s, 'USAGE')) FROM unnest(%s::text[]) s"
    if not database.execute(may_name, schemas)[0][0]:
        return read
    result = database.prepared(database.execute("SELECT pg_get_viewdef(%s::regclass)", name)[0][0])
    places = range(result.nfields)
    return database.execute(
        _ORIGINS,
        [result.ftable(index) for index in places],
        [result.ftablecol(index) for index in places],
        [column.name for column in view.columns],
    )
