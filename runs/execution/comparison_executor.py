"""A comparison, table by table. It only reads, unless it is a repair."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import reduce
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from common.outages import retry_in_outage
from engine.jobjson import comparison_json
from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import Mode
from jobs.choices import Engine, Verdict
from jobs.models import TableMapping
from jobs.parameters.values import masked_values
from jobs.plans.planner import Planner, planning
from jobs.raw_json.masks import MASK
from runs.comparison import differences
from runs.comparison.own_rows import Writers
from runs.comparison.scope import Scope
from runs.comparison.values import LoadedValues
from runs.execution.added_columns import keep_new_columns
from runs.execution.delete_order import DeleteOrder
from runs.execution.heartbeat import Heartbeat
from runs.execution.repair import Repair, why_unrepairable
from runs.execution.steps import Steps
from runs.execution.table_runs import TableRuns
from runs.execution.tables_executor import TablesExecutor
from runs.execution.target_completion import Completion
from runs.execution.target_guard import TargetGuard
from runs.history.logs import LogWriter
from runs.models import Purpose, Run, Status, TableRun
from runs.process.fork_server import ForkServer

_MOST_ROWS_KEPT = 1000
_RESULT = (
    *("status", "finished_at", "exit_code", "rows_written", "progress", "cause", "transient"),
    *("log_end", "shrinkage", "rows_inserted", "rows_updated", "rows_deleted", "rows_rejected"),
    *("columns", "compared", "verdict", "remark"),
)


class ComparisonExecutor(TablesExecutor):
    def __init__(self, run: Run, log: LogWriter, heartbeat: Heartbeat) -> None:
        super().__init__(run, log, heartbeat)
        self.spec = replace(self.spec, engine=Engine.BUILTIN)
        self._scopes: dict[int | None, Scope] = {}
        self._repairs: list[Repair] = []

    def load_all(self) -> TableRuns:
        run, server = self.run, ForkServer([end.kind for end in self.ends])
        with planning(self.spec, {}, self.ends) as planner, closing(server):
            self.heartbeat.connectors = planner.connectors
            table_runs = self._table_runs(planner)
            tables = [self.spec.tables_by_id[each.mapping_id] for each in table_runs.tables]
            self._writers = Writers(planner, run.job)
            self._guard = TargetGuard(planner, lambda table: LoadedValues.of(run, table).values)
            # The repair of a replace deletes as a mirror does.
            deleting = (t for t in tables if t.mode in (Mode.REPLACE, Mode.MIRROR))
            self._order = DeleteOrder(planner, [replace(t, mode=Mode.MIRROR) for t in deleting])
            forks = server if len(tables) > 1 else None
            for table in table_runs.tables:
                if not self.heartbeat.run_halt:
                    self._attempt(
                        planner, Steps(table, table_runs, self.log, self.heartbeat, forks)
                    )
            for repair in reversed(self._repairs):
                if repair.steps.table.is_active:
                    self._attempt(planner, repair.steps, repair)
        added = {each.scope.table: each.steps.new_columns for each in self._repairs}
        keep_new_columns(run.job, {table: columns for table, columns in added.items() if columns})
        retry_in_outage(lambda: self._conclude(table_runs))
        return table_runs

    def _attempt(self, planner: Planner, steps: Steps, unfinished: Repair | None = None) -> None:
        table = steps.table
        steps.begin()
        self.heartbeat.moved()
        try:
            for datasource in self.outages.keys() & self._ends_of(table):
                raise self.outages[datasource]
            if unfinished:
                unfinished.remove_deferred()
            else:
                self._compare_and_repair(planner, steps)
        except Exception as error:
            self._fail(steps, self.heartbeat.halt or self._halt_for(error))
            if not table.committing:
                table.rows_written = 0
        else:
            if steps.is_unfinished:
                return
            # The rows that a comparison could not read are among its missing ones.
            has_rejects = table.rows_rejected and table.rows_inserted is not None
            table.status = Status.WITH_REJECTS if has_rejects else Status.SUCCEEDED
        table.progress, table.finished_at, table.log_end = 1, timezone.now(), self.log.length
        steps.save(*_RESULT)
        if table.rows_inserted:
            # The repair may have created its target.
            Completion(planner, self.log, self.heartbeat).build_indexes(table)
        if table.status == Status.FAILED:
            # They may be broken, or in the middle of something.
            for connector in planner.connectors:
                connector.close()
            self.look_for_outage(table)

    def _compare_and_repair(self, planner: Planner, steps: Steps) -> None:
        table = steps.table
        loaded = LoadedValues.of(self.run, self.spec.tables_by_id[table.mapping_id])
        shown = masked_values(self.spec, values := loaded.values)
        self.log.learn_secrets(values[name] for name in values if shown[name] == MASK)
        scope = self._scopes[table.mapping_id] = Scope.of(planner, loaded, self._writers)
        counts = self._compare(scope, steps)
        obstacle = why_unrepairable(scope, counts) if table.verdict == Verdict.DIFFERENT else ""
        counts["can_repair"] = table.verdict == Verdict.DIFFERENT and not obstacle
        self._remark(table, scope, obstacle)
        if table.remark:
            self.log.say(table.remark)
        if self.run.purpose == Purpose.REPAIR and counts["can_repair"]:
            self._repairs.append(repair := Repair(scope, steps, self._guard, self._order))
            repair.run()
            self._remark(table, scope)

    def _compare(self, scope: Scope, steps: Steps) -> dict[str, Any]:
        planner, table, plan = scope.planner, steps.table, scope.plan
        table.columns, pending = list(plan.write.columns), scope.pending()
        most = min(_MOST_ROWS_KEPT, settings.MAX_SAVED_REJECTS)
        for is_last in (False, True):
            job = comparison_json(
                planner.source, planner.target, plan, pending=pending, most_rows=most
            )
            # The catalog connections would sit idle, and count against the servers' limits.
            planner.source.close()
            planner.target.close()
            steps.run(job, Engine.BUILTIN)
            totals = steps.report.compared
            # A row of the tail may have changed between the look at it and the comparison.
            may_be_stale = pending and totals and (totals.missing or totals.changed) and not is_last
            if not may_be_stale or pending == (pending := scope.pending()):
                break
            steps.forget_rejects()
            self.log.say(_("The source has moved on meanwhile, so it is compared again."))
        assert totals
        counts = asdict(totals) | {"unjudged": 0, "key": list(scope.key)}
        if scope.doubt:
            counts |= {"extra": 0, "unjudged": totals.extra}
        rows = [row for row in steps.report.differing if counts[row.kind]]
        retry_in_outage(lambda: differences.store(table, rows, steps.report.masks))
        table.compared, table.verdict = counts, _verdict(counts)
        return counts

    def _remark(self, table: TableRun, scope: Scope, *more: str) -> None:
        sentences = [*scope.remarks, *filter(None, more)]
        if table.compared and (count := table.compared["unjudged"]):
            message = _("The target has %(count)s more rows, which cannot be judged. %(reason)s")
            sentences.append(message % {"count": f"{count:,}", "reason": scope.doubt})
        table.remark = self.log.clean(reduce(_joined, sentences)) if sentences else ""

    @transaction.atomic
    def _conclude(self, table_runs: TableRuns) -> None:
        shared = defaultdict(list)
        judged = [table for table in table_runs.tables if table.verdict]
        for table in judged:
            shared[self._scopes[table.mapping_id].sharers].append(table)
        for sharers, tables in shared.items():
            if len(sharers) == len(tables):
                self._settle_shared(tables)
        for table in judged:
            is_part = table.verdict == Verdict.EQUAL and self._scopes[table.mapping_id].is_part
            TableMapping.objects.filter(pk=table.mapping_id or 0).update(
                verdict=Verdict.PARTIAL if is_part else table.verdict,
                compared_at=table.started_at,
                compared_version=self.run.job_version,
            )

    def _settle_shared(self, tables: Sequence[TableRun]) -> None:
        """Sources that bring different keys to one target account for its rows between them."""
        counts = [table.compared for table in tables if table.compared]
        seen = {(t.compared["target_rows"], *sorted(t.columns)) for t in tables if t.compared}
        matched = sum(each["target_rows"] - each["unjudged"] for each in counts)
        strays = counts[0]["target_rows"] - matched
        if len(seen) > 1 or strays < 0 or any(table.rows_inserted is not None for table in tables):
            return
        for table, found in zip(tables, counts, strict=True):
            found.update(unjudged=0, extra=strays * (table is tables[0]))
            said = _("Its extra rows are those that none of the target's sources has.")
            self._remark(table, self._scopes[table.mapping_id], said if found["extra"] else "")
            table.verdict = _verdict(found)
            table.save(update_fields=["compared", "verdict", "remark"])


def _verdict(counts: dict[str, Any]) -> str:
    if any(counts[kind] for kind in differences.KINDS):
        return Verdict.DIFFERENT
    return Verdict.PARTIAL if counts["unjudged"] else Verdict.EQUAL


def _joined(first: str, second: str) -> str:
    return compose(t"{first} {second}")
