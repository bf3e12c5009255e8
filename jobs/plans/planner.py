"""From a table mapping and the schemas as they are now, to the engine's plan."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from django.utils import timezone

from datasources.models import Datasource
from engine import plans
from engine.connectors.base import Connector
from engine.datax.jobfile import substitute, variable_names
from engine.errors import MissingTableError, SyncError, rephrased
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import SHARD, Origin
from engine.schema import Column, ColumnType, Kind, Table, TableName
from jobs.models import TableMapping
from jobs.parameters.literals import loosened, unescaped
from jobs.spec import ColumnSpec, JobSpec, TableSpec
from jobs.versions.references import ends_of

_WRONG_TYPE = gettext_noop("The type of {column} is wrong. {error}")


@dataclass(frozen=True)
class Comparison:
    """A mapping, held against its source and target."""

    plan: plans.CopyPlan
    # None if it is yet to be created.
    target_table: Table | None
    # Source columns that are neither copied nor left out on purpose.
    unmapped: list[str]
    # Newly mapped columns that the target lacks. The plan is without them until they are added.
    to_add: list[ColumnSpec]
    # All that are mapped, by the job or by their names.
    columns: tuple[ColumnSpec, ...]


@dataclass(frozen=True)
class Planner:
    """Plans the tables of one job, with one set of parameter values."""

    spec: JobSpec
    values: Mapping[str, str]
    source: Connector
    target: Connector
    # What runs have noted of the tables, by their ids.
    mappings: Mapping[int | None, TableMapping] = field(default_factory=dict)
    # If the job has several sources, by their ids: the job as if each were its only one, and it.
    sources: Mapping[int | None, tuple[JobSpec, Connector]] = field(default_factory=dict)
    loaded_at: datetime = field(default_factory=timezone.localtime)

    @classmethod
    def between(
        cls,
        spec: JobSpec,
        values: Mapping[str, str],
        ends: Sequence[Connector],
        mappings: Mapping[int | None, TableMapping],
    ) -> Planner:
        """`ends` are in the order of `ends_of`."""
        source, target, *more = ends
        pairs = zip(spec.sources, (source, *more), strict=True) if more else ()
        sources = {each.id: (replace(spec, source=each), connector) for each, connector in pairs}
        return cls(spec, values, source, target, mappings, sources)

    def of(self, table: TableSpec) -> Planner:
        """The one that reads the table's own source."""
        if table.datasource_id is None:
            return self
        spec, source = self.sources[table.datasource_id]
        return self if source is self.source else replace(self, spec=spec, source=source)

    @property
    def connectors(self) -> list[Connector]:
        return [*([each for _spec, each in self.sources.values()] or [self.source]), self.target]

    def read_plan(self, table: TableSpec, columns: Sequence[ColumnSpec] = ()) -> plans.ReadPlan:
        # Another shard's rows would be taken for this one's.
        assert self.of(table) is self, "A table is planned by `planner.of(table)`."
        return plans.ReadPlan(
            table=None if table.query else _qualified(self.source, self._filled(table.source)),
            query=self._fill(loosened(table.query)),
            columns=tuple(self._selected(table, column) for column in columns),
            where=self._fill(loosened(table.where)),
            split_key=table.split_key,
            session_sql=self._statements(self.source, self.spec.source_session_sql),
            job_tables=self._source_tables,
        )

    def target_name(self, table: TableSpec) -> TableName:
        return _qualified(self.target, self._filled(table.target))

    def target_key(self, table: TableSpec) -> str:
        """Its target as the job names it, whatever the parameters."""
        assert self.spec.target
        return f"{self.spec.target.id}/{table.target_schema}/{table.target_table}"

    def describe_target(self, table: TableSpec) -> Table | None:
        try:
            return self.target.describe_target(self.target_name(table))
        except MissingTableError:
            return None

    def source_columns(self, table: TableSpec) -> tuple[Column, ...]:
        columns = self.source.read_columns(self.read_plan(table))
        if twice := repeated([column.name for column in columns]):
            message = _("The source has two columns named %(name)s: give one another name.")
            raise SyncError(message % {"name": twice})
        return columns

    def copy_plan(self, table: TableSpec, columns: Sequence[ColumnSpec]) -> plans.CopyPlan:
        spec, copied = self.spec, [column for column in columns if column.target]
        if not copied:
            raise SyncError(_("No column is copied: map at least one to the target."))
        key, shard = table.key, ((SHARD, table.shard),) if table.shard else ()
        if shard:
            copied = [ColumnSpec(Origin.CONSTANT, table.shard, SHARD), *copied]
            key = key and tuple(dict.fromkeys((SHARD, *key)))
        times = tuple(column.target for column in copied if column.origin == Origin.LOADED_AT)
        write = plans.WritePlan(
            table=self.target_name(table),
            columns=tuple(column.target for column in copied),
            mode=table.mode,
            key=key,
            pre_sql=self._statements(self.target, table.pre_sql),
            post_sql=self._statements(self.target, table.post_sql),
            session_sql=self._statements(self.target, spec.target_session_sql),
            batch_size=spec.batch_size,
            allow_empty=spec.allow_empty,
            allow_rounding=spec.allow_rounding,
            zero_dates_as_null=spec.zero_dates_as_null,
            direct_writes=spec.direct_writes,
            max_shrink=table.shrink_limit,
            types=tuple((each.target, self._chosen_type(each)) for each in copied if each.type),
            mirror=plans.MirrorPlan(table.deletes, shard, times),
        )
        return plans.CopyPlan(
            self.read_plan(table, copied),
            write,
            channels=spec.channels,
            rows_per_second=spec.rows_per_second,
            bytes_per_second=spec.bytes_per_second,
            error_limit=spec.error_limit,
        )

    def match_columns(
        self, names: Sequence[str], table: Table | None, taken: Collection[str] = ()
    ) -> dict[str, str]:
        """The target column for each name that has one, or that would get one in a new table."""
        target = self.target
        if table is None:
            return {name: target.column_name(target.usual_name(name)) for name in names}
        fitting = {name: target.column_name(name) for name in names}
        matches = _match_by_name(list(fitting.values()), table, taken)
        return {name: matches[short] for name, short in fitting.items() if short in matches}

    def compare(self, table: TableSpec) -> Comparison:
        """Raises if a column that is copied has vanished from the source, unless it is mirrored."""
        names = [column.name for column in self.source_columns(table)]
        target_table, columns = self.describe_target(table), table.columns
        noted = self.noted(table)
        if not self.source.speaks_sql:
            saved = [item.source for item in columns if item.origin == Origin.COLUMN]
            names = _spelt_as(saved or noted.matched_columns, names)
        expected = [item.source for item in columns if item.origin == Origin.COLUMN and item.target]
        if not table.lists_columns:
            matches = self.match_columns(names, target_table, table.own_columns)
            matched = (ColumnSpec(source=name, target=goal) for name, goal in matches.items())
            expected, columns = noted.matched_columns, (*matched, *columns)
        vanished = [name for name in expected if name not in names]
        if vanished and table.follows_source:
            # A name that no run has seen is mistyped, and a lost filter would let its rows in.
            is_strict = table.lists_columns and not table.shard
            dropped = {*vanished} & noted.known.sources if is_strict else {*vanished}
            dropped -= {each.source for each in columns if each.filters}
            columns = tuple(
                c for c in columns if c.origin != Origin.COLUMN or c.source not in dropped
            )
            vanished = [name for name in vanished if name not in dropped]
        if vanished:
            message = _("The source has no column %(names)s: restore it, or edit and save the job.")
            raise SyncError(message % {"names": ", ".join(vanished)})
        known = {column.source for column in columns if column.origin == Origin.COLUMN}
        unmapped = [name for name in names if name not in known]
        to_add, present = list[ColumnSpec](), list[ColumnSpec]()
        for column in columns:
            is_new = column.origin == Origin.COLUMN and column.source in noted.columns_to_add
            is_lacking = is_new and target_table and not target_table.column(column.target)
            (to_add if is_lacking else present).append(column)
        return Comparison(self.copy_plan(table, present), target_table, unmapped, to_add, columns)

    def noted(self, table: TableSpec) -> TableMapping:
        return self.mappings.get(table.id) or TableMapping()

    @property
    def load_order(self) -> list[TableSpec]:
        """The tables, each after those that its foreign keys point at. None has vanished."""
        known = [table for table in self.spec.tables if table.id in self.mappings]
        known = [table for table in known if not self.mappings[table.id].vanished_at]
        return sorted(known, key=lambda table: self.mappings[table.id].depth)

    @cached_property
    def _source_tables(self) -> frozenset[TableName]:
        names = self.spec.source_tables
        with_variables = [each for each in names if "$" in each.name or "$" in each.schema]
        known = (
            each for each in with_variables if {*variable_names(str(each))} <= self.values.keys()
        )
        return names.union(map(self._filled, known)) if with_variables else names

    def _selected(self, table: TableSpec, column: ColumnSpec) -> plans.Selected:
        if column.origin == Origin.LOADED_AT:
            target = self.describe_target(table)
            return _load_time(self.loaded_at, target.column(column.target) if target else None)
        if table.shard and (column.origin, column.target) == (Origin.CONSTANT, SHARD):
            # It takes no parameter, so that a shard's rows are always found again.
            return plans.Selected(table.shard, Origin.CONSTANT)
        text = loosened(column.source) if column.origin == Origin.EXPRESSION else column.source
        value = text if column.origin == Origin.COLUMN else self._fill(text)
        transforms = tuple(
            plans.Transform(transform.name, tuple(map(self._fill, transform.arguments)))
            for transform in column.transforms
        )
        return plans.Selected(value, column.origin, transforms, as_written=column.as_written)

    def _chosen_type(self, column: ColumnSpec) -> ColumnType:
        with rephrased(_WRONG_TYPE, column=column.target):
            return self.target.parse_type(column.type)

    def _statements(self, system: Connector, script: str) -> tuple[str, ...]:
        return statements(system, script, self.values)

    def _filled(self, name: TableName) -> TableName:
        return TableName(unescaped(self._fill(name.name)), unescaped(self._fill(name.schema)))

    def _fill(self, text: str) -> str:
        return substitute(text, self.values)


@contextmanager
def planning(
    spec: JobSpec, values: Mapping[str, str], ends: Sequence[Datasource] = ()
) -> Iterator[Planner]:
    ids = list(filter(None, spec.tables_by_id))
    with ExitStack() as stack:
        connectors = [stack.enter_context(each.connect()) for each in ends or ends_of(spec)]
        yield Planner.between(spec, values, connectors, TableMapping.objects.in_bulk(ids))


def statements(system: Connector, script: str, values: Mapping[str, str]) -> tuple[str, ...]:
    # Split before it is filled in, so that a value cannot add a statement.
    return (
        tuple(substitute(loosened(each), values) for each in system.statements(script))
        if script
        else ()
    )


def _load_time(moment: datetime, written: Column | None) -> plans.Selected:
    """As much of it as the target's column holds: one with no zone gets the site's wall time."""
    kind, digits = (written.type.kind, written.type.scale) if written else (Kind.INSTANT, None)
    text = moment.isoformat(" ", "microseconds")
    wall = text[: 20 + min(6 if digits is None else digits, 6)].rstrip(".")
    value = {Kind.DATE: text[:10], Kind.DATETIME: wall}.get(kind, wall + text[26:])
    return plans.Selected(value, Origin.CONSTANT, is_instant=kind is Kind.INSTANT)


def _spelt_as(saved: Sequence[str], names: Sequence[str]) -> list[str]:
    """A file's column names in the job's letter case, as its reader finds them in any."""
    spellings = {name.lower(): name for name in saved if name not in names}
    counts = Counter(name.lower() for name in names)
    return [
        spellings.get(name.lower(), name)
        if counts[name.lower()] == 1 and name not in saved
        else name
        for name in names
    ]


def _match_by_name(names: Sequence[str], target: Table, kept: Collection[str]) -> dict[str, str]:
    """The target column for each name that has one, ignoring case and underscores.

    A closer spelling wins, and a name that two columns fit equally well is left unmatched.
    """
    free = [each.name for each in target.columns if not each.generated and each.name not in kept]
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


def _qualified(system: Connector, name: TableName) -> TableName:
    """`stage.orders` is a table of the schema `stage`, unless a table has that very name."""
    schema, dot, rest = name.name.partition(".")
    if not (dot and rest and system.has_catalog) or name.schema or schema not in system.schemas():
        return name
    return name if name.name in system.tables() else TableName(rest, schema)


def _loose(name: str) -> str:
    return re.sub(r"[_\s]", "", name.casefold())


def _by_spelling(pairs: list[tuple[str, str]]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for spelling, name in pairs:
        groups.setdefault(spelling, []).append(name)
    return {spelling: names[0] for spelling, names in groups.items() if len(names) == 1}
