"""What PostgreSQL's errors mean: a bad setting, a bad row, or a fault that may pass."""

import re

import psycopg

from engine.connectors.sql.database import DuplicateError, OrphanError, RowError
from engine.connectors.sql.server import ServerConnector
from engine.errors import SyncError
from engine.messages import gettext as _

# Bad data, broken constraints, a view's check, an oversized index entry, a trigger's exception.
_ROW_STATES = ("22", "23", "44", "54000", "P0001")
# PostGIS gives this for a value that it cannot read.
_INTERNAL = "XX000"
_KINDS = {"23503": OrphanError, "23505": DuplicateError, "23P01": DuplicateError}
# Connection, rollback, resources, shutdown.
_PASSING_STATES = ("08", "40", "53", "57P")
_LOCK_NOT_GRANTED = "55P03"


class LockError(SyncError):
    """A lock was not granted in time."""


def refusal(server: ServerConnector, text: str) -> SyncError:
    detail = re.sub(r"^.*(?:failed|FATAL): +", "", text.strip().splitlines()[0])
    if re.search("password|密码", detail, re.I):
        return server.refused_password()
    if re.search('database ".*" does not exist|数据库 ".*" 不存在', detail):
        return server.unknown_database()
    if re.search("pg_hba|role |permission denied", detail):
        return SyncError(
            _("PostgreSQL refused the user: {detail}.", detail=detail), setting="username"
        )
    return server.unreachable(detail)


def explain(server: ServerConnector, error: Exception) -> SyncError:
    assert isinstance(error, psycopg.Error)
    state, facts = error.sqlstate or "", error.diag
    if not state and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
        return server.lost_connection()
    message = (facts.message_primary or str(error)).rstrip(".")
    # The context reads "COPY name, line 3, column age: …" in the server's language.
    place = re.search(
        r"^COPY [^,，]*[,，]\D*(\d+)(?:[,，] ?\S+ ([^:]+):)?", facts.context or "", re.M
    )
    is_unreadable = state == _INTERNAL and place and place[2]
    if not (state.startswith(_ROW_STATES) or is_unreadable):
        message = _(
            "PostgreSQL at {address} says: {detail}.", address=server.address, detail=message
        )
        if state == _LOCK_NOT_GRANTED:
            return LockError(message, transient=True)
        return SyncError(message, transient=state.startswith(_PASSING_STATES))
    key = re.search(r"\((.*?)\)=\(", facts.message_detail or "")
    column = facts.column_name or (place and place[2]) or (key and key[1]) or ""
    kind = _KINDS.get(state, RowError)
    return kind(f"{message}.", column, [int(place[1]) - 1] if place else [])
