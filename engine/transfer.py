"""The two ends of a running job, as the pipeline sees them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from engine.batch import Batch
from engine.datax.javatime import job_zone
from engine.datax.options import Options
from engine.rejects import ErrorLimit, Rejects
from engine.report import Statistics
from engine.schema import Column, ColumnType

# One stream of batches: a table, a range of one, a query or a file.
Task = Callable[[], Iterator[Batch]]


@dataclass(frozen=True)
class Context:
    """What a whole job tells its reader and its writer."""

    channels: int
    rejects: Rejects
    # The job's `common.column` block: timeZone, datetimeFormat and the like.
    formats: Options
    # Called between the steps of long work that brings no new rows, to show that it is alive.
    on_step: Callable[[], None] = lambda: None

    @property
    def named_zone(self) -> str:
        """The job's time zone; empty if it names none, and each session keeps its own."""
        return job_zone(self.formats) if "timeZone" in self.formats else ""


class Reader(ABC):
    """Its constructor reads the options and touches nothing. `close` is always called."""

    # A guess for the progress bar, which `open` may set.
    expected_rows: int | None = None

    @abstractmethod
    def open(self) -> tuple[Sequence[Column], list[Task]]:
        """Connect and check everything that can be checked; give the columns and the tasks.

        Up to `context.channels` tasks run at once, each in a thread of its own.
        """

    def pack(self, columns: Sequence[Column]) -> None:  # noqa: B027 - it is only an offer
        """From now on, rows with just those types may be given as a `PackedBatch`."""

    def as_stored(self, values: pa.Array, source: ColumnType, target: ColumnType) -> pa.Array:  # noqa: ARG002
        """See `SqlConnector.as_stored`. It is asked only after the last row has been read."""
        return values

    def close(self) -> None:  # noqa: B027 - not every reader holds something
        """Let go of everything. It may be called twice, and while tasks still run."""


class Writer(ABC):
    """Its constructor reads the options and touches nothing. `close` is always called.

    If its connector is `all_or_nothing`, nothing that it writes may be seen before `commit`.
    """

    # The rows must come in the source's order, so tasks run one after another.
    ordered = False
    # It changes nothing, so it needs no leave to commit.
    only_reads = False
    # After `finish`: the rows that it did not write, since the target had them already.
    unchanged = 0

    @abstractmethod
    def check(self, source: Sequence[Column]) -> None:
        """Raise what `open` would raise, as far as that can be known without changing anything."""

    @abstractmethod
    def open(self, source: Sequence[Column], tasks: int) -> None:
        """Get ready for that many tasks' rows."""

    def takes_packed(self, source: Sequence[Column]) -> bool:  # noqa: ARG002
        """Whether, now that it is open, it can write a `PackedBatch` of such columns."""
        return False

    @abstractmethod
    def prepare(self, batch: Batch, task: int) -> Callable[[], None]:
        """Do a batch's computing in its reader's thread, and give back the step that writes it.

        The steps run one at a time, in the order in which each task prepared them. Either part
        may hand rows to `context.rejects`.
        """

    def finish(self) -> None:  # noqa: B027 - not every writer has such work
        """Do the slow work that follows the last row, while the job can still be stopped."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Undo whatever is not committed, and let go of everything."""


def quiet_context(tolerated: int = 0) -> Context:
    """For reading outside a job."""
    rejects = Rejects(ErrorLimit(tolerated), Statistics(), None, 0)
    return Context(1, rejects, Options(None, "common.column"))
