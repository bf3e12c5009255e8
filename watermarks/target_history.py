"""Rows that loads left in their target, by which a later run sees what has become of it.

Pruning takes the oldest rows, and draining takes them all, perhaps but for a stray one. Only a
restore takes the newest and leaves earlier loads whole.
"""

import time
from collections.abc import Sequence
from copy import replace
from functools import cached_property

from msgspec import Struct, field

from engine.connectors.base import Connector
from engine.errors import unless_refused
from engine.plans import CopyPlan, Mode, Origin, ReadPlan
from engine.schema import Column, Kind, TableName
from watermarks.relation import KEY_KINDS, Relation, Row, all_of, any_of, short_digest
from watermarks.source import Source
from watermarks.values import is_below, lower

_END_ROWS = 3
_MOST_LOADS = 20
_MOST_FOUND = 1000
_LONGEST_COMPARED = 200
# A search that takes longer has no index to help it, and may use a hundredth of the time.
_SLOW_SECONDS, _PAUSE = 1, 100


class RowSample(Struct, frozen=True):
    """Some rows, by the conditions that find them at each end."""

    in_source: str
    in_target: str
    # Target columns, and a digest of their values in each row.
    columns: list[str]
    digests: list[str]


class LoadSample(Struct, frozen=True):
    """One load, with any before it whose own samples were dropped."""

    at: float
    # The cursor's value in its last row.
    value: str
    last: RowSample
    # Its first rows and those before the last, unless they are too few to be told from stray ones.
    head: RowSample | None
    tail: RowSample | None
    # The lowest value of its rows that the watermark had passed already.
    late: str | None


class TargetHistory(Struct, frozen=True):
    # The oldest first, and further apart the older they are.
    loads: list[LoadSample] = field(default_factory=list, name="traces")
    # A target that is slow to search is left alone until then.
    paused_until: float = field(default=0, name="rests_until")

    @property
    def is_paused(self) -> bool:
        return time.time() < self.paused_until

    def with_load(self, load: LoadSample) -> TargetHistory:
        loads = [*self.loads, load]
        if len(loads) > _MOST_LOADS:

            def gap(n: int) -> float:
                return (loads[n + 1].at - loads[n - 1].at) / (load.at - loads[n].at + 1)

            number = min(range(1, len(loads) - 2), key=gap)
            dropped = loads.pop(number)
            loads[number] = _with_late(loads[number], dropped.late)
        return replace(self, loads=loads)

    def with_late(self, value: str | None) -> TargetHistory:
        """For a load that leaves no sample."""
        newest = (_with_late(each, value) for each in self.loads[-1:])
        return replace(self, loads=[*self.loads[:-1], *newest])


class Loss(Struct, frozen=True):
    """The target lacks the last row that it was given."""

    # The cursor's value through which it still has an earlier load; None if it has none.
    kept: str | None
    # The lowest value of a late row that has gone, and the value of the last row.
    late: str | None
    last: str
    # The loads that are still there.
    history: TargetHistory


class TargetSearch:
    """An SQL table. If the user may not read it, it shows nothing."""

    def __init__(self, connector: Connector, name: TableName) -> None:
        self._connector, self._name = connector, name
        self._longest_search = 0.0

    def loss(self, source: Source, history: TargetHistory) -> Loss | None:
        with unless_refused():
            loads = list(history.loads)
            while loads and not self._has(loads[-1].last):
                # A row that was deleted at both ends says nothing.
                if source.has_rows(loads[-1].last.in_source):
                    return self._loss(replace(history, loads=loads))
                loads.pop()
        return None

    def with_pause(self, history: TargetHistory) -> TargetHistory:
        """The history, with the pause that this run's searches call for."""
        if self._longest_search < _SLOW_SECONDS:
            return history
        return replace(history, paused_until=time.time() + self._longest_search * _PAUSE)

    def sample_load(
        self, source: Source, plan: CopyPlan, key: Sequence[str], condition: str, late: str | None
    ) -> LoadSample | None:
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

        def sample(rows: Sequence[Row]) -> RowSample | None:
            if not rows or any(None in row for row in rows):
                return None
            keys = [dict(zip(key, map(str, row[1:]), strict=True)) for row in rows]
            there = any_of(*(self._table.matching({names[n]: k[n] for n in k}) for k in keys))
            found = RowSample(any_of(*map(source.matching, keys)), there, [*{*shown}], [])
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
            if found := sample(last):
                ends = ([row for row in rows if row not in last] for rows in (oldest, newest))
                head, tail = (sample(rows) if len(rows) > 1 else None for rows in ends)
                return LoadSample(time.time(), last[0][0] or "", found, head, tail, late)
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
            if name not in plan.write.mirror.uncompared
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

    def _loss(self, history: TargetHistory) -> Loss:
        loads, late = list(history.loads), None
        last, kept = loads[-1].value, None
        while loads and kept is None:
            load = loads[-1]
            if self._has(load.last) and (not load.tail or self._has(load.tail)):
                kept = load.value
                continue
            loads.pop()
            late = _with_late(load, late).late
            if load.head and self._has(load.head):
                # Part of a load is there, so all that was before it is.
                kept = loads[-1].value if loads else ""
        return Loss(kept, late, last, replace(history, loads=loads))

    def _has(self, sample: RowSample) -> bool:
        return self._digests(sample) >= set(sample.digests)

    def _digests(self, sample: RowSample) -> set[str]:
        started, columns = time.monotonic(), [*map(self._table.find, sample.columns)]
        rows = self._table.rows(columns, sample.in_target, _MOST_FOUND)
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
    value = mark and source.first(condition)
    return value if value and mark and not is_below(mark, value) else None


def _compares(read: Column, written: Column) -> bool:
    kinds = {read.type.kind, written.type.kind}
    return kinds <= {*KEY_KINDS} or kinds == {Kind.INSTANT}


def _with_late(load: LoadSample, value: str | None) -> LoadSample:
    return replace(load, late=lower(load.late, value) or load.late or value)
