"""Widening a MySQL column, and its character set. MODIFY forgets whatever it does not repeat."""

import re
from collections.abc import Iterator

from engine.catalog import cached
from engine.connectors.mysql.catalog import definition
from engine.connectors.mysql.row_sizes import index_prefixes
from engine.connectors.mysql.session import Session
from engine.connectors.mysql.types import SYSTEM
from engine.schema import Column, ColumnType, Kind, Table, TableName, Trait

_ALL_OF_UNICODE = ("utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "binary")
_BASIC_PLANE = ("utf8", "utf8mb3", "ucs2")
# Their limits are in bytes, and a character may come to take more of those.
_NEXT_LARGER = {"tinytext": "text", "text": "mediumtext", "mediumtext": "longtext"}
_CHARSET = re.compile(r"^(?: CHARACTER SET \w+)?(?: COLLATE \w+)?")
_TEXT, _CLOCK = r"('(?:[^'\\]|\\.|'')*')", r"current_timestamp(?:\(\d?\))?"
_TEXT_OR_CLOCK = re.compile(f"{_TEXT}|{_CLOCK}", re.I)
_TEXT_OR_STAMP = re.compile(f"{_TEXT}| ON UPDATE {_CLOCK}", re.I)
_INDEX_PARTS = r"\((?:`[^`]*`|\(\d+\)|[^`()])+\)"
_NOT_NULL = re.compile(rf"({_CHARSET.pattern}) NOT NULL")


class Alterations(Session):
    type_spellings = {r"(int|year)\(\d+\)": r"\1"}

    def narrower_charset(self, source: ColumnType, target: ColumnType) -> str:
        charset = target.collation.partition("_")[0]
        if target.kind is not Kind.TEXT or target.choices or charset in ("", *_ALL_OF_UNICODE):
            return ""
        given = source.collation.partition("_")[0] if source.system == SYSTEM else ""
        is_basic = given not in ("", *_ALL_OF_UNICODE)
        fits = (
            source.kind not in (Kind.TEXT, Kind.JSON, Kind.ANY)
            or given in (charset, "ascii")
            or (is_basic and charset in _BASIC_PLANE)
            or (bool(source.choices) and "".join(source.choices).isascii())
        )
        return "" if fits else charset

    def widening_statement(
        self, table: Table, column: Column, wider: ColumnType | None, *, to_unicode: bool
    ) -> str:
        old, rest = column.type.name, self._properties(table.name, column)
        new = self._wider_name(wider) if wider else _NEXT_LARGER.get(old, old)
        table = self.describe_in_detail(table.name)
        # With a prefix, a key would take two values that begin alike for one.
        is_unkeyable = table.is_keyed(column) and new.endswith(("text", "blob"))
        if rest is None or "zerofill" in old or is_unkeyable:
            return ""
        if to_unicode:
            collation = self._unicode_collation(column.type.collation)
            rest = _CHARSET.sub(f" CHARACTER SET utf8mb4 COLLATE {collation}", rest, count=1)
        if wider and wider.has_seconds:
            # The server wants the same digits in the column's default as in its type.
            clock = f"CURRENT_TIMESTAMP({wider.scale})"
            rest = _TEXT_OR_CLOCK.sub(lambda found: found[1] or clock, rest)
        indexes = self._shortened_indexes(table, column, new)
        return ", ".join([self._modification(table, column, new + rest), *indexes])

    def _shortened_indexes(self, table: Table, column: Column, new: str) -> Iterator[str]:
        """Clauses that rebuild each plain index which cannot hold all of the wider column."""
        declared = {each.name: each.type.name for each in table.columns} | {column.name: new}
        for index in (each for each in table.indexes if column.name in each.columns):
            if index_prefixes(index, declared) != dict(index.prefixes):
                name, parts = self.quote(index.name), self.index_list(index, declared)
                # Such as its comment, and whether it is invisible.
                line = rf"\n  KEY {re.escape(name)} {_INDEX_PARTS}(.*?),?\n"
                options = "".join(re.findall(line, self._table_definition(table.name)))
                yield f"DROP INDEX {name}, ADD INDEX {name} ({parts}){options}"

    def nullable_statement(self, table: Table, column: Column) -> str:
        rest, count = _NOT_NULL.subn(r"\1 NULL", self._properties(table.name, column) or "")
        return self._modification(table, column, self._declared(column) + rest) if count else ""

    def null_default_statement(self, table: Table, column: Column) -> str:
        rest = self._properties(table.name, column) or ""
        if " DEFAULT " not in rest.replace(" DEFAULT NULL", ""):
            return ""
        unstamped = _TEXT_OR_STAMP.sub(lambda found: found[1] or "", rest)
        if unstamped != rest:
            # Else each update of a row would overwrite its old value.
            unstamped = _TEXT_OR_CLOCK.sub(lambda found: found[1] or "NULL", unstamped)
            return self._modification(table, column, self._declared(column) + unstamped)
        return self.alter_statement(table.name, f"ALTER {self.quote(column.name)} SET DEFAULT NULL")

    def rename_statement(self, table: TableName, name: str, column: str = "") -> str:
        # A name without a schema would move the table to the connection's database.
        change = f"TO {self.qualified(TableName(name, table.schema))}"
        if column:
            change = f"COLUMN {self.quote(column)} TO {self.quote(name)}"
        return self.alter_statement(table, f"RENAME {change}")

    def _declared(self, column: Column) -> str:
        """MariaDB's JSON is LONGTEXT with a check, which is among its properties."""
        return "longtext" if self.is_mariadb and column.type.kind is Kind.JSON else column.type.name

    def _wider_name(self, wider: ColumnType) -> str:
        if not wider.choices:
            return self.type_name(wider)
        base = "set" if Trait.MANY_CHOICES in wider.traits else "enum"
        return f"{base}({','.join(map(self.literal, wider.choices))})"

    def _modification(self, table: Table, column: Column, declaration: str) -> str:
        return self.alter_statement(table.name, f"MODIFY {self.quote(column.name)} {declaration}")

    def _properties(self, table: TableName, column: Column) -> str | None:
        """All that follows its type; None if the server's own text would not say the same again."""
        start = re.escape(f"\n  {self.quote(column.name)} {self._declared(column)}")
        found = re.search(rf"{start}((?: [^\n]*?)?),?\n", self._table_definition(table))
        mode = self._sql_mode()
        if not found or "NO_FIELD_OPTIONS" in mode:
            return None
        # A default's characters beyond utf8mb3 are shown as question marks.
        is_altered = re.search(r"DEFAULT '(?:[^']|'')*\?", found[1]) or (
            "\\" in found[1] and "NO_BACKSLASH_ESCAPES" in mode
        )
        return None if is_altered else found[1]

    @cached
    def _table_definition(self, table: TableName) -> str:
        return definition(self, table)

    @cached
    def _sql_mode(self) -> str:
        return str(self.execute("SELECT @@sql_mode")[0][0])

    @cached
    def _unicode_collation(self, old: str) -> str:
        """The one that compares most nearly as the old one does."""
        namesake = "utf8mb4_" + old.partition("_")[2]
        if self.execute("SHOW COLLATION WHERE Collation = %s", namesake):
            return namesake
        return "utf8mb4_general_ci" if old.endswith("_ci") else "utf8mb4_bin"
