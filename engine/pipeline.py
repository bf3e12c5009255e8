"""Runs one job: reading threads prepare batches ahead, and the main thread writes them."""

import gc
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from engine.datax.job import COMPARISON, DataxJob
from engine.datax.summary import print_summary, report_progress
from engine.errors import SyncError
from engine.events import worker
from engine.messages import gettext as _
from engine.plugins import make_reader, make_writer
from engine.rejects import Rejects
from engine.report import Statistics, log
from engine.throttle import Throttle
from engine.transfer import Context, Task, Writer
lazy from engine.comparison.writer import ComparisonWriter, report_comparison
lazy from engine.transformers import Chain

_BATCHES_AHEAD = 2
_TRIAL_SECONDS = 0.25
_YIELD_SECONDS = 0.004
_BAR_SECONDS = 0.1


class _Step(NamedTuple):
    write: Callable[[], None]
    rows: int
    size: int


def run(document: dict[str, Any], rejects_path: Path | None) -> None:
    job = DataxJob.parse(document)
    statistics = Statistics(has_transformers=bool(job.transformers))
    rejects = Rejects(job.error_limit, statistics, rejects_path, job.printed_rejects)
    rejects.before_writer = job.staging_rejects
    context = Context(job.channels, rejects, job.formats, statistics.count_step)
    writer = _writer(job, context)
    if writer.ordered:
        context = replace(context, channels=1)
    reader = make_reader(job.reader, context)
    chain = None
    if job.transformers:
        chain = Chain(job.transformers, context, statistics)
    gc.freeze()
    gc.enable()

    if not writer.only_reads:
        names = {"reader": job.reader.text("name"), "writer": job.writer.text("name")}
        log("INFO", _("Copying from {reader} to {writer}.", **names))
    with closing(writer), closing(reader):
        columns, tasks = reader.open()
        columns = chain.columns(columns) if chain else columns
        if job.dry_run:
            writer.check(columns)
            log("INFO", _("Dry run: the source and the target are in order. Nothing was written."))
            return
        writer.open(columns, len(tasks))
        if not chain and writer.takes_packed(columns):
            reader.pack(columns)
        throttle = Throttle(job.rows_per_second, job.bytes_per_second)
        flow = _Flow(tasks, chain, throttle, writer, statistics)
        with _reporting(statistics, job.report_seconds):
            flow.run(context.channels, reader.expected_rows)
            # The source's locks must be gone, in case the target is in the same database.
            reader.close()
            _refuse_shortfall(job, statistics)
            rejects.enforce_share()
            writer.finish()
            rejects.finish()
            if not writer.only_reads:
                worker.await_commit()
                writer.commit()
            statistics.fraction = 1
    if writer.only_reads:
        return
    written = statistics.rows - statistics.rejected - writer.unchanged
    log(
        "INFO",
        _(
            "Job done in {seconds} s: {written} rows written, {rejected} rejected.",
            seconds=f"{statistics.seconds:.2f}",
            written=f"{written:,}",
            rejected=f"{statistics.rejected:,}",
        ),
    )
    print_summary(statistics)


def _writer(job: DataxJob, context: Context) -> Writer:
    if job.writer.text("name") == COMPARISON:
        return ComparisonWriter(job.writer.block("parameter"), context, report_comparison)
    return make_writer(job.writer, context)


def _refuse_shortfall(job: DataxJob, statistics: Statistics) -> None:
    # A server that crashes empties its unlogged staging tables.
    if (found := statistics.rows + statistics.filtered) < job.staged_rows:
        message = _(
            "{staged} rows were staged, but only {found} are still there.",
            staged=f"{job.staged_rows:,}",
            found=f"{found:,}",
        )
        raise SyncError(message, transient=True)


class _Flow:
    def __init__(
        self,
        tasks: list[Task],
        chain: Chain | None,
        throttle: Throttle,
        writer: Writer,
        statistics: Statistics,
    ) -> None:
        self._task_count = len(tasks)
        self._waiting = list(enumerate(tasks))[::-1]
        self._chain = chain
        self._throttle = throttle
        self._writer = writer
        self._statistics = statistics
        self._spare_channels = 0
        self._trial_start, self._trial_waits = time.monotonic(), 0.0
        # None marks the end of a task.
        self._steps: queue.Queue[_Step | BaseException | None] = queue.Queue(_BATCHES_AHEAD)

    def run(self, channels: int, expected_rows: int | None) -> None:
        statistics = self._statistics
        self._spare_channels = min(channels, self._task_count)
        self._add_channel()
        finished = 0
        while finished < self._task_count:
            step = self._next_step()
            if isinstance(step, BaseException):
                raise step
            if step is None:
                finished += 1
            else:
                with statistics.lock:
                    statistics.rows += step.rows
                    statistics.size += step.size
                step.write()
            by_rows = statistics.rows / expected_rows if expected_rows else 0
            statistics.fraction = min(max(by_rows, finished / self._task_count), 0.99)

    def _next_step(self) -> _Step | BaseException | None:
        """Channels are added only while the writer is kept waiting.

        A writer that is busy anyway gains nothing from them, and a table fills fastest in order.
        """
        while True:
            asked = time.monotonic()
            try:
                return self._steps.get(timeout=_TRIAL_SECONDS)
            except queue.Empty:
                continue
            finally:
                now = time.monotonic()
                self._statistics.waited_for_reader += now - asked
                self._trial_waits += now - asked
                if self._spare_channels and now - self._trial_start >= _TRIAL_SECONDS:
                    if self._trial_waits > _TRIAL_SECONDS / 2:
                        self._add_channel()
                    self._trial_start, self._trial_waits = now, 0

    def _add_channel(self) -> None:
        self._spare_channels -= 1
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        try:
            while next_task := self._take():
                index, task = next_task
                for whole in task():
                    for piece in self._throttle.pace(whole):
                        batch = self._chain.apply(piece) if self._chain else piece
                        if len(batch):
                            write = self._writer.prepare(batch, index)
                            self._hand_over(_Step(write, len(batch), batch.size))
                self._steps.put(None)
        except BaseException as error:
            self._steps.put(error)

    def _take(self) -> tuple[int, Task] | None:
        with self._statistics.lock:
            return self._waiting.pop() if self._waiting else None

    def _hand_over(self, step: _Step) -> None:
        offered = time.monotonic()
        is_ahead = self._steps.full()
        self._steps.put(step)
        if is_ahead:
            # The writer has just taken a batch, and its server idles until that is on its way.
            time.sleep(_YIELD_SECONDS)
        with self._statistics.lock:
            self._statistics.waited_for_writer += time.monotonic() - offered


@contextmanager
def _reporting(statistics: Statistics, seconds: float) -> Iterator[None]:
    done = threading.Event()
    terminal = sys.stdout.isatty()

    def report() -> None:
        while not done.wait(_BAR_SECONDS if terminal else seconds):
            (Statistics.draw_bar if terminal else report_progress)(statistics)

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        report_progress(statistics)
