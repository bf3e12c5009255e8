"""After a flag mirror's load: whether its flagged rows are in the way, or older than a mask."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from common.outages import if_reachable
from engine.connectors.sql.definitions import Definitions
from engine.drift.known import Masking
from engine.errors import SyncError
from engine.plans import DELETED_AT, SHARD, Deletes, Mode, ReadPlan
from jobs import schema_state
from jobs.plans.drift import drift_of
from jobs.plans.flagged_rows import ExposedRows, UniqueKeys
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution.schema_following import pause
from runs.history.logs import LogWriter
from runs.models import Status, TableRun
from watermarks.relation import Relation

_DUPLICATE = re.compile("duplicate|unique", re.I)


@dataclass
class FlaggedRows:
    planner: Planner
    mapping: TableSpec
    table: TableRun
    log: LogWriter

    def review(self) -> None:
        """The load has its result by now, which nothing here changes."""
        is_flagged = (self.mapping.mode, self.mapping.deletes) == (Mode.MIRROR, Deletes.FLAG)
        if is_flagged and not self.table.is_active:
            with suppress(SyncError), if_reachable():
                if self.table.rows_rejected:
                    self._pause_at_clash()
                if self.planner.noted(self.mapping).known.masking.exposed:
                    self._warn_of_exposed()

    def _pause_at_clash(self) -> None:
        unique = UniqueKeys(drift_of(self.planner, self.mapping).survey)
        # A server may answer in another language. Then the column must tell, if the load failed.
        has_failed = self.table.status == Status.FAILED
        columns = {name for key in unique.keys for name in key if has_failed}
        rows = self.table.rejects.all() if unique.keys else ()
        if any(_DUPLICATE.search(row.reason) or row.column in columns for row in rows):
            noted = self.planner.noted(self.mapping)
            schema_state.remember(noted, replace(noted.known, has_clashed=True))
            self.log.say(pause(self.table.run, self.log, noted, list(unique.obstacles())), "WARN")

    def _warn_of_exposed(self) -> None:
        noted, target = self.planner.noted(self.mapping), self.planner.target
        table = self.planner.describe_target(self.mapping)
        if not (table and isinstance(target, Definitions)):
            return
        shard = ((SHARD, self.mapping.shard),) if self.mapping.shard else ()
        rows = ExposedRows(target, table, shard, noted.known.masking)
        # A rejected row has kept its old version.
        if not rows.masking.through and self.table.status == Status.SUCCEEDED:
            rows = replace(rows, masking=replace(rows.masking, through=self._last_flagged(rows)))
            is_settled = True
        else:
            is_settled = bool(rows.masking.through)
        findings = rows.findings()
        for finding in findings:
            self.log.say(finding.message, "WARN")
        if is_settled:
            masking = rows.masking if findings else Masking(rows.masking.masks)
            schema_state.remember(noted, replace(noted.known, masking=masking))

    def _last_flagged(self, rows: ExposedRows) -> str:
        if not (rows.condition and (flag := rows.table.column(DELETED_AT))):
            return ""
        relation = Relation(rows.target, ReadPlan(table=rows.table.name))
        latest = relation.rows([flag], rows.condition, 1, f"{rows.target.quote(DELETED_AT)} DESC")
        return "".join(text or "" for (text,) in latest)
