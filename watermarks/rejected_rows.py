"""Rows that a load has rejected, which the watermark has passed: each later load tries them again.

They are known by their key in the source. Where that cannot be, a mode that updates reads their
range again, and an append, which would double the other rows in it, passes them over.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field

from engine.connectors.base import Connector
from engine.difference.keys import MOST_NAMED_KEYS, are_few, is_nameable
from engine.errors import SyncError
from engine.events import Rejection
from engine.plans import CopyPlan, Mode, Origin
from engine.rejects import LONGEST_VALUE
from engine.schema import Column, ColumnType, Kind, Table
from engine.target_tables import target_table, upsert_key
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from watermarks.next_rows import already_copied
from watermarks.relation import NOTHING, Relation, all_of, any_of, none_of
from watermarks.source import Source
from watermarks.state import CursorState, RejectedRows
from watermarks.target_history import target_names

type Key = tuple[str | None, ...]


@dataclass
class RejectTally:
    """Takes note of one load's rejected rows."""

    # The source columns that tell them apart, and their places in a row.
    key: Sequence[Column] = ()
    places: Sequence[int] = ()
    # How many rows the engines say that they have rejected, whether or not they have shown them.
    total: int = 0
    _shown: int = 0
    _keys: list[Key] = field(default_factory=list)

    @property
    def wanted(self) -> int:
        """How many rows an engine must show. One too many tells that there are more."""
        return MOST_NAMED_KEYS + 1 if self.key else 0

    @property
    def count(self) -> int:
        return max(self.total, self._shown)

    @property
    def keys(self) -> list[Key]:
        """One for each row whose key is known, as far as one job can name them."""
        keys = self._keys
        while not are_few(keys):
            keys = keys[: len(keys) * 9 // 10]
        return keys

    def take(self, row: Rejection, *, is_from_datax: bool) -> None:
        self._shown += 1
        if not self.key or max(self.places) >= len(row.values) or self._shown > self.wanted:
            return
        with suppress(ValueError):
            pairs = zip(self.key, self.places, strict=True)
            key = (_text(row.values[at], each, is_from_datax=is_from_datax) for each, at in pairs)
            self._keys.append(tuple(key))


def _text(value: str | None, column: Column, *, is_from_datax: bool) -> str | None:
    """As the source's connector takes it. Raises `ValueError` if it cannot find the row again."""
    if value is not None and (len(value) > LONGEST_VALUE or "\0" in value):
        raise ValueError(column.name)
    if value is not None and is_from_datax and column.type.kind is Kind.BINARY:
        # Its newer releases list the bytes, with signs, and the older ones write Base64.
        if value.startswith("["):
            return "\\x" + bytes(number % 256 for number in json.loads(value)).hex()
        return "\\x" + base64.b64decode(value, validate=True).hex()
    return value


def row_key(planner: Planner, mapping: TableSpec, source: Relation) -> tuple[str, ...]:
    """Source columns that tell rows apart: the source's own key, or else the target's."""
    if source.keys or Mode.UPSERT not in planner.target.modes:
        return source.keys[0] if source.keys else ()
    comparison = planner.compare(mapping)
    origins = {new: old for old, new in target_names(comparison.plan).items()}
    key = upsert_key(comparison.target_table, origins, ()) if comparison.target_table else ()
    return tuple(origins[name] for name in key)


@dataclass(frozen=True)
class Retries:
    """What one load does about the rows that wait, and about those that it rejects itself."""

    source: Relation
    old: RejectedRows
    # Writing a row twice does no harm.
    updates: bool
    is_repeat: bool = False
    # It reads the rows of an earlier date, of which the watermark says nothing.
    is_for_the_past: bool = False

    @property
    def are_tried(self) -> bool:
        """No receipt would tell after a crash whether a repeat has appended them."""
        return not self.is_for_the_past and (self.updates or not self.is_repeat)

    @property
    def count(self) -> int:
        """How many rows the load tries again."""
        return self.old.count if self.are_tried else 0

    def waiting(self, rejected: RejectedRows) -> str:
        """A condition for the rows that wait."""
        source, names = self.source, {column.name for column in self.source.columns}
        if not rejected.count:
            return NOTHING
        if not rejected.key:
            return self._range_of(rejected) if self.updates else NOTHING
        if not names >= set(rejected.key):
            return "" if self.updates else NOTHING
        return source.database.among([*map(source.find, rejected.key)], rejected.keys)

    def allowed(self) -> str:
        """A condition for the rows that the load may take."""
        if self.updates or self.are_tried or (rows := self.waiting(self.old)) == NOTHING:
            return ""
        nulls = (f"{self.source.database.quote(name)} IS NULL" for name in self.old.key)
        return any_of(none_of(rows), *nulls)

    def tally(self, plan: CopyPlan, target: Connector, key: Sequence[str]) -> RejectTally:
        """`key` is one that tells rows apart, if the source has none of its own."""
        if not plan.error_limit:
            return RejectTally()
        table = target_table(self.source.database, target, plan)
        source, places = self.source, dict(self._unchanged(plan, table))
        for names in filter(None, (*source.keys, key, self._spare_key)):
            if places.keys() >= set(names):
                return RejectTally([*map(source.find, names)], [places[name] for name in names])
        return RejectTally()

    def _unchanged(self, plan: CopyPlan, target: Table) -> Iterator[tuple[str, int]]:
        """The source columns whose values a rejected row still has, with their places in it."""
        columns = plan.read.columns
        # Nor is one to be stored of which any copy is masked.
        masked = {c.value for c in columns for step in c.transforms if step.name != "dx_filter"}
        for place, (selected, name) in enumerate(zip(columns, plan.write.columns, strict=True)):
            if selected.origin is Origin.COLUMN and selected.value not in masked:
                read, written = self.source.find(selected.value), target.column(name)
                if written and is_nameable([read]) and _keeps(read.type, written.type, plan):
                    yield read.name, place

    def after(self, tally: RejectTally) -> RejectedRows:
        """What waits after the load, as far as the keys say. It does not ask the source."""
        old = self.old
        if self.is_for_the_past:
            return old
        names = [column.name for column in tally.key]
        # With a NULL, a unique key stands for any number of rows.
        keys = [key for key in tally.keys if self.updates or None not in key]
        kept = RejectedRows(passed_over=old.passed_over) if self.are_tried else old
        if self.count and self.waiting(old) == NOTHING:
            kept = RejectedRows(passed_over=old.passed_over + old.count)
        if kept.count and (kept.key != names or not are_few([*kept.keys, *keys])):
            names, keys = kept.key, []
        unknown = tally.count - len(keys)
        if self.updates and unknown:
            return RejectedRows(kept.count + tally.count)
        distinct = [*map(list, dict.fromkeys([*map(tuple, kept.keys), *keys]))]
        count = kept.count + len(keys)
        waiting = replace(kept, count=count, key=names if distinct else [], keys=distinct)
        return replace(waiting, passed_over=kept.passed_over + unknown)

    def confirmed(self, tally: RejectTally, loaded: str) -> RejectedRows:
        """The same, held against the source. `loaded` is a condition for the rows read."""
        rejected = self.after(tally)
        if self.is_for_the_past or not (tally.count and rejected.count):
            return rejected
        source, lost = self.source, rejected.count
        try:
            source.begin_session()
            if rejected.key:
                lost = max(len(rejected.keys) - source.count(self.waiting(rejected)), 0)
            if lost and self.updates:
                return self._by_range(rejected.count, loaded)
        except SyncError as error:
            if self.updates:
                return RejectedRows(rejected.count)
            if not error.transient:
                return RejectedRows(passed_over=rejected.passed_over + rejected.count)
            lost = 0
        return replace(
            rejected, count=rejected.count - lost, passed_over=rejected.passed_over + lost
        )

    @property
    def _spare_key(self) -> tuple[str, ...]:
        return ()

    def _range_of(self, _rejected: RejectedRows, /) -> str:
        """With no cursor to go by, the range is all that `source` has."""
        return ""

    def _by_range(self, count: int, _loaded: str, /) -> RejectedRows:
        return RejectedRows(count)


@dataclass(frozen=True)
class CursorRetries(Retries):
    source: Source

    def due(self, state: CursorState) -> str:
        """A condition for the rows that wait for the load that leads to that state."""
        source, rows = self.source, self.waiting(state.rejected)
        if self.updates or rows == NOTHING:
            return rows
        # One that has moved beyond the watermark comes with a later window, and must come once.
        return all_of(rows, any_of(already_copied(source, state), source.is_null))

    @property
    def _spare_key(self) -> tuple[str, ...]:
        # To read a few rows too many is harmless there, so the cursor will do for a key.
        return (self.source.cursor.name,) if self.updates else ()

    def _range_of(self, rejected: RejectedRows, /) -> str:
        rows = self.source.between(rejected.low, rejected.high) if rejected.high else ""
        return any_of(rows, self.source.is_null)

    def _by_range(self, count: int, loaded: str, /) -> RejectedRows:
        return RejectedRows(count, low=self.source.first(loaded), high=self.source.last(loaded))


def _keeps(source: ColumnType, target: ColumnType, plan: CopyPlan) -> bool:
    """Whether a value that was fitted to the target still stands for the same row of the source."""
    if source.kind is target.kind:
        return not (
            plan.write.allow_rounding and (source.kind is Kind.DECIMAL or source.has_seconds)
        )
    is_text = target.kind in (Kind.TEXT, Kind.ANY) and source.kind is not Kind.BINARY
    is_number = source.kind is Kind.INTEGER and target.kind is Kind.DECIMAL
    return is_text or is_number or (source.kind, target.kind) == (Kind.BINARY, Kind.ANY)
