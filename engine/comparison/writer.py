"""The end of a job that holds the rows against a target, in place of writing them."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import indexes
from engine.batch import Batch
from engine.coercion.rule import Policy
from engine.datax.options import Options
from engine.difference.alignment import Alignment, Piece
from engine.difference.forms import Forms
from engine.difference.pairing import Differences, Rows, differences
from engine.errors import MissingTableError
from engine.events import Compared, DifferingRow, Event, worker
from engine.messages import gettext as _
from engine.plugins import make_reader
from engine.rejects import cut_value
from engine.report import log
from engine.schema import Column, ColumnType, Kind
from engine.transfer import Context, Task, Writer, quiet_context


class ComparisonWriter(Writer):
    ordered = only_reads = True

    def __init__(self, options: Options, context: Context, tell: Callable[[Event], None]) -> None:
        self._options, self._context, self._tell = options, context, tell
        self._width = options.integer("width", 0)
        self._rows_to_tell = options.integer("mostRows", 0)
        self._alignment: Alignment | None = None
        self._counts = Counter[str]()
        self._target_context = replace(quiet_context(sys.maxsize), formats=context.formats)
        # There is none if the target is yet to be made.
        plugin = options.block("target")
        self._reader = make_reader(plugin, self._target_context) if plugin.values else None

    def check(self, source: Sequence[Column]) -> None:
        """Opening changes nothing either."""

    def open(self, source: Sequence[Column], tasks: int) -> None:  # noqa: ARG002
        options, reader = self._options, self._reader
        known = [Column.from_json(item).type for item in options.items("targetColumns")]
        self._forms = Forms(
            [column.type for column in source[: self._width]],
            known or [ColumnType(Kind.ANY)] * self._width,
            options.items("key"),
            options.items("uncompared"),
            Policy.of(options, self._context.named_zone),
            reader.as_stored if reader else lambda values, _source, _target: values,
        )
        tasks_of_target: list[Task] = []
        # Only reading tells that a table of files has none.
        with suppress(MissingTableError):
            tasks_of_target = reader.open()[1] if reader else []
        target = chain.from_iterable(task() for task in tasks_of_target)
        self._alignment = Alignment(self._forms, target, self._context.on_step)

    def prepare(self, batch: Batch, task: int) -> Callable[[], None]:  # noqa: ARG002
        assert self._alignment
        return partial(self._alignment.add, Piece.of(batch, self._forms, is_source=True))

    def finish(self) -> None:
        alignment, counts = self._alignment, self._counts
        assert alignment
        for found in differences(self._forms, *alignment.finish(), self._context.on_step):
            self._count(found)
        # A row that cannot be read is in no copy, and a line that cannot be read is no row's.
        unread, garbled = (
            each.rejects.before_writer for each in (self._context, self._target_context)
        )
        counts.update(missing=unread, extra=garbled)
        sizes = alignment.source.rows_read + unread, alignment.target.rows_read + garbled
        self._tell(Compared(*sizes, **counts))

    def commit(self) -> None:
        """Nothing was written."""

    def close(self) -> None:
        if self._alignment:
            self._alignment.close()
        if self._reader:
            self._reader.close()

    def _count(self, found: Differences) -> None:
        missing, changed = found.missing, found.changed
        if self._options.flag("pending"):
            is_pending = pc.equal(found.source.column(self._width), "1")
            self._counts["pending"] += pc.and_(pc.or_(missing, changed), is_pending).true_count
            missing, changed = pc.and_not(missing, is_pending), pc.and_not(changed, is_pending)
        masks = {"changed": changed, "missing": missing, "extra": found.extra}
        for kind, mask in masks.items():
            self._counts[kind] += mask.true_count
            places = pc.indices_nonzero(mask)[: self._rows_to_tell]
            self._rows_to_tell -= len(places)
            for row in self._rows(found, kind, places) if len(places) else ():
                self._tell(row)

    def _rows(self, found: Differences, kind: str, places: pa.Array) -> Iterator[DifferingRow]:
        if kind == "extra":
            return (DifferingRow(kind, None, row, []) for row in self._shown(found.target, places))
        new = self._shown(found.source, places)
        if kind == "missing":
            return (DifferingRow(kind, row, None, []) for row in new)
        partners, cells = found.partners.take(places), [list[int]() for _row in new]
        for position, ours in found.source.cells.items():
            one, other = ours.take(places), found.target.cells[position].take(partners)
            differs = pc.not_equal(one, other).fill_null(pc.xor(one.is_null(), other.is_null()))
            for index in indexes(differs):
                cells[index].append(position)
        return map(
            partial(DifferingRow, kind),
            new,
            self._shown(found.target, partners),
            cells,
            strict=True,
        )

    def _shown(self, rows: Rows, places: pa.Array) -> list[list[str | None]]:
        cells = (rows.values_at(index)[: self._width] for index in places.to_pylist())
        return [list(map(cut_value, row)) for row in cells]


def report_comparison(event: Event) -> None:
    """To the worker. The log gets the totals, and no row."""
    worker.send(event)
    if isinstance(event, Compared):
        message = _(
            "Compared {source_rows} rows with {target_rows}: {missing} missing, {extra} extra, "
            "{changed} changed, {pending} pending.",
            **{name: f"{count:,}" for name, count in vars(event).items()},
        )
        log("INFO", message)
