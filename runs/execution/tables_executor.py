"""A form-built job, table by table. A table that fails does not stop the rest."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, ReadPlan
from jobs.plans.planner import Planner, planning
from jobs.spec import TableSpec
from runs.execution.added_columns import add_mapped_columns, keep_new_columns
from runs.execution.delete_order import DeleteOrder
from runs.execution.executor import Executor
from runs.execution.flagged_rows import FlaggedRows
from runs.execution.mirror import MirrorLoad
from runs.execution.pattern_tables import follow_patterns
from runs.execution.steps import Steps
from runs.execution.table_copy import copy_table
from runs.execution.table_runs import TableRuns
from runs.execution.target_completion import Completion
from runs.execution.target_guard import TargetGuard
from runs.execution.window_load import deletes
from runs.models import GOOD, PUBLISHED, TableRun
from runs.process.fork_server import ForkServer
from watermarks.late_window_rows import with_late_rows
from watermarks.receipts import drop_receipt


class TablesExecutor(Executor):
    def load_all(self) -> TableRuns:
        follow_patterns(self.run, self.log)
        self.spec = self.run.spec
        server, new_columns = ForkServer([end.kind for end in self.ends]), {}
        with planning(self.spec, {}, self.ends) as planner, closing(server):
            self.heartbeat.connectors = planner.connectors
            guard = TargetGuard(planner, lambda mapping: self.windows.table_values(mapping).values)
            table_runs = self._table_runs(planner)
            forks = server if len(table_runs.tables) > 1 else None
            mappings = [self.spec.tables_by_id[each.mapping_id] for each in table_runs.tables]
            order, unfinished = DeleteOrder(planner, mappings), []
            for table, mapping in zip(table_runs.tables, mappings, strict=True):
                if self.heartbeat.run_halt:
                    break
                steps = Steps(table, table_runs, self.log, self.heartbeat, forks)
                self._load(steps, load := _TableLoad(planner.of(mapping), guard, order, mapping))
                if steps.new_columns:
                    new_columns[mapping] = steps.new_columns
                if steps.is_unfinished and table.is_active:
                    unfinished.append((steps, load))
            for steps, load in reversed(unfinished):
                self._load(steps, load)
            Completion(planner, self.log, self.heartbeat).add_foreign_keys(table_runs.tables)
        keep_new_columns(self.run.job, new_columns)
        return table_runs

    def _load(self, steps: Steps, load: _TableLoad) -> None:
        table, planner = steps.table, load.planner
        self.attempt(steps, load)
        if table.status in PUBLISHED:
            drop_receipt(planner.target, steps.receipt)
        if not self.heartbeat.run_halt:
            FlaggedRows(planner, load.mapping, table, self.log).review()
        Completion(planner, self.log, self.heartbeat).build_indexes(table)
        if table.status not in GOOD and not table.is_active:
            # They may be broken, or in the middle of something.
            planner.source.close()
            planner.target.close()
            self.look_for_outage(table)

    def _table_runs(self, planner: Planner) -> TableRuns:
        run, mappings = self.run, planner.mappings
        wanted = set(run.only_tables or self.spec.tables_by_id)
        if not (tables := [each for each in planner.load_order if each.id in wanted]):
            raise SyncError(_("The tables of this run are no longer part of the job."))
        return TableRuns(
            run, [TableRun(run=run, mapping=mappings[each.id], name=str(each)) for each in tables]
        )


@dataclass
class _TableLoad:
    planner: Planner
    guard: TargetGuard
    order: DeleteOrder
    mapping: TableSpec

    @property
    def overwrites(self) -> bool:
        return self.mapping.mode.updates or bool(self.mapping.cursor)

    @property
    def clears_first(self) -> bool:
        return self.mapping.mode == Mode.REPLACE or deletes(self.mapping.pre_sql)

    def reads(self, values: Mapping[str, str]) -> Sequence[tuple[Connector, ReadPlan]]:
        planner = replace(self.planner, values=values)
        is_asked = planner.source.speaks_sql
        return [(planner.source, planner.read_plan(self.mapping))] if is_asked else []

    def add_rows(self, values: Mapping[str, str], late: Sequence[Sequence[ReadPlan]]) -> bool:
        if plan := with_late_rows(self.reads(values)[0][1], [each for (each,) in late]):
            self.mapping = replace(self.mapping, query=plan.query, where=plan.where)
        return plan is not None

    def run(self, values: Mapping[str, str], steps: Steps) -> int | None:
        if not self.mapping.cursor:
            steps.begin()
        planner = replace(self.planner, values=values)
        with planner.source.cached_catalog():
            add_mapped_columns(planner, self.mapping, steps.log)
            if self.mapping.mode == Mode.MIRROR:
                return MirrorLoad(planner, self.mapping, steps, self.guard, self.order).run()
            return copy_table(planner, self.mapping, steps, self.guard)
