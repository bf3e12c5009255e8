"""The values of `${name}` with which a table's source gives what its target should have."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from datasources.encryption import readable
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, Origin
from jobs.parameters.literals import loosened
from jobs.parameters.values import text_of
from jobs.parameters.variables import Value, Window, render, use_of, variables_in
from jobs.spec import ColumnSpec, JobSpec, TableSpec
from runs.models import PUBLISHED, Purpose, Run, TableRun
from watermarks.state import WindowState

_STARTS = (Value.START_TIME, Value.START_ID)
_HIGHEST_ID = 2**63 - 1


@dataclass(frozen=True)
class LoadedValues:
    """Those of the table's last load. With a window, they span every window instead."""

    table: TableSpec
    # What each automatic one stands for.
    automatic: Mapping[str, str]
    for_window: Callable[[Window], dict[str, str]]
    span: Window
    # The watermark, if windows choose the table's rows.
    reached: WindowState | None = None

    @classmethod
    def of(cls, run: Run, table: TableSpec) -> LoadedValues:
        spec, parameters, time = run.spec, run.spec.parameters, run.scheduled_for
        if "$" in (text := text_of(spec, [table])) and (last := _last_load(table)):
            parameters = parameters | last.spec.parameters | readable(last, "parameters")
            time = last.scheduled_for
        variables = variables_in(replace(spec, parameters=parameters), text)

        def for_window(window: Window) -> dict[str, str]:
            return parameters | render(spec, variables, window)

        start, start_id = WindowState().start(spec)
        automatic = {name: each["value"] for name, each in variables.items()}
        found = cls(table, automatic, for_window, Window(start, time.replace(microsecond=0)))
        if not any(automatic.get(name) in _STARTS for name in found.choosing):
            if Value.END_ID in map(automatic.get, found.choosing):
                raise SyncError(_("It cannot be compared, since ${end_id} alone chooses its rows."))
            return found
        found._refuse_unclear_windows()
        mark = run.job.window_watermarks.filter(mapping=table.id).first()
        # Rows may be stamped while the comparison runs, or by a clock that is ahead.
        span = Window(start, run.scheduled_for + timedelta(days=1), start_id, _HIGHEST_ID)
        return replace(found, span=span, reached=mark.window if mark else WindowState())

    @property
    def values(self) -> dict[str, str]:
        return self.for_window(self.span)

    @property
    def choosing(self) -> set[str]:
        """The names that decide which rows are read."""
        table = self.table
        steps = (step for column in table.columns if column.target for step in column.transforms)
        filters = (text for step in steps if step.name == "dx_filter" for text in step.arguments)
        return self.used_in(str(table.source), table.query, table.where, *filters)

    def used_in(self, *texts: str) -> set[str]:
        if "$" not in (text := "\n".join(map(loosened, texts))):
            return set()
        return {name for name in self.values if re.search(use_of(name), text)}

    def filling(self, column: ColumnSpec) -> set[str]:
        """The names on which the column's value depends."""
        steps = (step for step in column.transforms if step.name != "dx_filter")
        arguments = [text for step in steps for text in step.arguments]
        return self.used_in(*arguments, "" if column.origin == Origin.COLUMN else column.source)

    def next_window(self, spec: JobSpec) -> Window | None:
        """From the watermark on. None if no window has been loaded."""
        if self.reached in (None, WindowState()):
            return None
        assert self.reached
        start, start_id = self.reached.start(spec)
        return replace(self.span, start=start, start_id=start_id)

    def _refuse_unclear_windows(self) -> None:
        """Only a plain filter gives for all windows at once what it gave for each."""
        table = self.table
        has_date = Value.DATE in map(self.automatic.get, self.choosing)
        in_filter = self.choosing == self.used_in(table.where)
        in_names = self.used_in(str(table.source), str(table.target)) & self.automatic.keys()
        if has_date or in_names or not in_filter or table.cursor or table.mode == Mode.REPLACE:
            raise SyncError(
                _(
                    "It cannot be compared, because the rows of its earlier windows cannot be "
                    "read again as one. That takes an append or an upsert with no cursor, and "
                    "with the window in its filter alone."
                )
            )


def _last_load(table: TableSpec) -> Run | None:
    loads = TableRun.objects.filter(mapping=table.id, run__purpose=Purpose.LOAD)
    last = loads.filter(status__in=PUBLISHED).values("run").order_by("-pk")[:1]
    return Run.objects.filter(pk__in=last).select_related("job").first()
