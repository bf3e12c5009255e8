"""What of one table's source is held against what of its target."""

from dataclasses import dataclass, field, replace

from engine.datax.jobfile import substitute
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import CopyPlan, Mode, Origin
from jobs.parameters.values import masked_values
from jobs.plans.planner import Comparison, Planner
from jobs.spec import TableSpec
from runs.comparison.own_rows import Marks, Writers, distinguishing_constants, filter_marks
from runs.comparison.values import LoadedValues
from watermarks.dates import sliding_dates
from watermarks.marks import standing_mark
from watermarks.pending_rows import pending_rows
from watermarks.source import Source
lazy from engine.difference.keys import matching_key


@dataclass
class Scope:
    planner: Planner
    table: TableSpec
    loaded: LoadedValues
    comparison: Comparison
    key: tuple[str, ...]
    marks: Marks = field(default_factory=dict)
    # Target columns whose values belong to the load that wrote the row.
    uncompared: list[str] = field(default_factory=list)
    # Why the target may rightly have rows that the source does not give now.
    doubt: str = ""
    # The ids of the job's tables that fill its target, if nothing else is in doubt.
    sharers: frozenset[int | None] = frozenset()
    # The rows of other dates or parameters are left out.
    is_part: bool = False
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, planner: Planner, loaded: LoadedValues, writers: Writers) -> Scope:
        planner, table = replace(planner.of(loaded.table), values=loaded.values), loaded.table
        comparison = planner.compare(table)
        key = matching_key(planner.source, planner.target, comparison.plan)
        scope = cls(planner, table, loaded, comparison, key)
        scope._follow_parameters()
        if not comparison.plan.write.mirror.shard:
            scope._leave_out_others(writers)
        if comparison.unmapped:
            message = _("These source columns are not copied, and so not compared: %(names)s.")
            scope.remarks.append(message % {"names": ", ".join(comparison.unmapped)})
        return scope

    @property
    def plan(self) -> CopyPlan:
        return self.applied_to(self.comparison.plan, self.marks)

    @property
    def is_incremental(self) -> bool:
        return bool(self.table.cursor) or self.loaded.reached is not None

    def applied_to(self, plan: CopyPlan, marks: Marks) -> CopyPlan:
        mirror = plan.write.mirror
        shard, uncompared = (*mirror.shard, *marks.items()), (*mirror.uncompared, *self.uncompared)
        mirror = replace(mirror, shard=shard, uncompared=uncompared)
        return replace(plan, write=replace(plan.write, mirror=mirror))

    def pending(self) -> str:
        """The rows that wait for the next run. Before the first, every difference counts."""
        planner, table = self.planner, self.table
        if self.comparison.target_table is None:
            return ""
        if window := self.loaded.next_window(planner.spec):
            later = replace(planner, values=self.loaded.for_window(window))
            # The line break ends any comment that the filter ends in.
            return f"({later.read_plan(table).where.strip().rstrip(';')}\n)"
        if table.cursor and (mark := standing_mark(planner, table)) and mark.state:
            source = Source(planner.source, planner.read_plan(table), table.cursor)
            return pending_rows(source, mark.cursor, updates=table.mode.updates)
        return ""

    def _follow_parameters(self) -> None:
        planner, table, loaded, spec = self.planner, self.table, self.loaded, self.planner.spec
        if table.query and table.cursor and sliding_dates(planner, table):
            message = _(
                "It cannot be compared, because its query has a date, and its cursor has kept the "
                "rows that earlier dates gave."
            )
            raise SyncError(message)
        choosing = loaded.choosing
        if loaded.reached is not None:
            choosing -= loaded.automatic.keys()
            if spec.first_start_time or spec.first_start_id:
                self.doubt = _("They may be from before the job's first window.")
        in_name = loaded.used_in(str(table.target))
        holds_one_load = table.mode in (Mode.REPLACE, Mode.MIRROR) and not table.cursor
        identifying, marked = self._sort_columns(holds_one_load=holds_one_load)
        if planner.target.speaks_sql and not holds_one_load and loaded.reached is None:
            for part, marks in filter_marks(planner, table, self.comparison):
                self.marks, marked = self.marks | marks, marked | loaded.used_in(part)
        self.is_part = bool(marked or in_name)
        if names := choosing | identifying | in_name:
            shown = masked_values(spec, {name: planner.values[name] for name in sorted(names)})
            listed = ", ".join(f"{name}={text}" for name, text in shown.items())
            self.remarks.append(_("It is compared for %(values)s.") % {"values": listed})
        if not holds_one_load and (unmarked := (choosing | identifying) - marked - in_name):
            message = _("They may have been loaded for other values of %(names)s.")
            self.doubt = message % {"names": ", ".join(sorted(unmarked))}

    def _sort_columns(self, *, holds_one_load: bool) -> tuple[set[str], set[str]]:
        """Gives the names that tell one load's rows from another's, and those now in `marks`."""
        loaded, identifying, marked = self.loaded, set[str](), set[str]()
        for column in (each for each in self.comparison.columns if each.target):
            names = loaded.filling(column)
            is_known = all(loaded.automatic.get(name, "date") == "date" for name in names)
            if not names or (holds_one_load and is_known):
                continue
            is_past = not is_known or (self.is_incremental and names & loaded.automatic.keys())
            if column.target in self.key and is_past:
                message = _(
                    "It cannot be compared, because %(column)s is part of the key and has "
                    "another value in each run."
                )
                raise SyncError(message % {"column": column.target})
            if is_past or (self.key and column.target not in self.key):
                self.uncompared.append(column.target)
                continue
            identifying |= names
            is_plain = column.origin == Origin.CONSTANT and not column.transforms
            if is_plain and self.planner.target.speaks_sql:
                self.marks[column.target] = substitute(column.source, self.planner.values)
                marked |= names
        if self.uncompared:
            message = _("These columns depend on the run, and are not compared: %(names)s.")
            self.remarks.append(message % {"names": ", ".join(self.uncompared)})
        return identifying, marked

    def _leave_out_others(self, writers: Writers) -> None:
        own, foreign = writers.in_job(self.table), list(writers.elsewhere(self.table))
        if not (own or foreign):
            return
        marks = distinguishing_constants(self.table, own + foreign)
        if marks and self.planner.target.speaks_sql:
            self.marks |= marks
            return
        if self.key and not (foreign or self.doubt or self.is_part):
            self.sharers = frozenset(each.id for each in (self.table, *own))
        self.doubt = _("They may belong to another table or job that writes the same target.")
