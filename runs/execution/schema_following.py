"""Altering a mirror's target as its source has been altered, or pausing the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from common.outages import retry_in_outage
from engine.connectors.sql.definitions import Definitions
from engine.drift.changes import Change, ChangeKind, Obstacle
from engine.errors import SyncError
from engine.messages import gettext as _
from jobs import schema_state
from jobs.models import TableMapping
from jobs.plans.drift import Drift, drift_of, shards_with
from jobs.plans.own_keys import Link
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution.schema_history import record_change
from runs.execution.steps import Steps
from runs.history.logs import LogWriter
from runs.models import Run


@dataclass
class SchemaFollower:
    planner: Planner
    mapping: TableSpec
    steps: Steps
    _tried: set[tuple[ChangeKind, str]] = field(default_factory=set)

    def alter_target(self) -> Drift:
        """Gives what is left after that. Raises if the table is paused, before any change."""
        while True:
            drift = drift_of(self.planner, self.mapping)
            if drift.obstacles:
                self._pause(drift.obstacles)
            for link in (each for each in drift.links if each.is_stale):
                self._drop(drift, link, Change(ChangeKind.FOREIGN_KEY_DROPPED, str(link)).message)
            if drift.survey.table is None:
                retry_in_outage(lambda: schema_state.start_over(self._shards))
            # A statement may repeat the column's old declaration, so the next is made afresh.
            due = (c for c in drift.changes if c.statement and (c.kind, c.name) not in self._tried)
            firsts: dict[str, Change] = {}
            for change in due:
                firsts.setdefault(change.name, change)
            if not firsts:
                return drift
            for number, change in enumerate(firsts.values()):
                self._apply(drift, change, is_fresh=not number)

    def conclude(self, drift: Drift) -> None:
        """Once the table is known to be fit for a load. Until then, each run tries again."""
        for change in drift.changes:
            if not change.statement:
                self._record(change.kind, change.message, change.statement)
        if drift.masking.exposed and drift.masking.masks != self._noted.known.masking.masks:
            retry_in_outage(lambda: schema_state.reconcile_next([self._noted]))
        retry_in_outage(lambda: schema_state.remember(self._noted, drift.known))
        if self._noted.pause_remedy:
            message = _("The table is no longer paused: its target fits its source again.")
            self._record(ChangeKind.RESUMED, message)
            retry_in_outage(lambda: schema_state.resume(self._noted))

    def _apply(self, drift: Drift, change: Change, *, is_fresh: bool) -> None:
        survey = drift.survey
        self._tried.add((change.kind, change.name))
        self.steps.begin()
        # Before the change, in case the worker dies right after it.
        unfilled = self._shards if change.kind is ChangeKind.COLUMN_ADDED else [self._noted]
        retry_in_outage(lambda: schema_state.reconcile_next(unfilled))
        if change.kind is ChangeKind.COLUMN_WIDENED:
            self._unlink(drift, change.name)
        try:
            survey.target.run_alteration(survey.plan.write.table, change.statement)
        except SyncError as error:
            if error.transient or survey.table is None:
                raise
            if not is_fresh:
                # It may name an index that another column's change has rebuilt since.
                self._tried.remove((change.kind, change.name))
                return
            obstacle = Obstacle.of(change, str(error))
            if change.is_needed:
                self._pause([obstacle])
            self.steps.log.say(obstacle.reason, "WARN")
        else:
            self.steps.heartbeat.moved()
            self._record(change.kind, change.message, change.statement)

    def _unlink(self, drift: Drift, column: str) -> None:
        target, table = drift.survey.target, drift.survey.table
        if not (table and isinstance(target, Definitions)) or target.links_unlike_types:
            return
        message = _("Dropped the foreign key %(name)s until both of its ends are widened.")
        for link in (each for each in drift.links if each.joins(table.name, column)):
            self._drop(drift, link, message % {"name": str(link)})

    def _drop(self, drift: Drift, link: Link, message: str) -> None:
        if not (statement := link.removal()):
            return
        self.steps.begin()
        retry_in_outage(link.owe_again)
        try:
            drift.survey.target.run_alteration(link.table, statement)
        except SyncError as error:
            if error.transient:
                raise
            message = _("The foreign key %(name)s could not be dropped: %(cause)s")
            self.steps.log.say(message % {"name": str(link), "cause": str(error)}, "WARN")
        else:
            self.steps.heartbeat.moved()
            child, kind = self.planner.noted(link.child), ChangeKind.FOREIGN_KEY_DROPPED
            record_change(self.steps.table.run, self.steps.log, child, kind, message, statement)

    def _record(self, kind: ChangeKind, message: str, sql: str = "") -> None:
        self.steps.begin()
        record_change(self.steps.table.run, self.steps.log, self._noted, kind, message, sql)

    def _pause(self, obstacles: Sequence[Obstacle]) -> NoReturn:
        self.steps.begin()
        raise SyncError(pause(self.steps.table.run, self.steps.log, self._noted, obstacles))

    @property
    def _noted(self) -> TableMapping:
        return self.planner.noted(self.mapping)

    @property
    def _shards(self) -> list[TableMapping]:
        return shards_with(self.planner, self.mapping)


def pause(run: Run, log: LogWriter, noted: TableMapping, obstacles: Sequence[Obstacle]) -> str:
    """Gives what the log is to say of it."""
    reason = log.clean(schema_state.reason_of(obstacles))
    message = _("Paused: %(reason)s") % {"reason": reason}
    if reason != noted.pause_reason or not noted.pause_remedy:
        record_change(run, log, noted, ChangeKind.PAUSED, message)
    retry_in_outage(lambda: schema_state.pause(noted, reason, obstacles))
    return message
