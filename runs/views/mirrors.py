"""Turning an upsert into a mirror, once its editor has seen what that would remove."""

import time
from collections.abc import Sequence
from dataclasses import replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from rest_framework import serializers

from common.validation import sentences, valid
from engine.errors import SyncError
from engine.findings import Finding
from engine.plans import Mode
from jobs.checks.removals import COUNTING_SECONDS, removal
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
    tables, places = plain_entries(job.spec), entry_places(job.spec)
    # With it go the other tables of its pattern, and its copies in other sources.
    place = places[job.spec.tables.index(upsert)]
    switched = [each for each, at in zip(job.spec.tables, places, strict=True) if at == place]
    tables[place]["mode"] = Mode.MIRROR.value
    data = {"name": job.name, "tables": tables, "version": request.POST.get("version")}
    context: dict[str, object] = {"job": job, "table": upsert, "count": len(switched)}
    try:
        serializer = valid(JobSerializer(job, data=data))
        if request.method == "POST":
            serializer.save()
            messages.success(request, _("The table is a mirror from its next run on."))
            return redirect("table", pk, table)
        context["findings"] = _findings(job.spec, switched)
    except serializers.ValidationError as error:
        context["refusals"] = sentences(error)
    except SyncError as error:
        context["refusals"] = [str(error)]
    return render(request, "jobs/switch_to_mirror.html", context)


def _findings(spec: JobSpec, tables: Sequence[TableSpec]) -> list[Finding]:
    deadline, findings = time.monotonic() + COUNTING_SECONDS, []
    with scrubbing_errors(spec), planning(spec, preview_values(spec)) as whole:
        for table in (each for each in tables if not whole.noted(each).vanished_at):
            planner = whole.of(table)
            plan = planner.compare(replace(table, mode=Mode.MIRROR)).plan
            if found := removal(planner, plan, deadline).finding:
                findings.append(replace(found, table=str(table) if len(tables) > 1 else ""))
    return findings
