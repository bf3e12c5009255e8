"""Names, values and conditions as SQL, in the standard's syntax unless a dialect has its own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import ClassVar

from engine.schema import Column, Kind, TableName

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_HEX = re.compile(r"\\x(?:[0-9a-f]{2})*")
# Oracle takes no more in one list.
_LIST_LENGTH = 1000
_CHAIN_LENGTH = 100


class Syntax:
    quote_mark: ClassVar[str] = '"'

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, mark * 2) + mark

    def quote_all(self, names: Sequence[str]) -> str:
        return ", ".join(map(self.quote, names))

    def qualified(self, table: TableName) -> str:
        return ".".join(self.quote(part) for part in (table.schema, table.name) if part)

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def limited(self, query: str, rows: int) -> str:
        """The first rows of a SELECT, which may end in ORDER BY."""
        return f"{query}\nLIMIT {rows:d}"

    def compare(self, column: Column, operator: str, text: str) -> str:
        """A condition on the column, against a value in the text that `batches` gives for it."""
        return f"{self.quote(column.name)} {operator} {self.value_sql(column, text)}"

    def value_sql(self, column: Column, text: str) -> str:
        """One of the column's values, from its text. Bytes come in hex, as `show` gives them."""
        if column.type.kind is Kind.BINARY and _HEX.fullmatch(text):
            return self.bytes_sql(text.removeprefix("\\x"))
        is_number = column.type.kind in (Kind.INTEGER, Kind.DECIMAL) and _NUMBER.fullmatch(text)
        return text if is_number else self.literal(text)

    def bytes_sql(self, digits: str) -> str:
        return f"X'{digits}'"

    def one_of(self, column: Column, texts: Sequence[str]) -> list[str]:
        """Conditions of which one is true where the column has one of those values."""
        name, lists = self.quote(column.name), batched(texts, _LIST_LENGTH, strict=False)
        return [
            f"{name} IN ({', '.join(self.value_sql(column, t) for t in part)})" for part in lists
        ]

    def among(self, columns: Sequence[Column], keys: Iterable[Sequence[str | None]]) -> str:
        """A condition for the rows with those keys."""
        *leading, last = columns
        groups = defaultdict(list)
        for *start, end in keys:
            groups[tuple(start)].append(end)
        terms = []
        for prefix, ends in groups.items():
            same = [self._is(*each) for each in zip(leading, prefix, strict=True)]
            lists = self.one_of(last, [end for end in ends if end is not None])
            lists += [self._is(last, None)] if None in ends else []
            terms += [" AND ".join([*same, each]) for each in lists]
        # SQLite refuses a chain of 1,000 terms, but not a tree of them.
        while len(terms) > _CHAIN_LENGTH:
            terms = [
                f"({' OR '.join(part)})" for part in batched(terms, _CHAIN_LENGTH, strict=False)
            ]
        return f"({' OR '.join(terms) or '1 = 0'})"

    def _is(self, column: Column, text: str | None) -> str:
        return (
            f"{self.quote(column.name)} IS NULL"
            if text is None
            else self.compare(column, "=", text)
        )
