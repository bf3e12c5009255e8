"""ORC in both directions, with each type kept where ORC has one that holds it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.orc import ORCFile, ORCWriter

from engine.arrays import blame, refuse
from engine.batch import Batch
from engine.connectors.files import columnar
from engine.connectors.files.formats import Decoder
from engine.connectors.files.source import Source
from engine.messages import gettext as _
from engine.rejects import Fault, Rejects
from engine.schema import Column

COMPRESSIONS = ("snappy", "zlib", "zstd", "none")
_STRIPE_BYTES = 16 << 20


@contextmanager
def _opened(source: Source, *, scattered: bool = False) -> Iterator[Any]:
    with columnar.opened(source, "ORC", scattered=scattered) as stream:
        yield stream and ORCFile(stream)


class OrcDecoder(Decoder):
    def __init__(self, source: Source) -> None:
        self.source = source
        with _opened(source) as file:
            self.columns = columnar.columns_of(source, file.schema) if file else ()

    def batches(self, places: Sequence[int], rejects: Rejects) -> Iterator[Batch]:
        columns = tuple(self.columns[place] for place in places)
        # By place, since Arrow takes a dot in a name for a path.
        wanted = sorted(set(places)) or [0]
        first = 1
        with _opened(self.source, scattered=True) as file:
            columnar.require_unchanged(self, file and file.schema)
            for stripe in range(file.nstripes):
                probe = next(file.iter_batches(columnar.PROBE_ROWS, [stripe], wanted))
                size = columnar.batch_rows(probe.nbytes / len(probe), len(wanted))
                for rows in file.iter_batches(size, [stripe], wanted):
                    converted = [
                        columnar.without_julian(columnar.as_text(rows[c.name]), c.type.kind)
                        for c in columns
                    ]
                    numbers = pa.arange(first, first := first + len(rows))
                    yield columnar.text_batch(self.source, columns, converted, numbers, rejects)


class OrcEncoder(columnar.ColumnarEncoder):
    def __init__(self, compression: str) -> None:
        self._compression = "uncompressed" if compression == "none" else compression or "snappy"

    def start(self, stream: BinaryIO, columns: Sequence[Column], names: Sequence[str]) -> None:
        types = [_orc_type(columnar.arrow_type(column.type)) for column in columns]
        self._schema = pa.schema(zip(names, types, strict=True))
        self._file = ORCWriter(stream, compression=self._compression, stripe_size=_STRIPE_BYTES)
        # A file without rows has its columns, too.
        self._file.write(self._schema.empty_table())

    def encode(self, batch: Batch, faults: dict[int, Fault]) -> list[pa.Array]:
        arrays = []
        for field, column, values in zip(self._schema, batch.columns, batch.values, strict=True):
            blame(faults, field.name, columnar.without_julian((values, {}), column.type.kind))
            arrays.append(typed := blame(faults, field.name, columnar.as_typed(values, field.type)))
            if pa.types.is_timestamp(field.type):
                # The format counts this one second as the next.
                last, epoch = (pa.scalar(at, pa.timestamp("s", field.type.tz)) for at in (-1, 0))
                lost = pc.and_(pc.greater(typed, last), pc.less(typed, epoch))
                blame(
                    faults, field.name, refuse(values, lost, _("is a second that ORC cannot hold"))
                )
        return arrays

    def write(self, arrays: Sequence[pa.Array]) -> None:
        self._file.write(pa.table(list(arrays), schema=self._schema))

    def has_rows(self, source: Source) -> bool:
        with _opened(source) as file:
            return bool(file and file.nrows)


def _orc_type(arrow: pa.DataType) -> pa.DataType:
    if arrow == pa.uint64():
        return pa.decimal128(20, 0)
    return pa.string() if pa.types.is_time(arrow) or pa.types.is_decimal256(arrow) else arrow
