"""What a save would take from a job that its rows depend on: masks and cursors."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from engine.transformers import TRANSFORMERS
from jobs.spec import ColumnSpec, TableSpec


def losses(before: Sequence[TableSpec], tables: Sequence[TableSpec]) -> list[str]:
    """A sentence for each, if these tables took the place of those before."""
    by_id, known = {table.id: table for table in tables if table.id}, {table.id for table in before}
    # One that was removed and added again is the same to its user.
    added = {
        (table.source_table, table.query): table
        for table in tables
        if not table.id or table.id not in known
    }
    found = []
    for old in before:
        if new := by_id.get(old.id or 0) or added.get((old.source_table, old.query)):
            found += [
                f"{old.source_table or old.target_table}: {each}" for each in _losses(old, new)
            ]
    return found


def _losses(old: TableSpec, new: TableSpec) -> Iterator[str]:
    if old.cursor and not new.cursor:
        message = _("The cursor %(column)s is dropped, so each run will copy every row.")
        yield message % {"column": old.cursor}
    for column in (each for each in old.columns if each.target and each.transforms):
        same = [each for each in new.columns if each.source == column.source]
        # A column that is left out shows nothing. One that is not listed may be matched by name.
        kept = [_transformers(each) for each in same if each.target] if same else [set()]
        if kept and (lost := min((_transformers(column) - each for each in kept), key=len)):
            labels = (_(TRANSFORMERS[name].label) for name in sorted(lost & TRANSFORMERS.keys()))
            message = _("The column %(column)s loses its mask or transformer (%(names)s).")
            yield message % {"column": column.source, "names": ", ".join(labels)}


def _transformers(column: ColumnSpec) -> set[str]:
    return {transform.name for transform in column.transforms}
