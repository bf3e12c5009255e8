"""A run and its retries are one load, which nobody's request should make twice.

Everything here is called inside the queue's lock.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import F, Q

from jobs.choices import JobKind
from runs.models import ACTIVE, BY_HAND, GOOD, PUBLISHED, Purpose, Run, Status, TableRun
from runs.queue.table_loads import Loads
from runs.queue.wakeups import wake_for

_KEPT = (
    *("trigger", "requested_by", "sealed_parameters", "shown_parameters", "scheduled_for"),
    *("window_start", "end_id", "only_tables", "cursor_range", "whole"),
    *("job_version", "engine", "source_id", "target_id"),
)
_MOST_COMPARED = 1000
DEFAULT_RETRIES = 3
_LONGEST_DELAY = 3600


def try_again(run: Run, now: datetime, at_once: bool) -> bool:
    """Queue the retry of a run that did not succeed, if it may have one."""
    spec = run.spec
    if not (run.transient or at_once):
        return False
    unsure = run.tables.filter(rows_written=None)
    if spec.retries is not None:
        # Its owner accepts some repeated rows, but a commit that was cut off may hold them all.
        unsure = unsure.filter(committing=True)
    if not all(table.is_safe_to_repeat for table in unsure):
        return False
    allowed = DEFAULT_RETRIES if spec.retries is None else spec.retries
    if (run.attempt > allowed and not at_once) or not (retry := retry_of(run)):
        return False
    if not at_once:
        delay = min(spec.retry_delay << (run.attempt - 1), max(_LONGEST_DELAY, spec.retry_delay))
        retry.not_before = now + timedelta(seconds=delay)
    # Not in `_KEPT`: a person who asks for another try has not chosen this.
    retry.allow_shrink = run.allow_shrink
    _save_retry(retry)
    wake_for([retry])
    return True


def retry_of(run: Run) -> Run | None:
    """An unsaved run of the same version and time, for the tables that did not succeed, if any."""
    retry = _next_try(run)
    if run.spec.kind == JobKind.FORM and run.tables.exists():
        owed = run.tables.exclude(status__in=GOOD).exclude(mapping=None)
        retry.only_tables = list(owed.values_list("mapping", flat=True))
        return retry if retry.only_tables else None
    return retry


def rest_of(run: Run) -> Run | None:
    """Its retry as a person asks for it, which also takes the tables that an edit has added."""
    retry = retry_of(run)
    if not (run.whole and run.job.kind == JobKind.FORM):
        return retry
    loads = Loads(run.job.spec)
    loaded = TableRun.objects.filter(run__in=list(_tries(run)), status__in=GOOD)
    left = loads.tables.difference(loaded.values_list("mapping", flat=True))
    if not (left := left | (loads.tables_of(retry) if retry else set())):
        return None
    retry = retry or _next_try(run)
    loads.narrow(retry, left)
    return retry


def without_later_loads(retry: Run) -> Run:
    """The unsaved retry, less the tables to which later runs have appended its rows, or will.

    If that leaves it nothing to do, the run that does it instead.
    """
    assert retry.retry_of
    loads, since = Loads(retry.job.spec), retry.retry_of.queued_at
    left = loads.tables_of(retry)
    if not any(loads.appends(table, retry) for table in left):
        return retry
    later = retry.job.runs.filter(purpose=Purpose.LOAD, queued_at__gt=since, quiet=False)
    for run in later.order_by("queued_at")[:_MOST_COMPARED]:
        if not (doubled := loads.doubled_by(retry, run)):
            continue
        if run.status not in (*ACTIVE, *PUBLISHED):
            published = run.tables.filter(status__in=PUBLISHED)
            left -= doubled.intersection(published.values_list("mapping", flat=True))
        elif left <= loads.scope_of(run):
            return run
        else:
            left -= doubled
        if not left:
            return run
    loads.narrow(retry, left)
    return retry


def join_retries(runs: Sequence[Run], seen_at: datetime | None) -> list[Run]:
    """Each unsaved run, or in its place the retry whose rows it would append again.

    That is a retry under way, or one that has succeeded since the requester saw the job.
    """
    unseen = Q(status__in=ACTIVE)
    if seen_at:
        unseen |= Q(pk=F("job__last_run_id"), status__in=PUBLISHED, finished_at__gte=seen_at)
    found = defaultdict(list)
    of_jobs = Run.objects.filter(unseen, job__in={run.job_id for run in runs})
    for retry in of_jobs.filter(purpose=Purpose.LOAD).exclude(retry_of=None):
        found[retry.job_id].append(retry)
    return [next((retry for retry in found[run.job_id] if _join(run, retry)), run) for run in runs]


def _save_retry(retry: Run) -> None:
    """Someone may have asked for the same load while the run still seemed alive: that is it."""
    asked = retry.job.runs.filter(status=Status.QUEUED, trigger__in=BY_HAND, retry_of=None)
    for run in asked.filter(purpose=Purpose.LOAD).order_by("pk"):
        if _widen(retry, run):
            run.retry_of, run.attempt, run.whole = retry.retry_of, retry.attempt, retry.whole
            run.only_tables = retry.only_tables
            run.save(update_fields=["retry_of", "attempt", "whole", "only_tables"])
            return
    retry.save()


def _join(run: Run, retry: Run) -> bool:
    if not _widen(retry, run):
        return False
    waiting = Run.objects.filter(pk=retry.pk, status=Status.QUEUED)
    waiting.update(only_tables=retry.only_tables, whole=retry.whole)
    retry.refresh_from_db(fields=["only_tables", "whole"])
    return True


def _widen(retry: Run, run: Run) -> bool:
    """If `run` would double the retry's load, give the retry those tables that it would not."""
    loads = Loads(run.job.spec)
    asked, owed, doubled = (
        loads.tables_of(run),
        loads.tables_of(retry),
        loads.doubled_by(run, retry),
    )
    if not (doubled and asked & owed):
        return False
    if run.allow_shrink != retry.allow_shrink and asked - doubled:
        # Leave to shrink holds for just the tables that it was given for, so both runs stay.
        loads.narrow(run, asked - doubled)
        run.whole = False
        Run.objects.filter(pk=run.pk).update(only_tables=run.only_tables, whole=False)
        return False
    loads.narrow(retry, owed | (asked - doubled))
    retry.whole |= run.whole
    return True


def _next_try(run: Run) -> Run:
    kept = {name: getattr(run, name) for name in _KEPT}
    return Run(job=run.job, retry_of=run, attempt=run.attempt + 1, **kept)


def _tries(run: Run | None) -> Iterator[int]:
    """The ids of this try and of those before it."""
    while run:
        yield run.pk
        run = Run.objects.filter(pk=run.retry_of_id).first() if run.retry_of_id else None
