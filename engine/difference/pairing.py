"""Sorting spilled rows into equal, changed, missing and extra ones, a partition at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from zlib import crc32

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import Batch
from engine.difference.forms import Forms, joined
from engine.difference.spill import Spill

_PARTITION_BYTES = 6 << 20
# Each split takes that many bits of a key's 32-bit hash.
_SPLIT_BITS = 5
_MOST_SPLITS = 32 // _SPLIT_BITS
_SPLIT_MEMORY = 1 << 15


class Rows:
    """One side of a partition. Its batches may differ in their types."""

    def __init__(self, batches: Sequence[Batch], forms: Forms, *, is_source: bool) -> None:
        self._batches = batches
        parts = [forms.exact(batch, forms.positions, is_source=is_source) for batch in batches]
        self.cells = {
            position: _whole([part[index].view(pa.binary()) for part in parts], pa.binary())
            for index, position in enumerate(forms.positions)
        }
        count = sum(map(len, batches))
        self.forms = joined(list(self.cells.values()), count)
        self.keys = joined([self.cells[i] for i in forms.key], count) if forms.has_key else None

    def where(self, mask: pa.Array) -> Iterator[Batch]:
        start = 0
        for batch in self._batches:
            if (own := mask[start : start + len(batch)]).true_count:
                yield batch.filter(own)
            start += len(batch)

    def column(self, position: int) -> pa.Array:
        return _whole([batch.values[position] for batch in self._batches], pa.string())

    def values_at(self, index: int) -> list[pa.Scalar]:
        for batch in self._batches:
            if index < len(batch):
                break
            index -= len(batch)
        return [values[index] for values in batch.values]


@dataclass(frozen=True)
class Differences:
    """Those of one partition, as masks over its rows."""

    source: Rows
    target: Rows
    missing: pa.Array
    extra: pa.Array
    # For each of the source's rows that has changed, the index of its old version; else NULL.
    partners: pa.Array
    # The old versions.
    outdated: pa.Array

    @property
    def changed(self) -> pa.Array:
        return self.partners.is_valid()


def differences(
    forms: Forms,
    source: Spill,
    target: Spill,
    on_step: Callable[[], None],
    *,
    may_repeat_target: bool = False,
) -> Iterator[Differences]:
    """It uses the spills up. With `may_repeat_target`, a row that was read twice counts once."""
    for ours, theirs in _partitions(forms, source, target, 0, on_step):
        on_step()
        sides = Rows(ours, forms, is_source=True), Rows(theirs, forms, is_source=False)
        yield _paired(*sides, may_repeat_target=may_repeat_target)


def _paired(source: Rows, target: Rows, *, may_repeat_target: bool) -> Differences:
    ours_open, theirs_open = (pa.repeat(True, len(rows.forms)) for rows in (source, target))
    if may_repeat_target:
        theirs_open = pc.equal(pc.index_in(target.forms, target.forms), _places(target.forms))
    ours, theirs = _partners(source.forms, ours_open, target.forms, theirs_open)
    ours_open, theirs_open = ours.is_null(), pc.and_(theirs_open, theirs.is_null())
    ours, theirs = pa.nulls(len(ours), pa.int32()), pa.nulls(len(theirs), pa.int32())
    if source.keys is not None and target.keys is not None:
        ours, theirs = _partners(source.keys, ours_open, target.keys, theirs_open)
    missing, extra = pc.and_(ours_open, ours.is_null()), pc.and_(theirs_open, theirs.is_null())
    return Differences(source, target, missing, extra, ours, theirs.is_valid())


def _partners(
    ours: pa.Array, ours_open: pa.Array, theirs: pa.Array, theirs_open: pa.Array
) -> tuple[pa.Array, pa.Array]:
    """For each open value of either side, the index of its own equal on the other, or NULL."""
    if not (ours_open.true_count and theirs_open.true_count):
        return pa.nulls(len(ours), pa.int32()), pa.nulls(len(theirs), pa.int32())
    codes = pa.concat_arrays([ours, theirs]).dictionary_encode().indices.cast(pa.int64())
    our_codes = _numbered(pc.if_else(ours_open, codes[: len(ours)], None))
    their_codes = _numbered(pc.if_else(theirs_open, codes[len(ours) :], None))
    found = pc.index_in(our_codes, their_codes, skip_nulls=True)
    return found, pc.inverse_permutation(found, max_index=len(theirs) - 1)


def _numbered(codes: pa.Array) -> pa.Array:
    """Each with the count of its twins before it, so that the third meets only a third."""
    twins = pc.subtract(pc.rank(codes, tiebreaker="first"), pc.rank(codes, tiebreaker="min"))
    return pc.add(pc.shift_left(codes, 32), twins.cast(pa.int64()))


def _partitions(
    forms: Forms, source: Spill, target: Spill, depth: int, on_step: Callable[[], None]
) -> Iterator[tuple[list[Batch], list[Batch]]]:
    size, rows = source.size + target.size, max(len(source), len(target))
    if size <= _PARTITION_BYTES:
        yield from [(list(source), list(target))] if rows else []
    elif depth == _MOST_SPLITS or not (source and target):
        # Rows that no hash parts are all alike, so any may stand against any other.
        step = max(rows * _PARTITION_BYTES // size, 1)
        yield from zip_longest(_runs(source, step), _runs(target, step), fillvalue=[])
    else:
        bits = min((size // _PARTITION_BYTES).bit_length(), _SPLIT_BITS)
        ours = _split(forms, source, depth, bits, on_step, is_source=True)
        theirs = _split(forms, target, depth, bits, on_step, is_source=False)
        for pair in zip(ours, theirs, strict=True):
            yield from _partitions(forms, *pair, depth + 1, on_step)
    source.close()
    target.close()


def _split(
    forms: Forms,
    spill: Spill,
    depth: int,
    bits: int,
    on_step: Callable[[], None],
    *,
    is_source: bool,
) -> list[Spill]:
    parts = [Spill(_SPLIT_MEMORY) for _part in range(1 << bits)]
    for batch in spill:
        on_step()
        keys = forms.keys(batch, is_source=is_source).to_pylist()
        hashes = pa.array(map(crc32, keys), pa.int64(), size=len(keys))
        homes = pc.bit_wise_and(pc.shift_right(hashes, depth * _SPLIT_BITS), len(parts) - 1)
        order = pc.sort_indices(homes)
        ordered, start = batch.take(order), 0
        for each in pc.value_counts(homes.take(order)).to_pylist():
            parts[each["values"]].add(ordered.slice(start, each["counts"]))
            start += each["counts"]
    spill.close()
    return parts


def _runs(batches: Iterable[Batch], step: int) -> Iterator[list[Batch]]:
    """The rows, `step` at a time."""
    run, room = list[Batch](), step
    for batch in batches:
        start = 0
        while start < len(batch):
            run.append(piece := batch.slice(start, room))
            start, room = start + len(piece), room - len(piece)
            if not room:
                yield run
                run, room = [], step
    if run:
        yield run


def _whole(arrays: Sequence[pa.Array], type_: pa.DataType) -> pa.Array:
    return arrays[0] if len(arrays) == 1 else pa.chunked_array(arrays, type_).combine_chunks()


def _places(values: pa.Array) -> pa.Array:
    return pa.arange(0, len(values))
