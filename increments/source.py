"""The questions that an increment asks of its source. Values are the connector's own text."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from django.utils.translation import gettext as _

from engine.arrays import contents
from engine.batch import show
from engine.checks import cursor_error
from engine.connectors.base import Connector
from engine.connectors.sql.database import OpenTransactions
from engine.errors import SyncError
from engine.fitting import fit
from engine.fitting.rule import Policy
from engine.plans import ReadPlan
from engine.schema import TEXT, Column, Kind

# Each is the values of a key, but for the last column its lowest and its highest.
KeyRuns = list[list[str]]

NOTHING = "1 = 0"
# More rows than this are counted instead of being looked at.
_MOST_DIGESTED = 1000
_MOST_LISTED = 5_000_000
# Two such lists go into one condition, and SQLite takes 1,000 terms.
_MOST_RUNS = 400
_KEY_KINDS = (Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.DATE, Kind.DATETIME)


def all_of(*conditions: str) -> str:
    if NOTHING in conditions:
        return NOTHING
    return " AND ".join(f"({condition})" for condition in conditions if condition)


def any_of(*conditions: str) -> str:
    """An empty condition is true of every row."""
    if "" in conditions:
        return ""
    return " OR ".join(f"({each})" for each in conditions if each != NOTHING) or NOTHING


def none_of(condition: str) -> str:
    return {NOTHING: "", "": NOTHING}.get(condition, f"NOT ({condition})")


def narrowed(plan: ReadPlan, condition: str) -> ReadPlan:
    # The line break ends any comment that the user's filter ends in.
    own = plan.where.strip().rstrip(";")
    return replace(plan, where=all_of(own and own + "\n", condition))


class Source:
    """One table or query, seen by its cursor."""

    def __init__(self, connector: Connector, plan: ReadPlan, cursor: str) -> None:
        self._plan = replace(plan, columns=())
        for script in plan.session_sql:
            for statement in connector.statements(script):
                connector.as_database().execute(statement)
        table = connector.describe(plan.table) if plan.table else None
        self._columns = table.columns if table else connector.read_columns(self._plan)
        if error := cursor_error(connector, self._columns, cursor):
            raise SyncError(_(error.template) % error.values)
        self._database = connector.as_database()
        self.cursor = self._find(cursor)
        self.keys = (*table.sure_keys, *table.keys) if table else ()
        self.is_null = f"{self._database.quote(cursor)} IS NULL"

    def between(self, low: str | None, high: str | None) -> str:
        """Both ends count. With no `high` there are no rows."""
        return NOTHING if high is None else all_of(self.at_least(low), self.compare("<=", high))

    def at_least(self, value: str | None) -> str:
        return none_of(self.is_null) if value is None else self.compare(">=", value)

    def compare(self, operator: str, value: str) -> str:
        return self._database.compare(self.cursor, operator, value)

    def value(self, typed: str) -> str:
        """A value as a user typed it, in the form that the cursor's values have."""
        if self.cursor.type.kind is Kind.BINARY:
            if not (digits := re.fullmatch(r"(?:[0\\]x)?([0-9a-f]{1,16})", typed.lower())):
                raise SyncError(_("Write the value in hex digits, like 0x07d1."))
            return "\\x" + digits[1].zfill(16)
        values, reasons = fit(pa.array([typed]), TEXT, self.cursor.type, Policy(rounding=True))
        if reasons:
            raise SyncError(f"{reasons[0]}.")
        return str(values[0].as_py())

    def newest(self, floor: str | None, *, until_now: bool = False) -> str | None:
        database, name = self._database, self._database.quote(self.cursor.name)
        present = database.present(self.cursor) if until_now else ""
        condition = all_of(self.at_least(floor), present and f"{name} <= {present}")
        rows = list(self._rows([self.cursor], condition, 1, f"{name} DESC"))
        return rows[0][0] if rows else None

    def open_transactions(self) -> OpenTransactions | None:
        return self._database.open_transactions(self.cursor)

    def has_rows(self, condition: str) -> bool:
        if condition == NOTHING:
            return False
        return bool(self._database.execute(self._database.limited(self._select("1", condition), 1)))

    def count(self, condition: str) -> int:
        if condition == NOTHING:
            return 0
        return int(self._database.execute(self._select("COUNT(*)", condition))[0][0])

    def digest(self, condition: str) -> str | None:
        """It changes when any of those rows does. None if they are too many to look at."""
        rows = sorted(
            hashlib.sha256(repr(row).encode()).digest()
            for row in self._rows(self._columns, condition, _MOST_DIGESTED + 1)
        )
        return hashlib.sha256(b"".join(rows)).hexdigest() if len(rows) <= _MOST_DIGESTED else None

    def key_runs(self, key: Sequence[str], condition: str) -> KeyRuns | None:
        """Exactly the keys of those rows, or None if they cannot be listed briefly."""
        columns = [self._find(name) for name in key]
        if not columns or any(column.type.kind not in _KEY_KINDS for column in columns):
            return None
        is_dense = columns[-1].type.kind is Kind.INTEGER
        most = _MOST_LISTED if is_dense and len(columns) == 1 else _MOST_RUNS * 100
        runs: KeyRuns = []
        listed, following = 0, ""
        for *start, last in self._rows(columns, condition, most, self._database.quote_all(key)):
            listed += 1
            if len(runs) > _MOST_RUNS or last is None or None in start:
                # The rest is read all the same, so that the connection can be used again.
                listed = most
            elif runs and last == following and runs[-1][:-2] == start:
                runs[-1][-1] = last
            else:
                runs.append([*map(str, start), last, last])
            # Between neighbouring whole numbers there is no room for a row that comes late.
            following = str(int(last) + 1) if is_dense and last and last.isdigit() else ""
        return runs if listed < most and len(runs) <= _MOST_RUNS else None

    def among(self, key: Sequence[str], runs: KeyRuns) -> str:
        compare, columns = self._database.compare, [self._find(name) for name in key]
        terms = []
        for *start, low, high in runs:
            same = [compare(c, "=", value) for c, value in zip(columns, start, strict=False)]
            ends = [("=", low)] if low == high else [(">=", low), ("<=", high)]
            terms.append(" AND ".join([*same, *(compare(columns[-1], *end) for end in ends)]))
        # Else a NULL in a row's key would make this condition and its opposite both fail.
        known = [f"{self._database.quote(c.name)} IS NOT NULL" for c in columns if c.nullable]
        return all_of(*known, any_of(*terms))

    def key_digest(self, condition: str) -> str | None:
        """It changes when a row joins or leaves those rows, however many. None without a key."""
        if not self.keys:
            return None
        database, columns = self._database, [self._find(name) for name in self.keys[0]]
        names, hashes = database.quote_all(self.keys[0]), [hashlib.sha256() for _column in columns]
        for _columns, values in database.batches(
            f"{self._select(names, condition)} ORDER BY {names}", columns
        ):
            for hashed, column in zip(hashes, values, strict=True):
                hashed.update(contents(column))
        return "".join(hashed.hexdigest() for hashed in hashes)

    def _find(self, name: str) -> Column:
        for column in self._columns:
            if column.name == name:
                return column
        message = _("The source has no column %(names)s: restore it, or edit and save the job.")
        raise SyncError(message % {"names": name})

    def _select(self, what: str, condition: str) -> str:
        return self._database.select(narrowed(self._plan, condition), [what])

    def _rows(
        self, columns: Sequence[Column], condition: str, most: int, order: str = ""
    ) -> Iterator[tuple[str | None, ...]]:
        if condition == NOTHING:
            return
        database = self._database
        query = self._select(database.quote_all([column.name for column in columns]), condition)
        query = database.limited(query + (f" ORDER BY {order}" if order else ""), most)
        for _columns, values in database.batches(query, columns):
            yield from zip(*map(_texts, values), strict=True)


def _texts(values: pa.Array) -> list[str | None]:
    return list(values.to_pylist() if values.type == pa.string() else map(show, values))
