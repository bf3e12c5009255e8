"""One connection to an SQL database: what the shared reader needs of a dialect."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence, Set
from contextlib import closing, contextmanager, suppress
from typing import Any, ClassVar, Self

lazy import pyarrow as pa

from engine.connectors.abilities import Scripts
from engine.connectors.base import OpenTransactions, SqlConnector
from engine.errors import MissingTableError, SyncError, unless_refused
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.schema import Column, ColumnType, Table, TableName
from engine.statements import STANDARD, name_parts, single_query, split_list, split_statements

CONNECT_SECONDS = 5
BROWSE_SECONDS = 15
STAGING_PREFIX = "syncdeck_stage_"
RECEIPTS = "syncdeck_receipts"
FILTERED_SOURCE = gettext_noop(
    "Row-level security filters %(tables)s, so only the rows that this user may see are copied."
)


class RowError(SyncError):
    """The server refused some row. `suspects` are its hints at which, counted from 0."""

    def __init__(self, message: str, column: str = "", suspects: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.column = column
        self.suspects = suspects

    def at(self, suspects: Sequence[int]) -> Self:
        return type(self)(str(self), self.column, suspects)


class OrphanError(RowError):
    """A row's foreign key points at a row that is not there."""


class DuplicateError(RowError):
    """Another row has the same value in a unique column."""


class KeyClashError(DuplicateError):
    """The target takes a row's key for that of another row."""


class CommitError(SyncError):
    """A statement tried to commit the load's transaction, which was prevented."""


def no_columns() -> SyncError:
    return SyncError(_("The query gives no columns; it must be a SELECT."))


def ended_transaction() -> SyncError:
    return SyncError(_("It ends the load's transaction, as ROLLBACK does; remove that from it."))


class Database(SqlConnector, Scripts):
    lexicon: ClassVar[re.Pattern[str]] = STANDARD

    # Not of the class, so that an optional driver need not be imported before it is used.
    driver_errors: tuple[type[Exception], ...] = ()
    # It gives the name of each table whose rows a security policy filters.
    policies_query: ClassVar[str] = ""

    _connection: Any = None

    # Connections

    @abstractmethod
    def open_connection(self) -> Any:
        """A DB-API connection in autocommit mode."""

    @abstractmethod
    def explain(self, error: Exception) -> SyncError:
        """A driver's error as one sentence: a `RowError` if a row's values caused it."""

    @property
    def connection(self) -> Any:
        if self._connection is None:
            self.validate()
            with self.explained():
                self._connection = self.open_connection()
        return self._connection

    def new_connection(self) -> Self:
        return type(self)(self.settings)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(*self.driver_errors):
                connection.close()

    def abandon(self) -> None:
        """End a connection in which another thread may be, and which is not safe to close."""
        self.interrupt()
        self._connection = None

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except self.driver_errors as error:
            raise self.explain(error) from None

    def execute(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._cursor() as cursor:
            cursor.execute(sql, *([parameters] if parameters else []))
            return list(cursor.fetchall()) if cursor.description else []

    def count_changes(self, sql: str) -> int:
        """Run a statement, and give the number of rows that it changed."""
        with self._cursor() as cursor:
            cursor.execute(sql)
            return 0 if cursor.description else max(int(cursor.rowcount), 0)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        # A procedure can fail after it has given rows, and only closing waits for that.
        with self.explained(), closing(self.connection.cursor()) as cursor:
            yield cursor

    def statements(self, script: str) -> list[str]:
        return split_statements(script, self.lexicon)

    def set_session(self, statement: str) -> None:
        """Run a statement whose effect must last as long as the connection."""
        self.execute(statement)

    def use_zone(self, zone: str) -> None:
        """Adopt the job's time zone, where DataX's driver would."""

    def savepoint(self) -> None:
        self.execute("SAVEPOINT syncdeck")

    def undo(self) -> None:
        """Go back to the savepoint, which stays."""
        self.execute("ROLLBACK TO SAVEPOINT syncdeck")

    def release(self) -> None:
        self.execute("RELEASE SAVEPOINT syncdeck")

    # Names and values

    def fold(self, name: str) -> str:
        """The name that an unquoted one stands for."""
        return name

    def parse_name(self, sql: str) -> TableName | None:
        parts = name_parts(sql)
        if not parts:
            return None
        *outer, name = (part if quoted else self.fold(part) for part, quoted in parts)
        return TableName(name, outer[-1] if outer else "")

    def find_column(self, columns: Sequence[Column], sql: str) -> Column | None:
        parsed = self.parse_name(sql)
        wanted = parsed.name if parsed and not parsed.schema else sql
        exact = [column for column in columns if column.name == wanted]
        similar = exact or [column for column in columns if column.name.lower() == wanted.lower()]
        return similar[0] if len(similar) == 1 else None

    def find_table(self, name: TableName | None) -> Table | None:
        with suppress(MissingTableError):
            return self.describe(name) if name else None
        return None

    def missing(self, table: object) -> MissingTableError:
        return MissingTableError(
            _("The table {table} does not exist in {address}.", table=table, address=self.address)
        )

    @abstractmethod
    def type_name(self, type_: ColumnType) -> str:
        """This system's type for the values of any system's."""

    # Reading

    def query(self, text: str) -> str:
        """The text's one statement, without its semicolon."""
        return single_query(text, self.lexicon)

    def with_table_types(
        self, columns: Sequence[Column], table: Table, expressions: Sequence[str]
    ) -> tuple[Column, ...]:
        """Where a table's column is read as it is, its catalog knows more than the result does."""
        if list(expressions) == ["*"]:
            return tuple(table.column(column.name) or column for column in columns)
        single = [item for expression in expressions for item in split_list(expression)]
        if len(single) != len(columns):
            return tuple(columns)
        found = (self.find_column(table.columns, expression) for expression in single)
        return tuple(
            known if known and known.name.lower() == column.name.lower() else column
            for known, column in zip(found, columns, strict=True)
        )

    def hint(self, option: str, table_sql: str) -> str:  # noqa: ARG002
        """What a reader's `hint` option puts after SELECT."""
        return ""

    @abstractmethod
    def describe_query(self, query: str) -> tuple[Column, ...]:
        """Its columns, without running it."""

    def confirm_read(self) -> None:
        """Raise if a table that has been read was rewritten after the snapshot was taken."""

    def share_snapshot(self) -> str:
        """A token for `join_read` on other connections; empty if there is no such thing."""
        return ""

    def join_read(self, snapshot: str, queries: Sequence[str]) -> bool:  # noqa: ARG002
        """Like `begin_read` with a shared snapshot; False if the locks cannot be had at once."""
        return False

    def filtered_tables(self, queries: Sequence[str]) -> list[str]:
        """The tables of which row-level security shows those queries only some rows."""
        with unless_refused():
            found = self.execute(self.policies_query) if self.policies_query else []
            text = " ".join(queries)
            return sorted({n for (n,) in found if re.search(rf"\b{re.escape(n)}\b", text, re.I)})
        return []

    def without_heirs(self, table: TableName, among: Set[TableName]) -> str:  # noqa: ARG002
        """A condition that leaves out the rows which it shows of those that inherit from it."""
        return ""

    def packed_rows(self, query: str) -> Iterator[pa.Array] | None:  # noqa: ARG002
        """The query's rows in the form of a `PackedBatch`, if this system has one."""
        return None

    def visible_transactions(self, query: str) -> OpenTransactions | None:
        """`query` gives each one's id and its age in seconds, if the user has the right."""
        with unless_refused():
            return {str(id_): float(age) for id_, age in self.execute(query)}
        return None
