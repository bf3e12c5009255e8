"""Writing a mirror's new and changed rows, of which one may have to wait for another."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import Batch
from engine.coercion import fit_batch
from engine.coercion.rule import Policy
from engine.connectors.sql.database import DuplicateError, OrphanError, RowError
from engine.connectors.sql.loader import Conflict, Loader, written_columns
from engine.connectors.sql.mirror.referrers import Referrers
from engine.connectors.sql.mirror.table import MirroredTable
from engine.connectors.sql.mirror.unique_values import free_unique_values
from engine.difference.forms import Forms
from engine.difference.spill import Spill
from engine.errors import SyncError
from engine.events import SweepNeeded, worker
from engine.messages import gettext as _
from engine.rejects import Fault, Rejects


@dataclass
class _Refused:
    """Rows that another row's write may yet let in."""

    duplicates: Spill = field(default_factory=Spill)
    orphans: Spill = field(default_factory=Spill)

    def take(self, row: Batch, error: RowError) -> bool:
        if isinstance(error, DuplicateError | OrphanError):
            (self.duplicates if isinstance(error, DuplicateError) else self.orphans).add(row)
            return True
        return False


class Writes:
    def __init__(
        self,
        table: MirroredTable,
        forms: Forms,
        policy: Policy,
        rejects: Rejects,
        *,
        can_undo: bool,
    ) -> None:
        self._table, self._forms, self._policy, self._rejects = table, forms, policy, rejects
        self._can_undo = can_undo
        spec = table.spec
        # A row with a NULL in its key could never be found again.
        self._columns = written_columns(spec, spec.key if table.has_key else ())
        self.inserted = self.updated = self.dropped = 0

    def write(self, changed: Spill, missing: Spill, held: Spill, referrers: Referrers) -> None:
        """For a table with a key. `held` are old rows that will be deleted later."""
        table, updates, inserts = self._table, _Refused(), _Refused()
        self.updated += self._load(changed, Conflict.UPDATE, updates.take)
        self.inserted += self._load(missing, Conflict.REJECT, inserts.take)
        old = Spill()
        if updates.duplicates or inserts.duplicates:
            self._require_sweep()
            old.extend(table.read_keys(table.keys_of(updates.duplicates)))
            in_the_way = self._in_the_way(held, updates.duplicates, inserts.duplicates)
            free_unique_values(table, referrers, old, in_the_way)
        # In a table that refers to itself, an old row may point at a new one, and the reverse.
        later, rejected = _Refused(), list[Batch]()
        self.updated += self._load(updates.duplicates, Conflict.UPDATE, later.take, rejected)
        for rows in (inserts.duplicates, inserts.orphans):
            self.inserted += self._load(rows, Conflict.REJECT)
        for rows in (updates.orphans, later.duplicates, later.orphans):
            self.updated += self._load(rows, Conflict.UPDATE, rejected=rejected)
        self._restore(old, rejected, Conflict.UPDATE)

    def write_to_bag(self, changed: Spill, missing: Spill, old: Spill) -> None:
        """`old` are the changed rows' old versions, which have been deleted."""
        rejected: list[Batch] = []
        self.updated += self._load(changed, Conflict.REJECT, rejected=rejected)
        self._restore(old, rejected, Conflict.REJECT)
        self.inserted += self._load(missing, Conflict.REJECT)

    def _load(
        self,
        rows: Spill,
        conflict: Conflict,
        postpone: Callable[[Batch, RowError], bool] = lambda _row, _error: False,
        rejected: list[Batch] | None = None,
    ) -> int:
        """Gives the number of rows that were written."""
        if not rows:
            return 0
        table = self._table
        refused = [] if rejected is None else rejected

        def reject(row: Batch, fault: Fault) -> None:
            refused.append(row)
            self._rejects.report(row, {0: fault})

        load = table.database.load(table.load_spec(conflict))
        loader = Loader(table.database, load, reject, can_undo=self._can_undo, postpone=postpone)
        for batch in rows:
            table.on_step()
            fitted = fit_batch(batch, self._columns, self._policy, self._rejects)
            if len(fitted) < len(batch):
                refused.append(batch.filter(pc.invert(pc.is_in(batch.numbers, fitted.numbers))))
            loader.write(fitted, loader.encode(fitted))
        loader.finish()
        self.dropped += loader.dropped
        return loader.written

    def _require_sweep(self) -> None:
        if self._table.plan.is_unswept:
            worker.send(SweepNeeded())
            raise SyncError(_("A new row has the unique value of one that may have been deleted."))

    def _in_the_way(self, held: Spill, *refused: Spill) -> Iterator[Batch]:
        """The held rows that share a value of some unique key with a refused row, in any case."""
        spec = self._table.spec
        unique = {name for key in spec.table.keys for name in key} - set(spec.key)
        positions = [i for i in self._forms.positions if spec.names[i] in unique]

        def values(batch: Batch, *, is_source: bool) -> Iterator[pa.Array]:
            cells = self._forms.exact(batch, positions, is_source=is_source)
            return (pc.ascii_lower(each.view(pa.string())) for each in cells)

        for batch in held:
            is_shared = pa.repeat(False, len(batch))
            for new in (each for spill in refused for each in spill):
                pairs = zip(
                    values(batch, is_source=False), values(new, is_source=True), strict=True
                )
                for ours, theirs in pairs:
                    is_shared = pc.or_(is_shared, pc.is_in(ours, theirs, skip_nulls=True))
            yield batch.filter(is_shared)

    def _restore(self, old: Spill, rejected: Iterable[Batch], conflict: Conflict) -> None:
        """A rejected row keeps its old version."""
        forms, table = self._forms, self._table
        keys = [forms.keys(batch, is_source=True) for batch in rejected] if old else []
        if not keys:
            return
        wanted = pa.concat_arrays(keys)
        rows = (each.filter(pc.is_in(forms.keys(each, is_source=False), wanted)) for each in old)
        if table.write_back(rows, conflict):
            message = _(
                "A rejected row of {table} cannot keep its old version, since another row has "
                "taken one of its unique values. So nothing was changed.",
                table=table.spec.table.name,
            )
            raise SyncError(message)
