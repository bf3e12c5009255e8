"""What the engine prints: DataX's formats, which people's scripts search for."""

import sys
import threading
import time
from dataclasses import dataclass, field

from engine.events import Failure, Progress, worker

# The last line of a failed job is "… ERROR Engine - " and one of these, then the cause.
FAILED = "Job failed: "
FAILED_FOR_NOW = "Job failed, and another try may pass: "

_BAR_WIDTH = 24
_ERASE_LINE = "\r\x1b[K"
_output = threading.Lock()


def emit(text: str) -> None:
    with _output:
        sys.stdout.write(f"{_ERASE_LINE if sys.stdout.isatty() else ''}{text}\n")
        sys.stdout.flush()


def log(level: str, message: str) -> None:
    now = time.time()
    stamp = f"{_clock(now)}.{int(now % 1 * 1000):03}"
    emit(f"{stamp} [job-0] {level:<5} Engine - {message}")


def report_failure(cause: str, *, transient: bool = False) -> None:
    # A cause may quote a row, so the worker decides what of it the log gets.
    if worker.is_attached:
        worker.send(Failure(cause, transient))
    else:
        log("ERROR", (FAILED_FOR_NOW if transient else FAILED) + cause)


@dataclass
class Statistics:
    """As in DataX, `rows` counts rejected rows and leaves out filtered ones."""

    started: float = field(default_factory=time.time)
    rows: int = 0
    size: int = 0
    rejected: int = 0
    rejected_size: int = 0
    has_transformers: bool = False
    transformed: int = 0
    transform_errors: int = 0
    filtered: int = 0
    transform_seconds: float = 0
    waited_for_writer: float = 0
    waited_for_reader: float = 0
    # How much of the job is done, from 0 to 1.
    fraction: float = 0
    # Several threads count.
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def seconds(self) -> float:
        return max(time.time() - self.started, 0.001)

    def report_progress(self) -> None:
        worker.send(Progress(self.rows, self.size, self.rejected, self.fraction))
        log("INFO", self._progress())

    def print_summary(self) -> None:
        if not worker.is_attached:
            emit(self._summary())

    def _progress(self) -> str:
        parts = [
            f"Total {self.rows} records, {self.size} bytes",
            f"Speed {self._byte_rate()}, {self._row_rate()} records/s",
            f"Error {self.rejected} records, {self.rejected_size} bytes",
            f" All Task WaitWriterTime {self.waited_for_writer:.3f}s",
            f" All Task WaitReaderTime {self.waited_for_reader:.3f}s",
        ]
        if self.has_transformers:
            parts += [
                f"Transfermor Success {self.transformed} records",  # DataX's spelling
                f"Transformer Error {self.transform_errors} records",
                f"Transformer Filter {self.filtered} records",
                f"Transformer usedTime {self.transform_seconds:.3f}s",
            ]
        return " | ".join([*parts, f"Percentage {self.fraction:.2%}"])

    def _summary(self) -> str:
        # DataX prints these labels in Chinese only, and people's scripts search for them.
        fields: list[tuple[str, object]] = [
            ("任务启动时刻", _clock(self.started)),
            ("任务结束时刻", _clock(time.time())),
            ("任务总计耗时", f"{round(self.seconds)}s"),
            ("任务平均流量", self._byte_rate()),
            ("记录写入速度", f"{self._row_rate()}rec/s"),
            ("读出记录总数", self.rows),
            ("读写失败总数", self.rejected),
        ]
        if self.has_transformers:
            fields += [
                ("Transformer成功记录总数", self.transformed),
                ("Transformer失败记录总数", self.transform_errors),
                ("Transformer过滤记录总数", self.filtered),
            ]
        return "\n".join(f"{label:<26}: {value:>19}" for label, value in fields)

    def draw_bar(self) -> None:
        done = round(self.fraction * _BAR_WIDTH)
        bar = "█" * done + "░" * (_BAR_WIDTH - done)
        figures = f"{self.rows:,} rows  {self._row_rate():,} rows/s  {self.rejected:,} rejected"
        with _output:
            sys.stdout.write(f"{_ERASE_LINE}{bar} {self.fraction:4.0%}  {figures}")
            sys.stdout.flush()

    def _row_rate(self) -> int:
        return int(self.rows / self.seconds)

    def _byte_rate(self) -> str:
        rate = self.size / self.seconds
        for unit, size in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
            if rate >= size:
                return f"{rate / size:.2f}{unit}/s"
        return f"{int(rate)}B/s"


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
