"""What a new table gets after its first load: its indexes, and then its foreign keys.

They are noted on its mapping until they are there, so a run that dies leaves them to the next.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import msgspec

from common.outages import if_reachable
from engine.connectors.sql.database import OrphanError
from engine.connectors.sql.definitions import Definitions
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.schema import ForeignKey, Index, TableName
from jobs.dependencies import layers
from jobs.models import TableMapping
from jobs.plans.new_tables import foreign_key_obstacle, in_target, parent_of
from jobs.plans.planner import Planner
from jobs.spec import TableSpec
from runs.execution.heartbeat import Heartbeat
from runs.history.logs import LogWriter
from runs.models import GOOD, TableRun
from watermarks.marks import has_one_target


@dataclass(frozen=True)
class Owed:
    # Its `Planner.target_key`. Once an edit has changed that, the table is no longer the job's.
    target: str
    table: TableName
    indexes: tuple[Index, ...] = ()
    # They name their parents as the source does, and wait until the job asks for them.
    foreign_keys: tuple[ForeignKey, ...] = ()


def note_owed(planner: Planner, mapping: TableSpec, owed: Owed) -> None:
    """In place of what was noted of that table. With parameters, a mapping may have several."""
    owed = owed if has_one_target(mapping) else replace(owed, foreign_keys=())
    kept = [each for each in _owed(planner, mapping) if each.table != owed.table]
    kept += [owed] if owed.indexes or owed.foreign_keys else []
    noted, stored = planner.mappings[mapping.id], msgspec.json.decode(msgspec.json.encode(kept))
    if stored != noted.owed:
        TableMapping.objects.filter(pk=noted.pk).update(owed=stored)
        noted.owed = stored


def _owed(planner: Planner, mapping: TableSpec) -> list[Owed]:
    noted = msgspec.convert(planner.mappings[mapping.id].owed, list[Owed])
    return [each for each in noted if each.target == planner.target_key(mapping)]


@dataclass
class Completion:
    """The rows are published by now, so nothing here fails the run."""

    planner: Planner
    log: LogWriter
    heartbeat: Heartbeat

    def build_indexes(self, table: TableRun) -> None:
        mapping = self.planner.spec.tables_by_id[table.mapping_id]
        for owed in _owed(self.planner, mapping) if table.status in GOOD else ():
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
            for owed in (each for each in _owed(planner, mapping) if not each.indexes):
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
                    note_owed(planner, mapping, owed)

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
        """False if it has to wait for its parent, or for an edit of the job."""
        target, own = self._target, in_target(self.planner, mapping, key)
        if not own or foreign_key_obstacle(self.planner, mapping, key):
            return False
        if not (parent := target.find_table(own.parent)):
            return False
        table = target.describe_in_detail(owed.table)
        if (own.columns, parent.name) not in [(k.columns, k.parent) for k in table.foreign_keys]:
            with self._unless_refused(target.foreign_key_statement(table.name, own)):
                target.add_foreign_key(table.name, replace(own, parent=parent.name))
        return True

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
