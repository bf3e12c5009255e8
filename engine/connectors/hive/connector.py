"""Hive as a datasource."""

import re
from collections.abc import Generator, Mapping, Sequence
from urllib.parse import unquote, urlsplit

from engine.catalog import cached
from engine.connectors.abilities import Scripts
from engine.connectors.base import Place, Plugin
from engine.connectors.files.base import FileConnector
from engine.connectors.files.parameters import Parameter
from engine.connectors.files.publication import is_published
from engine.connectors.files.wildcards import HADOOP
from engine.connectors.hdfs.connector import (
    CLUSTER_FIELDS,
    HdfsPlugins,
    cluster_options,
    name_node_url,
)
from engine.connectors.hdfs.hiveserver import Session, literal, quote
from engine.connectors.hdfs.hivetypes import column_type, type_name
from engine.connectors.hdfs.store import HdfsStore
from engine.connectors.hive import catalog
from engine.connectors.hive.catalog import Address
from engine.connectors.hive.metastore import Metastore
from engine.connectors.hive.plugins import Partition, TableFiles, place
from engine.connectors.hive.settings import SERVER_FIELDS, TABLE_FIELDS
from engine.connectors.hosts import require_port
from engine.datax.javatime import job_zone
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, ReadPlan, WritePlan
from engine.schema import Column, ColumnType, Kind, Table, TableName
from engine.transfer import quiet_context

_STORED_AS = {
    # With these escapes a value may hold the delimiter and line breaks.
    "text": "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'\n"
    "WITH SERDEPROPERTIES ('escape.delim' = '\\\\', 'serialization.escape.crlf' = 'true')\n"
    "STORED AS TEXTFILE",
    "orc": "STORED AS ORC",
    "parquet": "STORED AS PARQUET",
}
# Hive does not answer while it compiles a statement.
_COMPILING_SECONDS = 1800


class _CaselessTable(Table):
    """Hive keeps names in lower case, however they were given."""

    def column(self, name: str) -> Column | None:
        return next((each for each in self.columns if each.name.lower() == name.lower()), None)


class Hive(HdfsPlugins, FileConnector, Scripts):
    kind = "hive"
    label = "Hive"
    fields = (*SERVER_FIELDS, *TABLE_FIELDS, *CLUSTER_FIELDS)
    url_example = "jdbc:hive2://hive.example.com:10000/default"
    has_catalog = True

    def __init__(self, settings: Mapping[str, str]) -> None:
        super().__init__(settings)
        self._session = Session(Options(self._server, ""))
        self._metastore = Metastore(self._session)

    def close(self) -> None:
        super().close()
        self._session.close()
        self._metastore.forget()

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        if not re.match("(?:jdbc:)?hive2?://", url, re.IGNORECASE):
            return None
        found = re.fullmatch(r".*?://([\w.-]+)(?::(\d+))?(?:/([^;?#]*))?((?:;[^?#]*)?).*", url)
        if not found or re.search("transportMode=http|serviceDiscoveryMode", url, re.IGNORECASE):
            raise SyncError(
                _(
                    "Name one HiveServer2 and its binary port, like {url_example}.",
                    url_example=cls.url_example,
                )
            )
        more = {key.lower(): text for key, text in re.findall(r";(\w+)=([^;]*)", found[4])}
        settings = {
            **dict(zip(("host", "port", "database"), found.groups(), strict=False)),
            "username": more.get("user"),
            "password": more.get("password"),
            "tls": "true" if more.get("ssl", "").lower() == "true" else "",
            "authentication": "GSSAPI" if "principal" in more else more.get("auth", "").upper(),
        }
        return {name: unquote(text) for name, text in settings.items() if text}

    def validate(self) -> None:
        super().validate()
        settings = self.settings
        require_port(settings["port"])
        cluster_options(settings["name_node"] and name_node_url(settings["name_node"]), settings)
        try:
            job_zone(Options({"timeZone": settings["time_zone"]}, ""))
        except SyncError:
            message = _("Time zone must be one such as Asia/Shanghai or UTC.")
            raise SyncError(message, setting="time_zone") from None

    @property
    def address(self) -> str:
        return "{host}:{port}/{database}".format_map(self.settings)

    def test(self) -> str:
        self.validate()
        if self.settings["database"].lower() not in self._metastore.databases():
            raise SyncError(
                _("Hive has no database {database}.", database=self.settings["database"]),
                setting="database",
            )
        return self._session.product()

    def schemas(self) -> list[str]:
        default = self.settings["database"]
        return [default, *(name for name in self._metastore.databases() if name != default.lower())]

    @cached
    def tables(self, schema: str = "") -> list[str]:
        rows = self._session.rows(f"SHOW TABLES IN {quote(schema or self.settings['database'])}")
        # Spark gives the database first.
        return sorted(row[len(row) > 1] for row in rows)

    @cached
    def describe(self, table: TableName) -> Table:
        storage = self._metastore.storage(self._address(table))
        return _CaselessTable(table, (*storage.columns, *storage.keys), is_view=storage.is_view)

    def describe_target(self, table: TableName) -> Table:
        storage = self._metastore.storage(address := self._address(table))
        TableFiles(storage, self.settings).require_writable()
        self._metastore.whole_partition(address, storage)
        return _CaselessTable(table, storage.columns)

    def partition_keys(self, table: TableName) -> tuple[str, ...]:
        return tuple(key.name for key in self._metastore.storage(self._address(table)).keys)

    def server_id(self) -> str:
        return "{host}:{port}".format_map(self.settings)

    def places(self, table: TableName) -> list[Place]:
        address = self._address(table)
        partition = (f"{key.lower()}={value}" for key, value in address.partition.items())
        return [(address.database.lower(), address.table.lower(), *partition)]

    @cached
    def read_columns(self, plan: ReadPlan) -> tuple[Column, ...]:
        # Without partitions, no file is touched.
        files = TableFiles(self._metastore.storage(self._source(plan)), self.settings)
        options = Options(files.reader(plan, []), "reader")
        return tuple(self.reader(options, quiet_context()).open()[0])

    def takes_comment(self, text: str, *, of_table: bool) -> bool:
        """As many characters as a metastore's own tables have room for."""
        return "\0" not in text and len(text) <= (4000 if of_table else 256)

    def find_type(self, text: str) -> ColumnType | None:
        type_ = column_type(text)
        return type_ if type_ and type_.kind is not Kind.OTHER else None

    def column_types(self, table: Table) -> list[str]:
        return [type_name(column.type) for column in table.columns]

    def table_definition(self, table: Table) -> str:
        address = self._address(table.name)
        columns = ",\n".join(f"  {_definition(column)}" for column in table.columns)
        lines = [f"CREATE EXTERNAL TABLE {address.quoted} (\n{columns}\n)"]
        lines += [f"COMMENT {literal(table.comment)}"] if table.comment else []
        if address.partition:
            keys = ", ".join(f"{quote(key)} string" for key in address.partition)
            lines.append(f"PARTITIONED BY ({keys})")
        location = literal(self._new_location(address))
        return "\n".join([*lines, _STORED_AS[self.settings["format"]], f"LOCATION {location}"])

    def create_table(self, table: Table) -> None:
        location = self._new_location(self._address(table.name))
        # An external table that was dropped leaves its files, which would become rows of this one.
        if any(HADOOP.matching(*self._folder_at(location))):
            raise SyncError(
                _(
                    "{location} already holds files, which would be rows of the new table {name}. "
                    "Remove them, or create the table yourself.",
                    location=location,
                    name=table.name,
                )
            )
        self._session.run(self.table_definition(table))

    def add_columns(self, table: TableName, columns: Sequence[Column]) -> None:
        address, definitions = self._address(table), ", ".join(map(_definition, columns))
        statement = f"ALTER TABLE {address.quoted} ADD COLUMNS ({definitions})"
        # Else Hive shows NULL for them in the partitions that there are. Spark has no such word.
        if self._metastore.storage(address).keys and "Spark" not in self._session.product():
            statement += " CASCADE"
        self._session.run(statement)
        self._metastore.forget()

    def usual_name(self, name: str) -> str:
        return name.lower()

    def run_script(self, statements: Sequence[str], *, direct: bool) -> Generator[int]:  # noqa: ARG002
        """Hive has no transactions, and does not tell how many rows a statement wrote."""
        self._session.close()
        self._session = Session(Options(self._server, ""), _COMPILING_SECONDS)
        self._metastore = Metastore(self._session)
        self._session.run(f"USE {quote(self.settings['database'])}")
        for statement in statements:
            self._session.run(statement)
            yield 0

    def cancel(self) -> None:
        self._session.cancel()

    def was_published(self, table: TableName, receipt: str) -> bool:
        storage = self._metastore.storage(address := self._address(table))
        location = self._metastore.target(address, storage)[0]
        return is_published(*self._folder_at(location), receipt)

    def reader_json(self, plan: ReadPlan) -> Plugin:
        storage = self._metastore.storage(address := self._source(plan))
        partitions = [Partition(storage.location, {})]
        if storage.keys or address.partition:
            found = self._metastore.partitions(address, storage)
            if address.partition and not found:
                raise SyncError(
                    _(
                        "{address} has no partition {partition}.",
                        address=address,
                        partition=catalog.partition_path(address.partition),
                    )
                )
            partitions = [
                Partition(self._metastore.location(address, storage, each), each) for each in found
            ]
        return self._plugin("reader", TableFiles(storage, self.settings).reader(plan, partitions))

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        if plan.mode is Mode.UPSERT:
            raise SyncError(
                _("Hive's tables have no keys, so they take append or replace, not upsert.")
            )
        storage = self._metastore.storage(address := self._address(plan.table))
        files = TableFiles(storage, self.settings)
        files.require_writable()
        location, statement = self._metastore.target(address, storage)
        parameter = files.writer(plan, location, portable=portable)
        if statement:
            parameter["hiveTable"] |= {"server": self._server, "registerSql": statement}
        return self._plugin("writer", parameter)

    @property
    def _server(self) -> Parameter:
        names = ("host", "port", "username", "password", "authentication", "tls")
        return {name: self.settings[name] for name in names if self.settings[name]}

    def _new_location(self, address: Address) -> str:
        folder, database = self.settings["location"].rstrip("/"), address.database.lower()
        if not folder:
            folder = self._metastore.database_folder(database).rstrip("/")
        elif database != self.settings["database"].lower():
            # Tables of one name in two databases must not share their files.
            folder += f"/{database}.db"
        if "://" not in folder:
            home = urlsplit(self._metastore.database_folder(database))
            folder = f"{home.scheme}://{home.netloc}/{folder.lstrip('/')}"
        return f"{folder}/{address.table.lower()}"

    def _folder_at(self, location: str) -> tuple[HdfsStore, str]:
        url, folder = place(location, self.settings)
        return HdfsStore(Options(cluster_options(url, self.settings), "")), folder

    def _address(self, table: TableName) -> Address:
        return Address.of(table, self.settings["database"])

    def _source(self, plan: ReadPlan) -> Address:
        if plan.query or plan.where or not plan.table:
            raise SyncError(
                _(
                    "Hive is read from its files, so it takes no query or filter. Name a "
                    "partition, like orders/dt=2024-01-31, or fill a table in an SQL step first."
                )
            )
        return self._address(plan.table)


def _definition(column: Column) -> str:
    comment = column.comment and f" COMMENT {literal(column.comment)}"
    return f"{quote(column.name)} {type_name(column.type)}{comment}"
