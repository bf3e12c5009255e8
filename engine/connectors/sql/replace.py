"""Removing a table's old rows without touching any other table's."""

import secrets
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import Batch
from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.connectors.base import where
from engine.connectors.sql.loader import Conflict, Loader, LoadSpec
from engine.connectors.sql.repeats import reject_repeats
from engine.connectors.sql.writable import BaseTables, Changes, WritableDatabase
from engine.errors import SyncError, rephrased, unless_refused
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.rejects import Rejects
from engine.report import log
from engine.schema import Table, TableName


class Dependents:
    """What a DELETE on a table would set off, there or in the tables that hold its rows."""

    def __init__(self, database: WritableDatabase, table: Table) -> None:
        self._database = database
        self._table = table
        self._bases = database.base_tables(table)
        self.has_children = any(map(database.is_referenced, [table.name, *self._bases]))
        self.has_triggers = any(map(database.has_delete_triggers, [table.name, *self._bases]))
        # What this user cannot see may be a trigger or a child, and a child is the stricter case.
        is_explained = self.has_children or self.has_triggers
        self._is_hidden = not is_explained and database.delete_reaches_others(table.name)
        self.has_children |= self._is_hidden

    def key(self, written: Collection[str]) -> tuple[str, ...]:
        """The key by which the rows can be replaced in place; empty if there is none."""
        return in_place_key(self._database, self._table, self._bases, written)

    def suits(self, key: tuple[str, ...]) -> bool:
        """Whether a replace in place by that key takes every set of rows that an empty table would.

        A new row may need the unique value of an old one, which is deleted only in the end.
        """
        database, table = self._database, self._table
        if not table.is_view and set(table.keys) != {key}:
            return False
        column, may_update = database.quote(key[0]), False
        database.savepoint()
        with unless_refused():
            table_sql = database.qualified(table.name)
            database.execute(f"UPDATE {table_sql} SET {column} = {column} WHERE false")
            _key_table(database, table, key)
            may_update = True
        database.undo()
        database.release()
        return may_update

    def try_empty(self, *, may_update: bool) -> bool:
        """Empty the table, unless its triggers then delete other rows, or update them unasked."""
        database, name = self._database, self._table.name
        count = f"SELECT count(*) FROM {database.qualified(name)}{where(database.own_rows(name))}"
        [(rows,)] = database.execute(count)
        database.savepoint()
        before = database.changes() or Changes(0, 0)
        database.empty(self._table)
        after = database.changes() or before
        is_harmless = after.deleted - before.deleted <= rows and (
            may_update or after.updated == before.updated
        )
        if not is_harmless:
            database.undo()
        database.release()
        return is_harmless

    def missing_key(self, name: TableName) -> SyncError:
        if self._is_hidden:
            message = _(
                "Deleting from {table} reaches tables that are hidden from this user, so its rows "
                "must be replaced in place, and no key is known for that. Write its primary key, "
                "or let the user see its triggers, its children and a view's definition.",
                table=name,
            )
        elif not self.has_children:
            message = _(
                "A trigger of {table} deletes other rows, so its rows must be replaced in place, "
                "and for that its primary key must be among the columns written.",
                table=name,
            )
        else:
            message = _(
                "Other tables refer to {table}, so its rows must be replaced in place, "
                "and for that its primary key must be among the columns written.",
                table=name,
            )
        return SyncError(message)

    def confirm_removal(self, condition: str = "") -> None:
        """Raise if the table still shows rows that a DELETE with that condition was to remove."""
        database, name = self._database, self._table.name
        rows = f"SELECT * FROM {database.qualified(name)}"
        if not (self.has_triggers or database.filtered_tables([rows])):
            return
        if database.has_rows(
            name, " AND ".join(filter(None, [database.own_rows(name), condition]))
        ):
            raise SyncError(
                _(
                    "A trigger or a security policy keeps old rows of {table} from being "
                    "deleted, so it cannot be replaced. Choose upsert.",
                    table=name,
                )
            )


class InPlace:
    """Rows are updated by key and their keys noted; in the end, all other rows are deleted."""

    def __init__(
        self, database: WritableDatabase, spec: LoadSpec, key: tuple[str, ...], rejects: Rejects
    ) -> None:
        self._database = database
        self._rejects = rejects
        self._conflict = spec.conflict
        self.spec = replace(spec, conflict=Conflict.UPDATE, key=key, is_in_place=True)
        needs = gettext_noop(
            "Other rows may depend on those of {table}, so they are replaced in place. "
            "That takes the rights to update it and to create a temporary table. {error}"
        )
        with rephrased(needs, table=spec.table.name):
            name = _key_table(database, spec.table, key)
        self._seen = Table(name, tuple(spec.columns[i] for i in self.spec.key_positions), key)
        last_wins = spec.conflict in (Conflict.REPLACE, Conflict.UPDATE)
        repeats = Conflict.SKIP if last_wins else Conflict.REJECT
        load = database.load(
            LoadSpec(self._seen, self._seen.columns, repeats, rounding=spec.rounding)
        )
        self._repeated: list[int] = []
        self._unfit = 0
        self._loader = Loader(
            database, load, lambda row, _fault: self._repeated.append(row.numbers[0].as_py())
        )

    def prepare(
        self, batch: Batch, fitted: Batch, loader: Loader, policy: Policy
    ) -> Callable[[], None]:
        """The keys of all of `batch` are noted, so a rejected row's old self and children stay."""
        self._unfit += len(batch) - len(fitted)
        keys = batch.select(self.spec.key_positions)
        for index, column in enumerate(self._seen.columns):
            values = fit(keys.values[index], keys.columns[index].type, column.type, policy)[0]
            if values is not keys.values[index]:
                keys = keys.with_column(index, column, values)
            # A key that does not fit its column is no old row's.
            keys = keys.filter(values.is_valid()) if values.null_count else keys
        return partial(
            self._write, keys, self._loader.encode(keys), loader, fitted, loader.encode(fitted)
        )

    def finish(self, dependents: Dependents, loader: Loader) -> None:
        database, table = self._database, self.spec.table.name
        self._loader.finish()
        if self._rejects.before_writer:
            message = _(
                "Rows were rejected before their keys were known, so no row of {table} is deleted.",
                table=table,
            )
            log("WARN", message)
            return
        table_sql, seen = database.qualified(table), database.qualified(self._seen.name)
        names = map(database.quote, self.spec.key)
        same = " AND ".join(f"s.{name} = {table_sql}.{name}" for name in names)
        absent = f"SELECT count(*) FROM {seen} s WHERE NOT EXISTS "
        absent += f"(SELECT 1 FROM {table_sql} WHERE {same})"
        unwritten = self._unfit + loader.refused + loader.dropped
        # A view may hide a row that it has taken.
        if not self.spec.table.is_view and database.execute(absent)[0][0] > unwritten:
            raise SyncError(
                _(
                    "A trigger of {table} changes the keys of new rows, so they cannot be told "
                    "from old ones. Write the keys as the table stores them.",
                    table=table,
                )
            )
        gone = f"NOT EXISTS (SELECT 1 FROM {seen} s WHERE {same})"
        database.execute(f"DELETE FROM {table_sql}{where(database.own_rows(table), gone)}")
        dependents.confirm_removal(gone)

    def _write(
        self, keys: Batch, encoded_keys: Any, loader: Loader, rows: Batch, encoded: Any
    ) -> None:
        self._repeated.clear()
        self._loader.write(keys, encoded_keys)
        if self._repeated:
            is_repeated = pc.is_in(rows.numbers, pa.array(self._repeated))
            indexes = pc.indices_nonzero(is_repeated).to_pylist()
            if self._conflict is Conflict.REJECT:
                reject_repeats(rows, indexes, self.spec, self._rejects)
            rows = rows.without(indexes)
            encoded = loader.encode(rows)
        loader.write(rows, encoded)


def in_place_key(
    database: WritableDatabase, table: Table, bases: BaseTables, written: Collection[str]
) -> tuple[str, ...]:
    keys = list(table.sure_keys)
    # A view's own triggers may take no UPDATE, or write other tables than it reads.
    for base, names in () if table.is_view and table.has_triggers else bases.items():
        with unless_refused():
            keys += [
                tuple(names.get(name, "") for name in key)
                for key in database.describe(base).sure_keys
            ]
    return next((key for key in keys if set(key) <= set(written)), ())


def _key_table(database: WritableDatabase, table: Table, key: tuple[str, ...]) -> TableName:
    return database.temporary_key_table(table, f"syncdeck_seen_{secrets.token_hex(4)}", key)
