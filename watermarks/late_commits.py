"""How far a cursor is settled: below which value no row can still turn up.

A row whose cursor is lower than one that has been seen was stamped before that observation, by a
transaction that was open then or had ended. So a value is settled once the transactions that
were open when it was observed have ended. So it does not matter in which zone stamps are made.
"""

import math
import time
from copy import replace
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Protocol

from msgspec import Struct, field

from engine.connectors.base import OpenTransactions, SqlConnector
from engine.schema import Kind
from jobs.spec import DEFAULT_LOOK_BACK
from watermarks.row_hashes import HASH
from watermarks.source import Source
from watermarks.values import TIME, earlier, higher

# An application may read its clock this long before it begins its transaction.
_GRACE_SECONDS = 2
# Transactions younger than this are waited for, as most end in a moment.
_WAIT_SECONDS = 2.5
_POLL_SECONDS = 0.1
_MOST_OBSERVATIONS = 30
_LOOK_BACK = "look-back"


class Clock(Protocol):
    """The `time` module is one."""

    def time(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...


class Observation(Struct, frozen=True):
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


class SettledRange(Struct, frozen=True):
    # No row can turn up below this.
    floor: str | None = None
    # The newest value that is not in the future, and when it was first seen.
    latest: str | None = None
    seen_at: float = 0
    # No more rows are expected with this value either.
    closed: str | None = None
    pending: list[Observation] = field(default_factory=list)
    # The source showed its open transactions when it was last asked.
    is_exact: bool = True


@dataclass(frozen=True)
class CommitTracker:
    source: Source
    look_back: int | None
    clock: Clock = time

    def advance(self, state: SettledRange) -> SettledRange:
        # A stamp from the future must not settle the times that are yet to come.
        latest = self.source.newest(state.floor, until_now=True)
        now = self.clock.time()
        if latest is not None and latest != state.latest:
            closes = not self._tie_seconds(latest)
            return self._observe(replace(state, latest=latest, seen_at=now), closes=closes)
        if state.latest is not None and not self._seconds_to_close(state):
            has_closing = any(s.closes and s.value == state.latest for s in state.pending)
            if state.closed != state.latest and not has_closing:
                return self._observe(state, closes=True)
        return self._clear(state, self._open())[0] if state.pending else state

    def close(self, state: SettledRange) -> SettledRange:
        """Wait for the rows that tie with the latest, if that takes only a moment."""
        seconds = self._seconds_to_close(state)
        if state.latest in (None, state.closed) or state.pending or seconds > _GRACE_SECONDS + 1:
            return state
        self.clock.sleep(seconds)
        return self._observe(state, closes=True)

    def _seconds_to_close(self, state: SettledRange) -> float:
        lasting = self._tie_seconds(state.latest or "")
        return max(state.seen_at + lasting - self.clock.time(), 0)

    def _open(self) -> tuple[OpenTransactions, bool]:
        shown = self.source.database.open_transactions(self.source.cursor)
        seconds = DEFAULT_LOOK_BACK if shown is None and self.look_back is None else self.look_back
        # A look-back acts as a transaction that is always that old.
        return (shown or {}) | ({_LOOK_BACK: seconds} if seconds else {}), shown is not None

    def _observe(self, state: SettledRange, *, closes: bool) -> SettledRange:
        assert state.latest is not None
        at = self.clock.time()
        open_now, _is_exact = seen = self._open()
        observation = Observation(state.latest, at, sorted(open_now.keys() - {_LOOK_BACK}), closes)
        floor = state.floor
        ages = [math.inf if age is None else age for age in open_now.values()]
        # Whatever is open began at most this long before the latest stamp was made.
        if (bound := earlier(state.latest, max(ages, default=0) + _GRACE_SECONDS)) is not None:
            floor = higher(floor, bound)
        state = replace(
            state, floor=floor, pending=[*state.pending[:_MOST_OBSERVATIONS], observation]
        )
        state, oldest = self._clear(state, seen)
        if bound is not None and not closes:
            return state
        while state.pending and oldest < _WAIT_SECONDS > self.clock.time() - at:
            self.clock.sleep(_POLL_SECONDS)
            state, oldest = self._clear(state, self._open())
        return state

    def _clear(
        self, state: SettledRange, seen: tuple[OpenTransactions, bool]
    ) -> tuple[SettledRange, float]:
        """Also gives the age of the oldest transaction that is still in the way."""
        open_now, is_exact = seen
        # The ages were read a moment ago, and erring early only makes a transaction seem older.
        now = self.clock.time() - _POLL_SECONDS
        floor, closed, pending = state.floor, state.closed, []
        for observation in state.pending:
            if not observation.is_clear(open_now, max(now, observation.at)):
                pending.append(observation)
            elif observation.closes:
                floor, closed = higher(floor, observation.value), observation.value
            else:
                floor = higher(
                    floor, earlier(observation.value, _GRACE_SECONDS) or observation.value
                )
        oldest = max((age or 0 for age in open_now.values()), default=0)
        if pending:
            oldest = max(oldest, now - pending[0].at)
        state = replace(state, floor=floor, closed=closed, pending=pending, is_exact=is_exact)
        return state, oldest

    def _tie_seconds(self, value: str) -> float:
        """For how long after a value is seen other rows may still be stamped with it."""
        match = TIME.fullmatch(value)
        # Two days back, in whatever zone, no clock is still stamping rows.
        if not match or value[:10] < str(date.fromtimestamp(self.clock.time()) - timedelta(days=2)):
            return 0
        is_day = self.source.cursor.type.kind is Kind.DATE or not match[1]
        return _GRACE_SECONDS + (24 * 3600 if is_day else 1)


def await_commits(database: SqlConnector, ended_at: float, clock: Clock = time) -> None:
    """Most transactions that are open as a window ends commit in a moment."""
    waiting = None
    while clock.time() < ended_at + _WAIT_SECONDS:
        if (shown := database.open_transactions(HASH)) is not None:
            young = {name for name, age in shown.items() if (age or 0) <= _WAIT_SECONDS}
            if not (waiting := young if waiting is None else waiting & young):
                return
        clock.sleep(_POLL_SECONDS)
