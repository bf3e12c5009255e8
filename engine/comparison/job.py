"""A comparison in the caller's own process, for a quick look before a run."""

import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import Any

from engine.comparison.writer import ComparisonWriter
from engine.datax.job import DataxJob
from engine.errors import SyncError
from engine.events import Compared, DifferingRow, Event
from engine.messages import gettext as _
from engine.plugins import make_reader
from engine.report import Statistics
from engine.transfer import quiet_context
from engine.transformers import Chain


def compare(
    document: dict[str, Any],
    on_row: Callable[[DifferingRow], None],
    keep_going: Callable[[], bool] = lambda: True,
) -> Compared:
    """Run what `comparison_json` gives."""
    job, totals = DataxJob.parse(document), list[Compared]()
    context = replace(quiet_context(sys.maxsize), formats=job.formats)

    def tell(event: Event) -> None:
        if isinstance(event, DifferingRow):
            on_row(event)
        elif isinstance(event, Compared):
            totals.append(event)

    def step() -> None:
        if not keep_going():
            raise SyncError(_("The comparison was given up."))

    context = replace(context, on_step=step)
    writer = ComparisonWriter(job.writer.block("parameter"), context, tell)
    transformers = Chain(job.transformers, context, Statistics())
    with closing(writer), closing(make_reader(job.reader, context)) as reader:
        columns, tasks = reader.open()
        writer.open(transformers.columns(columns), len(tasks))
        for whole in chain.from_iterable(task() for task in tasks):
            step()
            if len(batch := transformers.apply(whole)):
                writer.prepare(batch, 0)()
        writer.finish()
    return totals[0]
