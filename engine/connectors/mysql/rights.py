"""What a MySQL account may do. The server checks rights when it prepares a statement."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pymysql

from engine.catalog import cached
from engine.connectors.mysql.errors import code_and_text
from engine.connectors.mysql.grants import is_granted
from engine.connectors.mysql.session import Session
from engine.connectors.sql.database import STAGING_PREFIX
from engine.connectors.sql.rights import Need, Occasion, Right
from engine.messages import gettext as _
from engine.schema import Table, TableName

# To a database, a table, a column.
_DENIED = (1044, 1142, 1143)
_READ_ONLY = """
SHOW VARIABLES WHERE Value NOT IN ('OFF', '0')
  AND Variable_name IN ('read_only', 'super_read_only', 'tx_read_only', 'transaction_read_only')
"""
_OVERRIDES_READ_ONLY = re.compile(
    r"GRANT .*\b(?:ALL PRIVILEGES|SUPER|CONNECTION_ADMIN|READ_ONLY ADMIN)\b.* ON \*\.\* TO "
)
_SCHEMA = "SELECT 1 FROM information_schema.schemata WHERE schema_name = %s"


class Rights(Session):
    @cached
    def grantee(self) -> str:
        user, _at, host = self.execute("SELECT CURRENT_USER()")[0][0].rpartition("@")
        return f"{self.quote(user)}@{self.quote(host)}"

    @cached
    def _grants(self) -> list[str]:
        return [line for (line,) in self.execute("SHOW GRANTS")]

    @cached
    def _has(self, schema: str, *rights: str) -> bool:
        return all(is_granted(self, schema, right) for right in rights)

    @cached
    def read_only_reason(self) -> str:
        switches = {name for name, _value in self.execute(_READ_ONLY)}
        if switches == {"read_only"} and any(map(_OVERRIDES_READ_ONLY.match, self._grants())):
            return ""
        message = _("{address} is read-only for this account.", address=self.address)
        return message if switches else ""

    def default_schema(self) -> str:
        return self.settings["database"]

    @cached
    def has_schema(self, schema: str) -> bool:
        # A database is hidden from an account that has no right in it.
        is_closed = self._is_denied(Need(Right.CREATE, TableName(STAGING_PREFIX, schema)))
        return is_closed or bool(self.execute(_SCHEMA, schema))

    def schema_statements(self, schema: str) -> list[str]:
        return [f"CREATE DATABASE {self.quote(schema)} CHARACTER SET utf8mb4"]

    def update_needs(
        self,
        table: Table,
        written: tuple[str, ...],
        key: tuple[str, ...],  # noqa: ARG002 - the statement assigns and reads every column
    ) -> list[Need]:
        needs = [Need(right, table.name, written) for right in (Right.UPDATE, Right.SELECT)]
        # With these, the rows may go by LOAD DATA REPLACE.
        may_replace = self._has(table.name.schema, "DELETE", "TRIGGER") and self._takes_files()
        return _sometimes(needs) if may_replace else needs

    def emptying_needs(self, table: Table) -> list[Need]:
        needs = super().emptying_needs(table)
        may_swap = table.estimated_rows and self._has(table.name.schema, "DROP", "TRIGGER")
        return _sometimes(needs) if may_swap else needs

    def staging_needs(self, schema: str) -> list[Need]:
        # Whoever makes a table gets no right to it.
        table = TableName(STAGING_PREFIX, schema)
        return [Need(right, table, ("n",), is_new=True) for right in (Right.INSERT, Right.SELECT)]

    @cached
    def _takes_files(self) -> bool:
        return bool(self.execute("SELECT @@local_infile")[0][0])

    def lacking(self, needs: Sequence[Need]) -> list[Need]:
        return [need for need in needs if self._is_denied(need)]

    @cached
    def _is_denied(self, need: Need) -> bool:
        if need.right is Right.ALTER:
            return not self._may_alter(need.table)
        try:
            self.connection.describe(self._statement(need))
        except pymysql.Error as error:
            if (explained := self.explain(error)).transient:
                raise explained from None
            # Rights are checked first, so a table that is yet to be made fails in another way.
            return code_and_text(error)[0] in _DENIED
        return False

    def _statement(self, need: Need) -> str:
        table, names = self.qualified(need.table), list(map(self.quote, need.columns))
        return {
            Right.SELECT: f"SELECT {', '.join(names) or 1} FROM {table}",
            Right.INSERT: f"INSERT INTO {table} ({', '.join(names)}) "
            f"VALUES ({', '.join(['NULL'] * len(names))})",
            Right.UPDATE: f"UPDATE {table} SET {', '.join(f'{name} = NULL' for name in names)}",
            Right.DELETE: f"DELETE FROM {table}",
            Right.CREATE: f"CREATE TABLE {table} (n int)",
            Right.TEMPORARY: f"CREATE TEMPORARY TABLE {table} (n int)",
        }[need.right]

    def _may_alter(self, table: TableName) -> bool:
        """ALTER TABLE is prepared with no look at the rights."""
        name = re.escape(self.qualified(table))
        own = re.compile(rf"GRANT (?:.*, )?(?:ALTER|ALL PRIVILEGES)(?:, .*)? ON {name} TO ")
        return self._has(table.schema, "ALTER") or any(map(own.match, self._grants()))

    def grant_statements(self, need: Need) -> list[str]:
        if not (need.is_new or need.right is Right.TEMPORARY):
            return super().grant_statements(need)
        # No right can be given on a table that is not there.
        right = "CREATE TEMPORARY TABLES" if need.right is Right.TEMPORARY else need.right
        return [f"GRANT {right} ON {self.quote(need.table.schema)}.* TO {self.grantee()}"]


def _sometimes(needs: Sequence[Need]) -> list[Need]:
    return [replace(need, occasion=Occasion.SOMETIMES) for need in needs]
