"""The questions that an incremental load asks of its source."""

import hashlib
import re
from collections.abc import Sequence

import pyarrow as pa

from engine.arrays import contents
from engine.checks import cursor_error
from engine.coercion import fit
from engine.coercion.rule import Policy
from engine.connectors.base import Connector
from engine.errors import SyncError
from engine.messages import compose
from engine.messages import gettext as _
from engine.plans import ReadPlan
from engine.schema import TEXT, Column, Kind
from watermarks.relation import KEY_KINDS, NOTHING, Relation, Row, all_of, any_of, none_of

# Each is the values of a key, but for the last column its lowest and its highest.
KeyRuns = list[list[str]]

_MOST_LISTED = 5_000_000
# Two such lists go into one condition, and SQLite takes 1,000 terms.
_MOST_RUNS = 400


class Source(Relation):
    """One table or query, seen by its cursor."""

    def __init__(self, connector: Connector, plan: ReadPlan, cursor: str) -> None:
        super().__init__(connector, plan)
        if error := cursor_error(connector, self.columns, cursor):
            raise SyncError(_(error.template) % error.values)
        self.cursor = self.find(cursor)
        self.is_null = f"{self.database.quote(cursor)} IS NULL"

    def between(self, low: str | None, high: str | None) -> str:
        """Both ends count. With no `high` there are no rows."""
        return NOTHING if high is None else all_of(self.at_least(low), self.compare("<=", high))

    def within(self, after: str | None, through: str | None) -> str:
        ends = ((">", after), ("<=", through))
        return all_of(*(self.compare(sign, end) for sign, end in ends if end))

    def at_least(self, value: str | None) -> str:
        return none_of(self.is_null) if value is None else self.compare(">=", value)

    def compare(self, operator: str, value: str) -> str:
        return self.database.compare(self.cursor, operator, value)

    def value(self, typed: str) -> str:
        """A value as a user typed it, in the form that the cursor's values have."""
        if self.cursor.type.kind is Kind.BINARY:
            if not (digits := re.fullmatch(r"(?:[0\\]x)?([0-9a-f]{1,16})", typed.lower())):
                raise SyncError(_("Write the value in hex digits, like 0x07d1."))
            return "\\x" + digits[1].zfill(16)
        values, reasons = fit(pa.array([typed]), TEXT, self.cursor.type, Policy(rounding=True))
        if reasons:
            raise SyncError(compose(t"{reasons[0]}."))
        return str(values[0].as_py())

    def newest(self, floor: str | None, *, until_now: bool = False) -> str | None:
        database, name = self.database, self.database.quote(self.cursor.name)
        present = database.present(self.cursor) if until_now else ""
        return self.last(all_of(self.at_least(floor), present and f"{name} <= {present}"))

    def first(self, condition: str) -> str | None:
        return next((value for (value,) in self.lowest([self.cursor], condition)), None)

    def last(self, condition: str) -> str | None:
        return next((value for (value,) in self.highest([self.cursor], condition)), None)

    def lowest(self, columns: Sequence[Column], condition: str, most: int = 1) -> list[Row]:
        return self._end(columns, condition, most, "ASC")

    def highest(self, columns: Sequence[Column], condition: str, most: int = 1) -> list[Row]:
        return self._end(columns, condition, most, "DESC")

    def key_runs(self, key: Sequence[str], condition: str) -> KeyRuns | None:
        """Exactly the keys of those rows, or None if they cannot be listed briefly."""
        columns = [self.find(name) for name in key]
        if not columns or any(column.type.kind not in KEY_KINDS for column in columns):
            return None
        is_dense = columns[-1].type.kind is Kind.INTEGER
        most = _MOST_LISTED if is_dense and len(columns) == 1 else _MOST_RUNS * 100
        runs: KeyRuns = []
        listed, following = 0, ""
        for *start, last in self.rows(columns, condition, most, self.database.quote_all(key)):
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
        compare, columns = self.database.compare, [self.find(name) for name in key]
        terms = []
        for *start, low, high in runs:
            same = [compare(c, "=", value) for c, value in zip(columns, start, strict=False)]
            ends = [("=", low)] if low == high else [(">=", low), ("<=", high)]
            terms.append(" AND ".join([*same, *(compare(columns[-1], *end) for end in ends)]))
        # Else a NULL in a row's key would make this condition and its opposite both fail.
        known = [f"{self.database.quote(c.name)} IS NOT NULL" for c in columns if c.nullable]
        return all_of(*known, any_of(*terms))

    def key_digest(self, condition: str) -> str | None:
        """It changes when a row joins or leaves those rows, however many. None without a key."""
        if not self.keys:
            return None
        database, columns = self.database, [self.find(name) for name in self.keys[0]]
        names, hashes = database.quote_all(self.keys[0]), [hashlib.sha256() for _column in columns]
        for _columns, values in database.batches(
            f"{self.select(names, condition)} ORDER BY {names}", columns
        ):
            for hashed, column in zip(hashes, values, strict=True):
                hashed.update(contents(column))
        return "".join(hashed.hexdigest() for hashed in hashes)

    def _end(self, columns: Sequence[Column], condition: str, most: int, way: str) -> list[Row]:
        order = f"{self.database.quote(self.cursor.name)} {way}"
        return list(self.rows(columns, all_of(self.at_least(None), condition), most, order))
