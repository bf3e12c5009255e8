"""The MySQL and MariaDB connector."""

import re
from collections.abc import Sequence
from datetime import datetime

lazy import pyarrow as pa

from engine.catalog import cached
from engine.connectors.base import Batches, Plugin
from engine.connectors.mysql import (
    activity,
    alterations,
    catalog,
    definitions,
    dependents,
    details,
    rights,
    types,
)
from engine.connectors.mysql.temporary_tables import TemporaryTables
from engine.connectors.sql.database import BROWSE_SECONDS, no_columns
from engine.connectors.sql.swap import SwapsTables
from engine.errors import unless_refused
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import WritePlan
from engine.schema import Column, ColumnType, Kind, Table, Trait
lazy from engine.connectors.mysql import rows
lazy from engine.connectors.mysql.loader import BulkLoad
lazy from engine.connectors.mysql.rows import exact_expression
lazy from engine.connectors.mysql.stored_values import as_stored
lazy from engine.connectors.mysql.swap import MySqlSwap, begin_swap
lazy from engine.connectors.mysql.views import ViewLoad
lazy from engine.connectors.sql.loader import LoadSpec

_SERVER_PREPARES = "&useServerPrepStmts=true&emulateUnsupportedPstmts=false"
_NAME_CHARACTERS = 64
_MOST_PARAMETERS = 65_535
_DATAX_BATCH_SIZE = 2048


class MySQL(
    definitions.Definitions,
    details.Details,
    rights.Rights,
    alterations.Alterations,
    catalog.Tables,
    dependents.Relations,
    activity.Activity,
    TemporaryTables,
    SwapsTables,
):
    kind = plugin = types.SYSTEM
    unchecked_keys_sql = "SET foreign_key_checks = 0"
    upserts_on_any_key = True
    datax_runs_session_sql = datax_upserts = True
    staging_table = "CREATE TABLE {} (n bigint AUTO_INCREMENT PRIMARY KEY{}) CHARSET utf8mb4"
    staging_types = ("longtext", "longblob")

    # Names and types

    def takes_name(self, name: str) -> bool:
        return len(name) <= _NAME_CHARACTERS

    def literal(self, text: str) -> str:
        # Hex means the same whether or not NO_BACKSLASH_ESCAPES is set.
        return f"_utf8mb4 x'{text.encode().hex()}'" if "\\" in text else super().literal(text)

    # Browsing

    def all_tables(self, schema: str) -> list[str]:
        return super().all_tables(schema or self.settings["database"])

    @cached
    def describe_query(self, query: str) -> tuple[Column, ...]:
        with self.explained():
            fields = self.connection.describe(query)
        if not fields:
            raise no_columns()
        return tuple(Column(f.name, types.field_type(f, mariadb=self.is_mariadb)) for f in fields)

    def begin_browsing(self) -> None:
        self._limit_time(f"{BROWSE_SECONDS if self.is_mariadb else BROWSE_SECONDS * 1000}")
        with unless_refused():
            self.execute("START TRANSACTION READ ONLY")
            return
        # TiDB and Doris have no such transaction. This one is rolled back all the same.
        self.execute("START TRANSACTION")

    def end_browsing(self) -> None:
        self.execute("ROLLBACK")
        self._limit_time("DEFAULT")

    def _limit_time(self, value: str) -> None:
        self.execute(f"SET max_{'statement' if self.is_mariadb else 'execution'}_time = {value}")

    # Reading

    def begin_read(self, queries: Sequence[str] = ()) -> None:
        self.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        # The first row that is read takes the snapshot, and in MySQL so does one of the catalog.
        self.execute("START TRANSACTION")
        for query in queries:
            with unless_refused():
                self.execute(f"SELECT 1 FROM (\n{query}\n) q LIMIT 0")

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        has_instants = any(column.type.kind is Kind.INSTANT for column in columns)
        offset = self.zone_offset() if has_instants else ""
        with self.explained():
            exact = rows.exact_query(self, query, columns, offset_is_known=bool(offset))
            for values in rows.stream(self.connection, exact, columns, offset):
                yield columns, values

    # Cursors

    def compare(self, column: Column, operator: str, text: str) -> str:
        if column.type.kind is not Kind.INSTANT or not re.search(r":.*[+-]", text):
            return super().compare(column, operator, text)
        # Local times repeat an hour each autumn, so they only narrow the search for the index.
        name, seconds = self.quote(column.name), datetime.fromisoformat(text).timestamp()
        local = f"FROM_UNIXTIME({seconds:.6f})"
        exact = f"UNIX_TIMESTAMP({name}) {operator} {seconds:.6f}"
        margins = [f"{name} < {local} + INTERVAL 2 HOUR"] * (operator[0] != ">")
        margins += [f"{name} > {local} - INTERVAL 2 HOUR"] * (operator[0] != "<")
        return f"({' AND '.join(margins)} AND {exact})"

    def one_of(self, column: Column, texts: Sequence[str]) -> list[str]:
        if column.type.kind is Kind.INSTANT:
            return [self.compare(column, "=", text) for text in texts]
        return super().one_of(column, texts)

    def as_stored(self, values: pa.Array, source: ColumnType, target: ColumnType) -> pa.Array:
        return as_stored(self, values, source, target)

    def present(self, column: Column) -> str:
        # In the hour before the clocks go back, wall times that have passed will come again.
        soon = "FROM_UNIXTIME(UNIX_TIMESTAMP() + 3601) - INTERVAL 1 HOUR"
        return f"LEAST(NOW(6), {soon})" if column.type.is_dated else ""

    # Writing

    def empty(self, table: Table, *, may_block: bool = False) -> None:  # noqa: ARG002
        # TRUNCATE never cascades, so neither may the DELETE that stands in for it.
        checks = self.execute("SELECT @@foreign_key_checks")[0][0]
        self.execute("SET foreign_key_checks = 0")
        super().empty(table)
        self.execute(f"SET foreign_key_checks = {checks:d}")

    def begin_swap(self, table: Table) -> MySqlSwap | None:
        return begin_swap(self, table)

    def rollback_obstacle(self, table: Table) -> str:
        for name in (table.name, *self.base_tables(table)):
            if found := self.execute(catalog.ENGINE, name.schema, name.name):
                return _(
                    "{table} is a {engine} table, in which a failed load cannot be undone.",
                    table=name.name,
                    engine=found[0][0],
                )
        return ""

    def load(self, spec: LoadSpec) -> BulkLoad | ViewLoad:
        is_view = spec.is_in_place and spec.table.is_view
        return ViewLoad(self, spec) if is_view else BulkLoad(self, spec)

    # Running on DataX

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        writer = super().writer_json(plan, portable=portable)
        if portable and self.is_mariadb:
            # DataX's driver takes MariaDB 10 for MySQL 5.5, and drops the fraction of a second
            # unless the server prepares the statement. A whole batch is then one statement.
            parameter = writer["parameter"]
            parameter["connection"][0]["jdbcUrl"] += _SERVER_PREPARES
            most_rows = _MOST_PARAMETERS // max(len(plan.columns), 1)
            if (plan.batch_size or _DATAX_BATCH_SIZE) > most_rows:
                parameter["batchSize"] = most_rows
        return writer

    def datax_hazard(self, column: Column) -> str:
        type_ = column.type
        if Trait.YEAR in type_.traits and column.nullable:
            return gettext_noop("turns NULL into 0")
        if type_.kind is Kind.FLOAT and type_.precision == 32:
            return gettext_noop("keeps only six digits")
        hazards = {
            Kind.TIME: gettext_noop("alters or refuses times outside one day"),
            Kind.INSTANT: gettext_noop("shifts it unless it runs in the server's time zone"),
        }
        return super().datax_hazard(column) or hazards.get(type_.kind, "")

    def as_text(self, expression: str, column: Column) -> str:
        if column.type.kind is Kind.BINARY:
            return f"CAST({expression} AS BINARY)"
        return f"CAST({exact_expression(expression, column, offset_is_known=False)} AS CHAR)"
