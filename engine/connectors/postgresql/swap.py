"""A swap of PostgreSQL tables.

TRUNCATE would stall readers for the whole load. DELETE is slow, and doubles the table's size.
"""

from collections.abc import Hashable

from engine.connectors.postgresql import shadow_tables
from engine.connectors.postgresql.errors import LockError
from engine.connectors.postgresql.session import LOCK_BRIEFLY, Session
from engine.connectors.sql.swap import RENAME_TRIES, Swap, is_worth_swapping
from engine.connectors.sql.writable import retry
from engine.errors import unless_refused
from engine.schema import Table, TableName

# Any user may see these columns. Autovacuum has no user, and reads nothing for one.
_SNAPSHOTS = """
SELECT pid, virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'virtualxid' AND virtualxid = virtualtransaction AND backend_xmin IS NOT NULL
  AND datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
"""
# Autovacuum gives way only after a second, and no reader or writer queues behind the first lock.
_LOCK = f"""
SET LOCAL lock_timeout = '3s'; LOCK TABLE {{0}} IN SHARE UPDATE EXCLUSIVE MODE;
{LOCK_BRIEFLY}; LOCK TABLE {{0}}
"""


class PostgresSwap(Swap[Session]):
    # Until the shadow is committed, and after it is renamed, there is nothing to drop.
    _has_shadow = False

    def __init__(self, database: Session, original: Table, shadow: TableName) -> None:
        super().__init__(database, original, shadow)
        self._identities = shadow_tables.identities(database, original.name)

    def prepare(self) -> bool:
        """Make the shadow, and say whether it is the original's equal in every way."""
        database, original, shadow = self.database, self.original.name, self.table.name
        shadow_tables.make_shadow(database, original, shadow)
        if not shadow_tables.are_alike(database, original, shadow):
            return False
        shadow_tables.share_sequences(database, shadow, self._identities)
        # The load moves the sequences of the table that it writes past the ids that it brings.
        return set(database.counters(shadow)) == set(database.counters(original))

    def finish(self) -> None:
        # A table cannot be altered while checks of its rows are pending.
        self.database.execute("SET CONSTRAINTS ALL IMMEDIATE")
        shadow_tables.add_identities(self.database, self.table.name, self._identities)
        # A rough sample keeps readers' plans sound until autovacuum takes a full one.
        self.database.execute(
            f"SET LOCAL default_statistics_target = 10; ANALYZE {self.shadow_sql}"
        )
        self._has_shadow = True
        super().finish()

    def snapshots(self) -> set[Hashable]:
        return set(self.database.execute(_SNAPSHOTS))

    def rename(self) -> bool:
        database, original, shadow = self.database, self.original.name, self.table.name
        if not retry(self._try_lock, RENAME_TRIES):
            return False
        # The original may have gained an index, a right or a view during the load.
        is_same = shadow_tables.is_plain(database, original) and shadow_tables.are_alike(
            database, original, shadow
        )
        if is_same:
            self._take_names()
        database.commit()
        self._has_shadow = not is_same
        return is_same

    def begin_copy(self) -> None:
        self.database.await_other_replaces(self.original.name)
        # No foreign key or trigger can be added under this lock.
        self.database.execute(f"LOCK TABLE {self.original_sql} IN ROW EXCLUSIVE MODE")

    def discard(self) -> None:
        if self._has_shadow:
            self.database.drop_staging(self.table.name)

    def _try_lock(self) -> bool:
        self.database.begin_write()
        try:
            self.database.execute(_LOCK.format(f"{self.shadow_sql}, {self.original_sql}"))
            for sequence in shadow_tables.sequences(self.database, self.original.name):
                # LOCK takes no sequence. This changes nothing, and keeps `nextval` out.
                self.database.execute(f"ALTER SEQUENCE {sequence.sql} OWNER TO CURRENT_USER")
        except LockError:
            self.database.execute("ROLLBACK")
            return False
        return True

    def _take_names(self) -> None:
        database, original, shadow = self.database, self.original.name, self.table.name
        names = zip(
            *(shadow_tables.index_names(database, t) for t in (shadow, original)), strict=True
        )
        sequence_names = self._take_sequences()
        database.execute(f"DROP TABLE {self.original_sql}")
        for own, wanted in sequence_names:
            database.execute(f"ALTER SEQUENCE {own} RENAME TO {database.quote(wanted)}")
        database.execute(f"ALTER TABLE {self.shadow_sql} RENAME TO {database.quote(original.name)}")
        for own, wanted in names:
            index = database.qualified(TableName(own, shadow.schema))
            database.execute(f"ALTER INDEX {index} RENAME TO {database.quote(wanted)}")

    def _take_sequences(self) -> list[tuple[str, str]]:
        """Gives each identity's new sequence, and the name that it is to have."""
        database, names = self.database, []
        own = {
            each.column: each.sql for each in shadow_tables.identities(database, self.table.name)
        }
        for old in shadow_tables.sequences(database, self.original.name):
            if old.is_identity:
                new = database.literal(own[old.column])
                database.execute(f"SELECT setval({new}, last_value, is_called) FROM {old.sql}")
                names.append((own[old.column], old.name))
            else:
                column = f"{self.shadow_sql}.{database.quote(old.column)}"
                database.execute(f"ALTER SEQUENCE {old.sql} OWNED BY {column}")
        return names


def begin_swap(database: Session, table: Table) -> PostgresSwap | None:
    database.savepoint()
    swap = None
    # A user may write a table without the right to make one beside it.
    with unless_refused():
        if is_worth_swapping(database, table.name) and shadow_tables.is_plain(database, table.name):
            candidate = PostgresSwap(database, table, database.new_staging_name(table.name.schema))
            swap = candidate if candidate.prepare() else None
    if swap is None:
        database.undo()
    database.release()
    return swap
