"""What MySQL and MariaDB say of a table's comments, defaults, indexes and constraints."""

import re
from dataclasses import replace

from engine.catalog import cached
from engine.connectors.mysql.session import Session
from engine.connectors.mysql.types import unescaped
from engine.connectors.sql.defaults import parse_default
from engine.connectors.sql.details import foreign_keys_of, indexes_of
from engine.errors import unless_refused
from engine.schema import Column, Default, Formula, Kind, Table, TableName

_OF_TABLE = "table_schema = %s AND table_name = %s"
_COMMENT = f"SELECT table_comment FROM information_schema.tables WHERE {_OF_TABLE}"
_COLUMNS = f"""
SELECT column_name, column_comment, column_default, extra
FROM information_schema.columns WHERE {_OF_TABLE}
"""
_INDEXES = f"""
SELECT index_name, non_unique = 0, index_type IN ('BTREE', 'HASH'), column_name, collation = 'D',
       sub_part
FROM information_schema.statistics WHERE {_OF_TABLE} ORDER BY index_name, seq_in_index
"""
# Only with constants for both views does an older server spare itself opening every table.
_FOREIGN_KEYS = """
SELECT k.constraint_name, k.referenced_table_name, k.referenced_table_schema, r.delete_rule,
       r.update_rule, k.column_name, k.referenced_column_name
FROM information_schema.key_column_usage k
LEFT JOIN information_schema.referential_constraints r
  ON r.constraint_schema = %s AND r.table_name = %s AND r.constraint_name = k.constraint_name
WHERE k.table_schema = %s AND k.table_name = %s AND k.referenced_table_name IS NOT NULL
ORDER BY k.constraint_name, k.ordinal_position
"""
_CHECKS = f"""
SELECT constraint_name FROM information_schema.table_constraints
WHERE {_OF_TABLE} AND constraint_type = 'CHECK' ORDER BY 1
"""
_FORMULAS = {
    "current_timestamp|now": Formula.LOCAL_TIME,
    "utc_timestamp": Formula.UTC_TIME,
    "curdate": Formula.LOCAL_DATE,
    "utc_date": Formula.UTC_DATE,
    "uuid": Formula.NEW_UUID,
}
# How MySQL shows an expression that is only a text. It garbles all but these characters.
_PLAIN_TEXT = re.compile(r"_\w+\\'([ -&(-\[\]-~]*)\\'")
_HEX_TEXT = re.compile(r"_utf8mb4 0x([0-9A-Fa-f]+)")
_FLOAT_DIGITS = 6


class Details(Session):
    @cached
    def describe_in_detail(self, table: TableName) -> Table:
        known = self.describe(table)
        place = known.name.schema, known.name.name
        facts = {row[0]: row[1:] for row in self.execute(_COLUMNS, *place)}
        columns = []
        for column in known.columns:
            comment, sql, extra = facts[column.name]
            default = self._default(column, sql.decode() if isinstance(sql, bytes) else sql, extra)
            columns.append(
                replace(
                    column,
                    comment=comment,
                    default=default and self._exact(known.name, column, default),
                    auto_increments=column.counts_itself,
                    updates_itself="on update" in extra.lower(),
                )
            )
        # MariaDB's JSON is a check that has the column's name.
        json = {column.name for column in columns if column.type.kind is Kind.JSON}
        return replace(
            known,
            columns=tuple(columns),
            # That of a view is the word VIEW.
            comment="" if known.is_view else self.execute(_COMMENT, *place)[0][0],
            indexes=indexes_of(self.execute(_INDEXES, *place)),
            foreign_keys=foreign_keys_of(self.execute(_FOREIGN_KEYS, *place, *place)),
            checks=tuple(name for (name,) in self.execute(_CHECKS, *place) if name not in json),
        )

    def _default(self, column: Column, sql: str | None, extra: str) -> Default | None:
        """MariaDB gives SQL. MySQL gives the value itself, unless it is an expression."""
        kind = column.type.kind
        if sql is None:
            return None
        if kind in (Kind.BITS, Kind.BOOLEAN) and (bits := re.fullmatch("b'([01]+)'", sql)):
            return Default(sql, bits[1].zfill(column.type.length or 0))
        if self.is_mariadb:
            quoted = re.fullmatch(r"'((?:[^'\\]|''|\\.)*)'", sql, re.S)
            return Default(sql, unescaped(quoted[1])) if quoted else parse_default(sql, _FORMULAS)
        if "DEFAULT_GENERATED" in extra:
            if text := _PLAIN_TEXT.fullmatch(sql):
                return Default(f"'{text[1]}'", text[1])
            if digits := _HEX_TEXT.fullmatch(sql):
                return Default(sql, data=bytes.fromhex(digits[1]))
            return parse_default(sql, _FORMULAS)
        is_clock = column.type.is_dated and sql.startswith("CURRENT_TIMESTAMP")
        if is_clock or (kind is Kind.BINARY and re.fullmatch("0x(?:[0-9A-F]{2})*", sql)):
            return parse_default(sql, _FORMULAS)
        return Default(f"'{sql}'", sql)

    def _exact(self, table: TableName, column: Column, default: Default) -> Default:
        """The catalog shows some values only roughly."""
        type_, text = column.type, default.text
        if type_.kind is Kind.BINARY and (default.data is not None or text is not None):
            # MySQL ends them at the first zero, and MariaDB shows some as question marks.
            is_sure = self.is_mariadb and (text is None or (text.isascii() and "?" not in text))
            return default if is_sure else self._asked(table, column, default)
        if text is None:
            return default
        if type_.kind is Kind.INSTANT:
            return replace(default, text=text + self.zone_offset())
        if type_.kind is Kind.FLOAT and type_.precision == 32:
            digits = re.sub(r"e.*|\D", "", text).strip("0")
            return default if len(digits) < _FLOAT_DIGITS else Default(default.sql)
        # A question mark also stands for a character beyond U+FFFF.
        return self._asked(table, column, default) if "?" in text else default

    def _asked(self, table: TableName, column: Column, default: Default) -> Default:
        """The server gives the value itself only beside a row."""
        value = f"DEFAULT({self.quote(column.name)})"
        value = value if column.type.kind is Kind.BINARY else f"CONVERT({value} USING utf8mb4)"
        with unless_refused():
            for (digits,) in self.execute(
                f"SELECT HEX({value}) FROM {self.qualified(table)} LIMIT 1"
            ):
                return Default(default.sql, data=bytes.fromhex(digits))
        return Default(default.sql)
