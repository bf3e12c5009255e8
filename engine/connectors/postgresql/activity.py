"""What PostgreSQL shows of other sessions' open transactions, and of how rows are stamped."""

import math
from collections.abc import Sequence

from engine.connectors.base import OpenTransactions
from engine.connectors.sql.database import Database
from engine.connectors.sql.stamps import assigned_columns
from engine.schema import Column, Kind, Table

# The name that a session takes while it only reads, so that no watermark waits for it.
READER = "syncdeck reader"

# Rows that are replicated here belong to transactions of another server.
_STATE = """
SELECT pg_is_in_recovery() OR EXISTS (
         SELECT FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid
         WHERE d.datname = current_database()),
       ARRAY(SELECT transaction::text FROM pg_prepared_xacts WHERE database = current_database())
"""
# Every transaction holds a lock on its own id, which any user may see. Its start is hidden from a
# user who lacks pg_read_all_stats.
_OPEN = """
SELECT a.pid || ' ' || l.virtualxid, extract(epoch FROM clock_timestamp() - a.xact_start)::float8
FROM pg_locks l JOIN pg_stat_activity a USING (pid)
WHERE l.locktype = 'virtualxid' AND l.virtualxid = l.virtualtransaction
  AND a.datname = current_database() AND a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()
  AND a.application_name NOT IN (%s, 'pg_dump')
"""
# The bits are those of BEFORE UPDATE FOR EACH ROW.
_TRIGGERS = """
SELECT p.proname, p.prosrc, t.tgargs FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
WHERE t.tgrelid = to_regclass(%s) AND t.tgtype & 19 = 19 AND t.tgenabled <> 'D'
"""


class Activity(Database):
    def open_transactions(self, cursor: Column) -> OpenTransactions | None:  # noqa: ARG002
        # In this order, so that one that is prepared in between is seen in the second.
        running = self.execute(_OPEN, READER)
        is_replica, prepared = self.execute(_STATE)[0]
        # A prepared transaction no longer tells when it began.
        return None if is_replica else dict(running) | dict.fromkeys(prepared, math.inf)

    def stamped_columns(self, table: Table) -> set[str]:
        triggers = self.execute(_TRIGGERS, self.qualified(table.name))
        # That extension's function is written in C, and is told its column.
        named = {
            bytes(argument).rstrip(b"\0").decode(errors="replace")
            for function, _body, argument in triggers
            if function == "moddatetime"
        }
        return named | assigned_columns(table, [body for _function, body, _argument in triggers])

    def row_hash(self, columns: Sequence[Column]) -> str:
        # The text of a time or of bytes depends on the session's settings.
        forms = {
            Kind.DATE: "timestamp_hash({}::timestamp)",
            Kind.DATETIME: "timestamp_hash({})",
            Kind.INSTANT: "timestamp_hash({} AT TIME ZONE 'UTC')",
            Kind.BINARY: "encode({}, 'hex')",
        }
        parts = (forms.get(each.type.kind, "{}").format(self.quote(each.name)) for each in columns)
        return f"""hashtext(concat_ws('|', {", ".join(parts)}) COLLATE "C")"""
