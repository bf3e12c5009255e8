"""What the runs of a job mean for the jobs that run after it.

Everything here is called inside the queue's lock.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db.models import QuerySet

from datasources.encryption import readable
from engine.messages import gettext as _
from jobs.dependencies import ancestors, ancestors_of_each
from jobs.models import Dependency, Job
from runs.models import ACTIVE, BY_HAND, Run, Status, Trigger
from runs.queue.dates import Dates
from runs.queue.parent_rounds import pass_over_old_successes
from runs.queue.states import stop
from runs.queue.triggers import automatic_run, queue_all
from runs.queue.wakeups import wake_for


def tell_children(run: Run, *, succeeded: bool) -> None:
    """Queue each child whose parents have now all succeeded in the same round."""
    links = Dependency.objects.filter(parent=run.job_id)
    if not links.update(ready_for=run.scheduled_for if succeeded else None):
        return
    siblings = Dependency.objects.filter(child__in=links.values("child"))
    if not succeeded:
        # The round is lost, and the next success begins another.
        siblings.update(awaited_for=None)
        return
    links_of = defaultdict(list)
    for link in siblings:
        links_of[link.child_id].append(link)
    pass_over_old_successes([each for each in links_of.values() if len(each) > 1])
    ready = {
        child: max(filter(None, (link.ready_for for link in each)))
        for child, each in links_of.items()
        if not any(link.is_awaited for link in each)
        and (len(each) == 1 or not _round_goes_on(child, run))
    }
    Dependency.objects.filter(child__in=ready).update(ready_for=None, awaited_for=None)
    for held in _held().filter(job__in=ready):
        moment = ready.get(held.job_id)
        if moment and Dates(held.spec).are_same(held.scheduled_for, moment):
            del ready[held.job_id]
    queue_all(
        (automatic_run(child, Trigger.PARENT, ready[child.pk]), child.overlap)
        for child in Job.objects.filter(pk__in=ready, after_paused=False)
    )


def hold_children(requests: Sequence[tuple[Run, Run]]) -> None:
    """Make a run wait for the jobs above it that were asked for too; they then start no other.

    Each request is the run as it was asked for, and the one that was queued for it.
    """
    above = ancestors_of_each(asked.job_id for asked, _queued in requests if asked.whole)
    if not any(above.values()):
        return
    by_hand = _active(set().union(*above.values())).filter(trigger__in=BY_HAND)
    others = [*by_hand, *(asked for asked, _queued in requests if asked.whole)]
    for asked, queued in requests:
        parents = [other for other in others if other.job_id in above.get(asked.job_id, ())]
        # With other values it is another load than the one that its parents call for.
        is_usual = readable(asked, "parameters") == readable(asked.job, "parameters")
        if is_usual and any(_is_same_time(asked, parent) for parent in parents):
            waiting = Run.objects.filter(pk=queued.pk, status=Status.QUEUED)
            if waiting.update(awaits_parents=True, scheduled_for=asked.scheduled_for):
                queued.awaits_parents, queued.scheduled_for = True, asked.scheduled_for


def release_children(failed: int | None) -> None:
    """Start each held run that has nothing left to wait for, or end it if the job `failed`."""
    if not (held := list(_held())):
        return
    above, earliest = ancestors_of_each(run.job_id for run in held), dict[int, datetime]()
    active = _active(set().union(*above.values())).order_by("-scheduled_for")
    earliest.update(active.values_list("job", "scheduled_for"))
    released, ended = [], []
    for run in held:
        # Not for later runs, which a parent that is always busy would never lack.
        busy = {
            pk for pk in above[run.job_id] & earliest.keys() if earliest[pk] <= run.scheduled_for
        }
        if failed in above[run.job_id] - busy:
            ended.append(run.pk)
        elif not busy:
            released.append(run)
    stop(ended, _("A job that it runs after did not succeed."))
    Run.objects.filter(pk__in=[run.pk for run in released]).update(awaits_parents=False)
    wake_for(released)


def _held() -> QuerySet[Run]:
    return Run.objects.filter(status=Status.QUEUED, awaits_parents=True).select_related("job")


def _active(job_ids: Iterable[int]) -> QuerySet[Run]:
    return Run.objects.filter(job__in=job_ids, status__in=ACTIVE, whole=True)


def _round_goes_on(child: int, run: Run) -> bool:
    """Whether another arm of a diamond is still at work, so that its last success is an old one."""
    return _active(ancestors([child])).filter(scheduled_for=run.scheduled_for).exists()


def _is_same_time(run: Run, other: Run) -> bool:
    return run.scheduled_for == other.scheduled_for or (run.is_for_now and other.is_for_now)
