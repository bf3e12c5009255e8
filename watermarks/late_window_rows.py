"""Finds the rows that commit late for a window of `${start_time}` or `${start_id}`.

Such a job names no cursor, so its own SQL is asked again with the values of its past windows, for
the count and the hashes of their rows.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from copy import replace
from typing import Any

from msgspec import Struct, field

from engine.connectors.base import Connector
from engine.errors import MissingTableError
from engine.plans import ReadPlan
from engine.schema import Kind
from jobs.parameters.variables import EPOCH, Window
from watermarks import row_hashes
from watermarks.relation import Relation, all_of, any_of, narrowed
from watermarks.row_hashes import HASHED_KINDS, MOST_NAMED, Hashes, RowHash, RowRange, depths

# What a job reads for a window: one table or query, or the shards of one.
type Reads = Callable[[Window], Sequence[tuple[Connector, ReadPlan]]]

_MOST_SPANS = 24
# Windows that are too big to check at every run are given up after this long.
_KEPT_SECONDS = 24 * 3600
_LATER = EPOCH.replace(year=1971)


class Span(RowRange, frozen=True):
    """One past window, or several that follow each other."""

    window: Window
    # Of every row that it was seen to have, unless they are too many.
    hashes: str | None = None


class PastWindows(Struct, frozen=True):
    # A digest of what is read, and of the SQL that hashes a row.
    basis: str = ""
    spans: list[Span] = field(default_factory=list)
    # It spans the windows whose rejected rows wait to be tried again.
    with_rejects: Window | None = None


class LateWindowRows(Struct):
    # The earliest window that has any.
    first: Window | None = None
    # For each past window, what reads just those rows in each shard.
    plans: list[list[ReadPlan]] = field(default_factory=list)
    count: int = 0
    # Some cannot be told from the rows that were copied.
    is_mixed: bool = False


class SpanCheck:
    def __init__(self, reads: Reads, stored: PastWindows, window: Window) -> None:
        """`window` is the one that is to be loaded now."""
        self._reads, self._window, self._now = reads, window, time.time()
        self._ends_open = _plans(reads) == _plans(reads, end=_LATER, end_id=1)
        self._relations = [Relation(*read) for read in reads(window)]
        relation = self._relations[0]
        key = relation.table.keys[0] if relation.table and relation.table.keys else ()
        words = set(re.findall(r"\w+", relation.plan.where.lower()))
        columns = [
            each
            for each in relation.columns
            if each.type.kind in HASHED_KINDS
            # With its stamp, a row's next version is another row.
            if each.name in key
            or (each.type.is_dated and each.name.lower() in words)
            or (not key and each.type.kind is not Kind.BINARY)
        ]
        self._is_keyed = bool(key)
        # Not the whole plan, whose set of the job's tables has another order in each process.
        places = [
            (each.address, str(plan.table), plan.query, plan.where, plan.session_sql)
            for each, plan in reads(Window(EPOCH, EPOCH))
        ]
        self._hash = RowHash(relation, columns, places)
        self._spans = list(stored.spans) if stored.basis == self._hash.basis else []
        self._with_rejects = stored.with_rejects

    @staticmethod
    def follow(reads: Reads) -> bool:
        """Whether the rows that are read depend on where the window starts."""
        return _plans(reads) != _plans(reads, start=_LATER, start_id=1)

    def check(self) -> LateWindowRows:
        """What the next load would take from past windows, be it late or rejected."""
        late = self.find_late_rows()
        return replace(late, first=late.first or self._with_rejects)

    def find_late_rows(self) -> LateWindowRows:
        """What it finds is then known."""
        late, kept = LateWindowRows(), []
        for span, depth in zip(self._spans, depths(s.count for s in self._spans), strict=True):
            # A rejected row may have moved there, and must not come now and again as a late one.
            may_have_gained = self._with_rejects and span.hashes is not None
            if not (may_have_gained or span.is_due(depth, self._now)):
                kept.append(span)
                continue
            try:
                now = self._compared(span, late)
            except MissingTableError:
                # A table that has a date in its name may be gone.
                continue
            if depth <= row_hashes.ALWAYS_CHECKED or self._now - span.copied_at < _KEPT_SECONDS:
                kept.append(now.after_check(depth, self._now))
        self._spans = kept
        return late

    def add(self) -> None:
        """Note the present window. Call it before the load, so that no row is noted uncopied."""
        self._join()
        self._spans = spans = [*self._spans[1 - _MOST_SPANS :], self._measured(self._window)]
        for number, listed in enumerate(depths(span.count if span.hashes else 0 for span in spans)):
            if listed > MOST_NAMED:
                spans[number] = replace(spans[number], hashes=None)

    def confirm(self, rows_read: int) -> None:
        """A row that committed as the load began was read, and must not pass for a late one."""
        last = self._spans[-1]
        if rows_read == last.count or self._ends_open:
            return
        now = self._measured(last.window)
        if now.count == rows_read:
            self._spans[-1] = now
        elif now.count > last.count:
            # Nobody knows which of the new rows were read.
            self._spans[-1] = replace(last, hashes=None)

    @property
    def past(self) -> PastWindows:
        return PastWindows(self._hash.basis, list(self._spans), self._with_rejects)

    def _compared(self, span: Span, late: LateWindowRows) -> Span:
        count = (now := self._recounted(span)).count
        if now == span:
            return span
        if span.hashes is None or count > 2 * MOST_NAMED:
            if count > span.count or (count == span.count and self._is_keyed):
                late.first, late.is_mixed = late.first or span.window, True
            return replace(now, hashes=None)
        known, present = row_hashes.unpacked(span.hashes), self._hashes(span.window)
        came, left = present - known, known - present
        # With no key, a row that is edited leaves as one row and comes as another.
        is_edit = came.total() == left.total() or (came == present and count <= span.count)
        if came and (self._is_keyed or not is_edit):
            is_unclear = bool(left) and not self._is_keyed
            late.first, late.count = late.first or span.window, late.count + came.total()
            late.is_mixed |= is_unclear or row_hashes.has_ties(known, present)
            named = self._hash.one_of(came)
            late.plans.append([narrowed(each.plan, named) for each, _ in self._rows(span.window)])
        return self._listed(span, known | present, present)

    def _join(self) -> None:
        """Join spans of like size, where the SQL gives the rows of both for the joined window."""
        spans = self._spans
        while len(spans) > 1:
            below, above = spans[-2:]
            is_joinable = row_hashes.are_joinable(below.count, above.count)
            if below.hashes is None or above.hashes is None or not is_joinable:
                return
            window = replace(above.window, start=below.window.start, start_id=below.window.start_id)
            present, older = self._hashes(window), row_hashes.unpacked(below.hashes)
            known = older | row_hashes.unpacked(above.hashes)
            if present - known or (below.count and older.keys().isdisjoint(present)):
                return
            spans[-2:] = [self._listed(Span(window, copied_at=above.copied_at), known, present)]

    def _measured(self, window: Window) -> Span:
        span = self._recounted(Span(window, copied_at=self._now))
        if span.count > MOST_NAMED:
            return span
        hashes = self._hashes(window) if span.count else Counter()
        return self._listed(span, hashes, hashes)

    def _listed(self, span: Span, known: Hashes, present: Hashes) -> Span:
        hashes = row_hashes.packed(known if self._is_keyed else present)
        return replace(span.with_totals_of(present), hashes=hashes)

    def _recounted(self, span: Span) -> Span:
        shards = [self._hash.totals(rows, where)[0] for rows, where in self._rows(span.window)]
        return span.with_totals(*map(sum, zip(*shards, strict=True)))

    def _hashes(self, window: Window) -> Hashes:
        found = (self._hash.read(rows, condition) for rows, condition in self._rows(window))
        return sum(found, Counter())

    def _rows(self, window: Window) -> list[tuple[Relation, str]]:
        """Where the SQL names no end, the rows that the next window reads are left to it."""
        relations = [
            known.with_plan(plan)
            if plan.table == known.plan.table and not plan.session_sql
            else Relation(connector, plan)
            for known, (connector, plan) in zip(self._relations, self._reads(window), strict=True)
        ]
        if not self._ends_open:
            return [(each, "") for each in relations]
        following = self._reads(replace(window, start=window.end, start_id=window.end_id))
        return [
            (each, f"{self._hash.sql} NOT IN ({each.database.select(plan, [self._hash.sql])})")
            for each, (_connector, plan) in zip(relations, following, strict=True)
        ]


def with_late_rows(plan: ReadPlan, late: Sequence[ReadPlan]) -> ReadPlan | None:
    """A plan that reads all those rows. None if they are of another table."""
    if any(each.table != plan.table for each in late):
        return None
    if all(each.query == plan.query for each in late):
        return replace(plan, where=any_of(*(narrowed(each, "").where for each in [plan, *late])))
    parts = (
        f"SELECT * FROM (\n{each.query.strip().rstrip(';')}\n) q WHERE "
        + (all_of(narrowed(each, "").where) or "1 = 1")
        for each in [plan, *late]
    )
    return replace(plan, query="\nUNION ALL\n".join(parts), where="")


def _plans(reads: Reads, **changes: Any) -> list[ReadPlan]:
    return [plan for _connector, plan in reads(replace(Window(EPOCH, EPOCH), **changes))]
