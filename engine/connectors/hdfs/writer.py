"""hdfswriter: the shared writer, with Hive's types, Hive's text and the partition to register."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

import pyarrow as pa

from engine.batch import Batch
from engine.coercion import fit_batch
from engine.coercion.rule import Policy
from engine.connectors.files import names
from engine.connectors.files.compression import ENDINGS
from engine.connectors.files.parameters import HIVE_NULL, shared_options
from engine.connectors.files.wildcards import HADOOP
from engine.connectors.files.writer import WRITER_KEYS, FileWriter
from engine.connectors.hdfs.hivetypes import typed_column
from engine.connectors.hdfs.store import KEYS, HdfsStore
from engine.datax import javatime
from engine.datax.javatypes import Display
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import TEXT, Column, Kind
from engine.transfer import Context, Writer
lazy from engine.connectors.hdfs.hiveserver import Session

_OWN_KEYS = ("fileType", "column", "hiveTable", "allowRounding", "zeroDatesAsNull")
_MICROSECONDS = 6


def make_writer(options: Options, context: Context) -> Writer:
    options.require("defaultFS", "fileType")
    if options.flag("asTable"):
        # A datasource's files have the types of their rows, like those of any other folder.
        return FileWriter(_shared(options), context, HdfsStore(options))
    return TypedWriter(options, context)


def _shared(options: Options, **changes: object) -> Options:
    kind = options.choice("fileType", ("text", "orc", "parquet", "csv", "jsonl"), "")
    if kind == "text":
        config = {"useTextQualifier": False, **options.block("csvWriterConfig").values}
        changes |= {"nullFormat": options.text("nullFormat", HIVE_NULL), "csvWriterConfig": config}
    own = (*KEYS, *_OWN_KEYS)
    return shared_options(options, own, WRITER_KEYS, ["parquetSchema"], fileFormat=kind, **changes)


class TypedWriter(FileWriter):
    _for_hive = True

    def __init__(self, options: Options, context: Context) -> None:
        options.require("column")
        self._targets = [typed_column(entry) for entry in options.blocks("column")]
        self._table = options.block("hiveTable")
        # The columns that the rows fill, in the rows' order. Any others are NULL.
        order = [column.name for column in self._targets]
        self._places = [order.index(name) for name in self._table.texts("written")]
        self._places = self._places or list(range(len(order)))
        zone = javatime.job_zone(context.formats) if context.formats.text("timeZone") else ""
        self._policy = Policy(
            rounding=options.flag("allowRounding"),
            zero_dates_as_null=options.flag("zeroDatesAsNull"),
            zone=javatime.zone_info(zone) if zone else None,
        )
        self._display = Display(context.formats, offsets=True)
        # Hive keeps bytes as base64, and in a column of times it reads only one spelling.
        shared = _shared(options, suffix=_ending(options), byteEncoding="base64")
        plain = replace(context, formats=Options(None, context.formats.path))
        super().__init__(shared, plain, HdfsStore(options))
        self._register_sql = self._table.text("registerSql")
        self._appends_empty_files = not self._table.values

    def check(self, source: Sequence[Column]) -> None:
        super().check(self._file_columns(source))
        # A partition that was dropped from an external table leaves its files.
        if self._register_sql and self._mode != "truncate" and self._earlier(self._files):
            raise SyncError(
                _(
                    "{folder} already holds files, which would be rows of the new partition. "
                    "Remove them, or add the partition yourself to keep them.",
                    folder=self._folder,
                )
            )

    def open(self, source: Sequence[Column], tasks: int) -> None:  # noqa: ARG002
        self.check(source)
        self._columns = self._file_columns(source)
        self._begin(self._columns)

    def prepare(self, batch: Batch, task: int) -> Callable[[], None]:
        targets = [self._targets[place] for place in self._places]
        for place, (column, target) in enumerate(zip(batch.columns, targets, strict=True)):
            if column.type.kind in javatime.TEMPORAL and target.type.kind is Kind.TEXT:
                texts = self._display.text(batch.values[place], column.type.kind)[0]
                batch = batch.with_column(place, Column(column.name, TEXT), texts)
        fitted = fit_batch(batch, targets, self._policy, self._rejects)
        filled = dict(zip(self._places, fitted.values, strict=True))
        values = tuple(
            filled[place] if place in filled else pa.nulls(len(fitted), pa.string())
            for place in range(len(self._columns))
        )
        return super().prepare(replace(fitted, columns=self._columns, values=values), task)

    def finish(self) -> None:
        super().finish()
        # Before the file appears: an empty partition harms nobody, but rows that a failed run
        # had published would be doubled by the next.
        if self._mode != "truncate":
            self._register()

    def commit(self) -> None:
        super().commit()
        # Only now, or the files that it has replaced would have been rows for a moment.
        if self._mode == "truncate":
            self._register()

    def _register(self) -> None:
        if self._register_sql:
            with closing(Session(self._table.block("server"))) as session:
                session.run(self._register_sql)

    def _file_columns(self, source: Sequence[Column]) -> tuple[Column, ...]:
        if len(source) != len(self._places):
            problem = _(
                "has {count} entries, but the rows have {columns} columns",
                count=len(self._places),
                columns=len(source),
            )
            raise self._options.error("column", problem)
        scales = {at: c.type.scale or 0 for at, c in zip(self._places, source, strict=True)}
        columns = []
        for place, column in enumerate(self._targets):
            if column.type.kind is Kind.OTHER and self._format in names.COLUMNAR:
                raise SyncError(
                    _(
                        "{name} is {type}, which only Hive itself can write.",
                        name=column.name,
                        type=column.type,
                    )
                )
            # Arrow's nanoseconds end in 2262, so they are used only for a source that has them.
            coarse = column.type.kind is Kind.DATETIME and scales.get(place, 0) <= _MICROSECONDS
            type_ = replace(column.type, scale=_MICROSECONDS) if coarse else column.type
            columns.append(Column(column.name, type_))
        return tuple(columns)

    def _refuse_folders(self, folders: list[str]) -> None:
        inner = [name for name in folders if not HADOOP.skips(name)]
        if inner and self._table.values and self._mode == "truncate":
            raise SyncError(
                _(
                    "{folder} cannot be replaced: it has the folder {inner}.",
                    folder=self._folder,
                    inner=inner[0],
                )
            )

    def _earlier(self, files: list[str]) -> list[str]:
        if self._table.values:
            return [name for name in files if not HADOOP.skips(name)]
        return [name for name in files if names.is_part_of(name, self._stem)]


def _ending(options: Options) -> str:
    """As in DataX. Hadoop knows a text file's compression by its name alone."""
    kind, compression = (options.text(key).strip().lower() for key in ("fileType", "compress"))
    if kind in names.COLUMNAR:
        return ".parquet" * (kind == "parquet")
    return next((ending for ending, name in ENDINGS.items() if name == compression), "")
