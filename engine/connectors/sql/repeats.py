"""Finding the rows of an upsert whose key has come before, which would overwrite each other."""

import sqlite3
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, float_text, join, to_hex
from engine.batch import Batch
from engine.connectors.sql.loader import LoadSpec
from engine.difference.spellings import canonical
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import Fault, Rejects
from engine.schema import ColumnType, Kind

_SET_UP = """
PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;
CREATE TABLE seen (key TEXT PRIMARY KEY, place INTEGER) WITHOUT ROWID; BEGIN
"""
_NOTE = "INSERT OR IGNORE INTO seen SELECT value, :first + key FROM json_each(:keys)"
_REPEATED = """
SELECT new.key FROM json_each(:keys) new JOIN seen ON seen.key = new.value
WHERE seen.place <> :first + new.key
"""


class Repeats:
    """The keys so far, in a private temporary database that goes to disk as it grows.

    A table in the target would need a right that an upsert does not, and its server is what a
    load waits for. Texts that only the target's collation takes for one are found by the load.
    """

    def __init__(self, spec: LoadSpec, rejects: Rejects) -> None:
        self._spec = spec
        self._rejects = rejects
        self._count = 0
        self._seen = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._seen.executescript(_SET_UP)

    def remove(self, batch: Batch) -> Batch:
        """Reject those rows, and give back the rest. The batch must fit the target."""
        if not len(batch):
            return batch
        spec = self._spec
        parts = [
            to_hex(_canonical(batch.values[index], spec.columns[index].type))
            for index in spec.key_positions
        ]
        # A key with a NULL matches no row, and the table ignores it.
        keys = join('"', pc.binary_join_element_wise(*parts, " "), '",').fill_null("null,")
        given = {"keys": f"[{str(contents(keys)[:-1], 'ascii')}]", "first": self._count}
        self._count += len(batch)
        try:
            if self._seen.execute(_NOTE, given).rowcount == len(batch):
                return batch
            repeated = [index for (index,) in self._seen.execute(_REPEATED, given)]
        except sqlite3.Error as error:
            message = _("The keys cannot be noted in a temporary file: {error}.", error=error)
            raise SyncError(message) from None
        return reject_repeats(batch, repeated, spec, self._rejects)


def reject_repeats(batch: Batch, indexes: Sequence[int], spec: LoadSpec, rejects: Rejects) -> Batch:
    faults = {
        index: Fault(
            spec.key[0],
            _(
                "The target takes its key {key} for that of an earlier row.",
                key=spec.shown_key(batch, index),
            ),
        )
        for index in indexes
    }
    return rejects.remove(batch, faults)


def _canonical(values: pa.Array, type_: ColumnType) -> pa.Array:
    # As keys, 0 and -0 are one. Two JSON texts are left for the server to judge.
    if type_.kind is Kind.FLOAT:
        values = float_text(pc.add(values.cast(pa.float64()), 0.0))
    return values if type_.kind in (Kind.JSON, Kind.BINARY) else canonical(values, type_)
