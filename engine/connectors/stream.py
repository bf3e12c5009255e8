"""streamreader makes up rows, and streamwriter prints them: DataX's plugins for trying things."""

import random
import re
import string
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import contents, float_text, join, joined_lines, to_hex
from engine.batch import BATCH_BYTES, Batch
from engine.connectors.files.local import LocalStore
from engine.connectors.files.publication import Publication
from engine.connectors.files.store import file_errors
from engine.datax import javatime
from engine.datax.javatypes import Display, parser, plain_numbers
from engine.datax.options import Options
from engine.messages import gettext as _
from engine.report import emit
from engine.schema import Column, Kind
from engine.transfer import Context, Reader, Task, Writer

TEMPLATES: tuple[dict[str, Any], dict[str, Any]] = (
    {"sliceRecordCount": 10, "column": [{"type": "string", "value": "hello"}]},
    {"print": True, "fieldDelimiter": "\t"},
)

_ALPHABET = (string.ascii_letters + string.digits).encode()
_AS_ALPHANUMERIC = bytes(_ALPHABET[byte % len(_ALPHABET)] for byte in range(256))
_WRITER_KEYS = ("print", "fieldDelimiter", "path", "fileName", "encoding")
_LONGEST_RANDOM_TEXT = 16 << 20


@dataclass(frozen=True)
class _Maker:
    column: Column
    make: Callable[[int], pa.Array]
    # The most bytes that a value takes.
    size: int


class StreamReader(Reader):
    def __init__(self, options: Options, context: Context) -> None:
        options.expect(("sliceRecordCount", "column"))
        options.require("sliceRecordCount", "column")
        self._count = options.integer("sliceRecordCount", 1, 1)
        self._channels = context.channels
        self._makers = [
            _maker(f"column_{number}", entry, context.formats)
            for number, entry in enumerate(options.blocks("column"), 1)
        ]
        self._columns = [maker.column for maker in self._makers]

    def open(self) -> tuple[Sequence[Column], list[Task]]:
        self.expected_rows = self._count * self._channels
        return self._columns, [partial(self._rows, task) for task in range(self._channels)]

    def _rows(self, task: int) -> Iterator[Batch]:
        step = BATCH_BYTES // sum(maker.size + 4 for maker in self._makers) + 1
        for start in range(0, self._count, step):
            values = [maker.make(min(step, self._count - start)) for maker in self._makers]
            yield Batch.of(self._columns, values, task * self._count + start + 1)


class StreamWriter(Writer):
    def __init__(self, options: Options, context: Context) -> None:
        options.expect((*_WRITER_KEYS, "recordNumBeforeSleep", "sleepTime"))
        self._display = Display(context.formats, offsets=True)
        self._delimiter = options.text("fieldDelimiter", "\t")
        self._print = options.flag("print", True)
        self._rows_before_sleep = options.integer("recordNumBeforeSleep", 0, 0)
        self._sleep_seconds = options.integer("sleepTime", 0, 0)
        self._folder, self._name = options.text("path").strip(), options.text("fileName").strip()
        self._publication = None
        self._file: BinaryIO | None = None
        self._rows = 0
        if self._folder and self._name:
            if "/" in self._name or "\0" in self._name:
                raise options.error("fileName", _("must be a file's name, without a folder"))
            self._publication = Publication(LocalStore(), self._folder)

    def check(self, source: Sequence[Column]) -> None:
        """Any rows can be printed."""

    def open(self, source: Sequence[Column], tasks: int) -> None:  # noqa: ARG002
        if self._publication:
            self._file = self._publication.begin(self._name)

    def prepare(self, batch: Batch, task: int) -> Callable[[], None]:  # noqa: ARG002
        if not (self._print or self._file):
            return lambda: None
        fields = [
            _shown(self._display, values, column.type.kind)
            for column, values in zip(batch.columns, batch.values, strict=True)
        ]
        return partial(self._write, joined_lines(fields, self._delimiter, "null", "\n"))

    def finish(self) -> None:
        if self._publication:
            self._publication.seal()

    def commit(self) -> None:
        if self._publication:
            self._publication.publish(lambda _: [])

    def close(self) -> None:
        if self._publication:
            self._publication.close()

    def _write(self, lines: pa.Array) -> None:
        if not self._file:
            emit(str(contents(lines)[:-1], "utf-8"))
            return
        # As in DataX, only writing to a file sleeps, and only once.
        if self._rows_before_sleep and 0 <= self._rows_before_sleep - self._rows < len(lines):
            time.sleep(self._sleep_seconds)
        self._rows += len(lines)
        with file_errors("write in", self._folder):
            self._file.write(contents(lines))


def _shown(display: Display, values: pa.Array, kind: Kind) -> pa.Array:
    """Bytes that are no text are shown in hex."""
    texts, reasons = display.text(values, kind)
    return pc.coalesce(texts, join("\\x", to_hex(values))) if reasons else texts


def _maker(name: str, entry: Options, formats: Options) -> _Maker:
    entry.expect(("type", "value", "random", "dateFormat", "name"))
    typed = parser(entry, formats, "dateFormat")
    column, kind = Column(entry.text("name") or name, typed.type), typed.type.kind
    if entry.text("value").strip() or not entry.text("random").strip():
        if "value" not in entry:
            raise entry.error("value", _("is required, unless random is given"))
        constant = typed.constant(entry.text("value"), entry)
        return _Maker(column, partial(pa.repeat, constant[0]), constant.nbytes)
    bounds = [bound.strip() for bound in entry.text("random").split(",")]
    if len(bounds) != 2:
        raise entry.error("random", _('must be two bounds, such as "0,10"'))
    if kind in javatime.TEMPORAL:
        low, high = (_seconds(typed.constant(bound, entry, "random"), kind) for bound in bounds)
    elif all(re.fullmatch("[0-9]{1,10}", bound) for bound in bounds):
        low, high = map(int, bounds)
    else:
        raise entry.error("random", _("must be two whole numbers, of 0 or more"))
    if kind == Kind.BOOLEAN:
        return _Maker(column, partial(_flags, high / (low + high) if low != high else 0.5), 1)
    if low > high:
        raise entry.error("random", _("must give its lower bound first"))
    if kind in javatime.TEMPORAL:
        return _Maker(column, partial(_times, kind, low, high), 24)
    if kind == Kind.INTEGER:
        return _Maker(column, lambda count: _integers(low, high, count).cast(pa.string()), 10)
    if kind == Kind.DECIMAL:
        return _Maker(column, partial(_numbers, low, high), 20)
    if high > _LONGEST_RANDOM_TEXT:
        raise entry.error(
            "random",
            _(
                "must give a length of at most {longest_random_text}",
                longest_random_text=_LONGEST_RANDOM_TEXT,
            ),
        )
    return _Maker(column, partial(_letters, kind, low, high), high)


def _integers(low: int, high: int, count: int) -> pa.Array:
    return pc.add(pc.floor(pc.multiply(pc.random(count), high - low + 1)).cast(pa.int64()), low)


def _numbers(low: int, high: int, count: int) -> pa.Array:
    return plain_numbers(float_text(pc.add(pc.multiply(pc.random(count), high - low), low)))[0]


def _flags(chance: float, count: int) -> pa.Array:
    return pc.if_else(pc.less(pc.random(count), chance), "1", "0")


def _letters(kind: Kind, low: int, high: int, count: int) -> pa.Array:
    ends = pc.cumulative_sum(_integers(low, high, count)).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    data = pa.py_buffer(random.randbytes(ends[-1].as_py()).translate(_AS_ALPHANUMERIC))
    type_ = pa.binary() if kind == Kind.BINARY else pa.string()
    return pa.Array.from_buffers(type_, count, [None, offsets.buffers()[1], data])


def _seconds(value: pa.Array, kind: Kind) -> int:
    moment = datetime.fromisoformat(javatime.as_datetimes(value, kind)[0].as_py())
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _times(kind: Kind, low: int, high: int, count: int) -> pa.Array:
    moments = _integers(low, high, count).cast(pa.timestamp("s"))
    texts = (moments.cast(pa.time32("s")) if kind == Kind.TIME else moments).cast(pa.string())
    return join(texts, "+00") if kind == Kind.INSTANT else texts
