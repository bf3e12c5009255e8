"""A mirror's table as its next run will copy it, with what its target needs before that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.connectors.abilities import Alterable
from engine.connectors.sql.definitions import Definitions
from engine.drift.changes import PAUSES, Change, ChangeKind, Obstacle, Remedy
from engine.drift.known import KnownSchema, Masking
from engine.drift.survey import Survey
from engine.findings import Finding
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.schema import TableName
from jobs.models import TableMapping
from jobs.plans.flagged_rows import ExposedRows, UniqueKeys, masking_of
from jobs.plans.own_keys import Link, links_of
from jobs.plans.planner import Comparison, Planner
from jobs.spec import ColumnSpec, TableSpec


@dataclass(frozen=True)
class Drift:
    # Its plan has the columns that are yet to be added.
    survey: Survey
    # Those of the source that get a mapping in this run, and those that do not.
    new_columns: tuple[ColumnSpec, ...]
    unmapped: list[str]
    changes: list[Change]
    obstacles: list[Obstacle]
    # Listed columns that its source lacks, and that this run does not report as dropped.
    absent: list[str]
    masking: Masking
    # The foreign keys that runs have added from it and to it.
    links: list[Link]

    @property
    def known(self) -> KnownSchema:
        """What to remember once the target has followed."""
        return replace(self.survey.now, masking=self.masking)

    @property
    def findings(self) -> list[Finding]:
        found = [Finding("error", PAUSES, {"reason": each.reason}) for each in self.obstacles]
        template = gettext_noop("The source has no column %(names)s, so new rows take NULL there.")
        names = {"names": ", ".join(self.absent)}
        found = found or [
            *([Finding("warning", template, names)] if self.absent else []),
            *UniqueKeys(self.survey).findings,
        ]
        for link in self.links:
            # Its own table tells of it, if that is checked.
            is_own = link.table == self.survey.plan.write.table
            is_told_here = is_own or link.planner.noted(link.child).vanished_at
            if is_told_here and link.is_stale and link.removal():
                change = Change(ChangeKind.FOREIGN_KEY_DROPPED, str(link))
                found.append(Finding("warning", change.forecast, change.values))
        target, table = self.survey.target, self.survey.table
        if table and isinstance(target, Definitions):
            shard = self.survey.plan.write.mirror.shard
            found += ExposedRows(target, table, shard, self.masking).findings()
        return found


def follows_source(planner: Planner, table: TableSpec) -> bool:
    return table.follows_source and isinstance(planner.target, Alterable)


def place_of(planner: Planner, target: TableName) -> str:
    """As `KnownSchema.target` has it."""
    assert planner.spec.target
    return f"{planner.spec.target.id}/{target}"


def drift_of(planner: Planner, table: TableSpec) -> Drift:
    assert isinstance(planner.target, Alterable)
    comparison, before = planner.compare(table), planner.noted(table).known
    place = place_of(planner, comparison.plan.write.table)
    names = _names_to_copy(planner, table, comparison, place)
    new = mappings_for(planner, table, comparison, names)
    existing = comparison.target_table
    plan = planner.copy_plan(table, (*comparison.columns, *new))
    others = shards_with(planner, table) if table.shard and before.target != place else []
    shared = set[str]().union(*(each.known_schema.get("columns", ()) for each in others))
    survey = Survey(
        planner.source,
        planner.target,
        plan,
        existing,
        before,
        place,
        shared,
        {each.target for each in new},
    )
    results = list(survey.results())
    obstacles = [each for each in results if isinstance(each, Obstacle)]
    is_lost = table.cursor not in (column.name for column in planner.source_columns(table))
    if table.cursor and is_lost and before.target:
        message = _("The source has lost %(name)s, which is the table's cursor.")
        obstacles.append(Obstacle(message % {"name": table.cursor}, Remedy.NO_CURSOR))
    obstacles += UniqueKeys(survey).obstacles() if before.has_clashed else ()
    told = {each.name for each in results if isinstance(each, Change)}
    mapped = {column.source for column in new}
    return Drift(
        survey,
        new,
        [name for name in comparison.unmapped if name not in mapped],
        [each for each in results if isinstance(each, Change)],
        obstacles,
        [
            c.source
            for c in table.columns
            if c.target and c.target not in {*plan.write.columns, *told}
        ],
        masking_of(survey, table),
        list(links_of(planner, table, existing.name)) if existing else [],
    )


def mappings_for(
    planner: Planner, table: TableSpec, comparison: Comparison, names: Sequence[str]
) -> tuple[ColumnSpec, ...]:
    """For unmapped source columns. One whose name is taken by another mapping stays unmapped."""
    matches = planner.match_columns(names, comparison.target_table, table.own_columns)
    taken = table.own_columns | {column.target for column in comparison.columns}
    goals = {name: matches.get(name, planner.target.column_name(name)) for name in names}
    return tuple(
        ColumnSpec(source=n, target=goal) for n, goal in goals.items() if goal not in taken
    )


def _names_to_copy(
    planner: Planner, table: TableSpec, comparison: Comparison, place: str
) -> list[str]:
    """A new column may hold what a job that lists or masks its columns is meant to keep back."""
    known, names = planner.noted(table).known, comparison.unmapped
    if comparison.target_table:
        names = [name for name in names if name not in known.left_out]
    if not names or planner.spec.add_new_columns:
        return names
    if table.lists_columns:
        return []
    if table.shard and known.target != place:
        return names
    if not any(column.is_masked for each in planner.spec.tables for column in each.columns):
        return names
    return [name for name in names if name in known.sources]


def shards_with(planner: Planner, table: TableSpec) -> list[TableMapping]:
    """What is noted of the table, and of the other shards of its target."""
    tables = planner.spec.tables if table.shard else [table]
    return [planner.noted(each) for each in tables if each.target == table.target]
