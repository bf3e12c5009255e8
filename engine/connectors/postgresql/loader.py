"""Rows into PostgreSQL through COPY."""

import secrets
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, join, tab_separated, to_hex
from engine.batch import Batch, PackedBatch
from engine.connectors.base import where
from engine.connectors.postgresql.rows import BINARY_END, BINARY_START
from engine.connectors.postgresql.session import Session
from engine.connectors.postgresql.summer_time import Gaps
from engine.connectors.postgresql.types import loss_test
from engine.connectors.sql.database import KeyClashError, RowError
from engine.connectors.sql.geometry import is_mysql_geometry, mysql_to_postgis
from engine.connectors.sql.loader import Conflict, Load, LoadSpec
from engine.connectors.sql.silent_changes import refuse_rows
from engine.connectors.sql.upsert import assigned_columns, matched_keys, respelt_key
from engine.messages import gettext as _
from engine.schema import Column, Kind, TableName

# COPY cannot write to a view or under row security, and it passes rules by.
_NEEDS_INSERT = """
SELECT relkind = 'v' OR relhasrules OR row_security_active(oid) FROM pg_class
WHERE oid = %s::regclass
"""
_HAS_TRIGGERS = """
SELECT bool_or(EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t AND NOT tgisinternal)
               OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = t AND ev_type <> '1'))
FROM unnest(%s::text[]::regclass[]) t
"""
_TUPLES = """
SELECT sum(pg_stat_get_xact_tuples_inserted(t) + pg_stat_get_xact_tuples_updated(t))::bigint
FROM unnest(%s::text[]::regclass[]) t
"""
_DEFERS = "SELECT 1 FROM pg_index WHERE indrelid = %s::regclass AND NOT indimmediate"
_MAY_UNPACK = "SELECT has_database_privilege(current_database(), 'TEMPORARY')"
_IDENTITIES = """
SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attidentity = 'a'
"""
# Through JSON, because collisdeterministic is missing before PostgreSQL 12.
_CASELESS = """
SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
LEFT JOIN pg_collation c ON c.oid = attcollation
WHERE attrelid = %s::regclass
  AND (t.typoutput::text ~ 'citextout$' OR to_json(c) ->> 'collisdeterministic' = 'false')
"""


class CopyLoad(Load[Session]):
    """COPY straight into the table, or, where that will not do, through a temporary one."""

    def __init__(self, database: Session, spec: LoadSpec) -> None:
        super().__init__(database, spec)
        self._inbox = f"syncdeck_inbox_{secrets.token_hex(4)}"
        # The statements that move the inbox's rows into the table.
        self._moves: list[str] = []
        # Key columns in which the target may take two rows of the source for one.
        self._spelt: list[str] = []
        # Identities that a replace in place is given, and that no UPDATE may set.
        self._fixed: list[str] = []
        self._gaps = Gaps(database)
        needs_insert = database.execute(_NEEDS_INSERT, self.table_sql)[0][0]
        # A view would let ON CONFLICT change rows that it hides, and a parent may lack the key.
        # Nor does it take a deferrable key.
        self._looks_up = spec.is_in_place and (
            needs_insert
            or spec.key not in spec.table.keys
            or bool(database.execute(_DEFERS, self.table_sql))
        )
        # An upsert copies until it meets its first conflict, which a first load never does.
        self._is_direct = not needs_insert and not spec.is_in_place
        self._bases = list(map(database.qualified, database.base_tables(spec.table)))
        self._has_triggers = database.execute(_HAS_TRIGGERS, [self.table_sql, *self._bases])[0][0]
        if needs_insert or spec.conflict is not Conflict.REJECT:
            self._create(self._inbox)
            self._moves = self._moves_sql()
        self._seen: TableName | None = None
        if spec.exact_keys and not spec.is_in_place and _only_server_compares(spec):
            self._seen = database.temporary_key_table(spec.table, f"{self._inbox}_seen", spec.key)
            self._is_direct = False

    def encode(self, batch: Batch) -> pa.Array:
        kinds = [column.type.kind for column in self.spec.columns]
        fields = [_field(*each) for each in zip(batch.values, batch.columns, kinds, strict=True)]
        return tab_separated(fields, [Kind.OTHER if kind is Kind.ANY else kind for kind in kinds])

    def send(self, batch: Batch, encoded: pa.Array) -> int:
        database = self._database
        if not isinstance(batch, PackedBatch):
            self._refuse_losses(batch)
        if self._is_direct:
            try:
                return self._shortfall(batch, lambda: self._copy(self.table_sql, batch, encoded))
            except RowError:
                if not self._moves:
                    raise
            self._is_direct = False
            database.undo()
        self._copy(self._inbox, batch, encoded)
        if self._seen:
            self._note_keys(self._seen)
        dropped = self._shortfall(batch, lambda: sum(map(database.count_changes, self._moves)))
        if dropped and self.spec.conflict is not Conflict.REJECT:
            # Nor does the server count a row that was there already, and was left as it is.
            dropped = min(dropped, self._count_absent())
        for name in self._spelt:
            if self._differs(name):
                raise respelt_key(name)
        for name in self._fixed:
            if self._differs(name):
                message = _("Its old row has another value in this identity, which cannot change.")
                raise RowError(message, name)
        database.execute(f"TRUNCATE {self._inbox}")
        return dropped

    def takes_packed(self) -> bool:
        # The binary form of these, such as money or regclass, may mean another thing elsewhere.
        is_portable = all(column.type.kind is not Kind.OTHER for column in self.spec.columns)
        return is_portable and self._database.execute(_MAY_UNPACK)[0][0]

    def unpack(self, batch: Batch) -> Batch:
        if not isinstance(batch, PackedBatch):
            return batch
        database, table = self._database, f"{self._inbox}_unpacked"
        self._create(f"IF NOT EXISTS {table}")
        self._copy(table, batch, batch.values[0])
        [(_columns, values)] = database.batches(f"DELETE FROM {table} RETURNING *", batch.columns)
        return Batch(batch.columns, tuple(values), batch.numbers, batch.source)

    def _create(self, name_sql: str) -> None:
        query = f"SELECT {self.columns_sql} FROM {self.table_sql} WITH NO DATA"
        self._database.create_temporary(name_sql, query)

    def _shortfall(self, batch: Batch, write: Callable[[], int]) -> int:
        """Call `write`, which gives the server's count, and tell how many rows went missing."""
        if not self._has_triggers:
            write()
            return 0
        # A trigger that routes a row to a table below also has the server leave it uncounted.
        before = self._tuples()
        counted = write()
        return max(len(batch) - max(counted, self._tuples() - before), 0)

    def _tuples(self) -> int:
        return self._database.execute(_TUPLES, self._bases)[0][0] if self._bases else 0

    def _count_absent(self) -> int:
        spec, quote = self.spec, self._database.quote
        keys = matched_keys(spec)
        compared = [] if spec.conflict is Conflict.SKIP else map(quote, spec.names)
        same = [f"t.{name}::text IS NOT DISTINCT FROM i.{name}::text" for name in compared]
        absent = [
            f"NOT EXISTS (SELECT FROM {self.table_sql} t{where(self._same(key), *same)})"
            for key in keys
        ]
        query = f"SELECT count(*) FROM {self._inbox} i{where(*absent)}"
        return int(self._database.execute(query)[0][0])

    def _same(self, key: Sequence[str]) -> str:
        return " AND ".join(f"t.{name} = i.{name}" for name in map(self._database.quote, key))

    def _copy(self, table: str, batch: Batch, rows: pa.Array) -> int:
        database, is_packed = self._database, isinstance(batch, PackedBatch)
        statement = f"COPY {table} ({self.columns_sql}) FROM STDIN{' BINARY' if is_packed else ''}"
        parts = [BINARY_START, contents(rows), BINARY_END] if is_packed else [contents(rows)]
        with database.explained(), database.connection.cursor() as cursor:
            with cursor.copy(statement.encode()) as copy:
                for part in parts:
                    copy.write(part)
            return int(cursor.rowcount)

    def _refuse_losses(self, batch: Batch) -> None:
        """The server alone knows its zone, and what arrays, intervals and money would lose."""
        for values, source, target in zip(
            batch.values, batch.columns, self.spec.columns, strict=True
        ):
            if target.type.kind is Kind.INSTANT:
                self._gaps.check(values, target)
            test = loss_test(target.type, "v")
            # Money travels as a plain number, which the target's locale might read otherwise.
            is_same = source.type.is_same_as(target.type) and target.type.name != "money"
            if not test or is_same or self.spec.rounding:
                continue
            query = f"SELECT v FROM unnest(%s::text[]) v WHERE {test}"
            try:
                lossy = [row[0] for row in self._database.execute(query, values.to_pylist())]
            except RowError as error:
                raise RowError(str(error), target.name) from None
            if lossy:
                problem = _(
                    "would be cut or rounded in {type}; to accept that, "
                    'allow rounding in the job ("allowRounding": true in the writer)',
                    type=target.type,
                )
                refuse_rows(values, pc.is_in(values, pa.array(lossy)), target, problem)

    def _note_keys(self, seen: TableName) -> None:
        database = self._database
        key = database.quote_all(self.spec.key)
        try:
            database.execute(
                f"INSERT INTO {database.qualified(seen)} SELECT {key} FROM {self._inbox}"
            )
        except RowError:
            message = _("The target takes its key for that of an earlier row.")
            raise KeyClashError(message, self.spec.key[0]) from None

    def _differs(self, name: str) -> bool:
        database, column = self._database, self._database.quote(name)
        query = (
            f"SELECT FROM {self._inbox} i JOIN {self.table_sql} t "
            f"USING ({database.quote_all(self.spec.key)}) "
            f'WHERE i.{column}::text COLLATE "C" <> t.{column}::text COLLATE "C"'
        )
        return bool(database.execute(f"SELECT EXISTS ({query})")[0][0])

    def _moves_sql(self) -> list[str]:
        database, spec = self._database, self.spec
        fixed = {name for (name,) in database.execute(_IDENTITIES, self.table_sql)}
        if spec.is_in_place:
            self._fixed = sorted(fixed.intersection(spec.names).difference(spec.key))
        caseless = {name for (name,) in database.execute(_CASELESS, self.table_sql)} & {*spec.key}
        # A source that ignores case too has only given the same row another spelling.
        alike = [
            column.name
            for column, source in zip(spec.columns, spec.source, strict=False)
            if column.name in caseless
            and not spec.exact_keys
            and source.kind is Kind.OTHER
            and source.name == column.type.name
        ]
        self._spelt = sorted(caseless.difference(alike))
        updated = [database.quote(name) for name in (*assigned_columns(spec, fixed), *alike)]
        if self._looks_up:
            return self._look_up_sql(updated)
        key = [database.quote(name) for name in spec.key]
        insert = insert_sql(self.table_sql, self._inbox, self.columns_sql, key, updated)
        return [insert + (" ON CONFLICT DO NOTHING" if spec.conflict is Conflict.SKIP else "")]

    def _look_up_sql(self, updated: Sequence[str]) -> list[str]:
        table, inbox, key = self.table_sql, self._inbox, self._database.quote_all(self.spec.key)
        own = self._database.own_rows(self.spec.table.name)
        match = where(self._same(self.spec.key), own and f"t.{own}")
        last = f"(SELECT DISTINCT ON ({key}) * FROM {inbox} ORDER BY {key}, ctid DESC) i"
        assignments = ", ".join(f"{name} = i.{name}" for name in updated)
        insert = insert_sql(table, last, self.columns_sql, [], [])
        return [
            *([f"UPDATE {table} t SET {assignments} FROM {last}{match}"] if updated else []),
            f"{insert} WHERE NOT EXISTS (SELECT FROM {table} t{match})",
        ]


def _field(values: pa.Array, source: Column, kind: Kind) -> pa.Array:
    if kind is Kind.BINARY:
        return join("\\\\x", to_hex(values))
    if values.type != pa.binary():
        return values
    # Only a column of PostGIS takes both texts and bytes.
    return mysql_to_postgis(to_hex(values)) if is_mysql_geometry(source.type) else to_hex(values)


def _only_server_compares(spec: LoadSpec) -> bool:
    """Whether two texts may be one key, as 10.0.0.1 and 10.0.0.1/32 are for inet."""
    return any(
        column.type.kind in (Kind.JSON, Kind.OTHER, Kind.ANY)
        or (column.type.kind is Kind.INSTANT and source.kind is Kind.TEXT)
        for column, source in zip(spec.columns, spec.source, strict=False)
        if column.name in spec.key
    )


def inbox_sql(what: str, table: str, columns: str) -> str:
    """Create a table with those columns of `table` and none of its constraints."""
    return f"CREATE {what} AS SELECT {columns} FROM {table} WITH NO DATA"


def insert_sql(table: str, inbox: str, columns: str, key: list[str], updated: list[str]) -> str:
    """Move an inbox's rows, updating on `key` if there is one. All names come quoted."""
    insert = f"INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE SELECT"
    if not key:
        return f"{insert} {columns} FROM {inbox}"
    # An inbox is only appended to, so ctid is the order of arrival. Rows with a NULL in their key
    # conflict with nothing, and so each stays apart.
    has_null = " OR ".join(f"{name} IS NULL" for name in key)
    identity = f"{', '.join(key)}, CASE WHEN {has_null} THEN ctid END"
    assignments = ", ".join(f"{name} = EXCLUDED.{name}" for name in updated)
    action = f"UPDATE SET {assignments}" if updated else "NOTHING"
    return (
        f"{insert} DISTINCT ON ({identity}) {columns} FROM {inbox} "
        f"ORDER BY {identity}, ctid DESC ON CONFLICT ({', '.join(key)}) DO {action}"
    )
