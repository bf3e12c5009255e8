"""The foreign keys that runs have added to a target, which go when they are in the way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.connectors.sql.definitions import Definitions
from engine.errors import MissingTableError, unless_refused
from engine.schema import ForeignKey, TableName
from jobs.plans.new_tables import copied_as
from jobs.plans.owed import OwnKey, owed_to, store_owed
from jobs.plans.planner import Planner
from jobs.spec import TableSpec


@dataclass(frozen=True)
class Link:
    """One such key, with the table that has it."""

    planner: Planner
    child: TableSpec
    table: TableName
    own: OwnKey

    def __str__(self) -> str:
        return f"{self.table.name} {self.own.added}"

    @property
    def is_stale(self) -> bool:
        # A source that cannot be asked fails its own table.
        with unless_refused():
            return not is_in_source(self.planner, self.child, self.own.key)
        return False

    def joins(self, table: TableName, column: str) -> bool:
        key = self.own.added
        is_parents = key.parent == table and column in key.parent_columns
        return is_parents or (self._described == table and column in key.columns)

    def removal(self) -> str:
        """Empty if the key is not there."""
        name = self._described
        return self._target.foreign_key_removal(name, self.own.name) if name else ""

    def owe_again(self) -> None:
        """Before it is dropped. It then comes back whenever the source has it."""
        for owed in owed_to(self.planner, self.child):
            if owed.table == self.table:
                store_owed(self.planner, self.child, owed.with_key(self.own.key))

    @property
    def _target(self) -> Definitions:
        assert isinstance(self.planner.target, Definitions)
        return self.planner.target

    @property
    def _described(self) -> TableName | None:
        found = self._target.find_table(self.table)
        return found.name if found else None


def links_of(planner: Planner, table: TableSpec, target: TableName) -> Iterator[Link]:
    """Those that the table has, and those that point at it. `target` is its name in the catalog."""
    for child in planner.spec.tables:
        noted = planner.mappings.get(child.id)
        # Each table of a job asks this of all the others, so most are passed over unconverted.
        keys = (key for each in (noted.owed if noted else ()) for key in each.get("own_keys", ()))
        if child.id != table.id and all(k["added"]["parent"]["name"] != target.name for k in keys):
            continue
        for owed in owed_to(planner, child):
            for own in owed.own_keys:
                if child.id == table.id or own.added.parent == target:
                    yield Link(planner.of(child), child, owed.table, own)


def is_in_source(planner: Planner, child: TableSpec, key: ForeignKey) -> bool:
    """`key` names its own columns as the target does, and its parent as the source does."""
    if planner.noted(child).vanished_at or child.query:
        return False
    # The job's parameters may have no values here.
    bare = TableSpec(source_schema=child.source_schema, source_table=child.source_table)
    name = replace(planner, spec=replace(planner.spec, source_session_sql="")).read_plan(bare).table
    assert name
    try:
        keys = planner.source.describe_in_detail(name).foreign_keys
    except MissingTableError:
        return False
    alike = (k for k in keys if (k.parent, k.parent_columns) == (key.parent, key.parent_columns))
    return any(copied_as(planner, child, each.columns) == key.columns for each in alike)
