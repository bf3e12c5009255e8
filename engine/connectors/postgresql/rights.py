"""What a PostgreSQL role may do, by the server's privilege functions."""

from collections.abc import Sequence
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.postgresql.session import Session
from engine.connectors.sql.accounts import AccountRights
from engine.connectors.sql.rights import Need, Occasion, Right, failing
from engine.schema import Table, TableName

_SESSION = """
SELECT current_user, coalesce(current_schema(), ''), current_setting('transaction_read_only')::bool
"""
# COPY will not do for these, so their rows go through a temporary table.
_TAKES_NO_COPY = """
SELECT 1 FROM pg_class
WHERE oid = to_regclass(%s) AND (relkind = 'v' OR relhasrules OR row_security_active(oid))
"""
# An identity column draws from its sequence with no right to it.
_DEFAULT_SEQUENCES = """
SELECT DISTINCT s.relname, n.nspname FROM pg_attrdef f
JOIN pg_attribute a ON a.attrelid = f.adrelid AND a.attnum = f.adnum
JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid
JOIN pg_class s ON d.refclassid = 'pg_class'::regclass AND s.oid = d.refobjid AND s.relkind = 'S'
JOIN pg_namespace n ON n.oid = s.relnamespace
WHERE f.adrelid = to_regclass(%s) AND a.attname <> ALL (%s::name[])
  AND pg_get_expr(f.adbin, f.adrelid) LIKE '%%nextval(%%'
"""
_HAS_NO_PAGES = """
SELECT 1 FROM pg_class
WHERE oid = %s::regclass AND relkind = 'r' AND NOT relhassubclass AND pg_relation_size(oid) = 0
"""


class Rights(AccountRights, Session):
    account_query = _SESSION

    def default_schema(self) -> str:
        if schema := super().default_schema():
            return schema
        [(path,)] = self.execute("SHOW search_path")
        # The server passes over the schemas that are missing, or closed to the role.
        named = (self.parse_name(each.strip()) for each in path.split(",") if "$user" not in each)
        return next((each.name for each in named if each), "public")

    @cached
    def has_schema(self, schema: str) -> bool:
        return bool(self.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", schema))

    def is_empty(self, table: TableName) -> bool:
        return bool(self.execute(_HAS_NO_PAGES, self.qualified(table))) or super().is_empty(table)

    def insert_needs(self, table: Table, written: tuple[str, ...]) -> list[Need]:
        name, needs = self.qualified(table.name), super().insert_needs(table, written)
        if self._takes_no_copy(table.name):
            needs.append(Need(Right.TEMPORARY, table.name))
        if any(each.has_default and each.name not in written for each in table.columns):
            sequences = self.execute(_DEFAULT_SEQUENCES, name, list(written))
            needs += [Need(Right.USAGE, TableName(*row)) for row in sequences]
        return needs

    def update_needs(
        self, table: Table, written: tuple[str, ...], key: tuple[str, ...]
    ) -> list[Need]:
        # Reading EXCLUDED counts as reading the table. An upsert copies until its first conflict.
        needs = [
            *super().update_needs(table, written, key),
            Need(Right.SELECT, table.name, written),
        ]
        if not self._takes_no_copy(table.name):
            needs = [replace(need, occasion=Occasion.WITH_OLD_ROWS) for need in needs]
        return [*needs, Need(Right.TEMPORARY, table.name)]

    def emptying_needs(self, table: Table) -> list[Need]:
        query = "SELECT has_table_privilege(to_regclass(%s), 'TRUNCATE')"
        may_truncate = self.execute(query, self.qualified(table.name))[0][0]
        if may_truncate and not (self._takes_no_copy(table.name) or self.own_rows(table.name)):
            return []
        return super().emptying_needs(table)

    @cached
    def _takes_no_copy(self, table: TableName) -> bool:
        return bool(self.execute(_TAKES_NO_COPY, self.qualified(table)))

    def lacking(self, needs: Sequence[Need]) -> list[Need]:
        return failing(self, {need: self._holds(need) for need in needs})

    def _holds(self, need: Need) -> str:
        table, schema = map(self.literal, (self.qualified(need.table), need.table.schema))
        match need.right:
            case Right.TEMPORARY:
                return "has_database_privilege(current_database(), 'TEMPORARY')"
            case Right.CREATE:
                rights = ("USAGE", "CREATE")
                return " AND ".join(f"has_schema_privilege({schema}, '{r}')" for r in rights)
            case _ if need.is_new:
                return "true"  # it will be the owner
            case Right.ALTER:
                owner = f"SELECT relowner FROM pg_class WHERE oid = {table}::regclass"
                return f"pg_has_role(({owner}), 'USAGE')"
            case Right.USAGE:
                sequence = (
                    "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                    f"WHERE nspname = {schema} AND relname = {self.literal(need.table.name)}"
                )
                return f"has_sequence_privilege(({sequence}), 'USAGE, UPDATE')"
        names = map(self.literal, need.columns)
        each = (f"has_column_privilege({table}, {name}, '{need.right}')" for name in names)
        return " AND ".join(each) or f"has_table_privilege({table}, '{need.right}')"

    def grant_statements(self, need: Need) -> list[str]:
        [(database,)] = self.execute("SELECT current_database()")
        what = {
            Right.TEMPORARY: f"TEMPORARY ON DATABASE {self.quote(database)}",
            Right.CREATE: f"USAGE, CREATE ON SCHEMA {self.quote(need.table.schema)}",
            Right.USAGE: f"USAGE ON SEQUENCE {self.qualified(need.table)}",
        }.get(need.right)
        return [f"GRANT {what} TO {self.grantee()}"] if what else super().grant_statements(need)

    def closed_schema_statements(self, schema: str) -> list[str]:
        query = "SELECT 1 FROM pg_namespace WHERE nspname = %s "
        query += "AND NOT has_schema_privilege(oid, 'USAGE')"
        grant = f"GRANT USAGE ON SCHEMA {self.quote(schema)} TO {self.grantee()}"
        return [grant] if self.execute(query, schema) else []
