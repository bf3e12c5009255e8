"""A job's own date formats, which apply where a time goes into text or text into a time."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow.compute as pc

from engine.batch import Batch
from engine.datax.javatime import DatePattern
from engine.datax.options import Options
from engine.schema import TEXT, Column, Kind
lazy from engine.datax.javatypes import Display

_KEYS = ("datetimeFormat", "dateFormat", "timeFormat", "extraFormats")


class Spelling:
    def __init__(self, formats: Options) -> None:
        self._display = Display(formats, offsets=True)
        self._patterns = [DatePattern(name) for key in _KEYS for name in formats.texts(key) if name]

    @classmethod
    def of(cls, formats: Options) -> Spelling | None:
        return cls(formats) if any(key in formats for key in _KEYS) else None

    def apply(self, batch: Batch, targets: Sequence[Column]) -> Batch:
        for index, (source, target) in enumerate(zip(batch.columns, targets, strict=True)):
            values = batch.values[index]
            if _is_time(source) and target.type.kind is Kind.TEXT:
                shown, _ = self._display.text(values, source.type.kind)
                batch = batch.with_column(index, replace(source, type=TEXT), shown)
            elif source.type.kind is Kind.TEXT and _is_time(target):
                wants_clock = target.type.kind is Kind.TIME
                patterns = [p for p in self._patterns if (p.kind is Kind.TIME) == wants_clock]
                read = [pattern.read(values) for pattern in patterns]
                batch = batch.with_column(index, source, pc.coalesce(*read, values))
        return batch


def _is_time(column: Column) -> bool:
    return column.type.is_dated or column.type.kind is Kind.TIME
