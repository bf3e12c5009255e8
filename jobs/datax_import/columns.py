"""DataX pairs columns by position and writes them as SQL. The forms pair them by name."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from engine.datax import jdbc
from engine.datax.options import Options
from engine.errors import SyncError
from engine.plans import Origin
from engine.schema import Column
from engine.statements import NAME, name_parts
from jobs.datax_import.ends import End, only

_NO_COLUMN = re.compile(r"\d+|null|true|false|sysdate|(?:current_|local)\w+|\$\w+", re.IGNORECASE)

# An end with its columns, if they could be seen.
Seen = tuple[End, Sequence[Column] | None]


def column_mappings(
    source: Seen, target: Seen, transformers: Sequence[Options]
) -> list[dict[str, Any]]:
    read, written = _values(*source), _values(*target)
    if len(read) != len(written):
        message = _("It reads %(read)d columns and writes %(written)d.")
        raise SyncError(message % {"read": len(read), "written": len(written)})
    mappings: list[dict[str, Any]] = []
    for (origin, value), (target_origin, name) in zip(read, written, strict=True):
        if target_origin != Origin.COLUMN:
            raise SyncError(_("The target has no column %(name)s.") % {"name": name})
        mappings.append({"origin": origin, "source": value, "target": name, "transforms": []})
    for transformer in transformers:
        name, options = transformer.text("name"), transformer.block("parameter")
        only(options, ("columnIndex", "paras"))
        index = options.integer("columnIndex", len(mappings), minimum=0)
        if index >= len(mappings):
            raise options.error("columnIndex", "names no column")
        mappings[index]["transforms"].append({"name": name, "arguments": options.texts("paras")})
    return mappings


def _values(end: End, columns: Sequence[Column] | None) -> list[tuple[str, str]]:
    """The origin and the text of each value."""
    listed = jdbc.columns(end.options)
    if not end.query and listed != ["*"]:
        return [_value(end, sql, columns) for sql in listed]
    if columns is None:
        raise _unseen(end)
    return [(Origin.COLUMN.value, column.name) for column in columns]


def _value(end: End, sql: str, columns: Sequence[Column] | None) -> tuple[str, str]:
    sql = re.sub(rf"\s+as\s+{NAME}\Z", "", sql, flags=re.IGNORECASE)
    parts = name_parts(sql) or []
    if columns is not None:
        if column := end.database.find_column(columns, sql):
            return Origin.COLUMN.value, column.name
    elif len(parts) == 1 and not _NO_COLUMN.fullmatch(sql):
        [(name, quoted)] = parts
        # The forms quote names, so the letter case of this one must be certain.
        if not quoted and end.database.fold(name) == name != name.lower():
            raise _unseen(end)
        return Origin.COLUMN.value, name if quoted else end.database.fold(name)
    return Origin.EXPRESSION.value, sql


def _unseen(end: End) -> SyncError:
    message = _("Its columns could not be looked up at %(address)s.")
    return SyncError(message % {"address": end.database.address})
