"""The PostgreSQL connector."""

import hashlib
import os
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psycopg
lazy import pyarrow as pa

from engine.connectors.base import Plugin, Setting
from engine.connectors.postgresql import activity, catalog, errors, types
from engine.connectors.sql.database import (
    BROWSE_SECONDS,
    CONNECT_SECONDS,
    OpenTransactions,
    no_columns,
)
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import Mode, WritePlan
from engine.schema import Column, ColumnType, Kind, Table, TableName
lazy from engine.connectors.postgresql.loading import CopyLoad, inbox_sql, insert_sql
lazy from engine.connectors.postgresql.reading import copy_out, copy_out_packed
lazy from engine.connectors.sql.database import Batches
lazy from engine.connectors.sql.loading import Load, LoadSpec

_TLS_FILES = {"tls_ca": "sslrootcert", "tls_cert": "sslcert", "tls_key": "sslkey"}
# The text forms that `Kind` promises, whatever the server's own defaults are.
_SESSION = """
SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3;
SET bytea_output = hex; SET standard_conforming_strings = on
"""


class PostgreSQL(DataxServer):
    kind = plugin = types.SYSTEM
    label = "PostgreSQL"
    schemes = "postgresql|postgres"
    url_example = "jdbc:postgresql://host:5432/database"
    fields = server_fields(
        5432,
        Setting(
            "schema", gettext_noop("Default schema"), gettext_noop("Usually public."), advanced=True
        ),
        Setting(
            "options",
            gettext_noop("Session options"),
            gettext_noop("Such as -c work_mem=64MB."),
            advanced=True,
        ),
    )
    driver_errors = (psycopg.Error,)
    self_committing = (
        r"vacuum|(?:create(?:\s+unique)?\s+index|drop\s+index|reindex\s+\w+)\s+concurrently"
    )
    unchecked_keys_sql = "SET session_replication_role = replica"
    schemas_query, tables_query = catalog.SCHEMAS, catalog.TABLES
    staging_table = "CREATE UNLOGGED TABLE {} (n bigserial{})"
    staging_types = ("text", "bytea")

    # Connections

    @classmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        tls = options.get("sslmode") or ("verify-full" if options.get("ssl") == "true" else "")
        return {
            "tls": "prefer" if tls == "allow" else tls,
            "schema": options.get("currentschema", ""),
            "options": options.get("options", ""),
            **{name: options.get(option, "") for name, option in _TLS_FILES.items()},
        }

    def url_options(self) -> dict[str, str]:
        settings = self.settings
        return {
            "sslmode": "" if settings["tls"] == "prefer" else settings["tls"],
            "currentSchema": settings["schema"],
            "options": settings["options"],
            **{option: settings[name] for name, option in _TLS_FILES.items()},
        }

    def open_connection(self) -> psycopg.Connection[Any]:
        settings = self.settings
        files = {option: settings[name] for name, option in _TLS_FILES.items() if settings[name]}
        try:
            connection = psycopg.connect(
                psycopg.conninfo.make_conninfo(
                    host=settings["host"],
                    port=settings["port"],
                    dbname=settings["database"],
                    user=settings["username"],
                    password=settings["password"],
                    # A blank password must not borrow one from the account that runs Syncdeck.
                    passfile=f"{os.devnull}/none",
                    sslmode=settings["tls"],
                    gssencmode="disable",
                    options=settings["options"],
                    client_encoding="UTF8",
                    application_name="syncdeck",
                    connect_timeout=CONNECT_SECONDS,
                    keepalives_idle=60,
                    **files,
                ),
                autocommit=True,
                prepare_threshold=None,
            )
        except psycopg.OperationalError as error:
            raise errors.refusal(self, str(error)) from None
        connection.execute(_SESSION)
        if settings["schema"]:
            connection.execute("SELECT set_config('search_path', %s, false)", [settings["schema"]])
        return connection

    def explain(self, error: Exception) -> SyncError:
        return errors.explain(self, error)

    def interrupt(self) -> None:
        if self._connection is not None:
            with suppress(OSError, psycopg.Error):
                descriptor = os.dup(self._connection.fileno())
                with socket.socket(fileno=descriptor) as link:
                    link.shutdown(socket.SHUT_RDWR)

    def cancel(self) -> None:
        if self._connection is not None:
            with self.explained():
                self._connection.cancel_safe(timeout=CONNECT_SECONDS)

    def test(self) -> str:
        return f"PostgreSQL {self.execute('SHOW server_version')[0][0].split()[0]}"

    def use_zone(self, zone: str) -> None:
        # A bare offset would be read the POSIX way, with its sign turned round.
        interval = "INTERVAL {} HOUR TO MINUTE" if zone[0] in "+-" else "{}"
        self.execute("SET TIME ZONE " + interval.format(self.literal(zone)))

    # Names and types

    def fold(self, name: str) -> str:
        return re.sub("[A-Z]+", lambda letters: letters[0].lower(), name)

    def usual_name(self, name: str) -> str:
        # A name in capitals comes from a system that folds upwards, and would need quotes here.
        return name.lower() if re.fullmatch("[A-Z_][A-Z0-9_]*", name) else name

    def literal(self, text: str) -> str:
        # The E form means the same whether or not standard_conforming_strings is on.
        plain = super().literal(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def type_name(self, type_: ColumnType) -> str:
        return types.type_name(type_)

    # Browsing

    def describe(self, table: TableName) -> Table:
        return catalog.describe(self, table)

    def describe_query(self, query: str) -> tuple[Column, ...]:
        with self.explained():
            pgconn = self.connection.pgconn
            result = pgconn.prepare(b"", query.encode())
            if result.status != psycopg.pq.ExecStatus.FATAL_ERROR:
                result = pgconn.describe_prepared(b"")
            if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
        if not result.nfields:
            raise no_columns()
        places = range(result.nfields)
        found = catalog.column_types(self, [(result.ftype(i), result.fmod(i)) for i in places])
        return tuple(Column(result.fname(i).decode(), found[i]) for i in places)

    def begin_browsing(self) -> None:
        self.execute(f"BEGIN READ ONLY; SET LOCAL statement_timeout = '{BROWSE_SECONDS}s'")

    def end_browsing(self) -> None:
        self.execute("ROLLBACK")

    # Reading

    def begin_read(self, snapshot: str = "") -> None:
        self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        if snapshot:
            self.execute(f"SET TRANSACTION SNAPSHOT {self.literal(snapshot)}")
        # Joining another's scan in the middle would scramble the order of a table's rows.
        self.execute("SET LOCAL synchronize_seqscans = off")
        self.execute(f"SET LOCAL application_name = '{activity.READER}'")

    def share_snapshot(self) -> str:
        return str(self.execute("SELECT pg_export_snapshot()")[0][0])

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        names = [f"c{index}" for index in range(len(columns))]
        exact = [_exact(name, column) for name, column in zip(names, columns, strict=True)]
        if exact != names:
            query = f"SELECT {', '.join(exact)} FROM (\n{query}\n) q({', '.join(names)})"
        with self.explained():
            for values in copy_out(self.connection, query, columns):
                yield columns, values

    def packed_rows(self, query: str) -> Iterator[pa.Array]:
        with self.explained():
            yield from copy_out_packed(self.connection, query)

    # Cursors

    def present(self, column: Column) -> str:
        if column.type.kind is Kind.INSTANT or not column.type.is_dated:
            return super().present(column)
        # In the hour before the clocks go back, wall times that have passed will come again.
        return "LEAST(localtimestamp, (now() + '1 hour')::timestamp - interval '1 hour')"

    def stamped_columns(self, table: Table) -> set[str]:
        return activity.stamped_columns(self, table)

    def open_transactions(self, cursor: Column) -> OpenTransactions | None:  # noqa: ARG002
        return activity.open_transactions(self)

    # Writing

    def empty(self, table_sql: str) -> None:
        self.execute("SAVEPOINT syncdeck_empty")
        try:
            # TRUNCATE would wait for every reader, the job's own among them, and stall new ones.
            self.execute(f"LOCK TABLE {table_sql} NOWAIT; TRUNCATE {table_sql}")
        except SyncError:
            self.execute("ROLLBACK TO SAVEPOINT syncdeck_empty")
            super().empty(table_sql)
        self.execute("RELEASE SAVEPOINT syncdeck_empty")

    def is_referenced(self, table: TableName) -> bool:
        query = "SELECT 1 FROM pg_constraint WHERE contype = 'f' AND confrelid = %s::regclass"
        return bool(self.execute(query, self.qualified(table)))

    def load(self, spec: LoadSpec) -> Load:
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
        if type_.kind in (Kind.JSON, Kind.UUID, Kind.OTHER):
            return gettext_noop("refuses the type")
        return super().datax_hazard(column)

    def datax_zone(self) -> str:
        return str(self.execute("SHOW TimeZone")[0][0])

    def as_text(self, expression: str, column: Column) -> str:
        if column.type.kind is Kind.BINARY:
            return expression
        if column.type.kind is Kind.BOOLEAN:
            return f"{expression}::int::text"
        # A cast to text would trim CHAR's padding and add a mask to an address; this does not.
        text = f"concat({_exact(expression, column)})"
        return f"CASE WHEN num_nonnulls({expression}) = 1 THEN {text} END"

    def claim(self, name: str) -> bool:
        return bool(self.execute("SELECT pg_try_advisory_lock(hashtext(%s))", name)[0][0])


def _exact(expression: str, column: Column) -> str:
    # Money prints in the server's locale, as $1,234.50.
    if column.type.name in ("money", "money[]"):
        return f"{expression}::{column.type.name.replace('money', 'numeric')}"
    return expression
