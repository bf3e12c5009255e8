"""What follows from a flagged row's keeping its values: unique ones, and those of before a mask."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from engine.connectors.base import where
from engine.connectors.sql.definitions import Definitions
from engine.connectors.sql.shrinkage import count_rows
from engine.connectors.sql.writable import WritableDatabase
from engine.difference.keys import first_key
from engine.drift.changes import Obstacle, Remedy
from engine.drift.known import Masking
from engine.drift.survey import Survey
from engine.errors import unless_refused
from engine.findings import Finding
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.plans import DELETED_AT, Deletes, Mode, WritePlan
from engine.schema import Table
from jobs.spec import TableSpec

_UNIQUE = gettext_noop(
    "(%(key)s) is unique in the target, and a flagged row keeps its values. "
    "If another row comes to have them, the table is paused."
)
_EXPOSED = gettext_noop(
    "Flagged rows that may hold %(names)s as it was before its mask: %(count)s. "
    "To remove them: %(sql)s"
)
_MAYBE_EXPOSED = gettext_noop(
    "Flagged rows may hold %(names)s as it was before its mask. To remove them: %(sql)s"
)


@dataclass(frozen=True)
class UniqueKeys:
    """A flag mirror's keys other than the one by which its rows are matched."""

    survey: Survey

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        table, write = self.survey.table, self.survey.plan.write
        if not (table and flags(write)):
            return []
        compared = [name for name in write.columns if name not in write.mirror.uncompared]
        matched = set(write.key or first_key(table, compared))
        written = (key for key in table.keys if set(key) <= set(write.columns))
        return [key for key in written if not (matched and matched <= set(key))]

    @property
    def findings(self) -> list[Finding]:
        return [Finding("warning", _UNIQUE, {"key": ", ".join(key)}) for key in self.keys]

    def obstacles(self) -> Iterator[Obstacle]:
        message = _(
            "(%(key)s) is unique in the target, so no row can take the values of a flagged one."
        )
        for key in self.keys:
            remedy = Remedy.PLAIN_INDEX if self.statement(key) else Remedy.NEW_TABLE
            yield Obstacle(message % {"key": ", ".join(key)}, remedy)

    def statement(self, key: tuple[str, ...]) -> str:
        """It makes the key a plain index. Empty if that cannot be done, or would break another."""
        target, table = self.survey.target, self.survey.table
        assert table
        if set(key) == set(table.primary_key) or not isinstance(target, Definitions):
            return ""
        referrers = target.referrers(table.name) if isinstance(target, WritableDatabase) else ()
        is_referred = any({goal for _own, goal in each.pairs} == set(key) for each in referrers)
        return "" if is_referred else target.plain_index_statement(table, key)


def flags(write: WritePlan) -> bool:
    return write.mode is Mode.MIRROR and write.mirror.deletes is Deletes.FLAG


def masking_of(survey: Survey, table: TableSpec) -> Masking:
    """As it is once the job's present masks are taken into account."""
    masks = {
        each.target: sha256(repr(each.transforms).encode()).hexdigest()[:16]
        for each in table.columns
        if each.target and each.is_masked
    }
    if not (survey.table and flags(survey.plan.write)):
        return Masking(masks)
    # Of a table that no run has seen, nothing shows how its rows were written.
    old = survey.before.masking if survey.before.target == survey.place else Masking()
    new = [name for name, mask in masks.items() if old.masks.get(name) != mask]
    exposed = tuple(name for name in masks if name in (*old.exposed, *new))
    return Masking(masks, exposed, old.through if exposed and not new else "")


@dataclass(frozen=True)
class ExposedRows:
    """The flagged rows that may be older than a mask."""

    target: Definitions
    table: Table
    shard: tuple[tuple[str, str], ...]
    masking: Masking

    @property
    def condition(self) -> str:
        """Empty if there can be none."""
        target, flag, through = self.target, self.table.column(DELETED_AT), self.masking.through
        names = [name for name in self.masking.exposed if self.table.column(name)]
        if not (flag and names):
            return ""
        flagged = f"{target.quote(DELETED_AT)} IS NOT NULL"
        filled = " OR ".join(f"{target.quote(name)} IS NOT NULL" for name in names)
        conditions = (
            target.shard_rows(self.table, self.shard),
            target.compare(flag, "<=", through) if through else flagged,
            f"({filled})",
        )
        return " AND ".join(filter(None, conditions))

    def findings(self) -> list[Finding]:
        if not (condition := self.condition):
            return []
        sql = f"DELETE FROM {self.target.qualified(self.table.name)}{where(condition)}"
        values = {"names": ", ".join(self.masking.exposed), "sql": " ".join(sql.split("\n"))}
        with unless_refused(), self.target.browsing():
            count = count_rows(self.target, self.table.name, condition)
            return [Finding("warning", _EXPOSED, values | {"count": f"{count:,}"})] if count else []
        return [Finding("warning", _MAYBE_EXPOSED, values)]
