"""What a system says of its tables, and how it makes new ones."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ClassVar, Concatenate

from engine.errors import MissingTableError, SyncError, unless_refused
from engine.messages import gettext as _
from engine.plans import ReadPlan
from engine.schema import Column, ColumnType, Table, TableName
from engine.type_names import chosen, require_type_shape


class Catalog(ABC):
    # A table is there until it is dropped, where a table of files goes with its last file.
    has_catalog: ClassVar[bool] = False

    _answers: dict[Hashable, Any] | None = None

    @contextmanager
    def cached_catalog(self) -> Iterator[None]:
        """A scope in which each `cached` question is asked once. No table may be altered in it."""
        self._answers = {}
        try:
            yield
        finally:
            self._answers = None

    # Sources

    def schemas(self) -> list[str]:
        """The schemas that hold users' tables, the default one first."""
        return [""]

    @abstractmethod
    def tables(self, schema: str = "") -> list[str]:
        """The names of a schema's tables and views, sorted."""

    @abstractmethod
    def describe(self, table: TableName) -> Table:
        """Raises `MissingTableError` if there is no such table."""

    def describe_in_detail(self, table: TableName) -> Table:
        """With its comments, defaults, indexes and constraints, which take longer to ask for."""
        return self.describe(table)

    def describe_for_people(self, table: TableName) -> Table:
        """In detail, unless the server only imitates its system, and has a smaller catalog."""
        with unless_refused():
            return self.describe_in_detail(table)
        return self.describe(table)

    def suggest_types(self, plan: ReadPlan, target: Catalog) -> dict[str, str]:  # noqa: ARG002
        """For columns that have no type here: one of `target`'s that would lose nothing."""
        return {}

    @abstractmethod
    def read_columns(self, plan: ReadPlan) -> tuple[Column, ...]:
        """The columns that `plan` gives before any transform, found without reading its rows."""

    def partition_keys(self, table: TableName) -> tuple[str, ...]:  # noqa: ARG002
        """The columns whose values are part of the table's name, as in orders/dt=2024-01-31."""
        return ()

    def can_be_cursor(self, column: Column) -> bool:  # noqa: ARG002
        """Whether new rows can be told from old ones by that column."""
        return False

    # Targets

    def describe_target(self, table: TableName) -> Table:
        """The table as a load must fit it. Raises `MissingTableError` if it takes any columns."""
        return self.describe(table)

    def referred_keys(self, table: TableName) -> list[set[str]]:  # noqa: ARG002
        """The columns of it at which each foreign key points."""
        return []

    def usual_name(self, name: str) -> str:
        """The spelling to propose for a new table or column of that name."""
        return name

    def column_name(self, name: str) -> str:
        """That name, or if it is too long here, its start and a hash that tells it from others."""
        return shortened(name, self.takes_name)

    def takes_name(self, name: str) -> bool:  # noqa: ARG002
        """Whether a column's name may be that long."""
        return True

    def takes_comment(self, text: str, *, of_table: bool) -> bool:  # noqa: ARG002
        return False

    def find_type(self, text: str) -> ColumnType | None:  # noqa: ARG002
        """None unless the text, which has the shape of a type, is one here and nothing more."""
        return None

    def parse_type(self, text: str) -> ColumnType:
        """The type that a user has chosen for a new column."""
        require_type_shape(text)
        if type_ := self.find_type(text):
            return chosen(type_)
        raise SyncError(_("The target has no type {type}.", type=text))

    def column_types(self, table: Table) -> list[str]:
        """The type that each column would get in a new table; empty where it gets none."""
        return [""] * len(table.columns)

    def table_definition(self, table: Table) -> str:  # noqa: ARG002
        """The DDL for a table that holds every value of `table`; empty if none is needed."""
        return ""

    @abstractmethod
    def create_table(self, table: Table) -> None: ...

    @abstractmethod
    def add_columns(self, table: TableName, columns: Sequence[Column]) -> None: ...


def shortened(name: str, fits: Callable[[str], bool]) -> str:
    if fits(name):
        return name
    ending = "_" + hashlib.sha256(name.casefold().encode()).hexdigest()[:8]
    return next(filter(fits, (name[:length] + ending for length in reversed(range(len(name))))))


def cached[C: Catalog, **P, R](
    ask: Callable[Concatenate[C, P], R],
) -> Callable[Concatenate[C, P], R]:
    """Planning asks of one table again and again, and each answer takes several round trips."""

    @wraps(ask)
    def answer(connector: C, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if (answers := connector._answers) is None:
            return ask(connector, *args, **kwargs)
        if (question := (ask, args, *kwargs.items())) not in answers:
            try:
                answers[question] = ask(connector, *args, **kwargs)
            except MissingTableError as error:
                answers[question] = error
        if isinstance(answers[question], MissingTableError):
            raise answers[question]
        found: R = answers[question]
        return found

    return answer
