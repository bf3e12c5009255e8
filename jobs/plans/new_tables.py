"""The tables that a job creates, and the foreign keys between them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

from engine.connectors.sql.definitions import Definitions
from engine.datax.jobfile import variable_names
from engine.errors import MissingTableError, unless_refused
from engine.findings import Finding
from engine.messages import compose, gettext_noop
from engine.plans import CopyPlan, Deletes, Mode, Origin
from engine.schema import ForeignKey, TableName
from engine.table_design import FOREIGN_KEYS, Design, design_table
from jobs.plans.planner import Planner
from jobs.spec import TableSpec

OMISSIONS = gettext_noop("The new table will not get all that its source has. Left out: %(what)s.")

_NOT_ASKED = gettext_noop("foreign keys, which the job does not ask for: {names}")
_NO_PARENT = gettext_noop("foreign keys to rows that this job does not copy as they are: {names}")
_CYCLE = gettext_noop("foreign keys that would leave no table to load first: {names}")


def design_target(planner: Planner, table: TableSpec, plan: CopyPlan) -> Design:
    obstacle = partial(foreign_key_obstacle, planner, table)
    return design_table(planner.source, planner.target, plan, obstacle)


def whole_definition(planner: Planner, table: TableSpec, design: Design) -> str:
    """Its DDL, with that of the indexes and foreign keys which follow the first load."""
    target, new = planner.target, design.table
    statements = [target.table_definition(new)]
    if isinstance(target, Definitions):
        pairs = zip(new.columns, target.column_types(new), strict=True)
        statements += target.index_statements(new, {each.name: type_ for each, type_ in pairs})
        keys = filter(None, (in_target(planner, table, key) for key in new.foreign_keys))
        statements += [target.foreign_key_statement(new.name, key) for key in keys]
    return ";\n".join(statements)


def omission_findings(design: Design) -> list[Finding]:
    if not design.omissions:
        return []
    listed = reduce(lambda first, second: compose(t"{first}; {second}"), design.omissions)
    return [Finding("warning", OMISSIONS, {"what": listed})]


def foreign_key_obstacle(planner: Planner, child: TableSpec, key: ForeignKey) -> str:
    """Why the key is not to be added, as a template for its name; empty if it is."""
    if not planner.spec.foreign_keys:
        return _NOT_ASKED
    parent = parent_of(planner, child, key)
    if not parent or not copied_as(planner, parent, key.parent_columns):
        return _NO_PARENT
    # A flagged row would hold its parent back, or go with it.
    if _has_parameters(child) or (_flags(child) and not _flags(parent)):
        return FOREIGN_KEYS
    # Every cycle has a link that goes up the alphabet, and the others alone make none.
    is_ascending = child.source_table < parent.source_table
    return _CYCLE if is_ascending and _leads_to(planner, parent, child) else ""


def in_target(planner: Planner, child: TableSpec, key: ForeignKey) -> ForeignKey | None:
    """The key with the names that its parent has in the target."""
    if not (parent := parent_of(planner, child, key)):
        return None
    columns = copied_as(planner, parent, key.parent_columns)
    return replace(key, parent=planner.target_name(parent), parent_columns=columns)


def parent_of(planner: Planner, child: TableSpec, key: ForeignKey) -> TableSpec | None:
    """Of several copies of it: the child itself, or else one that has all of its rows."""
    copies = _copies_of(planner, key.parent)
    return min(copies, key=lambda each: (each.target != child.target, each.where), default=None)


def _copies_of(planner: Planner, name: TableName) -> Iterator[TableSpec]:
    """Those of the job's tables that copy it to a target of their own."""
    tables = planner.spec.tables
    for table in tables:
        is_named = table.source_table == str(name)
        if table.source_table.casefold() == name.name.casefold() and not _has_parameters(table):
            with suppress(MissingTableError):
                is_named = planner.source.describe(table.source).name == name
        if (
            is_named
            and not table.shard
            and sum(each.target == table.target for each in tables) == 1
        ):
            yield table


def copied_as(planner: Planner, table: TableSpec, columns: Sequence[str]) -> tuple[str, ...]:
    """Their names in the target; none unless all are copied unchanged."""
    names = {
        each.source: each.target
        for each in table.columns
        if each.origin == Origin.COLUMN and each.target and not each.transforms
    }
    if not table.lists_columns:
        names = planner.match_columns(columns, planner.describe_target(table))
    found = tuple(names.get(name, "") for name in columns)
    return found if all(found) else ()


def _leads_to(planner: Planner, start: TableSpec, goal: TableSpec) -> bool:
    """Whether the source's foreign keys do, by way of the job's own tables."""
    reached = [start]
    for table in reached:
        with unless_refused():
            for name in planner.source.describe(table.source).references:
                reached += [each for each in _copies_of(planner, name) if each not in reached]
    return any(each.target == goal.target for each in reached)


def _has_parameters(table: TableSpec) -> bool:
    return bool(variable_names(f"{table.source} {table.target}"))


def _flags(table: TableSpec) -> bool:
    return table.mode == Mode.MIRROR and table.deletes == Deletes.FLAG
