"""Rows out of MySQL: its text protocol, taken apart a column at a time by Arrow."""

import re
from array import array
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import as_float32_text, escaped, join, rewrite
from engine.batch import BATCH_BYTES
from engine.connectors.mysql.link import Link
from engine.connectors.mysql.session import Session
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import TEXT, Column, Kind, Trait
from engine.statements import select_list

# A value starts with its length, in one byte up to 250. These bytes say otherwise.
_NULL = 251
_LENGTH_BYTES = {252: 2, 253: 3, 254: 8}
_ZERO, _ONE, _HIGH_HALF = (pa.scalar(number, pa.int64()) for number in (0, 1, 32))
_TWICE = " (a time that came twice)"


def exact_expression(value: str, column: Column, *, offset_is_known: bool) -> str:
    """SQL for the types that MySQL would send rounded, as raw bits, or without their offset."""
    type_ = column.type
    if type_.kind is Kind.FLOAT and type_.precision == 32:
        return f"{value} * 1e0"
    if type_.kind in (Kind.BITS, Kind.BOOLEAN):
        return f"LPAD(BIN({value} + 0), {type_.length}, '0')"
    if type_.kind is Kind.INSTANT and not offset_is_known:
        seconds = f"TIMESTAMPDIFF(SECOND, '1970-01-01', {value}) - FLOOR(UNIX_TIMESTAMP({value}))"
        sign = f"IF({seconds} < 0, '-', '+')"
        offset = f"CONCAT({sign}, SEC_TO_TIME(ABS({seconds})))"
        # A zero timestamp has no offset, and the seconds of one are all but always 00.
        ending = f"IFNULL(LEFT({offset}, IF(({seconds}) % 60, 9, 6)), '')"
        if Trait.REPEATED_HOUR in type_.traits:
            others = [f"FROM_UNIXTIME(UNIX_TIMESTAMP({value}) {way} 3600)" for way in "+-"]
            ending = f"IF({value} IN ({', '.join(others)}), '{_TWICE}', {ending})"
        return f"CONCAT({value}, {ending})"
    return value


def exact_query(
    database: Session, query: str, columns: Sequence[Column], *, offset_is_known: bool
) -> str:
    def select(names: Sequence[str]) -> list[str]:
        pairs = zip(names, columns, strict=True)
        return [exact_expression(*pair, offset_is_known=offset_is_known) for pair in pairs]

    numbered = [f"c{index}" for index in range(len(columns))]
    if select(numbered) == numbered:
        return query
    own = [
        c.type.kind is Kind.INSTANT and Trait.REPEATED_HOUR not in c.type.traits for c in columns
    ]
    if any(own) and not (offset_is_known or database.is_mariadb):
        # These are a table's own columns, which would lose their offset in a subquery.
        items, rest = select_list(query)
        items = [database.quote(column.name) for column in columns] if items == ["*"] else items
        # Under its column's name, the text would take the column's place in an ORDER BY.
        texts = [
            Column(f"syncdeck_{name}", TEXT) if is_own else column
            for name, column, is_own in zip(numbered, columns, own, strict=True)
        ]
        inner = [
            f"{new} AS {text.name}" if is_own else old
            for old, new, text, is_own in zip(items, select(items), texts, own, strict=True)
        ]
        return exact_query(
            database, f"SELECT {', '.join(inner)} {rest}", texts, offset_is_known=offset_is_known
        )
    if re.search(r"\border\s+by\b(?!.*\blimit\s+\d)[^()]*(\([^()]*\)[^()]*)*$", query, re.I | re.S):
        # Without a limit, MariaDB drops the order of a subquery.
        query += "\nLIMIT 18446744073709551615"
    names = [column.name for column in columns]
    plain = {name.lower() for name in names if re.fullmatch(r"\w{1,64}", name)}
    lacks_with = database.connection.server_version.startswith("5.") and not database.is_mariadb
    if lacks_with or len(plain) == len(names):
        return (
            f"SELECT {', '.join(select([database.quote(n) for n in names]))} FROM (\n{query}\n) q"
        )
    wrapper = f"syncdeck_rows ({', '.join(numbered)})"
    return (
        f"WITH {wrapper} AS (\n{query}\n) SELECT {', '.join(select(numbered))} FROM syncdeck_rows"
    )


def stream(
    link: Link, query: str, columns: Sequence[Column], offset: str
) -> Iterator[list[pa.Array]]:
    """`offset` ends each instant, unless it is empty because the query adds its own."""
    for block, starts in link.raw_rows(query, len(columns), BATCH_BYTES):
        fields = _split(block, starts, len(columns))
        yield [
            _decoded(values, column, offset) for values, column in zip(fields, columns, strict=True)
        ]


def _split(block: bytearray, starts: list[int], width: int) -> Iterator[pa.Array]:
    data, rows = pa.py_buffer(block), len(starts)
    octets = pa.Array.from_buffers(pa.uint8(), len(block), [None, data])
    position = pa.Array.from_buffers(pa.int64(), rows, [None, pa.py_buffer(array("q", starts))])
    every_other = pa.arange(0, 2 * rows, 2)
    for _column in range(width):
        length = first = octets.take(position).cast(pa.int64())
        start, wanted = pc.add(position, _ONE), every_other
        if (greatest := pc.max(first).as_py()) >= _NULL:
            is_null = pc.equal(first, _NULL)
            length, wanted = pc.if_else(is_null, _ZERO, first), pc.if_else(is_null, None, wanted)
        for mark, count in _LENGTH_BYTES.items():
            if greatest >= mark:
                is_long = pc.equal(first, mark)
                at = pc.if_else(is_long, start, _ZERO)
                length = pc.if_else(is_long, _little_endian(octets, at, count), length)
                start = pc.if_else(is_long, pc.add(start, count), start)
        position = pc.add(start, length)
        # Each start and end side by side are offsets into the block: values at the even places,
        # and at the odd ones whatever lies between them.
        bounds = pc.bit_wise_or(start, pc.shift_left(position, _HIGH_HALF)).buffers()[1]
        yield pa.Array.from_buffers(pa.binary(), 2 * rows - 1, [None, bounds, data]).take(wanted)


def _little_endian(octets: pa.Array, at: pa.Array, count: int) -> pa.Array:
    number = _ZERO
    # No value reaches 4 GiB.
    for place in range(min(count, 4)):
        octet = octets.take(pc.add(at, place)).cast(pa.int64())
        number = pc.add(number, pc.shift_left(octet, 8 * place))
    return number


def _decoded(values: pa.Array, column: Column, offset: str) -> pa.Array:
    type_ = column.type
    if type_.kind is Kind.BINARY:
        return values
    text = values.view(pa.string())
    if type_.kind is Kind.JSON:
        # Early releases of 5.7 leave this one control character unescaped.
        return escaped(text, (("\x1f", "\\u001f"),))
    if type_.kind is Kind.FLOAT and type_.precision == 32:
        return as_float32_text(text)
    if type_.kind is Kind.INSTANT and offset:
        is_real = pc.invert(pc.starts_with(text, "0000"))
        return rewrite(text, is_real, lambda walls: join(walls, offset))
    if Trait.REPEATED_HOUR in type_.traits and len(
        twice := text.filter(pc.ends_with(text, _TWICE))
    ):
        raise SyncError(
            _(
                "The column {column} holds {value} (a time that came twice), and through a "
                "query or a view MySQL does not tell which is meant. Read the table itself, "
                "or give the source the session SQL SET time_zone = '+00:00'.",
                column=column.name,
                value=twice[0].as_py().removesuffix(_TWICE),
            )
        )
    return text
