"""Taking away a mirror's rows that have left its source, and never another table's."""

from collections.abc import Iterable
from dataclasses import replace

from engine.batch import Batch
from engine.connectors.base import where
from engine.connectors.sql.definitions import Definitions
from engine.connectors.sql.mirror.referrers import Referrers
from engine.connectors.sql.mirror.table import MirroredTable, in_lists
from engine.difference.spill import Spill
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Default, Formula


class Removal:
    """For a table with a key. Rows that others refer to are `held` until those have changed."""

    def __init__(self, table: MirroredTable, referrers: Referrers) -> None:
        self._table, self._referrers = table, referrers
        self.held = Spill()

    def remove(self, rows: Iterable[Batch]) -> None:
        table, referrers, held = self._table, self._referrers, Spill()
        for keys in in_lists(table.keys_of(rows)):
            table.on_step()
            condition = table.among(keys)
            referrers.refuse(condition)
            kept: list[Batch] = []
            if holders := referrers.own + referrers.later:
                kept = list(table.read(f"{condition} AND {referrers.refer(holders)}"))
            held.extend(kept)
            staying = set(table.keys_of(kept))
            if going := [key for key in keys if key not in staying]:
                delete_rows(table, table.among(going), len(going))
        self.held = held

    def finish(self) -> None:
        """After the writes, remove what only the table's own rows referred to."""
        table, referrers = self._table, self._referrers
        if not (self.held and referrers.own):
            return
        self._cut_links()
        before = None
        while self.held and len(self.held) != before:
            before = len(self.held)
            self.remove(self.held)
        for keys in () if referrers.later else in_lists(table.keys_of(self.held)):
            referrers.refuse(table.among(keys), referrers.own)

    def _cut_links(self) -> None:
        """Else a chain would take a round for each of its rows, and a ring would never go."""
        table, referrers = self._table, self._referrers
        names = {name for each in referrers.own for name in referrers.nullable_columns(each)}
        cuts = ", ".join(f"{table.database.quote(name)} = NULL" for name in sorted(names))
        is_free = f"NOT {referrers.refer(referrers.later)}" if referrers.later else ""
        for keys in in_lists(table.keys_of(self.held)) if cuts else ():
            table.database.execute(
                f"UPDATE {table.sql} SET {cuts}{where(table.among(keys), is_free)}"
            )


def delete_rows(table: MirroredTable, condition: str, expected: int) -> None:
    database, name = table.database, table.spec.table.name
    rows = " AND ".join(filter(None, [table.own_rows, condition]))
    count = database.count_changes(f"DELETE FROM {table.sql} WHERE {rows}")
    if count > expected and not table.spec.table.has_triggers:
        message = _("Someone else is writing {table}, so nothing was changed.", table=name)
        raise SyncError(message, transient=True)
    if count != expected and database.has_rows(name, rows):
        raise SyncError(
            _(
                "A trigger or a security policy keeps rows of {table} from being deleted, "
                "so it cannot be mirrored. Choose upsert, or flag deleted rows.",
                table=name,
            )
        )


def flag_rows(table: MirroredTable, rows: Iterable[Batch]) -> None:
    database, flag = table.database, table.spec.columns[-1]
    assert isinstance(database, Definitions)
    stamped = replace(flag, default=Default("CURRENT_TIMESTAMP", formula=Formula.LOCAL_TIME))
    now = database.default_sql(stamped, flag.type.name) or "CURRENT_TIMESTAMP"
    change = f"{database.quote(flag.name)} = {now}"
    for keys in in_lists(table.keys_of(rows)):
        table.on_step()
        database.execute(
            f"UPDATE {table.sql} SET {change}{where(table.own_rows, table.among(keys))}"
        )
