"""Changing a column of SQLite, whose ALTER TABLE cannot, by editing the table's definition.

SQLite documents this for changes that leave the stored rows valid. The table is not copied, so its
indexes, its triggers and the views and foreign keys that name it stay as they are.
"""

import re
from itertools import pairwise

from engine.connectors.sql.connector import DatabaseConnector
from engine.connectors.sqlite import types
from engine.errors import SyncError
from engine.schema import Column, ColumnType, Kind, Table, TableName

_EDITING = "PRAGMA writable_schema = ON"
_DEFINITION = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?"
_TOKEN = re.compile(
    r"""(--[^\n]*|/\*.*?\*/)|[xX]?(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]"""
    r"|[+-]?\.?\d(?:[eE][+-]|[\w.])*|[\w$\x80-\U0010ffff]+|\S",
    re.S,
)
_NAMED = r"(?:CONSTRAINT \S+ )?"
# Each goes over a column's words. All that stands in one pair of parentheses is the word "()".
_TYPE = (
    r"^(?:(?!(?:CONSTRAINT|PRIMARY|NOT|NULL|UNIQUE|CHECK|DEFAULT|COLLATE|REFERENCES|GENERATED|AS) )"
    r"\S+ )+"
)
_NOT_NULL = rf"(?<!\S){_NAMED}NOT NULL (?:ON CONFLICT \S+ )?"
_DEFAULT = rf"(?<!\S)(?<!SET ){_NAMED}DEFAULT (?:[+-] )?\S+ "

# A word, and where it starts and ends.
type _Word = tuple[str, int, int]


class Alterations(DatabaseConnector):
    enforces_types = False

    def widening_statement(
        self,
        table: Table,
        column: Column,
        wider: ColumnType | None,
        *,
        to_unicode: bool,  # noqa: ARG002 - a file has one encoding
    ) -> str:
        if not wider:
            return ""
        new = types.column_type(self.type_name(wider))
        edit = self._edit(table, column, _TYPE, new.name)
        if new.kind is column.type.kind:
            return _script(edit)
        # An INTEGER PRIMARY KEY is not even stored in its rows.
        if new.kind is not Kind.TEXT or column.name in table.primary_key:
            return ""
        return _script(edit, after=self._rewrite(table, column))

    def nullable_statement(self, table: Table, column: Column) -> str:
        return _script(self._edit(table, column, _NOT_NULL))

    def null_default_statement(self, table: Table, column: Column) -> str:
        # A row that is older than its column has the default in place of a stored value.
        return _script(self._edit(table, column, _DEFAULT), before=self._rewrite(table, column))

    def foreign_key_removal(self, table: TableName, name: str) -> str:
        sql = "".join(each for (each,) in self.execute(_DEFINITION, table.name))
        for before, words in pairwise(_declarations(sql)):
            if [word for word, *_span in words[:2]] == ["CONSTRAINT", self.quote(name).upper()]:
                return _script(self._replacement(table, sql[before[-1][2] : words[-1][2]], ""))
        return ""

    def run_alteration(self, table: TableName, statement: str) -> None:
        if _EDITING not in statement:
            super().run_alteration(table, statement)
            return
        self.begin_write()
        try:
            for each in self.statements(statement):
                self.execute(each)
                if each == _EDITING:
                    # Other connections read the definitions again only if this number moves.
                    [(version,)] = self.execute("PRAGMA schema_version")
                    self.execute(f"PRAGMA schema_version = {version + 1}")
            # It fails if SQLite cannot read the new definition, which is then rolled back.
            self.execute(f"SELECT * FROM {self.qualified(table)} LIMIT 0")
            self.commit()
        except SyncError:
            self.close()
            raise

    def _edit(self, table: Table, column: Column, pattern: str, text: str = "") -> str:
        """It puts the text in place of the column's words that match. Empty if none do."""
        found = self.execute(_DEFINITION, table.name.name)
        sql = found[0][0] if found else ""
        columns, place = _declarations(sql), table.columns.index(column)
        if not sql.upper().startswith("CREATE TABLE") or place >= len(columns):
            return ""
        name, *words = columns[place]
        line = "".join(f"{word} " for word, _start, _end in words)
        start, end = name[1] - 1, columns[place][-1][2] + 1
        old = new = sql[start:end]
        for match in reversed(list(re.finditer(pattern, line))):
            first, last = line.count(" ", 0, match.start()), line.count(" ", 0, match.end()) - 1
            new = new[: words[first][1] - start] + text + new[words[last][2] - start :]
        if new == old or sql.count(old) > 1:
            return ""
        return self._replacement(table.name, old, new)

    def _replacement(self, table: TableName, old: str, new: str) -> str:
        return (
            f"UPDATE sqlite_master SET sql = replace(sql, {self.literal(old)}, {self.literal(new)})"
            f" WHERE type = 'table' AND name = {self.literal(table.name)}"
        )

    def _rewrite(self, table: Table, column: Column) -> str:
        """It stores each value as the column is now declared."""
        name = self.quote(column.name)
        return f"UPDATE {self.qualified(table.name)} SET {name} = {name}"


def _script(edit: str, before: str = "", after: str = "") -> str:
    statements = (before, _EDITING, edit, "PRAGMA writable_schema = RESET", after)
    return edit and ";\n".join(filter(None, statements))


def _declarations(sql: str) -> list[list[_Word]]:
    """The words of each column of a CREATE TABLE, and then of each of its constraints."""
    found: list[list[_Word]] = []
    depth = 0
    for token in _TOKEN.finditer(sql):
        text = token[0]
        if token[1]:
            continue
        if (depth, text) in ((0, "("), (1, ",")):
            found.append([])
        elif (depth, text) == (1, ")"):
            break
        elif depth == 1:
            word = "()" if text == "(" else re.sub(r"\s", "_", text.upper())
            found[-1].append((word, *token.span()))
        elif depth:
            found[-1][-1] = (*found[-1][-1][:2], token.end())
        depth += (text == "(") - (text == ")")
    return found
