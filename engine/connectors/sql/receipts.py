"""A row written in a load's own transaction, which shows afterwards whether it committed."""

from engine.connectors.sql.database import RECEIPTS, Database, RowError
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column, ColumnType, Kind, Table, TableName

_WORD = ColumnType(Kind.TEXT, length=32)
_COLUMNS = (Column("receipt", _WORD, nullable=False), Column("outcome", _WORD, nullable=False))
_PUBLISHED, _VOID = "published", "void"


class ReceiptTable(Database):
    def open_receipts(self, table: TableName) -> None:
        name = receipts_beside(table)
        if self.find_table(name):
            return
        receipts = Table(name, _COLUMNS, primary_key=("receipt",))
        try:
            self.create_table(receipts)
        except SyncError as error:
            # Another run may have made it in the same moment.
            if not self.find_table(name):
                raise SyncError(
                    _(
                        "To append each row exactly once, Syncdeck keeps the table {name}, which "
                        "cannot be made. {error} Choose upsert or direct writes, "
                        "or have it made and allow this user to read and write it: {definition}",
                        name=name,
                        error=error,
                        definition=" ".join(self.table_definition(receipts).split()),
                    ),
                    transient=error.transient,
                ) from None

    def was_published(self, table: TableName, receipt: str) -> bool:
        try:
            # This waits for a commit that is in flight, and makes any later one fail on the key.
            self.execute(signing(self, table, receipt, _VOID))
        except RowError:
            query = f"SELECT {self.quote('outcome')} {_row(self, table, receipt)}"
            return bool(self.execute(query)[0][0] == _PUBLISHED)
        return False

    def drop_receipt(self, table: TableName, receipt: str) -> None:
        self.execute(f"DELETE {_row(self, table, receipt)}")


def signing(database: Database, beside: TableName, receipt: str, outcome: str = _PUBLISHED) -> str:
    columns = database.quote_all([column.name for column in _COLUMNS])
    values = f"{database.literal(receipt)}, {database.literal(outcome)}"
    return (
        f"INSERT INTO {database.qualified(receipts_beside(beside))} ({columns}) VALUES ({values})"
    )


def _row(database: Database, beside: TableName, receipt: str) -> str:
    condition = database.compare(_COLUMNS[0], "=", receipt)
    return f"FROM {database.qualified(receipts_beside(beside))} WHERE {condition}"


def receipts_beside(table: TableName) -> TableName:
    return TableName(RECEIPTS, table.schema)
