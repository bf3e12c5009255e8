"""A SQL step, which the built-in engine runs like any other job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from datasources.models import Datasource
from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.jobjson import script_json
from engine.messages import gettext as _
from engine.plans import ReadPlan
from jobs.choices import Engine
from jobs.plans.planner import statements
from jobs.spec import JobSpec
from runs.execution.executor import Executor
from runs.execution.steps import Steps
from runs.execution.table_runs import TableRuns
from runs.execution.window_load import deletes


class ScriptExecutor(Executor):
    def load_all(self) -> TableRuns:
        return self.load_once(_ScriptLoad(self.spec, *self.ends))


@dataclass(frozen=True)
class _ScriptLoad:
    spec: JobSpec
    datasource: Datasource
    overwrites = False

    @property
    def clears_first(self) -> bool:
        return deletes(self.spec.script)

    def reads(self, _values: Mapping[str, str]) -> Sequence[tuple[Connector, ReadPlan]]:
        return []

    def add_rows(self, _values: Mapping[str, str], _late: Sequence[Sequence[ReadPlan]]) -> bool:
        return False

    def run(self, values: Mapping[str, str], steps: Steps) -> int:
        """Gives the number of rows that its statements changed."""
        with self.datasource.connect() as target:
            if not (script := statements(target, self.spec.script, values)):
                raise SyncError(_("The script has no statement."))
            # A server that is down is found while another try can still do no harm.
            target.test()
            document = script_json(target, script, direct=self.spec.direct_writes)
        return steps.run(document, Engine.BUILTIN).rows
