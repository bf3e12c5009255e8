"""The pages of a job's versions."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from rest_framework.exceptions import ValidationError

from common.paging import LatestVersionFirst, page_of
from common.validation import in_words
from jobs import history
from jobs.models import Job, JobVersion

_TONES = {"+": "success", "-": "error", "@": "plain"}


def version_list(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    page = page_of(job.versions.defer("settings"), request, LatestVersionFirst)
    return render(request, "jobs/versions.html", {"job": job, "page": page})


def version_detail(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(JobVersion.objects.select_related("job"), job=pk, number=number)
    text, previous = history.as_yaml(version), history.previous(version)
    is_restoring = "restoring" in request.GET
    other = version.job.versions.order_by("number").last() if is_restoring else previous
    lines = history.diff(history.as_yaml(other), text) if other else []
    context = {
        "job": version.job,
        "version": version,
        "previous": previous,
        "text": text,
        "lines": [(_TONES.get(line[0], ""), line) for line in lines],
    }
    return render(request, "jobs/version.html", context)


@require_POST
def restore(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(JobVersion, job=pk, number=number)
    try:
        job = history.restore(version, request.POST.get("version"))
    except ValidationError as error:
        messages.error(request, in_words(error.detail))
        return redirect(version)
    messages.success(request, _("Restored version %(number)d.") % {"number": number})
    return redirect(job)
