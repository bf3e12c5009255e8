"""The little of T-SQL's grammar that differs from other dialects' and matters to the engine."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine.statements import STANDARD, split_statements, starts_with

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]|[()]|[\w@#$]+""", re.S
)
_GO_LINE = re.compile(r"[ \t]*go[ \t\r]*(--.*)?$", re.I | re.M)
# Variables, control flow and definitions reach across semicolons, to the end of their batch.
_WHOLE_BATCH = {"DECLARE", "IF", "WHILE", "TRY", "PROC", "PROCEDURE", "FUNCTION", "TRIGGER"}
# "OFFSET 0 ROWS" alone would be optimized away, and the order with it.
_ALL_ROWS = f"\nOFFSET 0 ROWS FETCH NEXT {(1 << 63) - 1} ROWS ONLY"
# In a literal, a backslash would swallow a line break after it, and the driver ends a statement at
# a NUL. A sum of texts stays whole only if one of them is nvarchar(max).
_SEAM = "' + CAST({} AS nvarchar(max)) + N'"
LITERAL_ESCAPES = (
    ("'", "''"),
    *(("\\" + end, "\\" + _SEAM.format("N''") + end) for end in "\r\n"),
    ("\0", _SEAM.format("NCHAR(0)")),
)


class Nested(NamedTuple):
    """A query as a subquery, and its parts that must stand before and after the outer one."""

    before: str
    body: str
    after: str


def statements(script: str) -> list[str]:
    """The script as it must be sent: cut at GO lines, and at semicolons where that is harmless."""
    found = []
    for batch in _batches(script):
        words = {word for word, _ in _words(batch)}
        found += [batch.strip()] if words & _WHOLE_BATCH else split_statements(batch, STANDARD)
    # The server wants the semicolon that ends a MERGE.
    return [f"{each}\n;" if _is_open_merge(each) else each for each in found]


def nested(query: str) -> Nested:
    """A subquery may not have WITH or OPTION, nor ORDER BY unless it also limits its rows."""
    words = list(_words(query))
    selects = [token.start() for word, token in words if word == "SELECT"]
    start = selects[0] if selects and starts_with(r"with\b", query) else 0
    end = next((token.start() for word, token in words if word == "OPTION"), len(query))
    seen = {word for word, _ in words}
    # In a union, a TOP belongs to its own SELECT and not to the final ORDER BY.
    is_limited = "OFFSET" in seen or ("TOP" in seen and len(selects) == 1)
    limit = _ALL_ROWS if "ORDER" in seen and not is_limited else ""
    return Nested(query[:start], query[start:end] + limit, query[end:] and f"\n{query[end:]}")


def literal(text: str) -> str:
    for old, new in LITERAL_ESCAPES:
        text = text.replace(old, new)
    return f"N'{text}'"


def limited(select: str, rows: int) -> str:
    places = dict(reversed([(word, token.start()) for word, token in _words(select)]))
    option, order = places.get("OPTION"), places.get("ORDER", 0)
    if option and option < order:
        # An ORDER BY that was added to the query belongs before its hints.
        select = f"{select[:option]}{select[order:]}\n{select[option:order]}"
    end = places["SELECT"] + len("SELECT")
    return f"{select[:end]} TOP {rows:d}{select[end:]}"


def _batches(script: str) -> Iterator[str]:
    start = 0
    for word, token in _words(script):
        if word == "GO" and _GO_LINE.match(script, script.rfind("\n", 0, token.start()) + 1):
            yield script[start : token.start()]
            start = token.end()
    yield script[start:]


def _is_open_merge(statement: str) -> bool:
    return not statement.endswith(";") and any(word == "MERGE" for word, _ in _words(statement))


def _words(sql: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The tokens outside parentheses, in upper case."""
    depth = 0
    for token in _TOKEN.finditer(sql):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            yield token[0].upper(), token
