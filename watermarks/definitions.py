"""What each target column is filled from, so that an edit shows against the rows copied before."""

import json
from collections.abc import Iterable

import msgspec

from engine.plans import Origin
from jobs.spec import ColumnSpec
from watermarks.relation import short_digest

# By target column: "=" and a source column's name, or "#" and a digest of anything else.
type Definitions = dict[str, str]


def definitions_of(columns: Iterable[ColumnSpec]) -> Definitions:
    """As they are written, so that a date in a constant is no change from day to day."""
    compared = (each for each in columns if each.target and each.origin != Origin.LOADED_AT)
    return {column.target: _definition(column) for column in compared}


def redefined(old: Definitions, new: Definitions, names: Iterable[str]) -> list[str]:
    """Those of the columns that are filled otherwise now. One matched by name is not listed."""

    def differs(before: str | None, after: str | None) -> bool:
        if before is None or after is None:
            return (before or after or "").startswith("#")
        return before != after

    return [
        name for name in names if (name in new or not new) and differs(old.get(name), new.get(name))
    ]


def _definition(column: ColumnSpec) -> str:
    if column.origin == Origin.COLUMN and not column.transforms:
        return f"={column.source}"
    parts = msgspec.to_builtins([column.origin, column.source, column.transforms])
    written = json.dumps(parts, sort_keys=True)
    return f"#{short_digest(written)}"
