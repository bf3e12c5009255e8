"""Snapshots that can be trusted, and what else the tables behind a query hide from it.

TRUNCATE and some forms of ALTER TABLE give a table new files, in which an older snapshot sees no
rows. Only the server knows which tables a query reads, and asking it takes the snapshot. So a
snapshot is checked, and if it is too old the next is taken with those tables locked.
"""

from collections.abc import Sequence

from engine.connectors.postgresql import activity
from engine.connectors.postgresql.session import LOCK_BRIEFLY
from engine.connectors.sql.database import Database
from engine.errors import SyncError
from engine.messages import gettext as _

_TRIES = 10
_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ"
# Joining another's scan in the middle would scramble the order of a table's rows.
_READING = f"SET LOCAL synchronize_seqscans = off; SET LOCAL application_name = '{activity.READER}'"
# The functions tell what is so now, and pg_class what was so in the snapshot.
_LOCKED = """
SELECT {} FROM pg_locks l CROSS JOIN pg_identify_object('pg_class'::regclass, l.relation, 0) now
LEFT JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.relation >= 16384
  AND now.type IN ('table', 'view') AND {}
"""
_REWRITTEN = _LOCKED.format(
    "now.identity",
    """now.type = 'table' AND (c.oid IS NULL OR quote_ident(c.relname) <> now.name
       OR c.relfilenode <> pg_relation_filenode(l.relation))""",
)
# PostgreSQL 10 cannot lock a view.
_LOCKABLE = _LOCKED.format(
    "DISTINCT now.identity",
    """has_table_privilege(l.relation, 'SELECT')
       AND (now.type = 'table' OR current_setting('server_version_num')::int >= 110000)
       AND has_schema_privilege(now.schema::regnamespace, 'USAGE')""",
)
_SECURED = _LOCKED.format("DISTINCT c.relname::text", "c.relrowsecurity") + "ORDER BY 1"


class Snapshots(Database):
    def begin_read(self, queries: Sequence[str] = ()) -> None:
        tables: list[str] = []
        for _try in range(_TRIES):
            self.execute(f"{_BEGIN}; {_READING}")
            if tables:
                self.execute(f"LOCK TABLE {', '.join(tables)} IN ACCESS SHARE MODE")
            _plan(self, queries)
            if not (rewritten := self.execute(_REWRITTEN)):
                return
            tables = sorted(name for (name,) in self.execute(_LOCKABLE))
            self.execute("ROLLBACK")
        raise _too_old(rewritten[0][0])

    def share_snapshot(self) -> str:
        return str(self.execute("SELECT pg_export_snapshot()")[0][0])

    def join_read(self, snapshot: str, queries: Sequence[str]) -> bool:
        self.execute(f"{_BEGIN}; SET TRANSACTION SNAPSHOT {self.literal(snapshot)}; {_READING}")
        [(patience,)] = self.execute("SHOW lock_timeout")
        # A TRUNCATE that waits for the first connection would keep this one waiting for ever.
        self.execute(LOCK_BRIEFLY)
        try:
            _plan(self, queries)
        except SyncError:
            return False
        self.execute(f"SET LOCAL lock_timeout = {self.literal(patience)}")
        return True

    def confirm_read(self) -> None:
        """For the tables that a function reads, which no plan names."""
        if rewritten := self.execute(_REWRITTEN):
            raise _too_old(rewritten[0][0])

    def filtered_tables(self, queries: Sequence[str]) -> list[str]:
        """It must be called in a transaction."""
        if not self.execute("SELECT 1 FROM pg_class WHERE relrowsecurity LIMIT 1"):
            return []
        _plan(self, queries)
        secured = [name for (name,) in self.execute(_SECURED)]
        # With this off, the server refuses just the queries that a policy would filter.
        self.savepoint()
        self.execute("SET LOCAL row_security = off")
        try:
            _plan(self, queries if secured else ())
            secured = []
        except SyncError as error:
            if error.transient:
                raise
        self.undo()
        self.release()
        return secured


def _plan(database: Database, queries: Sequence[str]) -> None:
    """Planning a query locks all that it would read, partitions included."""
    for query in queries:
        database.execute(f"EXPLAIN (COSTS OFF) {query}")


def _too_old(table: str) -> SyncError:
    message = _("{table} was rewritten just as it was to be read.", table=table)
    return SyncError(message, transient=True)
