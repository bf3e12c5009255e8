"""Updating rows through a view, where ON DUPLICATE KEY would also change those that it hides."""

from dataclasses import replace
from typing import Any

from engine.batch import Batch
from engine.connectors.mysql.loader import BulkLoad
from engine.connectors.mysql.temporary_tables import TemporaryTables
from engine.connectors.sql.loader import Conflict, Load, LoadSpec
from engine.schema import Table


class ViewLoad(Load[TemporaryTables]):
    """Each batch goes into a temporary table, and is matched with the view from there."""

    def __init__(self, database: TemporaryTables, spec: LoadSpec) -> None:
        super().__init__(database, spec)
        name = database.temporary_inbox(spec.table, spec.key, spec.names)
        inbox, view, columns = database.qualified(name), self.table_sql, self.columns_sql
        table = Table(name, spec.columns, spec.key)
        self._inner = BulkLoad(database, replace(spec, table=table, conflict=Conflict.REPLACE))
        joined = f"{inbox} JOIN {view} USING ({database.quote_all(spec.key)})"
        assignments = ", ".join(
            f"{view}.{column} = {inbox}.{column}" for column in map(database.quote, spec.names)
        )
        self._moves = (
            f"UPDATE {joined} SET {assignments}",
            f"DELETE {inbox} FROM {joined}",
            f"INSERT INTO {view} ({columns}) SELECT {columns} FROM {inbox}",
            f"DELETE FROM {inbox}",
        )

    def encode(self, batch: Batch) -> Any:
        return self._inner.encode(batch)

    def send(self, batch: Batch, encoded: Any) -> int:
        self._inner.send(batch, encoded)
        for statement in self._moves:
            self._database.execute(statement)
        return 0

    def finish(self) -> None:
        self._inner.finish()
