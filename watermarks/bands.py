"""What a watermark remembers of the settled rows: ranges of the cursor, with their counts."""

from dataclasses import dataclass, field
from itertools import accumulate

# Each run checks this many of the newest settled rows.
ALWAYS_CHECKED = 50_000
# An older band is checked once a second has passed for each so many rows that lie above it.
_ROWS_PER_SECOND = 2000
# Where a source hides its transactions, each run also checks what was copied this recently.
_RECENT_SECONDS = 3600


def allowance(seconds: float) -> float:
    """How many of the newest rows may be checked, that long after their last check."""
    return ALWAYS_CHECKED + _ROWS_PER_SECOND * seconds


@dataclass(frozen=True)
class Band:
    """The rows from `low` up to but not including `high`."""

    low: str | None
    high: str
    # Of the rows as they were last seen. With no checksum, they are looked at one by one.
    count: int
    checksum: int | None
    copied_at: float
    checked_at: float
    # The number of rows whose hashes are kept, those that have left included. None if none are.
    listed: int | None = None
    # The `Listing` that has them.
    listing: int | None = None

    def is_due(self, depth: int, now: float, *, is_exact: bool) -> bool:
        is_recent = self.listed is not None and now - self.copied_at < _RECENT_SECONDS
        return depth <= allowance(now - self.checked_at) or (is_recent and not is_exact)


@dataclass(frozen=True)
class Inventory:
    # A digest of the SQL that hashes a row, and of the types that go into it.
    basis: str = ""
    # From the first row to the floor, without a gap.
    bands: list[Band] = field(default_factory=list)
    # Rows that committed as the last append began may have been copied without being listed.
    is_unsure: bool = False

    @property
    def depths(self) -> list[int]:
        """For each band, the number of rows in it and above it."""
        return [*accumulate(band.count for band in reversed(self.bands))][::-1]

    @property
    def checked_at(self) -> float | None:
        """When the band that has waited longest was checked. None if each run checks all."""
        pairs = zip(self.bands, self.depths, strict=True)
        return min((b.checked_at for b, depth in pairs if depth > ALWAYS_CHECKED), default=None)
