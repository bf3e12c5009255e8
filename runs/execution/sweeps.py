"""Finding what a mirror's cursor cannot see, by comparing only keys and cursor values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from engine.comparison.plans import key_plan
from engine.difference.keys import MOST_NAMED_KEYS, are_few, is_nameable, names_one_row
from engine.jobjson import comparison_json
from engine.plans import CopyPlan, Origin
from jobs.models import TableMapping
from runs.execution.steps import Steps
from watermarks.mirror_increment import MirrorIncrement
from watermarks.relation import NOTHING
from watermarks.target_history import target_names

type Key = Sequence[str | None]

# Scheduled runs spend at most one part in so many of their time on sweeps.
_SPACING = 10


@dataclass(frozen=True)
class Scope:
    """The rows that may differ."""

    # Those of the source, as SQL.
    condition: str = NOTHING
    # The keys of those that only the target has.
    keys: tuple[tuple[str | None, ...], ...] = ()


def is_due(noted: TableMapping) -> bool:
    pause = timedelta(seconds=noted.sweep_seconds * _SPACING)
    return noted.swept_at is None or timezone.now() >= noted.swept_at + pause


def sweep_plan(
    increment: MirrorIncrement, plan: CopyPlan, also: Collection[str]
) -> CopyPlan | None:
    """What a sweep reads. None if its keys cannot name rows, so that only all can be reconciled."""
    planner = increment.planner
    cursor = target_names(plan).get(increment.mapping.cursor)
    compared = [name for name in plan.write.columns if name == cursor or name in also]
    keys = key_plan(planner.source, planner.target, plan, compared)
    table = planner.target.describe(plan.write.table)
    return keys if keys and names_one_row(table, keys.write.key) else None


def sweep(increment: MirrorIncrement, keys: CopyPlan, steps: Steps) -> Scope | None:
    """What differs outside the window. None if that is too much to name."""
    planner, source, width = increment.planner, increment.source, len(keys.write.key)
    window = "" if increment.condition == NOTHING else increment.condition or "1 = 1"
    job = comparison_json(
        planner.source, planner.target, keys, pending=window, most_rows=MOST_NAMED_KEYS + 1
    )
    report = steps.ask(job)
    wanted: list[Key] = [row.source[:width] for row in report.differing if row.source]
    gone = [row.target[:width] for row in report.differing if row.target and not row.source]
    assert report.compared
    # A row that a transformer rejects has no key to go by.
    if report.progress.rejected or not are_few([*wanted, *gone]):
        return None
    # A constant, such as a shard's name, is the same in every row.
    varying = [i for i in range(width) if keys.read.columns[i].origin is not Origin.CONSTANT]
    selected = [keys.read.columns[i] for i in varying]
    condition = NOTHING
    if wanted:
        if not selected or any(
            each.origin is not Origin.COLUMN or each.transforms for each in selected
        ):
            return None
        columns = [source.find(each.value) for each in selected]
        if not is_nameable(columns):
            return None
        condition = source.database.among(columns, ([key[i] for i in varying] for key in wanted))
        # SQLite lets a column hold a value of another kind, which its text does not find.
        if source.count(condition) < len(wanted):
            return None
    return Scope(condition, tuple(map(tuple, gone)))
