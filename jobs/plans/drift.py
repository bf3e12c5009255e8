"""A mirror's table as its next run will copy it, with what its target needs before that."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.connectors.abilities import Alterable
from engine.drift.changes import PAUSES, Change, Obstacle, Remedy
from engine.drift.survey import Survey
from engine.findings import Finding
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.schema import TableName
from jobs.models import TableMapping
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

    @property
    def findings(self) -> list[Finding]:
        found = [Finding("error", PAUSES, {"reason": each.reason}) for each in self.obstacles]
        template = gettext_noop("The source has no column %(names)s, so new rows take NULL there.")
        names = {"names": ", ".join(self.absent)}
        return found or ([Finding("warning", template, names)] if self.absent else [])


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
