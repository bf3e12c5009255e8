"""Rows into MySQL: LOAD DATA LOCAL where the server allows it, else long INSERT statements."""

import re
from itertools import zip_longest

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, escaped, float_text, join, rewrite, tab_separated, to_hex
from engine.batch import Batch
from engine.connectors.mysql.errors import row_error
from engine.connectors.mysql.grants import is_granted
from engine.connectors.mysql.session import Session
from engine.connectors.sql.database import RowError
from engine.connectors.sql.geometry import POSTGIS, is_mysql_geometry, postgis_to_mysql
from engine.connectors.sql.loader import Conflict, Load, LoadSpec
from engine.connectors.sql.silent_changes import refuse_range, refuse_skipped, wall_times
from engine.connectors.sql.upsert import exactly_spelt
from engine.datax.javatime import plain_seconds
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column, ColumnType, Kind

_QUOTED = (("\\", "\\\\"), ("'", "\\'"))
# Nothing is cut, an id of 0 stays 0, and dates that only MySQL holds are let in. Setting the whole
# mode also drops those that would read a backslash or an empty string differently.
SQL_MODE = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"
_DUPLICATE = 1062
_UTC = "+00:00"
_TIMES_AT_ONCE = 500
_FIRST_WITH_ROW_NUMBERS = (10, 7)
# A deprecation, or a remark on statement-based replication: they are about no row.
_HARMLESS = (1287, 1592, 1681)
_STATEMENT_OVERHEAD = 1024
# Longer statements are parsed more slowly, as they outgrow the processor's cache.
_STATEMENT_BYTES = 1 << 16
_LOCAL_CLOCKS = """
SELECT column_name, datetime_precision FROM information_schema.columns
WHERE table_schema = %s AND table_name = %s AND data_type = 'datetime'
  AND lower(column_default) LIKE 'current_timestamp%%'
"""
_UNIQUE_INDEXES = """
SELECT count(DISTINCT index_name), count(sub_part) FROM information_schema.statistics
WHERE table_schema = %s AND table_name = %s AND NOT non_unique
"""


class BulkLoad(Load[Session]):
    def __init__(self, database: Session, spec: LoadSpec) -> None:
        super().__init__(database, spec)
        self._mode, self._zone, self._packet_bytes, allows_files = database.execute(
            "SELECT @@sql_mode, @@time_zone, @@max_allowed_packet, @@local_infile"
        )[0]
        self._checks = database.execute("SELECT @@foreign_key_checks")[0][0]
        database.execute(f"SET sql_mode = '{SQL_MODE}', sql_notes = 1")
        table = spec.table
        # LOAD DATA cannot update, and it stores an altered row before it warns of it.
        self._from_file = (
            bool(allows_files)
            and not (table.is_view or table.has_triggers or database.rollback_obstacle(table))
            and (spec.conflict is not Conflict.UPDATE or _replacing_is_updating(database, spec))
        )
        if self._from_file and spec.conflict is Conflict.UPDATE:
            # Else REPLACE would cascade to the rows that refer to the one that it replaces.
            database.execute("SET foreign_key_checks = 0")
        self._instants = [i for i, c in enumerate(spec.columns) if c.type.kind is Kind.INSTANT]
        # Instants are written in UTC, since a local time is ambiguous once a year.
        self._in_utc = bool(self._instants) and database.zone_offset() != "+00"
        self._clocks: dict[str, str] = {}
        if self._in_utc:
            # Columns that default to the present time are still meant to get the local one.
            for name, scale in database.execute(_LOCAL_CLOCKS, table.name.schema, table.name.name):
                if name not in spec.names:
                    now = database.execute(f"SELECT CAST(NOW({scale:d}) AS CHAR)")[0][0]
                    self._clocks[database.quote(name)] = f"'{now}'"
            database.execute("SET time_zone = %s", _UTC)
        self._file_statement = self._load_data_sql()
        self._insert_start, self._insert_end = self._insert_sql()

    def encode(self, batch: Batch) -> pa.Array | range:
        if self._in_utc and any(wall_times(batch.values[i]).true_count for i in self._instants):
            # Only the server knows its zone's history, and this thread may not ask it.
            return range(len(batch))
        return self._encode(batch)

    def send(self, batch: Batch, encoded: pa.Array | range) -> int:
        if isinstance(encoded, range):
            for index in self._instants:
                values = self._to_utc(batch.values[index], self.spec.columns[index])
                batch = batch.with_column(index, batch.columns[index], values)
            encoded = self._encode(batch)
        if self._from_file:
            with self._database.explained():
                outcome = self._database.connection.load_local(
                    self._file_statement, contents(encoded)
                )
            self._refuse_warnings(outcome.warning_count, 0)
        else:
            self._insert(encoded)
        return 0  # a trigger can refuse a row here, but not drop it

    def finish(self) -> None:
        restoring = "SET sql_mode = %s, time_zone = %s, foreign_key_checks = %s"
        self._database.execute(restoring, self._mode, self._zone, self._checks)

    def _encode(self, batch: Batch) -> pa.Array:
        columns = self.spec.columns
        fields = [_field(*each) for each in zip_longest(batch.values, columns, self.spec.source)]
        if self._from_file:
            return tab_separated(fields, [column.type.kind for column in columns])
        literals = [
            join(_literal_prefix(column) + "'", escaped(values, _QUOTED), "'")
            for values, column in zip(fields, columns, strict=True)
        ]
        literals[0] = join(",(", literals[0].fill_null("NULL"))
        ending = "".join("," + clock for clock in self._clocks.values()) + ")"
        literals[-1] = join(literals[-1].fill_null("NULL"), ending)
        return pc.binary_join_element_wise(
            *literals, ",", options=pc.JoinOptions("replace", "NULL")
        )

    def _insert(self, rows: pa.Array) -> None:
        room = self._packet_bytes - len(self._insert_start + self._insert_end) - _STATEMENT_OVERHEAD
        longest = pc.max(pc.binary_length(rows)).as_py()
        if longest > room:
            raise RowError(
                _(
                    "The row is larger than max_allowed_packet, {limit}.",
                    limit=f"{self._packet_bytes:,}",
                )
            )
        step = min(
            max(min(room, _STATEMENT_BYTES) // longest, 1), self.spec.batch_size or len(rows)
        )
        connection = self._database.connection
        for start in range(0, len(rows), step):
            values = contents(rows[start : start + step])[1:]
            try:
                with self._database.explained(), connection.cursor() as cursor:
                    cursor.execute(self._insert_start + values + self._insert_end)
                    warnings = cursor.warning_count
            except RowError as error:
                # Without a hint, the statement's own rows are the ones to look among.
                hints = [start + index for index in error.suspects] or [start + step - 1]
                narrows = error.suspects or step < len(rows)
                raise error.at(hints if narrows else ()) from None
            self._refuse_warnings(warnings, start)

    def _refuse_warnings(self, count: int, first_row: int) -> None:
        """A warning means that a value was altered or a row left out."""
        if not count:
            return
        warnings = self._database.execute("SHOW WARNINGS")
        wanted = (*_HARMLESS, *([_DUPLICATE] if self.spec.conflict is Conflict.SKIP else []))
        errors = [row_error(c, text) for _level, c, text in warnings if c not in wanted]
        if errors:
            hints = [index for error in errors for index in error.suspects]
            suspects = [first_row + index for index in hints or self._warned_rows(len(warnings))]
            column = next((error.column for error in errors if error.column), "")
            raise type(errors[0])(str(errors[0]), column, suspects)
        if count > len(warnings):
            if not warnings:
                raise SyncError(_("MySQL hides its warnings; set max_error_count above 0."))
            raise RowError(
                _("The server lists only some of its warnings, so fewer rows are tried.")
            )

    def _warned_rows(self, count: int) -> list[int]:
        """MariaDB knows the row of each warning, even where its text does not tell."""
        version = re.search(r"(\d+)\.(\d+)\.\d+-MariaDB", self._database.connection.server_version)
        if not version or tuple(map(int, version.groups())) < _FIRST_WITH_ROW_NUMBERS:
            return []
        names = [f"@syncdeck_row_{number}" for number in range(count)]
        asking = "".join(
            f"GET DIAGNOSTICS CONDITION {number} {name} = ROW_NUMBER;"
            for number, name in enumerate(names, 1)
        )
        self._database.execute(f"BEGIN NOT ATOMIC {asking} END")
        return [
            int(row) - 1 for row in self._database.execute(f"SELECT {', '.join(names)}")[0] if row
        ]

    def _to_utc(self, values: pa.Array, column: Column) -> pa.Array:
        """Wall times are read in the session's own zone, and must come back from UTC unchanged."""
        walls = values.filter(wall_times(values)).unique()
        utc = self._shifted(walls.to_pylist(), self._zone, _UTC)
        back = pa.array(self._shifted(utc, _UTC, self._zone), pa.string())
        shifted = pa.array(utc, pa.string())
        is_lost = pc.not_equal(plain_seconds(back), plain_seconds(walls)).fill_null(True)
        # The server leaves alone what is out of its range, which as UTC may lie within it.
        is_beyond = pc.equal(plain_seconds(shifted), plain_seconds(walls)).fill_null(True)
        refuse_range(values, pc.is_in(values, walls.filter(pc.and_(is_lost, is_beyond))), column)
        refuse_skipped(values, walls.filter(is_lost).to_pylist(), column, self._zone)
        return pc.coalesce(shifted.take(pc.index_in(values, walls)), values)

    def _shifted(self, times: list[str], old_zone: str, new_zone: str) -> list[str]:
        literal, shifted = self._database.literal, list[str]()
        zones = f"{literal(old_zone)}, {literal(new_zone)}"
        for start in range(0, len(times), _TIMES_AT_ONCE):
            some = times[start : start + _TIMES_AT_ONCE]
            shifts = (f"CAST(CONVERT_TZ({literal(time or '')}, {zones}) AS CHAR)" for time in some)
            shifted += self._database.execute(f"SELECT {','.join(shifts)}")[0]
        return shifted

    def _load_data_sql(self) -> str:
        quote = self._database.quote
        fields, assignments = [], [f"{name} = {now}" for name, now in self._clocks.items()]
        for index, column in enumerate(self.spec.columns):
            decode = {"x": "UNHEX(@{})", "b": "CAST(CONV(@{}, 2, 10) AS UNSIGNED)"}
            if template := decode.get(_literal_prefix(column)):
                fields.append(f"@v{index}")
                assignments.append(f"{quote(column.name)} = {template.format(f'v{index}')}")
            else:
                fields.append(quote(column.name))
        verb = "REPLACE " if self.spec.conflict in (Conflict.REPLACE, Conflict.UPDATE) else ""
        return (
            f"LOAD DATA LOCAL INFILE 'rows' {verb}INTO TABLE {self.table_sql} "
            f"CHARACTER SET utf8mb4 ({', '.join(fields)})"
            + (f" SET {', '.join(assignments)}" if assignments else "")
        )

    def _insert_sql(self) -> tuple[bytes, bytes]:
        spec, quote = self.spec, self._database.quote
        verb = {Conflict.SKIP: "INSERT IGNORE", Conflict.REPLACE: "REPLACE"}.get(spec.conflict)
        columns = ", ".join([self.columns_sql, *self._clocks])
        start = f"{verb or 'INSERT'} INTO {self.table_sql} ({columns}) VALUES "
        if spec.conflict is not Conflict.UPDATE:
            return start.encode(), b""
        new = {name: f"VALUES({name})" for name in map(quote, spec.names)}
        spelt = set(map(quote, exactly_spelt(spec)))
        if spec.key:
            # A clash on another unique key, or with a key that differs in case, in an accent or
            # beyond the indexed prefix, would overwrite some other row. This subquery fails.
            key = [quote(name) for name in spec.key]
            same = " AND ".join(
                f"HEX({name}) <=> HEX(VALUES({name}))"
                if name in spelt
                else f"{name} <=> VALUES({name})"
                for name in key
            )
            guard = f"IF({same}, {new.pop(key[0])}, (SELECT NULL UNION ALL SELECT NULL))"
            new = {key[0]: guard, **new}
        updates = ", ".join(f"{name} = {value}" for name, value in new.items())
        return start.encode(), f" ON DUPLICATE KEY UPDATE {updates}".encode()


def _replacing_is_updating(database: Session, spec: LoadSpec) -> bool:
    """Whether LOAD DATA REPLACE, which takes half the time, leaves just what an upsert would."""
    table = spec.table
    is_whole = all(column.generated or column.name in spec.names for column in table.columns)
    if not is_whole or len(table.keys) != 1 or table.references or not spec.is_alone:
        return False
    if exactly_spelt(spec):
        return False
    # The keys tell of no index on an expression or a prefix, and triggers may be hidden.
    place = (table.name.schema, table.name.name)
    if database.execute(_UNIQUE_INDEXES, *place) != [(1, 0)]:
        return False
    return all(is_granted(database, table.name.schema, right) for right in ("DELETE", "TRIGGER"))


def _literal_prefix(column: Column) -> str:
    if column.type.kind is Kind.BINARY:
        return "x"
    return "b" if re.match(r"bit\b", column.type.name) else ""


def _field(values: pa.Array, column: Column, source: ColumnType | None) -> pa.Array:
    type_ = column.type
    if source and source.system == POSTGIS and is_mysql_geometry(type_):
        return postgis_to_mysql(values.view(pa.string()))
    if type_.kind is Kind.BINARY:
        return to_hex(values)
    if type_.kind is Kind.FLOAT and type_.precision == 32:
        # MySQL reads a double and then narrows it, which can land on the wrong float.
        return float_text(values.cast(pa.float32()).cast(pa.float64()))
    if type_.kind is Kind.INSTANT:
        return rewrite(values, pc.match_substring_regex(values, r":.*[+-]"), _in_utc)
    return values


def _in_utc(instants: pa.Array) -> pa.Array:
    return instants.cast(pa.timestamp("us", "UTC")).cast(pa.timestamp("us")).cast(pa.string())
