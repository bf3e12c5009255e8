"""A connection to MySQL or MariaDB: how it is opened, and its transactions and locks."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pymysql

from engine.connectors.base import Setting
from engine.connectors.mysql import errors
from engine.connectors.mysql.authentication import sign_in
from engine.connectors.mysql.link import Link
from engine.connectors.sql.database import CommitError, ended_transaction
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.connectors.sql.writable import LOCK_SECONDS
from engine.errors import SyncError, unless_refused
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.statements import WITH_BACKSLASHES, starts_with

_SSL_MODES = {
    "disable": "DISABLED",
    "prefer": "PREFERRED",
    "require": "REQUIRED",
    "verify-ca": "VERIFY_CA",
    "verify-full": "VERIFY_IDENTITY",
}
_TLS_FILES = {"tls_ca": "sslCa", "tls_cert": "sslCert", "tls_key": "sslKey"}
# A slow target or a rate limit leaves the server waiting to send, and a DataX run leaves it idle.
_SESSION = (
    "SET net_write_timeout = 86400, net_read_timeout = 3600, wait_timeout = 2147483, "
    "sql_select_limit = 18446744073709551615, sql_safe_updates = 0"
)
# Statements whose first words do not tell what they run.
_OPAQUE = r"(?:call|execute|begin|if|case|loop|while|repeat|for)\b|/\*!"
# The server counts a statement before it runs it, so also one whose error a handler swallows.
_COUNTS = """
SHOW SESSION STATUS WHERE Variable_name IN (
  'Com_rollback', 'Com_commit', 'Com_begin', 'Com_truncate', 'Com_alter_table', 'Com_rename_table',
  'Com_create_index', 'Com_drop_index', 'Com_lock_tables', 'Com_analyze', 'Com_optimize',
  'Com_create_view', 'Com_drop_view'{})
"""
# MySQL counts temporary tables among these, which commit nothing.
_MARIADB_COUNTS = ", 'Com_create_table', 'Com_drop_table'"
_AWAITS_LOCK = """
SELECT 1 FROM information_schema.processlist WHERE id = %s AND state LIKE '%%metadata lock'
"""


class Session(DataxServer):
    label = "MySQL"
    schemes = "mysql|mariadb"
    url_example = "jdbc:mysql://host:3306/database"
    fields = server_fields(
        3306,
        Setting(
            "options",
            gettext_noop("Session options"),
            gettext_noop("Such as time_zone='+08:00'."),
            advanced=True,
        ),
    )
    driver_errors = (pymysql.Error,)
    quote_mark = "`"
    self_committing = (
        r"(?:create(?:\s+or\s+replace)?+|drop)\s++(?!temporary)"
        r"|(?:alter|rename|truncate|analyze|optimize|repair|check|flush|(?:un)?lock|grant|revoke)\b"
    )
    lexicon = WITH_BACKSLASHES

    # The name of the open transaction, if it is one of XA.
    _xid = ""

    # Connections

    @classmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        named = {name.lower(): mode for mode, name in _SSL_MODES.items()}
        flags = {name for name, value in options.items() if value.lower() == "true"}
        mode = options.get("sslmode") or options.get("ssl-mode") or options.get("ssl_mode", "")
        if mode:
            tls = named.get(mode.lower(), mode)
        elif options.get("usessl", "").lower() == "false":
            tls = "disable"
        elif "verifyservercertificate" in flags:
            tls = "verify-ca"
        else:
            tls = "require" if "requiressl" in flags else ""
        files = {name: options.get(option.lower(), "") for name, option in _TLS_FILES.items()}
        return {"tls": tls, "options": options.get("sessionvariables", ""), **files}

    def url_options(self) -> dict[str, str]:
        tls = self.settings["tls"]
        options = {"useUnicode": "true", "characterEncoding": "UTF-8", "useSSL": "false"}
        if tls != "disable":
            # DataX ships Connector/J 5.1, which predates sslMode and would try TLS 1.1.
            options |= {
                "useSSL": "true",
                "requireSSL": "" if tls == "prefer" else "true",
                "verifyServerCertificate": str(tls.startswith("verify")).lower(),
                "enabledTLSProtocols": "TLSv1.2",
                "sslMode": _SSL_MODES.get(tls, "") if tls.startswith("verify") else "",
                **{option: self.settings[name] for name, option in _TLS_FILES.items()},
            }
        return {**options, "sessionVariables": self.settings["options"]}

    def open_connection(self) -> Link:
        for place in self.hosts:
            try:
                link = sign_in(self, *place)
                break
            except SyncError as error:
                if place == self.hosts[-1] or not error.transient:
                    raise
        self._xid = ""
        link.wait_without_limit()
        link.query(", ".join(filter(None, [_SESSION, self.settings["options"]])))
        return link

    def explain(self, error: Exception) -> SyncError:
        return errors.explain(self, error)

    def interrupt(self) -> None:
        if self._connection is not None:
            self._connection.interrupt()

    def cancel(self) -> None:
        if self._connection is not None:
            with self.new_connection() as other:
                other.execute(f"KILL {self._connection.thread_id():d}")

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.connection.server_version

    def test(self) -> str:
        version = self.execute("SELECT VERSION()")[0][0].partition("-")[0]
        return f"{'MariaDB' if self.is_mariadb else 'MySQL'} {version}"

    def zone_offset(self) -> str:
        """The session's offset from UTC, if it never changes; else empty."""
        zone, system = self.execute("SELECT @@time_zone, @@system_time_zone")[0]
        if (system if zone == "SYSTEM" else zone) in ("UTC", "Etc/UTC"):
            return "+00"
        return str(zone).removesuffix(":00") if zone[0] in "+-" else ""

    @contextmanager
    def notices(self, tell: Callable[[str, str], None]) -> Iterator[None]:
        yield
        # Without the count, an earlier statement's warnings could be listed again.
        if self.connection._result.warning_count:
            for level, _code, text in self.execute("SHOW WARNINGS"):
                tell(level, text)

    # Transactions

    def begin_write(self) -> None:
        # Unlike BEGIN, this still holds after a statement that commits by itself.
        self.execute("SET autocommit = 0")

    def forbid_commits(self, statements: Sequence[str]) -> None:
        """Within an XA transaction, the server refuses whatever would commit."""
        if not any(starts_with(_OPAQUE, statement) for statement in statements):
            return
        # MySQL allows temporary tables there only if a prepared transaction stays attached.
        if self.execute("SHOW VARIABLES LIKE 'xa_detach_on_prepare'"):
            # Few users may set it, and most loads need no temporary table.
            with unless_refused():
                self.execute("SET xa_detach_on_prepare = OFF")
        self._xid = f"'syncdeck {secrets.token_hex(8)}'"
        self.execute(f"XA START {self._xid}")

    def commit(self) -> None:
        xid, self._xid = self._xid, ""
        if xid:
            self.execute(f"XA END {xid}")
            self.execute(f"XA COMMIT {xid} ONE PHASE")
        else:
            super().commit()
        self.execute("SET autocommit = 1")

    def execute_within(self, statement: str) -> None:
        counts = _COUNTS.format(_MARIADB_COUNTS if self.is_mariadb else "")
        before, was_refused = self.execute(counts), False
        self.savepoint()
        try:
            super().execute_within(statement)
        except CommitError:
            was_refused = True
        tried = {name for name, _count in set(self.execute(counts)) - set(before)}
        # A procedure's error handler often rolls back, and then its call still succeeds.
        if "Com_rollback" in tried and not (self._xid and len(tried) > 1):
            raise ended_transaction()
        if self._xid and (was_refused or tried):
            self.undo()
            raise CommitError(_("It would commit the load's transaction."))

    def release(self) -> None:
        """The next savepoint replaces this one."""

    # Locks

    def try_exclusive(self, statement: str) -> bool:
        """MySQL's own limit on the wait is at least a second, so another session ends it."""
        thread, is_done = self.connection.thread_id(), threading.Event()

        def end_waiting() -> None:
            with suppress(SyncError), self.new_connection() as other:
                while not is_done.wait(LOCK_SECONDS):
                    if other.execute(_AWAITS_LOCK, thread):
                        other.execute(f"KILL QUERY {thread:d}")

        watcher = threading.Thread(target=end_waiting, daemon=True)
        # In case the other session cannot connect.
        self.execute("SET lock_wait_timeout = 1")
        watcher.start()
        try:
            self.execute(statement)
        except errors.WaitError:
            return False
        finally:
            is_done.set()
            watcher.join()
            # A KILL that came too late ends this statement, and not one that matters.
            with suppress(SyncError):
                self.execute("DO 0")
                self.execute("SET lock_wait_timeout = DEFAULT")
        return True

    def claim(self, name: str) -> bool:
        return bool(self.execute("SELECT GET_LOCK(%s, 0)", name)[0][0])
