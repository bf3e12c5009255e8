"""What file systems and Hive share as datasources: the way through DataX."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack

from engine.connectors.abilities import OnDatax
from engine.connectors.base import Plugin
from engine.messages import gettext_noop
from engine.plans import Mode, ReadPlan, Staging, WritePlan
from engine.schema import Column, Kind
from engine.transfer import quiet_context
lazy from engine.connectors.files.staging import staged_source, staged_target

_DATAX_TYPES = {
    Kind.INTEGER: "long",
    Kind.FLOAT: "double",
    Kind.BOOLEAN: "boolean",
    **dict.fromkeys((Kind.DATE, Kind.DATETIME, Kind.INSTANT), "date"),
}


class FileConnector(OnDatax):
    """A system whose rows lie in files. DataX gets them, and gives them, by way of local copies."""

    modes = (Mode.APPEND, Mode.REPLACE)
    all_or_nothing = True

    def __init__(self, settings: Mapping[str, str]) -> None:
        super().__init__(settings)
        self._held = ExitStack()

    def close(self) -> None:
        self._held.close()

    def datax_hazard(self, column: Column) -> str:
        if column.type.kind == Kind.BINARY:
            return gettext_noop("takes bytes in files for text")
        return ""

    def staged_reader_json(self, plan: ReadPlan) -> Plugin:
        """Its copy of the source lasts until this connector is closed."""
        context = quiet_context()
        reader = self._held.enter_context(self._reader(plan, context))
        return self._held.enter_context(staged_source(reader, context))

    def staging(
        self, plan: WritePlan, columns: Sequence[Column]
    ) -> AbstractContextManager[Staging]:
        self.writer_json(plan, portable=False)
        return staged_target(columns)


def datax_type(kind: Kind) -> str:
    return _DATAX_TYPES.get(kind, "string")
