"""Runs job JSON for one table, and records what the subprocess tells."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from common.outages import if_reachable, patiently
from engine.errors import SyncError
from engine.jobjson import for_datax, report_rejects
from increments.receipts import Receipt
from jobs.masking import masked_json, secrets_in
from jobs.models import Engine
from runs.locking import queue_lock
from runs.logs import LogWriter, storable
from runs.models import RejectedRow, Status, TableRun
from runs.worker.forking import ForkServer
from runs.worker.launch import builtin_command, datax_command, launch
from runs.worker.ledger import Ledger
from runs.worker.output import Output
from runs.worker.pulse import Pulse
from runs.worker.rejects import Masks

_SAVE_SECONDS = 0.5
_COMMIT_SECONDS = 60


class StoppedError(Exception):
    """The run was told to stop, and its subprocess is gone."""


@dataclass
class Steps:
    """The one or two subprocesses of one table."""

    table: TableRun
    ledger: Ledger
    log: LogWriter
    pulse: Pulse
    forks: ForkServer | None = None
    # A subprocess has started, so the target may have been touched.
    launched: bool = False
    # Stores whatever must be known if the worker dies during the commit.
    before_commit: Callable[[], object] = lambda: None
    # A window's append asks for a receipt, and has it here if the target keeps them.
    wants_receipt: bool = False
    receipt: Receipt = field(default_factory=dict)
    _saved_rejects: int = 0
    _committing_until: float = 0

    def begin(self) -> None:
        """Say that the table has something to copy. Until then nothing is stored of it."""
        table = self.table
        if table.started_at is None:
            table.status, table.started_at = Status.RUNNING, timezone.now()
            table.log_start = self.log.length
            self.save("status", "started_at", "log_start")
            self.log.say(_("Starting %(table)s.") % {"table": table})

    def save(self, *fields: str) -> None:
        patiently(lambda: self.ledger.save(self.table, *fields))

    def run(self, job: Mapping[str, Any], engine: str, *, publishing: bool = False) -> Output:
        """Raises unless it succeeds. `publishing` is the step that follows DataX's."""
        self.begin()
        table, command = self.table, self.forks or builtin_command()
        ready = report_rejects(dict(job), settings.MAX_SAVED_REJECTS)
        if engine == Engine.DATAX:
            command = datax_command(table.run.job.jvm_memory)
            ready = for_datax(ready, settings.TIME_ZONE)
        self.log.learn_secrets(secrets_in(ready))
        shown = "publish_json" if publishing else "job_json"
        setattr(table, shown, self.log.clean(masked_json(ready)))
        self.save(shown, "columns")
        self.pulse.moved()
        if self.pulse.must_stop():
            raise StoppedError
        output = Output(Masks.of(ready))
        rejected_before, saved_at = table.rows_rejected, time.monotonic()
        seen = output.figures

        def record() -> None:
            self._save_rejects(output)
            table.rows_rejected = max(rejected_before + output.rejected, self._saved_rejects)
            if not publishing:
                table.rows_read, table.bytes_read = output.rows, output.size
                table.progress = output.progress
            self.ledger.save(table, "rows_read", "bytes_read", "rows_rejected", "progress")

        def on_line(line: str) -> None:
            if (kept := output.read(line)) is not None:
                self.log.relay(kept)

        def keep_going() -> bool:
            nonlocal saved_at, seen
            self.log.flush_if_due()
            if output.figures != seen and time.monotonic() - saved_at >= _SAVE_SECONDS:
                self.pulse.moved()
                with if_reachable():
                    record()
                saved_at, seen = time.monotonic(), output.figures
            # A commit that is cut short leaves nobody knowing whether it took place.
            return not self.pulse.must_stop() or time.monotonic() < self._committing_until

        self.launched = True
        try:
            table.exit_code = launch(command, ready, on_line, keep_going, self._may_commit)
        finally:
            self.log.end_relay()
        patiently(record)
        if table.exit_code == 0:
            self.pulse.moved()
            return output
        if self.pulse.must_stop():
            raise StoppedError
        cause, transient = output.failure(table.exit_code)
        raise SyncError(cause, transient=transient)

    def _may_commit(self) -> bool:
        self.pulse.moved()
        if self.pulse.must_stop() or not patiently(self._note_commit):
            return False
        self.table.committing, self._committing_until = True, time.monotonic() + _COMMIT_SECONDS
        return True

    def _note_commit(self) -> bool:
        """False if the run was given up meanwhile, so that it cannot commit beside its retry."""
        with queue_lock():
            ours = TableRun.objects.filter(pk=self.table.pk, run__status=Status.RUNNING)
            if not ours.update(committing=True):
                return False
            self.before_commit()
            return True

    def _save_rejects(self, output: Output) -> None:
        rejects = output.rejects[: settings.MAX_SAVED_REJECTS - self._saved_rejects]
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
        output.rejects = []
        self._saved_rejects += len(rejects)
