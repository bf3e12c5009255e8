"""Rows out of PostgreSQL through COPY, parsed by Arrow."""

import select
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engine.arrays import FREE_TEXT, escaped, float_text, from_hex
from engine.batch import BATCH_BYTES
from engine.schema import Column, ColumnType, Kind

# PostgreSQL's text never holds NUL, so that can stand in for a backslash meanwhile.
_UNESCAPES = (
    ("\\\\", "\0"),
    *(("\\" + letter, plain) for letter, plain in zip("nrtbfv", "\n\r\t\b\f\v", strict=True)),
    ("\0", "\\"),
)
_PARSING = pyarrow.csv.ParseOptions(
    delimiter="\t", quote_char=False, escape_char=False, ignore_empty_lines=False
)
# Arrow drops a byte order mark at the start of its input, so a line to skip goes first.
_FIRST_LINE = b"-\n"
_END_OF_COPY = -1
# Older servers print 0.1 as 0.10000000000000001.
_FIRST_WITH_SHORTEST_FLOATS = 120_000
# Larger blocks leave the allocator's memory in pieces, and smaller ones make too many arrays.
_BLOCK_BYTES_PER_COLUMN = 1 << 15

BINARY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
BINARY_END = b"\xff\xff"


def copy_out(
    connection: psycopg.Connection[Any], query: str, columns: Sequence[Column]
) -> Iterator[list[pa.Array]]:
    version = connection.info.server_version
    names = [str(index) for index in range(len(columns))]
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=["\\N"],
        strings_can_be_null=True,
        check_utf8=False,
    )
    for lines in _messages(connection.pgconn, f"COPY (\n{query}\n) TO STDOUT"):
        block = max(
            _BLOCK_BYTES_PER_COLUMN * len(columns), 2 * pc.max(pc.binary_length(lines)).as_py()
        )
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=block, skip_rows=1, column_names=names
        )
        table = pyarrow.csv.read_csv(lines.buffers()[2], reading, _PARSING, converting)
        pairs = zip(table.columns, columns, strict=True)
        yield [_decoded(_whole(values), column.type, version) for values, column in pairs]


def copy_out_packed(connection: psycopg.Connection[Any], query: str) -> Iterator[pa.Array]:
    statement = f"COPY (\n{query}\n) TO STDOUT (FORMAT binary)"
    for number, rows in enumerate(_messages(connection.pgconn, statement)):
        # The header comes with the first row, and the trailer as a message of its own.
        if not number:
            first = pc.binary_replace_slice(rows[:1], 0, len(BINARY_START), "")
            rows = pa.concat_arrays([first, rows[1:]])  # noqa: PLW2901
        yield rows[:-1] if rows[-1].as_py() == BINARY_END else rows


def _messages(pgconn: psycopg.pq.abc.PGconn, statement: str) -> Iterator[pa.Array]:
    """Rows, a batch at a time. libpq is used directly: a cursor costs thrice as much."""
    poll = select.poll()
    poll.register(pgconn.socket, select.POLLIN)

    def receive() -> None:
        poll.poll()
        pgconn.consume_input()

    def check_result() -> bool:
        while pgconn.is_busy():
            receive()
        result = pgconn.get_result()
        if result is not None and result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        return result is not None

    pgconn.send_query(statement.encode())
    while pgconn.flush():
        select.select([], [pgconn.socket], [])
    check_result()
    next_line = pgconn.get_copy_data
    text, ends = bytearray(_FIRST_LINE), array("i", [len(_FIRST_LINE)])
    while True:
        note = ends.append
        size, line = next_line(1)
        while size > 0:
            text += line
            note(len(text))
            size, line = next_line(1)
        if size == _END_OF_COPY:
            break
        if len(text) >= BATCH_BYTES:
            yield _rows(text, ends)
            text, ends = bytearray(_FIRST_LINE), array("i", [len(_FIRST_LINE)])
        receive()
    while check_result():
        pass
    if len(ends) > 1:
        yield _rows(text, ends)


def _rows(text: bytearray, ends: array[int]) -> pa.Array:
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.binary(), len(ends) - 1, buffers)


def _whole(values: pa.ChunkedArray) -> pa.Array:
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _decoded(values: pa.Array, type_: ColumnType, version: int) -> pa.Array:
    kind = type_.kind
    if kind is Kind.FLOAT and version < _FIRST_WITH_SHORTEST_FLOATS:
        return float_text(values.cast(pa.float32() if type_.precision == 32 else pa.float64()))
    if kind is Kind.BOOLEAN:
        return pa.array(["0", "1"]).take(pc.equal(values, "t").cast(pa.int8()))
    if kind is Kind.BINARY:
        return from_hex(pc.binary_replace_slice(values, 0, len("\\\\x"), ""))
    return escaped(values, _UNESCAPES) if kind in FREE_TEXT else values
