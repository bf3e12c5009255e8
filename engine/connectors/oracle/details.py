"""What Oracle's dictionary says of a table's comments, defaults, indexes and constraints."""

import re
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.oracle.session import Session
from engine.connectors.sql.defaults import parse_default
from engine.connectors.sql.details import foreign_keys_of, indexes_of
from engine.schema import Formula, Table, TableName

COMMENT = "SELECT comments FROM all_tab_comments WHERE owner = :owner AND table_name = :name"
COLUMNS = """
SELECT c.column_name, m.comments, c.data_default FROM all_tab_cols c
LEFT JOIN all_col_comments m
  ON m.owner = c.owner AND m.table_name = c.table_name AND m.column_name = c.column_name
WHERE c.owner = :owner AND c.table_name = :name
"""
# A descending index counts as one on an expression.
INDEXES = """
SELECT i.index_name, CASE i.uniqueness WHEN 'UNIQUE' THEN 1 ELSE 0 END,
       CASE WHEN i.index_type IN ('NORMAL', 'NORMAL/REV', 'BITMAP', 'IOT - TOP') THEN 1 ELSE 0 END,
       k.column_name, 0, 0
FROM all_indexes i
JOIN all_ind_columns k ON k.index_owner = i.owner AND k.index_name = i.index_name
WHERE i.table_owner = :owner AND i.table_name = :name ORDER BY i.index_name, k.column_position
"""
FOREIGN_KEYS = """
SELECT c.constraint_name, p.table_name, p.owner, c.delete_rule, NULL, k.column_name, p.column_name
FROM all_constraints c
JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
JOIN all_cons_columns p
  ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name AND p.position = k.position
WHERE c.owner = :owner AND c.table_name = :name AND c.constraint_type = 'R' AND c.status = 'ENABLED'
ORDER BY c.constraint_name, k.position
"""
CHECKS = """
SELECT constraint_name, search_condition FROM all_constraints
WHERE owner = :owner AND table_name = :name AND constraint_type = 'C' AND status = 'ENABLED'
"""
_FORMULAS = {
    "sysdate|systimestamp|current_date|current_timestamp|localtimestamp": Formula.LOCAL_TIME,
    r"sys_extract_utc\(systimestamp\)": Formula.UTC_TIME,
}
_NOT_NULL = re.compile(r'"[^"]+" IS NOT NULL')
_DRAW = re.compile(r'(?:"[^"]+"\.)+"?nextval"?\s*', re.I)


class Details(Session):
    @cached
    def describe_in_detail(self, table: TableName) -> Table:
        known = self.describe(table)
        place = known.name.schema, known.name.name
        facts = {row[0]: row[1:] for row in self.execute(COLUMNS, *place)}
        columns = []
        for column in known.columns:
            comment, sql = facts.get(column.name, ("", ""))
            counts = bool(_DRAW.fullmatch(sql or ""))
            default = None if counts or column.generated else parse_default(sql, _FORMULAS)
            if default and default.text and column.type.is_dated:
                # What such a text means depends on each session's settings.
                default = replace(default, text=None)
            default = None if default and default.text == "" else default
            columns.append(
                replace(column, comment=comment or "", default=default, auto_increments=counts)
            )
        checks = self.execute(CHECKS, *place)
        return replace(
            known,
            columns=tuple(columns),
            comment="".join(text or "" for (text,) in self.execute(COMMENT, *place)),
            indexes=indexes_of(self.execute(INDEXES, *place)),
            foreign_keys=foreign_keys_of(self.execute(FOREIGN_KEYS, *place)),
            checks=tuple(sorted(n for n, sql in checks if not _NOT_NULL.fullmatch(sql or ""))),
        )
