"""Reading a source and its target side by side, and dropping the rows that both have.

A copy mostly lies in its source's order, so nearly every equal row meets its like within a few
batches. Whatever does not is spilled and paired later, so an odd order costs only time.
"""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import BATCH_BYTES, Batch
from engine.difference.forms import Forms, joined
from engine.difference.spill import ROW_BYTES, Spill

_WINDOW_BYTES = 3 * BATCH_BYTES


@dataclass(frozen=True)
class Piece:
    """The rows of a batch that have not met their like, with their places in it."""

    batch: Batch
    places: pa.Array
    # Their quick forms, column by column, or as one where some rows have been taken out.
    cells: Sequence[pa.Array]
    size: int

    @classmethod
    def of(cls, batch: Batch, forms: Forms, *, is_source: bool) -> Piece:
        cells, places = forms.quick(batch, is_source=is_source), pa.arange(0, len(batch))
        size = sum(each.get_total_buffer_size() for each in batch.values)
        return cls(batch, places, cells, size + ROW_BYTES * len(batch))

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def forms(self) -> pa.Array:
        """Joining costs more than comparing, so rows that lie in step are spared it."""
        return joined(self.cells, len(self))

    def starts_like(self, other: Piece, count: int) -> bool:
        is_apart = len(self.cells) == len(other.cells)
        pairs = (
            zip(self.cells, other.cells, strict=True) if is_apart else [(self.forms, other.forms)]
        )
        return all(ours[:count].equals(theirs[:count]) for ours, theirs in pairs)

    def rest(self, start: int) -> Piece:
        return replace(
            self, places=self.places[start:], cells=[each[start:] for each in self.cells]
        )

    def filter(self, keep: pa.Array) -> Piece:
        return replace(self, places=self.places.filter(keep), cells=[self.forms.filter(keep)])


class Alignment:
    def __init__(self, forms: Forms, target: Iterable[Batch], on_step: Callable[[], None]) -> None:
        self._on_step = on_step
        self.source, self.target = _Window(), _Window()
        self._integer_key = forms.integer_key
        pieces = (Piece.of(batch, forms, is_source=False) for batch in target if len(batch))
        self._coming: _ReadAhead | None = _ReadAhead(pieces)

    def add(self, piece: Piece) -> None:
        """Take some of the source's rows, and read the target as far as they lie."""
        self.source.add(piece)
        _cancel(self.source, self.target)
        while self._coming and self._target_is_behind():
            self._read_target()

    def finish(self) -> tuple[Spill, Spill]:
        """The source's and the target's rows that are left."""
        while self._coming:
            self._read_target()
        for window in (self.source, self.target):
            window.spill_oldest(0)
        return self.source.spill, self.target.spill

    @property
    def is_reading(self) -> bool:
        return self._coming is not None

    def close(self) -> None:
        if self._coming:
            self._coming.close()

    def _read_target(self) -> None:
        assert self._coming
        self._on_step()
        if (piece := self._coming.take()) is None:
            self._coming = None
        else:
            self.target.add(piece)
            _cancel(self.target, self.source)

    def _target_is_behind(self) -> bool:
        source, target = self.source, self.target
        if not (source.is_full or target.is_full) or not (source.pieces and target.pieces):
            return len(target) < len(source)
        # Nothing has matched for long, as where one side lacks a whole range of keys.
        keys = [window.newest_key(self._integer_key) for window in (source, target)]
        if keys[0] is None or keys[1] is None:
            return target.rows_read < source.rows_read
        return keys[1] < keys[0]


class _Window:
    """One side's newest rows."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.spill = Spill()
        self.rows_read = 0

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    @property
    def is_full(self) -> bool:
        return sum(piece.size for piece in self.pieces) >= _WINDOW_BYTES

    def newest_key(self, position: int | None) -> int | None:
        if position is None:
            return None
        batch = self.pieces[-1].batch
        text = batch.values[position][len(batch) // 2].as_py()
        return int(text) if isinstance(text, str) and text.removeprefix("-").isdecimal() else None

    def add(self, piece: Piece) -> None:
        self.spill_oldest(_WINDOW_BYTES)
        self.pieces.append(piece)
        self.rows_read += len(piece)

    def spill_oldest(self, size: int) -> None:
        while self.pieces and sum(piece.size for piece in self.pieces) >= size:
            piece = self.pieces.pop(0)
            self.spill.add(piece.batch.take(piece.places))

    def drop_first(self, count: int) -> None:
        piece = self.pieces.pop(0)
        if count < len(piece):
            self.pieces.insert(0, piece.rest(count))

    def drop(self, has_met: pa.Array) -> None:
        """Rows well before the newest that have met their like have missed theirs."""
        met = pc.indices_nonzero(has_met)
        # Not the very last, which may be a row that an update has moved far ahead.
        passed = met[len(met) * 9 // 10].as_py()
        pieces, self.pieces, start = self.pieces, [], 0
        for piece in pieces:
            is_left = pc.invert(has_met[start : start + len(piece)])
            count = min(max(passed - start, 0), len(piece))
            start += len(piece)
            missed = piece.places[:count].filter(is_left[:count])
            if len(missed):
                self.spill.add(piece.batch.take(missed))
            stays = pa.concat_arrays([pa.repeat(False, count), is_left[count:]])
            if stays.true_count:
                self.pieces.append(piece.filter(stays))


def _cancel(grown: _Window, other: _Window) -> None:
    """Drop the rows of the piece that has just come, where the other side has their like."""
    while grown.pieces and other.pieces:
        count = min(len(grown.pieces[0]), len(other.pieces[0]))
        if not grown.pieces[0].starts_like(other.pieces[0], count):
            break
        grown.drop_first(count)
        other.drop_first(count)
    else:
        return
    new, old = grown.pieces[-1].forms, pa.chunked_array([each.forms for each in other.pieces])
    found = pc.index_in(old, value_set=new).combine_chunks()
    if found.null_count < len(found):
        # Inverting twice leaves one partner for each row, however many twins it has.
        new_met = pc.inverse_permutation(found, max_index=len(new) - 1)
        old_met = pc.inverse_permutation(new_met, max_index=len(old) - 1)
        grown.drop(pa.concat_arrays([pa.repeat(False, len(grown) - len(new)), new_met.is_valid()]))
        other.drop(old_met.is_valid())


class _ReadAhead:
    """It reads in a thread of its own from the start, so that both servers work at once."""

    def __init__(self, pieces: Iterator[Piece]) -> None:
        self._ready: queue.Queue[Piece | BaseException | None] = queue.Queue(1)
        threading.Thread(target=self._read, args=[pieces], daemon=True).start()

    def take(self) -> Piece | None:
        if isinstance(item := self._ready.get(), BaseException):
            raise item
        return item

    def close(self) -> None:
        self._ready.shutdown(immediate=True)

    def _read(self, pieces: Iterator[Piece]) -> None:
        with suppress(queue.ShutDown):
            try:
                for piece in pieces:
                    self._ready.put(piece)
                self._ready.put(None)
            except BaseException as error:
                self._ready.put(error)
