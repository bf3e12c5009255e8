"""From a table mapping and the schemas as they are now, to the engine's plan."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from engine import plans
from engine.connectors.base import Connector
from engine.errors import MissingTableError, SyncError
from engine.jobfile import substitute, variable_names
from engine.schema import Column, Table, TableName
from jobs.models import ColumnMapping, Job, Origin, TableMapping


@dataclass(frozen=True)
class Comparison:
    """A mapping, held against its source and target."""

    plan: plans.CopyPlan
    # None if it is yet to be created.
    target_table: Table | None
    # Source columns that are neither copied nor left out on purpose.
    unmapped: list[str]
    # Newly mapped columns that the target lacks. The plan is without them until they are added.
    to_add: list[ColumnMapping]


@dataclass(frozen=True)
class Planner:
    """Plans the tables of one job, with one set of parameter values."""

    job: Job
    values: Mapping[str, str]
    source: Connector
    target: Connector

    def read_plan(
        self, table: TableMapping, columns: Sequence[ColumnMapping] = ()
    ) -> plans.ReadPlan:
        name = TableName(self._fill(table.source_table), self._fill(table.source_schema))
        return plans.ReadPlan(
            table=None if table.query else name,
            query=self._fill(table.query),
            columns=tuple(map(self._selected, columns)),
            where=self._fill(table.where),
            split_key=table.split_key,
            session_sql=self._statements(self.source, self.job.source_session_sql),
            job_tables=self._source_tables,
        )

    def target_name(self, table: TableMapping) -> TableName:
        return TableName(self._fill(table.target_table), self._fill(table.target_schema))

    def describe_target(self, table: TableMapping) -> Table | None:
        try:
            return self.target.describe_target(self.target_name(table))
        except MissingTableError:
            return None

    def source_columns(self, table: TableMapping) -> tuple[Column, ...]:
        columns = self.source.read_columns(self.read_plan(table))
        if twice := repeated([column.name for column in columns]):
            message = _("The source has two columns named %(name)s: give one another name.")
            raise SyncError(message % {"name": twice})
        return columns

    def copy_plan(self, table: TableMapping, columns: Sequence[ColumnMapping]) -> plans.CopyPlan:
        job, copied = self.job, [column for column in columns if column.target]
        if not copied:
            raise SyncError(_("No column is copied: map at least one to the target."))
        write = plans.WritePlan(
            table=self.target_name(table),
            columns=tuple(column.target for column in copied),
            mode=plans.Mode(table.mode),
            key=tuple(table.key),
            pre_sql=self._statements(self.target, table.pre_sql),
            post_sql=self._statements(self.target, table.post_sql),
            session_sql=self._statements(self.target, job.target_session_sql),
            batch_size=job.batch_size,
            allow_empty=job.allow_empty,
            allow_rounding=job.allow_rounding,
            zero_dates_as_null=job.zero_dates_as_null,
            direct_writes=job.direct_writes,
        )
        return plans.CopyPlan(
            self.read_plan(table, copied),
            write,
            channels=job.channels,
            rows_per_second=job.rows_per_second,
            bytes_per_second=job.bytes_per_second,
            error_limit=job.error_limit,
        )

    def compare(self, table: TableMapping, columns: Sequence[ColumnMapping]) -> Comparison:
        """Raises if a column that is copied has vanished from the source."""
        names = [column.name for column in self.source_columns(table)]
        target_table = self.describe_target(table)
        expected = [item.source for item in columns if item.origin == Origin.COLUMN and item.target]
        if not columns:
            expected, matches = table.matched_columns, match_by_name(names, target_table)
            spelling = str if target_table else self.target.usual_name
            columns = [
                ColumnMapping(source=name, target=spelling(matches[name])) for name in matches
            ]
        if vanished := [name for name in expected if name not in names]:
            message = _("The source has no column %(names)s: restore it, or edit and save the job.")
            raise SyncError(message % {"names": ", ".join(vanished)})
        known = {column.source for column in columns if column.origin == Origin.COLUMN}
        unmapped = [name for name in names if name not in known]
        to_add, present = list[ColumnMapping](), list[ColumnMapping]()
        for column in columns:
            is_new = column.origin == Origin.COLUMN and column.source in table.columns_to_add
            is_lacking = is_new and target_table and not target_table.column(column.target)
            (to_add if is_lacking else present).append(column)
        return Comparison(self.copy_plan(table, present), target_table, unmapped, to_add)

    @cached_property
    def _source_tables(self) -> frozenset[TableName]:
        tables = self.job.tables.filter(query="") if self.job.pk else TableMapping.objects.none()
        return frozenset(
            TableName(*map(self._fill, name))
            for name in tables.values_list("source_table", "source_schema")
            if set(variable_names(" ".join(name))) <= self.values.keys()
        )

    def _selected(self, column: ColumnMapping) -> plans.Selected:
        value = column.source if column.origin == Origin.COLUMN else self._fill(column.source)
        transforms = tuple(
            plans.Transform(transform["name"], tuple(map(self._fill, transform["arguments"])))
            for transform in column.transforms
        )
        return plans.Selected(value, plans.Origin(column.origin), transforms)

    def _statements(self, system: Connector, script: str) -> tuple[str, ...]:
        return statements(system, script, self.values)

    def _fill(self, text: str) -> str:
        return substitute(text, self.values)


@contextmanager
def planning(job: Job, values: Mapping[str, str]) -> Iterator[Planner]:
    source, target = job.ends
    with source.connect() as reading, target.connect() as writing:
        yield Planner(job, values, reading, writing)


def statements(system: Connector, script: str, values: Mapping[str, str]) -> tuple[str, ...]:
    # Split before it is filled in, so that a value cannot add a statement.
    return tuple(substitute(each, values) for each in system.statements(script)) if script else ()


def match_by_name(names: Sequence[str], target: Table | None) -> dict[str, str]:
    """The target column for each name that has one, ignoring case and underscores.

    A closer spelling wins, and a name that two columns fit equally well is left unmatched.
    """
    if target is None:
        return {name: name for name in names}
    free = [column.name for column in target.columns if not column.generated]
    matches: dict[str, str] = {}
    for spelling in (str, str.casefold, _loose):
        sources = _by_spelling([(spelling(name), name) for name in names if name not in matches])
        targets = _by_spelling([(spelling(name), name) for name in free])
        matches |= {sources[key]: targets[key] for key in sources.keys() & targets.keys()}
        taken = set(matches.values())
        free = [name for name in free if name not in taken]
    return {name: matches[name] for name in names if name in matches}


def repeated(names: Sequence[str]) -> str:
    """The first name that comes twice, or nothing."""
    seen = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return ""


def _loose(name: str) -> str:
    return re.sub(r"[_\s]", "", name.casefold())


def _by_spelling(pairs: list[tuple[str, str]]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for spelling, name in pairs:
        groups.setdefault(spelling, []).append(name)
    return {spelling: names[0] for spelling, names in groups.items() if len(names) == 1}
