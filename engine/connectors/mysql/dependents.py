"""What hangs on a MySQL table: a view's tables, triggers, and MariaDB's sequences."""

import re
from itertools import pairwise

from engine.connectors.mysql.session import Session
from engine.connectors.sql.views import tables_behind
from engine.connectors.sql.writable import BaseTables, Changes, Counter
from engine.errors import unless_refused
from engine.schema import Table, TableName
lazy from engine.connectors.mysql.hidden_children import has_hidden_children

REFERENCES = """
SELECT 1 FROM information_schema.referential_constraints
WHERE unique_constraint_schema = %s AND referenced_table_name = %s AND @@foreign_key_checks LIMIT 1
"""
REFERRERS = """
SELECT constraint_name, table_name, table_schema, column_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE referenced_table_schema = %s AND referenced_table_name = %s AND @@foreign_key_checks
"""
DELETE_TRIGGERS = """
SELECT 1 FROM information_schema.triggers
WHERE event_object_schema = %s AND event_object_table = %s AND event_manipulation = 'DELETE'
"""
VIEW = """
SELECT view_definition FROM information_schema.views WHERE table_schema = %s AND table_name = %s
"""
_DEFAULTS = """
SELECT column_name, column_default FROM information_schema.columns
WHERE table_schema = %s AND table_name = %s AND column_default LIKE 'nextval(%%'
"""
_OPENED = """
SHOW SESSION STATUS WHERE Variable_name IN ('Table_open_cache_hits', 'Table_open_cache_misses')
"""
_CHANGES = "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_delete', 'Handler_update')"


class Relations(Session):
    delete_triggers_query, references_query, view_query = DELETE_TRIGGERS, REFERENCES, VIEW
    referrers_query = REFERRERS

    def changes(self) -> Changes:
        counts = dict(self.execute(_CHANGES))
        return Changes(int(counts["Handler_delete"]), int(counts["Handler_update"]))

    def delete_reaches_others(self, table: TableName) -> bool:
        """A statement opens the tables of its triggers and children, even if it matches no row.

        Before version 9.6, MySQL does not open the children.
        """
        no_rows = f"FROM {self.qualified(table)} WHERE false"
        with unless_refused():
            if _opened(self, f"DELETE {no_rows}") > _opened(self, f"SELECT 1 {no_rows}"):
                return True
        return not self.is_mariadb and has_hidden_children(self, table)

    def base_tables(self, table: Table) -> BaseTables:
        if not table.is_view:
            return {}
        # It takes the rights to see the view's definition and to read its tables.
        with unless_refused():
            [(definition,)] = self.execute(VIEW, table.name.schema, table.name.name)
            with self.explained():
                fields = self.connection.describe(definition)
            origins = [
                (TableName(field.org_table, field.db.decode()), field.org_name, column.name)
                for field, column in zip(fields, table.columns, strict=True)
                if field.org_table and field.db
            ]
            return tables_behind(self, origins)
        return {}

    def counters(self, table: TableName) -> list[Counter]:
        """AUTO_INCREMENT moves past a given value by itself."""
        found = []
        defaults = self.execute(_DEFAULTS, table.schema, table.name) if self.is_mariadb else []
        for column, default in defaults:
            if drawn := re.fullmatch(r"nextval\((`.*`)\)", default):
                step = 1
                with unless_refused():
                    step = self.execute(f"SELECT increment FROM {drawn[1]}")[0][0] or step
                found.append(Counter(column, drawn[1], step))
        return found

    def advance(self, counter: Counter, value: int) -> None:
        self.execute(f"SELECT SETVAL({counter.sequence_sql}, {value:d})")


def _opened(database: Session, statement: str) -> int:
    # A first run may also open the data dictionary's tables.
    totals = []
    for _run in range(3):
        database.execute(statement)
        totals.append(sum(int(count) for _name, count in database.execute(_OPENED)))
    return min(after - before for before, after in pairwise(totals))
