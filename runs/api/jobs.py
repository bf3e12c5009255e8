"""The routes of a job that need its runs and watermarks."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from common.api import describe_list, get, get_or_put, paged, post, shape
from common.paging import LatestFirst
from common.validation import blame, valid
from jobs.models import Job
from jobs.parameters.values import run_values
from runs import actions
from runs.api.keys import KEY_HEADER, once
from runs.api.runs import queued
from runs.api.schema_changes import SchemaRoutes
from runs.history.filters import JobFilter
from runs.models import Trigger
from runs.scheduling.backfills import backfill_times
from runs.scheduling.windows import reset_window
from runs.serializers import (
    BackfillSerializer,
    ComparisonRequestSerializer,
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
    source = CharFilter(method="reading")
    target = CharFilter("target__name")
    source_table = CharFilter("tables__source_table", distinct=True)
    target_table = CharFilter("tables__target_table", distinct=True)
    after = CharFilter("after__name")

    def reading(self, jobs: QuerySet[Job], _name: str, name: str) -> QuerySet[Job]:
        return jobs.filter(Q(source__name=name) | Q(more_sources__name=name)).distinct()


@describe_list(_("Form-built jobs, raw JSON jobs and SQL steps. Saving one also checks it."))
class RunnableJobViewSet(SchemaRoutes):
    filterset_class = ExactJobFilter

    def perform_destroy(self, instance: Job) -> None:
        actions.delete_job(instance)

    @post(
        _("Queue a run."),
        {202: RunSerializer},
        parameters=[KEY_HEADER],
        request=RunRequestSerializer,
    )
    def run(self, request: Request, **_kwargs: int) -> Response:
        job, asked = self._asked(RunRequestSerializer)
        options = {"only_tables": asked["tables"], "scheduled_for": asked["scheduled_for"]}
        given, options["allow_shrink"] = asked["parameters"], asked["allow_shrink"]
        return queued(request, lambda: actions.queue_run(job, given, Trigger.API, **options))

    @post(
        _("Queue a comparison of its targets with their sources."),
        {202: RunSerializer},
        parameters=[KEY_HEADER],
        request=ComparisonRequestSerializer,
    )
    def compare(self, request: Request, **_kwargs: int) -> Response:
        asked = valid(ComparisonRequestSerializer(data=request.data)).validated_data
        job, asked["only_tables"] = self.get_object(), asked.pop("tables")
        return queued(request, lambda: actions.queue_comparison(job, Trigger.API, **asked))

    @post(
        _("Queue a run for each time of its schedule in a range, or for each midnight."),
        {202: _Queued},
        parameters=[KEY_HEADER],
        request=BackfillSerializer,
    )
    def backfill(self, request: Request, **_kwargs: int) -> Response:
        job, asked = self._asked(BackfillSerializer)
        runs = once(request, lambda: actions.backfill(job, **asked))
        times = set(backfill_times(job, asked["since"], asked["until"]))
        skipped = sorted(times - {run.scheduled_for for run in runs})
        answer = _Queued({"runs": [run.pk for run in runs], "skipped": skipped})
        return Response(answer.data, status.HTTP_202_ACCEPTED)

    @post(_("Stop each of its runs that has not ended."), {202: _Stopped})
    def stop(self, _request: Request, **_kwargs: int) -> Response:
        stopped = actions.stop_all(self.get_object())
        return Response({"stopped": stopped}, status.HTTP_202_ACCEPTED)

    @get_or_put(
        _("Where its next ${start_time} and ${start_id} lie. PUT moves them; {} starts afresh."),
        WindowMarkSerializer(many=True),
        request=WindowMarkSerializer,
    )
    def window(self, request: Request, **_kwargs: int) -> Response:
        job = self.get_object()
        if request.method == "PUT":
            reset_window(job, **valid(WindowMarkSerializer(data=request.data)).validated_data)
        return Response(WindowMarkSerializer(listed_watermarks(job), many=True).data)

    @get_or_put(
        _("How far a table has been copied. PUT resets it to a value; {} starts afresh."),
        MarkSerializer(many=True),
        request=ResetSerializer,
        url_path="tables/<int:table>/marks",
    )
    def table_marks(self, request: Request, table: int, **_kwargs: int) -> Response:
        mapping = self.mapping(table)
        if request.method == "PUT":
            with blame("after"):
                reset_mark(mapping, **valid(ResetSerializer(data=request.data)).validated_data)
        return Response(MarkSerializer(Watermark.objects.of_cursor(mapping.pk), many=True).data)

    @get(
        _("The ranges of its cursor that a table's runs have copied, newest first."),
        WindowSerializer(many=True),
        pagination_class=LatestFirst,
        url_path="tables/<int:table>/windows",
    )
    def table_windows(self, _request: Request, table: int, **_kwargs: int) -> Response:
        watermarks = Watermark.objects.of_cursor(self.mapping(table).pk)
        records = LoadRecord.objects.filter(watermark__in=watermarks)
        return paged(self, records, WindowSerializer)

    @post(
        _("Copy a range of a table's cursor again. Its watermark stays where it is."),
        {202: RunSerializer},
        parameters=[KEY_HEADER],
        request=RangeSerializer,
        url_path="tables/<int:table>/range",
    )
    def table_range(self, request: Request, table: int, **_kwargs: int) -> Response:
        mapping, asked = self.mapping(table), valid(RangeSerializer(data=request.data))
        options = {"only_tables": [mapping.pk], "cursor_range": asked.validated_data}
        return queued(
            request, lambda: actions.queue_run(self.get_object(), {}, Trigger.API, **options)
        )

    def _asked(self, kind: type[serializers.Serializer[Any]]) -> tuple[Job, dict[str, Any]]:
        """The job, and a valid request for runs of it."""
        job, asked = self.get_object(), valid(kind(data=self.request.data)).validated_data
        with blame("parameters"):
            run_values(job, asked["parameters"])
        return job, asked
