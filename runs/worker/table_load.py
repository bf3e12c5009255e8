"""One table of a form-built job, as a run loads it."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

from engine.connectors.base import Connector
from engine.plans import Mode, ReadPlan
from increments.spans import with_late_rows
from jobs.models import TableMapping
from jobs.planning import Planner
from jobs.remembering import remembering
from runs.worker.added_columns import add_mapped_columns
from runs.worker.mapped import copy_table
from runs.worker.steps import Steps
from runs.worker.target_guard import TargetGuard
from runs.worker.windowed import deletes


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
        with remembering(planner.source):
            add_mapped_columns(planner, self.mapping, steps.log)
            return copy_table(planner, self.mapping, steps, self.guard)
