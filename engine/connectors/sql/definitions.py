"""The statements that create a table, and that give it indexes and foreign keys afterwards."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import ClassVar

lazy import pyarrow as pa

from engine.catalog import shortened
from engine.connectors.sql.alterations import Alterations
from engine.errors import SyncError
from engine.schema import (
    TEXT,
    Column,
    ColumnType,
    Default,
    ForeignKey,
    Formula,
    Index,
    Kind,
    Table,
    TableName,
)
lazy from engine.batch import show
lazy from engine.coercion import fit
lazy from engine.coercion.rule import Policy

_EXACT_DAY = re.compile(r"(?!0000)\d{4}-(?!00)\d\d-(?!00)")


class Definitions(Alterations):
    """A clause is empty where the system has no such thing. `declared` is from `column_types`."""

    # The SQL of each formula, for a column of each kind.
    formulas: ClassVar[Mapping[tuple[Formula, Kind], str]] = {}
    # It takes a schema's and a table's name, and gives the names that a new index may not have.
    index_names_query: ClassVar[str]
    # Elsewhere an index's name must differ from those of all the others in its schema.
    names_indexes_by_table: ClassVar[bool] = False
    index_name_bytes: ClassVar[int] = 63
    # Whether an auto-increment column can be given another value.
    updates_counters: ClassVar[bool] = True
    # Whether the two ends of a foreign key may differ in type, so that one can be widened first.
    links_unlike_types: ClassVar[bool] = False
    # With places for the literals of a schema's, a table's and a constraint's name.
    constraint_query: ClassVar[str] = (
        "SELECT 1 FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS"
        " WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} AND CONSTRAINT_NAME = {}"
    )
    drop_foreign_key: ClassVar[str] = "DROP CONSTRAINT"

    # Tables

    def column_types(self, table: Table) -> list[str]:
        return [self.type_name(column.type) for column in table.columns]

    def table_definition(self, table: Table) -> str:
        return ";\n".join(self.creation_statements(table))

    def create_table(self, table: Table) -> None:
        for statement in self.creation_statements(table):
            self.execute(statement)

    def creation_statements(self, table: Table) -> list[str]:
        return [self.create_statement(table), *self.comment_statements(table)]

    def create_statement(self, table: Table) -> str:
        pairs = zip(table.columns, self.column_types(table), strict=True)
        lines = [self.column_definition(table, column, declared) for column, declared in pairs]
        if table.primary_key:
            lines.append(f"PRIMARY KEY ({self.quote_all(table.primary_key)})")
        lines += [f"UNIQUE ({self.quote_all(key)})" for key in table.unique_keys]
        body = ",\n  ".join(lines)
        return f"CREATE TABLE {self.qualified(table.name)} (\n  {body}\n)"

    def column_definition(self, table: Table, column: Column, declared: str) -> str:
        filling = self.counter_clause(declared) if column.auto_increments else ""
        if default := self.default_sql(column, declared):
            filling = f" DEFAULT {default}"
        null = self.null_clause(column)
        null = " NOT NULL" if null == " NULL" and column.name in table.primary_key else null
        return f"{self.quote(column.name)} {declared}{filling}{null}"

    # Comments

    def takes_comment(self, text: str, *, of_table: bool) -> bool:  # noqa: ARG002
        return "\0" not in text

    def comment_statements(self, table: Table) -> list[str]:
        name = self.qualified(table.name)
        subjects = [(f"TABLE {name}", table.comment)]
        subjects += [(f"COLUMN {name}.{self.quote(c.name)}", c.comment) for c in table.columns]
        return [f"COMMENT ON {what} IS {self.literal(text)}" for what, text in subjects if text]

    # Auto-increment

    def can_count(self, table: Table, column: Column, declared: str) -> bool:  # noqa: ARG002
        """Whether that column of a new table can be auto-increment."""
        return bool(self.counter_clause(declared))

    def counter_clause(self, declared: str) -> str:  # noqa: ARG002
        return ""

    # Defaults

    def default_sql(self, column: Column, declared: str) -> str:
        """Never the source's own SQL, which is a user's text and may mean something else here."""
        if not (default := column.default):
            return ""
        if default.formula:
            return self.formulas.get((default.formula, column.type.kind), "")
        with suppress(SyncError):
            is_own = column.type.is_chosen or column.type.system == self.kind
            type_ = column.type if is_own else self.parse_type(declared.partition(" COLLATE ")[0])
            if (text := _fitted(default, column.type, type_)) is not None:
                return self.default_literal(Column(column.name, type_), text)
        return ""

    def default_literal(self, column: Column, text: str) -> str:
        """`text` fits the column, and is in UTC if it is an instant."""
        return self.value_sql(column, text)

    # Indexes

    def index_parts(self, index: Index, declared: Mapping[str, str]) -> list[str]:  # noqa: ARG002
        """Each of its columns as CREATE INDEX names it; none if they cannot be indexed."""
        return [self.quote(name) for name in index.columns]

    def index_statements(self, table: Table, declared: Mapping[str, str]) -> list[str]:
        given, statements = set[str](), []
        for index in table.indexes:
            # Among a whole schema's names, the source's may be that of a table that is yet to come.
            own = index.name if self.names_indexes_by_table else ""
            wanted = own or "_".join((table.name.name, *index.columns, "idx"))
            given.add(name := self.free_name(table.name, wanted, given))
            listed = self.index_list(index, declared)
            statements.append(self.index_statement(table.name, name, listed))
        return statements

    def index_list(self, index: Index, declared: Mapping[str, str]) -> str:
        parts = self.index_parts(index, declared) or map(self.quote, index.columns)
        pairs = zip(parts, index.columns, strict=True)
        return ", ".join(f"{sql}{' DESC' * (each in index.descending)}" for sql, each in pairs)

    def index_statement(self, table: TableName, name: str, parts: str) -> str:
        return f"CREATE INDEX {self.quote(name)} ON {self.qualified(table)} ({parts})"

    def plain_index_statement(self, table: Table, key: Sequence[str]) -> str:  # noqa: ARG002
        """It turns that unique key into a plain index, at one stroke."""
        return ""

    def free_name(self, table: TableName, wanted: str, given: Collection[str]) -> str:
        """For something of that table's: short enough, and numbered if it is taken."""
        rows = self.execute(self.index_names_query, table.schema or self.schemas()[0], table.name)
        taken = {name.casefold() for name in (*given, *(row[0] for row in rows))}
        names = (
            shortened(f"{wanted}{number or ''}", lambda n: len(n.encode()) <= self.index_name_bytes)
            for number in count()
        )
        return next(self.usual_name(name) for name in names if name.casefold() not in taken)

    # Foreign keys

    def usual_foreign_key(self, key: ForeignKey) -> ForeignKey:
        """Without the actions that this system lacks."""
        return key

    def foreign_key_clause(self, key: ForeignKey) -> str:
        actions = (("DELETE", key.on_delete), ("UPDATE", key.on_update))
        return (
            f"FOREIGN KEY ({self.quote_all(key.columns)}) "
            f"REFERENCES {self.qualified(key.parent)} ({self.quote_all(key.parent_columns)})"
        ) + "".join(f" ON {event} {action}" for event, action in actions if action)

    def foreign_key_statement(self, table: TableName, key: ForeignKey, name: str = "") -> str:
        return self.alter_statement(table, f"ADD {self.named(name)}{self.foreign_key_clause(key)}")

    def named(self, constraint: str) -> str:
        return constraint and f"CONSTRAINT {self.quote(constraint)} "

    def add_foreign_key(self, table: TableName, key: ForeignKey, name: str) -> None:
        """Raises `OrphanError` if a row has no parent."""
        self.alter(table, self.foreign_key_statement(table, key, name))

    def foreign_key_removal(self, table: TableName, name: str) -> str:
        """Empty unless the table has a foreign key of that name."""
        change = f"{self.drop_foreign_key} {self.quote(name)}"
        return self.alter_statement(table, change) if self.has_constraint(table, name) else ""

    def has_constraint(self, table: TableName, name: str) -> bool:
        names = map(self.literal, (table.schema, table.name, name))
        return bool(self.execute(self.constraint_query.format(*names)))


def _fitted(default: Default, source: ColumnType, target: ColumnType) -> str | None:
    """The text of the value that a load would store for it; None if a load would reject it."""
    given = default.text if default.data is None else default.data
    if given is None:
        return None
    values = pa.array([given])
    for old, new in ((TEXT, source), (source, target)):
        values = fit(values, old, new, Policy(empty_as_null=False))[0]
    text = show(values[0])
    if text is None or "\0" in text or (target.is_dated and not _EXACT_DAY.match(text)):
        return None
    if target.kind is not Kind.INSTANT:
        return text
    with suppress(ValueError, OverflowError):
        # Without an offset, it would stand for another instant in the target's zone.
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment.astimezone(UTC).isoformat(" ")
    return None
