"""The list of jobs, and what can be done to many of them at once."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from common.controls import filter_controls
from common.filters import matching
from common.paging import ByName, page_of
from common.redirects import show_refusal
from datasources.models import Datasource
from jobs import pauses
from jobs.models import Job
from runs import actions
from runs.history.filters import JobFilter
from runs.history.recent import recent_runs
from runs.models import ACTIVE, Run, Trigger
from runs.views.run_requests import once, opened_at
from teams.access import projects, visible
from teams.models import Role

_STRIP = 10
_MOST_RUN_AT_ONCE = 500
_SHOWN_REFUSALS = 5
_SHOWN = (
    *("name", "kind", "description", "project", "after_paused", "source__name", "target__name"),
    *("last_run_id", "last_status", "last_cause", "last_success_at", "stale_at"),
    *("schedule__paused", "schedule__next_at"),
)


def job_list(request: HttpRequest) -> HttpResponse:
    filters = JobFilter(request.GET, visible(Job.objects.all()))
    jobs = matching(filters).select_related("source", "target", "schedule").only(*_SHOWN)
    jobs = jobs.prefetch_related("more_sources")
    page = page_of(jobs, request, ByName)
    recent = recent_runs([job.pk for job in page.items], _STRIP)
    active = {
        job_id: max(statuses)
        for job_id, runs in recent.items()
        if (statuses := [run.status for run in runs if run.status in ACTIVE])
    }
    fields = filter_controls(filters)
    fields["q"].widget = "search"
    for name, rows in (("project", projects()), ("datasource", visible(Datasource.objects.all()))):
        fields[name].offer_names(rows, _("Any"))
    context = {
        "page": page,
        "fields": fields,
        "filtered": any(field.value for field in fields.values()),
        "rows": [(job, active.get(job.pk), recent[job.pk]) for job in page.items],
        "active": bool(active),
        "now": timezone.now(),
    }
    return render(request, "jobs/list.html", context)


@require_POST
def act_on_many(request: HttpRequest) -> HttpResponse:
    """On the ticked jobs, or on all that match the filters in the address."""
    jobs = matching(JobFilter(request.GET, visible(Job.objects.all(), role=Role.OPERATOR)))
    if "everything" not in request.POST:
        ticked = request.POST.getlist("job")
        jobs = jobs.filter(pk__in=[pk for pk in ticked if pk.isdecimal() and len(pk) < 19])
    action = request.POST.get("action")
    if not jobs.exists():
        messages.error(request, _("Tick at least one job first."))
    elif action == "run":
        with show_refusal(request):
            _run_all(request, jobs)
    elif action in ("pause", "resume"):
        set_paused(request, jobs, paused=action == "pause")
    return redirect(reverse("job-list", query=request.GET))


def set_paused(request: HttpRequest, jobs: QuerySet[Job], *, paused: bool) -> None:
    switched = pauses.switch(jobs, paused=paused)
    count, followers = switched.schedules, switched.followers
    if paused:
        told = ngettext("Paused %(count)d schedule.", "Paused %(count)d schedules.", count)
        more = ngettext(
            "%(count)d job will not run after its parents.",
            "%(count)d jobs will not run after their parents.",
            followers,
        )
    else:
        told = ngettext("Resumed %(count)d schedule.", "Resumed %(count)d schedules.", count)
        more = ngettext(
            "%(count)d job runs after its parents again.",
            "%(count)d jobs run after their parents again.",
            followers,
        )
    if count or not followers:
        level = messages.SUCCESS if count else messages.INFO
        messages.add_message(request, level, told % {"count": count})
    if followers:
        messages.success(request, more % {"count": followers})


def _run_all(request: HttpRequest, jobs: QuerySet[Job]) -> None:
    if (count := jobs.count()) > _MOST_RUN_AT_ONCE:
        told = _("At most %(count)d jobs can be run at once: narrow the filters.")
        messages.error(request, told % {"count": _MOST_RUN_AT_ONCE})
        return
    refusals: dict[Job, str] = {}

    def queue() -> list[Run]:
        runs, found = actions.queue_each(jobs, Trigger.PAGE, opened_at(request))
        refusals.update(found)
        loaded = _("Run %(number)d, a retry, has loaded these rows since you opened the page.")
        refusals.update({run.job: loaded % {"number": run.pk} for run in runs if not run.is_active})
        return [run for run in runs if run.is_active]

    runs = once(request, queue)
    for job in list(refusals)[:_SHOWN_REFUSALS]:
        messages.error(request, f"{job}: {refusals[job]}")
    told = _("Queued %(queued)d of %(count)d jobs.")
    level = messages.WARNING if refusals else messages.SUCCESS
    messages.add_message(request, level, told % {"queued": len(runs), "count": count})
