"""The DDL of a new table in MySQL and MariaDB."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from itertools import groupby
from operator import itemgetter

from engine.connectors.mysql import row_sizes, types
from engine.connectors.mysql.session import Session
from engine.connectors.sql.database import RowError
from engine.errors import SyncError
from engine.schema import Column, ColumnType, Formula, Index, Kind, Table

_COMMENT_CHARACTERS = {True: 2048, False: 1024}
_FIRST_WITH_EXPRESSIONS = (8, 0, 13)
_LARGE = re.compile(r"\w*(?:text|blob)\b|json")
_PLAIN_TEXT = re.compile(r"'[ -&(-\[\]-~]*'")
_INDEX_NAMES = """
SELECT index_name FROM information_schema.statistics WHERE table_schema = %s AND table_name = %s
UNION SELECT 'PRIMARY'
"""
_UNIQUE_PARTS = """
SELECT index_name, column_name, sub_part FROM information_schema.statistics
WHERE table_schema = %s AND table_name = %s AND non_unique = 0 AND index_name <> 'PRIMARY'
ORDER BY index_name, seq_in_index
"""
_NOW = "CURRENT_TIMESTAMP{}"


class Definitions(Session):
    # With a place for the column's digits after the second.
    formulas = {
        (Formula.LOCAL_TIME, Kind.DATETIME): _NOW,
        (Formula.LOCAL_TIME, Kind.INSTANT): _NOW,
        (Formula.UTC_TIME, Kind.DATETIME): "(UTC_TIMESTAMP{})",
        (Formula.LOCAL_DATE, Kind.DATE): "(CURRENT_DATE)",
        (Formula.UTC_DATE, Kind.DATE): "(UTC_DATE)",
        (Formula.NEW_UUID, Kind.UUID): "(UUID())",
        (Formula.NEW_UUID, Kind.TEXT): "(UUID())",
    }
    index_names_query, names_indexes_by_table = _INDEX_NAMES, True
    drop_foreign_key = "DROP FOREIGN KEY"
    type_name = staticmethod(types.type_name)

    def find_type(self, text: str) -> ColumnType | None:
        return types.find_type(text, mariadb=self.is_mariadb)

    def column_types(self, table: Table) -> list[str]:
        # Those without padding also keep "a" and "a " apart.
        known = self.execute(
            "SHOW COLLATION WHERE Collation IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')"
        )
        return row_sizes.column_types(table, min(known)[0] if known else "utf8mb4_bin")

    def null_clause(self, column: Column) -> str:
        # Older servers make a TIMESTAMP that is not declared NULL update itself.
        return " NULL" if column.type.kind is Kind.INSTANT else super().null_clause(column)

    def create_table(self, table: Table) -> None:
        try:
            super().create_table(table)
        except RowError as too_wide:
            # Some rows of over 196 texts fit no page, whatever their types. Those are rejected.
            try:
                self.execute("SET innodb_strict_mode = OFF")
            except SyncError as error:
                raise SyncError(f"{too_wide} {error}", transient=error.transient) from None
            super().create_table(table)
            self.execute("SET innodb_strict_mode = DEFAULT")

    def creation_statements(self, table: Table) -> list[str]:
        options = f"ENGINE = InnoDB CHARSET = utf8mb4{self._comment(table.comment)}"
        return [f"{self.create_statement(table)} {options}"]

    def column_definition(self, table: Table, column: Column, declared: str) -> str:
        return super().column_definition(table, column, declared) + self._comment(column.comment)

    def takes_comment(self, text: str, *, of_table: bool) -> bool:
        # The catalog's own character set ends at U+FFFF.
        is_short = len(text) <= _COMMENT_CHARACTERS[of_table]
        return is_short and all("\0" < each <= "\uffff" for each in text)

    def _comment(self, text: str) -> str:
        # It takes no hex. The driver knows whether backslashes escape in this session.
        return text and f" COMMENT {self.connection.escape(text)}"

    def can_count(self, table: Table, column: Column, declared: str) -> bool:
        leads_key = any(key[0] == column.name for key in table.keys)
        return leads_key and super().can_count(table, column, declared)

    def counter_clause(self, declared: str) -> str:
        return " AUTO_INCREMENT" if re.match(r"\w*int\b", declared) else ""

    def default_sql(self, column: Column, declared: str) -> str:
        sql = super().default_sql(column, declared)
        if sql and column.default and column.default.formula:
            digits = re.match(r"(?:datetime|timestamp)(\(\d\))", declared)
            sql = sql.format(digits[1] if digits else "")
        if self.is_mariadb or not sql:
            return sql
        if _LARGE.match(declared) and not sql.startswith("("):
            # Such a column takes only an expression, in which MySQL garbles quotes and accents.
            if sql.startswith("'") and not _PLAIN_TEXT.fullmatch(sql):
                sql = f"_utf8mb4 x'{self.execute(f'SELECT HEX({sql})')[0][0]}'"
            sql = f"({sql})"
        version = tuple(map(int, re.findall(r"\d+", self.connection.server_version)[:3]))
        return "" if sql.startswith("(") and version < _FIRST_WITH_EXPRESSIONS else sql

    def default_literal(self, column: Column, text: str) -> str:
        kind = column.type.kind
        if kind is Kind.INSTANT:
            if not (offset := self.zone_offset()):
                return ""
            zone = time.fromisoformat(f"00:00{offset}").tzinfo
            local = datetime.fromisoformat(text).astimezone(zone)
            return self.literal(str(local.replace(tzinfo=None)))
        if kind in (Kind.TEXT, Kind.JSON):
            # MariaDB cannot read back a default that it was given in hex.
            return str(self.connection.escape(text))
        is_bits = kind is Kind.BITS or (kind is Kind.BOOLEAN and column.type.length)
        return f"b{self.literal(text)}" if is_bits else super().default_literal(column, text)

    def index_parts(self, index: Index, declared: Mapping[str, str]) -> list[str]:
        prefixes = row_sizes.index_prefixes(index, declared)
        if any(re.match("json|geom|point|line|poly|multi", declared[n]) for n in index.columns):
            return []
        return [
            self.quote(n) + (f"({prefixes[n]})" if n in prefixes else "") for n in index.columns
        ]

    def plain_index_statement(self, table: Table, key: Sequence[str]) -> str:
        declared, changes = {each.name: each.type.name for each in table.columns}, []
        rows = self.execute(_UNIQUE_PARTS, table.name.schema, table.name.name)
        for name, group in groupby(rows, itemgetter(0)):
            parts = {column: length for _name, column, length in group}
            if parts.keys() == set(key):
                prefixes = tuple((column, int(n)) for column, n in parts.items() if n)
                listed = self.index_list(Index(tuple(parts), prefixes=prefixes), declared)
                changes += [f"DROP INDEX {self.quote(name)}"]
                changes += [f"ADD INDEX {self.quote(name)} ({listed})"]
        return self.alter_statement(table.name, ", ".join(changes)) if changes else ""
