"""Stopping a load that would remove too many rows, as after a wrong filter or a lost source."""

from engine.connectors.base import SqlConnector, where
from engine.errors import SyncError
from engine.events import Shrinkage, worker
from engine.messages import gettext as _
from engine.schema import TableName

# A smaller table may well lose half of its rows.
_FEWEST_GUARDED = 100


def count_rows(
    database: SqlConnector, table: TableName, condition: str, most: int | None = None
) -> int:
    rows = f"SELECT 1 AS one FROM {database.qualified(table)}{where(condition)}"
    counted = database.limited(rows, most) if most else rows
    return int(database.execute(f"SELECT count(*) FROM ({counted}) q")[0][0])


def refuse_shrinkage(table: TableName, rows: int, removed: int, share: float | None) -> None:
    if share is None or rows < _FEWEST_GUARDED or removed / rows <= share:
        return
    worker.send(Shrinkage(rows, removed))
    raise SyncError(
        _(
            "The run would remove {removed} of the {rows} rows of {table}, which is more than "
            "{share}, so nothing was changed. If that is right, choose Run anyway "
            "(run_job --allow-shrink).",
            removed=f"{removed:,}",
            rows=f"{rows:,}",
            table=table,
            share=f"{share * 100:g}%",
        )
    )
