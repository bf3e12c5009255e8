"""What a new table gets after its first load: its indexes, and then its foreign keys.

They are noted on its mapping until they are there, so a run that dies leaves them to the next.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from common.outages import if_reachable
from engine.connectors.sql.database import OrphanError
from engine.connectors.sql.definitions import Definitions
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import ForeignKey, Kind, Table
from jobs.dependencies import layers
from jobs.models import TableMapping
from jobs.plans.new_tables import foreign_key_obstacle, in_target, parent_of
from jobs.plans.owed import Owed, OwnKey, owed_to, store_owed
from jobs.plans.own_keys import is_in_source
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution.heartbeat import Heartbeat
from runs.history.logs import LogWriter
from runs.models import GOOD, TableRun
from watermarks.marks import has_one_target


def note_owed(planner: Planner, mapping: TableSpec, owed: Owed) -> None:
    store_owed(
        planner, mapping, owed if has_one_target(mapping) else replace(owed, foreign_keys=())
    )


@dataclass
class Completion:
    """The rows are published by now, so nothing here fails the run."""

    planner: Planner
    log: LogWriter
    heartbeat: Heartbeat

    def build_indexes(self, table: TableRun) -> None:
        """After each attempt at the table, whatever came of it."""
        mapping = self.planner.spec.tables_by_id[table.mapping_id]
        for owed in owed_to(self.planner, mapping) if table.status in GOOD else ():
            if owed.indexes:
                with self._or_next_time(owed):
                    self._build(owed)
                    note_owed(self.planner, mapping, replace(owed, indexes=()))

    def add_foreign_keys(self, tables: Sequence[TableRun]) -> None:
        planner = self.planner
        if not planner.spec.foreign_keys or self.heartbeat.run_halt:
            return
        unloaded = {table.mapping_id for table in tables if table.status not in GOOD}
        settled = []
        for mapping in (each for each in planner.load_order if each.id not in unloaded):
            # MySQL would make an index of its own for a key that has none yet.
            for owed in (each for each in owed_to(planner, mapping) if not each.indexes):
                left = list(owed.foreign_keys)
                for key in owed.foreign_keys:
                    with self._or_next_time(owed):
                        parent = parent_of(planner, mapping, key)
                        if parent and parent.id not in unloaded and self._add(mapping, owed, key):
                            left.remove(key)
                if len(left) < len(owed.foreign_keys):
                    settled.append((mapping, replace(owed, foreign_keys=tuple(left))))
        if settled:
            with self._or_next_time(settled[0][1]):
                self._order_loads()
                for mapping, owed in settled:
                    own_keys = self._current(mapping, owed).own_keys
                    note_owed(planner, mapping, replace(owed, own_keys=own_keys))

    @property
    def _target(self) -> Definitions:
        assert isinstance(self.planner.target, Definitions)
        return self.planner.target

    def _build(self, owed: Owed) -> None:
        target = self._target
        if not target.find_table(owed.table):
            return
        table = target.describe_in_detail(owed.table)
        declared = {column.name: column.type.name for column in table.columns}
        # Not by their direction too, which some servers take and do not keep.
        built = [index.columns for index in table.indexes]
        lacking = []
        for index in owed.indexes:
            if index.columns in built:
                built.remove(index.columns)
            elif declared.keys() >= set(index.columns):
                lacking.append(index)
        for statement in target.index_statements(replace(table, indexes=tuple(lacking)), declared):
            with self._unless_refused(statement):
                target.alter(table.name, statement)

    def _add(self, mapping: TableSpec, owed: Owed, key: ForeignKey) -> bool:
        """False if it has to wait for its parent, for its source or for an edit of the job."""
        target, own = self._target, in_target(self.planner, mapping, key)
        if not own or foreign_key_obstacle(self.planner, mapping, key):
            return False
        if not (parent := target.find_table(own.parent)):
            return False
        if not is_in_source(self.planner.of(mapping), mapping, key):
            return False
        table, own = target.describe_in_detail(owed.table), replace(own, parent=parent.name)
        if (own.columns, parent.name) in [(k.columns, k.parent) for k in table.foreign_keys]:
            return True
        owed = self._current(mapping, owed)
        others = tuple(each for each in owed.own_keys if each.key != key)
        is_again = others != owed.own_keys
        if is_again and not target.links_unlike_types and _is_half_widened(table, parent, own):
            return False
        name = target.usual_name(f"syncdeck_fk_{secrets.token_hex(6)}")
        note_owed(self.planner, mapping, replace(owed, own_keys=(*others, OwnKey(name, key, own))))
        with self._unless_refused(target.foreign_key_statement(table.name, own, name)):
            target.add_foreign_key(table.name, own, name)
        return True

    def _current(self, mapping: TableSpec, owed: Owed) -> Owed:
        return next(each for each in owed_to(self.planner, mapping) if each.table == owed.table)

    def _order_loads(self) -> None:
        """As Check does, so that from now on each parent is loaded before its children."""
        planner = self.planner
        mappings = filter(has_one_target, planner.load_order)
        targets = {each.id: planner.describe_target(each) for each in mappings}
        needs = {table.name: table.references for table in targets.values() if table}
        for depth, layer in enumerate(layers(needs)):
            ids = [pk or 0 for pk, table in targets.items() if table and table.name in layer]
            TableMapping.objects.filter(pk__in=ids).update(depth=depth)

    @contextmanager
    def _unless_refused(self, statement: str) -> Iterator[None]:
        """What the server will never take is told once, and is then no longer owed."""
        if self.heartbeat.run_halt:
            raise SyncError(_("Stopped."), transient=True)
        self.heartbeat.moved()
        self.log.say(_("Completing the new table: {statement}", statement=statement))
        try:
            yield
        except SyncError as error:
            if error.transient or isinstance(error, OrphanError) or self.heartbeat.halt:
                raise
            self.log.say(
                _("The target refused that, so it is left out. {error}", error=error), "WARN"
            )

    @contextmanager
    def _or_next_time(self, owed: Owed) -> Iterator[None]:
        try:
            with if_reachable():
                yield
        except SyncError as error:
            self.planner.target.close()
            message = _(
                "{table} is not complete yet, and the next run tries again. {error}",
                table=owed.table,
                error=error,
            )
            self.log.say(message, "WARN")


def _is_half_widened(child: Table, parent: Table, key: ForeignKey) -> bool:
    pairs = zip(map(child.column, key.columns), map(parent.column, key.parent_columns), strict=True)
    return any(
        own and goal and own.type.kind is not Kind.TEXT and own.type.name != goal.type.name
        for own, goal in pairs
    )
