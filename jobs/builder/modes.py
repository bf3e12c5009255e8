"""What the builder suggests for a table's mode."""

from collections import Counter
from collections.abc import Sequence

from engine.connectors.base import Connector
from engine.errors import MissingTableError, SyncError
from engine.plans import DEFAULT_SHRINK, Mode, Origin
from engine.schema import Table, TableName
from jobs.builder.choices import Values
from jobs.checks.other_writers import OtherWriters
from jobs.models import Job
from jobs.plans.planner import Planner
from jobs.spec import TableSpec


def free_targets(planner: Planner, job: Job, names: Sequence[TableName]) -> set[TableName]:
    """Those in which a mirror has nobody's rows to remove: new or empty, and no other job's."""
    target = planner.target
    if Mode.MIRROR not in target.modes or planner.spec.direct_writes:
        return set()
    others = OtherWriters(job, target, names)
    return {name for name in names if _is_unused(target, name) and not others.of(name)}


def pick_mirrors(
    planner: Planner, job: Job, entries: Sequence[Values], present: Sequence[TableSpec]
) -> None:
    """Make a mirror of each new entry whose target is free, also of the `present` tables."""
    names = [TableName(each["target_table"], each["target_schema"]) for each in entries]
    writers = Counter([*names, *(each.target for each in present)])
    free = free_targets(planner, job, [name for name in names if writers[name] == 1])
    for entry, name in zip(entries, names, strict=True):
        if name in free:
            entry["mode"] = Mode.MIRROR.value


def copies_key(columns: Sequence[Values], source: Table | None, target: Table | None) -> bool:
    """A new table gets the source's key, under whatever names its columns are given."""
    keyed, side = target or source, "target" if target else "source"
    copied = {
        column[side]
        for column in columns
        if column["target"] and (target or column["origin"] == Origin.COLUMN)
    }
    return bool(keyed and any(set(key) <= copied for key in keyed.sure_keys))


def suggested_shrink(target: Connector, mode: str) -> str | None:
    """A mirror has this limit unasked, and a replace only if its job says so."""
    return str(DEFAULT_SHRINK) if mode == Mode.REPLACE and target.speaks_sql else None


def _is_unused(target: Connector, name: TableName) -> bool:
    try:
        return not target.as_database().has_rows(target.describe(name).name)
    except MissingTableError:
        return True
    except SyncError:
        # It is closed to reading, and so may hold anything.
        return False
