"""From a job's tables as they are written to one table for each match and each source, and back."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from datasources.models import Datasource
from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import TableName
from jobs.models import TableMapping
from jobs.parameters.literals import escaped
from jobs.plans.patterns import matching_tables, suggest_tables
from jobs.spec import JobSpec, PatternSpec, TableSpec
from jobs.versions.references import datasource_of, ends_of

type Entry = TableSpec | PatternSpec


def entries_of(spec: JobSpec) -> list[Entry]:
    """Its tables as they were written. One that every source has is shown as the first has it."""
    first = (None, spec.source and spec.source.id)
    entries: list[Entry] = [
        each for each in spec.tables if each.pattern_number is None and each.datasource_id in first
    ]
    for pattern in spec.patterns:
        entries.insert(pattern.position, pattern)
    return entries


def entry_places(spec: JobSpec) -> list[int]:
    """For each of its tables, the place of the entry that it comes from."""
    patterns = {each.position for each in spec.patterns}
    free = [place for place in range(len(entries_of(spec))) if place not in patterns]
    places, named = [], 0
    for table in spec.tables:
        if table.pattern_number is None:
            places.append(free[named // len(spec.sources)])
            named += 1
        else:
            places.append(spec.patterns[table.pattern_number].position)
    return places


def labels_for(spec: JobSpec, saved: JobSpec, given: Mapping[str, str]) -> dict[int, str]:
    """A source keeps its label whatever it is called later, or its rows would be left behind."""
    kept = dict(saved.source_labels)
    if saved.source and saved.source.id and any(table.shard for table in saved.tables):
        kept.setdefault(saved.source.id, "")
    for unknown in given.keys() - {each.name for each in spec.sources}:
        raise SyncError(_("%(name)s is not a source of this job.") % {"name": unknown})
    labels = {}
    for each in spec.sources:
        if (label := given.get(each.name, kept.get(each.id or 0))) is not None:
            labels[each.id or 0] = label
    if len(set(labels.values())) < len(labels):
        raise SyncError(_("Each source needs a label of its own."))
    if not spec.more_sources:
        return labels if given or _has_labelled_rows(saved, labels) else {}
    for each in (each for each in spec.sources if each.id not in labels):
        is_taken = each.name in labels.values()
        labels[each.id or 0] = f"{each.name}-{each.id}" if is_taken else each.name
    return labels


def _has_labelled_rows(saved: JobSpec, labels: Mapping[int, str]) -> bool:
    """If not, taking the other sources out again leaves a job as if it had never had them."""
    if not (labels.keys() & saved.source_labels.keys() and saved.more_sources):
        return bool(labels.keys() & saved.source_labels.keys())
    [(source, label)], merged = labels.items(), _merged_targets(saved)
    own = (table for table in saved.tables if table.datasource_id == source)
    ids = [table.id or 0 for table in own if label or table.target not in merged]
    mappings = TableMapping.objects.filter(pk__in=ids)
    return any(each.known.target or each.matched_columns for each in mappings)


def _merged_targets(spec: JobSpec) -> set[TableName]:
    return {each.table.target for each in spec.patterns if each.table.target_table}


def expanded(spec: JobSpec, saved: JobSpec, entries: Sequence[Entry]) -> JobSpec:
    """The spec with the tables that those entries stand for now."""
    placed = [(place, each) for place, each in enumerate(entries) if isinstance(each, PatternSpec)]
    spec = replace(spec, patterns=tuple(replace(each, position=place) for place, each in placed))
    expansion = Expansion(spec, saved, [each for each in entries if isinstance(each, TableSpec)])
    members: list[list[TableSpec]] = [[] for _each in spec.patterns]
    for datasource in expansion.sources if spec.patterns else ():
        for table in expansion.members(datasource):
            members[table.pattern_number or 0].append(table)
    for number in range(len(spec.patterns)):
        if number not in expansion.matched:
            names = ", ".join(map(str, expansion.sources))
            raise no_match(names, spec.patterns[number].pattern)
    tables, by_pattern = list[TableSpec](), iter(members)
    for entry in entries:
        tables += expansion.copies(entry) if isinstance(entry, TableSpec) else next(by_pattern)
    return replace(spec, tables=tuple(tables))


def no_match(source: object, pattern: str) -> SyncError:
    message = _("No table of %(source)s matches %(pattern)s.")
    return SyncError(message % {"source": source, "pattern": pattern})


@dataclass
class Expansion:
    # It has the patterns, the sources and their labels.
    spec: JobSpec
    # A table that it has from the same pattern stays as it is there, with what was suggested then.
    saved: JobSpec
    named: Sequence[TableSpec]

    def __post_init__(self) -> None:
        # The numbers of the patterns that have matched a table, even one that was taken.
        self.matched: set[int] = set()

    @cached_property
    def sources(self) -> list[Datasource]:
        source, _target, *more = ends_of(self.spec)
        return [source, *more]

    def copies(self, table: TableSpec) -> Iterator[TableSpec]:
        """A named table or a query, once for each source."""
        for source in self.spec.sources:
            copy = self._placed(table, source.id or 0)
            old = self.saved.tables_by_id.get(table.id)
            # An id names one shard, and another must not take over its watermark.
            is_other = self.spec.more_sources and not (old and old.shard == copy.shard)
            yield replace(copy, id=None) if is_other else copy

    def members(self, datasource: Datasource) -> list[TableSpec]:
        """What the patterns match there. A table goes to its own entry, or else to the first."""
        taken, found = {table.source for table in self.named}, []
        with datasource.connect() as source, self._target.connect() as target:
            written = _Written(self, source, target)
            for number, pattern in enumerate(self.spec.patterns):
                schema, known = pattern.table.source_schema, self._known(pattern, datasource)
                names = matching_tables(source, schema, pattern.pattern, pattern.exclude)
                for name in (name for name in names if not written.has(TableName(name, schema))):
                    self.matched.add(number)
                    if (place := TableName(escaped(name), schema)) not in taken:
                        taken.add(place)
                        table = known.get(place) or self._member(pattern, source, name)
                        found.append(self._placed(table, datasource.pk, number))
        return found

    def _known(self, pattern: PatternSpec, datasource: Datasource) -> dict[TableName, TableSpec]:
        saved, wanted = self.saved, replace(pattern, position=0)
        same = {n for n, each in enumerate(saved.patterns) if replace(each, position=0) == wanted}
        first = saved.source.id if saved.source else None
        return {
            table.source: table
            for table in saved.tables
            if table.pattern_number in same and (table.datasource_id or first) == datasource.pk
        }

    def _member(self, pattern: PatternSpec, source: Connector, name: str) -> TableSpec:
        common = pattern.table
        [entry] = suggest_tables(
            source,
            [name],
            source_schema=common.source_schema,
            target_prefix=pattern.target_prefix,
            target_suffix=pattern.target_suffix,
            mode=common.mode,
            suggest_cursors=pattern.suggest_cursors,
            target=self._target.system,
        )
        own = msgspec.convert(entry, TableSpec)
        return replace(
            common,
            source_table=own.source_table,
            target_table=common.target_table or own.target_table,
            split_key=common.split_key or own.split_key,
            cursor=common.cursor or own.cursor,
        )

    def _placed(self, table: TableSpec, datasource_id: int, number: int | None = None) -> TableSpec:
        spec, shard = self.spec, ""
        if spec.source_labels or table.target in self._merged:
            label = spec.source_labels.get(datasource_id, "")
            name = str(table.source) if table.source_table else ""
            shard = "/".join(filter(None, (label, name))) or "query"
        own_id = datasource_id if spec.more_sources else None
        return replace(table, datasource_id=own_id, shard=shard, pattern_number=number)

    @cached_property
    def _merged(self) -> set[TableName]:
        return _merged_targets(self.spec)

    @cached_property
    def _target(self) -> Datasource:
        return datasource_of(self.spec.target)


class _Written:
    """The job's own targets, where its source is the same database. No pattern may take them."""

    def __init__(self, expansion: Expansion, source: Connector, target: Connector) -> None:
        self._names: set[tuple[str, str]] = set()
        self._affixes: list[tuple[str, str, str]] = []
        self._default = ""
        if source.kind != target.kind:
            return
        is_same, default = source.address == target.address, None
        # A job may be saved while its target is away.
        with suppress(SyncError):
            is_same = is_same or source.server_id() == target.server_id()
            default = next(iter(target.schemas()), "") if is_same else None
        if default is None:
            return
        self._default, patterns = next(iter(source.schemas()), ""), expansion.spec.patterns
        for table in (*expansion.named, *(each.table for each in patterns)):
            self._names.add((table.target_schema or default, table.target_table.casefold()))
        self._affixes = [
            (each.table.target_schema or default, each.target_prefix, each.target_suffix)
            for each in patterns
            if each.target_prefix or each.target_suffix
        ]

    def has(self, table: TableName) -> bool:
        schema, name = table.schema or self._default, table.name.casefold()
        return (schema, name) in self._names or any(
            schema == within and name.startswith(start.casefold()) and name.endswith(end.casefold())
            for within, start, end in self._affixes
        )
