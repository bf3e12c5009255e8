"""Writing the formats that have a line for each row: CSV, text, SQL and JSON Lines."""

import codecs
import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import (
    Converted,
    blame,
    contents,
    escaped,
    join,
    joined_lines,
    json_strings,
    matches,
    mend,
    refuse,
    rewrite,
)
from engine.batch import Batch
from engine.connectors.files.dialect import CSV_KEYS, Dialect
from engine.connectors.files.formats import Encoder
from engine.connectors.files.names import BYTES_MARK
from engine.connectors.files.source import HEAD_CHARACTERS, Source, read_encoding
from engine.datax.javatypes import JSON_NUMBER, NUMERIC, Display, to_base64
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.rejects import Fault
from engine.schema import Column, Kind

_UNQUOTED = gettext_noop(
    "holds the delimiter or a line break, or is the text for NULL, and would be misread in a "
    "file without quotes; write CSV, ORC or Parquet instead"
)


class Lines(Encoder):
    def __init__(self, options: Options, formats: Options) -> None:
        self._encoding = read_encoding(options)
        self._line_end = options.text("lineDelimiter") or "\n"
        self._base64 = bool(options.choice("byteEncoding", ["base64"], ""))
        pattern = options.text("dateFormat").strip() or options.text("format").strip()
        self._display = Display(formats, pattern, offsets=True)

    def start(self, stream: BinaryIO, columns: Sequence[Column], names: Sequence[str]) -> None:
        self._stream = stream
        self._columns, self._names = columns, names
        self._encoder = codecs.getincrementalencoder(self._encoding)()
        try:
            "".join([*names, self._line_end]).encode(self._encoding)
            self._put(self._begin().encode())
        except UnicodeError:
            raise SyncError(
                _("The column names cannot be written in {encoding}.", encoding=self._encoding)
            ) from None

    def encode(self, batch: Batch, faults: dict[int, Fault]) -> list[pa.Array]:
        fields = []
        for column, values in zip(batch.columns, batch.values, strict=True):
            kind = column.type.kind
            if kind == Kind.BINARY and self._base64:
                texts = to_base64(values)
            else:
                shown = self._display.text(values, kind, _('; set byteEncoding to "base64"'))
                texts = blame(faults, column.name, shown)
            if not self._encoding.startswith("utf"):
                texts = blame(faults, column.name, self._encodable(texts))
            fields.append(blame(faults, column.name, self._field(texts, kind)))
        return [self._lines(fields)]

    def write(self, arrays: Sequence[pa.Array]) -> None:
        self._put(contents(arrays[0]))

    def end(self) -> None:
        self._stream.write(self._encoder.encode("", final=True))

    def has_rows(self, source: Source) -> bool:
        with source.text() as stream:
            return self._holds_rows(stream.read(HEAD_CHARACTERS * 8))

    def _begin(self) -> str:
        return ""

    def _holds_rows(self, start: str) -> bool:
        return bool(start.strip())

    @abstractmethod
    def _field(self, texts: pa.Array, kind: Kind) -> Converted: ...

    @abstractmethod
    def _lines(self, fields: list[pa.Array]) -> pa.Array: ...

    def _put(self, data: bytes | memoryview) -> None:
        plain = self._encoding == "utf-8"
        self._stream.write(data if plain else self._encoder.encode(str(data, "utf-8")))

    def _encodable(self, texts: pa.Array) -> Converted:
        def check(text: str) -> str:
            # Some encodings turn a character that they lack into a similar one.
            if text.encode(self._encoding, "replace").decode(self._encoding) != text:
                raise ValueError(
                    _("has a character that {encoding} lacks", encoding=self._encoding)
                )
            return text

        try:
            check(str(contents(texts), "utf-8"))
        except ValueError:
            return mend(texts, pc.invert(pc.string_is_ascii(texts)), check)
        return texts, {}


class DelimitedLines(Lines):
    """`csv` quotes what any reader could misread; `text` only what would break its row."""

    def __init__(self, options: Options, formats: Options, *, csv: bool) -> None:
        super().__init__(options, formats)
        config = options.block("csvWriterConfig")
        config.expect((*CSV_KEYS, "forceQualifier", "escapeLineBreaks"))
        self._dialect = dialect = Dialect.of(options, config)
        self._line_end = dialect.line_end or "\n"
        self._always = config.flag("forceQualifier") and bool(dialect.quote)
        # As Hive escapes. It reads escaped line breaks only in a table that says so.
        self._escapes_lines = config.flag("escapeLineBreaks", True)
        marks = dict.fromkeys(["\\", dialect.delimiter[0], *self._line_end[0].strip("\r\n")])
        self._escapes = [(mark, "\\" + mark) for mark in marks]
        self._escapes += [("\n", "\\n"), ("\r", "\\r")] * self._escapes_lines
        self._header = options.texts("header")
        # DataX's users often give a text file's whole header as one item.
        self._raw_header = not csv and len(self._header) == 1
        self._inside = {dialect.delimiter, self._line_end, "\n", "\r"}
        self._starts = {dialect.quote, "\ufeff"} - {""}
        # With the delimiter ||, a value that ends in | would give its last character away.
        self._ends = {
            mark[:length]
            for mark in (dialect.delimiter, self._line_end)
            for length in range(1, len(mark))
            if (mark[:length] + mark).find(mark) < length
        }
        if dialect.quote and csv:
            self._inside.add(dialect.quote)
            self._starts = {"\ufeff", " ", "\t"}
            self._ends |= {" ", "\t"}

    def _begin(self) -> str:
        if not self._header:
            return ""
        if self._raw_header and len(self._columns) > 1:
            return self._header[0] + self._line_end
        # Only a column's mark changes a name that the job gives.
        given = zip(self._header, self._names, strict=True)
        titles = [name if name.endswith(BYTES_MARK) else title for title, name in given]
        names, reasons = self._field(pa.array(titles), Kind.TEXT)
        if reasons:
            problem = next(iter(reasons.values()))
            raise SyncError(_("In the header, {problem}.", problem=problem))
        return self._dialect.delimiter.join(names.to_pylist()) + self._line_end

    def _holds_rows(self, start: str) -> bool:
        if self._header:
            return bool(re.sub(f"(?s).*?(?:{re.escape(self._line_end)}|\n|$)", "", start, count=1))
        return bool(start)

    def _field(self, texts: pa.Array, kind: Kind) -> Converted:  # noqa: ARG002
        dialect = self._dialect
        if dialect.backslash and not dialect.quote:
            texts = escaped(texts, self._escapes)
            texts = rewrite(texts, pc.starts_with(texts, "\ufeff"), lambda each: join("\\", each))
            broken = pc.equal(texts, dialect.null)
            for mark in () if self._escapes_lines else "\r\n":
                if ord(mark) in contents(texts).tobytes():
                    broken = pc.or_(broken, pc.match_substring(texts, mark))
            return refuse(texts, broken, _(_UNQUOTED))
        if self._always:
            return self._quoted(texts), {}
        risky = pc.equal(texts, dialect.null)
        if dialect.null and dialect.quote and len(self._columns) == 1:
            # A blank line is no row.
            risky = pc.or_(risky, pc.equal(texts, ""))
        # Most columns hold none of these, which one quick search of all their text shows.
        data = contents(texts).tobytes()
        for marks, test in (
            (self._inside, pc.match_substring),
            (self._starts, pc.starts_with),
            (self._ends, pc.ends_with),
        ):
            for mark in marks:
                if mark.encode() in data:
                    risky = pc.or_(risky, test(texts, mark))
        if dialect.quote:
            return rewrite(texts, risky, self._quoted), {}
        return refuse(texts, risky, _(_UNQUOTED))

    def _quoted(self, texts: pa.Array) -> pa.Array:
        quote = self._dialect.quote
        escapes = [(quote, quote * 2)]
        if self._dialect.backslash:
            escapes = [("\\", "\\\\"), (quote, "\\" + quote)]
        return join(quote, escaped(texts, escapes), quote)

    def _lines(self, fields: list[pa.Array]) -> pa.Array:
        return joined_lines(fields, self._dialect.delimiter, self._dialect.null, self._line_end)


class SqlLines(Lines):
    def __init__(self, options: Options, formats: Options) -> None:
        super().__init__(options, formats)
        options.require("table", "quoteChar", "header")
        self._table, self._quote = options.text("table"), options.text("quoteChar")
        self._commit_size = options.integer("commitSize", 2000, 1)
        self._uncommitted = 0
        # Backquotes mean MySQL, where a backslash in a string escapes.
        self._escapes = [("\\", "\\\\")] * (self._quote == "`") + [("'", "''")]

    def write(self, arrays: Sequence[pa.Array]) -> None:
        lines = arrays[0]
        while len(lines):
            room = self._commit_size - self._uncommitted
            super().write([lines[:room]])
            self._uncommitted = (self._uncommitted + len(lines[:room])) % self._commit_size
            if not self._uncommitted:
                self._commit()
            lines = lines[room:]

    def end(self) -> None:
        self._commit()
        super().end()

    def _commit(self) -> None:
        self._put(f"commit;{self._line_end}".encode())

    def _holds_rows(self, start: str) -> bool:
        return "INSERT" in start

    def _field(self, texts: pa.Array, kind: Kind) -> Converted:  # noqa: ARG002
        return join("'", escaped(texts, self._escapes), "'"), {}

    def _lines(self, fields: list[pa.Array]) -> pa.Array:
        quote = self._quote
        table, *names = (
            quote + n.replace(quote, quote * 2) + quote for n in (self._table, *self._names)
        )
        start = f"INSERT INTO {table} ({','.join(names)}) VALUES("
        return join(start, joined_lines(fields, ",", "NULL", f");{self._line_end}"))


class JsonObjectLines(Lines):
    def _field(self, texts: pa.Array, kind: Kind) -> Converted:
        if kind in NUMERIC:
            bare = matches(texts, JSON_NUMBER)
        elif kind == Kind.BOOLEAN:
            bare = matches(texts, "true|false")
        elif kind == Kind.JSON:
            # Other JSON values go as strings, lest a reader take JSON's null for NULL.
            bare = matches(texts, r"\{[^\r\n]*\}|\[[^\r\n]*\]")
        else:
            return json_strings(texts), {}
        return rewrite(texts, pc.invert(bare), json_strings), {}

    def _lines(self, fields: list[pa.Array]) -> pa.Array:
        parts: list[pa.Array | str] = []
        for name, field in zip(self._names, fields, strict=True):
            parts += [f"{',' if parts else '{'}{json.dumps(name, ensure_ascii=False)}:", field]
        nulls = pc.JoinOptions("replace", "null")
        return pc.binary_join_element_wise(*parts, "}" + self._line_end, "", options=nulls)
