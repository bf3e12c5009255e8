"""What MySQL's error numbers mean: a bad row, a fault that may pass, or one that will not."""

import re

import pymysql

from engine.connectors.sql.database import (
    CommitError,
    DuplicateError,
    KeyClashError,
    OrphanError,
    RowError,
)
from engine.connectors.sql.server import ServerConnector
from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _

_KINDS = {1452: OrphanError, 1062: DuplicateError, 1586: DuplicateError}
_OTHER_KEY = 1242
# Errors that one row's values cause: NULLs, keys, ranges, encodings, JSON, checks and signals.
_ROW_ERRORS = frozenset(
    {1048, 1062, 1118, _OTHER_KEY, 1263, 1264, 1265, 1292, 1299, 1300, 1366, 1367, 1369, 1406}
    | {1416, 1451, 1452, 1526, 1586, 1644, 1690, 3140, 3157, 3643, 3819, 4025}
)
# JSON errors and a column's own check put the table's name and a dot before it.
_COLUMN = re.compile(
    r"(?:in value for column '[^.']+\.|CONSTRAINT `[^.`]+\.|[Cc]olumn (?:`[^`]*`\.)*[`']"
    r"|FOREIGN KEY \(`)([^`']+)"
)
_LOST = frozenset({0, 1053, 1927, 2006, 2013, 4031})
# Too many connections, a deadlock, a table that was rebuilt after the snapshot was taken.
_PASSING = frozenset({1040, 1203, 1213, 1226, 1412})
_LOCK_TIMEOUT, _KILLED = 1205, 1317
_REFUSED_IN_XA = 1399


class WaitError(SyncError):
    """A statement was given up, for lack of a lock or by KILL QUERY."""


def explain(server: ServerConnector, error: Exception) -> SyncError:
    code, text = code_and_text(error)
    if code in _ROW_ERRORS:
        return row_error(code, text)
    if code in _LOST and (code or isinstance(error, pymysql.InterfaceError)):
        return server.lost_connection()
    message = _("MySQL at {address} says: {detail}.", address=server.address, detail=text)
    if code in (_LOCK_TIMEOUT, _KILLED):
        return WaitError(message, transient=code == _LOCK_TIMEOUT)
    if "xa_detach_on_prepare" in text:
        hint = _("Grant SESSION_VARIABLES_ADMIN to this user, or choose direct writes in the job.")
        return SyncError(compose(t"{message} {hint}"))
    kind = CommitError if code == _REFUSED_IN_XA else SyncError
    return kind(message, transient=code in _PASSING)


def row_error(code: int, text: str) -> RowError:
    if code == _OTHER_KEY:
        return KeyClashError(
            _(
                "Another row has the same value in a unique column, "
                "or a key that the target takes for the same."
            )
        )
    column = _COLUMN.search(text)
    row = re.search(r" at row (\d+)$", text)
    return _KINDS.get(code, RowError)(
        (text[: row.start()] if row else text).rstrip(".") + ".",
        column[1] if column else "",
        [int(row[1]) - 1] if row else [],
    )


def code_and_text(error: Exception) -> tuple[int, str]:
    code, text = error.args if len(error.args) > 1 else (0, error)
    return code, " ".join(str(text).split()).rstrip(".")
