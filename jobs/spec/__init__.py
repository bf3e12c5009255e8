"""The one description of a job: what every way in produces, a version stores and a run executes.

A stored version may lack a setting that was added later, so a default must never change.
The parts of a spec have slots, or msgspec would leave such a setting out when it encodes them.
"""

from jobs.spec.fields import names_of
from jobs.spec.job import (
    COPY_SETTINGS,
    RUN_SETTINGS,
    SCRIPT_SETTINGS,
    WINDOW_SETTINGS,
    JobSpec,
    Reference,
    ScheduleSpec,
)
from jobs.spec.tables import (
    DEFAULT_LOOK_BACK,
    DERIVED,
    ROWS_COPIED,
    TABLE_NAMES,
    TABLE_SETTINGS,
    ColumnSpec,
    PatternSpec,
    TableSpec,
)

__all__ = [
    "COPY_SETTINGS",
    "DEFAULT_LOOK_BACK",
    "DERIVED",
    "ROWS_COPIED",
    "RUN_SETTINGS",
    "SCRIPT_SETTINGS",
    "TABLE_NAMES",
    "TABLE_SETTINGS",
    "WINDOW_SETTINGS",
    "ColumnSpec",
    "JobSpec",
    "PatternSpec",
    "Reference",
    "ScheduleSpec",
    "TableSpec",
    "names_of",
]
