"""What the dashboard and the engine may ask of any system, and of one that speaks SQL."""

import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, ClassVar, Self

lazy import pyarrow as pa

from engine.catalog import Catalog, cached
from engine.connectors.syntax import Syntax
from engine.errors import SyncError
from engine.findings import Finding
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import DELETED_AT, Deletes, MirrorPlan, Mode, ReadPlan, Sample, WritePlan
from engine.schema import Column, ColumnType, Kind, Table, TableName
from engine.statements import split_statements
lazy from engine.datax.options import Options
lazy from engine.transfer import Context, Reader, Writer, quiet_context

Plugin = dict[str, Any]
# Where rows are kept on a server, from the outermost name in. It holds each place that it begins.
Place = tuple[str, ...]
# By an id that lasts as long as each does: its age in seconds, rounded up, or None if it is hidden.
OpenTransactions = dict[str, float | None]
type Batches = Iterator[tuple[Sequence[Column], list[pa.Array]]]

CANNOT_UNDO = gettext_noop("{system} cannot undo a load that fails.")
DIRECT_HINT = gettext_noop(
    'To write anyway, choose direct writes in the job ("directWrite": true in the writer).'
)


@dataclass(frozen=True)
class Setting:
    """One field of a datasource. Every value is text."""

    name: str
    label: str
    help: str = ""
    required: bool = False
    default: str = ""
    # Pairs of value and label.
    choices: tuple[tuple[str, str], ...] = ()
    secret: bool = False
    # It decides who receives the secrets, so a change to it must ask for them again.
    guards_secrets: bool = False
    # A path on the worker's machine, which the dashboard confines to its file roots.
    local_path: bool = False
    advanced: bool = False


class Capabilities:
    """What a system can do. It promises nothing that its connector does not declare."""

    modes: ClassVar[tuple[Mode, ...]] = (Mode.APPEND,)
    # Nothing that its writer writes is seen before the commit, even if the process is killed.
    all_or_nothing: ClassVar[bool] = False
    # These come with `SqlConnector`, and with `Scripts` and `OnDatax` in `abilities.py`.
    speaks_sql: ClassVar[bool] = False
    takes_scripts: ClassVar[bool] = False
    runs_on_datax: ClassVar[bool] = False


class Receipts:
    """They tell after a crash whether an append with `WritePlan.receipt` went through."""

    label: ClassVar[str]

    def open_receipts(self, table: TableName) -> None:
        """Get ready to keep the receipts of loads into that table."""

    def was_published(self, table: TableName, receipt: str) -> bool:  # noqa: ARG002
        """A final answer: after False, a load that is still under way must not be published."""
        raise SyncError(
            _(
                "{system} cannot tell whether the last load of {table} went through.",
                system=self.label,
                table=table,
            )
        )

    def drop_receipt(self, table: TableName, receipt: str) -> None:
        """Forget a published load."""


class Connector(Capabilities, Catalog, Receipts):
    """One system at one address. It connects on first use; `with` closes it.

    Every method raises `SyncError` for whatever a user can cause, and nothing else.
    """

    kind: ClassVar[str]
    fields: ClassVar[tuple[Setting, ...]]
    url_example: ClassVar[str] = ""
    # Its plugins in job JSON are this, plus "reader" or "writer".
    plugin: ClassVar[str]

    def __init__(self, settings: Mapping[str, str]) -> None:
        given = {name: value for name, value in settings.items() if value}
        self.settings = {field.name: field.default for field in self.fields} | given

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the connection, if there is one."""

    def interrupt(self) -> None:
        """From any thread, make whatever waits on the connection fail."""

    def as_database(self) -> SqlConnector:
        """Itself, with all that it can do if it `speaks_sql`."""
        raise SyncError(_("{system} takes no SQL.", system=self.label))

    def statements(self, script: str) -> list[str]:
        """The statements of a script, if the system takes any."""
        return split_statements(script)

    # The datasource

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:  # noqa: ARG003
        """The settings that a JDBC or ordinary URL gives, or None if it is another system's."""
        return None

    def validate(self) -> None:
        """Refuse settings that cannot be right, without connecting."""
        for field in self.fields:
            value = self.settings[field.name]
            if field.required and not value:
                raise SyncError(_("{field} is required.", field=_(field.label)), setting=field.name)
            allowed = [choice for choice, _label in field.choices]
            if allowed and value not in allowed:
                message = _(
                    "{field} must be one of {choices}.",
                    field=_(field.label),
                    choices=", ".join(map(repr, allowed)),
                )
                raise SyncError(message, setting=field.name)

    @property
    @abstractmethod
    def address(self) -> str:
        """Where it is, in one line without secrets."""

    @abstractmethod
    def test(self) -> str:
        """Connect within seconds and say what answered, such as "PostgreSQL 15.4"."""

    # Telling whether two names stand for the same rows

    def server_id(self) -> str:
        """The same for every datasource whose places are this one's."""
        return self.address

    def places(self, table: TableName) -> list[Place]:
        """The table's own, and then those of any other tables that hold its rows."""
        return [(table.schema, table.name)]

    def places_read(self, plan: ReadPlan) -> list[Place]:
        return self.places(plan.table) if plan.table else []

    # Reading and writing

    @abstractmethod
    def reader_json(self, plan: ReadPlan) -> Plugin:
        """The reader plugin, with credentials. It does not connect unless it must."""

    @abstractmethod
    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        """The writer plugin. `portable` avoids whatever stock DataX would refuse."""

    @classmethod
    @abstractmethod
    def reader(cls, options: Options, context: Context) -> Reader: ...

    @classmethod
    @abstractmethod
    def writer(cls, options: Options, context: Context) -> Writer: ...

    @classmethod
    def templates(cls) -> tuple[Plugin, Plugin]:
        """Blank `parameter` blocks of the reader and the writer, for `-r` and `-w`."""
        return {}, {}

    def atomicity_obstacle(self, plan: WritePlan) -> str:  # noqa: ARG002
        """Why this write could not be all or nothing; empty if it can."""
        return "" if self.all_or_nothing else _(CANNOT_UNDO, system=_(self.label))

    def write_findings(
        self,
        plan: WritePlan,  # noqa: ARG002
        table: Table,  # noqa: ARG002
        *,
        is_new: bool,  # noqa: ARG002
        is_staged: bool,  # noqa: ARG002
    ) -> list[Finding]:
        """What the account may not do, of all that the load would. Asking changes nothing.

        The load would first make `table` if it `is_new`, and DataX's place if it `is_staged`.
        """
        return []

    def closed_schema_statements(self, schema: str) -> list[str]:  # noqa: ARG002
        """For an administrator, if the account may not even look into that schema."""
        return []

    def narrower_charset(self, source: ColumnType, target: ColumnType) -> str:  # noqa: ARG002
        """The character set of `target`, if it lacks characters that `source` can have."""
        return ""

    @cached
    def read_columns(self, plan: ReadPlan) -> tuple[Column, ...]:
        with self._reader(plan, quiet_context()) as reader:
            return tuple(reader.open()[0])

    def sample(self, plan: ReadPlan, limit: int = 20) -> Sample:
        # Bad rows are passed over, unless there are no others: then the first one tells why.
        for tolerated in (sys.maxsize, 0):
            with self._reader(plan, quiet_context(tolerated)) as reader:
                columns, tasks = reader.open()
                batches = chain.from_iterable(task() for task in tasks)
                rows = (batch.row(index) for batch in batches for index in range(len(batch)))
                sample = Sample.of(columns, islice(rows, limit))
            if sample.rows:
                break
        return sample

    def _plugin(self, role: str, parameter: dict[str, Any]) -> Plugin:
        return {"name": self.plugin + role, "parameter": parameter}

    def _reader(self, plan: ReadPlan, context: Context) -> AbstractContextManager[Reader]:
        return closing(self.reader(Options(self.reader_json(plan)["parameter"], "reader"), context))


class SqlConnector(Syntax, Connector):
    """It takes queries, filters, expressions, cursors, split keys and pre-, post- and session SQL.

    This is what the dashboard builds its own queries with.
    """

    speaks_sql = has_catalog = all_or_nothing = True
    modes = tuple(Mode)
    # The session SQL that lets rows in whatever their foreign keys point at.
    unchecked_keys_sql: ClassVar[str] = ""

    def as_database(self) -> Self:
        return self

    # Names

    @abstractmethod
    def parse_name(self, sql: str) -> TableName | None: ...

    @abstractmethod
    def find_column(self, columns: Sequence[Column], sql: str) -> Column | None:
        """The column that a job means, quoted or not, and if need be in another letter case."""

    # Queries

    @abstractmethod
    def execute(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def select(self, plan: ReadPlan, expressions: Sequence[str] = ()) -> str: ...

    def own_rows(self, table: TableName) -> str:  # noqa: ARG002
        """A condition that leaves out the rows which it shows but other tables own, if any."""
        return ""

    def shard_rows(self, table: Table, shard: Sequence[tuple[str, str]]) -> str:
        """A condition for those of its own rows that have these values; empty for all."""
        marks = (self.compare(require_column(table, name), "=", text) for name, text in shard)
        return " AND ".join(filter(None, [self.own_rows(table.name), *marks]))

    def live_rows(self, table: Table, mirror: MirrorPlan) -> str:
        """A condition for the mirror's own rows that are not flagged as deleted."""
        is_flagged = mirror.deletes is Deletes.FLAG and table.column(DELETED_AT)
        unflagged = f"{self.quote(DELETED_AT)} IS NULL" if is_flagged else ""
        return " AND ".join(filter(None, [self.shard_rows(table, mirror.shard), unflagged]))

    def has_rows(self, table: TableName, condition: str = "") -> bool:
        query = f"SELECT 1 FROM {self.qualified(table)}{where(condition)}"
        return bool(self.execute(self.limited(query, 1)))

    @abstractmethod
    def browsing(self) -> AbstractContextManager[None]:
        """A scope in which nothing can be changed and no statement runs for long."""

    @abstractmethod
    def begin_read(self, queries: Sequence[str] = ()) -> None:
        """Start a transaction that sees one state of the data.

        What `queries` read is locked first: to a snapshot, a table that was rewritten after it
        was taken looks empty.
        """

    @abstractmethod
    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        """The query's rows as text, each batch with its columns, whose types may vary by row."""

    @abstractmethod
    def filtered_by_policy(self, plan: ReadPlan) -> list[str]:
        """The tables of which row-level security lets the plan read only some rows."""

    def reader_obstacle(self) -> str:
        """Why others may have to wait for a load before they can read; empty if they need not."""
        return ""

    # Cursors

    def can_be_cursor(self, column: Column) -> bool:
        return column.type.is_dated or column.type.kind in (Kind.INTEGER, Kind.DECIMAL)

    def as_stored(self, values: pa.Array, source: ColumnType, target: ColumnType) -> pa.Array:  # noqa: ARG002
        """Values that fit `target` as it would give them back, where only the server can tell."""
        return values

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


def require_column(table: Table, name: str) -> Column:
    if column := table.column(name):
        return column
    raise SyncError(_("The table {table} has no column {name}.", table=table.name, name=name))


def where(*conditions: str) -> str:
    """The WHERE clause of those that are not empty."""
    clause = " AND ".join(filter(None, conditions))
    return clause and f" WHERE {clause}"
