"""Altering a mirror's target as its source has been altered, or pausing the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from common.outages import retry_in_outage
from engine.drift.changes import Change, ChangeKind, Obstacle
from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _
from jobs import schema_history
from jobs.models import SchemaChange, TableMapping
from jobs.plans.drift import Drift, drift_of
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution.steps import Steps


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
            if drift.survey.table is None:
                self._reconcile_next()
            # A statement may repeat the column's old declaration, so the next is made afresh.
            due = (c for c in drift.changes if c.statement and (c.kind, c.name) not in self._tried)
            firsts: dict[str, Change] = {}
            for change in due:
                firsts.setdefault(change.name, change)
            if not firsts:
                return drift
            self._reconcile_next()
            for change in firsts.values():
                self._apply(drift, change)

    def conclude(self, drift: Drift) -> None:
        """Once the table is known to be fit for a load. Until then, each run tries again."""
        for change in drift.changes:
            if not change.statement:
                self._record(change)
        retry_in_outage(lambda: schema_history.remember(self._noted, drift.survey.now))
        if self._noted.pause_reason:
            message = _("The table is no longer paused: its target fits its source again.")
            self._say(message)
            retry_in_outage(lambda: schema_history.resume(self._noted, message, self._run_id))

    def _apply(self, drift: Drift, change: Change) -> None:
        survey = drift.survey
        self._tried.add((change.kind, change.name))
        self.steps.begin()
        try:
            survey.target.run_alteration(survey.plan.write.table, change.statement)
        except SyncError as error:
            if error.transient or survey.table is None:
                raise
            obstacle = Obstacle.of(change, str(error))
            if change.is_needed:
                self._pause([obstacle])
            self._say(obstacle.reason, "WARN")
        else:
            self.steps.heartbeat.moved()
            self._record(change)

    def _record(self, change: Change) -> None:
        clean, message, sql = self.steps.log.clean, change.message, change.statement
        self._say(compose(t"{message}\n{sql}") if sql else message)
        record = SchemaChange(
            job=self.steps.table.run.job,
            mapping=self._noted,
            kind=change.kind,
            message=clean(message),
            sql=clean(sql),
            run_id=self._run_id,
        )
        retry_in_outage(record.save)

    def _pause(self, obstacles: Sequence[Obstacle]) -> NoReturn:
        reason = self.steps.log.clean(schema_history.reason_of(obstacles))
        retry_in_outage(lambda: schema_history.pause(self._noted, reason, obstacles, self._run_id))
        raise SyncError(_("Paused: %(reason)s") % {"reason": reason})

    def _reconcile_next(self) -> None:
        """Before the change, in case the worker dies right after it."""
        retry_in_outage(lambda: schema_history.reconcile_next([self._noted]))

    def _say(self, message: str, level: str = "INFO") -> None:
        self.steps.begin()
        self.steps.log.say(message, level)

    @property
    def _noted(self) -> TableMapping:
        return self.planner.noted(self.mapping)

    @property
    def _run_id(self) -> int:
        return self.steps.table.run.pk
