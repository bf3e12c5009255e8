"""Every file reader: finds the files, and picks and types the job's columns in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from posixpath import basename, relpath
from typing import NamedTuple, Self

import pyarrow as pa

from engine.arrays import blame
from engine.batch import Batch
from engine.connectors.files import names, wildcards
from engine.connectors.files.base64_columns import with_bytes
from engine.connectors.files.compression import ENDINGS, read_compression
from engine.connectors.files.formats import Decoder, DecoderMaker
from engine.connectors.files.source import Source, read_encoding
from engine.connectors.files.store import Store
from engine.datax.javatime import DatePattern
from engine.datax.javatypes import AS_TEXT, Display, Parser, parser
from engine.datax.options import Options
from engine.errors import MissingTableError, SyncError
from engine.messages import gettext as _
from engine.rejects import Fault
from engine.schema import TEXT, Column, ColumnType, Kind, Trait
from engine.transfer import Context, Reader, Task
lazy from engine.connectors.files.delimited import Delimited, Layout
lazy from engine.connectors.files.jsonlines import JsonLines
lazy from engine.connectors.files.orc import OrcDecoder
lazy from engine.connectors.files.parquet import ParquetDecoder

READER_KEYS = (
    *("path", "column", "fieldDelimiter", "encoding", "skipHeader", "nullFormat", "compress"),
    *("csvReaderConfig", "bufferSize", "fileFormat", "lineDelimiter", "skipLines", "root"),
    *("columnsByName", "detectDelimiter", "skipEmptyRows", "dateFormat", "decimalMark"),
    *("keepTypes", "successOnNoFile"),
)
_COLUMN_KEYS = ("type", "index", "name", "value", "format", "byteEncoding", "staged", "asWritten")
_FORMATS = ("text", "csv", "jsonl", *names.COLUMNAR)
_LISTED_NAMES = 12


@dataclass(frozen=True)
class Pick:
    """One entry of `column`: a field by its place or its name, or a constant."""

    name: str = ""
    index: int | None = None
    constant: pa.Array | None = None
    # None keeps the file's own type.
    parser: Parser | None = None
    as_written: bool = False


class _Shape(NamedTuple):
    table: str
    columns: frozenset[str]

    @classmethod
    def of(cls, decoder: Decoder) -> Self:
        table = names.table_of(basename(decoder.source.path))
        return cls(table, frozenset(column.name for column in decoder.columns))


class FileReader(Reader):
    def __init__(
        self,
        options: Options,
        context: Context,
        store: Store,
        search: wildcards.Search = wildcards.ACROSS_FOLDERS,
    ) -> None:
        options.expect(READER_KEYS)
        options.require("path")
        self._options, self._context = options, context
        self._store, self._search = store, wildcards.TABLES if store.root else search
        self._format = options.choice("fileFormat", _FORMATS, "csv")
        self._delimited = self._format in ("text", "csv")
        self._by_name = options.flag("columnsByName", not self._delimited)
        self._encoding = read_encoding(options)
        # The columnar formats name their own compression.
        self._packed = self._format not in names.COLUMNAR
        kinds = tuple(ENDINGS.values())
        self._compression = read_compression(options, kinds) if self._packed else ""
        self._date_format = options.text("dateFormat").strip()
        # A pattern that cannot be read is refused now, and not at the first date.
        DatePattern(self._date_format)
        mark = options.choice("decimalMark", (".", ","), "")
        # JSON has one way to write a number.
        self._decimal_mark = "" if self._format == "jsonl" else mark
        self._display = Display(context.formats, offsets=True)
        self._whole = options.items("column") in ([], ["*"])
        self._picks = [] if self._whole else [self._pick(e) for e in options.blocks("column")]
        self._make_decoder = self._decoder_maker()

    def open(self) -> tuple[Sequence[Column], list[Task]]:
        decoders = self.decoders()
        picks = self._picks or self._every_column(decoders)
        shapes = set(map(_Shape.of, decoders))
        places = [[self._place(pick, d, shapes) for pick in picks] for d in decoders]
        columns = tuple(
            self._column(number, pick, decoders, [each[number] for each in places])
            for number, pick in enumerate(picks)
        )
        regional = tuple(map(self._regional, picks, columns, strict=True))
        # What a job wrote is in ISO form, whatever people write in that folder.
        spelt = [columns if names.is_part(d.source.path) else regional for d in decoders]
        files = zip(decoders, places, spelt, strict=True)
        tasks: list[Task] = [partial(self._read, d, picks, at, own) for d, at, own in files]
        return regional if regional in spelt else columns, tasks

    def close(self) -> None:
        self._store.close()

    def decoders(self, most: int | None = None) -> list[Decoder]:
        """One for each file that holds anything."""
        files = map(self._source, self.paths())
        made = (self._make_decoder(source) for file in files for source in file.members())
        filled = list(islice((decoder for decoder in made if decoder.columns), most))
        return [with_bytes(d) for d in filled] if self._by_name and self._packed else filled

    def paths(self) -> list[str]:
        store, patterns = self._store, self._options.texts("path")
        paths = self._search.find(store, patterns)
        if self._options.flag("successOnNoFile"):
            return paths
        if not paths:
            raise MissingTableError(
                _("No file matches {pattern}.", pattern=self._shown(patterns[0]))
            )
        for path in patterns:
            may_lack = self._search.is_pattern(path)
            if not (may_lack or path in paths or store.is_folder(path) or store.is_file(path)):
                raise MissingTableError(
                    _("There is no file or folder {path}.", path=self._shown(path))
                )
        return paths

    def _shown(self, path: str) -> str:
        return relpath(path, self._store.root) if self._store.root else path

    def _source(self, path: str) -> Source:
        ending = names.split_endings(path)[1].lower()
        own_format = names.FORMATS.get(ending, self._format)
        # A datasource's subfolder is read in one format, which would garble a file of another.
        if self._store.root and own_format != self._format and ending != ".txt":
            raise SyncError(
                _(
                    "{path} is not in the datasource's format; name such files by a pattern "
                    "that ends in *{ending}.",
                    path=self._shown(path),
                    ending=ending,
                )
            )
        by_ending = names.compression_of(path) if self._packed else ""
        compression = self._compression or by_ending
        return Source(self._store, path, compression, self._encoding, name=self._shown(path))

    def _decoder_maker(self) -> DecoderMaker:
        if self._format == "parquet":
            return ParquetDecoder
        if self._format == "orc":
            return OrcDecoder
        if self._format == "jsonl":
            return partial(JsonLines, whole=self._whole)
        wanted = [pick.name for pick in self._picks if pick.name and pick.constant is None]
        layout = Layout.of(self._options, by_name=self._by_name, names=wanted, whole=self._whole)
        return partial(Delimited, layout=layout)

    def _pick(self, entry: Options) -> Pick:
        entry.expect(_COLUMN_KEYS)
        name = entry.text("name")
        # A form-built job names types only because DataX asks for them.
        is_typed = "type" in entry and not self._options.flag("keepTypes")
        typed = parser(entry, self._context.formats) if is_typed else None
        if "value" in entry:
            if "index" in entry:
                raise entry.error("value", _("cannot stand beside index: give one of the two"))
            text = entry.text("value")
            null = not self._by_name and self._options.values.get("nullFormat") == text
            constant = (typed or AS_TEXT).constant(None if null else text, entry)
            return Pick(name, constant=constant, parser=typed or AS_TEXT)
        if name and (self._by_name or "index" not in entry):
            if self._delimited and not self._by_name:
                raise entry.error("name", _('picks a column only with "columnsByName": true'))
            return Pick(name, parser=typed, as_written=entry.flag("asWritten"))
        entry.require("index")
        return Pick(
            name, entry.integer("index", 0, 0), parser=typed, as_written=entry.flag("asWritten")
        )

    def _every_column(self, decoders: list[Decoder]) -> list[Pick]:
        if not decoders:
            raise MissingTableError(
                _(
                    "{path} is empty, so its columns are unknown.",
                    path=self._shown(self._options.texts("path")[0]),
                )
            )
        if self._by_name:
            found = dict.fromkeys(column.name for column in decoders[0].columns)
            for decoder in decoders[1:]:
                new = (c.name for c in decoder.columns if decoders[0].find(c.name) is None)
                found |= dict.fromkeys(new)
            return [Pick(name) for name in found]
        widest = max(decoders, key=lambda decoder: len(decoder.columns) > 1)
        return [Pick(column.name, index) for index, column in enumerate(widest.columns)]

    def _place(self, pick: Pick, decoder: Decoder, shapes: set[_Shape]) -> int | None:
        """Where a file has that column. None is a constant, or a column that is all NULL."""
        if pick.constant is not None:
            return None
        if pick.index is not None:
            if pick.index >= len(decoder.columns) and not self._delimited:
                raise SyncError(
                    _(
                        "{source} has no column with the index {index}.",
                        source=decoder.source,
                        index=pick.index,
                    )
                )
            return pick.index
        if (place := decoder.find(pick.name)) is not None:
            return place
        having = (shape for shape in shapes if pick.name in shape.columns)
        if names.is_part(decoder.source.path):
            # A job may have written only some of the columns; but not those of another table.
            own = _Shape.of(decoder)
            if any(own.table == shape.table or own.columns < shape.columns for shape in having):
                return None
        elif self._format == "jsonl" and any(having):
            # JSON may leave its NULLs out.
            return decoder.add_column(pick.name)
        present = [repr(column.name) for column in decoder.columns]
        listed = ", ".join(present[:_LISTED_NAMES]) + ", …" * (len(present) > _LISTED_NAMES)
        raise SyncError(
            _(
                "{source} has no column {name}, only {listed}.",
                source=decoder.source,
                name=repr(pick.name),
                listed=listed,
            )
        )

    def _column(
        self, number: int, pick: Pick, decoders: list[Decoder], places: list[int | None]
    ) -> Column:
        found = [
            decoder.columns[place]
            for decoder, place in zip(decoders, places, strict=True)
            if place is not None and place < len(decoder.columns)
        ]
        name = pick.name or (found[0].name if found else f"column_{number + 1}")
        types = {column.type for column in found} or {TEXT}
        if pick.parser:
            return Column(name, pick.parser.type)
        if len(kinds := {each.kind for each in types}) > 1:
            one, other = sorted(kinds)[:2]
            raise SyncError(
                _(
                    "The column {name} is {one} in one file and {other} in another; give it a type "
                    "in the reader's column list.",
                    name=name,
                    one=one,
                    other=other,
                )
            )
        type_ = types.pop() if len(types) == 1 else ColumnType(kinds.pop())
        if pick.as_written and type_.kind is Kind.TEXT:
            type_ = replace(type_, traits=type_.traits | {Trait.AS_WRITTEN})
        return Column(name, type_)

    def _regional(self, pick: Pick, column: Column) -> Column:
        if column.type.kind is not Kind.TEXT or pick.constant is not None:
            return column
        spelt = replace(column.type, date_format=self._date_format, decimal_mark=self._decimal_mark)
        return replace(column, type=spelt)

    def _read(
        self,
        decoder: Decoder,
        picks: list[Pick],
        places: list[int | None],
        columns: tuple[Column, ...],
    ) -> Iterator[Batch]:
        rejects = self._context.rejects
        for batch in decoder.batches([at for at in places if at is not None], rejects):
            if not len(batch):
                continue
            faults: dict[int, Fault] = {}
            fields = iter(zip(batch.columns, batch.values, strict=True))
            values = []
            for pick, place, column in zip(picks, places, columns, strict=True):
                if place is None:
                    values.append(_repeated(pick, column, len(batch)))
                    continue
                own, field = next(fields)
                if pick.parser:
                    field = blame(faults, column.name, self._display.text(field, own.type.kind))
                    field = blame(faults, column.name, pick.parser.parse(field))
                values.append(field)
            rejects.report(batch, faults, "reader")
            yield replace(batch, columns=columns, values=tuple(values)).without(faults)


def _repeated(pick: Pick, column: Column, count: int) -> pa.Array:
    if pick.constant is not None:
        return pa.repeat(pick.constant[0], count)
    return pa.nulls(count, pa.binary() if column.type.kind == Kind.BINARY else pa.string())
