"""Rows into SQL Server, a whole batch in one statement.

The driver's bulk copy is not used: it cannot ask the server to keep NULLs, so a NULL would become
the column's default, and it has no upsert.
"""

from abc import abstractmethod
from datetime import datetime, timedelta, tzinfo
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import (
    FREE_TEXT,
    contents,
    join,
    joined_lines,
    json_strings,
    mend,
    mismatches,
)
from engine.batch import Batch
from engine.connectors.sql.database import RowError
from engine.connectors.sql.loader import Conflict, Load, LoadSpec
from engine.connectors.sql.silent_changes import (
    Repertoire,
    refuse_range,
    refuse_rounding,
    refuse_skipped,
    wall_times,
)
from engine.connectors.sqlserver import catalog, types
from engine.connectors.sqlserver.session import Session
from engine.connectors.sqlserver.writes import Statements
from engine.datax.javatypes import to_base64
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import Column, Kind

# Compiling a list of literals costs more than twice as much for twice the rows.
_LITERAL_ROWS = 1000
# The values that each of the old time types keeps as they are, and the first and last of them.
_COARSE_TIMES = {
    "datetime": (r".{19}(\.\d{1,2}|\.\d\d[037]0*)?", "1753-01-01", "9999-12-31 23:59:59.998"),
    "smalldatetime": (r".{17}00(\.0*)?", "1900-01-01", "2079-06-06 23:59:29"),
}
# One past 14 hours, or with seconds, as local mean times have.
_ODD_OFFSET = r":.*[+-](1[5-9]|2\d|14:(0[1-9]|[1-5])|\d\d:\d\d:)"
_XML_ENCODING = r"""^(\x{feff}?<\?xml\s[^>]*?)\s+encoding\s*=\s*(?:"[^"]*"|'[^']*')"""
_SMALLEST_FLOATS = {32: 2.0**-126, 64: 2.0**-1022}


class _SetLoad(Load[Session]):
    def __init__(self, database: Session, spec: LoadSpec) -> None:
        super().__init__(database, spec)
        for column in spec.columns:
            catalog.require_plain_type(column)
        identity = database.identity(spec.table.name)
        self._writes_identity = identity in spec.names
        counts_new = bool(spec.key and database.execute(catalog.DROPS_DUPLICATES, self.table_sql))
        self._statements = Statements(database, spec, identity, counts_new=counts_new)
        self._repertoires = {
            column.type.collation: Repertoire(partial(database.echo, column.type.collation))
            for column in spec.columns
            if types.has_code_page(column.type)
        }

    @abstractmethod
    def _write(self, batch: Batch, encoded: Any) -> None: ...

    def send(self, batch: Batch, encoded: Any) -> int:
        for values, column in zip(batch.values, self.spec.columns, strict=True):
            self._screen(values, column)
        database = self._database
        database.allow_identities(self.table_sql if self._writes_identity else "")
        try:
            self._write(batch, encoded)
        except RowError as error:
            # Some errors, such as a trigger's, cost the whole transaction and not just the row.
            if database.execute("SELECT XACT_STATE()") != [(1,)]:
                raise SyncError(
                    _("SQL Server ended the whole load for one row: {error}", error=error)
                ) from None
            raise
        return 0

    def finish(self) -> None:
        self._database.allow_identities("")

    def _execute(self, rows: int, statement: str, *parameters: str) -> None:
        [(inserted, due)] = self._database.execute(statement, *parameters)
        if inserted < (rows if self.spec.conflict is Conflict.REJECT else due):
            raise RowError(_("its key is taken, and the table would drop it (IGNORE_DUP_KEY)."))

    def _fields(self, batch: Batch) -> list[pa.Array]:
        fields = list(map(self._normalized, batch.values, self.spec.columns, strict=False))
        if self._statements.numbers_rows:
            fields.append(pa.arange(0, len(batch)).cast(pa.string()))
        return fields

    def _normalized(self, values: pa.Array, column: Column) -> pa.Array:
        type_ = column.type
        if type_.name == "xml":
            # It arrives as UTF-16, and may declare nothing else. The server keeps no declaration.
            return pc.replace_substring_regex(values, _XML_ENCODING, r"\1")
        if type_.kind is Kind.FLOAT and type_.precision == 32:
            # The server reads a real by way of a float, and would round the short text twice.
            return values.cast(pa.float32()).cast(pa.float64()).cast(pa.string())
        if type_.kind is Kind.DECIMAL and (pc.max(pc.binary_length(values)).as_py() or 0) > 38:
            return pc.replace_substring_regex(values, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
        if type_.kind is Kind.INSTANT:
            values = pc.replace_substring_regex(values, r"(:\d\d(\.\d+)?[+-]\d\d)$", r"\1:00")
            if zone := self._database.zone:
                return mend(values, wall_times(values), partial(_with_offset, zone))[0]
        return values

    def _screen(self, values: pa.Array, column: Column) -> None:
        """The server rounds these in silence, or gives up the whole transaction for them."""
        type_ = column.type
        beyond, rounded = None, None
        if types.has_code_page(type_):
            self._repertoires[type_.collation].check(values, column)
        elif type_.name in _COARSE_TIMES:
            exact, first, last = _COARSE_TIMES[type_.name]
            beyond = pc.or_(pc.less(values, first), pc.greater(values, last))
            rounded = mismatches(values, exact)
        elif type_.kind is Kind.TIME:
            beyond = pc.starts_with(values, "24")
        elif type_.kind is Kind.INSTANT:
            if zone := self._database.zone:
                walls = values.filter(wall_times(values)).unique().to_pylist()
                skipped = [wall for wall in walls if _is_skipped(zone, wall)]
                refuse_skipped(values, skipped, column, str(zone))
            beyond = pc.match_substring_regex(self._normalized(values, column), _ODD_OFFSET)
        elif type_.kind is Kind.FLOAT:
            sizes = pc.abs(self._normalized(values, column).cast(pa.float64()))
            smallest = _SMALLEST_FLOATS[type_.precision or 64]
            rounded = pc.and_(pc.greater(sizes, 0), pc.less(sizes, smallest))
        elif type_.name in ("money", "smallmoney"):
            most = "922337203685477.5807" if type_.name == "money" else "214748.3647"
            amounts = values.cast(pa.decimal256(76, 40))
            beyond = pc.greater(pc.abs(amounts), pa.scalar(most).cast(amounts.type))
        if beyond is not None:
            refuse_range(values, beyond, column)
        if rounded is not None and not self.spec.rounding:
            refuse_rounding(values, rounded, column)


class JsonLoad(_SetLoad):
    """A batch goes as one JSON parameter."""

    def encode(self, batch: Batch) -> pa.Array:
        kinds = chain((column.type.kind for column in self.spec.columns), [Kind.INTEGER])
        return joined_lines(
            list(map(_json_value, self._fields(batch), kinds, strict=False)), ",", "null", "],["
        )

    def _write(self, batch: Batch, encoded: pa.Array) -> None:
        call = "EXEC sp_executesql %s, N'@rows nvarchar(max)', %s"
        rows = f"[[{str(contents(encoded)[:-2], 'utf-8')}]"
        self._execute(len(batch), call, self._statements.from_json(), rows)


class LiteralLoad(_SetLoad):
    """For a database that has no OPENJSON."""

    def encode(self, batch: Batch) -> range:
        # How a row is spelt depends on the others in its statement, which only `send` knows.
        return range(len(batch))

    def _write(self, batch: Batch, encoded: range) -> None:  # noqa: ARG002
        step = self.spec.batch_size or _LITERAL_ROWS
        for start in range(0, len(batch), step):
            piece = batch.slice(start, step)
            self._execute(len(piece), self._statements.from_literals(self._fields(piece)))


def _json_value(values: pa.Array, kind: Kind) -> pa.Array:
    if kind in FREE_TEXT:
        return json_strings(values)
    return join('"', to_base64(values) if kind is Kind.BINARY else values, '"')


def _with_offset(zone: tzinfo, wall: str) -> str:
    time = datetime.fromisoformat(wall).replace(tzinfo=zone, microsecond=0)
    return wall + time.isoformat()[len("YYYY-MM-DD hh:mm:ss") :]


def _is_skipped(zone: tzinfo, wall: str) -> bool:
    # In a gap, the second fold has the offset that follows it, which is the greater one.
    time = datetime.fromisoformat(wall)
    before, after = (zone.utcoffset(time.replace(fold=fold)) or timedelta() for fold in (0, 1))
    return before < after
