"""The Idempotency-Key header of the routes that queue runs."""

from collections.abc import Callable

from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from runs.models import Run
from runs.queue.idempotency import queue_once

KEY_HEADER = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description=_("Any text. The same request with the same key gets the first one's runs."),
)


def once(request: Request, queue: Callable[[], list[Run]]) -> list[Run]:
    return queue_once(request.headers.get(KEY_HEADER.name, ""), request.path, request.data, queue)
