"""What Oracle shows of other sessions' work, and of how a table's rows are stamped."""

from collections.abc import Sequence

from engine.connectors.base import OpenTransactions
from engine.connectors.oracle import catalog
from engine.connectors.sql.database import Database
from engine.connectors.sql.stamps import assigned_columns
from engine.schema import Column, Kind, Table

# SYSDATE is fixed when a statement starts, but it has a transaction only from its first write.
# The commands are INSERT, UPDATE, PL/SQL, CALL and MERGE.
STATEMENTS = """
SELECT inst_id || ' ' || sid || ' ' || sql_exec_id,
       CEIL((SYSDATE - sql_exec_start) * 86400) + 1
FROM gv$session
WHERE status = 'ACTIVE' AND type = 'USER' AND sql_exec_start IS NOT NULL
  AND command IN (2, 6, 47, 170, 189)
"""
TRIGGERS = """
SELECT trigger_body FROM all_triggers
WHERE table_owner = :owner AND table_name = :name AND status = 'ENABLED'
  AND triggering_event LIKE '%UPDATE%'
"""


class Activity(Database):
    def open_transactions(self, cursor: Column) -> OpenTransactions | None:  # noqa: ARG002
        # Statements first, so that one which ends in between is seen by its transaction.
        statements = self.visible_transactions(STATEMENTS)
        is_primary = self.execute(catalog.ROLE) == [("PRIMARY",)]
        transactions = self.visible_transactions(catalog.TRANSACTIONS) if is_primary else None
        return None if statements is None or transactions is None else statements | transactions

    def stamped_columns(self, table: Table) -> set[str]:
        triggers = self.execute(TRIGGERS, table.name.schema, table.name.name)
        return assigned_columns(table, [body or "" for (body,) in triggers])

    def row_hash(self, columns: Sequence[Column]) -> str:
        # The text of a time or of a fraction depends on the session's settings.
        forms = {
            Kind.DATETIME: "TO_CHAR(CAST({} AS TIMESTAMP(9)), 'YYYYMMDDHH24MISSFF9')",
            Kind.INSTANT: "TO_CHAR(SYS_EXTRACT_UTC({}), 'YYYYMMDDHH24MISSFF9')",
            Kind.DECIMAL: "TRANSLATE(TO_CHAR({}), ',', '.')",
            Kind.BINARY: "RAWTOHEX({})",
        }
        parts = (
            forms.get(each.type.kind, "TO_CHAR({})").format(self.quote(each.name))
            for each in columns
        )
        return f"""(ORA_HASH({" || '|' || ".join(parts)} || '|') - 2147483648)"""
