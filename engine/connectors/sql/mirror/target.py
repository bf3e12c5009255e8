"""A table that is reconciled with its source: what differs is found first, and then written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import Batch
from engine.coercion import fit_batch
from engine.connectors.base import require_column
from engine.connectors.sql.loader import LoadSpec
from engine.connectors.sql.mirror.bag import remove_from_bag
from engine.connectors.sql.mirror.referrers import Referrers
from engine.connectors.sql.mirror.removal import Removal, flag_rows
from engine.connectors.sql.mirror.table import MirroredTable
from engine.connectors.sql.mirror.writes import Writes
from engine.connectors.sql.sequences import advance_sequences
from engine.connectors.sql.shrinkage import count_rows, refuse_shrinkage
from engine.connectors.sql.target import Target, WriteRules
from engine.connectors.sql.upsert import compares_alike
from engine.connectors.sql.writable import WritableDatabase
from engine.difference.alignment import Alignment, Piece
from engine.difference.forms import Forms
from engine.difference.keys import MOST_NAMED_KEYS, are_few, first_key
from engine.difference.pairing import differences
from engine.difference.spill import Spill
from engine.errors import SyncError
from engine.events import Reconciled, worker
from engine.messages import gettext as _
from engine.plans import DELETED_AT, Deletes, MirrorPlan
from engine.report import log
from engine.schema import Column, Kind, Table
from engine.transfer import Context, quiet_context


@dataclass
class _Changes:
    missing: Spill = field(default_factory=Spill)
    changed: Spill = field(default_factory=Spill)
    # The target's rows: those that are to go, and in a bag the old versions of the changed.
    extra: Spill = field(default_factory=Spill)
    outdated: Spill = field(default_factory=Spill)


class Mirror(Target):
    def __init__(
        self,
        database: WritableDatabase,
        sql: str,
        rules: WriteRules,
        context: Context,
        plan: MirrorPlan,
    ) -> None:
        super().__init__(database, sql, rules, context)
        self._plan = plan
        self._is_first_load = False
        self._alignment: Alignment | None = None
        # Of a scope: the rows that have come.
        self._arrived = Spill()
        # Rows that a transformer has rejected, and whose old versions must stay.
        self._spared = Spill()
        self._rows = 0

    def open(self, spec: LoadSpec) -> None:
        database, plan, name = self._database, self._plan, spec.table.name
        database.await_other_replaces(name)
        # A table that was flagged before must not show a row that is back as deleted.
        was_flagged = spec.table.column(DELETED_AT) is not None and DELETED_AT not in spec.names
        self._has_flag = {Deletes.FLAG: True, Deletes.REMOVE: was_flagged}.get(plan.deletes, False)
        if self._has_flag:
            flag = require_column(spec.table, DELETED_AT)
            whole = replace(spec, columns=(*spec.columns, flag), source=(*spec.source, flag.type))
        else:
            whole = spec
        table = self._mirrored = MirroredTable(database, whole, plan, self._context.on_step)
        self._is_first_load = not database.has_rows(name, table.own_rows)
        if self._is_first_load:
            super().open(replace(spec, key=()))
            return
        if plan.scope is not None and not table.has_key:
            raise SyncError(_("{table} has no key, so only all of it can be mirrored.", table=name))
        self._forms = Forms(
            whole.source,
            [column.type for column in whole.columns],
            whole.key_positions,
            [i for i, column in enumerate(whole.columns) if column.name in plan.uncompared],
            self._rules.policy,
            database.as_stored,
        )
        if whole.key and self._rejects.edited_columns.isdisjoint(whole.key_positions):
            self._rejects.on_transformer_reject = self._spared.add
        if plan.scope is None:
            self._alignment = Alignment(self._forms, table.read(), table.on_step)

    def takes_packed(self, source: Sequence[Column]) -> bool:
        return self._is_first_load and super().takes_packed(source)

    def prepare(self, batch: Batch) -> Callable[[], None]:
        self._rows += len(batch)
        if self._is_first_load:
            return super().prepare(batch)
        columns = self._mirrored.spec.columns
        if self._rules.spelling:
            batch = self._rules.spelling.apply(batch, columns[: len(batch.columns)])
        if self._has_flag:
            # So a flagged row that is back counts as changed.
            batch = batch.with_extra_column(columns[-1], pa.nulls(len(batch), pa.string()))
        if self._alignment:
            return partial(self._alignment.add, Piece.of(batch, self._forms, is_source=True))
        return partial(self._arrived.add, batch)

    def finish(self) -> None:
        if self._is_first_load:
            super().finish()
            counts = Reconciled(self._loader.written)
        else:
            counts = self._apply(self._find_changes())
        worker.send(counts)
        figures = {n: f"{getattr(counts, n):,}" for n in ("inserted", "updated", "deleted")}
        log("INFO", _("{inserted} rows inserted, {updated} updated, {deleted} deleted.", **figures))

    def stop_reading(self) -> None:
        if self._alignment and self._alignment.is_reading:
            self._alignment.close()
            self._database.abandon()

    def _key(self, table: Table, names: Sequence[str]) -> tuple[str, ...]:
        key = tuple(column.name for column in self._find(table, self._rules.key))
        if lacking := [name for name in key if name not in names]:
            raise SyncError(_("The key's column {column} is not copied.", column=lacking[0]))
        return key or first_key(table, [n for n in names if n not in self._plan.uncompared])

    def _find_changes(self) -> _Changes:
        table, changes = self._mirrored, _Changes()
        if self._alignment:
            source, target = self._alignment.finish()
        else:
            source, target = self._arrived, Spill()
            target.extend(self._scoped_rows())
        removes = self._plan.deletes is not Deletes.KEEP
        # A scope names the rows that may go.
        if removes and self._alignment and self._rejects.before_writer > len(self._spared):
            message = _(
                "Rows were rejected before their keys were known, so no row of {table} is deleted.",
                table=self._name,
            )
            log("WARN", message)
            removes = False
        is_scoped = not self._alignment
        spared = [self._forms.keys(each, is_source=True) for each in self._spared]
        for found in differences(
            self._forms, source, target, table.on_step, may_repeat_target=is_scoped
        ):
            changes.missing.extend(found.source.where(found.missing))
            changes.changed.extend(found.source.where(found.changed))
            changes.outdated.extend(() if table.has_key else found.target.where(found.outdated))
            extra = found.extra
            if spared:
                extra = pc.and_not(extra, pc.is_in(found.target.keys, pa.concat_arrays(spared)))
            for batch in found.target.where(extra) if removes else ():
                flags = batch.values[len(table.spec.columns) - 1]
                changes.extra.add(batch.filter(flags.is_null()) if table.is_flagged else batch)
        self.unchanged = self._rows - len(changes.missing) - len(changes.changed)
        return changes

    def _scoped_rows(self) -> Iterator[Batch]:
        """The target's rows with the scope's keys, and with those of the rows that have come."""
        table, forms, spec = self._mirrored, self._forms, self._mirrored.spec
        yield from table.read_keys(self._plan.scope or ())
        columns = [spec.columns[i] for i in spec.key_positions]
        # The target may take 'a' for 'A', which the source can have as two rows.
        is_loose = not all(
            compares_alike(spec.source[i], spec.columns[i].type)
            for i in spec.key_positions
            if spec.columns[i].type.kind is Kind.TEXT
        )
        for batch in self._arrived:
            table.on_step()
            # A key that does not fit is no old row's. Its row is rejected when it is written.
            ignored = quiet_context(len(batch)).rejects
            keys = fit_batch(batch.select(spec.key_positions), columns, self._rules.policy, ignored)
            wanted = forms.keys(batch, is_source=True)
            for old in table.read_keys(keys.rows()):
                is_wanted = pc.is_in(forms.keys(old, is_source=False), wanted)
                yield old.filter(is_wanted) if is_loose else old

    def _apply(self, changes: _Changes) -> Reconciled:
        database, table, rules = self._database, self._mirrored, self._rules
        if not (changes.missing or changes.changed or changes.extra):
            return Reconciled()
        extra, referrers = len(changes.extra), Referrers(table)
        # Without a key, a row that has changed is one extra and one missing.
        if (removed := extra if table.spec.key else extra - len(changes.missing)) > 0:
            refuse_shrinkage(self._name, self._live_rows(removed), removed, rules.max_shrink)
        if extra and not table.is_flagged:
            referrers.refuse_hidden()
        can_undo = not (rules.direct and database.rollback_obstacle(table.spec.table))
        writes = Writes(table, self._forms, rules.policy, self._rejects, can_undo=can_undo)
        removal = Removal(table, referrers)
        if table.has_key:
            (partial(flag_rows, table) if table.is_flagged else removal.remove)(changes.extra)
            writes.write(changes.changed, changes.missing, removal.held, referrers)
            removal.finish()
        else:
            old = Spill()
            old.extend(changes.outdated)
            remove_from_bag(table, referrers, changes.extra, flags=table.is_flagged)
            remove_from_bag(table, referrers, changes.outdated)
            writes.write_to_bag(changes.changed, changes.missing, old)
        self._discount(writes.dropped)
        if writes.inserted:
            advance_sequences(database, table.spec.table, table.spec.names)
        held = len(removal.held)
        keys = list(islice(table.keys_of(removal.held), MOST_NAMED_KEYS + 1))
        named = list(map(list, keys)) if are_few(keys) else None
        return Reconciled(writes.inserted, writes.updated, extra - held, held, named)

    def _live_rows(self, removed: int) -> int:
        """Or else enough of them to show that `removed` are not too many."""
        table, share = self._mirrored, self._rules.max_shrink
        if self._alignment and not table.is_flagged:
            return self._alignment.target.rows_read
        enough = int(removed / share) + 1 if share else None
        return count_rows(self._database, table.spec.table.name, table.live_rows, enough)
