"""A table or query of either end, and conditions on its rows. Values are its connector's text."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from engine.batch import texts
from engine.connectors.base import Connector, SqlConnector
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import ReadPlan
from engine.schema import Column, Kind

type Row = tuple[str | None, ...]

NOTHING = "1 = 0"
# A value of these kinds is found again by its text.
KEY_KINDS = (Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.DATE, Kind.DATETIME)
# More rows than this are counted instead of being looked at.
_MOST_DIGESTED = 1000


def all_of(*conditions: str) -> str:
    if NOTHING in conditions:
        return NOTHING
    return " AND ".join(f"({condition})" for condition in conditions if condition)


def any_of(*conditions: str) -> str:
    """An empty condition is true of every row."""
    if "" in conditions:
        return ""
    return " OR ".join(f"({each})" for each in conditions if each != NOTHING) or NOTHING


def none_of(condition: str) -> str:
    return {NOTHING: "", "": NOTHING}.get(condition, f"NOT ({condition})")


def narrowed(plan: ReadPlan, condition: str) -> ReadPlan:
    # The line break ends any comment that the user's filter ends in.
    own = plan.where.strip().rstrip(";")
    return replace(plan, where=all_of(own and own + "\n", condition))


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class Relation:
    def __init__(self, connector: Connector, plan: ReadPlan) -> None:
        self.plan, self._connector = replace(plan, columns=()), connector
        self.begin_session()
        self.table = connector.describe(plan.table) if plan.table else None
        self.columns = self.table.columns if self.table else connector.read_columns(self.plan)
        self.keys = (*self.table.sure_keys, *self.table.keys) if self.table else ()

    def begin_session(self) -> None:
        """Call it again if the connection has been closed, as it is during a load."""
        for script in self.plan.session_sql:
            for statement in self._connector.statements(script):
                self.database.execute(statement)

    @property
    def database(self) -> SqlConnector:
        return self._connector.as_database()

    def with_plan(self, plan: ReadPlan) -> Self:
        """For a plan that gives the same columns."""
        other = copy(self)
        other.plan = replace(plan, columns=())
        return other

    def unfiltered(self) -> Self:
        return self.with_plan(replace(self.plan, where=""))

    def find(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        message = _("The source has no column %(names)s: restore it, or edit and save the job.")
        raise SyncError(message % {"names": name})

    def matching(self, values: Mapping[str, str]) -> str:
        compare = self.database.compare
        return all_of(*(compare(self.find(name), "=", text) for name, text in values.items()))

    def has_rows(self, condition: str) -> bool:
        if condition == NOTHING:
            return False
        return bool(self.database.execute(self.database.limited(self.select("1", condition), 1)))

    def count(self, condition: str) -> int:
        if condition == NOTHING:
            return 0
        return int(self.database.execute(self.select("COUNT(*)", condition))[0][0])

    def digest(self, condition: str, columns: Sequence[Column] = ()) -> str | None:
        """It changes when any of those rows does. None if they are too many to look at."""
        rows = sorted(
            hashlib.sha256(repr(row).encode()).digest()
            for row in self.rows(columns or self.columns, condition, _MOST_DIGESTED + 1)
        )
        return hashlib.sha256(b"".join(rows)).hexdigest() if len(rows) <= _MOST_DIGESTED else None

    def select(self, what: str, condition: str) -> str:
        return self.database.select(narrowed(self.plan, condition), [what])

    def rows(
        self, columns: Sequence[Column], condition: str, most: int, order: str = ""
    ) -> Iterator[Row]:
        if condition == NOTHING:
            return
        database = self.database
        query = self.select(database.quote_all([column.name for column in columns]), condition)
        query = database.limited(query + (f" ORDER BY {order}" if order else ""), most)
        for _columns, values in database.batches(query, columns):
            yield from zip(*map(texts, values), strict=True)
