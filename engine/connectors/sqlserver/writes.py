"""The T-SQL that moves a set of rows into a table, in each write mode."""

from collections.abc import Sequence

import pyarrow as pa

from engine.connectors.sql.database import Database
from engine.connectors.sql.loader import Conflict, LoadSpec
from engine.connectors.sql.upsert import assigned_columns, exactly_spelt, matched_keys
from engine.connectors.sqlserver import types
from engine.connectors.sqlserver.literals import table_of
from engine.schema import ColumnType, Kind

# The types in which values arrive, where the column's own would misread their text: the old time
# types take the day before the month in some languages.
_CARRIERS = {"datetime": "datetime2(3)", "smalldatetime": "datetime2(0)", "real": "float"}
_ROWS = "\0"


class Statements:
    """Each gives the number of rows that it inserted, and with `counts_new` how many were due.

    MERGE is avoided: it fails on a key that comes twice, and would lock far more.
    """

    def __init__(
        self, database: Database, spec: LoadSpec, identity: str, *, counts_new: bool
    ) -> None:
        self._database = database
        self._spec = spec
        self._table = database.qualified(spec.table.name)
        self._types = {column.name: column.type for column in spec.columns}
        self._aliases = {name: f"c{index}" for index, name in enumerate(spec.names)}
        self._carriers = {self._aliases[name]: _carrier(t) for name, t in self._types.items()}
        self._keys = matched_keys(spec)
        self._spelt = exactly_spelt(spec)
        # Then each row ends in its number, which settles who wins a key that comes twice.
        self.numbers_rows = bool(self._keys)
        if self.numbers_rows:
            self._carriers["n"] = "int"
        new, due = self._new_rows(), "@due" if counts_new else "0"
        count = f"DECLARE @due int = (SELECT COUNT(*) FROM {new}); " if counts_new else ""
        values = self._aliases.values() if self._keys else map(self._value, self._aliases)
        insert = f"INSERT INTO {self._table} ({database.quote_all(spec.names)})"
        self._parts = (
            f"{self._update(identity)}{count}{insert} SELECT {', '.join(values)} FROM {new}; "
            f"SELECT @@ROWCOUNT, {due}"
        ).split(_ROWS)

    def from_json(self) -> str:
        """For the parameter @rows, an array of arrays."""
        places = enumerate(self._carriers.items())
        columns = ", ".join(f"{alias} {type_} '$[{index}]'" for index, (alias, type_) in places)
        return f"OPENJSON(@rows) WITH ({columns}) AS r".join(self._parts)

    def from_literals(self, fields: Sequence[pa.Array]) -> str:
        """For those values of each column."""
        table, texts = table_of(dict(zip(self._carriers, fields, strict=True)))
        columns = ", ".join(
            f"CAST({texts[alias]} AS {type_}) AS {alias}" for alias, type_ in self._carriers.items()
        )
        return f"(SELECT {columns} FROM {table}) AS r".join(self._parts)

    def _update(self, identity: str) -> str:
        spec, quote = self._spec, self._database.quote
        new = {name: f"s.{alias}" for name, alias in self._aliases.items()}
        assignments = ", ".join(
            f"{quote(name)} = {new.get(name, 'DEFAULT')}"
            for name in assigned_columns(spec, [identity])
        )
        if not assignments:
            return ""
        return (
            f"UPDATE t SET {assignments} FROM {self._table} AS t "
            f"JOIN {self._winners()} ON {self._same(spec.key)} WHERE s.place = 1; "
        )

    def _new_rows(self) -> str:
        if not self._keys:
            return _ROWS
        absent = "".join(
            f" AND NOT EXISTS (SELECT 1 FROM {self._table} AS t WHERE {self._same(key)})"
            for key in self._keys
        )
        return f"{self._winners()} WHERE s.place = 1{absent}"

    def _winners(self) -> str:
        key = self._keys[0]
        parts = [each for name in key for each in self._compared(name, self._value(name))]
        # Rows with a NULL in their key conflict with nothing, and so each stays apart.
        has_null = " OR ".join(f"{self._aliases[name]} IS NULL" for name in key)
        parts.append(f"CASE WHEN {has_null} THEN n END")
        order = "n" if self._spec.conflict is Conflict.SKIP else "n DESC"
        values = ", ".join(
            f"{self._value(name)} AS {alias}" for name, alias in self._aliases.items()
        )
        place = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(parts)} ORDER BY {order})"
        return f"(SELECT {values}, {place} AS place FROM {_ROWS}) AS s"

    def _same(self, key: Sequence[str]) -> str:
        return " AND ".join(
            f"{old} = {new}"
            for name in key
            for old, new in zip(
                self._compared(name, f"t.{self._database.quote(name)}"),
                self._compared(name, f"s.{self._aliases[name]}"),
                strict=True,
            )
        )

    def _compared(self, name: str, expression: str) -> list[str]:
        """Keys that differ in these clash in the index, and a rejection beats a lost row."""
        type_, parts = self._types[name], [expression]
        is_exact = type_.kind is Kind.BINARY or "_bin" in type_.collation.lower()
        if name in self._spelt and not is_exact:
            parts.append(f"CAST({expression} AS nvarchar(4000)) COLLATE {types.EXACT_COLLATION}")
        if (is_exact or name in self._spelt) and not type_.fixed:
            # Even a binary collation takes "a" and "a " for one key.
            parts.append(f"DATALENGTH({expression})")
        return parts

    def _value(self, name: str) -> str:
        """Never a cast to the column's own length, which would cut text without an error."""
        alias, type_ = self._aliases[name], self._types[name]
        if type_.name in (*_CARRIERS, "hierarchyid", "geography", "geometry"):
            return f"CAST({alias} AS {type_.name})"
        if not type_.collation or not any(name in key for key in self._keys):
            return alias
        collated = f"{alias} COLLATE {type_.collation}"
        # Against Unicode text, the index of a varchar key would be scanned and not searched.
        return f"CAST({collated} AS varchar(8000))" if types.has_code_page(type_) else collated


def _carrier(type_: ColumnType) -> str:
    if type_.kind in (Kind.TEXT, Kind.JSON):
        return types.unicode_name(type_.length)
    if type_.kind is Kind.BINARY:
        return "varbinary(8000)" if type_.length else "varbinary(max)"
    return _CARRIERS.get(type_.name, type_.name)
