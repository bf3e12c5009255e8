"""The filters of the history and of the job list, for the pages and the API."""

import django_filters
from django.db.models import Prefetch, Q, QuerySet, TextChoices
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.filters import containing
from common.message_field import as_written
from common.moments import MomentFilter, RangeForm
from datasources.models import Datasource
from jobs.models import Job
from runs.models import FAILING, PUBLISHED, Purpose, Run, Status
from teams.access import current, visible

# Failures are grouped by this much of their cause, which also fits in a link.
CAUSE = Left(as_written("last_cause"), 240)

_STATUS_GROUPS = {"published": PUBLISHED, "failing": FAILING}
STATUS_CHOICES = [
    *Status.choices,
    ("published", _("Succeeded, with or without rejects")),
    ("failing", _("Failed or lost")),
]


class JobState(TextChoices):
    FAILING = "failing", _("Failing")
    STALE = "stale", _("Stale")
    RUNNING = "running", _("Running")
    WAITING = "waiting", _("Waiting")
    SCHEDULED = "scheduled", _("Scheduled")
    PAUSED = "paused", _("Paused")
    NEW = "new", _("Not run yet")


def in_state(state: JobState) -> Q:
    return {
        JobState.FAILING: Q(last_status__in=FAILING),
        JobState.STALE: Q(stale_at__lt=timezone.now()),
        JobState.RUNNING: Q(pk__in=Run.objects.filter(status=Status.RUNNING).values("job")),
        JobState.WAITING: Q(pk__in=Run.objects.filter(status=Status.QUEUED).values("job")),
        JobState.SCHEDULED: Q(schedule__next_at__isnull=False),
        JobState.PAUSED: Q(schedule__paused=True) | Q(after_paused=True),
        JobState.NEW: Q(last_status=""),
    }[state]


class JobFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter(method="search", label=_("Search"))
    project = django_filters.CharFilter("project__name", label=_("Project"))
    datasource = django_filters.CharFilter(method="using", label=_("Datasource"))
    state = django_filters.ChoiceFilter(method="being", choices=JobState.choices, label=_("State"))
    cause = django_filters.CharFilter(method="failing_from", label=_("Cause"), strip=False)

    class Meta:
        model = Job
        fields: list[str] = []

    def search(self, jobs: QuerySet[Job], _name: str, text: str) -> QuerySet[Job]:
        return jobs.filter(containing("name", text) | containing("description", text))

    def using(self, jobs: QuerySet[Job], _name: str, name: str) -> QuerySet[Job]:
        named = Datasource.objects.filter(name=name)
        further = Job.objects.filter(more_sources__in=named).values("pk")
        return jobs.filter(Q(source__in=named) | Q(target__in=named) | Q(pk__in=further))

    def being(self, jobs: QuerySet[Job], _name: str, state: str) -> QuerySet[Job]:
        return jobs.filter(in_state(JobState(state)))

    def failing_from(self, jobs: QuerySet[Job], _name: str, cause: str) -> QuerySet[Job]:
        return jobs.alias(short_cause=CAUSE).filter(short_cause=cause)


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    job = django_filters.CharFilter(method="of_jobs", label=_("Job"))
    status = django_filters.ChoiceFilter(method="ending", choices=STATUS_CHOICES, label=_("Status"))
    purpose = django_filters.ChoiceFilter(choices=Purpose.choices, label=_("Kind"))
    since = MomentFilter("queued_at", "gte", label=_("From"))
    until = MomentFilter("queued_at", "lt", label=_("To"))
    quiet = django_filters.BooleanFilter(label=_("Found nothing new, or skipped"))

    class Meta:
        model = Run
        form = RangeForm
        fields: list[str] = []

    def of_jobs(self, runs: QuerySet[Run], _name: str, text: str) -> QuerySet[Run]:
        """The job of exactly that name or, if there is none, all whose names hold the text."""
        jobs = visible(Job.objects.all())
        if exact := jobs.filter(name=text).values_list("pk", flat=True).first():
            return runs.filter(job=exact)
        return runs.filter(job__in=jobs.filter(containing("name", text)))

    def ending(self, runs: QuerySet[Run], _name: str, status: str) -> QuerySet[Run]:
        # Given one value, SQLite walks all runs of that status, however few the user's jobs have.
        return runs.filter(status__in=_STATUS_GROUPS.get(status, [status, ""]))


def listed_runs() -> QuerySet[Run]:
    """The runs that the user may see, with their jobs' names.

    There is no join: with one, SQLite sorts every run that matches before it gives the first.
    """
    runs = Run.objects.prefetch_related(Prefetch("job", Job.objects.only("name")))
    return runs if current().is_site_admin else runs.filter(job__in=visible(Job.objects.all()))
