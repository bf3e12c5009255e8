"""A job's `transformer` list, run on each batch."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial

import pyarrow.compute as pc

from engine.arrays import blame
from engine.batch import Batch
from engine.datax import phone_mask
from engine.datax.javatypes import Display
from engine.datax.options import Options
from engine.messages import gettext as _
from engine.plans import Transform
from engine.rejects import Fault
from engine.report import Statistics
from engine.schema import Column, Kind
from engine.transfer import Context
from engine.transformers import filters
from engine.transformers.catalog import TRANSFORMERS, read_arguments, result_column, validate

Step = Callable[[Batch], Batch]


class Chain:
    def __init__(self, blocks: list[Options], context: Context, statistics: Statistics) -> None:
        self._rejects = context.rejects
        self._statistics = statistics
        self._display = Display(context.formats, offsets=False)
        self._transforms: list[tuple[Options, int, Transform]] = []
        # Tables of one job may differ in their types, and each set of types has its own steps.
        self._compiled = cache(self._compile)
        for block in blocks:
            block.require("name")
            parameter = block.block("parameter")
            # A downloaded job has the mask as DataX runs it.
            if masked := phone_mask.masked_columns(parameter.text("code")):
                self._transforms += [(parameter, i, Transform(phone_mask.NAME, ())) for i in masked]
                continue
            transform = Transform(block.text("name"), tuple(parameter.texts("paras")))
            if transform.name in TRANSFORMERS:
                block.expect(
                    ("name", "parameter"),
                    elsewhere=dict.fromkeys(("columnIndex", "paras"), "parameter"),
                )
                parameter.expect(("columnIndex", "paras"))
                parameter.require("columnIndex")
            validate(transform)
            self._transforms.append((parameter, parameter.integer("columnIndex", 0, 0), transform))
        statistics.has_transformers = bool(blocks)
        edits = (index for _options, index, each in self._transforms if each.name != "dx_filter")
        self._rejects.edited_columns = frozenset(edits)

    def columns(self, source: Sequence[Column]) -> tuple[Column, ...]:
        return self._compiled(tuple(source))[0]

    def apply(self, batch: Batch) -> Batch:
        if not self._transforms:
            return batch
        started = time.perf_counter()
        for step in self._compiled(batch.columns)[1]:
            batch = step(batch)
        with self._statistics.lock:
            self._statistics.transformed += len(batch)
            self._statistics.transform_seconds += time.perf_counter() - started
        return batch

    def _compile(self, source: tuple[Column, ...]) -> tuple[tuple[Column, ...], list[Step]]:
        columns = list(source)
        steps: list[Step] = []
        for parameter, index, transform in self._transforms:
            if index >= len(columns):
                problem = _(
                    "is {index}, but the reader's columns go from 0 to {last}",
                    index=index,
                    last=len(columns) - 1,
                )
                raise parameter.error("columnIndex", problem)
            arguments = read_arguments(transform)
            if transform.name == "dx_filter":
                test = filters.row_test(columns[index], arguments[0], arguments[1], self._display)
                steps.append(partial(self._filter, index, test))
            else:
                columns[index] = result_column(columns[index], [transform])
                steps.append(partial(self._edit, index, columns[index], transform.name, arguments))
        return tuple(columns), steps

    def _edit(
        self, index: int, result: Column, name: str, arguments: list[object], batch: Batch
    ) -> Batch:
        faults: dict[int, Fault] = {}
        values, kind = batch.values[index], batch.columns[index].type.kind
        # Bytes can be hashed whether or not they are text.
        if not (name == "dx_digest" and kind == Kind.BINARY):
            values = blame(faults, result.name, self._display.text(values, kind))
        edit = TRANSFORMERS[name].edit
        assert edit
        edited = blame(faults, result.name, edit(values, *arguments))
        return self._without(batch, faults, batch.with_column(index, result, edited))

    def _filter(self, index: int, test: filters.Test, batch: Batch) -> Batch:
        faults: dict[int, Fault] = {}
        dropped = blame(faults, batch.columns[index].name, test(batch.values[index]))
        if faults:
            return self._filter(index, test, self._without(batch, faults, batch))
        with self._statistics.lock:
            # DataX counts a dropped row as transformed, too.
            self._statistics.transformed += dropped.true_count
            self._statistics.filtered += dropped.true_count
        return batch.filter(pc.invert(dropped)) if dropped.true_count else batch

    def _without(self, before: Batch, faults: dict[int, Fault], after: Batch) -> Batch:
        """Reject rows as they were `before` a step, and give the others as they are `after` it."""
        if not faults:
            return after
        with self._statistics.lock:
            self._statistics.transform_errors += len(faults)
        self._rejects.report(before, faults, "transformer")
        return after.without(faults)
