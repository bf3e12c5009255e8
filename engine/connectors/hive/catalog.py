"""Where and how a table keeps its rows, from DESCRIBE FORMATTED as Hive or as Spark prints it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from engine.connectors.files.dialect import unescape
from engine.connectors.files.parameters import HIVE_DELIMITER, HIVE_NULL, Parameter
from engine.connectors.hdfs.hiveserver import Row, literal, quote
from engine.connectors.hdfs.hivetypes import column_type
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column, ColumnType, Kind, TableName

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_FORMATS = {
    ("LazySimpleSerDe", "TextInputFormat"): "text",
    ("OrcSerde", "OrcInputFormat"): "orc",
    ("ParquetHiveSerDe", "MapredParquetInputFormat"): "parquet",
}


@dataclass(frozen=True)
class Address:
    """A table's name may go on to name a partition, as in orders/dt=2024-01-31."""

    database: str
    table: str
    partition: Mapping[str, str]

    @classmethod
    def of(cls, name: TableName, default_database: str) -> Address:
        table, *parts = name.name.rstrip("/").split("/")
        if not table or not all(re.fullmatch(r"\w+=.+", part, re.DOTALL) for part in parts):
            raise SyncError(
                _("Name a table, or a partition like orders/dt=2024-01-31, not {name}.", name=name)
            )
        return cls(name.schema or default_database, table, partition_of("/".join(parts)))

    def __str__(self) -> str:
        return f"{self.database}.{self.table}"

    @property
    def quoted(self) -> str:
        return quote(self.database, self.table)


def partition_of(path: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in path.split("/") if part)
    return {key.lower(): unquote(value) for key, _, value in pairs}


def partition_path(partition: Mapping[str, str]) -> str:
    """The folder that Hive itself would choose."""
    unsafe = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")
    return "/".join(
        f"{key}={unsafe.sub(lambda m: f'%{ord(m[0]):02X}', value)}"
        for key, value in partition.items()
    )


def partition_clause(partition: Mapping[str, str]) -> str:
    pairs = ", ".join(f"{quote(key)} = {literal(value)}" for key, value in partition.items())
    return f"PARTITION ({pairs})"


@dataclass(frozen=True)
class Storage:
    """Of a table, or of one of its partitions."""

    name: str
    columns: tuple[Column, ...]
    keys: tuple[Column, ...]
    # Such as "location" and "serde library".
    facts: Mapping[str, str]
    properties: Mapping[str, str]

    @classmethod
    def parse(cls, name: str, rows: Sequence[Row]) -> Storage:
        sections: dict[str, list[tuple[str, str, str]]] = {}
        section = sections.setdefault("", [])
        for row in rows:
            first, second, third = (cell or "" for cell in row[:3])
            if first.startswith("# ") and first.strip() != "# col_name":
                section = sections.setdefault(first.strip(), [])
            elif (first.strip() or second.strip()) and not first.startswith("# "):
                section.append((first.strip(), second, third))
        stored, keys = (
            tuple(_column(title, type_) for title, type_, _ in sections.pop(heading, []))
            for heading in ("", "# Partition Information")
        )
        facts: dict[str, str] = {}
        properties: dict[str, str] = {}
        for label, value, more in (row for rows in sections.values() for row in rows):
            if not label:
                # Hive pads with spaces, so a delimiter that is a space looks like none.
                blank = " " if value.strip() == "field.delim" else ""
                properties[value.strip()] = unescape(more.strip(" ")) or blank
            elif label.endswith("Properties"):
                pairs = re.split(r", (?=[\w.-]+=)", value[1:-1])
                properties |= {key: text for key, _, text in (p.partition("=") for p in pairs)}
            else:
                # For a partition, Spark gives its facts and then the table's.
                facts.setdefault(label.rstrip(":").lower(), value.strip())
        stored = tuple(column for column in stored if column not in keys)
        return cls(name, stored, keys, facts, properties)

    @property
    def location(self) -> str:
        return self.facts.get("location", "")

    @property
    def is_view(self) -> bool:
        return "VIEW" in self.facts.get("table type", self.facts.get("type", ""))

    @property
    def is_bucketed(self) -> bool:
        return int(self.facts.get("num buckets", "0")) > 0

    @property
    def has_header(self) -> bool:
        return self.properties.get("skip.header.line.count") == "1"

    @property
    def file_type(self) -> str:
        """Raises if the table's rows are not simply those of its files."""
        serde, reader = (
            self.facts.get(key, "").rpartition(".")[2] for key in ("serde library", "inputformat")
        )
        skipped = [
            self.properties.get(f"skip.{end}.line.count", "0") for end in ("header", "footer")
        ]
        if self.is_view:
            problem = _("{name} is a view, so its files do not give its rows.", name=self.name)
        elif self.properties.get("transactional", "").lower() == "true":
            problem = _(
                "{name} is transactional, so its files do not give its rows.", name=self.name
            )
        elif (serde, reader) not in _FORMATS:
            classes = ", ".join(filter(None, (serde, reader))) or "StorageHandler"
            problem = _(
                "{name} is stored by {classes}, so its files do not give its rows.",
                name=self.name,
                classes=classes,
            )
        elif skipped[0] not in ("0", "1") or skipped[1] != "0":
            problem = _(
                "{name} skips lines of its files, so they do not give its rows.", name=self.name
            )
        else:
            return _FORMATS[serde, reader]
        raise SyncError(
            _(
                "{problem} Go by way of an external text, ORC or Parquet table, and an SQL step.",
                problem=problem,
            )
        )

    def file_options(self, config_key: str) -> Parameter:
        """Its format, as the hdfs plugins take it."""
        properties = self.properties
        options: Parameter = {"fileType": self.file_type, "fieldDelimiter": HIVE_DELIMITER}
        if self.file_type != "text":
            return options
        escape = _byte(properties.get("escape.delim", ""))
        if escape not in ("", "\\"):
            raise SyncError(
                _(
                    "{name} escapes with {escape}; only a backslash is known here.",
                    name=self.name,
                    escape=repr(escape),
                )
            )
        delimiter = properties.get("field.delim", properties.get("serialization.format", ""))
        if not (delimiter := _byte(delimiter) or HIVE_DELIMITER).isascii():
            raise SyncError(
                _(
                    "{name} has the delimiter {delimiter}; only ASCII is known here.",
                    name=self.name,
                    delimiter=repr(delimiter),
                )
            )
        config: Parameter = {"useTextQualifier": False} | ({"escapeMode": 2} if escape else {})
        return options | {
            "fieldDelimiter": delimiter,
            "nullFormat": properties.get("serialization.null.format", HIVE_NULL),
            "encoding": properties.get("serialization.encoding", "UTF-8"),
            config_key: config,
        }


def _column(name: str, type_name: str) -> Column:
    return Column(name, column_type(type_name) or ColumnType(Kind.OTHER, type_name.strip()))


def _byte(text: str) -> str:
    """Hive takes a number for the code of a byte, and otherwise the first character."""
    is_code = re.fullmatch(r"[+-]?[0-9]+", text) and -128 <= int(text) < 128
    return chr(int(text) % 256) if is_code else text[:1]
