"""The form that queues a job's runs for past times, and first lists them."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import ngettext

from common.controls import controls, posted, typed_values
from common.validation import sentences
from engine.errors import SyncError
from jobs.models import Job
from jobs.parameters.values import parameters_of, run_values
from jobs.parameters.variables import zone_of
from runs import actions
from runs.scheduling.backfills import BackfillTime, backfill_times, plan_backfill
from runs.serializers import BackfillSerializer
from runs.views.jobs import given_parameters, parameter_controls


def backfill(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    # The job's days are those of its own zone, wherever the viewer is.
    with timezone.override(zone_of(job.spec)):
        return _page(request, job)


def _page(request: HttpRequest, job: Job) -> HttpResponse:
    form = posted(request)
    # It is also sent as it is typed, with an empty action.
    queues = bool(form and form.get("action", "queue"))
    values = typed_values(BackfillSerializer(), ("since", "until", "again"), form)
    asked = BackfillSerializer(data=values | {"parameters": given_parameters(request)})
    errors: Mapping[str, Any] = {}
    times: list[BackfillTime] = []
    try:
        if not asked.is_valid():
            errors = {
                name: each for name, each in asked.errors.items() if queues or values.get(name)
            }
        elif queues:
            return _queue(request, job, asked.validated_data)
        else:
            data = asked.validated_data
            parameters = run_values(job, data["parameters"])
            times = plan_backfill(
                job, data["since"], data["until"], parameters, again=data["again"]
            )
    except SyncError as error:
        errors = {"non_field_errors": [str(error)]}
    context = {
        "job": job,
        "zone": zone_of(job.spec),
        "fields": controls(BackfillSerializer(), values, errors),
        "parameters": parameter_controls(parameters_of(job.spec), form),
        "refusals": sentences([errors.get("non_field_errors"), errors.get("parameters")]),
        "times": times,
        "run_count": sum(time.only_tables is not None for time in times),
    }
    return render(request, "jobs/backfill.html", context)


def _queue(request: HttpRequest, job: Job, asked: Mapping[str, Any]) -> HttpResponse:
    runs = actions.backfill(job, **asked)
    told = ngettext("Queued %(count)d run.", "Queued %(count)d runs.", len(runs))
    messages.success(request, told % {"count": len(runs)})
    if skipped := len(backfill_times(job, asked["since"], asked["until"])) - len(runs):
        told = ngettext(
            "Skipped %(count)d time that is loaded or queued already.",
            "Skipped %(count)d times that are loaded or queued already.",
            skipped,
        )
        messages.info(request, told % {"count": skipped})
    return redirect(reverse("run-list", query={"job": job.name}))
