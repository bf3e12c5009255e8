"""Making a table's target, where there is none."""

from collections.abc import Callable
from dataclasses import replace

from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import CopyPlan
from engine.schema import Table
from jobs.plans.new_tables import design_target, omission_findings
from jobs.plans.owed import Owed
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution.target_completion import note_owed
from runs.history.logs import LogWriter


def create_target(
    planner: Planner,
    mapping: TableSpec,
    plan: CopyPlan,
    log: LogWriter,
    before_creating: Callable[[], None],
) -> None:
    design = design_target(planner, mapping, plan)
    table = design.table
    if definition := planner.target.table_definition(table):
        before_creating()
        heading = _("Creating the target table:")
        log.say(compose(t"{heading}\n{definition}"))
    for finding in omission_findings(design):
        log.say(finding.message, "WARN")
    # First, so that no crash can come between the table and the note.
    owed = Owed(planner.target_key(mapping), table.name, table.indexes, design.foreign_keys)
    note_owed(planner, mapping, owed)
    try:
        _create(planner, mapping, table, log)
    except SyncError as error:
        if not error.transient:
            # Someone may make the table by hand now, and that one is to be left as it is.
            note_owed(planner, mapping, Owed(owed.target, table.name))
        raise


def _create(planner: Planner, mapping: TableSpec, table: Table, log: LogWriter) -> None:
    """The rows matter most, so a default or a comment that is refused does not stop them."""
    columns = (replace(c, comment="", default=None, auto_increments=False) for c in table.columns)
    plain = replace(table, columns=tuple(columns), comment="")
    try:
        planner.target.create_table(table)
    except SyncError as error:
        if error.transient or plain == table:
            raise
        # Where comments are statements of their own, the table may be there by now.
        if planner.describe_target(mapping) is None:
            planner.target.create_table(plain)
        message = _(
            "The new table lacks comments, defaults or auto-increment, since the target refused "
            "one of them. {error}",
            error=error,
        )
        log.say(message, "WARN")
