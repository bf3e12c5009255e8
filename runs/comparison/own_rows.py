"""Telling one load's rows in a target from those of other dates, tables and jobs."""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

from engine.datax.jobfile import substitute
from engine.plans import Origin
from engine.schema import Kind
from jobs.checks.other_writers import OtherWriters, usual_name
from jobs.models import Job
from jobs.plans.planner import Comparison, Planner
from jobs.plans.shared_targets import SharedTargets
from jobs.spec import ROWS_COPIED, TableSpec

# Target columns, each with the value that all of one load's rows have there.
type Marks = dict[str, str]

_NOT_ONLY_ANDS = re.compile(r"\b(?:x?or|not|between|case)\b|[()#]|--|/\*|\|\|", re.IGNORECASE)
_EQUALITY = re.compile(r"""["`\[]?(\w+)["`\]]?\s*=\s*(?:'([^']*)'|(\$\{\w+\}))""")
# Two servers agree on what equals such a value, whatever their collations and zones.
_PLAIN_VALUES = {Kind.INTEGER: r"-?\d+", Kind.DATE: r"\d{4}-\d\d-\d\d", Kind.TEXT: r"[\d/._-]+"}
_rows_of = attrgetter(*ROWS_COPIED)


class Writers:
    """Who else writes each of a job's targets."""

    def __init__(self, planner: Planner, job: Job) -> None:
        spec = self._spec = planner.spec
        named = [(table, usual_name(spec, table.target)) for table in spec.tables]
        self._own = SharedTargets(planner.target, named)
        self._others = OtherWriters(job, planner.target, [name for _table, name in named])

    def in_job(self, table: TableSpec) -> list[TableSpec]:
        writers = self._own.writers_of(usual_name(self._spec, table.target))
        return [each for each in writers if each.id != table.id]

    def elsewhere(self, table: TableSpec) -> Iterator[TableSpec]:
        """A raw job's is blank. A clone's is left out, since it brings the same rows."""
        for written in self._others.of(usual_name(self._spec, table.target)):
            spec = written.job.spec
            other = spec.tables_by_id.get(written.table_id) or TableSpec()
            if (spec.source, _rows_of(other)) != (self._spec.source, _rows_of(table)):
                yield other


def distinguishing_constants(table: TableSpec, others: Sequence[TableSpec]) -> Marks:
    """Nothing, unless each of the others gives its rows another value in one of them."""
    own, marks = _constants(table), {}
    for theirs in map(_constants, others):
        unlike = (n for n in own if n in theirs and own[n].casefold() != theirs[n].casefold())
        if not (name := next(unlike, "")):
            return {}
        marks[name] = own[name]
    return marks


def filter_marks(
    planner: Planner, table: TableSpec, comparison: Comparison
) -> Iterator[tuple[str, Marks]]:
    """For each part of its filter like `day = '${date}'`: that part, and the same of the target."""
    if "${" not in table.where or _NOT_ONLY_ANDS.search(table.where) or not comparison.target_table:
        return
    kinds = {each.name: each.type.kind for each in planner.source_columns(table)}
    plain = (c for c in comparison.columns if c.origin == Origin.COLUMN and not c.transforms)
    targets = {column.source: column.target for column in plain if column.target}
    for part in re.split(r"\s+and\s+", table.where.strip().rstrip(";"), flags=re.IGNORECASE):
        found = _EQUALITY.fullmatch(part) if "${" in part else None
        if not (found and (column := comparison.target_table.column(targets.get(found[1], "")))):
            continue
        value, kind = substitute(found[2] or found[3], planner.values), column.type.kind
        if kinds.get(found[1]) is kind and re.fullmatch(_PLAIN_VALUES.get(kind, "(?!)"), value):
            yield part, {column.name: value}


def _constants(table: TableSpec) -> Marks:
    fixed = (c for c in table.columns if c.origin == Origin.CONSTANT and not c.transforms)
    return {column.target: column.source for column in fixed if "$" not in column.source}
