"""What the shared writer needs of a dialect: transactions, and what a write would set off."""

import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from engine.connectors.base import where
from engine.connectors.sql.database import Database, ended_transaction
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Table, TableName
from engine.statements import rolls_back, starts_with
lazy from engine.connectors.sql.loader import Load, LoadSpec

# New readers queue behind a request for an exclusive lock, so none may stand for longer than this.
LOCK_SECONDS = 0.3
_LOCK_PAUSE_SECONDS = 0.7
_LOCK_TRIES = 120

# By each table: the names that its columns have in the view or the parent above it.
BaseTables = dict[TableName, dict[str, str]]


class Counter(NamedTuple):
    """The sequence from which a column draws its default."""

    column: str
    sequence_sql: str
    step: int


class Referrer(NamedTuple):
    """A foreign key, as the table that it points at sees it."""

    table: TableName
    # Each of its own columns, with the one that it points at.
    pairs: list[tuple[str, str]]


class Changes(NamedTuple):
    """Running totals of the rows that a connection has changed, in all tables."""

    deleted: int
    updated: int


class WritableDatabase(Database):
    # The first words of the statements that cannot be part of a transaction.
    self_committing: ClassVar[str]
    # An upsert fires on every unique key, whichever one it names.
    upserts_on_any_key: ClassVar[bool] = False
    # It takes a schema's and a table's name, and gives a row if deleting there runs users' code.
    delete_triggers_query: ClassVar[str]
    # It takes the same, and gives a row if a foreign key that is in force points at the table.
    references_query: ClassVar[str]
    # It takes the same, and gives for each column of such a key: the key's name, its table's name
    # and schema, the column, and the one that it points at.
    referrers_query: ClassVar[str]
    # It takes the same, and gives the text of the view of that name, if there is one.
    view_query: ClassVar[str]

    # Transactions

    def begin_write(self) -> None:
        self.execute("BEGIN")

    def forbid_commits(self, statements: Sequence[str]) -> None:
        """After `begin_write`, make `execute_within` raise `CommitError` for a hidden commit."""

    def commit(self) -> None:
        self.execute("COMMIT")

    def execute_within(self, statement: str) -> None:
        """Run a user's statement in the load's transaction, and raise if it would undo that."""
        if rolls_back(statement):
            raise ended_transaction()
        self.execute(statement)

    def commits_by_itself(self, statement: str) -> bool:
        return bool(starts_with(self.self_committing, statement))

    def rollback_obstacle(self, table: Table) -> str:  # noqa: ARG002
        """Why writes to the table cannot be undone; empty if they can."""
        return ""

    # Exclusive locks

    def try_exclusive(self, statement: str) -> bool:
        """Run DDL, unless its lock is not granted within `LOCK_SECONDS`."""
        self.execute(statement)
        return True

    def alter_statement(self, table: TableName, change: str) -> str:
        return f"ALTER TABLE {self.qualified(table)} {change}"

    def alter(self, table: TableName, statement: str, tries: int = _LOCK_TRIES) -> None:
        if not retry(lambda: self.try_exclusive(statement), tries):
            message = _("{table} cannot be altered while another transaction uses it.", table=table)
            raise SyncError(message, transient=True)

    # What hangs on a table

    def is_referenced(self, table: TableName) -> bool:
        return bool(self.execute(self.references_query, table.schema, table.name))

    def referrers(self, table: TableName) -> list[Referrer]:
        found: dict[object, Referrer] = {}
        for key, name, schema, *pair in self.execute(
            self.referrers_query, table.schema, table.name
        ):
            child = TableName(name, schema)
            found.setdefault((key, child), Referrer(child, [])).pairs.append((pair[0], pair[1]))
        return list(found.values())

    def referred_keys(self, table: TableName) -> list[set[str]]:
        found = self.find_table(table)
        return (
            [{goal for _own, goal in each.pairs} for each in self.referrers(found.name)]
            if found
            else []
        )

    def has_delete_triggers(self, table: TableName) -> bool:
        return bool(self.execute(self.delete_triggers_query, table.schema, table.name))

    def delete_reaches_others(self, table: TableName) -> bool:  # noqa: ARG002
        """Whether a DELETE would use other tables, where the catalog may keep that from a user."""
        return False

    def changes(self) -> Changes | None:
        """What triggers do is counted too. None if the server does not tell."""
        return None

    def base_tables(self, table: Table) -> BaseTables:  # noqa: ARG002
        """The other tables that hold its rows, at any depth: a view's, or a parent's partitions."""
        return {}

    def counters(self, table: TableName) -> list[Counter]:  # noqa: ARG002
        """Those that stay behind when their column is given a value."""
        return []

    def advance(self, counter: Counter, value: int) -> None:
        """See that the counter's next number lies beyond `value`. It never goes back."""

    # Removing rows

    def await_other_replaces(self, table: TableName) -> None:
        """Where a DELETE does not wait for another load's new rows, both loads' rows would stay."""

    def empty(self, table: Table, *, may_block: bool = False) -> None:  # noqa: ARG002
        """Remove its own rows within the transaction. `may_block` lets readers wait, for speed."""
        self.execute(f"DELETE FROM {self.qualified(table.name)}{where(self.own_rows(table.name))}")

    def truncate(self, table_sql: str, *, may_block: bool = False) -> None:
        """A user's TRUNCATE, but within the transaction on every system."""
        name = self.parse_name(table_sql)
        if name is None:
            self.execute(f"DELETE FROM {table_sql}")
            return
        table = self.describe(name)
        holders = [table.name, *self.base_tables(table)]
        if any(map(self.is_referenced, holders)):
            raise SyncError(
                _("Other tables refer to {name}, so it cannot be truncated.", name=name)
            )
        # Whoever wrote TRUNCATE did not mean those triggers to fire.
        self.empty(table, may_block=may_block or any(map(self.has_delete_triggers, holders)))

    # Loading

    def reserve_temporary_tables(self, table: Table, written: Sequence[str]) -> None:
        """Make those that a replace in place may ask for, if a transaction could not."""

    def temporary_key_table(self, table: Table, name: str, key: Sequence[str]) -> TableName:
        """A table of the connection's own, with just the columns of `key`, and unique on them."""
        key_table, columns = self.quote(name), self.quote_all(key)
        self.create_temporary(
            key_table, f"SELECT {columns} FROM {self.qualified(table.name)} LIMIT 0"
        )
        self.execute(f"CREATE UNIQUE INDEX {self.quote(name + '_key')} ON {key_table} ({columns})")
        return TableName(name)

    def create_temporary(self, name_sql: str, query: str) -> None:
        self.execute(f"CREATE TEMPORARY TABLE {name_sql} AS {query}")

    @abstractmethod
    def load(self, spec: LoadSpec) -> Load[Any]: ...


def retry(try_lock: Callable[[], bool], tries: int) -> bool:
    """Between two tries, the readers that queued behind the first get their turn."""
    for remaining in reversed(range(tries)):
        if try_lock():
            return True
        time.sleep(_LOCK_PAUSE_SECONDS if remaining else 0)
    return False
