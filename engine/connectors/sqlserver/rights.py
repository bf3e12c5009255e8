"""What a SQL Server user may do, by HAS_PERMS_BY_NAME, which heeds roles and DENY."""

from collections.abc import Sequence

from engine.catalog import cached
from engine.connectors.sql.accounts import AccountRights
from engine.connectors.sql.database import STAGING_PREFIX
from engine.connectors.sql.rights import Need, Right, failing
from engine.connectors.sqlserver.session import Session
from engine.schema import Table, TableName

_SESSION = """
SELECT USER_NAME(), COALESCE(SCHEMA_NAME(), 'dbo'),
  IIF(CAST(DATABASEPROPERTYEX(DB_NAME(), 'Updateability') AS sysname) = 'READ_ONLY', 1, 0)
"""


class Rights(AccountRights, Session):
    account_query = _SESSION

    @cached
    def has_schema(self, schema: str) -> bool:
        return self.execute(f"SELECT SCHEMA_ID({self.literal(schema)})")[0][0] is not None

    def insert_needs(self, table: Table, written: tuple[str, ...]) -> list[Need]:
        needs = super().insert_needs(table, written)
        # SET IDENTITY_INSERT takes it.
        if self.identity(table.name) in written:
            needs.append(Need(Right.ALTER, table.name))
        return needs

    def emptying_needs(self, table: Table) -> list[Need]:
        may_truncate = not (self.abilities.row_versions or table.is_view)
        if may_truncate and self.find_table(table.name) and self.may_alter(table):
            return []
        return super().emptying_needs(table)

    def staging_needs(self, schema: str) -> list[Need]:
        # A new table belongs to its schema's owner.
        table = TableName(STAGING_PREFIX, schema)
        return [Need(right, table, is_new=True) for right in (Right.INSERT, Right.SELECT)]

    def lacking(self, needs: Sequence[Need]) -> list[Need]:
        # Everyone may make a temporary table.
        asked = [need for need in needs if need.right is not Right.TEMPORARY]
        return failing(self, {need: self._holds(need) for need in asked})

    def _holds(self, need: Need) -> str:
        table = self.literal(self.qualified(need.table))
        schema = self.literal(self.quote(need.table.schema))
        if need.right is Right.CREATE:
            asked = ["QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE TABLE'"]
            asked.append(f"{schema}, 'SCHEMA', 'ALTER'")
        elif need.is_new:
            asked = [f"{schema}, 'SCHEMA', '{need.right}'"]
        elif need.columns and need.right is not Right.INSERT:
            names = (self.literal(self.quote(name)) for name in need.columns)
            asked = [f"{table}, 'OBJECT', '{need.right}', {name}, 'COLUMN'" for name in names]
        else:
            asked = [f"{table}, 'OBJECT', '{need.right}'"]
        return " AND ".join(f"HAS_PERMS_BY_NAME({each}) = 1" for each in asked)

    def grant_statements(self, need: Need) -> list[str]:
        on_schema = f"ON SCHEMA::{self.quote(need.table.schema)} TO {self.grantee()}"
        if need.right is Right.CREATE:
            return [f"GRANT CREATE TABLE TO {self.grantee()}", f"GRANT ALTER {on_schema}"]
        return (
            [f"GRANT {need.right} {on_schema}"] if need.is_new else super().grant_statements(need)
        )
