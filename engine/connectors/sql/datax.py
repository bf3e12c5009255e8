"""Database servers under DataX: what it would alter, and the staging tables that prevent it."""

import re
import secrets
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import ClassVar

from engine.connectors.abilities import OnDatax
from engine.connectors.base import Plugin
from engine.connectors.sql.database import STAGING_PREFIX
from engine.connectors.sql.server import ServerConnector
from engine.errors import SyncError, rephrased
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import Mode, ReadPlan, Selected, Staging, WritePlan
from engine.schema import Column, Kind, TableName

_MILLISECONDS = 3

LOSES_CHARACTERS = gettext_noop("replaces the characters that the target's character set lacks")


class DataxServer(ServerConnector, OnDatax):
    # The DDL of a staging table, with places for its name and its columns.
    staging_table: ClassVar[str]
    # For text, and for bytes.
    staging_types: ClassVar[tuple[str, str]]
    datax_upserts: ClassVar[bool] = False

    @abstractmethod
    def as_text(self, expression: str, column: Column) -> str:
        """SQL that gives the column's values as the text of their kind, or as plain bytes."""

    @abstractmethod
    def claim(self, name: str) -> bool:
        """Take a lock of that name until the connection ends; False if another holds it."""

    def datax_hazard(self, column: Column) -> str:
        type_ = column.type
        if type_.has_seconds and (type_.scale or 0) > _MILLISECONDS:
            return gettext_noop("cuts microseconds")
        if type_.kind is Kind.BOOLEAN and column.nullable:
            return gettext_noop("turns NULL into false")
        return gettext_noop("turns bits into 0 or 1") if type_.kind is Kind.BITS else ""

    def datax_write_hazard(self, read: Column, written: Column) -> str:
        # NULLs and microseconds that the source cannot have are not at risk.
        type_ = written.type
        if type_.has_seconds and (read.type.has_seconds or read.type.kind is Kind.DATE):
            type_ = replace(type_, scale=min(type_.scale or 0, read.type.scale or 0))
        return self.datax_hazard(replace(written, type=type_, nullable=read.nullable))

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        if portable and plan.mode is Mode.UPSERT and not self.datax_upserts:
            raise SyncError(
                _(
                    "DataX on its own has no upsert for {system}. Run the job in Syncdeck, "
                    "which gives DataX a staging table and merges its rows, "
                    "or choose another write mode.",
                    system=self.label,
                )
            )
        return super().writer_json(plan, portable=portable)

    def staged_reader_json(self, plan: ReadPlan) -> Plugin:
        columns = self.read_columns(plan)
        selected = plan.columns or tuple(Selected(column.name) for column in columns)
        pairs = zip(selected, columns, strict=True)
        expressions = [self.as_text(self.expression(each), column) for each, column in pairs]
        return self.reader_json_of(plan, expressions)

    def staging_obstacle(self, plan: WritePlan) -> str:
        try:
            with self.staging(plan, ()):
                return ""
        except SyncError as error:
            if error.transient:
                raise
            return str(error)

    @contextmanager
    def staging(self, plan: WritePlan, columns: Sequence[Column]) -> Iterator[Staging]:
        names = tuple(f"c{index}" for index in range(len(columns)))
        definitions = "".join(
            f", {self.quote(name)} {self.staging_type(column)}"
            for name, column in zip(names, columns, strict=True)
        )
        table = self.new_staging_name(plan.table.schema)
        lack = gettext_noop(
            "DataX needs a staging table beside {table}, which cannot be made. {error}"
        )
        with rephrased(lack, table=plan.table):
            self.create_staging(table, definitions)
        try:
            write = WritePlan(table, names, batch_size=plan.batch_size)
            query = f"SELECT {self.quote_all(names)} FROM {self.qualified(table)}"
            query += f" ORDER BY {self.quote('n')}"
            reader = self.reader_json(ReadPlan(query=query))
            reader["parameter"]["stagedColumns"] = [column.to_json() for column in columns]
            yield Staging(self.writer_json(write, portable=False), reader)
        finally:
            self.drop_staging(table)

    def staging_type(self, column: Column) -> str:
        text, binary = self.staging_types
        return binary if column.type.kind is Kind.BINARY else text

    def create_staging(self, table: TableName, definitions: str) -> None:
        """`definitions` follow the column n, which numbers the rows as they arrive."""
        self.execute(self.staging_table.format(self.qualified(table), definitions))

    def new_staging_name(self, schema: str) -> TableName:
        """A name that is safe from sweeping while this connection lives. Dead runs' tables go."""
        for name in self.all_tables(schema):
            owner = re.fullmatch(rf"({STAGING_PREFIX}[0-9a-f]{{14}})(_old)?", name)
            # Another connection asks, as one is always granted the locks that it holds.
            if owner:
                with self.new_connection() as sweeper:
                    if sweeper.claim(owner[1]):
                        sweeper.drop_staging(TableName(name, schema))
        table = TableName(STAGING_PREFIX + secrets.token_hex(7), schema)
        self.claim(table.name)
        return table

    def drop_staging(self, table: TableName) -> None:
        # What cannot be dropped now is swept by a later run.
        with suppress(SyncError):
            self.execute(f"DROP TABLE {self.qualified(table)}")
