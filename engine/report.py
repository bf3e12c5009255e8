"""What the engine prints, and the figures that it keeps of a job."""

import sys
import threading
import time
from dataclasses import dataclass, field

from engine.events import Failure, Note, worker
from engine.messages import compose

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
    stamp = f"{clock(now)}.{int(now % 1 * 1000):03}"
    line = compose(t"{stamp} [job-0] {level.ljust(5)} Engine - {message}")
    if worker.is_attached:
        worker.send(Note(line))
    else:
        emit(line)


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
    steps: int = 0
    # Several threads count.
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def seconds(self) -> float:
        return max(time.time() - self.started, 0.001)

    def count_step(self) -> None:
        self.steps += 1

    def draw_bar(self) -> None:
        done = round(self.fraction * _BAR_WIDTH)
        bar = "█" * done + "░" * (_BAR_WIDTH - done)
        figures = f"{self.rows:,} rows  {self.row_rate:,} rows/s  {self.rejected:,} rejected"
        with _output:
            sys.stdout.write(f"{_ERASE_LINE}{bar} {self.fraction:4.0%}  {figures}")
            sys.stdout.flush()

    @property
    def row_rate(self) -> int:
        return int(self.rows / self.seconds)


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
