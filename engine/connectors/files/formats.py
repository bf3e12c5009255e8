"""What every file format offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from engine.batch import Batch
from engine.connectors.files.source import Source
from engine.rejects import Fault, Rejects
from engine.schema import Column


class Decoder(ABC):
    """One source in one format. Making it reads the start of the source."""

    source: Source
    # None at all for a file with nothing in it.
    columns: tuple[Column, ...]

    def find(self, name: str) -> int | None:
        """The place of the column of that name; letter case counts only to tell two apart."""
        names = [column.name for column in self.columns]
        if name in names:
            return names.index(name)
        alike = [place for place, each in enumerate(names) if each.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else None

    def add_column(self, name: str) -> int | None:  # noqa: ARG002
        """The place for a column that is not among `columns`; None if no row can have it."""
        return None

    def found_options(self) -> dict[str, Any]:
        """The reader's options that were found by looking at the file."""
        return {}

    @abstractmethod
    def batches(self, places: Sequence[int], rejects: Rejects) -> Iterator[Batch]:
        """The columns at those places, numbered by line where the format has lines."""


class Encoder(ABC):
    """One new file in one format."""

    @abstractmethod
    def start(self, stream: BinaryIO, columns: Sequence[Column], names: Sequence[str]) -> None: ...

    @abstractmethod
    def encode(self, batch: Batch, faults: dict[int, Fault]) -> list[pa.Array]:
        """Arrays with an item for each row, of which the faulty rows' are then dropped."""

    @abstractmethod
    def write(self, arrays: Sequence[pa.Array]) -> None: ...

    @abstractmethod
    def end(self) -> None: ...

    def abandon(self) -> None:  # noqa: B027 - most formats hold nothing but the stream
        """Let go of the stream of a file that will not be published."""

    @abstractmethod
    def has_rows(self, source: Source) -> bool:
        """Whether an earlier file, written like this one, holds any."""


DecoderMaker = Callable[[Source], Decoder]
