"""One session with HiveServer2."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

lazy from impala._thrift_gen.TCLIService.ttypes import (
    TCancelOperationReq,
    TGetInfoReq,
    TGetInfoType,
)
lazy from impala.dbapi import connect

from engine.connectors import needs_extra
from engine.connectors.files.remote import CONNECT_SECONDS, unreachable
from engine.datax.options import Options
from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _

Row = tuple[Any, ...]

_MISSING = re.compile(r"TABLE_OR_VIEW_NOT_FOUND|Table (?:or view )?not found|Error 10001")
# The driver logs each failure with its stack, and then raises it.
for _name in ("impala", "thrift"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Session:
    def __init__(self, options: Options, answer_seconds: int = 3 * CONNECT_SECONDS) -> None:
        self._options, self._answer_seconds = options, answer_seconds
        self._address = f"{options.text('host')}:{options.text('port')}"
        self._connection: Any = None
        self._cursor: Any = None

    def close(self) -> None:
        for held in (self._cursor, self._connection):
            if held is not None:
                with suppress(SyncError), self._errors():
                    held.close()
        self._cursor = self._connection = None

    def run(self, statement: str) -> None:
        with self._errors():
            (cursor := self._connected()).execute(statement)
            # The driver takes a statement that somebody cancelled for one that is done.
            if cursor.status() != "FINISHED_STATE":
                raise SyncError(_("The statement was cancelled on the server."))

    def rows(self, query: str) -> list[Row]:
        self.run(query)
        with self._errors():
            rows: list[Row] = self._cursor.fetchall()
        return rows

    def product(self) -> str:
        with self._errors():
            session = self._connected().session
            asked = (TGetInfoType.CLI_DBMS_NAME, TGetInfoType.CLI_DBMS_VER)
            answers = (session.client.GetInfo(TGetInfoReq(session.handle, each)) for each in asked)
            return " ".join(answer.infoValue.stringValue for answer in answers)

    def cancel(self) -> None:
        """From any thread, and so over a connection of its own."""
        with self._errors(), closing(Session(self._options)) as other:
            if operation := getattr(self._cursor, "_last_operation", None):
                request = TCancelOperationReq(operation.handle)
                other._connected().session.client.CancelOperation(request)

    def _connected(self) -> Any:
        if self._cursor is None:
            options = self._options
            self._connection = connect(
                options.text("host"),
                options.integer("port", 10000, 1),
                timeout=self._answer_seconds,
                auth_mechanism=options.text("authentication", "PLAIN"),
                kerberos_service_name="hive",
                user=options.text("username") or None,
                password=options.text("password") or None,
                use_ssl=options.flag("tls"),
                verify_cert=True,
                # A statement that is sent again may run twice.
                retries=1,
            )
            self._cursor = self._connection.cursor(
                options.text("username") or None, close_finished_queries=False
            )
        return self._cursor

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with needs_extra("hive"):
            from impala.error import Error  # noqa: PLC0415
            from thrift.Thrift import TException  # noqa: PLC0415
        try:
            yield
        except Error as error:
            cause = _cause(str(error))
            if "Failed after retrying" in cause:
                raise unreachable(self._address, ConnectionError(), "host") from None
            raise (MissingTableError if _MISSING.search(cause) else SyncError)(cause) from None
        except (TException, OSError, EOFError) as error:
            if re.search("Error validating the login|Bad status: 3", str(error)):
                message = _("{address} refused the user name or password.", address=self._address)
                raise SyncError(message, setting="password") from None
            if "Could not start SASL" in str(error):
                message = _(
                    "Kerberos needs a ticket, and the Python package kerberos: {error}", error=error
                )
                raise SyncError(message, setting="authentication") from None
            raise unreachable(self._address, getattr(error, "inner", None) or error) from None


def _cause(text: str) -> str:
    """The server's sentence and its root cause, without its Java classes and stack."""
    words = re.split(r"\n\s*at |\n== SQL|;\n|\n\n", text.strip())[0]
    root = re.findall(r"\nCaused by: (.*)", text)[-1:]
    words += "".join(f": {line}" for line in root if line.partition(": ")[2] not in words)
    words = re.sub(r"(?:\w+\.)+\w+(?:Exception|Error): |Error running query: ", "", words)
    words = re.sub(r"(\[[\w.]+\] )\1+", r"\1", " ".join(words.split()))
    return _("Hive answered: {words}.", words=words.rstrip(".;"))


def quote(*names: str) -> str:
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)


def literal(text: str) -> str:
    # Hive would fill in a ${variable} of its own even between quotes.
    return "'" + re.sub(r"[\\'$;\x00-\x1f]", lambda m: f"\\u{ord(m[0]):04x}", text) + "'"
