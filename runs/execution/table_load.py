"""One table of a form-built job, as a run loads it."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

from engine.connectors.base import Connector
from engine.plans import Mode, ReadPlan
from jobs.models import TableMapping
from jobs.plans.planner import Planner
from runs.execution.added_columns import add_mapped_columns
from runs.execution.steps import Steps
from runs.execution.table_copy import copy_table
from runs.execution.target_guard import TargetGuard
from runs.execution.window_load import deletes
from watermarks.spans import with_late_rows


@dataclass
class TableLoad:
    planner: Planner
    guard: TargetGuard
    mapping: TableMapping

    @property
    def overwrites(self) -> bool:
        return self.mapping.mode == Mode.UPSERT or bool(self.mapping.cursor)

    @property
    def clears_first(self) -> bool:
        return self.mapping.mode == Mode.REPLACE or deletes(self.mapping.pre_sql)

    def reads(self, values: Mapping[str, str]) -> Sequence[tuple[Connector, ReadPlan]]:
        planner = replace(self.planner, values=values)
        is_asked = planner.source.speaks_sql
        return [(planner.source, planner.read_plan(self.mapping))] if is_asked else []

    def add_rows(self, values: Mapping[str, str], late: Sequence[Sequence[ReadPlan]]) -> bool:
        if plan := with_late_rows(self.reads(values)[0][1], [each for (each,) in late]):
            self.mapping = copy(self.mapping)
            self.mapping.query, self.mapping.where = plan.query, plan.where
        return plan is not None

    def run(self, values: Mapping[str, str], steps: Steps) -> int | None:
        if not self.mapping.cursor:
            steps.begin()
        planner = replace(self.planner, values=values)
        with planner.source.cached_catalog():
            add_mapped_columns(planner, self.mapping, steps.log)
            return copy_table(planner, self.mapping, steps, self.guard)
