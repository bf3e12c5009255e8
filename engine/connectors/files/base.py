"""What file systems and Hive share as datasources: samples, and the way through DataX."""

import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import chain

from engine.connectors.base import Connector, Plugin
from engine.datax.options import Options
from engine.messages import gettext_noop
from engine.plans import Mode, ReadPlan, Sample, Staging, WritePlan
from engine.rejects import ErrorLimit, Rejects
from engine.report import Statistics
from engine.schema import Column, Kind
from engine.transfer import Context, Reader
lazy from engine.connectors.files.staging import staged_source, staged_target

_SHOWN_CHARACTERS = 200
_DATAX_TYPES = {
    Kind.INTEGER: "long",
    Kind.FLOAT: "double",
    Kind.BOOLEAN: "boolean",
    **dict.fromkeys((Kind.DATE, Kind.DATETIME, Kind.INSTANT), "date"),
}


class FileConnector(Connector):
    """A system whose rows lie in files. DataX gets them, and gives them, by way of local copies."""

    modes = (Mode.APPEND, Mode.REPLACE)

    def __init__(self, settings: Mapping[str, str]) -> None:
        super().__init__(settings)
        self._held = ExitStack()

    def close(self) -> None:
        self._held.close()

    @abstractmethod
    def _reader(self, plan: ReadPlan, context: Context) -> Reader: ...

    def sample(self, plan: ReadPlan, limit: int = 20) -> Sample:
        rows: list[tuple[str | None, ...]] = []
        # Bad rows are passed over, unless there are no others: then the first one tells why.
        for tolerated in (sys.maxsize, 0):
            columns, tasks = self._reader(plan, quiet_context(tolerated)).open()
            for batch in chain.from_iterable(task() for task in tasks):
                wanted = range(min(len(batch), limit - len(rows)))
                rows += [tuple(map(_shortened, batch.row(index))) for index in wanted]
                if len(rows) >= limit:
                    break
            if rows:
                break
        return Sample(tuple(columns), rows)

    def datax_hazard(self, column: Column) -> str:
        if column.type.kind == Kind.BINARY:
            return gettext_noop("takes bytes in files for text")
        return ""

    def staged_reader_json(self, plan: ReadPlan) -> Plugin:
        """Its copy of the source lasts until this connector is closed."""
        context = quiet_context()
        return self._held.enter_context(staged_source(self._reader(plan, context), context))

    def staging(
        self, plan: WritePlan, columns: Sequence[Column]
    ) -> AbstractContextManager[Staging]:
        self.writer_json(plan, portable=False)
        return staged_target(columns)


def datax_type(kind: Kind) -> str:
    return _DATAX_TYPES.get(kind, "string")


def quiet_context(tolerated: int = 0) -> Context:
    """For reading outside a job."""
    rejects = Rejects(ErrorLimit(tolerated), Statistics(), None, 0)
    return Context(1, rejects, Options(None, "common.column"))


def _shortened(text: str | None) -> str | None:
    return text[:_SHOWN_CHARACTERS] + "…" if text and len(text) > _SHOWN_CHARACTERS else text
