"""A connection to Oracle: how it is opened, and its statements and transactions."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from engine.connectors import needs_extra
from engine.connectors.base import Setting
from engine.connectors.oracle import plsql, urls
from engine.connectors.sql.database import BROWSE_SECONDS, DuplicateError, OrphanError, RowError
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.errors import SyncError
from engine.messages import compose, gettext_noop
from engine.messages import gettext as _
lazy from engine.connectors.oracle import driver

# Keys, checks, NULL, a view's check, values too large or malformed, no partition for the row,
# numbers that have no Oracle form, and a trigger's own errors.
_ROW_ERROR = re.compile(
    r"ORA-(00001|0229[01]|0140[027]|0142[68]|01438|01461|01465|01722|018[3-7]\d|12899|14300|1440[01]"
    r"|31011|40441|20\d{3})|DPY-400[34]"
)
# A lock not granted, deadlock, undo that is gone, a server that starts, stops or is full.
_PASSING_ERROR = re.compile(r"ORA-(00054|00060|01555|0103[34]|00018|00020|1251[69]|12520|30006)")
_LOST = re.compile("DPY-(4011|1001)")
# Native Network Encryption, and a national character set of UTF8.
_THICK_ONLY = re.compile("DPY-30(01|12)")
_KINDS = {"ORA-02291": OrphanError, "ORA-00001": DuplicateError}
_COMMIT_IN_PROCEDURE = "ORA-00034"


def _fields() -> tuple[Setting, ...]:
    shared = {field.name: field for field in server_fields(1521)}
    names = (("service", gettext_noop("A service name")), ("sid", gettext_noop("A SID")))
    empties = (("reject", gettext_noop("Reject the row")), ("null", gettext_noop("Store NULL")))
    # A listener either speaks TLS on a port or does not, and its certificate is always checked.
    modes = tuple(mode for mode in shared["tls"].choices if mode[0] not in ("prefer", "require"))
    wallet = gettext_noop("A folder with ewallet.pem on the machines that run Syncdeck.")
    return (
        shared["host"],
        shared["port"],
        replace(shared["database"], label=gettext_noop("Service name or SID")),
        Setting("named_by", gettext_noop("That name is"), default="service", choices=names),
        shared["username"],
        replace(shared["password"], required=True),
        Setting(
            "empty_text",
            gettext_noop("Empty text"),
            gettext_noop(
                "Oracle cannot tell an empty text from NULL. This matters only for a target."
            ),
            default="reject",
            choices=empties,
        ),
        replace(shared["tls"], default="disable", choices=modes),
        Setting("wallet", gettext_noop("Wallet"), wallet, guards_secrets=True, advanced=True),
    )


class Session(DataxServer):
    label = "Oracle"
    schemes = "oracle"
    url_example = urls.EXAMPLE
    fields = _fields()
    self_committing = plsql.SELF_COMMITTING

    # Addresses

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        return urls.parse(url) or super().parse_url(url)

    @classmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        name = options.get("service_name") or options.get("sid")
        return urls.settings_of(options) | ({"database": name} if name else {})

    @property
    def jdbc_url(self) -> str:
        settings = self.settings
        if len(self.hosts) > 1 or settings["tls"] != "disable":
            place = urls.descriptor(settings, self.hosts)
        elif settings["named_by"] == "sid":
            place = f"{self.authority}:{settings['database']}"
        else:
            place = f"//{self.address}"
        return f"jdbc:oracle:thin:@{place}"

    def validate(self) -> None:
        super().validate()
        if not re.fullmatch(r"[\w.$#-]+", self.settings["database"]):
            raise SyncError(_("The service name or SID must be one word."), setting="database")
        if re.search(r'["()\n]', self.settings["wallet"]):
            raise SyncError(
                _("The wallet's path cannot have quotes or parentheses."), setting="wallet"
            )

    # Connecting

    @property
    def driver(self) -> ModuleType:
        with needs_extra("oracle"):
            return driver

    def open_connection(self) -> Any:
        settings = self.settings
        self.driver_errors = self.driver.ERRORS
        descriptor = urls.descriptor(settings, self.hosts)
        try:
            return self.driver.connect(descriptor, settings["username"], settings["password"])
        except self.driver_errors as error:
            raise self.refusal(_said(error)) from None

    def refusal(self, text: str) -> SyncError:
        if "ORA-01017" in text:
            return self.refused_password()
        if re.search("DPY-600[13]|ORA-125(05|14)", text):
            message = _(
                "The listener at {address} does not know {database}; check its spelling, "
                "and whether it is a service name or a SID.",
                address=self.authority,
                database=self.settings["database"],
            )
            return SyncError(message, setting="database")
        if "DPY-3010" in text:
            message = _("This Oracle is older than 12.1.")
            return SyncError(compose(t"{message} {_thick_mode()}"))
        if "DPI-1047" in text:
            message = _(
                "SYNCDECK_ORACLE_THICK is set, but Oracle's client libraries cannot be loaded; "
                "install Instant Client, and add its folder to LD_LIBRARY_PATH."
            )
            return SyncError(message)
        if _THICK_ONLY.search(text):
            return self.explain(Exception(text))
        if re.search("ORA-(2800[01]|01045)|DPY-3015", text):
            return SyncError(
                _("Oracle refused the user: {detail}.", detail=text), setting="username"
            )
        return self.cannot_connect(text) if "DPY-6000" in text else self.unreachable(text)

    def explain(self, error: Exception) -> SyncError:
        text = _said(error)
        if _LOST.match(text) or isinstance(error, OSError):
            return self.lost_connection()
        if _ROW_ERROR.match(text):
            column = re.search(r'"[^"]+"\."[^"]+"\."([^"]+)"', text)
            kind = _KINDS.get(text.partition(":")[0], RowError)
            return kind(f"{text}.", column[1] if column else "")
        message = _("Oracle at {address} says: {detail}.", address=self.address, detail=text)
        if _THICK_ONLY.search(text):
            message = compose(t"{message} {_thick_mode()}")
        if _COMMIT_IN_PROCEDURE in text:
            message += " " + _(
                "To run it outside the transaction, write BEGIN its_name; COMMIT; END;"
            )
        return SyncError(message, transient=bool(_PASSING_ERROR.match(text)))

    def interrupt(self) -> None:
        if self._connection is not None:
            with suppress(*self.driver_errors):
                self._connection.cancel()

    def statements(self, script: str) -> list[str]:
        return plsql.statements(script)

    @property
    def stores_empty_as_null(self) -> bool:
        return self.settings["empty_text"] == "null"

    def echo(self, text: str) -> str:
        """The text as the database's character set holds it."""
        return str(self.execute("SELECT :text FROM dual", text)[0][0])

    # Transactions

    def begin_browsing(self) -> None:
        """Only queries get this far, and a query changes nothing."""
        with self.explained():
            self.connection.call_timeout = BROWSE_SECONDS * 1000

    def end_browsing(self) -> None:
        self.connection.call_timeout = 0

    def begin_read(self, queries: Sequence[str] = ()) -> None:
        """Each query sees one state by itself.

        A read-only transaction would span several, but fails on a table made seconds before.
        """

    def set_autocommit(self, *, on: bool) -> None:
        with self.explained():
            self.connection.autocommit = on

    def begin_write(self) -> None:
        self.set_autocommit(on=False)
        self.execute("ALTER SESSION DISABLE COMMIT IN PROCEDURE")

    def commit(self) -> None:
        with self.explained():
            self.connection.commit()
        self.set_autocommit(on=True)
        self.execute("ALTER SESSION ENABLE COMMIT IN PROCEDURE")

    def release(self) -> None:
        """A new savepoint takes the place of the old one of its name."""


def _thick_mode() -> str:
    return _("To use it, install Oracle Instant Client and set SYNCDECK_ORACLE_THICK=1.")


def _said(error: Exception) -> str:
    lines = (line for line in str(error).splitlines() if not line.startswith("Help:"))
    return " ".join(lines).rstrip(". ")
