"""The routes of a job that need its runs and watermarks."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from common.api import paged, shape
from common.paging import LatestFirst
from common.validation import blame, valid
from jobs.api import JobViewSet
from jobs.models import Job
from jobs.parameters.values import run_values
from runs import actions
from runs.api.keys import KEY_HEADER, once
from runs.api.runs import queued
from runs.history.filters import JobFilter
from runs.models import Trigger
from runs.scheduling.backfills import backfill_times
from runs.scheduling.windows import reset_window
from runs.serializers import (
    BackfillSerializer,
    RunRequestSerializer,
    RunSerializer,
)
from watermarks.marks import reset_mark
from watermarks.models import LoadRecord, Watermark
from watermarks.serializers import (
    MarkSerializer,
    RangeSerializer,
    ResetSerializer,
    WindowMarkSerializer,
    WindowSerializer,
)
from watermarks.windows import listed_watermarks

_OF_TABLE: dict[str, Any] = {"detail": True, "pagination_class": None, "filterset_class": None}
_Queued = shape(
    "Queued",
    runs=serializers.ListField(child=serializers.IntegerField()),
    skipped=serializers.ListField(
        child=serializers.DateTimeField(), help_text=_("The times that needed no run.")
    ),
)
_Stopped = shape("Stopped", stopped=serializers.IntegerField())


class ExactJobFilter(JobFilter):
    name = CharFilter()
    engine = CharFilter()
    source = CharFilter("source__name")
    target = CharFilter("target__name")
    source_table = CharFilter("tables__source_table", distinct=True)
    target_table = CharFilter("tables__target_table", distinct=True)
    after = CharFilter("after__name")


@extend_schema_view(
    list=extend_schema(
        description=_("Form-built jobs, raw JSON jobs and SQL steps. Saving one also checks it.")
    )
)
class RunnableJobViewSet(JobViewSet):
    filterset_class = ExactJobFilter

    def perform_destroy(self, instance: Job) -> None:
        actions.delete_job(instance)

    @extend_schema(
        description=_("Queue a run."),
        parameters=[KEY_HEADER],
        request=RunRequestSerializer,
        responses={202: RunSerializer},
    )
    @action(detail=True, methods=["post"])
    def run(self, request: Request, **_kwargs: int) -> Response:
        job, asked = (
            self.get_object(),
            valid(RunRequestSerializer(data=request.data)).validated_data,
        )
        with blame("parameters"):
            run_values(job, asked["parameters"])
        options = {"only_tables": asked["tables"], "scheduled_for": asked["scheduled_for"]}
        given = asked["parameters"]
        return queued(request, lambda: actions.queue_run(job, given, Trigger.API, **options))

    @extend_schema(
        description=_(
            "Queue a run for each time of its schedule in a range, or for each midnight."
        ),
        parameters=[KEY_HEADER],
        request=BackfillSerializer,
        responses={202: _Queued},
    )
    @action(detail=True, methods=["post"])
    def backfill(self, request: Request, **_kwargs: int) -> Response:
        job, asked = self.get_object(), valid(BackfillSerializer(data=request.data)).validated_data
        with blame("parameters"):
            run_values(job, asked["parameters"])
        runs = once(request, lambda: actions.backfill(job, **asked))
        times = set(backfill_times(job, asked["since"], asked["until"]))
        skipped = sorted(times - {run.scheduled_for for run in runs})
        answer = _Queued({"runs": [run.pk for run in runs], "skipped": skipped})
        return Response(answer.data, status.HTTP_202_ACCEPTED)

    @extend_schema(
        description=_("Stop each of its runs that has not ended."),
        request=None,
        responses={202: _Stopped},
    )
    @action(detail=True, methods=["post"])
    def stop(self, _request: Request, **_kwargs: int) -> Response:
        stopped = actions.stop_all(self.get_object())
        return Response({"stopped": stopped}, status.HTTP_202_ACCEPTED)

    @extend_schema(
        description=_(
            "Where its next ${start_time} and ${start_id} lie. PUT moves them; {} starts afresh."
        ),
        request=WindowMarkSerializer,
        responses=WindowMarkSerializer(many=True),
    )
    @action(detail=True, methods=["get", "put"], pagination_class=None, filterset_class=None)
    def window(self, request: Request, **_kwargs: int) -> Response:
        job = self.get_object()
        if request.method == "PUT":
            reset_window(job, **valid(WindowMarkSerializer(data=request.data)).validated_data)
        return Response(WindowMarkSerializer(listed_watermarks(job), many=True).data)

    @extend_schema(
        description=_(
            "How far a table has been copied. PUT resets it to a value; {} starts afresh."
        ),
        request=ResetSerializer,
        responses=MarkSerializer(many=True),
    )
    @action(**_OF_TABLE, methods=["get", "put"], url_path="tables/<int:table>/marks")
    def table_marks(self, request: Request, table: int, **_kwargs: int) -> Response:
        mapping = self.mapping(table)
        if request.method == "PUT":
            with blame("after"):
                reset_mark(mapping, **valid(ResetSerializer(data=request.data)).validated_data)
        return Response(MarkSerializer(Watermark.objects.of_cursor(mapping.pk), many=True).data)

    @extend_schema(
        description=_("The ranges of its cursor that a table's runs have copied, newest first."),
        responses=WindowSerializer(many=True),
    )
    @action(
        detail=True,
        pagination_class=LatestFirst,
        filterset_class=None,
        url_path="tables/<int:table>/windows",
    )
    def table_windows(self, _request: Request, table: int, **_kwargs: int) -> Response:
        watermarks = Watermark.objects.of_cursor(self.mapping(table).pk)
        records = LoadRecord.objects.filter(watermark__in=watermarks)
        return paged(self, records, WindowSerializer)

    @extend_schema(
        description=_("Copy a range of a table's cursor again. Its watermark stays where it is."),
        parameters=[KEY_HEADER],
        request=RangeSerializer,
        responses={202: RunSerializer},
    )
    @action(**_OF_TABLE, methods=["post"], url_path="tables/<int:table>/range")
    def table_range(self, request: Request, table: int, **_kwargs: int) -> Response:
        mapping, asked = self.mapping(table), valid(RangeSerializer(data=request.data))
        options = {"only_tables": [mapping.pk], "cursor_range": asked.validated_data}
        return queued(
            request, lambda: actions.queue_run(self.get_object(), {}, Trigger.API, **options)
        )
