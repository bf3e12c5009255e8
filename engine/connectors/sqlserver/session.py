"""A connection to SQL Server: how it is opened, and its statements and transactions."""

import re
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from engine.connectors import needs_extra
from engine.connectors.base import Setting
from engine.connectors.sql.database import (
    BROWSE_SECONDS,
    KeyClashError,
    OrphanError,
    RowError,
    ended_transaction,
)
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.connectors.sql.writable import LOCK_SECONDS
from engine.connectors.sqlserver import catalog, tsql, urls
from engine.errors import SyncError, rephrased
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.schema import TableName
lazy from engine.connectors.sqlserver import link
lazy from engine.datax.javatime import zone_info

# NULL, constraints, a view's check, duplicate keys, an index entry too long, overflow, cut text.
_ROW_ERRORS = {515, 547, 550, 2601, 2627, 1946, 220, 232, 242, 8115, 2628, 8152}
_DUPLICATE_KEY = {2601, 2627}
_LOCK_TIMEOUT = 1222
# Deadlock, update conflict, a schema change under a snapshot, a full log, failover, throttling.
_PASSING_ERRORS = {1205, 3960, 3961, 9002, 976, 983, 6005, 10928, 10929, 40197, 40501, 40613}
_WRONG_PASSWORD = 18456
_NO_DATABASE = {911, 4060, 4063}
_NOTICE_SEVERITY, _FATAL_SEVERITY = 10, 20
_LOST = "is dead|Unexpected EOF|server failed|Not connected|is closed"
# Without row versions a read waits for every writer, and its own job may be one.
_READ_LOCK_SECONDS = 300


class LockError(SyncError):
    """A lock was not granted in time."""


class Abilities(NamedTuple):
    snapshots: bool
    # Readers see the last committed rows, and wait for no writer.
    row_versions: bool
    json: bool


def _fields() -> tuple[Setting, ...]:
    instance = gettext_noop("Such as SQLEXPRESS. Its port is then asked of the SQL Server Browser.")
    intents = (
        ("", gettext_noop("The primary")),
        ("ReadOnly", gettext_noop("A readable secondary")),
    )
    fields = server_fields(
        1433,
        Setting("instance", gettext_noop("Named instance"), instance, guards_secrets=True),
        Setting("intent", gettext_noop("Replica"), choices=intents, advanced=True),
    )
    # SQL Server takes no client certificates.
    return tuple(field for field in fields if field.name not in ("tls_cert", "tls_key"))


class Session(DataxServer):
    label = "SQL Server"
    schemes = "sqlserver|mssql"
    url_example = "jdbc:sqlserver://host:1433;DatabaseName=database"
    fields = _fields()
    self_committing = r"(?:alter|create|drop)\s+(?:database|fulltext)|backup|dbcc\s+shrink"

    # A session has no zone here, so the load gives the job's to wall times; without one it is UTC.
    zone: tzinfo | None = None
    _takes_identities = ""
    _socket: socket.socket | None = None

    # Addresses

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        return urls.parse(url) or super().parse_url(url)

    @classmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        return urls.settings_of(options)

    def url_options(self) -> dict[str, str]:
        return urls.properties_of(self.settings)

    @property
    def authority(self) -> str:
        host, instance = self.settings["host"], self.settings["instance"]
        return f"{host}\\{instance}" if instance else super().authority

    @property
    def jdbc_url(self) -> str:
        options = self.url_options()
        properties = "".join(f";{name}={urls.escaped(value)}" for name, value in options.items())
        return f"jdbc:sqlserver://{'' if 'serverName' in options else self.authority}{properties}"

    def validate(self) -> None:
        if re.search(r"[\\,]", self.settings["host"]):
            message = _(
                "The host must be one name alone; the instance and the port have own fields."
            )
            raise SyncError(message, setting="host")
        super().validate()
        if not re.fullmatch(r"[\w$#]*", self.settings["instance"]):
            raise SyncError(_("The instance must be its name alone."), setting="instance")
        if not self.settings["tls_ca"].isprintable():
            raise SyncError(_("The CA certificate must be the path of a file."), setting="tls_ca")

    # Connecting

    def open_connection(self) -> Any:
        with needs_extra("sqlserver"):
            self.driver_errors = link.ERRORS
        tls, authority = self.settings["tls"], self.settings["tls_ca"]
        if tls.startswith("verify") and authority and not Path(authority).is_file():
            raise SyncError(
                _("The CA certificate {path} does not exist.", path=authority), setting="tls_ca"
            )
        # The driver cannot merely prefer TLS: it insists, or else it encrypts only the sign-in.
        for mode in ("require", "sign-in") if tls == "prefer" else (tls,):
            try:
                connection, self._socket = link.connect(self.settings, mode)
            except link.ERRORS as error:
                refusal = self._refusal(link.told(error), link.complaint(error), mode)
                if refusal.setting != "tls":
                    break
            else:
                return connection
        raise refusal

    def _refusal(self, told: list[tuple[int, str]], complaint: str, tls: str) -> SyncError:
        numbers = {number for number, _text in told}
        if numbers & _NO_DATABASE:
            return self.unknown_database()
        if _WRONG_PASSWORD in numbers:
            return self.refused_password()
        if told:
            message = _("SQL Server refused the user: {detail}.", detail=told[0][1])
            return SyncError(message, setting="username", transient=bool(numbers & _PASSING_ERRORS))
        if self.settings["instance"] and "Net-Lib" not in complaint and "unavailable" in complaint:
            message = _(
                "No SQL Server Browser told the port of {address}; check the instance's name, "
                "or give its port instead.",
                address=self.authority,
            )
            return SyncError(message, setting="instance", transient=True)
        # That is all that the driver says of a handshake that fails, for whatever reason.
        if (
            re.fullmatch(r"(Unexpected EOF.*)?[\w ]+ connection failed.*", complaint)
            and tls != "disable"
        ):
            message = (
                _(
                    "TLS with SQL Server at {address} failed; "
                    "see that its certificate passes the check.",
                    address=self.authority,
                )
                if "verify" in tls
                else _(
                    "TLS with SQL Server at {address} failed; see that it speaks TLS 1.2.",
                    address=self.authority,
                )
            )
            return SyncError(message, setting="tls")
        return self.unreachable(complaint)

    def explain(self, error: Exception) -> SyncError:
        told = link.told(error)
        complaint = "" if told else link.complaint(error)
        if "timed out" in complaint:
            return SyncError(
                _("SQL Server gave no answer within {seconds} seconds.", seconds=BROWSE_SECONDS)
            )
        if re.search(_LOST, complaint) or (getattr(error, "severity", 0) or 0) >= _FATAL_SEVERITY:
            return self.lost_connection()
        if not told:
            return SyncError(
                _("The driver of SQL Server says: {detail}.", detail=complaint.rstrip("."))
            )
        number, text = told[0]
        if number in _ROW_ERRORS:
            column = re.search("column ['\"](.+?)['\"]", text)
            # The name of the constraint's kind is the same in every language.
            if number in _DUPLICATE_KEY:
                return KeyClashError(f"{text}.")
            kind = OrphanError if "FOREIGN KEY" in text.upper() else RowError
            return kind(f"{text}.", column[1] if column else "")
        message = _("SQL Server at {address} says: {detail}.", address=self.address, detail=text)
        if number == _LOCK_TIMEOUT:
            message += " " + _(
                "A read waits for writers unless the database allows snapshot isolation."
            )
            return LockError(message, transient=True)
        return SyncError(message, transient=number in _PASSING_ERRORS)

    def interrupt(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        super().close()
        if self._socket:
            self._socket.close()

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

    def _run(self, sql: str, parameters: tuple[object, ...]) -> tuple[list[tuple[Any, ...]], int]:
        """The batch's last rows, or its count. A later statement may fail, so all are awaited."""
        with self.explained():
            cursor = self.connection.cursor()
            cursor.execute(sql, *([parameters] if parameters else []))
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
            with rephrased(
                "{error} " + _("Writing an identity column takes the right to ALTER its table.")
            ):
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
        self.connection._conn.query_timeout = 0
        self.execute("ROLLBACK; SET TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def begin_read(self, queries: Sequence[str] = ()) -> None:  # noqa: ARG002
        """A table that is rewritten under a snapshot fails the read, with a passing error."""
        self.execute(f"SET LOCK_TIMEOUT {_READ_LOCK_SECONDS * 1000}")
        self._begin_reading()

    def _begin_reading(self) -> None:
        if self.abilities.snapshots:
            self.execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT")
        self.execute(f"BEGIN TRANSACTION {catalog.READER}")

    def begin_write(self) -> None:
        # With the first on, a refused row would end it all; with the second off, text would be cut.
        self.execute("SET XACT_ABORT OFF; SET ANSI_WARNINGS ON; SET IMPLICIT_TRANSACTIONS OFF")
        self.execute("BEGIN TRANSACTION")

    def commit(self) -> None:
        # If preSql began a transaction of its own, one COMMIT would only count down.
        self.execute("COMMIT; WHILE @@TRANCOUNT > 0 COMMIT")

    def roll_back(self) -> None:
        # Some errors have done so already.
        self.execute("IF @@TRANCOUNT > 0 ROLLBACK")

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
