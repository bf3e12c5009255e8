"""Making a table's target, where there is none."""

from collections.abc import Callable

from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import CopyPlan
from engine.target_tables import new_table
from jobs.plans.planner import Planner
from runs.history.logs import LogWriter


def create_target(
    planner: Planner, plan: CopyPlan, log: LogWriter, before_creating: Callable[[], None]
) -> None:
    table = new_table(planner.source, plan)
    if definition := planner.target.table_definition(table):
        before_creating()
        heading = _("Creating the target table:")
        log.say(compose(t"{heading}\n{definition}"))
    planner.target.create_table(table)
