"""What only some systems can do. A connector declares an ability by inheriting it."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar

from engine.connectors.base import Connector, Plugin
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import ReadPlan, Staging, WritePlan
from engine.schema import Column, ColumnType, Table, TableName


class Scripts(Connector):
    """A job can be an SQL script that runs on it."""

    takes_scripts = True

    @abstractmethod
    def run_script(self, statements: Sequence[str], *, direct: bool) -> Generator[int]:
        """Run them, as one transaction where that can be, and after each give its row count."""

    def cancel(self) -> None:
        """From any thread, make the server itself give up the statement that is running."""
        self.interrupt()


class Alterable(Connector):
    """Its tables can be made to fit their source. A statement is empty where there is none."""

    # A column holds only what its declared type allows.
    enforces_types: ClassVar[bool] = True

    @abstractmethod
    def is_type(self, type_: ColumnType, declared: str) -> bool:
        """Whether a column that is declared as `column_types` says has that type."""

    @abstractmethod
    def may_alter(self, table: Table) -> bool: ...

    @abstractmethod
    def column_statement(self, table: TableName, column: Column) -> str: ...

    @abstractmethod
    def key_statement(self, table: TableName, key: Sequence[str]) -> str: ...

    def widening_statement(
        self,
        table: Table,  # noqa: ARG002
        column: Column,  # noqa: ARG002
        wider: ColumnType | None,  # noqa: ARG002
        *,
        to_unicode: bool,  # noqa: ARG002
    ) -> str:
        """It gives the column that type, or all of Unicode, or both, and keeps all else."""
        return ""

    @abstractmethod
    def nullable_statement(self, table: Table, column: Column) -> str:
        """It lets the column take NULL, and keeps all else."""

    @abstractmethod
    def null_default_statement(self, table: Table, column: Column) -> str:
        """After it, a new row that leaves the column out gets NULL. Old rows keep their values."""

    @abstractmethod
    def rename_statement(self, table: TableName, name: str, column: str = "") -> str:
        """It gives the table that name, or else that column of it."""

    @abstractmethod
    def new_schema_statements(self, schema: str) -> list[str]:
        """They make it, if it is missing and the account may."""

    @abstractmethod
    def run_alteration(self, table: TableName, statement: str) -> None:
        """Give up within seconds if others are using the table."""


class OnDatax(Connector):
    """Stock DataX has its plugins. It alters some values, so rows go by way of a staging place."""

    runs_on_datax = True
    datax_runs_session_sql: ClassVar[bool] = False

    @abstractmethod
    def staged_reader_json(self, plan: ReadPlan) -> Plugin:
        """A reader plugin that hands DataX its values in forms that it leaves alone."""

    @abstractmethod
    def staging(
        self, plan: WritePlan, columns: Sequence[Column]
    ) -> AbstractContextManager[Staging]:
        """Make a place for DataX to put `columns`, sweep dead runs' places, and remove it after."""

    def staging_obstacle(self, plan: WritePlan) -> str:  # noqa: ARG002
        """Why no such place can be made; empty if one can."""
        return ""

    def datax_obstacle(self) -> str:
        """Why DataX cannot use this system; empty if it can."""
        return ""

    @abstractmethod
    def datax_hazard(self, column: Column) -> str:
        """What DataX does wrong with such a column, as "cuts microseconds"; empty if nothing."""

    def datax_write_hazard(self, read: Column, written: Column) -> str:  # noqa: ARG002
        """The same for a target's column, as far as the values of `read` can meet it."""
        return self.datax_hazard(written)

    def datax_zone(self) -> str:
        """The zone that DataX must run in to see this source as the engine does; empty for any."""
        return ""


def on_datax(connector: Connector) -> OnDatax:
    if not isinstance(connector, OnDatax):
        message = _(
            "DataX has no plugin for {system}; use the built-in engine.", system=connector.label
        )
        raise SyncError(message)
    return connector
