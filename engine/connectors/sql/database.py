"""One connection to an SQL database: what the shared reader needs of a dialect."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence, Set
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar, Self

from engine.connectors.base import Connector
from engine.connectors.sql.statements import STANDARD, name_parts, split_statements
from engine.errors import MissingTableError, SyncError, unless_refused
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.schema import Column, ColumnType, Kind, Table, TableName

if TYPE_CHECKING:
    import pyarrow as pa

    Batches = Iterator[tuple[Sequence[Column], list[pa.Array]]]

CONNECT_SECONDS = 5
BROWSE_SECONDS = 15
STAGING_PREFIX = "syncdeck_stage_"
RECEIPTS = "syncdeck_receipts"
FILTERED_SOURCE = gettext_noop(
    "Row-level security filters %(tables)s, so only the rows that this user may see are copied."
)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")

# By an id that lasts as long as each does: its age in seconds, rounded up, or None if it is hidden.
OpenTransactions = dict[str, float | None]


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


class KeyClashError(RowError):
    """The target takes a row's key for that of another row."""


class CommitError(SyncError):
    """A statement tried to commit the load's transaction, which was prevented."""


def no_columns() -> SyncError:
    return SyncError(_("The query gives no columns; it must be a SELECT."))


def ended_transaction() -> SyncError:
    return SyncError(_("It ends the load's transaction, as ROLLBACK does; remove that from it."))


class Database(Connector):
    speaks_sql = takes_scripts = has_catalog = True
    lexicon: ClassVar[re.Pattern[str]] = STANDARD

    # Not of the class, so that an optional driver need not be imported before it is used.
    driver_errors: tuple[type[Exception], ...] = ()
    quote_mark: ClassVar[str] = '"'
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

    # Names and values

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, mark * 2) + mark

    def quote_all(self, names: Sequence[str]) -> str:
        return ", ".join(map(self.quote, names))

    def qualified(self, table: TableName) -> str:
        return ".".join(self.quote(part) for part in (table.schema, table.name) if part)

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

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
        """The column that a job means, quoted or not, and if need be in another letter case."""
        parsed = self.parse_name(sql)
        wanted = parsed.name if parsed and not parsed.schema else sql
        exact = [column for column in columns if column.name == wanted]
        similar = exact or [column for column in columns if column.name.lower() == wanted.lower()]
        return similar[0] if len(similar) == 1 else None

    def missing(self, table: object) -> MissingTableError:
        return MissingTableError(
            _("The table {table} does not exist in {address}.", table=table, address=self.address)
        )

    @abstractmethod
    def type_name(self, type_: ColumnType) -> str:
        """This system's type for the values of any system's."""

    # Reading

    def limited(self, query: str, rows: int) -> str:
        """The first rows of a SELECT, which may end in ORDER BY."""
        return f"{query}\nLIMIT {rows:d}"

    def hint(self, option: str, table_sql: str) -> str:  # noqa: ARG002
        """What a reader's `hint` option puts after SELECT."""
        return ""

    @abstractmethod
    def describe_query(self, query: str) -> tuple[Column, ...]:
        """Its columns, without running it."""

    @abstractmethod
    def browsing(self) -> AbstractContextManager[None]:
        """A scope in which nothing can be changed and no statement runs for long."""

    @abstractmethod
    def begin_read(self, queries: Sequence[str] = ()) -> None:
        """Start a transaction that sees one state of the data.

        What `queries` read is locked first: to a snapshot, a table that was rewritten after it
        was taken looks empty.
        """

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

    @abstractmethod
    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        """The query's rows as text, each batch with its columns, whose types may vary by row."""

    def packed_rows(self, query: str) -> Iterator[pa.Array] | None:  # noqa: ARG002
        """The query's rows in the form of a `PackedBatch`, if this system has one."""
        return None

    # Cursors

    def can_be_cursor(self, column: Column) -> bool:
        return column.type.is_dated or column.type.kind in (Kind.INTEGER, Kind.DECIMAL)

    def compare(self, column: Column, operator: str, text: str) -> str:
        """A condition on the column, against a value in the text that `batches` gives for it."""
        is_number = column.type.kind in (Kind.INTEGER, Kind.DECIMAL) and _NUMBER.fullmatch(text)
        return f"{self.quote(column.name)} {operator} {text if is_number else self.literal(text)}"

    def present(self, column: Column) -> str:
        """SQL for the least value that a row written from now on gets; empty if none is known."""
        return "CURRENT_TIMESTAMP" if column.type.is_dated else ""

    def open_transactions(self, cursor: Column) -> OpenTransactions | None:  # noqa: ARG002
        """Others' transactions that may yet commit rows; None if they cannot all be seen."""
        return None

    def stamped_columns(self, table: Table) -> set[str]:  # noqa: ARG002
        """The columns that the database itself sets whenever a row is updated."""
        return set()

    @abstractmethod
    def row_hash(self, columns: Sequence[Column]) -> str:
        """SQL for a signed 32-bit hash of those values of a row, the same in every session."""

    def visible_transactions(self, query: str) -> OpenTransactions | None:
        """`query` gives each one's id and its age in seconds, if the user has the right."""
        with unless_refused():
            return {str(id_): float(age) for id_, age in self.execute(query)}
        return None
