"""One table that a job writes: its columns, how it is emptied, and how it is published."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from engine.batch import Batch, PackedBatch
from engine.connectors.sql.database import Database, StandIn
from engine.connectors.sql.loading import Conflict, Load, Loader, LoadSpec
from engine.errors import MissingTableError, SyncError, unless_refused
from engine.fitting import fit_batch
from engine.fitting.rule import Policy
from engine.fitting.spelling import Spelling
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.planning import upsert_key
from engine.rejects import Rejects
from engine.report import log
from engine.schema import Column, Table, TableName

DIRECT_HINT = gettext_noop(
    'To write anyway, choose direct writes in the job ("directWrite": true in the writer).'
)


@dataclass(frozen=True)
class WriteRules:
    """The writer's options that hold for each of its tables."""

    columns: Sequence[str]
    conflict: Conflict
    key: Sequence[str]
    batch_size: int | None
    policy: Policy
    spelling: Spelling | None
    zone: str
    allow_empty: bool
    direct: bool


class Target:
    def __init__(self, database: Database, sql: str, rules: WriteRules, rejects: Rejects) -> None:
        self.sql = sql
        self._database = database
        self._rules = rules
        self._rejects = rejects
        name = database.parse_name(sql)
        if name is None:
            raise SyncError(
                _("{name} is not a table's name; quote it if it has spaces or signs.", name=sql)
            )
        self._name = name
        self._had_rows = False
        self._merges = False
        self._stand_in: StandIn | None = None
        self._seen: Table | None = None

    def check(self, width: int) -> LoadSpec:
        """See that rows of that many values can be written, and say how."""
        database, rules = self._database, self._rules
        table = database.describe(self._name)
        if not rules.direct and (obstacle := database.rollback_obstacle(table.name)):
            raise SyncError(f"{obstacle} {_(DIRECT_HINT)}")
        columns = self._columns(table)
        if len(columns) != width:
            raise SyncError(
                _(
                    "The reader gives {width} columns, but {count} of {table} are to be written.",
                    width=width,
                    count=len(columns),
                    table=self._name,
                )
            )
        names = [column.name for column in columns]
        for column in table.columns:
            if column.name not in names and table.requires(column):
                raise SyncError(
                    _(
                        "The column {column} of {table} needs a value, and gets none.",
                        column=column.name,
                        table=self._name,
                    )
                )
        key = self._key(table, names)
        return LoadSpec(
            table, columns, rules.conflict, key, rules.batch_size, rules.policy.rounding
        )

    def is_named(self, table_sql: str | None) -> bool:
        name = self._database.parse_name(table_sql) if table_sql else None
        if name is None or name.name.lower() != self._name.name.lower():
            return False
        return name == self._name or self._resolved(name) == self._resolved(self._name)

    def note_rows(self) -> None:
        """Remember, before any preSql, whether there is something to lose."""
        name = self._resolved(self._name)
        # A user may be allowed to write the table but not to read it.
        with unless_refused():
            self._had_rows = name is not None and self._database.has_rows(name)

    def clear(self, *, alone: bool) -> None:
        """Do what TRUNCATE is meant to. `alone` says that no other SQL shares the load."""
        database = self._database
        table = database.describe(self._name)
        if database.is_referenced(table.name):
            # Emptying it would fail, or cascade to other tables' rows that are still wanted.
            self._merges = database.has_rows(table.name)
            return
        self._stand_in = database.stand_in(table) if alone else None
        if self._stand_in is None:
            database.empty(self.sql)

    def open(self, spec: LoadSpec) -> None:
        database = self._database
        if self._stand_in:
            spec = replace(spec, table=self._stand_in.table)
        self._loads = self._merging_loads(spec) if self._merges else [database.load(spec)]
        self._table = spec.table
        # A row with a NULL in the key that a job names would be added again by every run.
        named = spec.key if self._rules.key else ()
        self._columns_written = [
            replace(column, nullable=False)
            if spec.table.refuses_null(column)
            or (column.name in named and not column.counts_itself)
            else replace(column, nullable=True)
            for column in spec.columns
        ]
        can_undo = not (self._rules.direct and database.rollback_obstacle(spec.table.name))
        self._loader = Loader(database, self._loads, self._rejects, can_undo=can_undo)

    def takes_packed(self, source: Sequence[Column]) -> bool:
        pairs = zip(source, self._columns_written, strict=True)
        are_twins = all(one.type.is_twin_of(other.type) for one, other in pairs)
        # The server sees to a column's own NOT NULL, but not to that of a key.
        written = zip(self._columns_written, self._loads[0].spec.columns, strict=True)
        is_stricter = any(own.nullable and not ours.nullable for ours, own in written)
        return are_twins and not is_stricter and all(load.takes_packed() for load in self._loads)

    def prepare(self, batch: Batch) -> Callable[[], None]:
        if isinstance(batch, PackedBatch):
            return partial(self._loader.write, batch, batch.values)
        if self._rules.spelling:
            batch = self._rules.spelling.apply(batch, self._columns_written)
        fitted = fit_batch(batch, self._columns_written, self._rules.policy, self._rejects)
        encoded = [load.encode(fitted) for load in self._loads] if len(fitted) else []
        return partial(self._loader.write, fitted, encoded)

    def finish(self) -> None:
        database = self._database
        self._loader.finish()
        for load in reversed(self._loads):
            load.finish()
        if self._seen:
            table, seen = database.qualified(self._table.name), database.qualified(self._seen.name)
            names = [database.quote(column.name) for column in self._seen.columns]
            same = " AND ".join(f"s.{name} = {table}.{name}" for name in names)
            database.execute(
                f"DELETE FROM {table} WHERE NOT EXISTS (SELECT 1 FROM {seen} s WHERE {same})"
            )
        protected = self._had_rows and not self._rules.allow_empty
        if protected and not database.has_rows(self._table.name):
            raise SyncError(
                _(
                    "No rows arrived, so {table} would be left empty. If that is right, "
                    'allow an empty replace in the job ("allowEmpty": true in the writer).',
                    table=self._name,
                )
            )

    def publish(self) -> None:
        if self._stand_in:
            self._stand_in.publish()

    def discard(self) -> None:
        if self._stand_in:
            self._stand_in.discard()

    def _resolved(self, name: TableName) -> TableName | None:
        try:
            return self._database.describe(name).name
        except MissingTableError:
            return None

    def _columns(self, table: Table) -> tuple[Column, ...]:
        wanted = self._rules.columns
        columns = table.columns if list(wanted) == ["*"] else self._find(table, wanted)
        for column in columns:
            if column.generated:
                raise SyncError(
                    _(
                        "The column {column} of {table} is computed, and cannot be written; "
                        "list the other columns.",
                        column=column.name,
                        table=self._name,
                    )
                )
            if columns.count(column) > 1:
                raise SyncError(_("The column {column} is written twice.", column=column.name))
        return columns

    def _find(self, table: Table, names: Sequence[str]) -> tuple[Column, ...]:
        found = []
        for name in names:
            column = self._database.find_column(table.columns, name)
            if column is None:
                raise SyncError(
                    _("The table {table} has no column {name}.", table=self._name, name=name)
                )
            found.append(column)
        return tuple(found)

    def _key(self, table: Table, names: Sequence[str]) -> tuple[str, ...]:
        if self._rules.conflict not in (Conflict.REPLACE, Conflict.UPDATE):
            return ()
        wanted = [column.name for column in self._find(table, self._rules.key)]
        if self._database.upserts_on_any_key:
            if not table.keys and not table.is_view:
                log(
                    "WARN",
                    _(
                        "{table} has no unique key, so every row is added as a new one.",
                        table=self._name,
                    ),
                )
            return upsert_key(table, names, wanted) if wanted else ()
        key = upsert_key(table, names, wanted)
        if not key:
            raise SyncError(
                _(
                    "To update rows, {table} needs a primary or unique key on ({key}).",
                    table=self._name,
                    key=", ".join(wanted),
                )
                if wanted
                else _(
                    "To update rows, {table} needs a primary or unique key among the columns "
                    "written.",
                    table=self._name,
                )
            )
        return key

    def _merging_loads(self, spec: LoadSpec) -> list[Load]:
        """Update the rows in place and note their keys; `finish` deletes all the others."""
        database, table = self._database, spec.table
        solid = [column.name for column in spec.columns if not column.nullable]
        key = upsert_key(table, solid, ())
        if not key:
            raise SyncError(
                _(
                    "Other tables refer to {table}, so its rows must be replaced in place, "
                    "and for that its primary key must be among the columns written.",
                    table=self._name,
                )
            )
        name = database.temporary_twin(table, f"syncdeck_seen_{secrets.token_hex(4)}", key)
        positions = [spec.names.index(column) for column in key]
        self._seen = Table(name, tuple(spec.columns[index] for index in positions), key)
        # A key that the source repeats is still a fault in a plain insert, and `seen` finds it.
        repeats = Conflict.REJECT if spec.conflict is Conflict.REJECT else Conflict.SKIP
        seen_spec = LoadSpec(self._seen, self._seen.columns, repeats, may_undo=False)
        return [
            database.load(replace(spec, conflict=Conflict.UPDATE, key=key)),
            _SomeColumns(database, database.load(seen_spec), positions),
        ]


class _SomeColumns(Load):
    def __init__(self, database: Database, inner: Load, positions: Sequence[int]) -> None:
        super().__init__(database, inner.spec)
        self._inner = inner
        self._positions = positions

    def encode(self, batch: Batch) -> Any:
        return self._inner.encode(batch.select(self._positions))

    def send(self, batch: Batch, encoded: Any) -> None:
        self._inner.send(batch.select(self._positions), encoded)

    def finish(self) -> None:
        self._inner.finish()
