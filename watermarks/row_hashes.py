"""Counts and hashes of the rows below a watermark, by which late ones are found.

The source computes each row's hash, so that SQL can name the row again. It counts and sums those of
a range, which sends next to nothing, and only a range whose totals have changed is read.
"""

import base64
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, batched
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from engine.schema import Column, ColumnType, Kind
from watermarks.relation import KEY_KINDS, Relation, any_of, short_digest

# How many rows have each hash.
type Hashes = Counter[int]

HASH = Column("syncdeck_hash", ColumnType(Kind.INTEGER))
HASHED_KINDS = (*KEY_KINDS, Kind.INSTANT, Kind.BINARY)
# The most hashes in the condition of one load.
MOST_NAMED = 100_000
# Each run checks this many of the newest rows.
ALWAYS_CHECKED = 50_000
# An older range is checked once a second has passed for each so many rows that lie above it.
_ROWS_PER_SECOND = 2000
# The most rows in a range whose hashes are stored in one piece.
RANGE_ROWS = 20_000
# Oracle takes no more in one list.
_LIST_LENGTH = 1000


class RowRange(Struct, frozen=True, kw_only=True):
    """Some rows that were copied, as they were last seen."""

    count: int = 0
    # With none, they are looked at one by one.
    checksum: int | None = 0
    copied_at: float
    checked_at: float = 0

    def is_due(self, depth: int, now: float) -> bool:
        return depth <= ALWAYS_CHECKED + _ROWS_PER_SECOND * (now - self.checked_at)

    def with_totals(self, count: int, checksum: int | None) -> Self:
        return replace(self, count=count, checksum=checksum)

    def with_totals_of(self, hashes: Hashes) -> Self:
        return self.with_totals(hashes.total(), sum(hashes.elements()))

    def after_check(self, depth: int, now: float) -> Self:
        # Else every idle run of a small table would have a watermark to write.
        return replace(self, checked_at=now) if depth > ALWAYS_CHECKED else self


def depths(counts: Iterable[int]) -> list[int]:
    """For each range, from the oldest, the number of rows in it and in the newer ones."""
    return [*accumulate(reversed([*counts]))][::-1]


def are_joinable(older: int, newer: int) -> bool:
    """Like sizes are joined, so that a small load does not rewrite a long list of hashes."""
    return older + newer <= RANGE_ROWS and (older <= 2 * newer or not newer)


def has_ties(known: Hashes, present: Hashes) -> bool:
    """Whether a new row has the hash of one that was copied, so that SQL cannot name it alone."""
    return any(0 < known[number] < times for number, times in present.items())


class RowHash:
    """The hash of some columns, as the source's server computes it."""

    def __init__(self, relation: Relation, columns: Sequence[Column], *facts: object) -> None:
        self.sql = relation.database.row_hash(columns) if columns else "0"
        # Stored hashes count only while this stays the same.
        parts = (self.sql, *facts, [str(each.type) for each in columns])
        self.basis = short_digest(" ".join(map(str, parts)))

    def totals(
        self, relation: Relation, condition: str, group: str = "0", groups: int = 1
    ) -> list[tuple[int, int]]:
        """The count and the checksum of each group. `group` is SQL for the number of a row's."""
        rows = relation.select(f"{group} AS band, {self.sql} AS row_hash", condition)
        query = f"SELECT band, COUNT(*), SUM(row_hash) FROM ({rows}) b GROUP BY band"
        found = {int(n): (int(c), int(s or 0)) for n, c, s in relation.database.execute(query)}
        return [found.get(number, (0, 0)) for number in range(groups)]

    def read(self, relation: Relation, condition: str) -> Hashes:
        database, found = relation.database, Counter[int]()
        query = relation.select(f"{self.sql} AS {database.quote(HASH.name)}", condition)
        for _columns, (values,) in database.batches(query, [HASH]):
            found.update(map(int, values.to_pylist()))
        return found

    def one_of(self, hashes: Iterable[int]) -> str:
        lists = (", ".join(map(str, part)) for part in batched(hashes, _LIST_LENGTH, strict=False))
        return any_of(*(f"{self.sql} IN ({each})" for each in lists))


def packed(hashes: Hashes) -> str:
    return base64.b64encode(struct.pack(f"<{hashes.total()}i", *hashes.elements())).decode()


def unpacked(text: str) -> Hashes:
    data = base64.b64decode(text)
    return Counter(struct.unpack(f"<{len(data) // 4}i", data))
