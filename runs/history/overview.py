"""What needs attention now, and how the last days went, in the projects that the user sees."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, Max, Min, QuerySet, Sum
from django.utils import timezone

from jobs.models import Job, Schedule
from runs.history.filters import CAUSE, JobState, in_state
from runs.models import ACTIVE, Run, Status, Tally
from teams.access import visible

DAYS = 14
_LISTED = 6
_TALLIED = ("succeeded", "unchanged", "failed", "rows_written")


@dataclass
class Day:
    day: date
    succeeded: int = 0
    unchanged: int = 0
    failed: int = 0
    rows_written: int = 0


@dataclass(frozen=True)
class Failure:
    """The jobs that fail from one cause."""

    cause: str
    # Its start as it was written, by which the job list finds them.
    key: str
    jobs: int
    first_job: str
    last_run_id: int


def counts() -> dict[str, int]:
    """Of jobs, but for `running` and `waiting`, which count runs."""
    jobs = visible(Job.objects.all()).aggregate(
        jobs=Count("pk"),
        failing=Count("pk", filter=in_state(JobState.FAILING)),
        stale=Count("pk", filter=in_state(JobState.STALE)),
    )
    active = visible(Run.objects.filter(status__in=ACTIVE), "job__project")
    runs = dict(active.values_list("status").annotate(Count("pk")))
    return jobs | {
        "running": runs.get(Status.RUNNING, 0),
        "waiting": runs.get(Status.QUEUED, 0),
        "scheduled": visible(Schedule.objects.exclude(next_at=None), "job__project").count(),
    }


def failures() -> list[Failure]:
    """The commonest causes first."""
    failing = visible(Job.objects.filter(in_state(JobState.FAILING))).values(cause=CAUSE)
    groups = failing.annotate(jobs=Count("pk"), first=Min("name"), run=Max("last_run_id"))
    return [
        Failure(group["example"], group["cause"], group["jobs"], group["first"], group["run"])
        for group in groups.annotate(example=Min("last_cause")).order_by("-jobs", "-run")[:_LISTED]
    ]


def stalest() -> list[Job]:
    stale = visible(Job.objects.filter(in_state(JobState.STALE)))
    return list(stale.only("name", "last_success_at").order_by("stale_at")[:_LISTED])


def active_runs() -> list[Run]:
    active = visible(Run.objects.filter(status__in=ACTIVE), "job__project")
    return list(active.select_related("job").order_by("-status", "queued_at")[:_LISTED])


def next_due() -> list[Schedule]:
    due = visible(Schedule.objects.exclude(next_at=None), "job__project")
    return list(due.select_related("job").order_by("next_at")[:_LISTED])


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())


def last_days() -> list[Day]:
    """In the viewer's zone, to the nearest hour."""
    first = timezone.localdate() - timedelta(days=DAYS - 1)
    days = [Day(first + timedelta(days=number)) for number in range(DAYS)]
    tallies = visible(Tally.objects.filter(hour__range=(midnight(first), timezone.now())))
    zone = timezone.get_current_timezone()
    for hour, amounts in tally_sums(tallies, "hour").items():
        day = days[min((hour.astimezone(zone).date() - first).days, DAYS - 1)]
        for name, amount in amounts.items():
            setattr(day, name, getattr(day, name) + amount)
    return days


def tally_sums(tallies: QuerySet[Tally], by: str) -> dict[Any, dict[str, int]]:
    sums: list[Any] = [Sum(name) for name in _TALLIED]
    rows = tallies.values_list(by).annotate(*sums)
    return {key: dict(zip(_TALLIED, amounts, strict=True)) for key, *amounts in rows}
