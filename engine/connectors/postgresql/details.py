"""What PostgreSQL says of a table's comments, defaults, indexes and constraints."""

import re
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.postgresql.session import Session
from engine.connectors.sql.defaults import parse_default
from engine.connectors.sql.details import foreign_keys_of, indexes_of
from engine.schema import Formula, Kind, Table, TableName

_COMMENT = "SELECT obj_description(%s::regclass, 'pg_class')"
# A column with no default of its own has that of its domain.
_COLUMNS = """
SELECT attname, col_description(attrelid, attnum),
       coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)), attidentity <> ''
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
"""
# The columns that an index only includes have no operator class.
_INDEXES = """
SELECT c.relname, i.indisunique,
       m.amname IN ('btree', 'hash') AND i.indpred IS NULL AND NOT i.indisexclusion
         AND i.indimmediate,
       a.attname, k.option & 1 = 1, NULL
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
CROSS JOIN unnest(i.indkey::int2[], i.indoption::int2[], i.indclass::oid[])
  WITH ORDINALITY k(number, option, class, place)
LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
WHERE i.indrelid = %s::regclass AND i.indisvalid AND k.class IS NOT NULL ORDER BY c.oid, k.place
"""
_ACTION = "CASE {} WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' END"
# A key to a partitioned table comes once more for each partition.
_FOREIGN_KEYS = f"""
SELECT f.oid, p.relname, n.nspname, {_ACTION.format("confdeltype")},
       {_ACTION.format("confupdtype")}, own.attname, other.attname
FROM pg_constraint f JOIN pg_class p ON p.oid = f.confrelid
JOIN pg_namespace n ON n.oid = p.relnamespace
CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY k(own, other, place)
JOIN pg_attribute own ON own.attrelid = f.conrelid AND own.attnum = k.own
JOIN pg_attribute other ON other.attrelid = f.confrelid AND other.attnum = k.other
WHERE f.conrelid = %s::regclass AND f.contype = 'f'
  AND NOT (p.relispartition AND coalesce(to_json(f) ->> 'conparentid', '0') <> '0')
ORDER BY f.oid, k.place
"""
_CHECKS = "SELECT conname FROM pg_constraint WHERE conrelid = %s::regclass AND contype = 'c'"
_NOW = "(?:now|current_timestamp|(?:transaction|statement|clock)_timestamp)"
_FORMULAS = {
    f"{_NOW}|localtimestamp": Formula.LOCAL_TIME,
    rf"timezone\('utc'::text, {_NOW}\)|{_NOW} at time zone 'utc'::text": Formula.UTC_TIME,
    "current_date": Formula.LOCAL_DATE,
    r"(?:\w+\.)?(?:gen_random_uuid|uuid_generate_v4|uuidv4)": Formula.NEW_UUID,
}
_DRAW = re.compile(r"nextval\('(?:[^']|'')*'::regclass\)")


class Details(Session):
    @cached
    def describe_in_detail(self, table: TableName) -> Table:
        known = self.describe(table)
        name = self.qualified(known.name)
        facts = {row[0]: row[1:] for row in self.execute(_COLUMNS, name)}
        columns = []
        for column in known.columns:
            comment, sql, is_identity = facts[column.name]
            counts = is_identity or bool(_DRAW.fullmatch(sql or ""))
            default = None if counts or column.generated else parse_default(sql, _FORMULAS)
            if default and default.text and column.type.kind is Kind.BINARY:
                default = replace(default, data=bytes.fromhex(default.text.removeprefix("\\x")))
            columns.append(
                replace(column, comment=comment or "", default=default, auto_increments=counts)
            )
        return replace(
            known,
            columns=tuple(columns),
            comment=self.execute(_COMMENT, name)[0][0] or "",
            indexes=indexes_of(self.execute(_INDEXES, name)),
            foreign_keys=foreign_keys_of(self.execute(_FOREIGN_KEYS, name)),
            checks=tuple(sorted(check for (check,) in self.execute(_CHECKS, name))),
        )
