"""Pausing a job, so that neither its schedule nor its parents start it."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet

from jobs.models import Dependency, Job, Schedule
from teams import audit
from teams.models import Verb


@dataclass(frozen=True)
class Switched:
    """How many schedules changed, and how many jobs that run after others."""

    schedules: int
    followers: int


@transaction.atomic
def switch(jobs: QuerySet[Job], *, paused: bool) -> Switched:
    chosen = Job.objects.filter(pk__in=jobs.values("pk"))
    has_parents = Q(pk__in=Dependency.objects.values("child"))
    # With no schedule to hold the pause of its comparisons, the job itself does.
    only_verifies = Q(verify_at__isnull=False, schedule=None) & ~has_parents
    following = chosen.filter(has_parents | only_verifies) if paused else chosen
    followers = list(following.exclude(after_paused=paused).annotate(only_verifies=only_verifies))
    others = Schedule.objects.filter(job__in=chosen).exclude(paused=paused)
    if paused:
        # Such as an imported child's, which its resume must not start.
        for was_paused in (True, False):
            scheduled = following.filter(after_paused=False, schedule__paused=was_paused)
            Job.objects.filter(pk__in=scheduled.values("pk")).update(was_paused=was_paused)
    else:
        others = others.exclude(job__after_paused=True, job__was_paused=True)
    schedules = list(others.select_related("job"))
    for schedule in schedules:
        schedule.paused = paused
        schedule.start_from_now()
        schedule.save(update_fields=["paused", "next_at"])
    Job.objects.filter(pk__in=[job.pk for job in followers]).update(after_paused=paused)
    for job in dict.fromkeys([*(each.job for each in schedules), *followers]):
        audit.record(Verb.PAUSED if paused else Verb.RESUMED, job)
    verifying = sum(job.only_verifies for job in followers)
    return Switched(len(schedules) + verifying, len(followers) - verifying)
