"""Whether two names stand for the same rows: a source and its target, or two targets."""

from collections.abc import Collection

from engine.connectors.base import Connector, Place
from engine.plans import CopyPlan, Mode
from engine.schema import TableName


def destroys_source(source: Connector, target: Connector, plan: CopyPlan) -> bool:
    """A load would delete the rows that it reads, or new files would be read in their turn."""
    deletes = plan.write.mode in (Mode.REPLACE, Mode.MIRROR)
    if source.kind != target.kind or (source.speaks_sql and not deletes):
        return False
    if source.address != target.address and source.server_id() != target.server_id():
        return False
    return _overlap(source.places_read(plan.read), target.places(plan.write.table))


def are_one_target(target: Connector, first: TableName, second: TableName) -> bool:
    """Two views of one table are two targets, since each replaces only the rows that it shows."""
    if first == second:
        return True
    ones, others = target.places(first), target.places(second)
    return _overlap(ones[:1], others) or _overlap(others[:1], ones)


def _overlap(ones: Collection[Place], others: Collection[Place]) -> bool:
    return any(one[: len(other)] == other[: len(one)] for one in ones for other in others)
