"""Taking rows out of a table that has no key.

SQL cannot name one of two equal rows. So all the rows that share a hash with one that must go are
deleted, and those of them that stay are written back whole.
"""

from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import Batch
from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.connectors.sql.loader import Conflict
from engine.connectors.sql.mirror.referrers import Referrers
from engine.connectors.sql.mirror.removal import delete_rows
from engine.connectors.sql.mirror.table import MirroredTable
from engine.difference.forms import Forms
from engine.difference.pairing import differences
from engine.difference.spill import Spill
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import ColumnType, Kind

# Each list of hashes takes a scan of the table. Past one list, rewriting it all is quicker.
_MOST_HASHES = 50_000
# Oracle takes no more in one IN.
_LIST_LENGTH = 1000


def remove_from_bag(
    table: MirroredTable, referrers: Referrers, rows: Spill, *, flags: bool = False
) -> None:
    if not rows:
        return
    condition, twins, kept = _condition(table, rows), Spill(), Spill()
    referrers.refuse(condition, referrers.all)
    twins.extend(table.read(condition, whole=True))
    delete_rows(table, condition, len(twins))
    types = [column.type for column in table.spec.columns]
    forms = Forms(types, types, (), (), Policy(), table.database.as_stored)
    for found in differences(forms, twins, rows, table.on_step):
        kept.extend(found.source.where(found.missing))
        if flags:
            kept.extend(
                _flagged(table, each) for each in found.source.where(pc.invert(found.missing))
            )
    if kept and table.write_back(kept, Conflict.REJECT, whole=True):
        message = _(
            "{table} has no key, so some of its rows had to be written again, and it refuses "
            "them. Give it a primary key.",
            table=table.spec.table.name,
        )
        raise SyncError(message)


def _condition(table: MirroredTable, rows: Spill) -> str:
    if len(rows) > _MOST_HASHES:
        return "1 = 1"
    hashes = sorted({f"{int(each)}" for batch in rows for each in batch.values[-1].to_pylist()})
    lists = (hashes[at : at + _LIST_LENGTH] for at in range(0, len(hashes), _LIST_LENGTH))
    return "(" + " OR ".join(f"{table.row_hash} IN ({', '.join(each)})" for each in lists) + ")"


def _flagged(table: MirroredTable, batch: Batch) -> Batch:
    position = len(table.spec.columns) - 1
    flag, now = table.spec.columns[position], datetime.now(UTC).isoformat(" ", "seconds")
    times = fit(pa.repeat(now, len(batch)), ColumnType(Kind.INSTANT), flag.type, Policy())[0]
    return batch.with_column(position, flag, times)
