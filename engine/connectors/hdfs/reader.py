"""hdfsreader: any files, or those of a Hive table, with that table's types and partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from engine.arrays import Converted, blame, join
from engine.batch import Batch
from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.connectors.files.formats import Decoder
from engine.connectors.files.parameters import HIVE_NULL, shared_options
from engine.connectors.files.reader import READER_KEYS, FileReader
from engine.connectors.files.wildcards import HADOOP
from engine.connectors.hdfs.hivetypes import typed_column
from engine.connectors.hdfs.store import KEYS, HdfsStore
from engine.datax import javatime
from engine.datax.javatypes import from_base64
from engine.datax.options import DATAX_HINT, Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import Fault
from engine.schema import TEXT, Column, Kind
from engine.transfer import Context, Reader, Task
lazy from engine.connectors.files.columnar import without_julian
lazy from engine.connectors.files.parquet import ParquetDecoder

# Every file tells its own schema, and an empty one is always passed over.
_IDLE_KEYS = ("parquetSchema", "skipEmptyOrcFile", "orcFileEmptySize", "hiveVersion")


def make_reader(options: Options, context: Context) -> Reader:
    options.require("defaultFS", "fileType")
    if options.text("fileType").strip().lower() in ("seq", "rc"):
        raise SyncError(
            _(
                "Only DataX reads {value} files. {hint}",
                value=options.text("fileType"),
                hint=_(DATAX_HINT),
            )
        )
    if "hiveTable" in options:
        return TableReader(options, context)
    return FileReader(_shared(options), context, HdfsStore(options), HADOOP)


def _shared(options: Options, **changes: object) -> Options:
    kind = options.choice("fileType", ("text", "csv", "orc", "parquet", "jsonl"), "")
    defaults: dict[str, object] = {}
    if kind == "text":
        # Hive quotes nothing. A file with commas is taken for CSV, as DataX takes every file.
        quoted = (options.text("fieldDelimiter") or ",") == ","
        config = {"useTextQualifier": quoted, **options.block("csvReaderConfig").values}
        defaults = {"nullFormat": options.text("nullFormat", HIVE_NULL), "csvReaderConfig": config}
    gone = (*KEYS, *_IDLE_KEYS, "fileType", "hiveTable")
    return shared_options(
        options, gone, READER_KEYS, ["hivePartitionColumn"], fileFormat=kind, **defaults, **changes
    )


def _as_source(column: Column) -> Column:
    """Timestamps rarely have nanoseconds, and often a year that a type with them cannot hold.

    So a new table or file gets microseconds, and rejects a finer value.
    """
    is_stamp = column.type.kind is Kind.DATETIME
    return replace(column, type=replace(column.type, scale=6)) if is_stamp else column


class _Pick(NamedTuple):
    column: Column
    # Its place among the table's columns, which those of the partition follow; or a constant.
    place: int | None
    constant: str | None = None


class TableReader(Reader):
    def __init__(self, options: Options, context: Context) -> None:
        self._options, self._context = options, context
        self._store = HdfsStore(options)
        table = options.block("hiveTable")
        self._stored = [typed_column(entry) for entry in table.blocks("column")]
        self._all = [*self._stored, *map(typed_column, table.blocks("partitionColumn"))]
        self._partitions = table.blocks("partition")
        self._zone = javatime.job_zone(table) if table.text("timeZone") else ""
        self._format = options.text("fileType").lower()
        self._picks = [self._pick(n, entry) for n, entry in enumerate(options.blocks("column"), 1)]

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(_as_source(pick.column) for pick in self._picks)

    def open(self) -> tuple[Sequence[Column], list[Task]]:
        tasks: list[Task] = []
        for partition in self._partitions:
            # To Hive, a partition without a folder is empty.
            options = _shared(
                self._options,
                path=partition.text("path"),
                column=["*"],
                columnsByName=True,
                successOnNoFile=True,
            )
            for decoder in FileReader(options, self._context, self._store, HADOOP).decoders():
                places = [self._place(pick, decoder) for pick in self._picks]
                tasks.append(partial(self._read, decoder, places, partition.items("value")))
        return self.columns, tasks

    def _pick(self, number: int, entry: Options) -> _Pick:
        if "name" not in entry:
            return _Pick(Column(f"column_{number}", TEXT), None, entry.text("value"))
        names = [column.name for column in self._all]
        if (name := entry.text("name")) not in names:
            raise SyncError(_("The Hive table has no column {name}.", name=repr(name)))
        return _Pick(self._all[names.index(name)], names.index(name))

    def _place(self, pick: _Pick, decoder: Decoder) -> int | None:
        """Where the file has the column. One that was added to the table later is NULL there."""
        if pick.place is None or pick.place >= len(self._stored):
            return None
        if self._format == "text" and len(decoder.columns) > len(self._stored):
            raise SyncError(
                _(
                    "The first line of {source} has {count} fields, but the table has {columns} "
                    "columns; a value may hold the delimiter.",
                    source=decoder.source,
                    count=len(decoder.columns),
                    columns=len(self._stored),
                )
            )
        if self._format == "text" or decoder.columns[0].name == "_col0":
            return pick.place if pick.place < len(decoder.columns) else None
        return decoder.find(pick.column.name)

    def _read(
        self, decoder: Decoder, places: list[int | None], partition: list[str | None]
    ) -> Iterator[Batch]:
        rejects = self._context.rejects
        for batch in decoder.batches([at for at in places if at is not None], rejects):
            faults: dict[int, Fault] = {}
            fields = iter(zip(batch.columns, batch.values, strict=True))
            values = []
            for pick, place in zip(self._picks, places, strict=True):
                if place is None:
                    own, field = (
                        Column("", TEXT),
                        pa.repeat(self._constant(pick, partition), len(batch)),
                    )
                else:
                    own, field = next(fields)
                if self._format == "parquet":
                    field = blame(faults, own.name, self._from_parquet(decoder, own, field))
                values.append(blame(faults, pick.column.name, self._typed(field, own, pick.column)))
            rejects.report(batch, faults, "reader")
            yield Batch(self.columns, tuple(values), batch.numbers, batch.source).without(faults)

    def _constant(self, pick: _Pick, partition: list[str | None]) -> pa.Scalar:
        text = pick.constant
        if pick.place is not None and pick.place >= len(self._stored):
            text = partition[pick.place - len(self._stored)]
        return pa.scalar(text, pa.string())

    def _typed(self, values: pa.Array, own: Column, wanted: Column) -> Converted:
        """Hive would show NULL for a value that its column cannot hold; here it is rejected."""
        if own.type == TEXT and wanted.type.kind is Kind.BINARY:
            return from_base64(values)
        if own.type.kind is wanted.type.kind is Kind.FLOAT:
            return values, {}
        if wanted.type.fixed:
            own = wanted
        return fit(values, own.type, wanted.type, Policy())

    def _from_parquet(self, decoder: Decoder, own: Column, values: pa.Array) -> Converted:
        """Hive and Spark store the moment that a timestamp is in their own zone."""
        assert isinstance(decoder, ParquetDecoder)
        if own.name in decoder.int96 or own.type.kind is Kind.INSTANT:
            zone = self._zone
            if decoder.writer_zone:
                zone = javatime.job_zone(Options({"timeZone": decoder.writer_zone}, "footer"))
            if not zone:
                raise SyncError(
                    _(
                        "{source} does not say in which zone its timestamps were written; give the "
                        "Hive datasource the time zone of its server.",
                        source=decoder.source,
                    ),
                    setting="time_zone",
                )
            moments = values if own.type.kind is Kind.INSTANT else join(values, "+00")
            values = javatime.wall_times(moments, zone)
        return without_julian((values, {}), own.type.kind)
