"""One table that a job writes: its columns, how it is emptied, and how it is published."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from engine.batch import Batch, PackedBatch
from engine.coercion import fit_batch
from engine.coercion.rule import Policy
from engine.coercion.spelling import Spelling
from engine.connectors.base import DIRECT_HINT
from engine.connectors.sql.loader import Conflict, Loader, LoadSpec, written_columns
from engine.connectors.sql.repeats import Repeats
from engine.connectors.sql.replace import Dependents, InPlace
from engine.connectors.sql.sequences import advance_sequences
from engine.connectors.sql.shrinkage import count_rows, refuse_shrinkage
from engine.connectors.sql.swap import Swap, SwapsTables
from engine.connectors.sql.writable import WritableDatabase
from engine.errors import SyncError, unless_refused
from engine.messages import compose
from engine.messages import gettext as _
from engine.rejects import Fault
from engine.report import log
from engine.schema import Column, Table, TableName
from engine.target_tables import upsert_key
from engine.transfer import Context


@dataclass(frozen=True)
class WriteRules:
    """The writer's options that hold for each of its tables."""

    columns: Sequence[str]
    replaces: bool
    conflict: Conflict
    key: Sequence[str]
    batch_size: int | None
    policy: Policy
    spelling: Spelling | None
    zone: str
    allow_empty: bool
    direct: bool
    distinct_keys: bool
    max_shrink: float | None


class Target:
    # Rows that came and were not written, since the table had them already.
    unchanged = 0

    def __init__(
        self, database: WritableDatabase, sql: str, rules: WriteRules, context: Context
    ) -> None:
        self.sql = sql
        self._database = database
        self._rules = rules
        self._context, self._rejects = context, context.rejects
        name = database.parse_name(sql)
        if name is None:
            raise SyncError(
                _("{name} is not a table's name; quote it if it has spaces or signs.", name=sql)
            )
        self._name = name
        self._had_rows = False
        # Counted only where a replace may not remove too many.
        self._old_rows = 0
        # Of a table whose old rows are still there when the load begins.
        self._dependents: Dependents | None = None
        self._swap: Swap[Any] | None = None
        self._in_place: InPlace | None = None
        self._repeats: Repeats | None = None

    def check(self, width: int) -> LoadSpec:
        """See that rows of that many values can be written, and say how."""
        database, rules = self._database, self._rules
        table = database.describe(self._name)
        if not rules.direct and (obstacle := database.rollback_obstacle(table)):
            raise SyncError(compose(t"{obstacle} {_(DIRECT_HINT)}"))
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
        spec = LoadSpec(
            table, columns, rules.conflict, key, rules.batch_size, rules.policy.rounding
        )
        return replace(spec, exact_keys=rules.distinct_keys and bool(key))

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
            self._had_rows = name is not None and self._has_rows(name)

    def reserve_temporary_tables(self) -> None:
        """Call it before the transaction of a replace. What fails here is told when it matters."""
        with unless_refused():
            table = self._database.describe(self._name)
            written = [column.name for column in self._columns(table)]
            self._database.reserve_temporary_tables(table, written)

    def clear(self, *, alone: bool) -> None:
        """Begin a replace. `alone` says that no other SQL shares the load."""
        database = self._database
        table = database.describe(self._name)
        database.await_other_replaces(table.name)
        if self._rules.max_shrink not in (None, 1) and self._had_rows:
            self._old_rows = count_rows(database, table.name, database.own_rows(table.name))
        dependents = Dependents(database, table)
        if dependents.has_children or (dependents.has_triggers and self._had_rows):
            # Emptying it would fail, or reach other tables' rows that are still wanted.
            self._dependents = dependents if self._has_rows(table.name) else None
            return
        if alone and isinstance(database, SwapsTables):
            self._swap = database.begin_swap(table)
        if self._swap is None:
            self._empty(table, dependents)

    def open(self, spec: LoadSpec) -> None:
        database, rejects = self._database, self._rejects
        if self._swap:
            spec = replace(spec, table=self._swap.table)
        self._table = spec.table
        self._in_place = (
            self._replace_in_place(spec, self._dependents) if self._dependents else None
        )
        self._repeats = Repeats(spec, rejects) if spec.exact_keys else None
        # A row with a NULL in the key that a job names would be added again by every run.
        given = spec.key if self._rules.key else ()
        named = [c.name for c in spec.columns if c.name in given and not c.counts_itself]
        spec = self._in_place.spec if self._in_place else spec
        # A key that the server makes up is not noted, so its row would be deleted as an old one.
        named += spec.key if spec.is_in_place else ()
        self._columns_written = written_columns(spec, named)
        can_undo = not (self._rules.direct and database.rollback_obstacle(spec.table))
        self._loader = Loader(database, database.load(spec), self._reject, can_undo=can_undo)

    def takes_packed(self, source: Sequence[Column]) -> bool:
        load = self._loader.load
        pairs = zip(source, self._columns_written, strict=True)
        are_same = all(one.type.is_same_as(other.type) for one, other in pairs)
        # The server sees to a column's own NOT NULL, but not to that of a key.
        written = zip(self._columns_written, load.spec.columns, strict=True)
        is_stricter = any(own.nullable and not ours.nullable for ours, own in written)
        needs_keys = self._in_place or self._repeats
        return are_same and not is_stricter and not needs_keys and load.takes_packed()

    def prepare(self, batch: Batch) -> Callable[[], None]:
        loader, policy = self._loader, self._rules.policy
        if isinstance(batch, PackedBatch):
            return partial(loader.write, batch, batch.values[0])
        if self._rules.spelling:
            batch = self._rules.spelling.apply(batch, self._columns_written)
        fitted = fit_batch(batch, self._columns_written, policy, self._rejects)
        if self._repeats:
            fitted = self._repeats.remove(fitted)
        if self._in_place:
            return self._in_place.prepare(batch, fitted, loader, policy)
        return partial(loader.write, fitted, loader.encode(fitted))

    def finish(self) -> None:
        self._loader.finish()
        if self._in_place and self._dependents:
            self._in_place.finish(self._dependents, self._loader)
        self._discount(self._loader.dropped)
        protected = self._had_rows and not self._rules.allow_empty
        if protected and not self._has_rows(self._table.name):
            raise SyncError(
                _(
                    "No rows arrived, so {table} would be left empty. If that is right, "
                    'allow an empty replace in the job ("allowEmpty": true in the writer).',
                    table=self._name,
                )
            )
        if self._old_rows:
            name = self._table.name
            rows = count_rows(self._database, name, self._database.own_rows(name))
            refuse_shrinkage(
                self._name, self._old_rows, self._old_rows - rows, self._rules.max_shrink
            )
        advance_sequences(self._database, self._table, self._loader.load.spec.names)
        if self._swap:
            self._swap.finish()

    def publish(self) -> None:
        if self._swap:
            self._swap.publish()

    def stop_reading(self) -> None:
        """Before its connection is closed, which is not safe while another thread is in it."""

    def discard(self) -> None:
        if self._swap:
            self._swap.discard()

    def _discount(self, dropped: int) -> None:
        if dropped:
            self._rejects.discount(dropped)
            message = _(
                "A trigger or a rule of {table} dropped {count} rows, which are not counted.",
                table=self._name,
                count=f"{dropped:,}",
            )
            log("WARN", message)

    def _reject(self, row: Batch, fault: Fault) -> None:
        # The server's words name a shadow table, which the user has never heard of.
        reason = fault.reason.replace(self._table.name.name, self._name.name)
        self._rejects.report(row, {0: Fault(fault.column, reason) if self._swap else fault})

    def _has_rows(self, name: TableName) -> bool:
        return self._database.has_rows(name, self._database.own_rows(name))

    def _empty(self, table: Table, dependents: Dependents) -> None:
        self._database.empty(table, may_block=self._rules.direct)
        if self._had_rows:
            dependents.confirm_removal()

    def _replace_in_place(self, spec: LoadSpec, dependents: Dependents) -> InPlace | None:
        database, key = self._database, dependents.key(spec.names)
        # With a key, the table is emptied only where the server shows that to be harmless.
        if (
            not dependents.has_children
            and (not key or (database.changes() and not dependents.suits(key)))
            and dependents.try_empty(may_update=not key)
        ):
            dependents.confirm_removal()
            return None
        if not key:
            raise dependents.missing_key(self._name)
        return InPlace(database, spec, key, self._rejects)

    def _resolved(self, name: TableName) -> TableName | None:
        return table.name if (table := self._database.find_table(name)) else None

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
