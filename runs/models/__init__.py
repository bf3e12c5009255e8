from runs.models.history import LogChunk, Period, RejectedRow, Tally
from runs.models.runs import (
    ACTIVE,
    AUTOMATIC,
    BY_HAND,
    FAILING,
    GOOD,
    PUBLISHED,
    QUIET,
    IdempotencyKey,
    Run,
    Statistics,
    Status,
    TableRun,
    Trigger,
)
from runs.models.workers import Worker, live_workers

__all__ = [
    "ACTIVE",
    "AUTOMATIC",
    "BY_HAND",
    "FAILING",
    "GOOD",
    "PUBLISHED",
    "QUIET",
    "IdempotencyKey",
    "LogChunk",
    "Period",
    "RejectedRow",
    "Run",
    "Statistics",
    "Status",
    "TableRun",
    "Tally",
    "Trigger",
    "Worker",
    "live_workers",
]
