"""Rows as a table of literals, for databases that have no OPENJSON.

The server's time goes into compiling each literal, whatever its length. So a row's short values
share one, in which each has a place of fixed width and starts with its length.
"""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, escaped, join, joined_lines, to_hex
from engine.connectors.sqlserver.tsql import LITERAL_ESCAPES

# Past this, padding the shorter values costs more than a literal of their own.
_LONGEST_SHARED = 200
# It stands for the length of a NULL, and is as wide as any other length.
_NULL = "nil"


def table_of(columns: Mapping[str, pa.Array]) -> tuple[str, dict[str, str]]:
    """A derived table, and for each of the columns the SQL that gives its text or bytes."""
    expressions = {name: name for name in columns}
    own, shared, place = {}, [], 1
    for name, values in columns.items():
        width = _shared_width(values)
        if width is None:
            own[name] = _literals(values)
            continue
        lengths = pc.utf8_length(values).cast(pa.string()).fill_null(_NULL)
        shared += [
            pc.ascii_lpad(lengths, len(_NULL), "0"),
            pc.utf8_rpad(values.fill_null(""), width),
        ]
        length = f"CAST(NULLIF(SUBSTRING(shared, {place}, {len(_NULL)}), '{_NULL}') AS int)"
        expressions[name] = f"SUBSTRING(shared, {place + len(_NULL)}, {length})"
        place += len(_NULL) + width
    if shared:
        own["shared"] = _literals(join(*shared))
    rows = str(contents(joined_lines(list(own.values()), ",", "null", "),("))[:-2], "utf-8")
    return f"(VALUES ({rows}) AS v({', '.join(own)})", expressions


def _shared_width(values: pa.Array) -> int | None:
    # Whether SUBSTRING counts a character beyond U+FFFF as one or two depends on the collation.
    if (
        values.type == pa.binary()
        or pc.match_substring_regex(values, r"[^\x00-\x{ffff}]").true_count
    ):
        return None
    longest: int = pc.max(pc.utf8_length(values)).as_py() or 0
    return longest if longest <= _LONGEST_SHARED else None


def _literals(values: pa.Array) -> pa.Array:
    if values.type == pa.binary():
        return join("0x", to_hex(values))
    return join("N'", escaped(values, LITERAL_ESCAPES), "'")
