"""Runs job JSON for one table, and records what the subprocess tells."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone

from common.outages import if_reachable, retry_in_outage
from engine.datax.log import DataxLog
from engine.errors import SyncError
from engine.events import Event, Note, Progress, Rejection, RolledBack
from engine.jobjson import for_datax, report_rejects
from engine.messages import gettext as _
from jobs.choices import Engine
from jobs.raw_json.masks import masked_json, secrets_in
from jobs.spec import ColumnSpec
from runs.execution.heartbeat import Heartbeat
from runs.execution.table_runs import TableRuns
from runs.history.logs import LogWriter, storable
from runs.models import RejectedRow, Status, TableRun
from runs.process.datax import datax_command
from runs.process.fork_server import ForkServer
from runs.process.launch import builtin_command, launch
from runs.process.reject_masks import Masks
from runs.process.report import Report
from runs.queue.lock import queue_lock
from watermarks.receipts import Receipt
from watermarks.rejected_rows import RejectTally
from watermarks.rejected_window_rows import WindowRetries

_SAVE_SECONDS = 0.5
_COMMIT_SECONDS = 60


class StoppedError(Exception):
    """The run was told to stop, and its subprocess is gone."""


@dataclass
class Steps:
    """The one or two subprocesses of one table."""

    table: TableRun
    table_runs: TableRuns
    log: LogWriter
    heartbeat: Heartbeat
    forks: ForkServer | None = None
    # A subprocess has started, so the target may have been touched.
    launched: bool = False
    # A script has failed or was stopped, and the target is as it was all the same.
    rolled_back: bool = False
    # Stores whatever must be known if the worker dies during the commit.
    before_commit: Callable[[], object] = lambda: None
    # That of an incremental load keeps the keys of rejected rows.
    tally: RejectTally = field(default_factory=RejectTally)
    # If the table goes by windows, and their rejected rows can be tried again.
    window_retries: WindowRetries | None = None
    # A window's append asks for a receipt, and has it here if the target keeps them.
    wants_receipt: bool = False
    receipt: Receipt = field(default_factory=dict)
    # Those that the load has mapped by itself, since the source has gained them.
    new_columns: tuple[ColumnSpec, ...] = ()
    # It has rows to delete once other tables have had their turn, and is attempted again then.
    is_unfinished: bool = False
    # What the last subprocess has told.
    report: Report = field(default_factory=Report)
    _saved_rejects: int = 0

    def begin(self) -> None:
        """Say that the table has something to copy. Until then nothing is stored of it."""
        table = self.table
        if table.started_at is None:
            table.status, table.started_at = Status.RUNNING, timezone.now()
            table.log_start = self.log.length
            self.save("status", "started_at", "log_start")
            self.log.say(_("Starting %(table)s.") % {"table": table})

    def save(self, *fields: str) -> None:
        retry_in_outage(lambda: self.table_runs.save(self.table, *fields))

    def run(self, job: Mapping[str, Any], engine: str, *, publishing: bool = False) -> Progress:
        """Raises unless it succeeds. `publishing` is the step that follows DataX's."""
        self.begin()
        table, command = self.table, self.forks or builtin_command()
        ready = report_rejects(dict(job), max(settings.MAX_SAVED_REJECTS, self.tally.wanted))
        if engine == Engine.DATAX:
            command = datax_command(table.run.spec.jvm_memory)
            ready = for_datax(ready, settings.TIME_ZONE)
        self.log.learn_secrets(secrets_in(ready))
        shown = "publish_json" if publishing else "job_json"
        setattr(table, shown, self.log.clean(masked_json(ready)))
        self.save(shown, "columns")
        self.heartbeat.moved()
        if self.heartbeat.must_stop():
            raise StoppedError
        on_reject = partial(self.tally.take, is_from_datax=engine == Engine.DATAX)
        self.report = Report(Masks.of(ready), on_reject)
        step = _Step(self, self.report, engine, publishing=publishing)
        self.launched = True
        try:
            table.exit_code = launch(command, ready, step, builtin=engine != Engine.DATAX)
        finally:
            self.log.end_relay()
        retry_in_outage(step.record)
        if table.exit_code == 0:
            self.heartbeat.moved()
            return step.report.progress
        if self.heartbeat.must_stop():
            raise StoppedError
        raise step.error(table.exit_code)

    def ask(self, job: Mapping[str, Any]) -> Report:
        """Run a job that only reads, and leave no trace of it in the table's history."""
        self.log.learn_secrets(secrets_in(job))
        step = _Question(self, Report(Masks.of(job)), Engine.BUILTIN, publishing=True)
        exit_code = launch(self.forks or builtin_command(), job, step, builtin=True)
        if self.heartbeat.must_stop():
            raise StoppedError
        if exit_code:
            raise step.error(exit_code)
        return step.report

    def forget_rejects(self) -> None:
        """Before the same rows are read again."""
        retry_in_outage(self.table.rejects.all().delete)
        self.table.rows_rejected = self._saved_rejects = 0

    def note_commit(self) -> bool:
        """False if the run was given up meanwhile, so that it cannot commit beside its retry."""
        with queue_lock():
            ours = TableRun.objects.filter(pk=self.table.pk, run__status=Status.RUNNING)
            if not ours.update(committing=True):
                return False
            self.before_commit()
            return True

    def save_rejects(self, rejects: Sequence[Rejection]) -> int:
        """Gives the number that the table has by now."""
        rejects = rejects[: settings.MAX_SAVED_REJECTS - self._saved_rejects]
        RejectedRow.objects.bulk_create(
            RejectedRow(
                table=self.table,
                number=reject.number,
                source=storable(reject.source),
                column=storable(reject.column),
                reason=self.log.clean(reject.reason),
                values_json=json.dumps(reject.values),
            )
            for reject in rejects
        )
        self._saved_rejects += len(rejects)
        return self._saved_rejects


class _Step:
    """Listens to one subprocess."""

    def __init__(self, steps: Steps, report: Report, engine: str, *, publishing: bool) -> None:
        self.report = report
        self._steps, self._publishing = steps, publishing
        self._datax_log = DataxLog(report.take) if engine == Engine.DATAX else None
        self._rejected_before = steps.table.rows_rejected
        self._saved, self._saved_at = report.progress, time.monotonic()
        self._committing_until, self._is_stopping = 0.0, False

    def on_event(self, event: Event) -> None:
        if isinstance(event, Note):
            self._steps.log.relay(self.report.take_line(event.line))
        elif isinstance(event, RolledBack):
            self._steps.rolled_back = True
        else:
            self.report.take(event)

    def on_line(self, line: str) -> None:
        kept = self._datax_log.read(line) if self._datax_log else line
        if kept is not None:
            self._steps.log.relay(self.report.take_line(kept))

    def keep_going(self) -> bool:
        heartbeat, now = self._steps.heartbeat, time.monotonic()
        self._steps.log.flush_if_due()
        if self.report.progress != self._saved and now - self._saved_at >= _SAVE_SECONDS:
            heartbeat.moved()
            with if_reachable():
                self.record()
            self._saved, self._saved_at = self.report.progress, time.monotonic()
        if not heartbeat.must_stop():
            return True
        # A commit that is cut short leaves nobody knowing whether it took place.
        seconds = self._committing_until - time.monotonic()
        if seconds > 0 and not self._is_stopping:
            message = _("The target is committing, and has %(seconds)d s more to answer.")
            self._steps.log.say(message % {"seconds": seconds}, "WARN")
        self._is_stopping = True
        return seconds > 0

    def may_commit(self) -> bool:
        steps = self._steps
        steps.heartbeat.moved()
        if steps.heartbeat.must_stop() or not retry_in_outage(steps.note_commit):
            return False
        steps.table.committing, self._committing_until = True, time.monotonic() + _COMMIT_SECONDS
        return True

    def record(self) -> None:
        table, progress = self._steps.table, self.report.progress
        saved = self._steps.save_rejects(self.report.rejects)
        self.report.rejects = []
        table.rows_rejected = max(self._rejected_before + progress.rejected, saved)
        self._steps.tally.total = table.rows_rejected
        if not self._publishing:
            table.rows_read, table.bytes_read = progress.rows, progress.size
            table.progress = progress.fraction
        self._steps.table_runs.save(table, "rows_read", "bytes_read", "rows_rejected", "progress")

    def error(self, exit_code: int) -> SyncError:
        if self._datax_log:
            self._datax_log.finish()
        failure = self.report.failure(exit_code)
        return SyncError(failure.cause, transient=failure.transient)


class _Question(_Step):
    def on_event(self, event: Event) -> None:
        if not isinstance(event, Note | Rejection):
            self.report.take(event)

    def record(self) -> None:
        """Its figures are not the table's."""
