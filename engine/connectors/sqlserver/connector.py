"""The SQL Server connector."""

from collections.abc import Sequence
from dataclasses import replace

from engine.connectors.base import Batches, OpenTransactions, Plugin
from engine.connectors.sql.datax import LOSES_CHARACTERS
from engine.connectors.sqlserver import (
    activity,
    alterations,
    catalog,
    definitions,
    dependents,
    details,
    rights,
    tsql,
    types,
)
from engine.connectors.sqlserver.session import Session
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import Mode, ReadPlan, WritePlan
from engine.schema import Column, Kind, Table, TableName
from engine.statements import name_parts, starts_with
lazy from engine.connectors.sql.loader import LoadSpec
lazy from engine.connectors.sql.objects import batches
lazy from engine.connectors.sqlserver.loader import JsonLoad, LiteralLoad


class SqlServer(
    definitions.Definitions,
    details.Details,
    rights.Rights,
    alterations.Alterations,
    Session,
    catalog.Tables,
    dependents.Relations,
    activity.Activity,
):
    kind = plugin = types.SYSTEM
    datax_runs_session_sql = True
    add_column = "ADD"
    staging_table = 'CREATE TABLE {} ("n" bigint IDENTITY PRIMARY KEY{})'
    staging_types = ("nvarchar(max)", "varbinary(max)")

    def test(self) -> str:
        query = "SELECT CAST(SERVERPROPERTY('ProductVersion') AS varchar(99))"
        return f"SQL Server {self.execute(query)[0][0]}"

    # Names and types

    def literal(self, text: str) -> str:
        return tsql.literal(text)

    def parse_name(self, sql: str) -> TableName | None:
        # Another database's table must not pass for the one of the same name in this.
        outer = [part.lower() for part, _quoted in (name_parts(sql) or [])[:-2]]
        is_here = outer in ([], [self.settings["database"].lower()])
        return super().parse_name(sql) if is_here else None

    # Reading

    def select(self, plan: ReadPlan, expressions: Sequence[str] = ()) -> str:
        if plan.table:
            return super().select(plan, expressions)
        before, body, after = tsql.nested(self.query(plan.query))
        return before + super().select(replace(plan, query=body), expressions) + after

    def limited(self, query: str, rows: int) -> str:
        return tsql.limited(query, rows)

    def exact_query(self, query: str, columns: Sequence[Column]) -> str:
        """The driver drops a time's seventh digit, so the server sends such a time as text."""
        fine = [
            each.type.scale == types.FINEST_SCALE and each.type.kind is not Kind.DECIMAL
            for each in columns
        ]
        if not any(fine):
            return query
        if not starts_with(r"select\b|with\b|\(", query):
            raise SyncError(
                _(
                    "The column {column} has seven digits after the second, "
                    "which only a SELECT can give exactly. Have the procedure return it as text.",
                    column=columns[fine.index(True)].name,
                )
            )
        names = [f"c{index}" for index in range(len(columns))]
        values = [
            types.as_text(name, column.type) if is_fine else name
            for name, column, is_fine in zip(names, columns, fine, strict=True)
        ]
        before, body, after = tsql.nested(query)
        return f"{before}SELECT {', '.join(values)} FROM (\n{body}\n) q({', '.join(names)}){after}"

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        for column in columns:
            catalog.require_plain_type(column)
        with self.explained():
            cursor = self.start(self.exact_query(query, columns))
            yield from batches(cursor.fetchmany, columns)
            if cursor.nextset() and cursor.description:
                raise SyncError(_("The query gives several sets of rows; it must give one."))

    # Cursors

    def can_be_cursor(self, column: Column) -> bool:
        return column.type.name == types.ROWVERSION or super().can_be_cursor(column)

    def value_sql(self, column: Column, text: str) -> str:
        if column.type.is_dated:
            return types.time_of(self.literal(text), column.type)
        return super().value_sql(column, text)

    def bytes_sql(self, digits: str) -> str:
        return f"0x{digits}"

    def present(self, column: Column) -> str:
        if column.type.name == types.ROWVERSION:
            # Every version below this one is committed, or never will be.
            return "CAST(CAST(MIN_ACTIVE_ROWVERSION() AS bigint) - 1 AS binary(8))"
        if column.type.name == "smalldatetime":
            return "DATEADD(second, -30, SYSDATETIME())"  # it rounds to the nearest minute
        if column.type.kind is Kind.INSTANT:
            return "SYSDATETIMEOFFSET()"
        return "SYSDATETIME()" if column.type.is_dated else ""

    def open_transactions(self, cursor: Column) -> OpenTransactions | None:
        if self.execute(catalog.IS_REPLICA):
            return None
        if cursor.type.name == types.ROWVERSION:
            return {}
        return self.visible_transactions(catalog.TRANSACTIONS)

    # Writing

    def reader_obstacle(self) -> str:
        if self.abilities.row_versions:
            return ""
        return _(
            "Readers of the target wait for each load, as {address} keeps no row versions. "
            "Turn on READ_COMMITTED_SNAPSHOT there.",
            address=self.address,
        )

    def empty(self, table: Table, *, may_block: bool = False) -> None:  # noqa: ARG002
        """TRUNCATE is quicker, but it stalls even the readers that row versions would let by."""
        if not self.abilities.row_versions and not table.is_view and not self._may_hide(table.name):
            self.savepoint()
            try:
                self.execute(f"TRUNCATE TABLE {self.qualified(table.name)}")
                return
            except SyncError:
                # It takes the right to alter the table, which must not be temporal or replicated.
                self.undo()
        super().empty(table)

    def _may_hide(self, table: TableName) -> bool:
        sees_policies = self.execute(dependents.SEES_POLICIES) == [(1,)]
        return not sees_policies or bool(self.filtered_tables([self.qualified(table)]))

    def temporary_key_table(self, table: Table, name: str, key: Sequence[str]) -> TableName:
        key_table, columns = self.quote(f"#{name}"), self.quote_all(key)
        source = f"FROM {self.qualified(table.name)}"
        # Through a union, an identity column is copied as a plain one.
        self.execute(
            f"SELECT TOP 0 {columns} INTO {key_table} {source} "
            f"UNION ALL SELECT TOP 0 {columns} {source}"
        )
        self.execute(f"CREATE UNIQUE INDEX {name}_key ON {key_table} ({columns})")
        return TableName(f"#{name}")

    def load(self, spec: LoadSpec) -> JsonLoad | LiteralLoad:
        return JsonLoad(self, spec) if self.abilities.json else LiteralLoad(self, spec)

    # Running on DataX

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        if portable and plan.mode is not Mode.UPSERT and self.identity(plan.table) in plan.columns:
            allow = f"SET IDENTITY_INSERT {self.qualified(plan.table)} ON"
            plan = replace(plan, session_sql=(*plan.session_sql, allow))
        return super().writer_json(plan, portable=portable)

    def datax_hazard(self, column: Column) -> str:
        if column.type.kind in (Kind.INSTANT, Kind.OTHER):
            return gettext_noop("refuses the type")
        return super().datax_hazard(column)

    def datax_write_hazard(self, read: Column, written: Column) -> str:
        source, target = read.type, written.type
        # A table that is yet to be made has its source's types, and will get Unicode ones.
        has_code_page = target.system == self.kind and types.has_code_page(target)
        has_same = types.has_code_page(source) and source.collation == target.collation
        if has_code_page and source.kind is Kind.TEXT and not has_same:
            return LOSES_CHARACTERS
        return super().datax_write_hazard(read, written)

    def as_text(self, expression: str, column: Column) -> str:
        catalog.require_plain_type(column)
        return types.as_text(expression, column.type)
