"""Widening a PostgreSQL column."""

from engine.connectors.postgresql.session import Session
from engine.schema import Column, ColumnType, Table

# A domain is left out, since its constraints would go with it.
_OWN_COLLATION = """
SELECT (SELECT collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_collation c
        WHERE c.oid = attcollation AND attcollation <> typcollation)
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = %s::regclass AND attname = %s AND typtype <> 'd'
"""
_MAY_CREATE_SCHEMA = "SELECT has_database_privilege(current_database(), 'CREATE')"


class Alterations(Session):
    type_spellings = {
        "^character varying": "varchar",
        "^bit varying": "varbit",
        " without time zone$": "",
        r"^timestamp(.*) with time zone$": r"timestamptz\1",
    }

    def widening_statement(
        self,
        table: Table,
        column: Column,
        wider: ColumnType | None,
        *,
        to_unicode: bool,  # noqa: ARG002 - a database has one encoding
    ) -> str:
        found = self.execute(_OWN_COLLATION, self.qualified(table.name), column.name)
        # An enum's type may be that of other columns too.
        if not (wider and found) or wider.choices:
            return ""
        # Without it, the column would get its new type's default collation.
        collation = f" COLLATE {found[0][0]}" if found[0][0] else ""
        change = f"ALTER COLUMN {self.quote(column.name)} TYPE {self.type_name(wider)}{collation}"
        return self.alter_statement(table.name, change)

    def may_create_schema(self) -> bool:
        return bool(self.execute(_MAY_CREATE_SCHEMA)[0][0])
