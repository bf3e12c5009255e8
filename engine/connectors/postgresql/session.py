"""A connection to PostgreSQL, direct or through a pooler: its settings, and its locks.

A pooler in transaction mode lends a server's session for one transaction. There, each statement
runs in a transaction that makes the settings anew, and nothing is left behind for the next client.
"""

import os
import re
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from engine.connectors.base import Setting
from engine.connectors.postgresql import activity, errors
from engine.connectors.sql.database import CONNECT_SECONDS
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.connectors.sql.writable import LOCK_SECONDS
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.statements import (
    WITH_DOLLARS,
    commits,
    opening,
    split_list,
    starts_with,
)

LOCK_BRIEFLY = f"SET LOCAL lock_timeout = {LOCK_SECONDS * 1000:.0f}"
_TLS_FILES = {"tls_ca": "sslrootcert", "tls_cert": "sslcert", "tls_key": "sslkey"}
_OWN_AUTHORITIES = os.path.expanduser("~/.postgresql/root.crt")  # noqa: PTH111 - there may be no home
# The text forms that `Kind` promises, whatever the server's own defaults are.
_SETTINGS = (
    *("DateStyle = ISO", "IntervalStyle = postgres", "extra_float_digits = 3"),
    *("bytea_output = hex", "standard_conforming_strings = on"),
)
_SETS_SESSION = r"(?:re)?set\s+(?!local\b|transaction\b|constraints\b)|select\s+set_config\b"
# A pooler keeps the last two for each client, so they must be what this one asked for.
_RESET = """
RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; DISCARD TEMP;
SET client_encoding = 'UTF8'; SET application_name = 'syncdeck'
"""


class Session(DataxServer):
    label = "PostgreSQL"
    schemes = "postgresql|postgres"
    url_example = "jdbc:postgresql://host:5432/database"
    fields = server_fields(
        5432,
        Setting(
            "schema", gettext_noop("Default schema"), gettext_noop("Usually public."), advanced=True
        ),
        Setting(
            "options",
            gettext_noop("Session options"),
            gettext_noop("Such as -c work_mem=64MB."),
            advanced=True,
        ),
    )
    driver_errors = (psycopg.Error,)
    lexicon = WITH_DOLLARS
    self_committing = (
        r"vacuum|(?:create(?:\s+unique)?\s+index|drop\s+index|reindex\s+\w+)\s+concurrently"
    )

    def __init__(self, settings: Mapping[str, str]) -> None:
        super().__init__(settings)
        self._is_pooled = False
        # Behind a pooler: users' statements that set the session up, and who holds our claims.
        self._session_sql: list[str] = []
        self._claimant: Session | None = None

    # Connections

    @classmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        tls = options.get("sslmode") or ("verify-full" if options.get("ssl") == "true" else "")
        return {
            "tls": "prefer" if tls == "allow" else tls,
            "schema": options.get("currentschema", ""),
            "options": options.get("options", ""),
            **{name: options.get(option, "") for name, option in _TLS_FILES.items()},
        }

    def url_options(self) -> dict[str, str]:
        settings = self.settings
        return {
            "sslmode": "" if settings["tls"] == "prefer" else settings["tls"],
            "currentSchema": settings["schema"],
            "options": settings["options"],
            # DataX's driver would prepare statements in one session and run them in another.
            "prepareThreshold": "0" if self._is_pooled else "",
            **{option: settings[name] for name, option in _TLS_FILES.items()},
        }

    def open_connection(self) -> psycopg.Connection[Any]:
        settings = self.settings
        files = {option: settings[name] for name, option in _TLS_FILES.items() if settings[name]}
        if settings["tls"] == "verify-full" and (authorities := _system_authorities()):
            files.setdefault("sslrootcert", authorities)
        try:
            connection = psycopg.connect(
                psycopg.conninfo.make_conninfo(
                    host=settings["host"],
                    port=settings["port"],
                    dbname=settings["database"],
                    user=settings["username"],
                    password=settings["password"],
                    # A blank password must not borrow one from the account that runs Syncdeck.
                    passfile=f"{os.devnull}/none",
                    sslmode=settings["tls"],
                    gssencmode="disable",
                    options=settings["options"],
                    client_encoding="UTF8",
                    application_name="syncdeck",
                    connect_timeout=CONNECT_SECONDS,
                    keepalives_idle=60,
                    **files,
                ),
                autocommit=True,
                prepare_threshold=None,
            )
        except psycopg.OperationalError as error:
            raise errors.refusal(self, str(error)) from None
        # A pooler makes up the process id that it gives a client.
        [(process,)] = connection.execute("SELECT pg_backend_pid()")
        self._is_pooled = process != connection.info.backend_pid
        self._session_sql = []
        if not self._is_pooled:
            connection.execute("; ".join(self._own_settings("SESSION")))
        return connection

    def close(self) -> None:
        claimant, self._claimant = self._claimant, None
        if claimant:
            claimant.close()
        super().close()

    def explain(self, error: Exception) -> SyncError:
        return errors.explain(self, error)

    def interrupt(self) -> None:
        if self._connection is not None:
            with suppress(OSError, psycopg.Error):
                descriptor = os.dup(self._connection.fileno())
                with socket.socket(fileno=descriptor) as link:
                    link.shutdown(socket.SHUT_RDWR)

    def cancel(self) -> None:
        if self._connection is not None:
            with self.explained():
                self._connection.cancel_safe(timeout=CONNECT_SECONDS)

    def test(self) -> str:
        return f"PostgreSQL {self.execute('SHOW server_version')[0][0].split()[0]}"

    def use_zone(self, zone: str) -> None:
        # A bare offset would be read the POSIX way, with its sign turned round.
        interval = "INTERVAL {} HOUR TO MINUTE" if zone[0] in "+-" else "{}"
        self.execute("SET TIME ZONE " + interval.format(self.literal(zone)))

    def fold(self, name: str) -> str:
        return re.sub("[A-Z]+", lambda letters: letters[0].lower(), name)

    # Statements

    @property
    def is_pooled(self) -> bool:
        return self.connection is not None and self._is_pooled

    def execute(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._statement(sql) as statement:
            return super().execute(statement, *parameters)

    def count_changes(self, sql: str) -> int:
        with self._statement(sql) as statement:
            return super().count_changes(statement)

    @contextmanager
    def notices(self, tell: Callable[[str, str], None]) -> Iterator[None]:
        def relay(notice: psycopg.errors.Diagnostic) -> None:
            tell(notice.severity_nonlocalized or "", notice.message_primary or "")

        connection = self.connection
        connection.add_notice_handler(relay)
        try:
            yield
        finally:
            connection.remove_notice_handler(relay)

    def set_session(self, statement: str) -> None:
        if self.is_pooled:
            # The transaction that is rolled back only shows whether the statement works.
            self._session_sql.append(statement)
            self.execute("BEGIN")
            self._roll_back()
        else:
            self.execute(statement)

    @contextmanager
    def configured(self) -> Iterator[None]:
        """A scope in which the server's session is one and the same, and has our settings."""
        if not self.is_pooled or not self._is_idle:
            yield
            return
        try:
            self.execute("BEGIN")
            yield
        except BaseException:
            self._roll_back()
            raise
        self.commit()

    @property
    def _is_idle(self) -> bool:
        return bool(self.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE)

    @contextmanager
    def _statement(self, sql: str) -> Iterator[str]:
        if not self.is_pooled:
            yield sql
        elif commits(sql):
            # In one message, before the pooler can take the session back.
            yield f"{sql}\n;{_RESET}" if self._session_sql else sql
        elif starts_with(r"(?:begin|start)\b", sql):
            yield "\n;".join([sql, *self._own_settings("LOCAL"), *self._session_sql])
        elif self.commits_by_itself(sql):
            if self.settings["schema"] and "." not in sql:
                message = _(
                    "Behind a pooler, {statement} does not get the default schema; name it there.",
                    statement=opening(sql),
                )
                raise SyncError(message)
            yield sql
        else:
            with self.configured():
                yield sql
                if starts_with(_SETS_SESSION, sql):
                    self._session_sql.append(sql)

    def _own_settings(self, scope: str) -> list[str]:
        # Not through set_config, which as a query would take the transaction's snapshot.
        parts = split_list(self.settings["schema"])
        path = ", ".join(part if part[0] == '"' else self.quote(self.fold(part)) for part in parts)
        settings = [*_SETTINGS, *([f"search_path = {path}"] if path else [])]
        return [f"SET {scope} {setting}" for setting in settings]

    def _roll_back(self) -> None:
        try:
            super().execute("ROLLBACK")
        except SyncError:
            self.close()  # it is lost, or in the middle of a result

    def prepared(self, query: str) -> psycopg.pq.abc.PGresult:
        """The server's description of the query's result."""
        with self.configured(), self.explained():
            pgconn = self.connection.pgconn
            result: psycopg.pq.abc.PGresult = pgconn.prepare(b"", query.encode())
            if result.status != psycopg.pq.ExecStatus.FATAL_ERROR:
                result = pgconn.describe_prepared(b"")
            if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
        return result

    # Locks

    def try_exclusive(self, statement: str) -> bool:
        self.execute(f"BEGIN; {LOCK_BRIEFLY}")
        try:
            self.execute(statement)
        except SyncError as error:
            self._roll_back()
            if isinstance(error, errors.LockError):
                return False
            raise
        self.commit()
        return True

    def claim(self, name: str) -> bool:
        if not self.is_pooled:
            return bool(self.execute("SELECT pg_try_advisory_lock(hashtext(%s))", name)[0][0])
        if self._claimant is None:
            self._claimant = self.new_connection()
            self._claimant.execute(
                f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL application_name = "
                f"'{activity.READER}'; SET LOCAL idle_in_transaction_session_timeout = 0"
            )
        # A query with parameters would keep its snapshot until the next, and hold vacuum back.
        query = f"SELECT pg_try_advisory_xact_lock(hashtext({self.literal(name)}))"
        return bool(self._claimant.execute(query)[0][0])


def _system_authorities() -> str | None:
    """Their file, unless libpq has one of its own. Its "system" is that of the wheel's builder."""
    has_own = "PGSSLROOTCERT" in os.environ or os.access(_OWN_AUTHORITIES, os.F_OK)
    return None if has_own else ssl.get_default_verify_paths().cafile
