"""The MySQL and MariaDB connector."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import pymysql

from engine.connectors.base import Plugin, Setting
from engine.connectors.mysql import activity, catalog, errors, types
from engine.connectors.mysql.link import Link
from engine.connectors.mysql.signing_in import sign_in
from engine.connectors.sql.database import (
    BROWSE_SECONDS,
    OpenTransactions,
    StandIn,
    ended_transaction,
    no_columns,
)
from engine.connectors.sql.datax import DataxServer
from engine.connectors.sql.server import server_fields
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import WritePlan
from engine.schema import Column, ColumnType, Kind, Table, TableName, Trait
lazy from engine.connectors.mysql import reading
lazy from engine.connectors.mysql.loading import BulkLoad
lazy from engine.connectors.mysql.reading import exact_expression
lazy from engine.connectors.mysql.swapping import stand_in
lazy from engine.connectors.sql.database import Batches
lazy from engine.connectors.sql.loading import Load, LoadSpec

_SSL_MODES = {
    "disable": "DISABLED",
    "prefer": "PREFERRED",
    "require": "REQUIRED",
    "verify-ca": "VERIFY_CA",
    "verify-full": "VERIFY_IDENTITY",
}
_TLS_FILES = {"tls_ca": "sslCa", "tls_cert": "sslCert", "tls_key": "sslKey"}
# A slow target or a rate limit leaves the server waiting to send, and a DataX run leaves it idle.
_SESSION = (
    "SET net_write_timeout = 86400, net_read_timeout = 3600, wait_timeout = 2147483, "
    "sql_select_limit = 18446744073709551615, sql_safe_updates = 0"
)
_ROLLBACKS = "SHOW SESSION STATUS LIKE 'Com_rollback'"
_SERVER_PREPARES = "&useServerPrepStmts=true&emulateUnsupportedPstmts=false"
_MOST_PARAMETERS = 65_535
_DATAX_BATCH_SIZE = 2048


class MySQL(DataxServer):
    kind = plugin = types.SYSTEM
    label = "MySQL"
    schemes = "mysql|mariadb"
    url_example = "jdbc:mysql://host:3306/database"
    fields = server_fields(
        3306,
        Setting(
            "options",
            gettext_noop("Session options"),
            gettext_noop("Such as time_zone='+08:00'."),
            advanced=True,
        ),
    )
    driver_errors = (pymysql.Error,)
    quote_mark = "`"
    self_committing = (
        r"(?:create(?:\s+or\s+replace)?+|drop)\s++(?!temporary)"
        r"|(?:alter|rename|truncate|analyze|optimize|repair|check|flush|(?:un)?lock|grant|revoke)\b"
    )
    unchecked_keys_sql = "SET foreign_key_checks = 0"
    upserts_on_any_key = True
    datax_runs_session_sql = datax_upserts = True
    schemas_query, tables_query = catalog.SCHEMAS, catalog.TABLES
    staging_table = "CREATE TABLE {} (n bigint AUTO_INCREMENT PRIMARY KEY{}) CHARSET utf8mb4"
    staging_types = ("longtext", "longblob")

    # Connections

    @classmethod
    def url_settings(cls, options: Mapping[str, str]) -> dict[str, str]:
        named = {name.lower(): mode for mode, name in _SSL_MODES.items()}
        flags = {name for name, value in options.items() if value.lower() == "true"}
        mode = options.get("sslmode") or options.get("ssl-mode") or options.get("ssl_mode", "")
        if mode:
            tls = named.get(mode.lower(), mode)
        elif options.get("usessl", "").lower() == "false":
            tls = "disable"
        elif "verifyservercertificate" in flags:
            tls = "verify-ca"
        else:
            tls = "require" if "requiressl" in flags else ""
        files = {name: options.get(option.lower(), "") for name, option in _TLS_FILES.items()}
        return {"tls": tls, "options": options.get("sessionvariables", ""), **files}

    def url_options(self) -> dict[str, str]:
        tls = self.settings["tls"]
        options = {"useUnicode": "true", "characterEncoding": "UTF-8", "useSSL": "false"}
        if tls != "disable":
            # DataX ships Connector/J 5.1, which predates sslMode and would try TLS 1.1.
            options |= {
                "useSSL": "true",
                "requireSSL": "" if tls == "prefer" else "true",
                "verifyServerCertificate": str(tls.startswith("verify")).lower(),
                "enabledTLSProtocols": "TLSv1.2",
                "sslMode": _SSL_MODES.get(tls, "") if tls.startswith("verify") else "",
                **{option: self.settings[name] for name, option in _TLS_FILES.items()},
            }
        return {**options, "sessionVariables": self.settings["options"]}

    def open_connection(self) -> Link:
        for place in self.hosts:
            try:
                link = sign_in(self, *place)
                break
            except SyncError as error:
                if place == self.hosts[-1] or not error.transient:
                    raise
        link.wait_without_limit()
        link.query(", ".join(filter(None, [_SESSION, self.settings["options"]])))
        return link

    def explain(self, error: Exception) -> SyncError:
        return errors.explain(self, error)

    def interrupt(self) -> None:
        if self._connection is not None:
            self._connection.interrupt()

    def cancel(self) -> None:
        if self._connection is not None:
            with self.twin() as other:
                other.execute(f"KILL {self._connection.thread_id():d}")

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.connection.server_version

    def test(self) -> str:
        version = self.execute("SELECT VERSION()")[0][0].partition("-")[0]
        return f"{'MariaDB' if self.is_mariadb else 'MySQL'} {version}"

    def zone_offset(self) -> str:
        """The session's offset from UTC, if it never changes; else empty."""
        zone, system = self.execute("SELECT @@time_zone, @@system_time_zone")[0]
        if (system if zone == "SYSTEM" else zone) in ("UTC", "Etc/UTC"):
            return "+00"
        return str(zone).removesuffix(":00") if zone[0] in "+-" else ""

    # Names and types

    def literal(self, text: str) -> str:
        # Hex means the same whether or not NO_BACKSLASH_ESCAPES is set.
        return f"_utf8mb4 x'{text.encode().hex()}'" if "\\" in text else super().literal(text)

    def type_name(self, type_: ColumnType) -> str:
        return types.type_name(type_)

    def column_types(self, table: Table) -> list[str]:
        # Those without padding also keep "a" and "a " apart.
        known = self.execute(
            "SHOW COLLATION WHERE Collation IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')"
        )
        return catalog.column_types(table, min(known)[0] if known else "utf8mb4_bin")

    def null_clause(self, column: Column) -> str:
        # Older servers make a TIMESTAMP that is not declared NULL update itself.
        return " NULL" if column.type.kind is Kind.INSTANT else super().null_clause(column)

    def table_definition(self, table: Table) -> str:
        sql = super().table_definition(table)
        for name in table.primary_key:
            sql = re.sub(
                rf"(\n  {re.escape(self.quote(name))} timestamp\S*) NULL", r"\1 NOT NULL", sql
            )
        return f"{sql} ENGINE = InnoDB CHARSET = utf8mb4"

    # Browsing

    def all_tables(self, schema: str) -> list[str]:
        return super().all_tables(schema or self.settings["database"])

    def describe(self, table: TableName) -> Table:
        return catalog.describe(self, table)

    def describe_query(self, query: str) -> tuple[Column, ...]:
        with self.explained():
            fields = self.connection.describe(query)
        if not fields:
            raise no_columns()
        return tuple(Column(f.name, types.field_type(f, mariadb=self.is_mariadb)) for f in fields)

    def begin_browsing(self) -> None:
        self._limit_time(f"{BROWSE_SECONDS if self.is_mariadb else BROWSE_SECONDS * 1000}")
        self.execute("START TRANSACTION READ ONLY")

    def end_browsing(self) -> None:
        self.execute("ROLLBACK")
        self._limit_time("DEFAULT")

    def _limit_time(self, value: str) -> None:
        self.execute(f"SET max_{'statement' if self.is_mariadb else 'execution'}_time = {value}")

    # Reading

    def begin_read(self, snapshot: str = "") -> None:  # noqa: ARG002 - MySQL shares none
        self.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        has_instants = any(column.type.kind is Kind.INSTANT for column in columns)
        offset = self.zone_offset() if has_instants else ""
        with self.explained():
            exact = reading.exact_query(self, query, columns, offset_is_known=bool(offset))
            for values in reading.stream(self.connection, exact, columns, offset):
                yield columns, values

    # Cursors

    def compare(self, column: Column, operator: str, text: str) -> str:
        if column.type.kind is not Kind.INSTANT or not re.search(r":.*[+-]", text):
            return super().compare(column, operator, text)
        # Local times repeat an hour each autumn, so they only narrow the search for the index.
        name, seconds = self.quote(column.name), datetime.fromisoformat(text).timestamp()
        local = f"FROM_UNIXTIME({seconds:.6f})"
        exact = f"UNIX_TIMESTAMP({name}) {operator} {seconds:.6f}"
        margin = "< {} + INTERVAL 2 HOUR" if operator[0] == "<" else "> {} - INTERVAL 2 HOUR"
        return f"({name} {margin.format(local)} AND {exact})"

    def present(self, column: Column) -> str:
        # In the hour before the clocks go back, wall times that have passed will come again.
        soon = "FROM_UNIXTIME(UNIX_TIMESTAMP() + 3601) - INTERVAL 1 HOUR"
        return f"LEAST(NOW(6), {soon})" if column.type.is_dated else ""

    def stamped_columns(self, table: Table) -> set[str]:
        return activity.stamped_columns(self, table)

    def open_transactions(self, cursor: Column) -> OpenTransactions | None:  # noqa: ARG002
        return activity.open_transactions(self)

    # Writing

    def begin_write(self) -> None:
        # Unlike BEGIN, this still holds after a statement that commits by itself.
        self.execute("SET autocommit = 0")

    def commit(self) -> None:
        super().commit()
        self.execute("SET autocommit = 1")

    def execute_within(self, statement: str) -> None:
        # A procedure's error handler often rolls back, and then its call still succeeds.
        before = self.execute(_ROLLBACKS)
        super().execute_within(statement)
        if self.execute(_ROLLBACKS) != before:
            raise ended_transaction()

    def release(self) -> None:
        """The next savepoint replaces this one."""

    def empty(self, table_sql: str) -> None:
        # TRUNCATE never cascades, so neither may the DELETE that stands in for it.
        checks = self.execute("SELECT @@foreign_key_checks")[0][0]
        self.execute("SET foreign_key_checks = 0")
        super().empty(table_sql)
        self.execute(f"SET foreign_key_checks = {checks:d}")

    def is_referenced(self, table: TableName) -> bool:
        return bool(self.execute(catalog.REFERENCES, table.schema, table.name))

    def stand_in(self, table: Table) -> StandIn | None:
        return stand_in(self, table)

    def rollback_obstacle(self, table: TableName) -> str:
        found = self.execute(catalog.ENGINE, table.schema, table.name)
        if not found:
            return ""
        return _(
            "{table} is a {engine} table, in which a failed load cannot be undone.",
            table=table.name,
            engine=found[0][0],
        )

    def temporary_twin(self, table: Table, name: str, key: Sequence[str]) -> TableName:
        # In one statement, because CREATE INDEX would commit.
        columns, twin = self.quote_all(key), TableName(name, table.name.schema)
        self.execute(
            f"CREATE TEMPORARY TABLE {self.qualified(twin)} (PRIMARY KEY ({columns})) "
            f"ENGINE = InnoDB SELECT {columns} FROM {self.qualified(table.name)} LIMIT 0"
        )
        return twin

    def load(self, spec: LoadSpec) -> Load:
        return BulkLoad(self, spec)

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

    def claim(self, name: str) -> bool:
        return bool(self.execute("SELECT GET_LOCK(%s, 0)", name)[0][0])
