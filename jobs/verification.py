"""When a job is next compared with its source, and what its last comparisons still say of it."""

from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from django.utils import timezone
from django.utils.translation import gettext as _

from engine.errors import SyncError
from jobs.choices import JobKind, Verdict
from jobs.models import Job
from jobs.parameters.variables import zone_of
from jobs.spec import COPY_SETTINGS, JobSpec
from jobs.timetable import timetable

# These decide how a load goes, and not which values it leaves.
_MANNER = (
    *("channels", "error_limit", "rows_per_second", "bytes_per_second", "batch_size"),
    *("allow_empty", "direct_writes"),
)
_meaning = attrgetter("parameters", "variables", "sources", *(set(COPY_SETTINGS) - set(_MANNER)))


@dataclass(frozen=True)
class Standing:
    # When the oldest comparison began, if each of its tables was found equal.
    verified_at: datetime | None = None
    # The ids of those that were not.
    differing: tuple[int, ...] = ()


def refuse_bad_verify(spec: JobSpec) -> None:
    if spec.verify and spec.kind != JobKind.FORM:
        raise SyncError(_("Only a job that was built from tables can be compared."))
    next_comparison(spec, timezone.now())


def next_comparison(spec: JobSpec, after: datetime) -> datetime | None:
    return next(timetable(spec.verify, zone_of(spec)).after(after), None) if spec.verify else None


def standing(job: Job) -> Standing:
    """A comparison counts for as long as no edit has touched what it compared."""
    if not (job.source_id and job.spec.tables):
        return Standing()
    # A datasource may have been pointed elsewhere.
    ends = [job.source, job.target, *(job.more_sources.all() if job.spec.more_sources else ())]
    noted = job.tables.filter(
        vanished_at=None, compared_at__gt=max(end.updated_at for end in ends if end)
    )
    rows = noted.values_list("pk", "verdict", "compared_at", "compared_version")
    valid = [
        (pk, verdict, at) for pk, verdict, at, number in rows if _is_as_it_was(job, pk, number)
    ]
    times = [at for _pk, verdict, at in valid if at and verdict == Verdict.EQUAL]
    return Standing(
        min(times) if len(times) == len(job.spec.tables) else None,
        tuple(pk for pk, verdict, _at in valid if verdict == Verdict.DIFFERENT),
    )


def _is_as_it_was(job: Job, table: int, version: int) -> bool:
    then, now = job.spec_of(version), job.spec
    is_same_table = then.tables_by_id.get(table) == now.tables_by_id.get(table)
    return is_same_table and _meaning(then) == _meaning(now)
