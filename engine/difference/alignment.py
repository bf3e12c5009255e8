"""Reading a source and its target side by side, and dropping the rows that both have.

A copy mostly lies in its source's order, so nearly every equal row meets its like within a few
batches. Whatever does not is spilled and paired later, so an odd order costs only time.
"""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from engine.batch import BATCH_BYTES, Batch
from engine.difference.forms import Forms
from engine.difference.spill import Spill

_WINDOW_BYTES = 3 * BATCH_BYTES


@dataclass(frozen=True)
class Piece:
    """The rows of a batch that have not met their like: their quick forms, and their places."""

    batch: Batch
    forms: pa.Array
    places: pa.Array
    size: int

    @classmethod
    def of(cls, batch: Batch, forms: Forms, *, is_source: bool) -> Piece:
        quick = forms.quick(batch, is_source=is_source)
        size = sum(each.get_total_buffer_size() for each in batch.values)
        return cls(batch, quick, pa.arange(0, len(batch)), size)

    def __len__(self) -> int:
        return len(self.places)

    def filter(self, keep: pa.Array) -> Piece:
        return replace(self, forms=self.forms.filter(keep), places=self.places.filter(keep))


class Alignment:
    def __init__(self, forms: Forms, target: Iterable[Batch], on_step: Callable[[], None]) -> None:
        self._on_step = on_step
        self.source, self.target = _Window(), _Window()
        self._integer_key = forms.integer_key
        pieces = (Piece.of(batch, forms, is_source=False) for batch in target if len(batch))
        self._coming: Iterator[Piece] | None = _read_ahead(pieces)

    def add(self, piece: Piece) -> None:
        """Take some of the source's rows, and read the target as far as they lie."""
        self.source.add(piece)
        self._cancel()
        while self._coming and self._target_is_behind():
            self._read_target()

    def finish(self) -> tuple[Spill, Spill]:
        """The source's and the target's rows that are left."""
        while self._coming:
            self._read_target()
        for window in (self.source, self.target):
            window.spill_oldest(0)
        return self.source.spill, self.target.spill

    def _read_target(self) -> None:
        assert self._coming
        self._on_step()
        if (piece := next(self._coming, None)) is None:
            self._coming = None
        else:
            self.target.add(piece)
            self._cancel()

    def _target_is_behind(self) -> bool:
        source, target = self.source, self.target
        if not (source.is_full or target.is_full) or not (source.pieces and target.pieces):
            return len(target) < len(source)
        # Nothing has matched for long, as where one side lacks a whole range of keys.
        keys = [window.newest_key(self._integer_key) for window in (source, target)]
        if keys[0] is None or keys[1] is None:
            return target.rows_read < source.rows_read
        return keys[1] < keys[0]

    def _cancel(self) -> None:
        source, target = self.source, self.target
        while source.pieces and target.pieces:
            ours, theirs = source.pieces[0].forms, target.pieces[0].forms
            count = min(len(ours), len(theirs))
            if not ours[:count].equals(theirs[:count]):
                self._cancel_anywhere()
                return
            source.drop_first(count)
            target.drop_first(count)

    def _cancel_anywhere(self) -> None:
        ours, theirs = self.source.forms, self.target.forms
        found = pc.index_in(ours, value_set=theirs).combine_chunks()
        if found.null_count == len(found):
            return
        # Inverting twice leaves one partner for each row, however many twins it has.
        theirs_met = pc.inverse_permutation(found, max_index=len(theirs) - 1)
        ours_met = pc.inverse_permutation(theirs_met, max_index=len(ours) - 1)
        self.source.drop(ours_met.is_valid())
        self.target.drop(theirs_met.is_valid())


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

    @property
    def forms(self) -> pa.ChunkedArray:
        return pa.chunked_array([piece.forms for piece in self.pieces])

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
            rest = replace(piece, forms=piece.forms[count:], places=piece.places[count:])
            self.pieces.insert(0, rest)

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
            rest = replace(piece, forms=piece.forms[count:], places=piece.places[count:])
            if len(rest := rest.filter(is_left[count:])):
                self.pieces.append(rest)


def _read_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """In a thread of its own from now on, so that both servers work at once."""
    ready: queue.Queue[Piece | BaseException | None] = queue.Queue(2)

    def read() -> None:
        try:
            for piece in pieces:
                ready.put(piece)
            ready.put(None)
        except queue.ShutDown:
            return
        except BaseException as error:
            ready.put(error)

    def take() -> Iterator[Piece]:
        try:
            while (item := ready.get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item
        finally:
            ready.shutdown()

    threading.Thread(target=read, daemon=True).start()
    return take()
