"""A claimed run goes to the executor of its kind, and ends whatever becomes of that."""

from common.outages import retry_in_outage
from engine.messages import gettext as _
from jobs.choices import JobKind
from runs.execution.comparison_executor import ComparisonExecutor
from runs.execution.executor import Executor, explain
from runs.execution.heartbeat import Heartbeat
from runs.execution.raw_executor import RawExecutor
from runs.execution.script_executor import ScriptExecutor
from runs.execution.tables_executor import TablesExecutor
from runs.history.logs import LogWriter
from runs.models import Run, Status
from runs.queue.completion import finish

_EXECUTORS: dict[JobKind, type[Executor]] = {
    JobKind.FORM: TablesExecutor,
    JobKind.RAW: RawExecutor,
    JobKind.SCRIPT: ScriptExecutor,
}


def execute(run: Run) -> None:
    log = LogWriter(run)
    try:
        with Heartbeat(run) as heartbeat:
            executor = _EXECUTORS[run.spec.kind] if run.is_load else ComparisonExecutor
            result = executor(run, log, heartbeat).carry_out()
    except Exception as error:
        cause, transient = explain(error, log)
        log.say(cause, "ERROR")
        result = {"status": Status.FAILED, "cause": cause, "transient": transient}
    except BaseException:
        cause = _("The worker was shut down during the run.")
        finish(run, Status.LOST, cause=cause, transient=True)
        raise
    retry_in_outage(log.store)
    retry_in_outage(lambda: finish(run, **result))
