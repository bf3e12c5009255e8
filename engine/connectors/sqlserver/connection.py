"""A connection to SQL Server: its address, how it is opened, and what its errors mean."""

import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.connectors import needs_extra
from engine.connectors.base import Setting
from engine.connectors.sql.database import (
    BROWSE_SECONDS,
    KeyClashError,
    OrphanError,
    RowError,
)
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.connectors.sqlserver import urls
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
lazy from engine.connectors.sqlserver import link

# NULL, constraints, a view's check, duplicate keys, an index entry too long, overflow, cut text.
_ROW_ERRORS = {515, 547, 550, 2601, 2627, 1946, 220, 232, 242, 8115, 2628, 8152}
_DUPLICATE_KEY = {2601, 2627}
_LOCK_TIMEOUT = 1222
# Deadlock, update conflict, a schema change under a snapshot, a full log, failover, throttling.
_PASSING_ERRORS = {1205, 3960, 3961, 9002, 976, 983, 6005, 10928, 10929, 40197, 40501, 40613}
_WRONG_PASSWORD = 18456
_NO_DATABASE = {911, 4060, 4063}
_FATAL_SEVERITY = 20
_LOST = "is dead|Unexpected EOF|server failed|Not connected|is closed"


class LockError(SyncError):
    """A lock was not granted in time."""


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


class Connection(DataxServer):
    label = "SQL Server"
    schemes = "sqlserver|mssql"
    url_example = "jdbc:sqlserver://host:1433;DatabaseName=database"
    fields = _fields()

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
                    "see that it speaks TLS 1.2, and that its certificate passes the check.",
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
