"""Rows known by a hash that their own server computes, so that SQL can name them again."""

import base64
import struct
from collections import Counter
from collections.abc import Iterable
from itertools import batched

from engine.schema import Column, ColumnType, Kind
from watermarks.relation import KEY_KINDS, Relation, any_of

# How many rows have each hash.
type Hashes = Counter[int]

HASH = Column("syncdeck_hash", ColumnType(Kind.INTEGER))
HASHED_KINDS = (*KEY_KINDS, Kind.INSTANT, Kind.BINARY)
# The most hashes in the condition of one load.
MOST_NAMED = 100_000
# Oracle takes no more in one list.
_LIST_LENGTH = 1000


def hashes_of(relation: Relation, row_hash: str, condition: str) -> Hashes:
    database, found = relation.database, Counter[int]()
    query = relation.select(f"{row_hash} AS {database.quote(HASH.name)}", condition)
    for _columns, (values,) in database.batches(query, [HASH]):
        found.update(map(int, values.to_pylist()))
    return found


def one_of(row_hash: str, hashes: Iterable[int]) -> str:
    lists = (", ".join(map(str, part)) for part in batched(hashes, _LIST_LENGTH, strict=False))
    return any_of(*(f"{row_hash} IN ({each})" for each in lists))


def packed(hashes: Hashes) -> str:
    return base64.b64encode(struct.pack(f"<{hashes.total()}i", *hashes.elements())).decode()


def unpacked(text: str) -> Hashes:
    data = base64.b64decode(text)
    return Counter(struct.unpack(f"<{len(data) // 4}i", data))
