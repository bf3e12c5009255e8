"""Which queued run starts next. One that must wait stays queued, and holds no slot."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone

from datasources.models import DEFAULT_MAX_RUNS
from jobs.choices import Engine
from jobs.models import Dependency
from jobs.models.jobs import DEFAULT_GROUP
from runs.models import Purpose, Run, Status, live_workers
from runs.queue import states
from runs.queue.lock import queue_lock

# A retry keeps the place of the run that it repeats, and a long backfill holds up no schedule.
LINE = ("-whole", "-attempt", "pk")


@dataclass(frozen=True)
class Busy:
    """What the running runs take up."""

    # The id of each job's run.
    jobs: dict[int, int]
    # The limit of each datasource that has reached it.
    datasources: dict[int, int]
    workers: Counter[str]

    @classmethod
    def now(cls) -> Busy:
        running = Run.objects.filter(status=Status.RUNNING).values_list(
            *("pk", "job", "worker", "source", "source__max_runs"),
            *("target", "target__max_runs", "job__more_sources", "job__more_sources__max_runs"),
        )
        jobs, limits = {}, dict[int, int | None]()
        worker_of, uses = {}, set()
        # A run comes once for each of its job's further sources.
        for pk, job, worker, *ends in running:
            jobs[job], worker_of[pk] = pk, worker
            limits |= zip(ends[::2], ends[1::2], strict=True)
            uses |= {(pk, end) for end in ends[::2] if end}
        workers, used = Counter(worker_of.values()), Counter(end for _run, end in uses)
        most = {pk: limits[pk] or DEFAULT_MAX_RUNS for pk in used}
        return cls(jobs, {pk: most[pk] for pk in used if used[pk] >= most[pk]}, workers)


def startable(groups: Collection[str], busy: Busy, *, has_datax: bool) -> QuerySet[Run]:
    queued = Run.objects.filter(status=Status.QUEUED)
    backing_off = queued.filter(not_before__gt=timezone.now()).values("job")
    runs = queued.filter(_of_groups(groups), awaits_parents=False)
    runs = runs.exclude(job__in=backing_off, purpose=Purpose.LOAD)
    if not has_datax:
        # Where no worker has it, the run is taken all the same, to fail with that reason.
        able = [each for each in live_workers() if each.has_datax]
        theirs = _of_groups({group for each in able for group in each.groups})
        runs = runs.exclude(theirs & Q(engine=Engine.DATAX))
    if busy.jobs:
        runs = runs.exclude(job__in=busy.jobs)
    if full := busy.datasources:
        runs = runs.exclude(source__in=full).exclude(target__in=full)
        runs = runs.exclude(job__more_sources__in=full)
    return runs


def claim(
    worker: str,
    groups: Collection[str] = (DEFAULT_GROUP,),
    *,
    has_datax: bool = True,
    only: int | None = None,
) -> Run | None:
    """Take the first run that can start, or `only` the one with that id."""
    with queue_lock():
        runs = startable(groups, Busy.now(), has_datax=has_datax)
        runs = runs.filter(pk=only) if only else runs
        first = runs.order_by(*LINE).values_list("pk", flat=True).first()
        if first is None:
            return None
        run = Run.objects.select_related("job").get(pk=first)
        states.start(run, worker)
        if run.whole and not run.retry_of_id:
            # This run sees all that its parents have done so far.
            Dependency.objects.filter(child=run.job_id).update(ready_for=None, awaited_for=None)
    return run


def _of_groups(groups: Collection[str]) -> Q:
    return Q(job__worker_group__in=[*groups, *([""] if DEFAULT_GROUP in groups else [])])
