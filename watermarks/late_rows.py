"""Finds the rows that have turned up below the floor, where none was expected any more.

Rows that leave a band, by an update or by pruning, mean nothing. A hash that the band never
had is a row that was not copied.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from itertools import pairwise

from engine.batch import texts
from watermarks import row_hashes
from watermarks.models import Watermark
from watermarks.relation import NOTHING, all_of, any_of, none_of
from watermarks.row_hashes import HASH, HASHED_KINDS, MOST_NAMED, Hashes, RowHash, depths
from watermarks.source import Source
from watermarks.state import Band, RowCounts
from watermarks.values import cuts, is_below

# A hash takes four bytes. A first load lists fewer, as its rows are mostly long settled.
_MOST_LISTED, _FIRST_LISTED = 1_000_000, 100_000
_UNLISTED_PARTS, _MOST_UNLISTED = 16, 32
_FEWEST_REPLACED = 10
# Where a source hides its transactions, each run also checks what was copied this recently.
_RECENT_SECONDS = 3600


@dataclass
class LateRows:
    """The rows below the floor that the watermark does not know."""

    # As SQL, those that are known one by one.
    late: str = NOTHING
    count: int = 0
    # The bands that have them.
    bands: list[Band] = field(default_factory=list)
    # Bands in which they cannot be told from the rows that were copied.
    mixed: list[Band] = field(default_factory=list)
    # Rows that were copied, were gone at the last check, and are there again.
    returned: int = 0
    # As many rows as before or more, and not one of those that were copied.
    is_replaced: bool = False


class BandCheck:
    def __init__(
        self, source: Source, key: Sequence[str], mark: Watermark, known: RowCounts
    ) -> None:
        others = (source.find(name) for name in key if name != source.cursor.name)
        columns = [source.cursor, *(each for each in others if each.type.kind in HASHED_KINDS)]
        self.source, self.key, self._watermark = source, key, mark
        self._hash = RowHash(source, columns)
        self._bands = _with_listings(mark, known.bands if known.basis == self._hash.basis else [])
        # By each band's `high`, the hashes that are yet to be stored.
        self._unsaved: dict[str, Hashes] = {}
        self._now, self._still_there = time.time(), 0

    def find(self, floor: str | None, *, is_exact: bool, everything: bool) -> LateRows:
        """Call it with the watermark's floor from before this run. What it finds is then known."""
        found, bands = LateRows(), self._bands
        if not bands:
            # After a reset or an upgrade, the rows that are there are taken to have been copied.
            self.extend(floor)
            return found
        depth, before = depths(band.count for band in bands), list(bands)
        recent = math.inf if is_exact else self._now - _RECENT_SECONDS
        due = (
            number
            for number, band in enumerate(bands)
            if everything
            or band.is_due(depth[number], self._now)
            or (band.listed is not None and band.copied_at > recent)
        )
        first = next(due, len(bands) - 1)
        self._check(range(first, len(bands)), depth, found)
        reaches_deeper = before[first] in (*found.bands, *found.mixed)
        if first and (reaches_deeper or (depth[first] and not self._still_there)):
            self._check(range(first), depth, found)
            first = 0
        is_all_new = not self._still_there and found.count >= _FEWEST_REPLACED
        found.is_replaced = is_all_new and found.count >= depth[first] > 0
        return found

    def find_from(self, low: str | None) -> LateRows:
        """Only the listed bands from that value up, since no other could tell which row came."""
        found, bands = LateRows(), self._bands
        numbers = [
            number
            for number, band in enumerate(bands)
            if band.listed is not None and (low is None or is_below(low, band.high))
        ]
        if numbers:
            self._check(range(numbers[0], len(bands)), depths(band.count for band in bands), found)
        return found

    def record(self, condition: str, *, only_listed: bool = False) -> None:
        """Take those rows as copied."""
        self._bands = [
            band if only_listed and band.listed is None else self._with_rows(band, condition)
            for band in self._bands
        ]

    def row_counts(self) -> RowCounts:
        """Stores the hashes that it refers to."""
        self._compact()
        self._bands, self._unsaved = [self._saved(band) for band in self._bands], {}
        return RowCounts(self._hash.basis, list(self._bands))

    def extend(self, floor: str | None) -> None:
        """Add the rows between the last band and the floor."""
        low = self._bands[-1].high if self._bands else None
        if floor is None or (low is not None and not is_below(low, floor)):
            return
        most = _MOST_LISTED if self._bands else _FIRST_LISTED
        listed, high, hashes, previous, total = [], floor, [], None, 0
        for value, number in self._newest_hashes(self._range(low, floor), most):
            # Rows that tie stay together.
            if (
                previous is not None
                and len(hashes) >= row_hashes.RANGE_ROWS
                and is_below(value, previous)
            ):
                listed.append(self._listed(previous, high, hashes))
                high, hashes = previous, []
            hashes.append(number)
            previous, total = value, total + 1
        rest = [self._listed(low, high, hashes)] if total < most else self._counted(low, high)
        self._bands += [*rest, *reversed(listed)]

    def rows_of(self, band: Band) -> str:
        return self._range(band.low, band.high)

    def _check(self, numbers: range, depth: Sequence[int], found: LateRows) -> None:
        bands = self._bands[numbers.start : numbers.stop]
        for number, band, counted in zip(numbers, bands, self._recounted(bands), strict=True):
            if counted != band and band.listed is not None:
                now = self._compared(band, found)
            else:
                now, self._still_there = counted, self._still_there + counted.count
                if now != band and now.count >= band.count:
                    found.mixed.append(band)
            self._bands[number] = now.after_check(depth[number], self._now)

    def _compared(self, band: Band, found: LateRows) -> Band:
        known, present = self._hashes(band), self._hash.read(self.source, self.rows_of(band))
        count, late = present.total(), [number for number in present if number not in known]
        late_count = sum(present[number] for number in late)
        self._still_there += count - late_count
        found.returned += max(count - late_count - band.count, 0)
        is_too_long = found.count + late_count > MOST_NAMED
        if row_hashes.has_ties(known, present) or (late and is_too_long and late_count < count):
            found.mixed.append(band)
        elif late:
            rows = all_of(self.rows_of(band), "" if is_too_long else self._hash.one_of(late))
            found.late, found.count = any_of(found.late, rows), found.count + late_count
            found.bands.append(band)
        return self._with_hashes(band, present).with_totals_of(present)

    def _with_rows(self, band: Band, condition: str) -> Band:
        """The band, with those of its rows taken as copied."""
        rows = self.rows_of(band)
        if band.listed is not None:
            more = self._with_hashes(band, self._hash.read(self.source, all_of(rows, condition)))
            count = band.count + (more.listed or 0) - band.listed
            return band if more.listed == band.listed else more.with_totals(count, None)
        has_others = self.source.has_rows(all_of(rows, none_of(condition)))
        return band if has_others else self._recounted([band])[0]

    def _with_hashes(self, band: Band, present: Hashes) -> Band:
        known = self._hashes(band)
        hashes = known | present
        if hashes != known:
            self._unsaved[band.high] = hashes
        return replace(band, listed=hashes.total())

    def _listed(self, low: str | None, high: str, hashes: Sequence[int]) -> Band:
        self._unsaved[high] = Counter(hashes)
        band = Band(low, high, len(hashes), copied_at=self._now, checked_at=self._now)
        return band.with_totals_of(self._unsaved[high])

    def _counted(self, low: str | None, high: str) -> list[Band]:
        first = self.source.first(self._range(low, high))
        inner = cuts(first, high, _UNLISTED_PARTS) if first else []
        ends = zip([low, *inner], [*inner, high], strict=True)
        return self._recounted([Band(*e, copied_at=self._now, checked_at=self._now) for e in ends])

    def _compact(self) -> None:
        """Keep the bands few, and the hashes of the newest rows only."""
        bands = self._bands
        for number in reversed(range(len(bands) - 1)):
            below, above = bands[number].listed, bands[number + 1].listed
            if below is not None and above is not None and row_hashes.are_joinable(below, above):
                self._join(number)
        for number, listed in enumerate(depths(band.listed or 0 for band in bands)):
            if listed > _MOST_LISTED:
                self._unsaved.pop(bands[number].high, None)
                bands[number] = replace(bands[number], listed=None, listing=None)
        while True:
            pairs = [
                (below.count + above.count, number)
                for number, (below, above) in enumerate(pairwise(bands))
                if below.listed is None and above.listed is None
            ]
            if len(pairs) < _MOST_UNLISTED:
                return
            self._join(min(pairs)[1])

    def _join(self, number: int) -> None:
        below, above = self._bands[number : number + 2]
        sums = below.checksum, above.checksum
        joined = replace(
            below,
            high=above.high,
            count=below.count + above.count,
            checksum=None if None in sums else sum(filter(None, sums)),
            copied_at=above.copied_at,
            checked_at=min(below.checked_at, above.checked_at),
        )
        if above.listed or below.high in self._unsaved:
            self._unsaved[above.high] = hashes = self._hashes(below) + self._hashes(above)
            joined = replace(joined, listed=hashes.total())
        else:
            self._unsaved.pop(above.high, None)
        self._bands[number : number + 2] = [joined]

    def _hashes(self, band: Band) -> Hashes:
        if band.high in self._unsaved or band.listing is None:
            return self._unsaved.get(band.high, Counter())
        return row_hashes.unpacked(self._watermark.listings.get(pk=band.listing).hashes)

    def _saved(self, band: Band) -> Band:
        if not (hashes := self._unsaved.get(band.high)):
            return band
        return replace(
            band, listing=self._watermark.listings.create(hashes=row_hashes.packed(hashes)).pk
        )

    def _range(self, low: str | None, high: str) -> str:
        return all_of(self.source.at_least(low), self.source.compare("<", high))

    def _recounted(self, bands: Sequence[Band]) -> list[Band]:
        """Some neighbouring bands as they are now, in one statement."""
        rows, number = self._range(bands[0].low, bands[-1].high), self._number(bands, 0, len(bands))
        totals = self._hash.totals(self.source, rows, number, len(bands))
        return [band.with_totals(*each) for band, each in zip(bands, totals, strict=True)]

    def _number(self, bands: Sequence[Band], start: int, stop: int) -> str:
        """SQL for the place of a row's band, found by halves."""
        if stop - start == 1:
            return str(start)
        middle = (start + stop) // 2
        below, above = self._number(bands, start, middle), self._number(bands, middle, stop)
        is_low = self.source.compare("<", bands[middle - 1].high)
        return f"CASE WHEN {is_low} THEN {below} ELSE {above} END"

    def _newest_hashes(self, condition: str, most: int) -> Iterator[tuple[str, int]]:
        source, database = self.source, self.source.database
        name = database.quote(source.cursor.name)
        chosen = f"{name}, {self._hash.sql} AS {database.quote(HASH.name)}"
        query = f"{source.select(chosen, condition)} ORDER BY {name} DESC"
        for _columns, (values, hashes) in database.batches(
            database.limited(query, most), [source.cursor, HASH]
        ):
            yield from zip(map(str, texts(values)), map(int, hashes.to_pylist()), strict=True)


def _with_listings(mark: Watermark, bands: Sequence[Band]) -> list[Band]:
    """Remove the listings that no band has, and go by counts where one has been removed."""
    stored, wanted = set(mark.listings.values_list("pk", flat=True)), {b.listing for b in bands}
    if stored - wanted:
        mark.listings.filter(pk__in=stored - wanted).delete()
    return [
        band if band.listing in (None, *stored) else replace(band, listed=None, listing=None)
        for band in bands
    ]
