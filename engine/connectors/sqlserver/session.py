"""A session of SQL Server: its statements and transactions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import tzinfo
from functools import cached_property
from typing import Any, NamedTuple

from engine.connectors.sql.database import (
    BROWSE_SECONDS,
    ended_transaction,
)
from engine.connectors.sql.writable import LOCK_SECONDS
from engine.connectors.sqlserver import catalog, tsql
from engine.connectors.sqlserver.connection import Connection, LockError
from engine.errors import SyncError, rephrased
from engine.messages import gettext as _
from engine.report import log
from engine.schema import TableName
lazy from engine.connectors.sqlserver import link
lazy from engine.datax.javatime import zone_info

_NO_SNAPSHOT = 3952
_NOTICE_SEVERITY = 10
# Without row versions a read waits for every writer, and its own job may be one.
_READ_LOCK_SECONDS = 300


class Abilities(NamedTuple):
    snapshots: bool
    # Readers see the last committed rows, and wait for no writer.
    row_versions: bool
    json: bool


class Session(Connection):
    self_committing = r"(?:alter|create|drop)\s+(?:database|fulltext)|backup|dbcc\s+shrink"

    # A session has no zone here, so the load gives the job's to wall times; without one it is UTC.
    zone: tzinfo | None = None
    _takes_identities = ""
    _in_snapshot = _is_writing = False
    # The failure with which the server has ended a write's transaction by itself.
    _rolled_back_by: SyncError | None = None

    # Statements

    def statements(self, script: str) -> list[str]:
        return tsql.statements(script)

    def execute(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._run(sql, parameters)[0]

    def count_changes(self, sql: str) -> int:
        return self._run(sql, ())[1]

    @contextmanager
    def notices(self, tell: Callable[[str, str], None]) -> Iterator[None]:
        def relay(_state: int, severity: int, *parts: Any) -> None:
            if severity <= _NOTICE_SEVERITY:
                tell("NOTICE", parts[-1].decode(errors="replace"))

        connection = self.connection._conn
        connection.set_msghandler(relay)
        try:
            yield
        finally:
            connection.set_msghandler(None)

    def start(self, sql: str, parameters: tuple[object, ...] = ()) -> Any:
        """A cursor that has run the batch. The driver's errors are the caller's to explain."""
        cursor = self.connection.cursor()
        try:
            cursor.execute(sql, *([parameters] if parameters else []))
        except self.driver_errors as error:
            if not self._in_snapshot or _NO_SNAPSHOT not in dict(link.told(error)):
                raise
            self._leave_snapshot()
            return self.start(sql, parameters)
        return cursor

    def _run(self, sql: str, parameters: tuple[object, ...]) -> tuple[list[tuple[Any, ...]], int]:
        # A caller may pass over a refusal, and what it sent next would then commit by itself.
        if self._rolled_back_by:
            raise self._rolled_back_by
        try:
            return self._results(sql, parameters)
        except SyncError as error:
            if self._is_writing and not error.transient and not self._has_transaction():
                self._rolled_back_by = error
            raise

    def _has_transaction(self) -> bool:
        with suppress(SyncError):
            return self._results("SELECT @@TRANCOUNT", ())[0] != [(0,)]
        return False

    def _results(
        self, sql: str, parameters: tuple[object, ...]
    ) -> tuple[list[tuple[Any, ...]], int]:
        """The batch's last rows, or its count. A later statement may fail, so all are awaited."""
        with self.explained():
            cursor = self.start(sql, parameters)
            if not cursor.description:
                return [], max(cursor.rowcount, 0)
            rows = cursor.fetchall()
            while cursor.nextset() and cursor.description:
                rows = cursor.fetchall()
        return rows, 0

    @cached_property
    def abilities(self) -> Abilities:
        snapshots, versions, level = self.execute(catalog.VERSIONING)[0]
        return Abilities(snapshots == 1, snapshots == 1 or bool(versions), level >= 130)

    def use_zone(self, zone: str) -> None:
        self.zone = zone_info(zone)

    def identity(self, table: TableName) -> str:
        """The name of its identity column; empty if it has none."""
        return "".join(name for (name,) in self.execute(catalog.IDENTITY, self.qualified(table)))

    def allow_identities(self, table_sql: str) -> None:
        """Let that table's identity column be written, or none's. A session can allow only one."""
        if table_sql == self._takes_identities:
            return
        if self._takes_identities:
            self.execute(f"SET IDENTITY_INSERT {self._takes_identities} OFF")
        if table_sql:
            hint = _("Writing an identity column takes the right to ALTER its table.")
            with rephrased("{error} {hint}", hint=hint):
                self.execute(f"SET IDENTITY_INSERT {table_sql} ON")
        self._takes_identities = table_sql

    def echo(self, collation: str, text: str) -> str:
        """The text as a varchar of that collation holds it."""
        return str(
            self.execute(f"SELECT CAST(%s COLLATE {collation} AS varchar(8000))", text)[0][0]
        )

    # Transactions

    def begin_browsing(self) -> None:
        """SQL Server has no read-only transactions, so whatever happens is undone."""
        self._begin_reading()
        self.connection._conn.query_timeout = BROWSE_SECONDS

    def end_browsing(self) -> None:
        self.connection._conn.query_timeout, self._in_snapshot = 0, False
        self.execute("ROLLBACK; SET TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def begin_read(self, queries: Sequence[str] = ()) -> None:  # noqa: ARG002
        """A table that is rewritten under a snapshot fails the read, with a passing error."""
        self.execute(f"SET LOCK_TIMEOUT {_READ_LOCK_SECONDS * 1000}")
        self._begin_reading()

    def _begin_reading(self) -> None:
        self._in_snapshot = self.abilities.snapshots
        if self._in_snapshot:
            self.execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT")
        self.execute(f"BEGIN TRANSACTION {catalog.READER}")

    def _leave_snapshot(self) -> None:
        """A query, a view or a synonym may reach another database, which allows no snapshots."""
        self._in_snapshot = False
        self.roll_back()
        self.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        self.execute(f"BEGIN TRANSACTION {catalog.READER}")
        if not self.connection._conn.query_timeout:
            log(
                "WARN",
                _("The source reaches a database that allows no snapshots, so none is used."),
            )

    def begin_write(self) -> None:
        # With the first on, a refused row would end it all; with the second off, text would be cut.
        self.execute("SET XACT_ABORT OFF; SET ANSI_WARNINGS ON; SET IMPLICIT_TRANSACTIONS OFF")
        self.execute("BEGIN TRANSACTION")
        self._is_writing = True

    def commit(self) -> None:
        # If preSql began a transaction of its own, one COMMIT would only count down.
        self.execute("COMMIT; WHILE @@TRANCOUNT > 0 COMMIT")
        self._is_writing = False

    def roll_back(self) -> None:
        self._is_writing, self._rolled_back_by = False, None
        # Some errors have done so already.
        self.execute("IF @@TRANCOUNT > 0 ROLLBACK")

    def close(self) -> None:
        self._is_writing, self._rolled_back_by = False, None
        super().close()

    def execute_within(self, statement: str) -> None:
        super().execute_within(statement)
        # A CATCH block often rolls back, and whatever came next would then commit by itself.
        if self.execute("SELECT @@TRANCOUNT") == [(0,)]:
            raise ended_transaction()

    def savepoint(self) -> None:
        self.execute("SAVE TRANSACTION syncdeck")

    def undo(self) -> None:
        self.execute("ROLLBACK TRANSACTION syncdeck")

    def release(self) -> None:
        """T-SQL keeps its savepoints until the transaction ends."""

    def try_exclusive(self, statement: str) -> bool:
        self.execute(f"SET LOCK_TIMEOUT {LOCK_SECONDS * 1000:.0f}")
        try:
            self.execute(statement)
        except LockError:
            return False
        finally:
            self.execute("SET LOCK_TIMEOUT -1")
        return True

    def claim(self, name: str) -> bool:
        query = "DECLARE @r int; EXEC @r = sp_getapplock {}, 'Exclusive', 'Session', 0; SELECT @r"
        return bool(self.execute(query.format(tsql.literal(name)))[0][0] >= 0)
