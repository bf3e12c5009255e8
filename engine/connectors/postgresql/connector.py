"""The PostgreSQL connector."""

import hashlib
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

lazy import pyarrow as pa

from engine.catalog import cached
from engine.connectors.base import Batches, Plugin
from engine.connectors.postgresql import (
    activity,
    alterations,
    catalog,
    definitions,
    dependents,
    details,
    rights,
    snapshots,
    types,
)
from engine.connectors.sql.database import BROWSE_SECONDS, no_columns
from engine.connectors.sql.swap import SwapsTables
from engine.connectors.sql.writable import Changes, retry
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import Mode, WritePlan
from engine.report import log
from engine.schema import Column, ColumnType, Kind, Table, TableName
lazy from engine.connectors.postgresql.loader import CopyLoad, inbox_sql, insert_sql
lazy from engine.connectors.postgresql.rows import copy_out, copy_out_packed
lazy from engine.connectors.postgresql.stored_values import as_stored
lazy from engine.connectors.postgresql.swap import PostgresSwap, begin_swap
lazy from engine.connectors.sql.loader import LoadSpec

_NAME_BYTES = 63
_TRUNCATE_TRIES = 20
_SHOWS_ALL = """
SELECT relkind IN ('r', 'p') AND NOT row_security_active(oid) FROM pg_class WHERE oid = %s::regclass
"""


class PostgreSQL(
    definitions.Definitions,
    details.Details,
    rights.Rights,
    alterations.Alterations,
    dependents.Relations,
    catalog.Tables,
    activity.Activity,
    snapshots.Snapshots,
    SwapsTables,
):
    kind = plugin = types.SYSTEM
    unchecked_keys_sql = "SET session_replication_role = replica"
    staging_table = "CREATE UNLOGGED TABLE {} (n bigserial{})"
    staging_types = ("text", "bytea")

    # Names and types

    def usual_name(self, name: str) -> str:
        # A name in capitals comes from a system that folds upwards, and would need quotes here.
        return name.lower() if re.fullmatch("[A-Z_][A-Z0-9_]*", name) else name

    def takes_name(self, name: str) -> bool:
        return len(name.encode()) <= _NAME_BYTES

    def literal(self, text: str) -> str:
        # The E form means the same whether or not standard_conforming_strings is on.
        plain = super().literal(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    # Browsing

    @cached
    def describe_query(self, query: str) -> tuple[Column, ...]:
        result = self.prepared(query)
        if not result.nfields:
            raise no_columns()
        places = range(result.nfields)
        found = catalog.column_types(self, tuple((result.ftype(i), result.fmod(i)) for i in places))
        return tuple(Column((result.fname(i) or b"").decode(), found[i]) for i in places)

    def begin_browsing(self) -> None:
        self.execute(f"BEGIN READ ONLY; SET LOCAL statement_timeout = '{BROWSE_SECONDS}s'")

    def end_browsing(self) -> None:
        self.execute("ROLLBACK")

    # Reading

    def without_heirs(self, table: TableName, among: Set[TableName]) -> str:
        return self._outside(dependents.heirs(self, table, among)) if len(among) > 1 else ""

    def _outside(self, tables: Sequence[TableName]) -> str:
        oids = ", ".join(f"{self.literal(self.qualified(table))}::regclass" for table in tables)
        return oids and f"tableoid NOT IN ({oids})"

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        names = [f"c{index}" for index in range(len(columns))]
        exact = [
            types.exact_expression(name, column)
            for name, column in zip(names, columns, strict=True)
        ]
        if exact != names:
            query = f"SELECT {', '.join(exact)} FROM (\n{query}\n) q({', '.join(names)})"
        with self.configured(), self.explained():
            for values in copy_out(self.connection, query, columns):
                yield columns, values

    def packed_rows(self, query: str) -> Iterator[pa.Array]:
        with self.configured(), self.explained():
            yield from copy_out_packed(self.connection, query)

    # Cursors

    def bytes_sql(self, digits: str) -> str:
        return f"decode('{digits}', 'hex')"

    def as_stored(self, values: pa.Array, source: ColumnType, target: ColumnType) -> pa.Array:
        return as_stored(self, values, source, target)

    def present(self, column: Column) -> str:
        if column.type.kind is Kind.INSTANT or not column.type.is_dated:
            return super().present(column)
        # In the hour before the clocks go back, wall times that have passed will come again.
        return "LEAST(localtimestamp, (now() + '1 hour')::timestamp - interval '1 hour')"

    # Writing

    def own_rows(self, table: TableName) -> str:
        family = dependents.family(self, table)
        return self._outside([name for name, is_apart in family if is_apart])

    def await_other_replaces(self, table: TableName) -> None:
        # Each lock on the table itself that would do also stops its writers, or autovacuum.
        # A swap changes its oid, so it goes by name.
        lock = "SELECT pg_advisory_xact_lock(hashtext('syncdeck replace'), hashtext(%s))"
        self.execute(lock, self.qualified(table))

    def empty(self, table: Table, *, may_block: bool = False) -> None:
        """TRUNCATE stalls readers until the commit, and then shows older snapshots no rows."""
        name = table.name
        if may_block and self._may_truncate(name) and self._try_truncate(name):
            return
        if dependents.can_only_truncate(self, table) and (
            self._may_truncate(name) and retry(lambda: self._try_truncate(name), _TRUNCATE_TRIES)
        ):
            message = _(
                "{table} is truncated, and its readers wait for the load. To spare them, grant "
                "DELETE on it, and give it a replica identity if it is published.",
                table=name,
            )
            log("WARN", message)
        else:
            super().empty(table)

    def changes(self) -> Changes | None:
        [(is_counting, deleted, updated)] = self.execute(dependents.CHANGES)
        return Changes(deleted, updated) if is_counting else None

    def hides_rows(self, name: TableName) -> bool:
        if not (table := self.find_table(name)):
            return False
        # TRUNCATE fails where foreign keys point at the rows, and a DELETE might cascade.
        is_referenced = any(map(self.is_referenced, [table.name, *self.base_tables(table)]))
        return not is_referenced and not self._may_truncate(table.name)

    def _may_truncate(self, table: TableName) -> bool:
        return self.execute(_SHOWS_ALL, self.qualified(table))[0][0] and not self.own_rows(table)

    def _try_truncate(self, table: TableName) -> bool:
        name, is_done = self.qualified(table), True
        self.savepoint()
        try:
            # It would wait for every reader, the job's own among them.
            self.execute(f"LOCK TABLE {name} NOWAIT; TRUNCATE {name}")
        except SyncError:
            self.undo()
            is_done = False
        self.release()
        return is_done

    def begin_swap(self, table: Table) -> PostgresSwap | None:
        return begin_swap(self, table)

    def create_temporary(self, name_sql: str, query: str) -> None:
        # Behind a pooler, the session goes on to another client.
        self.execute(f"CREATE TEMPORARY TABLE {name_sql} ON COMMIT DROP AS {query}")

    def load(self, spec: LoadSpec) -> CopyLoad:
        return CopyLoad(self, spec)

    # Running on DataX

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        if not portable or plan.mode is not Mode.UPSERT:
            return super().writer_json(plan, portable=portable)
        # DataX has no upsert for PostgreSQL, and wants its table to exist before preSql. So the
        # job names the real table, and preSql puts an inbox of that name earlier on the path.
        if not plan.key:
            raise SyncError(
                _("To update rows, {table} needs a primary or unique key.", table=plan.table)
            )
        real = TableName(plan.table.name, plan.table.schema or self.schemas()[0])
        schema = "syncdeck_upsert_" + hashlib.sha256(str(real).encode()).hexdigest()[:12]
        table, inbox = self.qualified(real), self.qualified(TableName(real.name, schema))
        columns = self.quote_all(plan.columns)
        key = [self.quote(name) for name in plan.key]
        updated = [self.quote(name) for name in plan.columns if name not in plan.key]
        drop = f"DROP SCHEMA IF EXISTS {schema} CASCADE"
        create = (f"CREATE SCHEMA {schema}", inbox_sql(f"UNLOGGED TABLE {inbox}", table, columns))
        appending = replace(
            plan,
            table=TableName(real.name),
            mode=Mode.APPEND,
            pre_sql=(drop, *plan.pre_sql, *create),
            post_sql=(insert_sql(table, inbox, columns, key, updated), drop, *plan.post_sql),
            allow_empty=True,
        )
        path = f"{schema},{self.quote(real.schema)}"
        return type(self)(self.settings | {"schema": path}).writer_json(appending, portable=True)

    def datax_hazard(self, column: Column) -> str:
        type_ = column.type
        if type_.kind in (Kind.JSON, Kind.UUID, Kind.OTHER, Kind.ANY):
            return gettext_noop("refuses the type")
        return super().datax_hazard(column)

    def datax_obstacle(self) -> str:
        if not (self.settings["schema"] and self.is_pooled):
            return ""
        return _(
            "DataX cannot keep a default schema through the pooler at {address}. Use the built-in "
            "engine, or clear the datasource's default schema and name it in the job.",
            address=self.address,
        )

    def datax_zone(self) -> str:
        return str(self.execute("SHOW TimeZone")[0][0])

    def as_text(self, expression: str, column: Column) -> str:
        if column.type.kind is Kind.BINARY:
            return expression
        if column.type.kind is Kind.BOOLEAN:
            return f"{expression}::int::text"
        # A cast to text would trim CHAR's padding and add a mask to an address; this does not.
        text = f"concat({types.exact_expression(expression, column)})"
        return f"CASE WHEN num_nonnulls({expression}) = 1 THEN {text} END"
