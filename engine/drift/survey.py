"""A mirror's target, held against its source as it is now and as it was at the last run."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from engine.connectors.abilities import Alterable
from engine.connectors.base import Connector
from engine.difference.keys import first_key
from engine.drift.changes import Change, ChangeKind, Obstacle, Remedy
from engine.drift.known import KnownColumn, KnownSchema
from engine.errors import unless_refused
from engine.messages import gettext as _
from engine.plans import CopyPlan, Origin
from engine.schema import Column, ColumnType, Kind, Table
from engine.target_tables import new_table
from engine.widening import holds, mirror_types


@dataclass(frozen=True)
class Survey:
    """It changes nothing. A column is looked at when it is first seen, and when its source changes.

    So a misfit that no statement cures is not tried again by every run.
    """

    source: Connector
    target: Alterable
    plan: CopyPlan
    # None if it is yet to be created.
    table: Table | None
    before: KnownSchema
    # What `KnownSchema.target` is for this table.
    place: str
    # Target columns that other shards write.
    shared: Collection[str] = ()
    # Those that only this run would map, so that the job can do without them.
    optional: Collection[str] = ()

    @cached_property
    def wanted(self) -> Table:
        return new_table(self.source, self.plan)

    @cached_property
    def now(self) -> KnownSchema:
        """What to remember once the target has followed."""
        columns = {n: replace(each, is_dropped=True) for n, each in self.before.columns.items()}
        for selected, name in zip(self.plan.read.columns, self.plan.write.columns, strict=True):
            origin = selected.value if selected.origin is Origin.COLUMN else ""
            # A query does not tell which of its columns can be NULL.
            read, column = self._original.column(origin), self._wanted_columns[name]
            nullable = bool(read and read.type.system and read.nullable and column.nullable)
            columns[name] = KnownColumn.of(origin, column, nullable=nullable)
        original, left_out = self._original, self.before.left_out if self.table else ()
        return KnownSchema(
            self.place, columns, original.primary_key, original.unique_keys, left_out
        )

    def results(self) -> Iterator[Change | Obstacle]:
        """Of the changes to one column, only the first has a statement that is sure to be right."""
        if not (table := self.table):
            schema = self.plan.write.table.schema
            for statement in self.target.new_schema_statements(schema):
                yield Change(ChangeKind.SCHEMA_CREATED, schema, statement)
            return
        yield from self._key_obstacles(table)
        for result in () if table.is_view else self._columns(table):
            if isinstance(result, Obstacle) or not result.statement or self._may_alter:
                yield result
            elif result.is_needed:
                cause = _("The target's account may not run %(sql)s") % {"sql": result.statement}
                yield Obstacle.of(result, cause)

    def _columns(self, table: Table) -> Iterator[Change | Obstacle]:
        for wanted in self.wanted.columns:
            written = table.column(wanted.name)
            if written and wanted.name in self.plan.write.columns and not written.generated:
                yield from self._type(table, wanted, written)
                yield from self._nulls(table, written)
            # The job's own SQL may be about to add a column that it has never written.
            elif not (written or (self.plan.write.pre_sql and not self._is_known)):
                statement = self.target.column_statement(table.name, wanted)
                [declared] = self.target.column_types(Table(table.name, (wanted,)))
                name, pauses = wanted.name, wanted.name in self.optional
                yield Change(ChangeKind.COLUMN_ADDED, name, statement, declared, is_needed=pauses)
        unwritten = self._written_before if self._is_known else self.shared
        for column in table.columns:
            if column.name in unwritten and column.name not in self.plan.write.columns:
                changes = list(self.release(table, column))
                yield from changes
                if table.requires(column) and not changes:
                    yield Obstacle(_cannot_take_null(column.name), Remedy.NEW_TABLE)
                if self._has_vanished(column.name):
                    yield Change(ChangeKind.COLUMN_DROPPED, column.name)

    def release(self, table: Table, column: Column) -> Iterator[Change]:
        """What lets new rows take NULL in a column that is not written."""
        if column.generated or column.counts_itself or column.name in table.primary_key:
            return
        with unless_refused():
            if not column.nullable and (sql := self.target.nullable_statement(table, column)):
                yield Change(ChangeKind.NOT_NULL_RELAXED, column.name, sql, is_needed=False)
            if column.has_default and (sql := self.target.null_default_statement(table, column)):
                yield Change(ChangeKind.DEFAULT_REMOVED, column.name, sql, is_needed=False)

    def _type(self, table: Table, wanted: Column, written: Column) -> Iterator[Change | Obstacle]:
        name, old = wanted.name, self._known(wanted.name)
        now = self.now.columns[name]
        is_news = not now.has_type_of(old) if old else self._may_have_outgrown(wanted)
        if not is_news or wanted.type.is_chosen:
            return
        loses_zone = (wanted.type.kind, written.type.kind) == (Kind.INSTANT, Kind.DATETIME)
        is_narrow = loses_zone or not holds(wanted.type, written.type)
        is_narrow = is_narrow and not self.target.is_type(written.type, self._own_types[name])
        to_unicode = bool(self.target.narrower_charset(wanted.type, written.type))
        wider = list(mirror_types(wanted.type, written.type)) if is_narrow else [None] * to_unicode
        statements = (self._widening(table, written, each, to_unicode) for each in wider)
        if sql := next(filter(None, statements), ""):
            types = str(wanted.type), str(written.type)
            yield Change(ChangeKind.COLUMN_WIDENED, name, sql, *types, is_needed=bool(old))
        elif old and is_narrow:
            message = _(
                "%(name)s has changed from %(old)s to %(new)s in the source, "
                "which the target's %(type)s cannot hold."
            ) % {"name": now.source or name, "old": old.type, "new": now.type, "type": written.type}
            is_key = name in (*table.primary_key, *self._key(table))
            yield Obstacle(message, Remedy.NEW_TABLE if is_key else Remedy.NEW_COLUMN, name)

    def _may_have_outgrown(self, wanted: Column) -> bool:
        """For a first look. A type with no limits, as of a file, says nothing of its values."""
        name, source = wanted.name, self.source
        if not self.now.columns[name].source:
            return False
        is_bound = isinstance(source, Alterable) and source.enforces_types
        return is_bound or wanted.type.kind is Kind.DECIMAL

    def _widening(
        self, table: Table, written: Column, wider: ColumnType | None, to_unicode: bool
    ) -> str:
        if wider and not wider.choices:
            [declared] = self.target.column_types(Table(table.name, (Column("", wider),)))
            if self.target.is_type(written.type, declared) or _loses_digits(written.type, declared):
                return ""
        # Seeing how a column is declared may take a right of its own.
        with unless_refused():
            return self.target.widening_statement(table, written, wider, to_unicode=to_unicode)
        return ""

    def _nulls(self, table: Table, written: Column) -> Iterator[Change | Obstacle]:
        name, old = written.name, self._known(written.name)
        is_new = self.now.columns[name].nullable and not (old and old.nullable)
        if not is_new or not table.refuses_null(written) or name in table.primary_key:
            return
        change = Change(ChangeKind.NOT_NULL_RELAXED, name, is_needed=bool(old))
        with unless_refused():
            change = replace(change, statement=self.target.nullable_statement(table, written))
        if change.statement:
            yield change
        elif old:
            yield Obstacle(_cannot_take_null(name), Remedy.AS_IT_IS, name)

    def _key_obstacles(self, table: Table) -> Iterator[Obstacle]:
        write, before, now = self.plan.write, self.before, self.now
        shard = {name for name, _value in write.mirror.shard}
        used = write.mode.updates and (write.key or first_key(table, write.columns))
        if lacking := [n for n in shard if not table.column(n) or (used and n not in used)]:
            message = _("The target's key lacks the column %(name)s, which tells shards apart.")
            yield Obstacle(message % {"name": lacking[0]}, Remedy.NEW_TABLE)
            return
        names = {each.source: name for name, each in now.columns.items()}

        def is_enforced(key: Collection[str]) -> bool:
            return bool(key) and shard | {names.get(each, "") for each in key} in map(
                set, table.keys
            )

        key = self._key(table)
        if lost := [name for name in key if name not in write.columns and name in now.columns]:
            message = _("The key's column %(name)s is no longer copied from the source.")
            yield Obstacle(message % {"name": now.columns[lost[0]].source}, Remedy.NEW_TABLE)
        elif not self._is_known:
            return
        elif not write.key and is_enforced(before.primary_key) and self._has_other_primary_key:
            message = _("The source's primary key has changed from (%(old)s) to (%(new)s).")
            keys = {"old": ", ".join(before.primary_key), "new": ", ".join(now.primary_key)}
            yield Obstacle(message % keys, Remedy.NEW_TABLE)
        else:
            for old in filter(is_enforced, before.unique_keys):
                copied = {names[each] for each in old}
                is_kept = any(set(each) <= set(old) for each in self._original.keys)
                if not is_kept and copied <= {*write.columns} and shard | copied != {*write.key}:
                    message = _(
                        "(%(key)s) is no longer unique in the source, but is in the target."
                    )
                    yield Obstacle(message % {"key": ", ".join(old)}, Remedy.NEW_TABLE)

    @property
    def _has_other_primary_key(self) -> bool:
        return set(self.before.primary_key) != set(self.now.primary_key)

    def _key(self, table: Table) -> tuple[str, ...]:
        """The one by which rows have been matched so far."""
        return self.plan.write.key or first_key(table, list(self._written_before))

    def _has_vanished(self, name: str) -> bool:
        """Otherwise it is the job that has stopped copying it."""
        known = self._known(name)
        present = self.source.read_columns(replace(self.plan.read, columns=()))
        return bool(known and known.source not in ("", *(each.name for each in present)))

    def _known(self, name: str) -> KnownColumn | None:
        return self.before.columns.get(name) if self._is_known else None

    @property
    def _is_known(self) -> bool:
        return self.table is not None and self.before.target == self.place

    @cached_property
    def _written_before(self) -> dict[str, KnownColumn]:
        return self.before.written if self._is_known else {}

    @cached_property
    def _original(self) -> Table:
        name = self.plan.read.table
        return self.source.describe(name) if name else Table(self.plan.write.table, ())

    @cached_property
    def _wanted_columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.wanted.columns}

    @cached_property
    def _own_types(self) -> dict[str, str]:
        return dict(zip(self._wanted_columns, self.target.column_types(self.wanted), strict=True))

    @cached_property
    def _may_alter(self) -> bool:
        return self.table is not None and self.target.may_alter(self.table)


def _cannot_take_null(name: str) -> str:
    message = _("The target's column %(name)s must take NULL now, and cannot be altered to.")
    return message % {"name": name}


def _loses_digits(old: ColumnType, declared: str) -> bool:
    """A system's largest decimal, which stands for one without limits, may be smaller in part."""
    size, new = old.decimal_size, re.search(r"\((\d+), ?(\d+)\)", declared)
    if not (size and new):
        return False
    return int(new[2]) < size[1] or int(new[1]) - int(new[2]) < size[0] - size[1]
