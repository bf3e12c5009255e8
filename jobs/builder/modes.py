"""What the builder suggests for the modes that remove rows."""

from collections.abc import Sequence

from engine.connectors.base import Connector
from engine.errors import MissingTableError, SyncError
from engine.plans import DEFAULT_SHRINK, Mode
from engine.schema import TableName
from jobs.checks.other_writers import OtherWriters
from jobs.models import Job
from jobs.plans.planner import Planner


def free_targets(planner: Planner, job: Job, names: Sequence[TableName]) -> set[TableName]:
    """Those in which a mirror has nobody's rows to remove: new or empty, and no other job's."""
    target = planner.target
    if Mode.MIRROR not in target.modes or planner.spec.direct_writes:
        return set()
    others = OtherWriters(job, target, names)
    return {name for name in names if _is_unused(target, name) and not others.of(name)}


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
