"""One job with its runs, and what can be done to it from there."""

from collections.abc import Mapping

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from common.controls import Control, posted, searched
from common.filters import containing
from common.paging import ByPosition, Page, page_of
from common.redirects import show_refusal, try_to_delete
from common.validation import valid_or_told
from jobs.checks.cures import may_cure
from jobs.checks.inspection import saved_findings
from jobs.choices import Verdict
from jobs.models import Job
from jobs.parameters.values import Parameter, parameters_of
from jobs.raw_json.masks import MASK
from jobs.verification import Standing, standing
from runs import actions
from runs.models import ACTIVE, Purpose, TableRun, Trigger
from runs.queue.wait_reasons import waiting_for
from runs.serializers import RunRequestSerializer
from runs.views.charts import run_charts
from runs.views.graph import draw_graph
from runs.views.job_list import set_paused
from runs.views.run_requests import opened_at, queue_and_open
from watermarks.windows import listed_watermarks

_LISTED_RUNS, _CHARTED_RUNS, _LISTED_FINDINGS = 8, 30, 50


def job_detail(request: HttpRequest, pk: int) -> HttpResponse:
    related = Job.objects.select_related("source", "target", "schedule", "project")
    job = get_object_or_404(related, pk=pk)
    newest = job.runs.filter(quiet=False).order_by("-queued_at")
    runs = loads = list(newest[:_CHARTED_RUNS])
    if not all(run.is_load for run in runs):
        # Frequent comparisons must not crowd the loads out of the charts.
        loads = list(newest.filter(purpose=Purpose.LOAD)[:_CHARTED_RUNS])
    active, compared = [run for run in {*runs, *loads} if run.status in ACTIVE], standing(job)
    parameters, findings = parameters_of(job.spec), saved_findings(job)
    context = {
        "job": job,
        "now": timezone.now(),
        "runs": runs[:_LISTED_RUNS],
        "activity": max((run.status for run in active if run.is_load), default=""),
        "is_busy": bool(active),
        "standing": compared,
        "differed_in": _last_difference(compared) if compared.differing else None,
        "waits": set(waiting_for(active).values()),
        "outdated": active
        and job.runs.filter(status__in=ACTIVE, job_version__lt=job.version).count(),
        "charts": run_charts(loads),
        "graph": draw_graph(job),
        "page": _tables(request, job) if job.source_id else None,
        "drifted": job.tables.exclude(new_columns=[])[:_LISTED_FINDINGS],
        "findings": sorted(findings, key=lambda finding: finding.level)[:_LISTED_FINDINGS],
        "finding_count": len(findings),
        "may_cure": any(finding.cure for finding in findings) and may_cure(job),
        "parameters": parameter_controls(parameters, posted(request)),
        "has_window": bool(job.last_run_id) and listed_watermarks(job).exists(),
        "has_variables": any(parameter.automatic for parameter in parameters),
    }
    return render(request, "jobs/detail.html", context)


def _last_difference(compared: Standing) -> int | None:
    """The id of the run that has the rows, unless it has been purged."""
    found = TableRun.objects.filter(mapping__in=compared.differing, verdict=Verdict.DIFFERENT)
    return found.order_by("-pk").values_list("run", flat=True).first()


def _tables(request: HttpRequest, job: Job) -> Page:
    tables = job.tables.defer("matched_columns")
    if text := searched(request):
        tables = tables.filter(containing("source_table", text) | containing("target_table", text))
    loads = TableRun.objects.filter(mapping=OuterRef("pk"), run__purpose=Purpose.LOAD)
    newest = loads.order_by("-pk").values("status")[:1]
    return page_of(tables.annotate(last_status=Subquery(newest)), request, ByPosition)


def parameter_controls(parameters: list[Parameter], typed: Mapping[str, str]) -> list[Control]:
    return [
        Control(
            f"p-{item.name}",
            item.name,
            "" if item.secret else typed.get(f"p-{item.name}", item.default or ""),
            "password" if item.secret else "text",
            placeholder=MASK if item.secret and item.default else "",
        )
        for item in parameters
        if item.default is not None or not item.automatic
    ]


def given_parameters(request: HttpRequest) -> dict[str, str]:
    typed = posted(request).items()
    return {name[2:]: text for name, text in typed if name.startswith("p-") and text}


@require_POST
def start(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    asked = RunRequestSerializer(data={"parameters": given_parameters(request)})
    with show_refusal(request):
        given = valid_or_told(asked).validated_data["parameters"]
        return queue_and_open(
            request,
            lambda: actions.queue_run(job, given, Trigger.PAGE, seen_at=opened_at(request)),
        )
    return job_detail(request, pk)


@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    set_paused(request, Job.objects.filter(pk=pk), paused=request.POST.get("action") != "resume")
    return redirect("job", pk)


@require_POST
def stop_all(request: HttpRequest, pk: int) -> HttpResponse:
    count = actions.stop_all(get_object_or_404(Job, pk=pk))
    told = ngettext("Stopped %(count)d run.", "Stopped %(count)d runs.", count)
    messages.success(request, told % {"count": count})
    return redirect("job", pk)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    return try_to_delete(request, get_object_or_404(Job, pk=pk), actions.delete_job, "job-list")
