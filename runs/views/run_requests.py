"""How a page queues runs: once, however often its form is sent."""

from collections.abc import Callable
from datetime import datetime

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers

from runs.models import Run
from runs.queue.idempotency import queue_once

KEY_FIELD, OPENED_FIELD = "idempotency_key", "opened_at"


def opened_at(request: HttpRequest) -> datetime | None:
    """When the page with the form was opened, if the form tells."""
    try:
        return serializers.DateTimeField().to_internal_value(request.POST.get(OPENED_FIELD, ""))
    except serializers.ValidationError:
        return None


def once(request: HttpRequest, queue: Callable[[], list[Run]]) -> list[Run]:
    # The same form with other values is another request, and not a mistake.
    typed = sorted(each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken")
    key = repr(typed) if request.POST.get(KEY_FIELD) else ""
    return queue_once(key, request.get_full_path(), None, queue)


def queue_and_open(request: HttpRequest, queue: Callable[[], Run]) -> HttpResponse:
    """Go on to the run, and say so if it is not a new one."""
    asked_at = timezone.now()
    (run,) = once(request, lambda: [queue()])
    if run.queued_at < asked_at and run.is_load:
        messages.info(request, _("No other run was queued: this one is for the same load."))
    return redirect(run)
