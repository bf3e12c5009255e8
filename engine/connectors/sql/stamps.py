"""Reading from a table's triggers which of its columns they set to the present time."""

import re
from collections.abc import Iterable

from engine.schema import Table

_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_QUOTES = re.compile(r'["`\[\]]')
_CLOCK = (
    r"[^;,]*?(?:now|current_(?:timestamp|date)|localtimestamp|get(?:utc)?date"
    r"|sys(?:utc)?date|systimestamp|(?:clock|statement|transaction|utc|unix)_timestamp|unixepoch"
    r"|strftime)"
)


def assigned_columns(table: Table, triggers: Iterable[str]) -> set[str]:
    """`triggers` are the bodies of those that fire on an update."""
    text = _QUOTES.sub("", "\n;".join(_COMMENT.sub(" ", body) for body in triggers))
    # SQLite and SQL Server cannot change the new row, so their triggers update it afterwards.
    own = re.escape(table.name.name)
    updates = re.findall(
        rf"\bupdate\s+(?:\w+\.)?(?:{own}\s+set|\w+\s+set(?=[^;]*\b(?:from|join)\s+(?:\w+\.)?{own}\b))"
        r"\b([^;]*?)(?:\bwhere\b|\bfrom\b|;|$)",
        text,
        re.IGNORECASE,
    )

    def is_assigned(name: str) -> bool:
        given = rf"{re.escape(name)}\s*:?={_CLOCK}"
        places = [(rf"\bnew\.{given}", text), *((rf"\b{given}", each) for each in updates)]
        return any(re.search(pattern, where, re.IGNORECASE) for pattern, where in places)

    return {column.name for column in table.columns if is_assigned(column.name)}
