"""Reading delimited text: which line is the header, and which rows are whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from engine.batch import BATCH_BYTES, Batch
from engine.connectors.files import grids, headers
from engine.connectors.files.dialect import CSV_KEYS, Dialect, Fields
from engine.connectors.files.formats import Decoder
from engine.connectors.files.headers import Head, Row
from engine.connectors.files.names import column_names, is_part
from engine.connectors.files.source import Source
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.rejects import Fault, Rejects
from engine.report import log
from engine.schema import TEXT, Column

_READER_KEYS = ("trimWhitespace", "skipEmptyRecords", "useComments", "comment")
# These change no value: there is no cap on a field's length to switch off.
_IDLE_KEYS = ("safetySwitch", "captureRawRecord")
_BROKEN_QUOTE = gettext_noop("a quoted value is not closed, or text follows its closing quote")


@dataclass(frozen=True)
class Layout:
    """What a job says about its delimited files."""

    dialect: Dialect
    has_header: bool
    # None leaves it to the reader to notice a title.
    skip_lines: int | None
    # None skips blank lines, except in a file of one column, where they are its NULLs.
    skip_blank_lines: bool | None
    skip_empty_rows: bool
    detect_delimiter: bool
    # The header's names count, and the job wants these.
    by_name: bool
    names: tuple[str, ...]
    # The job wants every field.
    whole: bool

    @classmethod
    def of(cls, options: Options, *, by_name: bool, names: Sequence[str], whole: bool) -> Self:
        config = options.block("csvReaderConfig")
        config.expect((*CSV_KEYS, *_READER_KEYS, *_IDLE_KEYS))
        dialect = Dialect.of(options, config)
        if dialect.line_end in ("\n", "\r\n"):
            dialect = replace(dialect, line_end="")
        return cls(
            dialect,
            options.flag("skipHeader"),
            options.integer("skipLines", 0, 0) if options.text("skipLines") else None,
            config.flag("skipEmptyRecords") if "skipEmptyRecords" in config else None,
            options.flag("skipEmptyRows"),
            options.flag("detectDelimiter"),
            by_name,
            tuple(names),
            whole,
        )


class Delimited(Decoder):
    def __init__(self, source: Source, layout: Layout) -> None:
        self.source = source
        # A file that a job wrote has no title, and every row in it is meant.
        self._by_job = is_part(source.path)
        self._layout = layout
        skip = 0 if self._by_job and layout.by_name else layout.skip_lines or 0
        if layout.detect_delimiter and not self._by_job:
            head = headers.detect_head(source, layout.dialect, skip, layout.names)
        else:
            head = headers.read_head(source, layout.dialect, skip)
        self._dialect = head.dialect
        self._offset, self._line = head.offset, head.line
        self._header_line, self._header_text = head.line, ""
        fields: Fields = []
        if not layout.has_header:
            first = next((row.fields for row in head.rows if row.fields), [None][: len(head.rows)])
            fields = [None] * len(first)
        elif header := self._header(head):
            if header.fields is None:
                raise SyncError(
                    _(
                        "In the header of {source}, {problem}.",
                        source=source,
                        problem=_(_BROKEN_QUOTE),
                    )
                )
            self._offset, self._line = header.next_offset, header.next_line
            self._header_line, self._header_text = header.line, header.text
            fields = header.fields
            if not self._by_job:
                fields = [(text or "").strip() for text in fields]
            if layout.by_name and not self._by_job:
                # Spreadsheets save the empty columns to the right of a table, too.
                fields = fields[: max(row.filled for row in head.rows)]
        self._title_lines = self._header_line - head.line
        self.columns = tuple(Column(name, TEXT) for name in column_names(fields))

    def found_options(self) -> dict[str, Any]:
        return {"fieldDelimiter": self._dialect.delimiter}

    def batches(self, places: Sequence[int], rejects: Rejects) -> Iterator[Batch]:
        layout, name = self._layout, str(self.source)
        needed = max(places, default=0) + 1
        width = needed if layout.whole and not layout.by_name else max(needed, len(self.columns))
        names = column_names([*(c.name for c in self.columns), *[None] * width][:width])
        columns = tuple(Column(names[place], TEXT) for place in places)
        skip_blank = layout.skip_blank_lines
        if skip_blank is None:
            skip_blank = width > 1 or bool(self._dialect.null and self._dialect.quote)
        if self._title_lines:
            log(
                "INFO",
                _(
                    "The header of {name} is on line {header_line}, below a title.",
                    name=name,
                    header_line=self._header_line,
                ),
            )
        skipped = 0
        with self.source.text() as stream:
            end = self._dialect.line_end or "\n"
            above = stream.read(self._offset).removesuffix(end)
            if not above.endswith(self._header_text.removesuffix(end)):
                raise self.source.changed()
            for piece in self._dialect.pieces(stream, BATCH_BYTES, self._line, name):
                if piece.broken:
                    fault = Fault("", _(_BROKEN_QUOTE) + self._advice([piece.text]))
                    rejects.add([piece.text.rstrip("\r\n")], piece.line, name, fault, "reader")
                    continue
                grid = grids.parse(piece, self._dialect, width, find_blanks=skip_blank or width > 1)
                dropped = {
                    i
                    for i, fields in grid.odd.items()
                    if skip_blank and _is_blank(fields, self._dialect)
                }
                if layout.skip_empty_rows and width > 1 and not self._by_job:
                    empty = grids.empty_rows(grid.values)
                    empty = [i for i in empty if i not in dropped and not any(grid.odd.get(i, ()))]
                    skipped += len(empty)
                    dropped.update(empty)
                for index in sorted(grid.odd.keys() - dropped):
                    fields = grid.odd[index] or [None]
                    if uneven := self._shape_fault(fields, names, needed):
                        rejects.add(fields, grid.lines[index].as_py(), name, uneven, "reader")
                        dropped.add(index)
                values = tuple(grid.values[place] for place in places)
                yield Batch(columns, values, grid.lines, name).without(dropped)
        if skipped:
            log(
                "WARN",
                _(
                    "{skipped} rows of {name} hold nothing but separators, and are skipped.",
                    skipped=f"{skipped:,}",
                    name=name,
                ),
            )

    def _header(self, head: Head) -> Row | None:
        layout = self._layout
        first = next((row for row in head.rows if row.fields != []), None)
        if self._by_job or layout.skip_lines is not None or not first:
            return first
        found = head.header(layout.names) or first
        if layout.by_name:
            return found
        if found is not first and headers.looks_like_names(found):
            raise SyncError(
                _(
                    "Line {title_line} of {source} looks like a title, and line {header_line} like "
                    "its header: set skipLines to {lines}, or to 0 if that is a row.",
                    title_line=first.line,
                    source=self.source,
                    header_line=found.line,
                    lines=found.line - 1,
                )
            )
        return first

    def _shape_fault(self, fields: Fields, names: Sequence[str], needed: int) -> Fault | None:
        layout, count, width = self._layout, len(fields), len(names)
        # Without quotes, only the count shows that a value holds the delimiter or a line break.
        unquoted = not self._dialect.quote
        exact = layout.whole or layout.by_name or unquoted
        short = count < (width if exact else needed)
        # DataX's jobs may pick the first fields of uneven rows, but a header says how many fit.
        surplus = fields[width:] if unquoted else any(fields[width:])
        if not (short or (surplus and (exact or (layout.has_header and len(self.columns) > 1)))):
            return None
        if short and not exact:
            found = _(
                "the job reads {needed} fields, but the line has {count}",
                needed=needed,
                count=count,
            )
        elif count == 1:
            found = _("the line has 1 field, not {width}", width=width)
        else:
            found = _("the line has {count} fields, not {width}", count=count, width=width)
        delimiter = repr(self._dialect.delimiter)
        if (advice := self._advice(fields)) or short:
            return Fault(names[count] if short else "", found + advice)
        if unquoted:
            return Fault(
                "", found + _("; it may have a value that holds {delimiter}", delimiter=delimiter)
            )
        return Fault(
            "", found + _("; put quotes around a value that holds {delimiter}", delimiter=delimiter)
        )

    def _advice(self, fields: Fields) -> str:
        delimiter = self._dialect.delimiter
        for text in [*(column.name for column in self.columns[:1]), *fields[:1]]:
            other = re.search(
                f"[{''.join(headers.SEPARATORS)}]", (text or "").replace(delimiter, "")
            )
            if other and len(self.columns) <= 1:
                return _(
                    "; if {other} separates this file's fields, set that as its delimiter",
                    other=repr(other[0]),
                )
        return ""


def _is_blank(fields: Fields, dialect: Dialect) -> bool:
    """Of a line that has not the usual number of fields."""
    return not fields or (bool(dialect.quote) and len(fields) == 1 and (fields[0] or "").isspace())
