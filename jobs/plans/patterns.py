"""Many tables at once: choosing them by pattern, and suggesting how to copy each."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from engine.connectors.base import Connector
from engine.connectors.sql.database import STAGING_PREFIX
from engine.plans import Mode
from engine.schema import TableName
from engine.target_tables import suggest_split_key
from jobs.parameters.literals import escaped
from jobs.plans.cursors import suggest_cursor

MAX_TABLES = 2000
# It starts the name of a table or column that was set aside for a new one.
OLD_PREFIX = "syncdeck_old_"


def matching_tables(
    source: Connector, schema: str = "", pattern: str = "*", exclude: str = ""
) -> list[str]:
    """Patterns have `*` and `?`, are separated by commas, and ignore letter case."""
    return [
        name
        for name in source.tables(schema)
        if _matches(name, pattern)
        and not _matches(name, f"{exclude},{STAGING_PREFIX}*,{OLD_PREFIX}*")
    ]


def suggest_tables(
    source: Connector,
    names: Sequence[str],
    *,
    source_schema: str = "",
    target_schema: str = "",
    target_prefix: str = "",
    target_suffix: str = "",
    mode: str = "",
    suggest_cursors: bool = False,
    target: Connector | None = None,
) -> list[dict[str, Any]]:
    """An entry of a job's `tables` for each name.

    With no `mode`, a table is upserted if it has a key and else replaced, so that a second run
    doubles no row.
    """
    entries = []
    for name in names:
        table = source.describe(TableName(name, source_schema)) if source.speaks_sql else None
        upserts = table and table.sure_keys and (not target or Mode.UPSERT.value in target.modes)
        chosen = mode or (Mode.UPSERT.value if upserts else Mode.REPLACE.value)
        cursor = suggest_cursor(source, table, chosen) if table and suggest_cursors else ""
        goal = f"{target_prefix}{escaped(name)}{target_suffix}"
        entries.append(
            {
                "source_schema": source_schema,
                "source_table": escaped(name),
                "target_schema": target_schema,
                "target_table": target.usual_name(goal) if target else goal,
                "mode": chosen,
                "split_key": suggest_split_key(table) if table else "",
                "cursor": cursor,
            }
        )
    return entries


def _matches(name: str, patterns: str) -> bool:
    # A bracket is part of a name more often than a set of letters.
    wanted = (each.strip().casefold().replace("[", "[[]") for each in patterns.split(","))
    return any(fnmatchcase(name.casefold(), each) for each in wanted)
