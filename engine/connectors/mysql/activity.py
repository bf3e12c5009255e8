"""What MySQL and MariaDB show of other sessions' open transactions, and of row stamps."""

import re
from collections.abc import Sequence

from engine.connectors.base import OpenTransactions
from engine.connectors.sql.database import Database
from engine.connectors.sql.stamps import assigned_columns
from engine.errors import unless_refused
from engine.schema import Column, Kind, Table

_REPLICATED = """
SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'wsrep_on') AND Value <> 'OFF'
  OR Variable_name = 'group_replication_group_name' AND Value <> ''
"""
_ON_UPDATE = """
SELECT column_name FROM information_schema.columns
WHERE table_schema = %s AND table_name = %s AND LOCATE('on update', LOWER(extra))
"""
_TRIGGERS = """
SELECT action_statement FROM information_schema.triggers
WHERE event_object_schema = %s AND event_object_table = %s
  AND event_manipulation = 'UPDATE' AND action_timing = 'BEFORE'
"""
_READS = re.compile(r"\s*(?:/\*.*?\*/\s*)*\(*\s*(?:select|show)\b", re.I | re.S)
_TRANSACTION = re.compile(r"^---TRANSACTION ([^,\n]+), ACTIVE (?:\(PREPARED\) )?(\d+) sec", re.M)


class Activity(Database):
    def open_transactions(self, cursor: Column) -> OpenTransactions | None:  # noqa: ARG002
        # It takes the PROCESS privilege.
        with unless_refused():
            return _listed(self)
        return None

    def stamped_columns(self, table: Table) -> set[str]:
        place = table.name.schema, table.name.name
        triggers = [body or "" for (body,) in self.execute(_TRIGGERS, *place)]
        declared = {name for (name,) in self.execute(_ON_UPDATE, *place)}
        return declared | assigned_columns(table, triggers)

    def row_hash(self, columns: Sequence[Column]) -> str:
        # The text of a TIMESTAMP depends on the session's zone, and two collations do not mix.
        forms = {Kind.INSTANT: "UNIX_TIMESTAMP({})", Kind.TEXT: "CAST({} AS BINARY)"}
        parts = (forms.get(each.type.kind, "{}").format(self.quote(each.name)) for each in columns)
        return f"(CAST(CRC32(CONCAT_WS('|', {', '.join(parts)})) AS SIGNED) - 2147483648)"


def _listed(database: Database) -> OpenTransactions | None:
    # Statements first: NOW() is fixed when one starts, before InnoDB has heard of it.
    sessions = database.execute("SHOW PROCESSLIST")
    # Not innodb_trx, which is a copy that stays stale for as long as anyone keeps reading it.
    status = "".join(row[2] for row in database.execute("SHOW ENGINE INNODB STATUS"))
    if not status:
        return None  # a server that only speaks MySQL's protocol, and has no InnoDB
    is_replica = any(row[1] == "system user" and row[4] != "Daemon" for row in sessions)
    if is_replica or "... truncated..." in status or database.execute(_REPLICATED):
        return None
    # Ages come in whole seconds, rounded down.
    found: OpenTransactions = {
        f"session {number} at {seconds}": seconds + 1
        for number, _user, _host, _database, _command, seconds, _state, sql, *_ in sessions
        if sql and not _READS.match(sql)
    }
    return found | {name: int(seconds) + 1 for name, seconds in _TRANSACTION.findall(status)}
