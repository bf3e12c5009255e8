"""The last few runs of many jobs, in one query whose time does not grow with their histories."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models.expressions import RawSQL

from runs.models import Purpose, Run

# The ORM cannot join sliced queries on SQLite, and a window function would read every run.
_OF_ONE_JOB = (
    f"SELECT id FROM (SELECT id FROM {Run._meta.db_table} WHERE job_id = %s AND NOT quiet"
    f" AND purpose = '{Purpose.LOAD}' ORDER BY queued_at DESC LIMIT %s) AS newest"
)


class Glimpse(NamedTuple):
    id: int
    status: str
    queued_at: datetime


def recent_runs(job_ids: Sequence[int], count: int) -> dict[int, list[Glimpse]]:
    """For each job, oldest first, without comparisons and runs that found nothing new."""
    found: dict[int, list[Glimpse]] = defaultdict(list)
    if job_ids:
        values = [value for job_id in job_ids for value in (job_id, count)]
        ids = RawSQL(" UNION ALL ".join([_OF_ONE_JOB] * len(job_ids)), values)
        runs = Run.objects.filter(pk__in=ids).order_by("queued_at")
        for job_id, *facts in runs.values_list("job", *Glimpse._fields):
            found[job_id].append(Glimpse(*facts))
    return found
