"""How far a cursor is settled: below which value no row can still turn up.

A row whose cursor is lower than one that has been seen was stamped before that sighting, by a
transaction that was open then or had ended. So a value is settled once the transactions that
were open when it was sighted have ended. So it does not matter in which zone stamps are made.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from engine.connectors.sql.connector import SqlConnector
from engine.connectors.sql.database import OpenTransactions
from engine.schema import Column, Kind
from jobs.spec import DEFAULT_LOOK_BACK
from watermarks.hashes import HASH
from watermarks.source import Source
from watermarks.values import TIME, earlier, higher

# An application may read its clock this long before it begins its transaction.
_GRACE_SECONDS = 2
# Transactions younger than this are waited for, as most end in a moment.
_PATIENCE_SECONDS = 2.5
_POLL_SECONDS = 0.1
_MOST_SIGHTINGS = 30
_LOOK_BACK = "look-back"


@dataclass(frozen=True)
class Sighting:
    value: str
    at: float
    # The transactions that were open.
    beside: list[str]
    # It was made when nothing could be stamped with this value any more.
    closes: bool = False

    def is_clear(self, open_now: OpenTransactions, now: float) -> bool:
        return not any(
            name in self.beside or (age is not None and now - age <= self.at)
            for name, age in open_now.items()
        )


@dataclass(frozen=True)
class Settled:
    # No row can turn up below this.
    floor: str | None = None
    # The newest value that is not in the future, and when it was first seen.
    latest: str | None = None
    seen_at: float = 0
    # No more rows are expected with this value either.
    closed: str | None = None
    pending: list[Sighting] = field(default_factory=list)
    # The source showed its open transactions when it was last asked.
    is_exact: bool = True


class Settler:
    def __init__(
        self, source: Source, look_back: int | None, on_floor: Callable[[str | None], None]
    ) -> None:
        """`on_floor` is told each floor before anything else is asked about the rows below it."""
        self._source, self._look_back, self._on_floor = source, look_back, on_floor

    def advance(self, state: Settled) -> Settled:
        state = self._advance(state)
        self._on_floor(state.floor)
        return state

    def _advance(self, state: Settled) -> Settled:
        # A stamp from the future must not settle the times that are yet to come.
        latest = self._source.newest(state.floor, until_now=True)
        now = time.time()
        if latest is not None and latest != state.latest:
            closes = not _tie_seconds(self._source.cursor, latest)
            return self._look(replace(state, latest=latest, seen_at=now), closes=closes)
        if state.latest is not None and not self._seconds_to_close(state):
            has_closing = any(s.closes and s.value == state.latest for s in state.pending)
            if state.closed != state.latest and not has_closing:
                return self._look(state, closes=True)
        return self._clear(state, self._open())[0] if state.pending else state

    def close(self, state: Settled) -> Settled:
        """Wait for the rows that tie with the latest, if that takes only a moment."""
        seconds = self._seconds_to_close(state)
        if state.latest in (None, state.closed) or state.pending or seconds > _GRACE_SECONDS + 1:
            return state
        time.sleep(seconds)
        state = self._look(state, closes=True)
        self._on_floor(state.floor)
        return state

    def _seconds_to_close(self, state: Settled) -> float:
        lasting = _tie_seconds(self._source.cursor, state.latest or "")
        return max(state.seen_at + lasting - time.time(), 0)

    def _open(self) -> tuple[OpenTransactions, bool]:
        shown = self._source.open_transactions()
        seconds = (
            DEFAULT_LOOK_BACK if shown is None and self._look_back is None else self._look_back
        )
        # A look-back acts as a transaction that is always that old.
        return (shown or {}) | ({_LOOK_BACK: seconds} if seconds else {}), shown is not None

    def _look(self, state: Settled, *, closes: bool) -> Settled:
        assert state.latest is not None
        at = time.time()
        open_now, _is_exact = seen = self._open()
        sighting = Sighting(state.latest, at, sorted(open_now.keys() - {_LOOK_BACK}), closes)
        floor = state.floor
        ages = [math.inf if age is None else age for age in open_now.values()]
        # Whatever is open began at most this long before the latest stamp was made.
        if (bound := earlier(state.latest, max(ages, default=0) + _GRACE_SECONDS)) is not None:
            floor = higher(floor, bound)
        state = replace(state, floor=floor, pending=[*state.pending[:_MOST_SIGHTINGS], sighting])
        state, oldest = self._clear(state, seen)
        if bound is not None and not closes:
            return state
        while state.pending and oldest < _PATIENCE_SECONDS > time.time() - at:
            time.sleep(_POLL_SECONDS)
            state, oldest = self._clear(state, self._open())
        return state

    def _clear(self, state: Settled, seen: tuple[OpenTransactions, bool]) -> tuple[Settled, float]:
        """Also gives the age of the oldest transaction that is still in the way."""
        open_now, is_exact = seen
        # The ages were read a moment ago, and erring early only makes a transaction seem older.
        now = time.time() - _POLL_SECONDS
        floor, closed, pending = state.floor, state.closed, []
        for sighting in state.pending:
            if not sighting.is_clear(open_now, max(now, sighting.at)):
                pending.append(sighting)
            elif sighting.closes:
                floor, closed = higher(floor, sighting.value), sighting.value
            else:
                floor = higher(floor, earlier(sighting.value, _GRACE_SECONDS) or sighting.value)
        oldest = max((age or 0 for age in open_now.values()), default=0)
        if pending:
            oldest = max(oldest, now - pending[0].at)
        state = replace(state, floor=floor, closed=closed, pending=pending, is_exact=is_exact)
        return state, oldest


def await_commits(database: SqlConnector, ended_at: float) -> None:
    """Most transactions that are open as a window ends commit in a moment."""
    waiting = None
    while time.time() < ended_at + _PATIENCE_SECONDS:
        if (shown := database.open_transactions(HASH)) is not None:
            young = {name for name, age in shown.items() if (age or 0) <= _PATIENCE_SECONDS}
            if not (waiting := young if waiting is None else waiting & young):
                return
        time.sleep(_POLL_SECONDS)


def _tie_seconds(cursor: Column, value: str) -> float:
    """For how long after a value is seen other rows may still be stamped with it."""
    match = TIME.fullmatch(value)
    # Two days back, in whatever zone, no clock is still stamping rows.
    if not match or value[:10] < str(date.today() - timedelta(days=2)):
        return 0
    is_day = cursor.type.kind is Kind.DATE or not match[1]
    return _GRACE_SECONDS + (24 * 3600 if is_day else 1)
