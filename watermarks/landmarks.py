"""Rows that loads left in their target, by which a later run sees what has become of it.

Pruning takes the oldest rows, and draining takes them all, perhaps but for a stray one. Only a
restore takes the newest and leaves earlier loads whole.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from engine.connectors.base import Connector
from engine.errors import unless_refused
from engine.plans import CopyPlan, Mode, Origin, ReadPlan
from engine.schema import Column, Kind, TableName
from watermarks.relation import KEY_KINDS, Relation, Row, all_of, any_of, short_digest
from watermarks.source import Source
from watermarks.values import is_below, lower

_END_ROWS = 3
_MOST_TRACES = 20
_MOST_FOUND = 1000
_LONGEST_COMPARED = 200
# A search that takes longer has no index to help it, and may use a hundredth of the time.
_SLOW_SECONDS, _REST = 1, 100


@dataclass(frozen=True)
class Landmark:
    """Some rows, by the conditions that find them at each end."""

    in_source: str
    in_target: str
    # Target columns, and a digest of their values in each row.
    columns: list[str]
    digests: list[str]


@dataclass(frozen=True)
class Trace:
    """One load, with any before it whose own traces were dropped."""

    at: float
    # The cursor's value in its last row.
    value: str
    last: Landmark
    # Its first rows and those before the last, unless they are too few to be told from stray ones.
    head: Landmark | None
    tail: Landmark | None
    # The lowest value of its rows that the watermark had passed already.
    late: str | None


@dataclass(frozen=True)
class Trail:
    # The oldest first, and further apart the older they are.
    traces: list[Trace] = field(default_factory=list)
    # A target that is slow to search is left alone until then.
    rests_until: float = 0

    @property
    def rests(self) -> bool:
        return time.time() < self.rests_until

    def with_trace(self, trace: Trace) -> Trail:
        traces = [*self.traces, trace]
        if len(traces) > _MOST_TRACES:

            def gap(n: int) -> float:
                return (traces[n + 1].at - traces[n - 1].at) / (trace.at - traces[n].at + 1)

            number = min(range(1, len(traces) - 2), key=gap)
            dropped = traces.pop(number)
            traces[number] = _with_late(traces[number], dropped.late)
        return replace(self, traces=traces)

    def with_late(self, value: str | None) -> Trail:
        """For a load that leaves no trace."""
        newest = (_with_late(each, value) for each in self.traces[-1:])
        return replace(self, traces=[*self.traces[:-1], *newest])


@dataclass(frozen=True)
class Loss:
    """The target lacks the last row that it was given."""

    # The cursor's value through which it still has an earlier load; None if it has none.
    kept: str | None
    # The lowest value of a late row that has gone, and the value of the last row.
    late: str | None
    last: str
    # The traces that are still true.
    trail: Trail


class Target:
    """An SQL table. If the user may not read it, it shows nothing."""

    def __init__(self, connector: Connector, name: TableName) -> None:
        self._connector, self._name = connector, name
        self._longest_search = 0.0

    def loss(self, source: Source, trail: Trail) -> Loss | None:
        with unless_refused():
            traces = list(trail.traces)
            while traces and not self._has(traces[-1].last):
                # A row that was deleted at both ends says nothing.
                if source.has_rows(traces[-1].last.in_source):
                    return self._loss(replace(trail, traces=traces))
                traces.pop()
        return None

    def rested(self, trail: Trail) -> Trail:
        """The trail, with the rest that this run's searches call for."""
        if self._longest_search < _SLOW_SECONDS:
            return trail
        return replace(trail, rests_until=time.time() + self._longest_search * _REST)

    def trace(
        self, source: Source, plan: CopyPlan, key: Sequence[str], condition: str, late: str | None
    ) -> Trace | None:
        """Of those source rows, which were just loaded. None if the last is not in the target."""
        names, cursor = target_names(plan), source.cursor
        if not (key and all(n in names and source.find(n).type.kind in KEY_KINDS for n in key)):
            key = [cursor.name] if cursor.name in names else []
        if not key:
            return None
        columns, shown = [cursor, *map(source.find, key)], [names[name] for name in key]
        if plan.write.mode is Mode.UPSERT:
            # An older version of the row must not pass for it.
            shown += [names[cursor.name]] if cursor.name in names else plan.write.columns

        def landmark(rows: Sequence[Row]) -> Landmark | None:
            if not rows or any(None in row for row in rows):
                return None
            keys = [dict(zip(key, map(str, row[1:]), strict=True)) for row in rows]
            there = any_of(*(self._table.matching({names[n]: k[n] for n in k}) for k in keys))
            found = Landmark(any_of(*map(source.matching, keys)), there, [*{*shown}], [])
            digests = self._digests(found)
            return replace(found, digests=sorted(digests)) if digests else None

        distinct = list(dict.fromkeys(columns))
        order = [distinct.index(each) for each in columns]
        newest, oldest = (
            [tuple(row[place] for place in order) for row in end(distinct, condition, _END_ROWS)]
            for end in (source.highest, source.lowest)
        )
        last = newest[:1]
        with unless_refused():
            if found := landmark(last):
                ends = ([row for row in rows if row not in last] for rows in (oldest, newest))
                head, tail = (landmark(rows) if len(rows) > 1 else None for rows in ends)
                return Trace(time.time(), last[0][0] or "", found, head, tail, late)
        return None

    def holds(self, source: Source, plan: CopyPlan, condition: str, *, by_cursor: bool) -> bool:
        """Whether it has the first or the last of those source rows, equal in all that compares.

        With `by_cursor`, that counts only if the cursor is among what compares.
        """
        names, chosen = target_names(plan), zip(plan.write.columns, plan.read.columns, strict=True)
        # They tell apart the rows of several sources.
        constants = {
            name: each.value
            for name, each in chosen
            if each.origin is Origin.CONSTANT and each.value and not each.transforms
        }
        with unless_refused():
            table = self._table
            pairs = ((source.find(old), table.find(new)) for old, new in names.items())
            columns = [read for read, written in pairs if _compares(read, written)]
            if not columns or (by_cursor and source.cursor not in columns):
                return False
            ends = [*source.lowest(columns, condition), *source.highest(columns, condition)]
            rows = (
                {
                    names[column.name]: text
                    for column, text in zip(columns, row, strict=True)
                    if text and len(text) <= _LONGEST_COMPARED
                }
                for row in ends
            )
            found = any_of(*(table.matching(row) for row in rows if row))
            started = time.monotonic()
            is_there = table.has_rows(all_of(found, table.matching(constants)))
            self._note_search(started)
            return is_there
        return False

    @cached_property
    def _table(self) -> Relation:
        return Relation(self._connector, ReadPlan(self._name))

    def _loss(self, trail: Trail) -> Loss:
        traces, late = list(trail.traces), None
        last, kept = traces[-1].value, None
        while traces and kept is None:
            trace = traces[-1]
            if self._has(trace.last) and (not trace.tail or self._has(trace.tail)):
                kept = trace.value
                continue
            traces.pop()
            late = _with_late(trace, late).late
            if trace.head and self._has(trace.head):
                # Part of a load is there, so all that was before it is.
                kept = traces[-1].value if traces else ""
        return Loss(kept, late, last, replace(trail, traces=traces))

    def _has(self, landmark: Landmark) -> bool:
        return self._digests(landmark) >= set(landmark.digests)

    def _digests(self, landmark: Landmark) -> set[str]:
        started, columns = time.monotonic(), [*map(self._table.find, landmark.columns)]
        rows = self._table.rows(columns, landmark.in_target, _MOST_FOUND)
        digests = {short_digest(repr(row)) for row in rows}
        self._note_search(started)
        return digests

    def _note_search(self, started: float) -> None:
        self._longest_search = max(self._longest_search, time.monotonic() - started)


def target_names(plan: CopyPlan) -> dict[str, str]:
    """The target column of each source column that is copied unchanged."""
    return {
        selected.value: name
        for name, selected in zip(plan.write.columns, plan.read.columns, strict=True)
        if selected.origin is Origin.COLUMN and not selected.transforms
    }


def late_value(source: Source, condition: str, mark: str | None) -> str | None:
    """The lowest value among those rows, if the watermark has passed it."""
    rows = source.lowest([source.cursor], condition) if mark else []
    value = rows[0][0] if rows else None
    return value if value and mark and not is_below(mark, value) else None


def _compares(read: Column, written: Column) -> bool:
    kinds = {read.type.kind, written.type.kind}
    return kinds <= {*KEY_KINDS} or kinds == {Kind.INSTANT}


def _with_late(trace: Trace, value: str | None) -> Trace:
    return replace(trace, late=lower(trace.late, value) or trace.late or value)
