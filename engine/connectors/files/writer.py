"""Every file writer: one new file for each run, which appears whole or not at all."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from posixpath import join
from typing import BinaryIO

import pyarrow as pa

from engine.batch import Batch
from engine.connectors.files import names
from engine.connectors.files.compression import WRITTEN, packed, read_compression
from engine.connectors.files.formats import Encoder
from engine.connectors.files.publication import Publication, visible
from engine.connectors.files.source import Source, read_encoding
from engine.connectors.files.store import Store, file_errors
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.rejects import Fault
from engine.report import log
from engine.schema import Column, Kind
from engine.transfer import Context, Writer
lazy from engine.connectors.files import lines, orc, parquet

WRITER_KEYS = (
    *("path", "fileName", "writeMode", "fileFormat", "fieldDelimiter", "lineDelimiter", "header"),
    *("encoding", "nullFormat", "compress", "dateFormat", "format", "byteEncoding", "suffix"),
    *("csvWriterConfig", "table", "quoteChar", "commitSize", "allowEmpty", "root", "asTable"),
    "receipt",
)
_FORMATS = ("text", "csv", "sql", "jsonl", *names.COLUMNAR)
# Most file systems allow 255 bytes, of which the part's id takes 38.
_LONGEST_NAME = 217


class FileWriter(Writer):
    _for_hive = False

    def __init__(self, options: Options, context: Context, store: Store) -> None:
        options.expect(WRITER_KEYS)
        options.require("path", "fileName", "writeMode")
        self._options, self._rejects = options, context.rejects
        self._store = store
        self._folder = options.text("path")
        self._mode = options.choice("writeMode", ("truncate", "append", "nonConflict"), "")
        self._format = options.choice("fileFormat", _FORMATS, "text")
        self._stem, self._ending = options.text("fileName"), options.text("suffix").strip()
        self._name = self._stem + self._ending
        if "/" in self._name or "\0" in self._name or len(self._name.encode()) > _LONGEST_NAME:
            problem = _(
                "must be a file's name without a folder, of at most {longest_name} bytes",
                longest_name=_LONGEST_NAME,
            )
            raise options.error("fileName", problem)
        # A table is the file of its name together with its parts, and they keep its ending.
        self._as_table = options.flag("asTable")
        # A job that finds nothing new every minute should not fill the folder.
        self._appends_empty_files = not self._as_table
        if self._as_table:
            self._stem, *endings = names.split_endings(self._name)
            self._ending = "".join(endings)
        self._receipt = options.text("receipt")
        if not re.fullmatch("(?:[0-9a-f]{32})?", self._receipt):
            raise options.error("receipt", _("must be 32 hexadecimal digits"))
        self._allow_empty = options.flag("allowEmpty")
        self._compression = ""
        self._encoder = self._make_encoder(context.formats)
        self._publication = Publication(self._store, self._folder)
        self._stream: BinaryIO | None = None
        self._files: list[str] = []
        self._rows = 0

    def check(self, source: Sequence[Column]) -> None:
        self._column_names(source)
        if self._store.is_file(self._folder):
            raise self._options.error(
                "path", _("must be a folder, but {folder} is a file", folder=self._folder)
            )
        self._files = []
        if self._store.is_folder(self._folder):
            self._files, folders = visible(self._store, self._folder)
            self._refuse_folders(folders)
        self._refuse_conflict(self._files)

    def open(self, source: Sequence[Column], tasks: int) -> None:  # noqa: ARG002
        self.check(source)
        self._begin(source)

    def prepare(self, batch: Batch, task: int) -> Callable[[], None]:  # noqa: ARG002
        faults: dict[int, Fault] = {}
        encoded = replace(batch, values=tuple(self._encoder.encode(batch, faults)))
        self._rejects.report(batch, faults)
        return partial(self._write, encoded.without(faults).values)

    def finish(self) -> None:
        assert self._stream
        with file_errors("write in", self._folder):
            self._encoder.end()
            self._stream.close()
        self._publication.seal()

    def commit(self) -> None:
        self._publication.publish(self._choose, replaces=self._mode == "truncate")

    def close(self) -> None:
        if self._stream and not self._stream.closed:
            with suppress(OSError, SyncError):
                self._encoder.abandon()
                self._stream.close()
        self._publication.close()
        self._store.close()

    def _begin(self, columns: Sequence[Column]) -> None:
        self._stream = self._publication.begin(self._new_name())
        with file_errors("write in", self._folder):
            if self._compression:
                self._stream = packed(self._stream, self._compression, "wb")
            self._encoder.start(self._stream, columns, self._column_names(columns))

    def _make_encoder(self, formats: Options) -> Encoder:
        options = self._options
        if self._format == "parquet":
            return parquet.ParquetEncoder(
                read_compression(options, parquet.COMPRESSIONS), for_hive=self._for_hive
            )
        if self._format == "orc":
            return orc.OrcEncoder(read_compression(options, orc.COMPRESSIONS))
        self._compression = read_compression(options, WRITTEN)
        if self._format == "sql":
            return lines.SqlLines(options, formats)
        if self._format == "jsonl":
            return lines.JsonObjectLines(options, formats)
        return lines.DelimitedLines(options, formats, csv=self._format == "csv")

    def _column_names(self, source: Sequence[Column]) -> list[str]:
        header = self._options.texts("header")
        whole_line = self._format == "text" and len(header) == 1
        if header and len(header) != len(source) and not whole_line:
            problem = _(
                "has {count} names, but the rows have {columns} columns",
                count=len(header),
                columns=len(source),
            )
            raise self._options.error("header", problem)
        titles = names.column_names(header or [column.name for column in source])
        if not (self._as_table and "byteEncoding" in self._options):
            return titles
        pairs = [(t, c.type.kind == Kind.BINARY) for t, c in zip(titles, source, strict=True)]
        for title, is_binary in pairs:
            if title.endswith(names.BYTES_MARK) and not is_binary:
                raise SyncError(
                    _("The column {title} would be read back as bytes; rename it.", title=title)
                )
        return [title + names.BYTES_MARK * is_binary for title, is_binary in pairs]

    def _write(self, arrays: Sequence[pa.Array]) -> None:
        with file_errors("write in", self._folder):
            self._encoder.write(arrays)
        self._rows += len(arrays[0])

    def _refuse_folders(self, folders: list[str]) -> None:
        # Its files would be read as rows of the table, and no replace would remove them.
        if self._as_table and self._name in folders:
            raise SyncError(
                _(
                    "{name} is a folder; to write into it, name a table like {name}/rows.",
                    name=self._name,
                )
            )

    def _refuse_conflict(self, files: list[str]) -> None:
        taken = [name for name in files if name.startswith(self._stem)]
        if self._mode == "nonConflict" and taken:
            raise SyncError(
                _(
                    "{folder} already holds {taken}, and writeMode is nonConflict.",
                    folder=self._folder,
                    taken=taken[0],
                )
            )

    def _earlier(self, files: list[str]) -> list[str]:
        """The files that earlier runs of this job wrote, and that a truncate replaces."""
        parts = [name for name in files if name != self._name == names.table_of(name)]
        return parts + [self._name] * (self._as_table and self._name in files)

    def _new_name(self) -> str:
        old = self._earlier(self._files) if self._mode == "truncate" and not self._receipt else []
        # Taking the one old file's place makes the usual replace a single step for every reader.
        if len(old) == 1 and self._store.overwrites:
            is_alike = names.table_of(old[0]) == self._stem + self._ending
            if is_alike and names.is_part_of(old[0], self._stem):
                return old[0]
        return self._stem + names.part_id(self._receipt) + self._ending

    def _choose(self, files: list[str]) -> Sequence[str] | None:
        self._refuse_conflict(files)
        old = self._earlier(files)
        if self._mode != "truncate":
            return [] if self._rows or not old or self._appends_empty_files else None
        if not self._rows and not self._allow_empty and any(map(self._has_rows, old)):
            raise SyncError(
                _(
                    "The source gave no rows, so replacing {name} would leave it empty; if that is "
                    'meant, allow it in the job ("allowEmpty": true).',
                    name=self._name,
                )
            )
        if old:
            log(
                "INFO",
                _(
                    "Replacing the earlier files of {name}: {count}.",
                    name=self._name,
                    count=len(old),
                ),
            )
        return old

    def _has_rows(self, name: str) -> bool:
        path = join(self._folder, name)
        compression = "" if self._format in names.COLUMNAR else names.compression_of(name)
        source = Source(
            self._store, path, compression or self._compression, read_encoding(self._options)
        )
        try:
            return self._encoder.has_rows(source)
        except SyncError:
            # What cannot be read may well hold rows.
            return True
