"""The start of a delimited file: its separator, any title lines, and its header."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from engine.connectors.files.dialect import Dialect, Fields
from engine.connectors.files.source import HEAD_CHARACTERS, Source

SEPARATORS = (",", ";", "\t", "|")
_ROWS = 40


class Row(NamedTuple):
    # None for a line with broken quoting.
    fields: Fields | None
    text: str
    line: int
    # Where the next row starts.
    next_offset: int
    next_line: int

    @property
    def filled(self) -> int:
        """How far its values reach."""
        return max((i for i, text in enumerate(self.fields or (), 1) if text), default=0)


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    # Where the rows start, after the lines that the job skips.
    offset: int
    line: int
    rows: list[Row]

    @property
    def width(self) -> int:
        """How far the values of most rows reach; the greater, if two are as common."""
        counts = Counter(row.filled for row in self.rows if row.filled)
        return max(counts, key=lambda filled: (counts[filled], filled), default=0)

    def header(self, names: Collection[str] = ()) -> Row | None:
        """The first row that is no title, or an earlier one that holds all of `names`."""
        width = self.width
        for place, row in enumerate(self.rows):
            if row.fields is None and place + 1 == len(self.rows):
                return row
            if not row.filled:
                continue
            blank_below = any(not each.filled for each in self.rows[place + 1 : place + 4])
            narrow = row.filled * 2 <= width or (row.filled < width and blank_below)
            if not narrow or (names and holds(row, names)):
                return row
        return None


def holds(row: Row | None, names: Collection[str]) -> bool:
    present = {(text or "").strip().lower() for text in (row and row.fields) or ()}
    return all(name.strip().lower() in present for name in names)


def looks_like_names(row: Row) -> bool:
    fields = row.fields or []
    return len(set(fields)) == len(fields) and all(re.match(r"\s*[^\W\d]", f or "") for f in fields)


def read_head(source: Source, dialect: Dialect, skip: int) -> Head:
    rows: list[Row] = []
    with source.text() as stream:
        start = offset = sum(map(len, islice(iter(stream.readline, ""), skip)))
        for piece in dialect.pieces(stream, HEAD_CHARACTERS, skip + 1, str(source)):
            line = piece.line
            records = [(None, piece.text)] if piece.broken else dialect.records(piece.text)
            for fields, text in islice(records, _ROWS):
                offset += len(text)
                rows.append(Row(fields, text, line, offset, line + dialect.count_lines(text)))
                line = rows[-1].next_line
            if len(rows) >= _ROWS or (offset > 8 * HEAD_CHARACTERS and len(rows) > 1):
                break
    return Head(dialect, start, skip + 1, rows)


def detect_head(source: Source, dialect: Dialect, skip: int, names: Collection[str]) -> Head:
    """The head by the separator that gives the wanted names, or else the most even rows."""
    with source.text() as stream:
        start = stream.read(HEAD_CHARACTERS)
    # Excel reads such a first line as the name of the separator.
    if hint := re.match(r'"?sep=([^"\r\n])"?[\r\n]', start):
        return read_head(source, replace(dialect, delimiter=hint[1]), max(skip, 1))
    others = [each for each in SEPARATORS if each in start and each != dialect.delimiter]
    heads = [
        read_head(source, replace(dialect, delimiter=each), skip)
        for each in (dialect.delimiter, *others)
    ]

    def merit(head: Head) -> tuple[bool, int, int]:
        header = head.header(names)
        width = len(header.fields or ()) if header else 0
        even = sum(len(row.fields or ()) == width for row in head.rows) if width > 1 else 0
        if header and header.line > head.line and not looks_like_names(header):
            even = 0
        return bool(names) and holds(header, names), even, width if even else 0

    best = max(heads, key=merit)
    return read_head(source, replace(best.dialect, trim=True), skip) if _is_spaced(best) else best


def _is_spaced(head: Head) -> bool:
    """Typed as "id, name": every name follows a space, which is then part of the separator."""
    header = head.header()
    later = ((header and header.fields) or [])[1:]
    return bool(header and later and looks_like_names(header)) and all(
        text and text.startswith(" ") for text in later
    )
