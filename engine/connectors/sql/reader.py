"""The reader plugin of every SQL database."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa

from engine.arrays import shortest_floats
from engine.batch import Batch, PackedBatch
from engine.connectors.base import where
from engine.connectors.sql.database import FILTERED_SOURCE, Database
from engine.datax import jdbc
from engine.datax.job import expect_keys
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.report import log
from engine.schema import Column, ColumnType, Kind, Table
from engine.transfer import Context, Reader, Task

# From a jdbcUrl and the plugin's options.
type Connect = Callable[[str, Options], Database]


@dataclass
class _Source:
    """One entry of `connection`. Its connections all see the same state of the data."""

    candidates: list[Database]
    tables: list[str]
    queries: list[str]
    idle: list[Database] = field(default_factory=list)
    free: threading.Condition = field(default_factory=threading.Condition)


class _Read(NamedTuple):
    source: _Source
    query: str
    columns: Sequence[Column]
    # What a rejected row is said to come from.
    label: str


class SqlReader(Reader):
    def __init__(self, connect: Connect, options: Options, context: Context) -> None:
        known = (*jdbc.READER_KEYS, "preSql", "hint", "stagedColumns")
        expect_keys(options, *known, datax_only=("mandatoryEncoding",))
        options.require("connection")
        self._options = options
        self._channels = context.channels
        self._zone = context.named_zone
        self._staged = [Column.from_json(item) for item in options.items("stagedColumns")]
        self._sources = [_source(connect, options, each) for each in jdbc.connections(options)]
        self._opened: list[Database] = []
        self._packed_types: list[ColumnType] = []
        if len({bool(source.tables) for source in self._sources}) > 1:
            raise options.error("connection", _("mixes table and querySql; use one of them"))
        if self._sources[0].tables:
            options.require("column")
        elif options.text("where").strip():
            log("WARN", _("where has no effect beside querySql, as in DataX. Put it in the query."))

    def open(self) -> tuple[Sequence[Column], list[Task]]:
        reads: list[_Read] = []
        for source in self._sources:
            database = self._connect(source)
            queries = [database.query(text) for text in source.queries]
            whole = queries or [self._select(database, table) for table in source.tables]
            database.begin_read(whole)
            source.idle.append(database)
            if filtered := database.filtered_tables(whole):
                log("WARN", _(FILTERED_SOURCE) % {"tables": ", ".join(filtered)})
            first = len(reads)
            for number, query in enumerate(queries, 1):
                label = (
                    _("query {number}", number=number)
                    if len(source.queries) > 1
                    else _("the query")
                )
                reads.append(_Read(source, query, database.describe_query(query), label))
            for table in source.tables:
                parts, columns = self._table_queries(database, table, len(source.tables))
                reads += [_Read(source, query, columns, table) for query in parts]
            self._add_channels(source, database, whole, len(reads) - first)
        widths = {len(read.columns) for read in reads}
        if len(widths) > 1:
            counts = " / ".join(map(str, sorted(widths)))
            raise SyncError(
                _(
                    "The tables or queries to read give {counts} columns; they must agree.",
                    counts=counts,
                )
            )
        if self._sources[0].tables:
            _require_same_order(reads)
        return self._staged or reads[0].columns, [partial(self._read, *read) for read in reads]

    def pack(self, columns: Sequence[Column]) -> None:
        self._packed_types = [] if self._staged else [column.type for column in columns]

    def as_stored(self, values: pa.Array, source: ColumnType, target: ColumnType) -> pa.Array:
        return self._sources[0].idle[0].as_stored(values, source, target)

    def close(self) -> None:
        idle = [database for source in self._sources for database in source.idle]
        for database in self._opened:
            # Another thread may be inside the driver, and closing under it is not safe.
            (database.close if database in idle else database.interrupt)()

    def _connect(self, source: _Source) -> Database:
        for database in source.candidates:
            try:
                self._prepare(database)
                for statement in self._statements(database, "preSql"):
                    database.execute(statement)
                break
            except SyncError as error:
                if database is source.candidates[-1]:
                    raise
                log("WARN", _("{error} Trying the next jdbcUrl.", error=error))
        return database

    def _prepare(self, database: Database) -> None:
        self._opened.append(database)
        database.connection  # noqa: B018 - a candidate that is down must fail here
        if self._zone:
            database.use_zone(self._zone)
        for statement in self._statements(database, "session"):
            database.set_session(statement)

    def _statements(self, database: Database, key: str) -> list[str]:
        return [each for text in self._options.texts(key) for each in database.statements(text)]

    def _add_channels(
        self, source: _Source, database: Database, queries: Sequence[str], tasks: int
    ) -> None:
        wanted = min(self._channels, tasks) - 1
        snapshot = database.share_snapshot() if wanted > 0 else ""
        # Without a shared snapshot, one connection reads all: a row that moves is still read once.
        for _channel in range(wanted if snapshot else 0):
            other = database.new_connection()
            self._prepare(other)
            if not other.join_read(snapshot, queries):
                other.close()
                return
            source.idle.append(other)

    def _select(self, database: Database, table_sql: str, what: str = "", more: str = "") -> str:
        options = self._options
        own = jdbc.condition(options)
        listed = database.hint(options.text("hint"), table_sql) + ",".join(options.texts("column"))
        return f"SELECT {what or listed} FROM {table_sql}" + where(own and f"({own}\n)", more)

    def _table_queries(
        self, database: Database, table_sql: str, tables: int
    ) -> tuple[list[str], Sequence[Column]]:
        select = partial(self._select, database, table_sql)
        whole = select()
        columns = database.describe_query(whole)
        # People also write a join or a subquery as `table`.
        table = database.find_table(database.parse_name(table_sql))
        if table is None:
            return [whole], columns
        columns = database.with_table_types(columns, table, self._options.texts("column"))
        if table.estimated_rows and not self._options.text("where").strip():
            self.expected_rows = (self.expected_rows or 0) + table.estimated_rows
        key = self._split_key(database, table, tables)
        bounds = database.execute(select(f"MIN({key}), MAX({key})"))[0] if key else (None, None)
        if bounds[0] is None:
            return [whole], columns
        low, high, parts = int(bounds[0]), int(bounds[1]), -(-self._channels // tables)
        cuts = sorted({low + (high - low + 1) * part // parts for part in range(1, parts)})
        ranges = [f"({key} < {cuts[0]} OR {key} IS NULL)"]
        ranges += [f"{key} >= {start} AND {key} < {end}" for start, end in pairwise(cuts)]
        ranges += [f"{key} >= {cuts[-1]}"]
        return [select(more=each) for each in ranges], columns

    def _split_key(self, database: Database, table: Table, tables: int) -> str:
        name = self._options.text("splitPk").strip()
        if not name:
            return ""
        column = database.find_column(table.columns, name)
        if column is None:
            raise self._options.error(
                "splitPk",
                _("names {name}, which {table} does not have", name=name, table=table.name),
            )
        if self._channels <= tables:
            return ""
        if column.type.kind is not Kind.INTEGER or not database.share_snapshot():
            log(
                "INFO",
                _(
                    "Reading {table} as one stream, which gives each row exactly once.",
                    table=table.name,
                ),
            )
            return ""
        return database.quote(column.name)

    def _read(
        self, source: _Source, query: str, columns: Sequence[Column], label: str
    ) -> Iterator[Batch]:
        with source.free:
            source.free.wait_for(lambda: source.idle)
            database = source.idle.pop()
        may_pack = [column.type for column in columns] == self._packed_types
        packed = database.packed_rows(query) if may_pack else None
        parts = (
            ((columns, [rows]) for rows in packed) if packed else database.batches(query, columns)
        )
        first = 1
        for actual, values in parts:
            batch = (PackedBatch if packed else Batch).of(actual, values, first, label)
            first += len(batch)
            yield self._unstaged(batch) if self._staged else batch
        database.confirm_read()
        with source.free:
            source.idle.append(database)
            source.free.notify()

    def _unstaged(self, batch: Batch) -> Batch:
        """A staging table holds text; give the values back their own types."""
        values = [
            shortest_floats(each, column.type.precision) if column.type.kind is Kind.FLOAT else each
            for column, each in zip(self._staged, batch.values, strict=True)
        ]
        return Batch(
            tuple(self._staged), tuple(values), batch.numbers, _("the rows that DataX read")
        )


def _source(connect: Connect, options: Options, entry: jdbc.Connection) -> _Source:
    expect_keys(entry, *jdbc.CONNECTION_KEYS)
    entry.require("jdbcUrl")
    tables, queries = entry.tables, entry.queries
    if bool(tables) == bool(queries):
        raise SyncError(_("{path} needs either table or querySql, and not both.", path=entry.path))
    return _Source([connect(url, options) for url in entry.urls], tables, queries)


def _require_same_order(reads: Sequence[_Read]) -> None:
    names = [(read.label, [column.name.lower() for column in read.columns]) for read in reads]
    for (one, first), (other, second) in pairwise(names):
        if first != second and sorted(first) == sorted(second):
            raise SyncError(
                _(
                    '{one} and {other} have their columns in different orders; list them, not "*".',
                    one=one,
                    other=other,
                )
            )
