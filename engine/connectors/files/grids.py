"""From well-formed delimited text to columns, by the quickest parser that its dialect allows."""

import io
import re
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engine.arrays import NULL, contents, indexes, mend
from engine.connectors.files.dialect import ANY_LINE_END, Dialect, Fields, Piece, unescape

_LISTS = pa.list_(pa.string())


class Grid(NamedTuple):
    values: list[pa.Array]
    # The line on which each row starts.
    lines: pa.Array
    # The rows that have another number of fields, and were cut or filled to fit.
    odd: dict[int, Fields]


def parse(piece: Piece, dialect: Dialect, width: int, *, find_blanks: bool) -> Grid:
    """Unless `find_blanks`, a blank line may pass for a row of one empty field."""
    escapes_alone = dialect.backslash and not dialect.quote and len(dialect.delimiter) == 1
    if escapes_alone and not dialect.line_end and not re.search(r"\\[\r\n]", piece.text):
        return _with_escapes(piece, dialect, width, find_blanks)
    if dialect.suits_arrow:
        return _by_arrow(piece, dialect, width, find_blanks)
    if dialect.is_bare(piece.text):
        return _by_splitting(piece, dialect, width)
    rows, lines, line = [], [], piece.line
    for fields, text in dialect.records(piece.text):
        if not (dialect.comment and text.startswith(dialect.comment)):
            rows.append(fields)
            lines.append(line)
        line += dialect.count_lines(text)
    odd = {index: fields for index, fields in enumerate(rows) if len(fields) != width}
    # As to the other parsers, a blank line is one empty field.
    rows = [fields or ["" if dialect.null else None] for fields in rows]
    return Grid(_columns(pa.array(rows, _LISTS), width), pa.array(lines, pa.int64()), odd)


def empty_rows(values: list[pa.Array]) -> list[int]:
    empty = None
    for column in values:
        here = pc.equal(pc.binary_length(column), 0).fill_null(True)
        empty = here if empty is None else pc.and_(empty, here)
        if not empty.true_count:
            break
    return indexes(empty)


def _with_escapes(piece: Piece, dialect: Dialect, width: int, find_blanks: bool) -> Grid:
    """Hive's escapes. Once escaped delimiters are spelt as codes, only real ones are left."""
    text = piece.text
    if "\\" + dialect.delimiter in text:
        for mark in ("\\", dialect.delimiter):
            text = text.replace("\\" + mark, f"\\u{ord(mark):04x}")
    plain = replace(dialect, backslash=False)
    grid = parse(piece._replace(text=text), plain, width, find_blanks=find_blanks)
    for place, values in enumerate(grid.values):
        if b"\\" in contents(values).tobytes():
            grid.values[place] = mend(values, pc.match_substring(values, "\\"), unescape)[0]
    return grid


def _by_arrow(piece: Piece, dialect: Dialect, width: int, find_blanks: bool) -> Grid:
    data = piece.text.encode()
    ragged: dict[int, str] = {}
    # Arrow would take U+FEFF at the start of any piece for a byte order mark.
    guard = int(piece.text.startswith("\ufeff"))

    def set_aside(row: Any) -> str:
        ragged[row.number - 1 - guard] = row.text
        return "skip"

    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(b"\n" + data if guard else data),
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=False, block_size=len(data) + 2, skip_rows=guard
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[dialect.null],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    values = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    count = len(table) + len(ragged)
    heights = None
    if count != piece.lines:
        heights = _heights(values, "\r" in piece.text)
    odd = {index: next(dialect.records(text + "\n"))[0] for index, text in ragged.items()}
    if odd:
        places = pa.array(list(odd), pa.int64())
        every = pa.arange(0, count)
        usual = every.filter(pc.invert(pc.is_in(every, places)))
        order = pc.sort_indices(pa.concat_arrays([usual, places]))
        rest = _columns(pa.array(list(odd.values()), _LISTS), width)
        values = [pa.concat_arrays(pair).take(order) for pair in zip(values, rest, strict=True)]
        if heights is not None:
            more = _heights([pa.array(list(ragged.values()))], True)
            heights = pa.concat_arrays([heights, more]).take(order)
    if heights is None:
        lines = pa.arange(piece.line, piece.line + count)
    else:
        lines = pc.subtract(pc.cumulative_sum(heights, start=piece.line), heights)
    if find_blanks and (empty := empty_rows(values)):
        texts = data.splitlines()
        starts = lines.take(empty).to_pylist()
        odd |= {i: [] for i, at in zip(empty, starts, strict=True) if not texts[at - piece.line]}
    return Grid(values, lines, odd)


def _heights(values: list[pa.Array], has_returns: bool) -> pa.Array:
    """How many lines each row takes."""
    heights = pa.repeat(1, len(values[0]))
    for column in values:
        data = contents(column).tobytes()
        if has_returns and b"\r" in data:
            heights = pc.add(heights, pc.count_substring_regex(column, ANY_LINE_END).fill_null(0))
        elif b"\n" in data:
            heights = pc.add(heights, pc.count_substring(column, "\n").fill_null(0))
    return heights


def _by_splitting(piece: Piece, dialect: Dialect, width: int) -> Grid:
    text = piece.text if dialect.line_end else io.StringIO(piece.text, newline=None).read()
    lines = pc.split_pattern(pa.array([text]), dialect.line_end or "\n").flatten()[:-1]
    rows = pc.split_pattern(lines, dialect.delimiter)
    fields = pc.ascii_trim(rows.values, dialect.blanks) if dialect.blanks else rows.values
    fields = pc.if_else(pc.equal(fields, dialect.null), NULL, fields)
    rows = pa.ListArray.from_arrays(rows.offsets, fields)
    uneven = indexes(pc.not_equal(pc.list_value_length(rows), width))
    odd = dict(zip(uneven, rows.take(pa.array(uneven, pa.int64())).to_pylist(), strict=True))
    odd |= {index: [] for index in indexes(pc.equal(lines, ""))}
    return Grid(_columns(rows, width), pa.arange(piece.line, piece.line + len(lines)), odd)


def _columns(rows: pa.ListArray, width: int) -> list[pa.Array]:
    starts, ends = rows.offsets[:-1], rows.offsets[1:]
    places = (pc.add(starts, place) for place in range(width))
    return [rows.values.take(pc.if_else(pc.less(at, ends), at, None)) for at in places]
