"""What the dashboard and the engine may ask of any system."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from engine.connectors.catalog_cache import CatalogCache
from engine.connectors.sql.statements import split_statements
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, ReadPlan, Sample, Staging, WritePlan
from engine.schema import Column, Table, TableName
lazy from engine.connectors.sql.connector import SqlConnector
lazy from engine.datax.options import Options
lazy from engine.transfer import Context, Reader, Writer

Plugin = dict[str, Any]
# Where rows are kept on a server, from the outermost name in. It holds each place that it begins.
Place = tuple[str, ...]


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


class Connector(CatalogCache, ABC):
    """One system at one address. It connects on first use; `with` closes it.

    Every method raises `SyncError` for whatever a user can cause, and nothing else.
    """

    kind: ClassVar[str]
    label: ClassVar[str]
    fields: ClassVar[tuple[Setting, ...]]
    url_example: ClassVar[str] = ""
    # Its DataX plugins are this, plus "reader" or "writer".
    plugin: ClassVar[str]
    # Stock DataX has those plugins.
    runs_on_datax: ClassVar[bool] = True
    datax_runs_session_sql: ClassVar[bool] = False
    # It takes queries, filters, expressions, split keys and pre-, post- and session SQL.
    speaks_sql: ClassVar[bool] = False
    # A job can be an SQL script that runs on it.
    takes_scripts: ClassVar[bool] = False
    # A table is there until it is dropped, where a table of files goes with its last file.
    has_catalog: ClassVar[bool] = False
    # The session SQL that lets rows in whatever their foreign keys point at.
    unchecked_keys_sql: ClassVar[str] = ""
    modes: ClassVar[tuple[Mode, ...]] = tuple(Mode)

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

    # Datasources

    @classmethod
    @abstractmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        """The settings that a JDBC or ordinary URL gives, or None if it is another system's."""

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

    # Browsing

    @abstractmethod
    def schemas(self) -> list[str]:
        """The schemas that hold users' tables, the default one first."""

    @abstractmethod
    def tables(self, schema: str = "") -> list[str]:
        """The names of a schema's tables and views, sorted."""

    @abstractmethod
    def describe(self, table: TableName) -> Table:
        """Raises `MissingTableError` if there is no such table."""

    @abstractmethod
    def read_columns(self, plan: ReadPlan) -> tuple[Column, ...]:
        """The columns that `plan` gives before any transform, found without reading its rows."""

    @abstractmethod
    def sample(self, plan: ReadPlan, limit: int = 20) -> Sample: ...

    def partition_keys(self, table: TableName) -> tuple[str, ...]:  # noqa: ARG002
        """The columns whose values are part of the table's name, as in orders/dt=2024-01-31."""
        return ()

    def can_be_cursor(self, column: Column) -> bool:  # noqa: ARG002
        """Whether new rows can be told from old ones by that column."""
        return False

    # Telling whether two names stand for the same rows

    def server_id(self) -> str:
        """The same for every datasource whose places are this one's."""
        return self.address

    def places(self, table: TableName) -> list[Place]:
        """The table's own, and then those of any other tables that hold its rows."""
        return [(table.schema, table.name)]

    def places_read(self, plan: ReadPlan) -> list[Place]:
        return self.places(plan.table) if plan.table else []

    # Targets

    def describe_target(self, table: TableName) -> Table:
        """The table as a load must fit it. Raises `MissingTableError` if it takes any columns."""
        return self.describe(table)

    def usual_name(self, name: str) -> str:
        """The spelling to propose for a new table or column of that name."""
        return name

    def column_types(self, table: Table) -> list[str]:
        """The type that each column would get in a new table; empty where it gets none."""
        return [""] * len(table.columns)

    @abstractmethod
    def table_definition(self, table: Table) -> str:
        """The DDL for a table that holds every value of `table`; empty if none is needed."""

    @abstractmethod
    def create_table(self, table: Table) -> None: ...

    @abstractmethod
    def add_columns(self, table: TableName, columns: Sequence[Column]) -> None: ...

    def atomicity_obstacle(self, plan: WritePlan, *, staged: bool) -> str:  # noqa: ARG002
        """Why this write could not be all or nothing; empty if it can."""
        return ""

    # Receipts, which tell after a crash whether an append with `WritePlan.receipt` went through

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

    # Scripts

    def statements(self, script: str) -> list[str]:
        """The statements of a script in this system's SQL."""
        return split_statements(script)

    def run_script(self, statements: Sequence[str], *, direct: bool) -> Iterator[int]:
        """Run them, as one transaction where that can be, and after each give its row count."""
        return self.as_database().run_script(statements, direct=direct)

    def cancel(self) -> None:
        """From any thread, make the server itself give up the statement that is running."""
        self.interrupt()

    # Job JSON

    @abstractmethod
    def reader_json(self, plan: ReadPlan) -> Plugin:
        """The reader plugin, with credentials. It does not connect unless it must."""

    @abstractmethod
    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        """The writer plugin. `portable` avoids whatever stock DataX would refuse."""

    # Running on DataX

    def datax_hazard(self, column: Column) -> str:  # noqa: ARG002
        """What DataX does wrong with such a column, as "cuts microseconds"; empty if nothing."""
        return ""

    def datax_write_hazard(self, read: Column, written: Column) -> str:  # noqa: ARG002
        """The same for a target's column, as far as the values of `read` can meet it."""
        return self.datax_hazard(written)

    def datax_zone(self) -> str:
        """The zone that DataX must run in to see this source as the engine does; empty for any."""
        return ""

    def staged_reader_json(self, plan: ReadPlan) -> Plugin:
        """A reader plugin that hands DataX its values in forms that it leaves alone."""
        return self.reader_json(plan)

    def staging(
        self,
        plan: WritePlan,  # noqa: ARG002
        columns: Sequence[Column],  # noqa: ARG002
    ) -> AbstractContextManager[Staging]:
        """Make a place for DataX to put `columns`, sweep dead runs' places, and remove it after."""
        raise SyncError(
            _("DataX has no plugin for {system}; use the built-in engine.", system=self.label)
        )

    # Running on the built-in engine

    @classmethod
    @abstractmethod
    def reader(cls, options: Options, context: Context) -> Reader: ...

    @classmethod
    @abstractmethod
    def writer(cls, options: Options, context: Context) -> Writer: ...

    @classmethod
    @abstractmethod
    def templates(cls) -> tuple[Plugin, Plugin]:
        """Blank `parameter` blocks of the reader and the writer, for `-r` and `-w`."""
