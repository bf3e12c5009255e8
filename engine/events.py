"""What the engine tells the worker that started it, as JSON lines on a socket of their own.

The log is for people. Without such a socket, as on the command line, no event is sent.
"""

import json
import socket
import threading
from dataclasses import dataclass
from typing import get_args

from engine.errors import SyncError
from engine.messages import from_json, to_json
from engine.messages import gettext as _
from engine.signals import ignore_signals

LEAVE_TO_COMMIT = b"\n"


@dataclass(frozen=True)
class Progress:
    """As in DataX, `rows` counts rejected rows and leaves out filtered ones."""

    rows: int = 0
    size: int = 0
    rejected: int = 0
    # How much of the job is done, from 0 to 1.
    fraction: float = 0
    # It grows while there is work that brings no new rows, so that such a job has not stalled.
    steps: int = 0


@dataclass(frozen=True)
class Rejection:
    reason: str
    values: list[str | None]
    number: int | None = None
    source: str = ""
    column: str = ""
    # "reader", "transformer" or "writer". Only the last comes after every mask.
    stage: str = "reader"


@dataclass(frozen=True)
class Reconciled:
    """What a mirror has written, and will commit."""

    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    # Rows that are to go, but that tables in `MirrorPlan.later_tables` still refer to.
    deferred: int = 0
    # Their keys, unless they are too many to name.
    deferred_keys: list[list[str | None]] | None = None


@dataclass(frozen=True)
class Shrinkage:
    """The job fails because it would remove too many of the target's rows."""

    rows: int
    removed: int


@dataclass(frozen=True)
class SweepNeeded:
    """The job fails because a row that its source may have deleted is in a new row's way."""


@dataclass(frozen=True)
class Compared:
    """The totals of a comparison. Pending rows are not among the missing or the changed."""

    source_rows: int = 0
    target_rows: int = 0
    missing: int = 0
    extra: int = 0
    changed: int = 0
    pending: int = 0


@dataclass(frozen=True)
class DifferingRow:
    """Its values are in the order of the written columns, and come after every mask."""

    # "missing" has only `source`, "extra" only `target`, and "changed" both.
    kind: str
    source: list[str | None] | None
    target: list[str | None] | None
    # The positions of the values that differ in a changed row.
    cells: list[int]


@dataclass(frozen=True)
class Failure:
    cause: str
    # Another try may pass.
    transient: bool = False


@dataclass(frozen=True)
class Note:
    """A line of the log, sent here so that it stays a message."""

    line: str


@dataclass(frozen=True)
class RolledBack:
    """A script has ended early, and the target is known to be as it was."""


@dataclass(frozen=True)
class ReadyToCommit:
    """The engine waits until it is sent `LEAVE_TO_COMMIT`, or is stopped."""


type Event = (
    Progress
    | Rejection
    | Reconciled
    | Shrinkage
    | SweepNeeded
    | Compared
    | DifferingRow
    | Failure
    | Note
    | RolledBack
    | ReadyToCommit
)

_KINDS = {kind.__name__: kind for kind in get_args(Event.__value__)}


def decode(line: bytes) -> Event | None:
    """None for a line that a signal has cut short."""
    try:
        kind, fields = json.loads(line)
    except ValueError:
        return None
    event: Event = _KINDS[kind](**{name: from_json(each) for name, each in fields.items()})
    return event


class _Worker:
    def __init__(self) -> None:
        self._link: socket.socket | None = None
        self._lock = threading.Lock()

    @property
    def is_attached(self) -> bool:
        return self._link is not None

    def attach(self, descriptor: int) -> None:
        self._link = socket.socket(fileno=descriptor)

    def send(self, event: Event) -> None:
        if self._link:
            fields = {name: to_json(each) for name, each in vars(event).items()}
            line = json.dumps([type(event).__name__, fields])
            with self._lock:
                self._link.sendall(f"{line}\n".encode())

    def await_commit(self) -> None:
        """Lets the worker note the commit before it is made. Afterwards nothing stops the job."""
        self.send(ReadyToCommit())
        if self._link and self._link.recv(1) != LEAVE_TO_COMMIT:
            raise SyncError(_("The worker went away before the commit."), transient=True)
        ignore_signals()


worker = _Worker()
