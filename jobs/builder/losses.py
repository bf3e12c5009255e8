"""What a save would take from a job that its rows depend on: masks and cursors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from engine.transformers import TRANSFORMERS
from jobs.models import Job

Table = Mapping[str, Any]


def losses(job: Job, tables: Sequence[Table]) -> list[str]:
    """A sentence for each, if the job were saved with these tables, as a version holds them."""
    version = job.versions.order_by("number").last()
    before = version.settings["tables"] if version else []
    by_id = {table["id"]: table for table in tables}
    known = {table["id"] for table in before}
    # One that was removed and added again is the same to its user.
    added = {_source_of(table): table for table in tables if table["id"] not in known}
    found = []
    for old in before:
        if new := by_id.get(old["id"]) or added.get(_source_of(old)):
            name = old["source_table"] or old["target_table"]
            found += [f"{name}: {loss}" for loss in _losses(old, new)]
    return found


def _source_of(table: Table) -> tuple[str, str]:
    return table["source_table"], table["query"]


def _losses(old: Table, new: Table) -> Iterator[str]:
    if old["cursor"] and not new["cursor"]:
        message = _("The cursor %(column)s is dropped, so each run will copy every row.")
        yield message % {"column": old["cursor"]}
    for column in (each for each in old["columns"] if each["target"] and each["transforms"]):
        same = [each for each in new["columns"] if each["source"] == column["source"]]
        # A column that is left out shows nothing. One that is not listed may be matched by name.
        kept = [_transformers(each) for each in same if each["target"]] if same else [set()]
        if kept and (lost := min((_transformers(column) - each for each in kept), key=len)):
            labels = (_(TRANSFORMERS[name].label) for name in sorted(lost & TRANSFORMERS.keys()))
            message = _("The column %(column)s loses its mask or transformer (%(names)s).")
            yield message % {"column": column["source"], "names": ", ".join(labels)}


def _transformers(column: Mapping[str, Any]) -> set[str]:
    return {transform["name"] for transform in column["transforms"]}
