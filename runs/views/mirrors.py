"""Turning an upsert into a mirror, once its editor has seen what that would remove."""

import time
from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from rest_framework import serializers

from common.validation import sentences, valid
from engine.errors import SyncError
from engine.plans import Mode
from jobs.checks.removals import COUNTING_SECONDS, Removal, removal
from jobs.models import Job
from jobs.parameters.scrubber import scrubbing_errors
from jobs.parameters.variables import preview_values
from jobs.plans.expansion import entry_places
from jobs.plans.planner import planning
from jobs.serializers.job import JobSerializer
from jobs.serializers.patterns import plain_entries
from jobs.spec import JobSpec, TableSpec


def switch(request: HttpRequest, pk: int, table: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    upsert = get_object_or_404(job.tables, pk=table).spec
    if upsert.mode != Mode.UPSERT:
        return redirect("table", pk, table)
    mirror = replace(upsert, mode=Mode.MIRROR)
    tables = plain_entries(job.spec)
    # With it go the other tables of its pattern, and its copies in other sources.
    tables[entry_places(job.spec)[job.spec.tables.index(upsert)]]["mode"] = Mode.MIRROR.value
    data = {"name": job.name, "tables": tables, "version": request.POST.get("version")}
    context: dict[str, object] = {"job": job, "table": upsert}
    try:
        serializer = valid(JobSerializer(job, data=data))
        if request.method == "POST":
            serializer.save()
            messages.success(request, _("The table is a mirror from its next run on."))
            return redirect("table", pk, table)
        context["removal"] = _removal(job.spec, mirror)
    except serializers.ValidationError as error:
        context["refusals"] = sentences(error)
    except SyncError as error:
        context["refusals"] = [str(error)]
    return render(request, "jobs/switch_to_mirror.html", context)


def _removal(spec: JobSpec, table: TableSpec) -> Removal:
    with scrubbing_errors(spec), planning(spec, preview_values(spec)) as whole:
        planner = whole.of(table)
        return removal(planner, planner.compare(table).plan, time.monotonic() + COUNTING_SECONDS)
