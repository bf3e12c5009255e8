"""What the executors of all kinds of job share: one attempt at a load, and its result."""

import logging
import traceback
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from common.outages import OUTAGES, retry_in_outage
from datasources.encryption import wrong_key
from datasources.models import Datasource
from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _
from jobs.choices import Engine
from jobs.models import TableMapping
from jobs.parameters.values import masked_values
from jobs.raw_json.masks import MASK
from jobs.versions.references import ends_of
from runs.execution.heartbeat import Halt, Heartbeat
from runs.execution.steps import Steps, StoppedError
from runs.execution.table_runs import TableRuns
from runs.execution.window_load import Load, WindowLoad, may_double
from runs.history.logs import LogWriter
from runs.models import GOOD, PUBLISHED, Run, Status, TableRun
from runs.process.datax import datax_command
from runs.queue.completion import conclusion
from runs.scheduling.periods import Periods
from runs.scheduling.windows import Windows

logger = logging.getLogger(__name__)

_RESULT = (
    *("status", "finished_at", "exit_code", "rows_written"),
    *("progress", "cause", "transient", "log_end", "shrinkage"),
    *("rows_inserted", "rows_updated", "rows_deleted"),
)


class Executor(ABC):
    def __init__(self, run: Run, log: LogWriter, heartbeat: Heartbeat) -> None:
        self.run, self.spec, self.log, self.heartbeat = run, run.spec, log, heartbeat
        self.windows, self.periods = Windows(run), Periods(run.job, run.spec)
        self.ends = ends_of(run.spec)
        # The datasources that were found not to answer, and what each said.
        self.outages: dict[Datasource, SyncError] = {}

    def carry_out(self) -> dict[str, Any]:
        """Gives what `finish` needs to know."""
        if self.spec.lacks_key:
            raise wrong_key()
        values = self.windows.parameters
        hidden = [name for name, text in masked_values(self.spec, values).items() if text == MASK]
        self.log.learn_secrets(values[name] for name in hidden)
        for datasource in self.ends:
            self.log.learn_secrets(datasource.secrets.values())
        if self.spec.engine == Engine.DATAX:
            # Before a table is created or staged for nothing.
            datax_command(self.spec.jvm_memory)
        table_runs = self.load_all()
        retry_in_outage(table_runs.close)
        halt = self.heartbeat.run_halt
        if halt and not all(table.status in GOOD for table in table_runs.tables):
            result = {"status": halt.status, "transient": halt.transient, "requeue": halt.requeue}
            # Whoever asked for a stop may have noted why.
            return result | ({"cause": halt.cause} if halt.cause else {})
        return conclusion(table_runs.tables) | {"blamed": next(iter(self.outages), None)}

    @abstractmethod
    def load_all(self) -> TableRuns:
        """Make an `attempt` at each of the run's loads."""

    def load_once(self, load: Load) -> TableRuns:
        """For a job that is one load."""
        table_runs = TableRuns(self.run, [TableRun(run=self.run, name=self.spec.name)])
        self.attempt(Steps(table_runs.tables[0], table_runs, self.log, self.heartbeat), load)
        self.look_for_outage(table_runs.tables[0])
        return table_runs

    def attempt(self, steps: Steps, load: Load) -> None:
        table, window_load = steps.table, None
        mapping = self.spec.tables_by_id.get(table.mapping_id)
        self.heartbeat.moved()
        try:
            for datasource in self.outages.keys() & self._ends_of(table):
                raise self.outages[datasource]
            self.windows.recover(mapping, lambda: may_double(load))
            values, window = self.windows.table_values(mapping)
            self._show(values)
            window_load = WindowLoad(load, window, steps) if window else None
            written = window_load.run() if window_load else load.run(values, steps)
        except Exception as error:
            halt = self.heartbeat.halt
            steps.begin()
            self._fail(steps, halt or self._halt_for(error))
        else:
            if written is None and table.started_at is None:
                steps.table_runs.note_unchanged(table)
                return
            table.rows_written = written or 0
            if steps.is_unfinished:
                return
            table.status = Status.WITH_REJECTS if table.rows_rejected else Status.SUCCEEDED
        if table.status in PUBLISHED:
            counts = {"written": table.rows_written, "rejected": table.rows_rejected}
            message = _("Finished: %(written)d rows written, %(rejected)d rejected.") % counts
            self.log.say(message, "WARN" if table.rows_rejected else "INFO")
        table.progress, table.finished_at, table.log_end = 1, timezone.now(), self.log.length
        retry_in_outage(lambda: self._save_result(steps, window_load))

    @transaction.atomic
    def _save_result(self, steps: Steps, window_load: WindowLoad | None) -> None:
        table = steps.table
        steps.table_runs.save(table, *_RESULT)
        if table.status in PUBLISHED and table.mapping and (added := table.mapping.columns_to_add):
            saved = TableMapping.objects.filter(pk=table.mapping.pk, columns_to_add=added)
            saved.update(columns_to_add=[])
        # A run that has shown no value has no window and no date.
        if table.status not in PUBLISHED or not self.run.shown_parameters:
            return
        if not table.mapping_id or TableMapping.objects.filter(pk=table.mapping_id).exists():
            until = window_load.window.end.time if window_load else None
            self.periods.record(self.run, table.mapping_id, until)
            if window_load:
                window_load.move_watermark()

    def _halt_for(self, error: Exception) -> Halt:
        if isinstance(error, StoppedError):
            return Halt(Status.STOPPED)
        cause, transient = explain(error, self.log)
        return Halt(Status.FAILED, cause, transient)

    def _fail(self, steps: Steps, halt: Halt) -> None:
        table = steps.table
        table.status, table.cause, table.transient = halt.status, halt.cause, halt.transient
        level = "WARN" if halt.status == Status.STOPPED else "ERROR"
        self.log.say(halt.cause or _("Stopped."), level)
        is_undone = self.spec.is_all_or_nothing or steps.rolled_back
        if table.committing or (steps.launched and not is_undone):
            table.rows_written = None

    def look_for_outage(self, table: TableRun) -> None:
        """Ask the servers once, so that 500 tables do not each wait for one that is down."""
        ends = self._ends_of(table)
        if self.outages.keys() & ends or table.status != Status.FAILED or self.heartbeat.run_halt:
            return
        for datasource in ends:
            try:
                with datasource.connect() as connector:
                    connector.test()
            except SyncError as error:
                cause = self.log.clean(compose(t"{datasource}: {error}"))
                self.outages[datasource] = SyncError(cause, transient=error.transient)
                table.cause, table.transient = cause, error.transient
                retry_in_outage(lambda: table.save(update_fields=["cause", "transient"]))
                return

    def _ends_of(self, table: TableRun) -> list[Datasource]:
        """One source that is down does not stop the shards of the others."""
        mapping = self.spec.tables_by_id.get(table.mapping_id)
        if not (mapping and mapping.datasource_id):
            return self.ends
        return [next(each for each in self.ends if each.pk == mapping.datasource_id), self.ends[1]]

    def _show(self, values: Mapping[str, str]) -> None:
        """Note on the run the values that were not known when it was queued."""
        run = self.run
        if values.keys() - run.shown_parameters.keys():
            run.shown_parameters = masked_values(self.spec, values) | run.shown_parameters
            Run.objects.filter(pk=run.pk).update(shown_parameters=run.shown_parameters)


def explain(error: Exception, log: LogWriter) -> tuple[str, bool]:
    """The cause in one sentence, and whether another try may pass."""
    if isinstance(error, SyncError):
        return log.clean(str(error)), error.transient
    if isinstance(error, OUTAGES):
        message = _("Syncdeck's own database could not be used: %(reason)s")
        return log.clean(message % {"reason": " ".join(str(error).split())}), True
    if isinstance(error, IntegrityError):
        return _("The job was changed while it ran."), True
    trace = log.clean("".join(traceback.format_exception(error)))
    logger.error("A run crashed: %s", trace)
    log.write(trace)
    return _("Syncdeck met a fault of its own (%(kind)s).") % {"kind": type(error).__name__}, False
