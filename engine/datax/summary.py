"""A job's figures in DataX's formats, which people's scripts search for."""

import time

from engine.events import Progress, worker
from engine.report import Statistics, clock, emit, log

ROWS_READ, ROWS_REJECTED = "读出记录总数", "读写失败总数"


def report_progress(job: Statistics) -> None:
    worker.send(Progress(job.rows, job.size, job.rejected, job.fraction, job.steps))
    log("INFO", _progress(job))


def print_summary(job: Statistics) -> None:
    if not worker.is_attached:
        emit(_summary(job))


def _progress(job: Statistics) -> str:
    parts = [
        f"Total {job.rows} records, {job.size} bytes",
        f"Speed {_byte_rate(job)}, {job.row_rate} records/s",
        f"Error {job.rejected} records, {job.rejected_size} bytes",
        f" All Task WaitWriterTime {job.waited_for_writer:.3f}s",
        f" All Task WaitReaderTime {job.waited_for_reader:.3f}s",
    ]
    if job.has_transformers:
        parts += [
            f"Transfermor Success {job.transformed} records",  # DataX's spelling
            f"Transformer Error {job.transform_errors} records",
            f"Transformer Filter {job.filtered} records",
            f"Transformer usedTime {job.transform_seconds:.3f}s",
        ]
    return " | ".join([*parts, f"Percentage {job.fraction:.2%}"])


def _summary(job: Statistics) -> str:
    # DataX prints these labels in Chinese only, and people's scripts search for them.
    fields: list[tuple[str, object]] = [
        ("任务启动时刻", clock(job.started)),
        ("任务结束时刻", clock(time.time())),
        ("任务总计耗时", f"{round(job.seconds)}s"),
        ("任务平均流量", _byte_rate(job)),
        ("记录写入速度", f"{job.row_rate}rec/s"),
        (ROWS_READ, job.rows),
        (ROWS_REJECTED, job.rejected),
    ]
    if job.has_transformers:
        fields += [
            ("Transformer成功记录总数", job.transformed),
            ("Transformer失败记录总数", job.transform_errors),
            ("Transformer过滤记录总数", job.filtered),
        ]
    return "\n".join(f"{label:<26}: {value:>19}" for label, value in fields)


def _byte_rate(job: Statistics) -> str:
    rate = job.size / job.seconds
    for unit, size in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if rate >= size:
            return f"{rate / size:.2f}{unit}/s"
    return f"{int(rate)}B/s"
