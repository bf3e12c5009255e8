"""Rows that wait, in a temporary file once they are too many for memory.

The file has no name, so it goes with the process, and nobody else can open it.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from engine.batch import BATCH_BYTES, Batch
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column

# What the batches that may be joined have in common.
type _Layout = tuple[tuple[Column, ...], tuple[pa.DataType, ...], str]

# What hashing and ranking a row takes, however short it is.
ROW_BYTES = 48
_MOST_JOINED = 1000


class Spill:
    """It is filled first, and can then be read any number of times."""

    def __init__(self, memory: int = 1 << 20) -> None:
        self.rows = self.size = 0
        self._file = tempfile.SpooledTemporaryFile(memory)  # noqa: SIM115 - it outlives this call
        self._writer: pa.ipc.RecordBatchStreamWriter | None = None
        self._layouts: dict[_Layout, int] = {}

    def __len__(self) -> int:
        return self.rows

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        layout = (batch.columns, tuple(each.type for each in batch.values), batch.source)
        number = self._layouts.setdefault(layout, len(self._layouts))
        arrays = [each.view(pa.binary()) for each in batch.values]
        arrays += [batch.numbers, pa.repeat(number, len(batch))]
        record = pa.record_batch(arrays, names=[""] * len(arrays))
        with _explained():
            if self._writer is None:
                self._writer = pa.ipc.new_stream(self._file, record.schema)
            self._writer.write_batch(record)
        self.rows += len(batch)
        self.size += record.nbytes + ROW_BYTES * len(batch)

    def extend(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.add(batch)

    def __iter__(self) -> Iterator[Batch]:
        """In the order in which they came, joined into batches of the usual size."""
        if not self.rows:
            return
        waiting: list[pa.RecordBatch] = []
        size = 0
        with _explained():
            self._file.seek(0)
            for record in pa.ipc.open_stream(self._file):
                is_full = size >= BATCH_BYTES or len(waiting) >= _MOST_JOINED
                if waiting and (is_full or _layout_of(record) != _layout_of(waiting[0])):
                    yield self._batch(waiting)
                    waiting, size = [], 0
                waiting.append(record)
                size += record.nbytes + ROW_BYTES * len(record)
        yield self._batch(waiting)

    def close(self) -> None:
        self.rows = self.size = 0
        self._file.close()

    def _batch(self, records: list[pa.RecordBatch]) -> Batch:
        columns, types, source = list(self._layouts)[_layout_of(records[0])]
        *values, numbers, _layout = pa.concat_batches(records).columns
        typed = tuple(each.view(type_) for each, type_ in zip(values, types, strict=True))
        return Batch(columns, typed, numbers, source)


def _layout_of(record: pa.RecordBatch) -> int:
    return int(record.column(record.num_columns - 1)[0].as_py())


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = _(
            "The rows that differ cannot be kept in {folder}: {error}. "
            "Make room there, or set TMPDIR to a larger disk.",
            folder=tempfile.gettempdir(),
            error=error.strerror or error,
        )
        raise SyncError(message) from None
