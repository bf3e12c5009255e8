"""The pages of a job's versions."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.paging import LatestVersionFirst, page_of
from common.redirects import show_refusal
from jobs import history
from jobs.builder.losses import losses
from jobs.models import Job, JobVersion

_TONES = {"+": "success", "-": "error", "@": "plain"}


def version_list(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    page = page_of(job.versions.defer("spec_json"), request, LatestVersionFirst)
    return render(request, "jobs/versions.html", {"job": job, "page": page})


def version_detail(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(JobVersion.objects.select_related("job"), job=pk, number=number)
    job, settings = version.job, history.shown_settings(version)
    other = previous = history.previous(version)
    text = goal = history.as_yaml(settings)
    lost, refusals = list[str](), list[str]()
    if "restoring" in request.GET:
        other = job.versions.order_by("number").last()
        goal = history.as_yaml(settings | {"name": history.restored_name(version)})
        lost = losses(job.spec.tables, version.spec.tables)
        refusals = list(history.refusals(version).values())
    lines = history.diff(history.as_yaml(history.shown_settings(other)), goal) if other else []
    context = {
        "job": job,
        "version": version,
        "previous": previous,
        "text": text,
        "lines": [(_TONES.get(line[0], ""), line) for line in lines],
        "losses": lost,
        "refusals": refusals,
    }
    return render(request, "jobs/version.html", context)


@require_POST
def restore(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(JobVersion, job=pk, number=number)
    with show_refusal(request):
        job = history.restore(version, request.POST.get("version"))
        messages.success(request, _("Restored version %(number)d.") % {"number": number})
        return redirect(job)
    return redirect(version)
