"""A table keeps its identity from version to version, and with it all that runs have noted."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import attrgetter

from engine.plans import Origin
from jobs.models import Job, TableMapping
from jobs.spec import ROWS_COPIED, TABLE_NAMES, JobSpec, TableSpec

# What makes a table the same one as before when its id is not given, the closest match first.
_LIKENESSES = (ROWS_COPIED, (*TABLE_NAMES, "shard", "query"), (*TABLE_NAMES, "shard"))
_COPIED = (*TABLE_NAMES, "shard", "datasource_id")
_SAVED = (
    *_COPIED,
    "position",
    "vanished_at",
    "pause_remedy",
    "new_columns",
    "columns_to_add",
    "matched_columns",
    "swept_at",
)
_same_ends = attrgetter(*TABLE_NAMES, "query")


def mappings_for(job: Job, spec: JobSpec, *, rematch: bool) -> list[TableMapping]:
    """One for each table of `spec`, as saving it would leave them. A new one has no id.

    With `rematch`, a column that was matched by name and has vanished is no longer missed.
    """
    saved = job.tables.in_bulk() if job.pk else {}
    mappings = []
    for position, (table, old) in enumerate(_with_old(spec.tables, job.spec.tables)):
        mapping = saved.get(old.id if old else None) or TableMapping()
        listed = [column for column in table.columns if column.origin == Origin.COLUMN]
        copied = {column.source for column in old.columns if column.target} if old else set()
        reported = mapping.new_columns + mapping.columns_to_add
        mapping.columns_to_add = [
            column.source
            for column in listed
            if column.target and is_added(column.source, copied, reported, spec.add_new_columns)
        ]
        unmapped = mapping.new_columns if old and _same_ends(old) == _same_ends(table) else []
        decided = {column.source for column in listed}
        mapping.new_columns = [name for name in unmapped if name not in decided]
        mapping.job, mapping.position = job, position
        if not old or _mirrored(job.spec, old) != _mirrored(spec, table):
            mapping.swept_at = None
        if table.pattern_number is None:
            mapping.vanished_at = None
        if not table.follows_source:
            mapping.pause_remedy = ""
        if rematch:
            mapping.matched_columns = []
        vars(mapping).update({name: getattr(table, name) for name in _COPIED})
        mappings.append(mapping)
    return mappings


def save_mappings(job: Job, spec: JobSpec, *, rematch: bool) -> JobSpec:
    """Gives the spec with an id for each table."""
    mappings = mappings_for(job, spec, rematch=rematch)
    before = {pk: rest for pk, *rest in job.tables.values_list("pk", *_SAVED)}
    for mapping in mappings:
        if mapping.pk and before.pop(mapping.pk) != [getattr(mapping, name) for name in _SAVED]:
            mapping.save(update_fields=_SAVED)
    job.tables.filter(pk__in=before).update(job=None, removed_from=job)
    TableMapping.objects.bulk_create(mapping for mapping in mappings if not mapping.pk)
    pairs = zip(spec.tables, mappings, strict=True)
    return replace(spec, tables=tuple(replace(table, id=mapping.pk) for table, mapping in pairs))


def is_added(
    name: str, copied_before: Collection[str], reported: Collection[str], add_new_columns: bool
) -> bool:
    """Whether a run adds this mapped source column to a target that lacks it.

    Only a new one is: another has a mistyped target, or one that somebody has dropped or renamed.
    """
    return name in reported or (add_new_columns and name not in copied_before)


def _mirrored(spec: JobSpec, table: TableSpec) -> tuple[object, ...]:
    """If any of this changes, nothing is known of the rows that its target should lose."""
    source = table.datasource_id or (spec.source and spec.source.id)
    return source, spec.target, attrgetter(*ROWS_COPIED, "mode", "deletes")(table)


def _with_old(
    tables: Sequence[TableSpec], saved: Sequence[TableSpec]
) -> list[tuple[TableSpec, TableSpec | None]]:
    spare = {table.id: table for table in saved}
    known = [spare.pop(table.id, None) for table in tables]
    for names in _LIKENESSES:
        likeness, alike = attrgetter(*names), defaultdict(list)
        for table in spare.values():
            alike[likeness(table)].append(table.id)
        for index, table in enumerate(tables):
            if known[index] is None and (ids := alike[likeness(table)]):
                known[index] = spare.pop(ids.pop(0))
    return list(zip(tables, known, strict=True))
