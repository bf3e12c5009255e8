"""The SQLite connector."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from engine.catalog import cached
from engine.connectors.base import Batches, OpenTransactions, Place, Setting
from engine.connectors.sql.database import (
    BROWSE_SECONDS,
    RECEIPTS,
    DuplicateError,
    OrphanError,
    RowError,
)
from engine.connectors.sql.writable import BaseTables
from engine.connectors.sqlite import activity, definitions, details, types
from engine.connectors.sqlite.reader_lock import ReaderLock
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import ReadPlan
from engine.schema import Column, Kind, Table, TableName
lazy from engine.connectors.sql.loader import LoadSpec
lazy from engine.connectors.sqlite.rows import RowLoad, batches

_BUSY_SECONDS = 60
# A page that leaves the cache before the commit locks readers out from then on.
_UNSPILLED_KIB = 256 << 10
_REFUSALS = {"FOREIGN KEY": OrphanError, "UNIQUE": DuplicateError}
_HIDDEN, _FIRST_GENERATED = 1, 2
_RELATIONS = (
    "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') "
    "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
)
_REFERENCES = """
SELECT 1 FROM sqlite_master m, pragma_foreign_key_list(m.name) f, pragma_foreign_keys enforced
WHERE m.type = 'table' AND ? IS NOT NULL AND f."table" = ? COLLATE NOCASE
  AND enforced.foreign_keys
"""
_REFERRERS = """
SELECT f.id, m.name, '', f."from",
  coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1))
FROM sqlite_master m, pragma_foreign_key_list(m.name) f, pragma_foreign_keys enforced
WHERE m.type = 'table' AND ? IS NOT NULL AND f."table" = ? COLLATE NOCASE
  AND enforced.foreign_keys
"""
_DELETE_TRIGGERS = """
SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND ? IS NOT NULL AND tbl_name = ? COLLATE NOCASE
  AND lower(sql) GLOB '*delete*[^a-z_]on[^a-z_]*begin*'
"""
_PARENTS = """
SELECT DISTINCT m.name FROM pragma_foreign_key_list(?) f, sqlite_master m
WHERE m.type = 'table' AND m.name = f."table" COLLATE NOCASE ORDER BY 1
"""
_KEY_COLLATIONS = """
SELECT c.name, upper(c.coll) FROM pragma_index_list(?) i, pragma_index_xinfo(i.name) c
WHERE i.`unique` AND c.key ORDER BY 2
"""


class SQLite(activity.Activity, details.Details, definitions.Definitions):
    kind = plugin = types.SYSTEM
    label = "SQLite"
    url_example = "jdbc:sqlite:/path/to/file.db"
    fields = (Setting("path", gettext_noop("File"), required=True, local_path=True),)
    # A name in double quotes that matches no column would be taken for a string.
    quote_mark = "`"
    unchecked_keys_sql = "PRAGMA foreign_keys = OFF"
    driver_errors = (sqlite3.Error, sqlite3.Warning)
    self_committing = r"(?:vacuum|pragma|attach|detach)\b"
    delete_triggers_query, references_query = _DELETE_TRIGGERS, _REFERENCES

    referrers_query = _REFERRERS

    _reader_lock: ReaderLock | None = None

    # Connections

    @classmethod
    def parse_url(cls, url: str) -> dict[str, str] | None:
        match = re.fullmatch(r"(?:jdbc:sqlite:|sqlite:///)(.+)", url, re.I)
        return {"path": match[1]} if match else None

    @property
    def address(self) -> str:
        return self.settings["path"]

    @property
    def jdbc_url(self) -> str:
        return f"jdbc:sqlite:{self.address}"

    def open_connection(self) -> sqlite3.Connection:
        path = Path(self.address).absolute()
        if not path.is_file():
            raise SyncError(_("There is no file {address}.", address=self.address), setting="path")
        connection = sqlite3.connect(
            f"file:{quote(str(path))}?mode=rw",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        # ATTACH and VACUUM INTO would reach files other than the one that was allowed.
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.execute("PRAGMA foreign_keys = ON")
        activity.define_row_hash(connection)
        return connection

    def close(self) -> None:
        super().close()
        lock, self._reader_lock = self._reader_lock, None
        if lock:
            lock.close()

    def explain(self, error: Exception) -> SyncError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG):
            column = re.search(r"(?:NULL|UNIQUE) constraint failed: [^.]*\.([^,]+)$", str(error))
            refusal = _REFUSALS.get(str(error).partition(" constraint")[0], RowError)
            return refusal(f"{error}.", column[1] if column else "")
        if code == sqlite3.SQLITE_NOTADB:
            return SyncError(
                _("{address} is not an SQLite database.", address=self.address), setting="path"
            )
        is_busy = code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
        return SyncError(
            _("SQLite says of {file}: {error}.", file=Path(self.address).name, error=error),
            transient=is_busy,
        )

    def interrupt(self) -> None:
        if self._connection is not None:
            self._connection.interrupt()

    def test(self) -> str:
        self.tables()
        return f"SQLite {sqlite3.sqlite_version}"

    # Browsing

    @cached
    def tables(self, schema: str = "") -> list[str]:  # noqa: ARG002 - a file is one schema
        return sorted(name for name, _type in self.execute(_RELATIONS) if name != RECEIPTS)

    @cached
    def describe(self, table: TableName) -> Table:
        found = self.execute(f"{_RELATIONS} AND name = ? COLLATE NOCASE", table.name)
        if not found:
            raise self.missing(table)
        name, relation = found[0]
        rows = self.execute("SELECT * FROM pragma_table_xinfo(?) WHERE hidden <> ?", name, _HIDDEN)
        primary = tuple(row[1] for row in sorted(rows, key=lambda row: row[5]) if row[5])
        indexes = [
            (
                bool(unique) and not partial,
                tuple(n for (n,) in self.execute("SELECT name FROM pragma_index_info(?)", index)),
            )
            for _place, index, unique, _origin, partial in self.execute(
                "SELECT * FROM pragma_index_list(?)", name
            )
        ]
        collations = dict(self.execute(_KEY_COLLATIONS, name))
        triggers = "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
        return Table(
            TableName(name),
            tuple(
                Column(
                    column,
                    replace(types.column_type(declared), collation=collations.get(column, "")),
                    nullable=not (not_null or in_key),
                    has_default=default is not None or hidden >= _FIRST_GENERATED,
                    generated=hidden >= _FIRST_GENERATED,
                    counts_itself=primary == (column,) and declared.upper() == "INTEGER",
                )
                for _place, column, declared, not_null, default, in_key, hidden in rows
            ),
            primary_key=primary,
            unique_keys=tuple(k for unique, k in indexes if unique and all(k) and k != primary),
            indexed=frozenset(key[0] for key in [primary, *(k for _unique, k in indexes)] if key),
            is_view=relation == "view",
            has_triggers=bool(self.execute(triggers, name)),
            references=tuple(TableName(parent) for (parent,) in self.execute(_PARENTS, name)),
        )

    @cached
    def describe_query(self, query: str) -> tuple[Column, ...]:
        # Only a view tells the declared types of a query's columns.
        self.execute(f"CREATE TEMPORARY VIEW syncdeck_query AS\n{query}")
        try:
            rows = self.execute("SELECT name, type FROM pragma_table_info('syncdeck_query')")
        finally:
            self.execute("DROP VIEW temp.syncdeck_query")
        # It numbers the names that repeat, as id:1.
        return tuple(Column(re.sub(r":\d+$", "", n), types.column_type(t)) for n, t in rows)

    @contextmanager
    def browsing(self) -> Iterator[None]:
        deadline = time.monotonic() + BROWSE_SECONDS
        self.connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
        try:
            yield
        finally:
            self.connection.set_progress_handler(None, 0)

    # Reading

    def begin_read(self, queries: Sequence[str] = ()) -> None:  # noqa: ARG002 - one lock for all
        self.execute("BEGIN")

    def batches(self, query: str, columns: Sequence[Column]) -> Batches:
        with self.explained():
            yield from batches(self.connection.execute(query), columns)

    # Cursors

    def can_be_cursor(self, column: Column) -> bool:
        # SQLite's own advice is to keep times in TEXT columns.
        return super().can_be_cursor(column) or column.type.kind in (Kind.TEXT, Kind.FLOAT)

    def present(self, column: Column) -> str:
        if not column.type.is_dated:
            return ""
        return "max(datetime('now', '+1 second'), datetime('now', 'localtime', '+1 second'))"

    def open_transactions(self, cursor: Column) -> OpenTransactions:  # noqa: ARG002
        # There is one writer at a time, so rows are committed in the order of their stamps.
        return {}

    # Writing

    def begin_write(self) -> None:
        if not self._has_wal:
            self.execute(f"PRAGMA cache_spill = -{_UNSPILLED_KIB}")
        self.execute("BEGIN IMMEDIATE")
        # If the source is this file, its reader holds a lock until the end. Meanwhile the pages
        # that cannot be written must stay in memory, and not wait for it.
        self.execute("PRAGMA busy_timeout = 0")

    def commit(self) -> None:
        self.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        if not self._has_wal:
            self._reader_lock = self._reader_lock or ReaderLock(Path(self.address))
            self._reader_lock.acquire(_BUSY_SECONDS)
        super().commit()

    @property
    def _has_wal(self) -> bool:
        return self.execute("PRAGMA journal_mode") == [("wal",)]

    def try_exclusive(self, statement: str) -> bool:
        self.begin_write()
        try:
            self.execute(statement)
            self.commit()
        except SyncError:
            self.close()
            raise
        return True

    def read_only_reason(self) -> str:
        path = Path(self.address).resolve()
        # The journal is a new file beside it, unless a write-ahead log is there already.
        needed = [path] if Path(f"{path}-wal").exists() else [path, path.parent]
        closed = next((each for each in needed if not os.access(each, os.W_OK)), None)
        return _("Syncdeck may not write {path}.", path=closed) if closed else ""

    def key_statement(self, table: TableName, key: Sequence[str]) -> str:
        index = self.quote("_".join((table.name, *key, "key")))
        return f"CREATE UNIQUE INDEX {index} ON {self.quote(table.name)} ({self.quote_all(key)})"

    def server_id(self) -> str:
        return str(Path(self.address).resolve())

    def places_read(self, plan: ReadPlan) -> list[Place]:
        return [("", name) for name in self._reached(self.select(plan), sqlite3.SQLITE_READ)]

    def base_tables(self, table: Table) -> BaseTables:
        """Only triggers can write a view."""
        deletion = f"DELETE FROM {self.qualified(table.name)}"
        names = self._reached(deletion, sqlite3.SQLITE_DELETE) if table.is_view else []
        return {TableName(name): {} for name in names if name != table.name.name}

    def _reached(self, statement: str, wanted_action: int) -> list[str]:
        """Compiling a statement tells which tables it reaches, through views and triggers too."""
        names = []

        def note(action: int, name: str | None, *_more: str | None) -> int:
            if action == wanted_action and name:
                names.append(name)
            return sqlite3.SQLITE_OK

        self.connection.set_authorizer(note)
        with suppress(SyncError):
            self.execute(f"EXPLAIN {statement}")
        self.connection.set_authorizer(None)
        return names

    def load(self, spec: LoadSpec) -> RowLoad:
        return RowLoad(self, spec)
