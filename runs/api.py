from typing import Any

from django.db.models import QuerySet
from django_filters import CharFilter
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action, api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from common.api import paged, shape
from common.paging import ById, LatestFirst, LatestQueuedFirst
from common.validation import blame, valid
from increments.marks import reset_mark
from increments.models import Window
from increments.serializers import (
    MarkSerializer,
    RangeSerializer,
    ResetSerializer,
    WindowSerializer,
)
from jobs.api import JobViewSet
from jobs.models import Job
from jobs.parameters import run_values
from runs import lifecycle, overview
from runs.filters import JobFilter, RunFilter, listed_runs
from runs.log_search import FoundLineSerializer, LogSearchSerializer, find_line
from runs.logs import log_length, read_log
from runs.models import RejectedRow, Run, Trigger, Worker
from runs.serializers import (
    BackfillSerializer,
    LogQuerySerializer,
    RejectedRowSerializer,
    RunRequestSerializer,
    RunSerializer,
    RunSummarySerializer,
    WindowMarkSerializer,
    WorkerSerializer,
)
from runs.windows import reset_window
from teams.access import visible

_OF_TABLE: dict[str, Any] = {"detail": True, "pagination_class": None, "filterset_class": None}
_Log = shape(
    "Log",
    text=serializers.CharField(),
    offset=serializers.IntegerField(help_text="Where to go on from."),
    finished=serializers.BooleanField(),
)
_Queued = shape("Queued", runs=serializers.ListField(child=serializers.IntegerField()))
_Stopped = shape("Stopped", stopped=serializers.IntegerField())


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


class ExactJobFilter(JobFilter):
    name = CharFilter()
    engine = CharFilter()


class RunnableJobViewSet(JobViewSet):
    """Form-built jobs, raw JSON jobs and SQL steps. Saving one also checks it."""

    filterset_class = ExactJobFilter

    def perform_destroy(self, instance: Job) -> None:
        lifecycle.delete_job(instance)

    @extend_schema(request=RunRequestSerializer, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, **_kwargs: int) -> Response:
        """Queue a run."""
        job, asked = (
            self.get_object(),
            valid(RunRequestSerializer(data=request.data)).validated_data,
        )
        with blame("parameters"):
            run_values(job, asked["parameters"])
        options = {"only_tables": asked["tables"], "scheduled_for": asked["scheduled_for"]}
        run = lifecycle.queue_run(job, asked["parameters"], Trigger.API, **options)
        return accepted(request, run)

    @extend_schema(request=BackfillSerializer, responses={202: _Queued})
    @action(detail=True, methods=["post"])
    def backfill(self, request: Request, **_kwargs: int) -> Response:
        """Queue a run for each time of its schedule in a range, or for each midnight."""
        job, asked = self.get_object(), valid(BackfillSerializer(data=request.data)).validated_data
        with blame("parameters"):
            run_values(job, asked["parameters"])
        runs = lifecycle.backfill(job, asked["since"], asked["until"], asked["parameters"])
        return Response({"runs": [run.pk for run in runs]}, status.HTTP_202_ACCEPTED)

    @extend_schema(request=None, responses={202: _Stopped})
    @action(detail=True, methods=["post"])
    def stop(self, _request: Request, **_kwargs: int) -> Response:
        """Stop each of its runs that has not ended."""
        stopped = lifecycle.stop_all(self.get_object())
        return Response({"stopped": stopped}, status.HTTP_202_ACCEPTED)

    @extend_schema(request=WindowMarkSerializer, responses=WindowMarkSerializer(many=True))
    @action(detail=True, methods=["get", "put"], pagination_class=None, filterset_class=None)
    def window(self, request: Request, **_kwargs: int) -> Response:
        """Where its next ${start_time} and ${start_id} lie. PUT moves them; {} starts afresh."""
        job = self.get_object()
        if request.method == "PUT":
            reset_window(job, **valid(WindowMarkSerializer(data=request.data)).validated_data)
        return Response(WindowMarkSerializer(job.window_marks.all(), many=True).data)

    @extend_schema(request=ResetSerializer, responses=MarkSerializer(many=True))
    @action(**_OF_TABLE, methods=["get", "put"], url_path="tables/<int:table>/marks")
    def table_marks(self, request: Request, table: int, **_kwargs: int) -> Response:
        """How far a table has been copied. PUT resets it to a value; {} starts afresh."""
        mapping = self.mapping(table)
        if request.method == "PUT":
            with blame("after"):
                reset_mark(mapping, **valid(ResetSerializer(data=request.data)).validated_data)
        return Response(MarkSerializer(mapping.marks.all(), many=True).data)

    @extend_schema(responses=WindowSerializer(many=True))
    @action(
        detail=True,
        pagination_class=LatestFirst,
        filterset_class=None,
        url_path="tables/<int:table>/windows",
    )
    def table_windows(self, _request: Request, table: int, **_kwargs: int) -> Response:
        """The ranges of its cursor that a table's runs have copied, newest first."""
        return paged(
            self, Window.objects.filter(mark__mapping=self.mapping(table)), WindowSerializer
        )

    @extend_schema(request=RangeSerializer, responses={202: RunSerializer})
    @action(**_OF_TABLE, methods=["post"], url_path="tables/<int:table>/range")
    def table_range(self, request: Request, table: int, **_kwargs: int) -> Response:
        """Copy a range of a table's cursor again. Its mark stays where it is."""
        mapping, asked = self.mapping(table), valid(RangeSerializer(data=request.data))
        options = {"only_tables": [mapping.pk], "cursor_range": asked.validated_data}
        return accepted(request, lifecycle.queue_run(mapping.job, {}, Trigger.API, **options))


class RunViewSet(viewsets.ReadOnlyModelViewSet[Run]):
    """Runs, newest first."""

    queryset = Run.objects.select_related("job").defer("job__raw_json", "job__findings")
    filterset_class = RunFilter
    pagination_class = LatestQueuedFirst

    def get_queryset(self) -> QuerySet[Run]:
        if self.action == "list":
            return listed_runs()
        return visible(super().get_queryset(), "job__project")

    def get_serializer_class(self) -> type[serializers.BaseSerializer[Run]]:
        return RunSummarySerializer if self.action == "list" else RunSerializer

    @extend_schema(request=None, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def stop(self, request: Request, **_kwargs: int) -> Response:
        """Stop it, or take it out of the queue."""
        lifecycle.request_stop(self.get_object())
        return accepted(request, self.get_object())

    @extend_schema(request=None, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def again(self, request: Request, **_kwargs: int) -> Response:
        """Queue a new run with the same values."""
        return accepted(request, lifecycle.run_again(self.get_object(), Trigger.API))

    @extend_schema(request=None, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, **_kwargs: int) -> Response:
        """Queue a run of only those tables that did not succeed."""
        return accepted(request, lifecycle.retry_failed(self.get_object()))

    @extend_schema(parameters=[LogQuerySerializer], responses=_Log)
    @action(detail=True, filterset_class=None)
    def log(self, request: Request, **_kwargs: int) -> Response:
        """Its log from an offset on. Ask again with the new offset until it is finished."""
        # The run is read before its log, so that `finished` never hides the last lines.
        run, query = self.get_object(), valid(LogQuerySerializer(data=request.query_params))
        offset, end = query.validated_data["offset"], query.validated_data["end"]
        text = read_log(run, offset, end)
        offset += len(text)
        at_end = (end is not None and offset >= end) or (
            not run.is_active and offset >= log_length(run)
        )
        return Response({"text": text, "offset": offset, "finished": at_end})

    @extend_schema(parameters=[LogSearchSerializer], responses=FoundLineSerializer)
    @action(detail=True, url_path="log/find", filterset_class=None)
    def find(self, request: Request, **_kwargs: int) -> Response:
        """The next line of its log that holds a text."""
        query = valid(LogSearchSerializer(data=request.query_params))
        return Response(find_line(self.get_object(), **query.validated_data))

    @extend_schema(responses=RejectedRowSerializer(many=True))
    @action(detail=True, pagination_class=ById, filterset_class=None)
    def rejects(self, _request: Request, **_kwargs: int) -> Response:
        """The rows that it rejected, each with its column and its reason."""
        return paged(
            self, RejectedRow.objects.filter(table__run=self.get_object()), RejectedRowSerializer
        )


class WorkerViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Worker]):
    """Workers and schedulers, as their last heartbeats described them."""

    queryset = Worker.objects.all()
    serializer_class = WorkerSerializer


@extend_schema(responses=_Overview)
@api_view()
def summary(_request: Request) -> Response:
    """What needs attention, and how the last days went."""
    parts = {"failures": overview.failures(), "days": overview.last_days()}
    return Response(_Overview({**overview.counts(), **parts}).data)


def accepted(request: Request, run: Run) -> Response:
    headers = {"Location": reverse("api:run-detail", [run.pk], request=request)}
    return Response(RunSerializer(run).data, status.HTTP_202_ACCEPTED, headers=headers)
