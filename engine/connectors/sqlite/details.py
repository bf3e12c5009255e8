"""What SQLite says of a table's defaults, indexes and constraints. It has no comments."""

import re
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.sql.database import Database
from engine.connectors.sql.defaults import parse_default
from engine.connectors.sql.details import foreign_keys_of, indexes_of
from engine.schema import Default, Formula, Table, TableName

_DEFINITION = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?"
_DEFAULTS = "SELECT name, dflt_value FROM pragma_table_xinfo(?)"
_INDEXES = """
SELECT i.name, i.`unique`, NOT i.partial, c.name, c.`desc`, NULL
FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c WHERE c.key ORDER BY i.seq DESC, c.seqno
"""
# A key may spell its parent in any letter case, and leave out the columns of the primary key.
_FOREIGN_KEYS = """
SELECT f.id, m.name, '', f.on_delete, f.on_update, f.`from`, p.name
FROM pragma_foreign_key_list(?) f, sqlite_master m, pragma_table_info(m.name) p
WHERE m.type = 'table' AND m.name = f.`table` COLLATE NOCASE
  AND coalesce(p.name = f.`to` COLLATE NOCASE, p.pk = f.seq + 1)
ORDER BY f.id DESC, f.seq
"""
_FORMULAS = {
    r"current_timestamp|datetime(?:\('now'\))?": Formula.UTC_TIME,
    r"current_date|date(?:\('now'\))?": Formula.UTC_DATE,
    r"datetime\('now', ?'localtime'\)": Formula.LOCAL_TIME,
    r"date\('now', ?'localtime'\)": Formula.LOCAL_DATE,
}


class Details(Database):
    @cached
    def describe_in_detail(self, table: TableName) -> Table:
        known = self.describe(table)
        name = known.name.name
        defaults = dict(self.execute(_DEFAULTS, name))
        code = self.lexicon.sub(" ", "".join(sql for (sql,) in self.execute(_DEFINITION, name)))
        return replace(
            known,
            columns=tuple(
                replace(c, default=_default(defaults[c.name]), auto_increments=c.counts_itself)
                for c in known.columns
            ),
            indexes=indexes_of(self.execute(_INDEXES, name)),
            foreign_keys=foreign_keys_of(self.execute(_FOREIGN_KEYS, name)),
            checks=("CHECK",) if re.search(r"\bcheck\s*\(", code, re.I) else (),
        )


def _default(sql: str | None) -> Default | None:
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', sql or ""):
        return Default(quoted[0], quoted[1].replace('""', '"'))
    return parse_default(sql, _FORMULAS)
