"""What HiveServer2 is asked about databases, tables and partitions."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.connectors.hdfs.hiveserver import Session, literal, quote
from engine.connectors.hive import catalog
from engine.connectors.hive.catalog import Address, Storage
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import TEXT, Kind


class Metastore:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._described: dict[str, Storage] = {}

    def forget(self) -> None:
        self._described.clear()

    def databases(self) -> list[str]:
        return sorted(row[0] for row in self._session.rows("SHOW DATABASES"))

    def database_folder(self, database: str) -> str:
        rows = self._session.rows(f"DESCRIBE DATABASE {quote(database)}")
        # Hive gives the facts side by side, and Spark one below the other.
        cells = (str(cell) for row in rows for cell in row)
        if folder := next((cell for cell in cells if re.match(r"(?:hdfs|viewfs)://", cell)), ""):
            return folder
        message = _(
            "The database {database} is not on HDFS; name a folder for new tables, like "
            "hdfs://namenode:8020/data.",
            database=database,
        )
        raise SyncError(message, setting="location")

    def storage(self, address: Address, clause: str = "") -> Storage:
        statement = f"DESCRIBE FORMATTED {address.quoted} {clause}".strip()
        if statement not in self._described:
            self._described[statement] = Storage.parse(str(address), self._session.rows(statement))
        return self._described[statement]

    def partitions(self, address: Address, storage: Storage) -> list[dict[str, str]]:
        wanted = _canonical(address, storage)
        rows = self._session.rows(f"SHOW PARTITIONS {address.quoted}")
        found = (catalog.partition_of(row[0]) for row in rows)
        return [each for each in found if wanted.items() <= each.items()]

    def location(self, address: Address, table: Storage, partition: Mapping[str, str]) -> str:
        own = self.storage(address, catalog.partition_clause(partition))
        # A partition has the properties of its format, but not those of the table.
        own = replace(own, properties={**table.properties, **own.properties})
        if own.file_options("") != table.file_options(""):
            path = catalog.partition_path(partition)
            raise SyncError(
                _(
                    "The partition {path} has another format than its table, {address}.",
                    path=path,
                    address=address,
                )
            )
        return own.location

    def target(self, address: Address, storage: Storage) -> tuple[str, str]:
        """Where the rows go, and the statement that makes that a partition if it is none yet."""
        if not (partition := self.whole_partition(address, storage)):
            return storage.location, ""
        if self.partitions(address, storage):
            return self.location(address, storage, partition), ""
        location = f"{storage.location}/{catalog.partition_path(partition)}"
        added = f"{catalog.partition_clause(partition)} LOCATION {literal(location)}"
        return location, f"ALTER TABLE {address.quoted} ADD IF NOT EXISTS {added}"

    def whole_partition(self, address: Address, storage: Storage) -> dict[str, str]:
        partition = _canonical(address, storage)
        if len(partition) < len(storage.keys):
            example = "/".join(f"{key.name}=${{{key.name}}}" for key in storage.keys)
            raise SyncError(
                _(
                    "{address} is partitioned, so name the partition too: {table}/{example}.",
                    address=address,
                    table=address.table,
                    example=example,
                )
            )
        return partition


def _canonical(address: Address, storage: Storage) -> dict[str, str]:
    """The address's partition, in the table's order and as Hive spells each value."""
    keys = {key.name.lower(): key.type for key in storage.keys}
    if unknown := address.partition.keys() - keys.keys():
        raise SyncError(
            _("{address} is not partitioned by {unknown}.", address=address, unknown=min(unknown))
        )
    partition = {}
    for name in (name for name in keys if name in address.partition):
        values, reasons = fit(pa.array([address.partition[name]]), TEXT, keys[name], Policy())
        if reasons or values.null_count:
            raise SyncError(
                _(
                    "{value} is no value for {name}, a {type}.",
                    value=repr(address.partition[name]),
                    name=name,
                    type=keys[name],
                )
            )
        kind, text = keys[name].kind, values[0].as_py()
        if kind is Kind.BOOLEAN:
            text = "true" if text == "1" else "false"
        partition[name] = str(int(text)) if kind is Kind.INTEGER else text
    return partition
