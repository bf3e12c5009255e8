"""The Oracle connector."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

from engine.catalog import cached
from engine.connectors.base import Batches, Plugin
from engine.connectors.oracle import (
    activity,
    alterations,
    catalog,
    definitions,
    dependents,
    details,
    plsql,
    rights,
    types,
)
from engine.connectors.oracle.session import Session
from engine.connectors.sql.database import no_columns
from engine.connectors.sql.datax import LOSES_CHARACTERS
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import Staging, WritePlan
from engine.schema import Column, ColumnType, Kind, Table, TableName
from engine.statements import starts_with
lazy from engine.connectors.oracle.loader import ArrayLoad
lazy from engine.connectors.sql.loader import LoadSpec
lazy from engine.connectors.sql.objects import batches
lazy from engine.datax.options import Options

# Only a Unicode character set has all of these.
_UNICODE = "é名ก😀"


class Oracle(
    definitions.Definitions,
    details.Details,
    rights.Rights,
    alterations.Alterations,
    Session,
    catalog.Tables,
    dependents.Relations,
    activity.Activity,
):
    kind = plugin = types.SYSTEM
    datax_runs_session_sql = True
    add_column = "ADD"
    lexicon = plsql.LEXICON
    staging_table = 'CREATE TABLE {} ("n" NUMBER GENERATED ALWAYS AS IDENTITY{})'

    _key_tables: tuple[TableName, ...] = ()

    def test(self) -> str:
        return f"Oracle {self.connection.version}"

    def use_zone(self, zone: str) -> None:
        self.execute(f"ALTER SESSION SET TIME_ZONE = {self.literal(zone)}")

    def close(self) -> None:
        key_tables, self._key_tables = self._key_tables, ()
        super().close()
        # On another connection, since DROP would commit what this one had written.
        for table in key_tables:
            with self.new_connection() as sweeper:
                sweeper.drop_staging(table)

    # Names and types

    def fold(self, name: str) -> str:
        return name.upper()

    def usual_name(self, name: str) -> str:
        # Any other spelling would need quotes in every query.
        return name.upper() if re.fullmatch(r"[A-Za-z][\w$#]*", name, re.A) else name

    def null_clause(self, column: Column) -> str:
        # Another system's NOT NULL lets '' in, which is NULL here.
        return "" if self._may_be_empty(column) else super().null_clause(column)

    def _may_be_empty(self, column: Column) -> bool:
        is_own = column.type.system == self.kind and not column.type.is_chosen
        return column.type.kind in (Kind.TEXT, Kind.BINARY) and not is_own

    # Browsing

    @cached
    def describe_query(self, query: str) -> tuple[Column, ...]:
        # The server runs a definition as soon as it has parsed it.
        if not starts_with(r"select\b|with\b|\(", query):
            raise no_columns()
        with self.explained():
            return tuple(self.driver.describe(self.connection, query))

    # Reading

    def limited(self, query: str, rows: int) -> str:
        # FETCH FIRST fails on a LONG column (ORA-00997).
        return f"SELECT * FROM (\n{query}\n) WHERE ROWNUM <= {rows:d}"

    def hint(self, option: str, table_sql: str) -> str:
        """DataX's form: the hint, or a pattern for the tables that get it, "#" and the hint."""
        pattern, _mark, hint = option.strip().rpartition("#")
        try:
            if not hint or not re.search(pattern, table_sql):
                return ""
        except re.error as error:
            raise SyncError(
                _("The pattern before # in the hint is malformed: {error}.", error=error)
            ) from None
        hint = hint.replace("@table", table_sql.rpartition(".")[2])
        return f"/*+ {hint.removeprefix('/*+').removesuffix('*/').strip()} */ "

    def exact_query(self, query: str, columns: Sequence[Column]) -> str:
        """Where the driver would alter a value, the server sends it as text."""
        if all(types.driver_is_exact(column.type) for column in columns):
            return query
        # An expression has no name to be selected by. WITH gives it one, but cannot be nested.
        nests = re.search(r"\bwith\b(?!\s+(?:local\s+)?time\s+zone)", query, re.I)
        names = [self.quote(each.name) if nests else f"c{n}" for n, each in enumerate(columns)]
        if len(set(names)) < len(names):
            raise SyncError(_("The query gives two columns of one name; rename one with AS."))
        values = [
            name if types.driver_is_exact(column.type) else self.as_text(name, column)
            for name, column in zip(names, columns, strict=True)
        ]
        select = f"SELECT {', '.join(values)} FROM"
        if nests:
            return f"{select} (\n{query}\n)"
        return f"WITH syncdeck_rows ({', '.join(names)}) AS (\n{query}\n) {select} syncdeck_rows"

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        try:
            with self.explained():
                cursor = self.driver.reading_cursor(self.connection, columns)
                cursor.execute(self.exact_query(query, columns))
                yield from batches(cursor.fetchmany, columns)
        except ValueError as error:
            # A year before Christ, or bytes that are not of the database's character set.
            raise SyncError(
                _("A value in Oracle cannot be read exactly: {error}.", error=error)
            ) from None

    # Cursors

    def value_sql(self, column: Column, text: str) -> str:
        if column.type.is_dated:
            return types.from_text(self.literal(types.full_time(text)), column.type)
        return super().value_sql(column, text)

    def bytes_sql(self, digits: str) -> str:
        return f"HEXTORAW('{digits}')"

    def present(self, column: Column) -> str:
        clocks = {Kind.DATETIME: "SYSDATE", Kind.INSTANT: "SYSTIMESTAMP"}
        return clocks.get(column.type.kind, "")

    # Writing

    def temporary_key_table(self, table: Table, name: str, key: Sequence[str]) -> TableName:  # noqa: ARG002
        """A staging table, made on another connection because CREATE would commit the load."""
        key_table, columns = self.new_staging_name(""), self.quote_all(key)
        self._key_tables += (key_table,)
        with self.new_connection() as maker:
            made, source = self.qualified(key_table), self.qualified(table.name)
            maker.execute(f"CREATE TABLE {made} AS SELECT {columns} FROM {source} WHERE 1 = 0")
            maker.execute(f"ALTER TABLE {made} ADD UNIQUE ({columns})")
        self._hold(key_table)
        return key_table

    def load(self, spec: LoadSpec) -> ArrayLoad:
        return ArrayLoad(self, spec)

    # Job JSON

    def writer_json(self, plan: WritePlan, *, portable: bool) -> Plugin:
        writer = super().writer_json(plan, portable=portable)
        if self.stores_empty_as_null:
            writer["parameter"]["emptyAsNull"] = True
        return writer

    @classmethod
    def from_job(cls, url: str, options: Options) -> Self:
        empty = {"empty_text": "null"} if options.flag("emptyAsNull") else {}
        return cls(super().from_job(url, options).settings | empty)

    # Running on DataX

    def datax_hazard(self, column: Column) -> str:
        if column.type.kind in (Kind.INSTANT, Kind.FLOAT, Kind.JSON, Kind.OTHER):
            return gettext_noop("refuses the type")
        return super().datax_hazard(column)

    def datax_write_hazard(self, read: Column, written: Column) -> str:
        if self._loses_empties(read):
            return gettext_noop("turns empty values into NULL")
        if self._loses_characters(read):
            return LOSES_CHARACTERS
        return super().datax_write_hazard(read, written)

    def datax_zone(self) -> str:
        return types.java_zone(self.execute("SELECT SESSIONTIMEZONE FROM dual")[0][0])

    def as_text(self, expression: str, column: Column) -> str:
        return types.as_text(expression, column.type)

    @contextmanager
    def staging(self, plan: WritePlan, columns: Sequence[Column]) -> Iterator[Staging]:
        for column in columns:
            if self._loses_empties(column):
                raise SyncError(
                    _(
                        "On DataX, an empty {column} would become NULL in Oracle unnoticed. "
                        "Use the built-in engine, or to accept that, "
                        'set the datasource\'s "Empty text" to NULL.',
                        column=column.name,
                    )
                )
            if self._loses_characters(column):
                raise SyncError(
                    _(
                        "On DataX, a character of {column} that Oracle's character set lacks "
                        "would be replaced unnoticed. Use the built-in engine.",
                        column=column.name,
                    )
                )
        with super().staging(plan, columns) as staging:
            yield staging

    def _loses_empties(self, column: Column) -> bool:
        return self._may_be_empty(column) and not self.stores_empty_as_null

    def _loses_characters(self, column: Column) -> bool:
        """DataX's driver passes all text through the database's character set, even NVARCHAR2."""
        return column.type.kind in (Kind.TEXT, Kind.JSON) and self.echo(_UNICODE) != _UNICODE

    def staging_type(self, column: Column) -> str:
        type_ = column.type
        if type_.kind in (Kind.TEXT, Kind.BINARY, Kind.BITS, Kind.JSON, Kind.OTHER, Kind.ANY):
            return types.type_name(ColumnType(type_.kind, length=type_.length))
        return "VARCHAR2(4000)"

    def create_staging(self, table: TableName, definitions: str) -> None:
        super().create_staging(table, definitions)
        self._hold(table)

    def claim(self, name: str) -> bool:  # noqa: ARG002
        """Named locks take a grant, so a live run holds its table itself, and DROP then fails."""
        return True

    def _hold(self, table: TableName) -> None:
        # Until the transaction ends. The mode lets other sessions write the table.
        self.set_autocommit(on=False)
        self.execute(f"LOCK TABLE {self.qualified(table)} IN ROW SHARE MODE")

    def drop_staging(self, table: TableName) -> None:
        with suppress(SyncError):
            self.set_autocommit(on=True)
            self.execute(f"DROP TABLE {self.qualified(table)} PURGE")
