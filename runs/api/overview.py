"""The home page's figures, and the workers."""

from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from common.api import describe_list, shape
from runs.history import overview
from runs.models import Worker
from runs.serializers import WorkerSerializer


def _counts(names: str) -> dict[str, serializers.IntegerField]:
    return {name: serializers.IntegerField() for name in names.split()}


_Failure = shape(
    "Failure",
    cause=serializers.CharField(),
    first_job=serializers.CharField(),
    **_counts("jobs last_run_id"),
)
_Day = shape(
    "Day", day=serializers.DateField(), **_counts("succeeded unchanged failed rows_written")
)
_Overview = shape(
    "Overview",
    **_counts("jobs failing stale scheduled running waiting"),
    failures=_Failure(many=True),
    days=_Day(many=True),
)


@describe_list(_("Workers and schedulers, as their last heartbeats described them."))
class WorkerViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Worker]):
    queryset = Worker.objects.all()
    serializer_class = WorkerSerializer


@extend_schema(
    description=_("What needs attention, and how the last days went."),
    responses=_Overview,
)
@api_view()
def summary(_request: Request) -> Response:
    parts = {"failures": overview.failures(), "days": overview.last_days()}
    return Response(_Overview({**overview.counts(), **parts}).data)
