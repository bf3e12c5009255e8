"""Where a job has got to: each table's page with its watermark, and the window of ${start_time}."""

from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.controls import Control, controls, posted, typed_values
from common.redirects import show_refusal
from common.validation import valid_or_told
from engine.errors import SyncError
from engine.plans import Mode
from jobs.models import Job
from jobs.spec import TableSpec
from runs import actions
from runs.models import Run, TableRun, Trigger
from runs.scheduling.windows import reset_window
from runs.views.run_requests import opened_at, queue_and_open
from watermarks.marks import marks_of, reset_mark
from watermarks.models import LoadRecord
from watermarks.serializers import RangeSerializer, ResetSerializer, WindowMarkSerializer
from watermarks.windows import listed_watermarks

_SHOWN = 20


def table_detail(request: HttpRequest, pk: int, table: int) -> HttpResponse:
    """Posting here resets the table's watermark."""
    (job, mapping), errors = _table(pk, table), {}
    if request.method == "POST":
        asked = ResetSerializer(data={"after": posted(request).get("mark", "")})
        try:
            reset_mark(job.tables.get(pk=table), valid_or_told(asked).validated_data["after"])
            messages.success(request, _("The watermark is reset."))
            return redirect("table", pk, table)
        except SyncError as error:
            errors = {"mark": [str(error)]}
    return _table_page(request, job, mapping, errors)


@require_POST
def run_table(request: HttpRequest, pk: int, table: int) -> HttpResponse:
    """Run one table as its job would, or copy a range of its cursor again."""
    (job, mapping), form = _table(pk, table), posted(request)
    asked = RangeSerializer(data={name: form.get(name) or None for name in ("after", "through")})
    if not asked.is_valid():
        return _table_page(request, job, mapping, asked.errors)
    cursor_range = asked.validated_data if "after" in form else None
    options: dict[str, Any] = {"only_tables": [table], "cursor_range": cursor_range}
    options["seen_at"] = opened_at(request)
    with show_refusal(request):
        return queue_and_open(request, lambda: actions.queue_run(job, {}, Trigger.PAGE, **options))
    return _table_page(request, job, mapping, {})


def _table(pk: int, table: int) -> tuple[Job, TableSpec]:
    job = get_object_or_404(Job.objects.select_related("source", "target"), pk=pk)
    return job, get_object_or_404(job.tables, pk=table).spec


def _table_page(
    request: HttpRequest, job: Job, table: TableSpec, errors: dict[str, Any]
) -> HttpResponse:
    # A window's link fills in its range.
    typed = posted(request) or request.GET.dict()
    marks = list(marks_of(table)[:_SHOWN]) if table.cursor else []
    windows = list(LoadRecord.objects.filter(watermark__in=marks).defer("next_state")[:_SHOWN])
    kept = Run.objects.filter(pk__in=[each.run_id for each in windows]).values_list("pk", flat=True)
    texts = {
        "mark": (_("Copy the rows after"), _("From the first row")),
        "after": (_("After"), _("From the first row")),
        "through": (_("Up to and including"), _("Up to the watermark")),
    }
    context = {
        "job": job,
        "table": table,
        "swept_at": job.tables.get(pk=table.id or 0).swept_at
        if table.mode == Mode.MIRROR
        else None,
        "marks": marks,
        "windows": windows,
        "kept_runs": set(kept),
        "copies": TableRun.objects.filter(mapping=table.id)
        .annotate(purpose=F("run__purpose"))
        .defer("job_json", "publish_json", "columns")
        .order_by("-pk")[:_SHOWN],
        "fields": {
            name: Control(
                name, label, typed.get(name, ""), placeholder=hint, errors=errors.get(name, ())
            )
            for name, (label, hint) in texts.items()
        },
    }
    return render(request, "jobs/table.html", context)


def window(request: HttpRequest, pk: int) -> HttpResponse:
    job, form = get_object_or_404(Job, pk=pk), posted(request)
    labels = {"time": "${start_time}", "last_id": "${start_id}"}
    values = typed_values(WindowMarkSerializer(), [*labels, "mapping"], form)
    asked, refusals = WindowMarkSerializer(data=values), []
    if asked.is_valid() and request.method == "POST":
        try:
            reset_window(job, **asked.validated_data)
            messages.success(request, _("The watermark is reset."))
            return redirect("job-window", pk)
        except SyncError as error:
            refusals = [str(error)]
    fields = controls(asked, values, asked.errors)
    for name, label in labels.items():
        fields[name].label = label
    tables = [(str(each.pk), str(each)) for each in job.tables.all()]
    fields["mapping"].offer(tables, _("All tables"))
    context = {
        "job": job,
        "marks": listed_watermarks(job).select_related("mapping"),
        "fields": [fields[name] for name in ["mapping"] * (len(tables) > 1) + [*labels]],
        "refusals": refusals,
    }
    return render(request, "jobs/window.html", context)
