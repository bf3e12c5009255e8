"""A draft's table that is a pattern. It is previewed by the first table that matches."""

from dataclasses import replace

from django.utils.translation import gettext as _

from engine.errors import SyncError
from jobs.builder.choices import Values
from jobs.parameters.literals import escaped
from jobs.plans.expansion import entries_of
from jobs.plans.patterns import matching_tables
from jobs.plans.planner import Planner
from jobs.spec import JobSpec, PatternSpec, TableSpec


def pattern_matches(planner: Planner, table: Values) -> list[str]:
    if not table["pattern"].strip():
        return []
    terms = (table[name] for name in ("source_schema", "pattern", "exclude"))
    if not (names := matching_tables(planner.source, *terms)):
        raise SyncError(_("No table matches."))
    return names


def as_member(mapping: TableSpec, table: Values, name: str) -> TableSpec:
    """What the pattern makes of the source's table of that name."""
    own_target = f"{table['target_prefix']}{escaped(name)}{table['target_suffix']}"
    return replace(
        mapping,
        source_table=escaped(name),
        target_table=mapping.target_table or own_target,
        shard=name if mapping.target_table else "",
    )


def written_tables(spec: JobSpec) -> list[TableSpec]:
    """Its entries as `unchecked_spec` gives a draft's, with a pattern for a table's name."""
    return [
        replace(each.table, source_table=each.pattern) if isinstance(each, PatternSpec) else each
        for each in entries_of(spec)
    ]
