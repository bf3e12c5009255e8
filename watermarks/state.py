"""What each kind of watermark stores. The fields are the keys of its JSON."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from django.utils import timezone

from jobs.parameters.variables import EPOCH
from jobs.spec import JobSpec
from watermarks.bands import Inventory
from watermarks.landmarks import Trail
from watermarks.late_commits import Settled
from watermarks.samples import Samples
from watermarks.source import KeyRuns
from watermarks.spans import PastWindows


@dataclass(frozen=True)
class Seen:
    """The rows of a group that were copied. With nothing filled in, that is all of them."""

    digest: str | None = None
    count: int | None = None
    key: list[str] = field(default_factory=list)
    runs: KeyRuns | None = None


@dataclass(frozen=True)
class State:
    settled: Settled = field(default_factory=Settled)
    # Where the copied part of the tail ends.
    newest: str | None = None
    # None until something of the group is copied.
    tail: Seen | None = None
    nulls: Seen | None = None
    # Rows are held back until their place in the order is certain.
    is_waiting: bool = False
    # The target columns of the last load. None are known after a reset.
    columns: list[str] = field(default_factory=list)
    # How those columns were filled; see `definitions_of`.
    definitions: dict[str, str] | None = None
    # What the source had below the floor, and what some of its numbers stood for.
    inventory: Inventory = field(default_factory=Inventory)
    samples: Samples = field(default_factory=dict)
    # What the loads left in the target. None until it has been looked at.
    trail: Trail | None = None
    # If dates slide over the rows: a digest of them, and the time of the first run that had them.
    dates: str = ""
    dates_since: float = 0

    @property
    def value(self) -> str | None:
        return self.newest or self.settled.floor

    @classmethod
    def after(cls, value: str) -> Self:
        """Takes every row up to and including that value as copied."""
        return cls(Settled(floor=value), value, tail=Seen(), nulls=Seen())


@dataclass(frozen=True)
class WindowState:
    """Where the next ${start_time} and ${start_id} lie. One that the job does not use is None."""

    time: datetime | None = None
    last_id: int | None = None
    spans: PastWindows = field(default_factory=PastWindows)

    def __str__(self) -> str:
        time = self.time and timezone.localtime(self.time).isoformat(" ", "seconds")
        return ", ".join(str(each) for each in (time, self.last_id) if each is not None)

    def start(self, spec: JobSpec) -> tuple[datetime, int]:
        start_id = spec.first_start_id if self.last_id is None else self.last_id
        return self.time or spec.first_start_time or EPOCH, start_id

    def at(self, time: datetime, last_id: int) -> WindowState:
        """Another place, told by the variables that this one uses."""
        return WindowState(self.time and time, None if self.last_id is None else last_id)
