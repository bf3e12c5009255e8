"""What a request is told when it fails."""

import sys
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from common.outages import OUTAGES
from engine.errors import SyncError

_CONFLICT = {"version": ["conflict"]}
_SAME_MOMENT = gettext_lazy(
    "Someone else changed this at the same moment: look at it, and try again."
)


def api_failure(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, SyncError):
        field = {"setting": error.setting} if error.setting else {}
        return Response({"detail": str(error), **field}, status=400)
    if isinstance(error, IntegrityError):
        return Response({"detail": _SAME_MOMENT}, status=409)
    response = exception_handler(error, context)
    if response and isinstance(error, ValidationError) and error.get_codes() == _CONFLICT:
        response.status_code = 409
    return response


@csrf_exempt
@login_not_required
def api_not_found(_request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": _("There is no such route; see /api/docs/.")}, status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    """Here and not in a middleware, since reading the session may be what fails."""
    if isinstance(sys.exception(), OUTAGES):
        advice = _("Try again in a moment. If it lasts, run manage.py doctor.")
        return _problem(request, 503, _("Syncdeck's own database is away or full"), advice)
    if isinstance(sys.exception(), IntegrityError):
        return _problem(request, 409, _("Not saved"), str(_SAME_MOMENT))
    advice = _("This is a fault in Syncdeck. The server's output has the details.")
    return _problem(request, 500, _("Something went wrong"), advice)


def too_large(request: HttpRequest) -> HttpResponse:
    advice = _("A request may hold %(size)d MiB, with its files.")
    size = {"size": settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20}
    response = _problem(request, 413, _("That request is too large"), advice % size)
    # So that the client has the whole answer while the rest of its request is being discarded.
    response["Content-Length"] = len(response.content)
    return response


def _problem(request: HttpRequest, status: int, heading: str, advice: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": f"{heading}: {advice}"}, status=status)
    # Without the request, whose context would ask the database who the user is.
    page = render_to_string("problem.html", {"heading": heading, "advice": advice})
    return HttpResponse(page, status=status)
