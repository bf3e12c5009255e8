"""A table's files as the hdfs plugins read and write them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine.connectors.files.base import datax_type
from engine.connectors.files.parameters import Parameter
from engine.connectors.hdfs.connector import cluster_options, name_node_url
from engine.connectors.hdfs.store import URL
from engine.connectors.hive.catalog import NULL_PARTITION, Storage
from engine.datax.jdbc import switches
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, Origin, ReadPlan, Selected, WritePlan
from engine.schema import Column, Kind

_UTC = ("UTC", "GMT", "Etc/UTC", "Etc/GMT")


class Partition(NamedTuple):
    location: str
    values: Mapping[str, str]


@dataclass(frozen=True)
class TableFiles:
    table: Storage
    settings: Mapping[str, str]

    def reader(self, plan: ReadPlan, partitions: Sequence[Partition]) -> Parameter:
        table = self.table
        layout = table.file_options("csvReaderConfig")
        places = [
            place(each.location, self.settings)
            for each in partitions or [Partition(table.location, {})]
        ]
        if len({url for url, _ in places}) > 1:
            raise SyncError(
                _("The partitions of {name} lie on several file systems.", name=table.name)
            )
        every = [Selected(column.name) for column in (*table.columns, *table.keys)]
        listed = [
            {"path": path, "value": [_value(each, key.name) for key in table.keys]}
            for each, (_, path) in zip(partitions, places, strict=False)
        ]
        parameter = cluster_options(places[0][0], self.settings) | {
            "path": [path for _, path in places],
            **layout,
            "column": [self._entry(each, partitions) for each in plan.columns or every],
            "hiveTable": {
                "column": _typed(table.columns),
                "partitionColumn": _typed(table.keys),
                "partition": listed,
                "timeZone": self.settings["time_zone"],
            },
        }
        return parameter | ({"skipHeader": True, "skipLines": 0} if table.has_header else {})

    def writer(self, plan: WritePlan, location: str, *, portable: bool) -> Parameter:
        table = self.table
        order = [column.name for column in table.columns]
        written = [self._column(name, table.columns).name for name in plan.columns]
        if portable and written != order:
            raise SyncError(
                _("On its own, DataX needs every column of {name}, in order.", name=table.name)
            )
        url, path = place(location, self.settings)
        parameter: Parameter = {
            **cluster_options(url, self.settings),
            "path": path,
            # Hive would take a file whose name starts with an underscore for hidden.
            "fileName": re.sub(r"\W", "_", table.name.rpartition(".")[2]).lstrip("_") or "rows",
            **table.file_options("csvWriterConfig"),
            "column": _typed(table.columns, for_datax=portable and table.file_type == "text"),
            "writeMode": "truncate" if plan.mode is Mode.REPLACE else "append",
            "hiveTable": {"written": written},
        }
        if table.file_type == "text":
            escapes_lines = table.properties.get("serialization.escape.crlf", "").lower() == "true"
            parameter["csvWriterConfig"]["escapeLineBreaks"] = escapes_lines
            parameter |= {"header": order} if table.has_header else {}
        parameter |= switches(replace(plan, direct_writes=False))
        return parameter | ({"receipt": plan.receipt} if plan.receipt else {})

    def require_writable(self) -> None:
        table = self.table
        if table.is_bucketed:
            raise SyncError(
                _("{name} is bucketed, so only Hive itself can write it.", name=table.name)
            )
        has_stamps = any(column.type.kind is Kind.DATETIME for column in table.columns)
        if table.file_type == "parquet" and has_stamps and self.settings["time_zone"] not in _UTC:
            raise SyncError(
                _(
                    "Some readers would shift the timestamps of {name}, a Parquet table. Use ORC "
                    "or text, or give the datasource the time zone UTC if its server runs in it.",
                    name=table.name,
                )
            )

    def _column(self, name: str, columns: Sequence[Column]) -> Column:
        for column in columns:
            if column.name.lower() == name.lower():
                return column
        raise SyncError(_("{table} has no column {name}.", table=self.table.name, name=name))

    def _entry(self, selected: Selected, partitions: Sequence[Partition]) -> Parameter:
        """By its name for the built-in engine, and by its place or value for DataX."""
        table = self.table
        if selected.origin is Origin.EXPRESSION:
            raise SyncError(
                _(
                    "Hive is read from its files, so {value} cannot be computed.",
                    value=selected.value,
                )
            )
        if selected.origin is Origin.CONSTANT:
            return {"type": "string", "value": selected.value}
        column = self._column(selected.value, (*table.columns, *table.keys))
        entry: Parameter = {"name": column.name, "type": "string"}
        if column in table.columns:
            # As text, a time keeps its fraction of a second.
            is_text = table.file_type == "text" and column.type.is_dated
            kind = Kind.TEXT if is_text else column.type.kind
            return entry | {"index": table.columns.index(column), "type": datax_type(kind)}
        values = {_value(each, column.name) for each in partitions}
        return entry | ({"value": values.pop()} if len(values) == 1 else {})


def place(location: str, settings: Mapping[str, str]) -> tuple[str, str]:
    """The name node by which Syncdeck reaches a location of Hive's, and the path there."""
    if not (found := re.fullmatch(f"({URL})(/.*)", location)):
        raise SyncError(_("The table lies at {location}, which is not on HDFS.", location=location))
    return name_node_url(settings["name_node"] or found[1]), found[2]


def _value(partition: Partition, key: str) -> str | None:
    value = partition.values[key.lower()]
    return None if value == NULL_PARTITION else value


def _typed(columns: Sequence[Column], *, for_datax: bool = False) -> list[Parameter]:
    """DataX knows no decimals and no lengths, and in text a string does as well."""
    return [
        {"name": c.name, "type": "string" if for_datax and "(" in str(c.type) else str(c.type)}
        for c in columns
    ]
