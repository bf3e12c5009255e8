"""A row written in a load's own transaction, which shows afterwards whether it committed."""

from engine.connectors.base import Connector
from engine.connectors.sql.database import RECEIPTS, Database, RowError
from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _
from engine.schema import Column, ColumnType, Kind, Table, TableName

_WORD = ColumnType(Kind.TEXT, length=32)
_COLUMNS = (Column("receipt", _WORD, nullable=False), Column("outcome", _WORD, nullable=False))
_PUBLISHED, _VOID = "published", "void"


def make_table(database: Connector, beside: TableName) -> None:
    name = _place(beside)
    if _exists(database, name):
        return
    table = Table(name, _COLUMNS, primary_key=("receipt",))
    try:
        database.create_table(table)
    except SyncError as error:
        # Another run may have made it in the same moment.
        if not _exists(database, name):
            raise SyncError(
                _(
                    "To append each row exactly once, Syncdeck keeps the table {name}, which "
                    "cannot be made. {error} Choose upsert or direct writes, "
                    "or have it made and allow this user to read and write it: {definition}",
                    name=name,
                    error=error,
                    definition=" ".join(database.table_definition(table).split()),
                ),
                transient=error.transient,
            ) from None


def signing(database: Database, beside: TableName, receipt: str, outcome: str = _PUBLISHED) -> str:
    columns = database.quote_all([column.name for column in _COLUMNS])
    values = f"{database.literal(receipt)}, {database.literal(outcome)}"
    return f"INSERT INTO {database.qualified(_place(beside))} ({columns}) VALUES ({values})"


def was_published(database: Database, beside: TableName, receipt: str) -> bool:
    try:
        # This waits for a commit that is in flight, and makes any later one fail on the key.
        database.execute(signing(database, beside, receipt, _VOID))
    except RowError:
        query = f"SELECT {database.quote('outcome')} {_row(database, beside, receipt)}"
        return bool(database.execute(query)[0][0] == _PUBLISHED)
    return False


def drop(database: Database, beside: TableName, receipt: str) -> None:
    database.execute(f"DELETE {_row(database, beside, receipt)}")


def _row(database: Database, beside: TableName, receipt: str) -> str:
    condition = database.compare(_COLUMNS[0], "=", receipt)
    return f"FROM {database.qualified(_place(beside))} WHERE {condition}"


def _place(beside: TableName) -> TableName:
    return TableName(RECEIPTS, beside.schema)


def _exists(database: Connector, name: TableName) -> bool:
    try:
        database.describe(name)
    except MissingTableError:
        return False
    return True
