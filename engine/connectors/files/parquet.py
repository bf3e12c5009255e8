"""Parquet in both directions, with each type kept where Parquet has one that holds it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile, ParquetWriter

from engine.arrays import Converted, blame, join
from engine.batch import Batch
from engine.connectors.files import columnar
from engine.connectors.files.formats import Decoder
from engine.connectors.files.source import Source
from engine.datax import javatime
from engine.rejects import Fault, Rejects
from engine.schema import Column

COMPRESSIONS = ("snappy", "zstd", "gzip", "none")
_ROW_GROUP_BYTES = 16 << 20
_BUFFERED = {"buffer_size": 1 << 16, "pre_buffer": False}


@contextmanager
def _opened(source: Source, *, scattered: bool = False) -> Iterator[tuple[Any, Any]]:
    """The file twice, since Arrow reads Hive's timestamps either to the nanosecond, with years
    past 2262 wrapped around, or to the microsecond. None for an empty file.
    """
    with columnar.opened(source, "Parquet", scattered=scattered) as stream:
        if stream is None:
            yield None, None
            return
        shared = pa.PythonFile(stream, "r")
        fine = ParquetFile(shared, **_BUFFERED)
        coarse = ParquetFile(
            shared, metadata=fine.metadata, coerce_int96_timestamp_unit="us", **_BUFFERED
        )
        yield fine, coarse


class ParquetDecoder(Decoder):
    def __init__(self, source: Source) -> None:
        self.source, self.columns = source, ()
        # The columns of Hive's own timestamp type, and the zone in which their writer ran.
        self.int96: set[str] = set()
        self.writer_zone = ""
        with _opened(source) as (file, _):
            if file is None:
                return
            self.columns = columnar.columns_of(source, file.schema_arrow)
            self.int96 = {each.path for each in file.schema if each.physical_type == "INT96"}
            self.writer_zone = (file.metadata.metadata or {}).get(b"writer.time.zone", b"").decode()

    def batches(self, places: Sequence[int], rejects: Rejects) -> Iterator[Batch]:
        columns = tuple(self.columns[place] for place in places)
        names = list(dict.fromkeys(column.name for column in columns or self.columns[:1]))
        stamps = [name for name in names if name in self.int96]
        first = 1
        with _opened(self.source, scattered=True) as (fine, coarse):
            columnar.require_unchanged(self, fine and fine.schema_arrow)
            for group in range(coarse.num_row_groups):
                facts = coarse.metadata.row_group(group)
                if not facts.num_rows:
                    continue
                # A dictionary makes repeated values look small, so a few rows are weighed too.
                probe = next(_rows(coarse, columnar.PROBE_ROWS, group, names))
                row_bytes = max(facts.total_byte_size / facts.num_rows, probe.nbytes / len(probe))
                size = columnar.batch_rows(row_bytes, len(names))
                finer = _rows(fine, size, group, stamps)
                for rows in _rows(coarse, size, group, names):
                    nanoseconds = next(finer) if stamps else {}
                    converted = [
                        _exact_stamps(rows[c.name], nanoseconds[c.name])
                        if c.name in stamps
                        else columnar.as_text(rows[c.name])
                        for c in columns
                    ]
                    numbers = pa.arange(first, first := first + len(rows))
                    yield columnar.text_batch(self.source, columns, converted, numbers, rejects)


def _rows(file: Any, size: int, group: int, names: list[str]) -> Iterator[pa.RecordBatch]:
    rows: Iterator[pa.RecordBatch] = file.iter_batches(size, [group], names, use_threads=False)
    return rows


def _exact_stamps(microseconds: pa.Array, nanoseconds: pa.Array) -> Converted:
    texts, reasons = columnar.as_text(microseconds)
    # The product wraps around just as the nanoseconds did.
    whole = pc.multiply(microseconds.cast(pa.int64()), 1000)
    rest = pc.subtract(nanoseconds.cast(pa.int64()), whole)
    if not pc.max(rest).as_py():
        return texts, reasons
    digits = join(microseconds.cast(pa.string()), pc.ascii_lpad(rest.cast(pa.string()), 3, "0"))
    return javatime.plain_seconds(digits), reasons


class ParquetEncoder(columnar.ColumnarEncoder):
    def __init__(self, compression: str, *, for_hive: bool) -> None:
        self._compression, self._for_hive = compression or "snappy", for_hive
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def start(self, stream: BinaryIO, columns: Sequence[Column], names: Sequence[str]) -> None:
        types = [columnar.arrow_type(column.type) for column in columns]
        self._schema = pa.schema(zip(names, types, strict=True))
        self._file = ParquetWriter(
            stream,
            self._schema,
            compression=self._compression,
            # Pages end only between these batches, and a value may be a megabyte long.
            write_batch_size=64,
            dictionary_pagesize_limit=1 << 17,
            # Hive before version 4 reads no other timestamps.
            use_deprecated_int96_timestamps=self._for_hive,
        )

    def encode(self, batch: Batch, faults: dict[int, Fault]) -> list[pa.Array]:
        arrays = []
        for field, column, values in zip(self._schema, batch.columns, batch.values, strict=True):
            if self._for_hive:
                blame(faults, field.name, columnar.without_julian((values, {}), column.type.kind))
            arrays.append(blame(faults, field.name, columnar.as_typed(values, field.type)))
        return arrays

    def write(self, arrays: Sequence[pa.Array]) -> None:
        self._waiting.append(rows := pa.record_batch(list(arrays), self._schema))
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def end(self) -> None:
        self._flush()
        super().end()

    def has_rows(self, source: Source) -> bool:
        with _opened(source) as (file, _):
            return bool(file and file.metadata.num_rows)

    def _flush(self) -> None:
        if self._waiting:
            self._file.write_table(pa.Table.from_batches(self._waiting))
        self._waiting, self._waiting_bytes = [], 0
