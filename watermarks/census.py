"""Finds the rows that have turned up below the floor, where none was expected any more.

The source counts and sums the hashes of each band's rows, which sends next to nothing. Only a band
whose figures have changed is read, and only its hashes. Rows that leave a band, by an update or by
pruning, mean nothing; a hash that the band never had is a row that was not copied.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from watermarks.bands import ALWAYS_CHECKED, Band, Inventory
from watermarks.hashes import (
    HASH,
    HASHED_KINDS,
    MOST_NAMED,
    Hashes,
    hashes_of,
    one_of,
    packed,
    unpacked,
)
from watermarks.models import Watermark
from watermarks.relation import NOTHING, all_of, any_of, none_of, short_digest, texts
from watermarks.source import Source
from watermarks.values import cuts, is_below

_BAND_ROWS = 20_000
# A hash takes four bytes. A first load lists fewer, as its rows are mostly long settled.
_MOST_LISTED, _FIRST_LISTED = 1_000_000, 100_000
_UNLISTED_PARTS, _MOST_UNLISTED = 16, 32
_FEWEST_REPLACED = 10


@dataclass
class Arrivals:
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


class Census:
    def __init__(
        self, source: Source, key: Sequence[str], mark: Watermark, known: Inventory
    ) -> None:
        others = (source.find(name) for name in key if name != source.cursor.name)
        columns = [source.cursor, *(each for each in others if each.type.kind in HASHED_KINDS)]
        self.source, self._mark, self._hash = source, mark, source.database.row_hash(columns)
        self._basis = short_digest(f"{self._hash} {[str(each.type) for each in columns]}")
        self._bands = _with_listings(mark, known.bands if known.basis == self._basis else [])
        # By each band's `high`, the hashes that are yet to be stored.
        self._unsaved: dict[str, Hashes] = {}
        self._now, self._still_there = time.time(), 0

    def check(self, floor: str | None, *, is_exact: bool, everything: bool) -> Arrivals:
        """Call it with the watermark's floor from before this run. What it finds is then known."""
        found, bands = Arrivals(), self._bands
        if not bands:
            # After a reset or an upgrade, the rows that are there are taken to have been copied.
            self.extend(floor)
            return found
        depths, before = Inventory(bands=bands).depths, list(bands)
        due = (
            number
            for number, band in enumerate(bands)
            if everything or band.is_due(depths[number], self._now, is_exact=is_exact)
        )
        first = next(due, len(bands) - 1)
        self._check(range(first, len(bands)), depths, found)
        reaches_deeper = before[first] in (*found.bands, *found.mixed)
        if first and (reaches_deeper or (depths[first] and not self._still_there)):
            self._check(range(first), depths, found)
            first = 0
        is_all_new = not self._still_there and found.count >= _FEWEST_REPLACED
        found.is_replaced = is_all_new and found.count >= depths[first] > 0
        return found

    def check_from(self, low: str | None) -> Arrivals:
        """Only the listed bands from that value up, since no other could tell which row came."""
        found, bands = Arrivals(), self._bands
        numbers = [
            number
            for number, band in enumerate(bands)
            if band.listed is not None and (low is None or is_below(low, band.high))
        ]
        if numbers:
            self._check(range(numbers[0], len(bands)), Inventory(bands=bands).depths, found)
        return found

    def record(self, condition: str, *, only_listed: bool = False) -> None:
        """Take those rows as copied."""
        self._bands = [
            band if only_listed and band.listed is None else self._with_rows(band, condition)
            for band in self._bands
        ]

    def inventory(self) -> Inventory:
        """Stores the hashes that it refers to."""
        self._compact()
        self._bands, self._unsaved = [self._saved(band) for band in self._bands], {}
        return Inventory(self._basis, list(self._bands))

    def extend(self, floor: str | None) -> None:
        """Add the rows between the last band and the floor."""
        if floor is None or not self._is_above(floor):
            return
        low = self._bands[-1].high if self._bands else None
        most = _MOST_LISTED if self._bands else _FIRST_LISTED
        listed, high, hashes, previous, total = [], floor, [], None, 0
        for value, number in self._newest_hashes(self._range(low, floor), most):
            # Rows that tie stay together.
            if previous is not None and len(hashes) >= _BAND_ROWS and is_below(value, previous):
                listed.append(self._listed(previous, high, hashes))
                high, hashes = previous, []
            hashes.append(number)
            previous, total = value, total + 1
        rest = [self._listed(low, high, hashes)] if total < most else self._counted(low, high)
        self._bands += [*rest, *reversed(listed)]

    def rows_of(self, band: Band) -> str:
        return self._range(band.low, band.high)

    def _check(self, numbers: range, depths: Sequence[int], found: Arrivals) -> None:
        bands = self._bands[numbers.start : numbers.stop]
        for number, band, (count, checksum) in zip(
            numbers, bands, self._figures(bands), strict=True
        ):
            now = replace(band, count=count, checksum=checksum)
            if now != band and band.listed is not None:
                now = self._compared(band, found)
            else:
                self._still_there += count
                if now != band and count >= band.count:
                    found.mixed.append(band)
            # Else every idle run of a small table would have a watermark to write.
            is_rationed = depths[number] > ALWAYS_CHECKED
            self._bands[number] = replace(now, checked_at=self._now) if is_rationed else now

    def _compared(self, band: Band, found: Arrivals) -> Band:
        known, present = self._hashes(band), self._present(self.rows_of(band))
        count, checksum = present.total(), sum(present.elements())
        late = [number for number in present if number not in known]
        late_count = sum(present[number] for number in late)
        self._still_there += count - late_count
        found.returned += max(count - late_count - band.count, 0)
        is_tied = any(0 < known[number] < times for number, times in present.items())
        is_too_long = found.count + late_count > MOST_NAMED
        if is_tied or (late and is_too_long and late_count < count):
            found.mixed.append(band)
        elif late:
            rows = all_of(self.rows_of(band), "" if is_too_long else one_of(self._hash, late))
            found.late, found.count = any_of(found.late, rows), found.count + late_count
            found.bands.append(band)
        return replace(self._with_hashes(band, present), count=count, checksum=checksum)

    def _with_rows(self, band: Band, condition: str) -> Band:
        """The band, with those of its rows taken as copied."""
        rows = self.rows_of(band)
        if band.listed is not None:
            more = self._with_hashes(band, self._present(all_of(rows, condition)))
            count = band.count + (more.listed or 0) - band.listed
            return band if more.listed == band.listed else replace(more, count=count, checksum=None)
        if self.source.has_rows(all_of(rows, none_of(condition))):
            return band
        ((count, checksum),) = self._figures([band])
        return replace(band, count=count, checksum=checksum)

    def _with_hashes(self, band: Band, present: Hashes) -> Band:
        known = self._hashes(band)
        hashes = known | present
        if hashes != known:
            self._unsaved[band.high] = hashes
        return replace(band, listed=hashes.total())

    def _listed(self, low: str | None, high: str, hashes: Sequence[int]) -> Band:
        self._unsaved[high] = Counter(hashes)
        return Band(low, high, len(hashes), sum(hashes), self._now, self._now, len(hashes))

    def _counted(self, low: str | None, high: str) -> list[Band]:
        first = self.source.lowest([self.source.cursor], self._range(low, high))
        inner = cuts(first[0][0] or high, high, _UNLISTED_PARTS) if first else []
        ends = zip([low, *inner], [*inner, high], strict=True)
        bands = [Band(start, end, 0, 0, self._now, self._now) for start, end in ends]
        return [
            replace(band, count=count, checksum=checksum)
            for band, (count, checksum) in zip(bands, self._figures(bands), strict=True)
        ]

    def _compact(self) -> None:
        """Keep the bands few, and the hashes of the newest rows only."""
        bands = self._bands
        for number in reversed(range(len(bands) - 1)):
            below, above = bands[number].listed, bands[number + 1].listed
            # Like sizes are joined, so that a small load does not rewrite a long listing.
            if below is None or above is None or below + above > _BAND_ROWS:
                continue
            if below <= 2 * above or not above:
                self._join(number)
        listed = 0
        for number, band in reversed(list(enumerate(bands))):
            listed += band.listed or 0
            if listed > _MOST_LISTED and band.listed is not None:
                self._unsaved.pop(band.high, None)
                bands[number] = replace(band, listed=None, listing=None)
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
        return unpacked(self._mark.listings.get(pk=band.listing).hashes)

    def _saved(self, band: Band) -> Band:
        if not (hashes := self._unsaved.get(band.high)):
            return band
        return replace(band, listing=self._mark.listings.create(hashes=packed(hashes)).pk)

    def _is_above(self, floor: str | None) -> bool:
        return floor is not None and (not self._bands or is_below(self._bands[-1].high, floor))

    def _range(self, low: str | None, high: str) -> str:
        return all_of(self.source.at_least(low), self.source.compare("<", high))

    def _figures(self, bands: Sequence[Band]) -> list[tuple[int, int]]:
        """The count and the checksum of each of some neighbouring bands, in one statement."""
        chosen = f"{self._number(bands, 0, len(bands))} AS band, {self._hash} AS row_hash"
        rows = self.source.select(chosen, self._range(bands[0].low, bands[-1].high))
        query = f"SELECT band, COUNT(*), SUM(row_hash) FROM ({rows}) b GROUP BY band"
        found = {int(n): (int(c), int(s)) for n, c, s in self.source.database.execute(query)}
        return [found.get(number, (0, 0)) for number in range(len(bands))]

    def _number(self, bands: Sequence[Band], start: int, stop: int) -> str:
        """SQL for the place of a row's band, found by halves."""
        if stop - start == 1:
            return str(start)
        middle = (start + stop) // 2
        below, above = self._number(bands, start, middle), self._number(bands, middle, stop)
        is_low = self.source.compare("<", bands[middle - 1].high)
        return f"CASE WHEN {is_low} THEN {below} ELSE {above} END"

    def _present(self, condition: str) -> Hashes:
        return hashes_of(self.source, self._hash, condition)

    def _newest_hashes(self, condition: str, most: int) -> Iterator[tuple[str, int]]:
        source, database = self.source, self.source.database
        name = database.quote(source.cursor.name)
        chosen = f"{name}, {self._hash} AS {database.quote(HASH.name)}"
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
