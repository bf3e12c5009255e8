"""What each kind of watermark stores. A field's stored key never changes."""

from copy import replace
from datetime import UTC, datetime
from typing import Self

from django.utils import timezone
from msgspec import Struct, field

from jobs.parameters.variables import EPOCH, Window
from jobs.spec import JobSpec
from watermarks.late_commits import SettledRange
from watermarks.late_window_rows import PastWindows
from watermarks.renumbering import Samples
from watermarks.row_hashes import ALWAYS_CHECKED, RowRange, depths
from watermarks.source import KeyRuns
from watermarks.target_history import TargetHistory


class Band(RowRange, frozen=True):
    """The rows from `low` up to but not including `high`."""

    low: str | None
    high: str
    # The number of rows whose hashes are kept, those that have left included. None if none are.
    listed: int | None = None
    # The `Listing` that has them.
    listing: int | None = None


class RowCounts(Struct, frozen=True):
    # A digest of the SQL that hashes a row, and of the types that go into it.
    basis: str = ""
    # From the first row to the floor, without a gap.
    bands: list[Band] = field(default_factory=list)
    # Rows that committed as the last append began may have been copied without being listed.
    is_unsure: bool = False

    @property
    def checked_at(self) -> datetime | None:
        """When the band that has waited longest was checked. None if each run checks all."""
        pairs = zip(self.bands, depths(band.count for band in self.bands), strict=True)
        times = [band.checked_at for band, depth in pairs if depth > ALWAYS_CHECKED]
        return datetime.fromtimestamp(min(times), UTC) if times else None


class CopiedRows(Struct, frozen=True):
    """The rows of a group that were copied. With nothing filled in, that is all of them."""

    digest: str | None = None
    count: int | None = None
    key: list[str] = field(default_factory=list)
    runs: KeyRuns | None = None


class RejectedRows(Struct, frozen=True):
    """Those that wait to be tried again: by their keys, or else with all the rows in a range."""

    count: int = 0
    # Source columns, and their values in each row.
    key: list[str] = field(default_factory=list)
    keys: list[list[str | None]] = field(default_factory=list)
    # The cursor's values at both ends. Without them, the range is the whole table.
    low: str | None = None
    high: str | None = None
    # How many an append has rejected that it cannot try again.
    passed_over: int = 0

    @property
    def by_range(self) -> bool:
        return bool(self.count and not self.key)


class CursorState(Struct, frozen=True):
    settled: SettledRange = field(default_factory=SettledRange)
    # Where the copied part of the tail ends.
    newest: str | None = None
    # None until something of the group is copied.
    tail: CopiedRows | None = None
    nulls: CopiedRows | None = None
    # Rows are held back until their place in the order is certain.
    is_waiting: bool = False
    # The target columns of the last load. None are known after a reset.
    columns: list[str] = field(default_factory=list)
    # How those columns were filled; see `definitions_of`.
    definitions: dict[str, str] | None = None
    # Of a mirror: a digest of the types that the source's columns had then.
    types: str = ""
    # What the source had below the floor, and what some of its numbers stood for.
    row_counts: RowCounts = field(default_factory=RowCounts, name="inventory")
    samples: Samples = field(default_factory=dict)
    # What the loads left in the target. None until it has been looked at.
    history: TargetHistory | None = field(default=None, name="trail")
    # If dates slide over the rows: a digest of them, and the time of the first run that had them.
    dates: str = ""
    dates_since: float = 0
    rejected: RejectedRows = field(default_factory=RejectedRows)

    @property
    def value(self) -> str | None:
        return self.newest or self.settled.floor

    @classmethod
    def after(cls, value: str) -> Self:
        """Takes every row up to and including that value as copied."""
        return cls(SettledRange(floor=value), value, tail=CopiedRows(), nulls=CopiedRows())


class WindowState(Struct, frozen=True):
    """Where the next ${start_time} and ${start_id} lie. One that the job does not use is None."""

    time: datetime | None = None
    last_id: int | None = None
    spans: PastWindows = field(default_factory=PastWindows)
    rejected: RejectedRows = field(default_factory=RejectedRows)

    def __str__(self) -> str:
        time = self.time and timezone.localtime(self.time).isoformat(" ", "seconds")
        return ", ".join(str(each) for each in (time, self.last_id) if each is not None)

    def start(self, spec: JobSpec) -> tuple[datetime, int]:
        start_id = spec.first_start_id if self.last_id is None else self.last_id
        return self.time or spec.first_start_time or EPOCH, start_id

    def with_rejected(self, rejected: RejectedRows, window: Window | None) -> WindowState:
        """`window` spans all those rows."""
        spans = replace(self.spans, with_rejects=window if rejected.count else None)
        return replace(self, spans=spans, rejected=rejected)

    def at(self, time: datetime, last_id: int) -> WindowState:
        """Another place, told by the variables that this one uses."""
        return WindowState(self.time and time, None if self.last_id is None else last_id)
