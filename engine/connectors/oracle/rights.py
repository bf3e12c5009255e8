"""What an Oracle user may do, from the views of the privileges that its session has."""

from collections.abc import Sequence

from engine.catalog import cached
from engine.connectors.oracle.session import Session
from engine.connectors.sql.accounts import AccountRights
from engine.connectors.sql.database import STAGING_PREFIX
from engine.connectors.sql.rights import Need, Right
from engine.errors import unless_refused
from engine.schema import TableName

_SESSION = """
SELECT USER, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'),
  CASE SYS_CONTEXT('USERENV', 'DATABASE_ROLE') WHEN 'PHYSICAL STANDBY' THEN 1 ELSE 0 END
FROM dual
"""
_GRANTED = """
table_schema = {schema} AND table_name = {name}
  AND (grantee IN (USER, 'PUBLIC') OR grantee IN (SELECT role FROM session_roles))
"""
_ON_TABLE = f"""
SELECT privilege, NULL FROM all_tab_privs WHERE {_GRANTED}
UNION ALL SELECT privilege, column_name FROM all_col_privs WHERE {_GRANTED}
"""


class Rights(AccountRights, Session):
    account_query = _SESSION

    @cached
    def has_schema(self, schema: str) -> bool:
        return bool(
            self.execute(f"SELECT 1 FROM all_users WHERE username = {self.literal(schema)}")
        )

    def schema_statements(self, schema: str) -> list[str]:  # noqa: ARG002
        """A schema is a user, whose sign-in and quota are the administrator's to choose."""
        return []

    def staging_needs(self, schema: str) -> list[Need]:
        table = TableName(STAGING_PREFIX, schema)
        return [Need(right, table, is_new=True) for right in (Right.INSERT, Right.SELECT)]

    def lacking(self, needs: Sequence[Need]) -> list[Need]:
        return [need for need in needs if not self._holds(need)]

    def _holds(self, need: Need) -> bool:
        system = self._system_privileges(need.table.schema)
        if need.right in (Right.CREATE, Right.TEMPORARY):
            return bool({self._system_privilege(need), "CREATE ANY TABLE"} & system)
        if need.table.schema == self.account().name or self._system_privilege(need) in system:
            return True
        columns = {name for right, name in self._on_table(need.table) if right == need.right}
        return None in columns or (bool(need.columns) and set(need.columns) <= columns)

    def _system_privilege(self, need: Need) -> str:
        # The table of a replace's keys is an ordinary one, in the session's schema.
        schema = self.default_schema() if need.right is Right.TEMPORARY else need.table.schema
        if need.right in (Right.CREATE, Right.TEMPORARY):
            return "CREATE TABLE" if schema == self.account().name else "CREATE ANY TABLE"
        return f"{need.right} ANY TABLE"

    @cached
    def _system_privileges(self, schema: str) -> set[str]:
        found = self.execute("SELECT privilege FROM session_privs")
        # Since release 23, they can be given for one schema.
        with unless_refused():
            query = "SELECT privilege FROM session_schema_privs WHERE schema = "
            found += self.execute(query + self.literal(schema))
        return {privilege for (privilege,) in found}

    @cached
    def _on_table(self, table: TableName) -> list[tuple[str, ...]]:
        schema, name = self.literal(table.schema), self.literal(table.name)
        return self.execute(_ON_TABLE.format(schema=schema, name=name))

    def grant_statements(self, need: Need) -> list[str]:
        if need.is_new or need.right is Right.TEMPORARY:
            return [f"GRANT {self._system_privilege(need)} TO {self.grantee()}"]
        return super().grant_statements(need)
