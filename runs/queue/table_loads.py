"""What each table of a job is loaded with, and so whether one run would repeat another."""

from datetime import datetime

from datasources.encryption import readable
from engine.plans import Mode
from jobs.parameters.values import text_of
from jobs.parameters.variables import (
    EPOCH,
    IDS,
    Value,
    Variables,
    Window,
    render,
    values_of,
    variables_in,
)
from jobs.spec import JobSpec, TableSpec
from runs.models import Run

# A mapping's id. The one load of a raw job or a SQL step has none.
type TableId = int | None


class Loads:
    def __init__(self, spec: JobSpec) -> None:
        self.spec = spec
        # Nothing is known of what raw JSON or a script does, so it is taken to append.
        self._tables = spec.tables_by_id or {None: TableSpec()}
        self.variables: dict[TableId, Variables] = {
            pk: variables_in(spec, text_of(spec, [table])) for pk, table in self._tables.items()
        }
        self._rendered: dict[tuple[object, ...], dict[str, str]] = {}

    @property
    def tables(self) -> set[TableId]:
        return set(self._tables)

    def tables_of(self, run: Run) -> set[TableId]:
        return self.tables.intersection(run.only_tables or self.tables)

    def scope_of(self, run: Run) -> set[TableId]:
        """Its tables, with those that an earlier try has loaded."""
        return self.tables if run.whole else self.tables_of(run)

    def narrow(self, run: Run, tables: set[TableId]) -> None:
        """Make the run copy just these tables, of which there must be one."""
        run.only_tables = [] if tables == self.tables else sorted(filter(None, tables))

    def parameters(self, run: Run) -> dict[str, str]:
        return self.spec.parameters | readable(run, "parameters")

    def dates(self, table: TableId, start: datetime | None, end: datetime) -> dict[str, str]:
        """The table's variables that follow from the time alone."""
        timed = {
            name: each for name, each in self.variables[table].items() if each["value"] not in IDS
        }
        # Most tables of a job share theirs.
        key = (*timed, start, end)
        if key not in self._rendered:
            self._rendered[key] = render(self.spec, timed, Window(start or EPOCH, end))
        return self._rendered[key]

    def values(self, table: TableId, run: Run) -> dict[str, str]:
        return self.dates(table, run.window_start, run.scheduled_for) | self.parameters(run)

    def appends(self, table: TableId, run: Run) -> bool:
        """Whether the table would get its rows twice if this run were done twice."""
        mapping, variables = self._tables[table], self.variables[table]
        free = {name: variables[name] for name in variables.keys() - self.parameters(run).keys()}
        has_mark = mapping.cursor or (
            values_of(free) & {Value.START_TIME, Value.START_ID} and not run.window_start
        )
        return bool(mapping.mode == Mode.APPEND and (run.cursor_range or not has_mark))

    def doubled_by(self, run: Run, earlier: Run) -> set[TableId]:
        """The tables to which `run` would append what `earlier` and its other tries are for."""
        if run.cursor_range != earlier.cursor_range:
            return set()
        shared = self.tables_of(run) & self.scope_of(earlier)
        tables = {table for table in shared if self.appends(table, run)}
        is_same = all(self.values(table, run) == self.values(table, earlier) for table in tables)
        return tables if is_same else set()
