"""The routes of the history, and of one run."""

from collections.abc import Callable

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from common.api import describe_list, get, paged, post, shape
from common.paging import ById, LatestQueuedFirst
from common.validation import valid
from runs import actions
from runs.api.keys import KEY_HEADER, once
from runs.history.filters import RunFilter, listed_runs
from runs.history.log_search import FoundLineSerializer, LogSearchSerializer, find_line
from runs.history.logs import log_length, read_log
from runs.models import Difference, RejectedRow, Run, Trigger
from runs.serializers import (
    DifferenceSerializer,
    LogQuerySerializer,
    RejectedRowSerializer,
    RunSerializer,
    RunSummarySerializer,
)
from teams.access import visible

_Log = shape(
    "Log",
    text=serializers.CharField(),
    offset=serializers.IntegerField(help_text=_("Where to go on from.")),
    finished=serializers.BooleanField(),
)


@describe_list(_("Runs, newest first."))
class RunViewSet(viewsets.ReadOnlyModelViewSet[Run]):
    queryset = Run.objects.select_related("job").defer("job__findings")
    filterset_class = RunFilter
    pagination_class = LatestQueuedFirst

    def get_queryset(self) -> QuerySet[Run]:
        if self.action == "list":
            return listed_runs()
        return visible(super().get_queryset(), "job__project")

    def get_serializer_class(self) -> type[serializers.BaseSerializer[Run]]:
        return RunSummarySerializer if self.action == "list" else RunSerializer

    @post(_("Stop it, or take it out of the queue."), {202: RunSerializer})
    def stop(self, request: Request, **_kwargs: int) -> Response:
        actions.request_stop(self.get_object())
        return accepted(request, self.get_object())

    @post(
        _(
            "Run it again with the same values. Of a run that did not succeed, only what is left "
            "is run; if another run sees to that, the answer is that run."
        ),
        {202: RunSerializer},
        parameters=[KEY_HEADER],
    )
    def again(self, request: Request, **_kwargs: int) -> Response:
        run = self.get_object()
        return queued(request, lambda: actions.run_again(run, Trigger.API))

    @post(
        _("Queue a run of only those tables that did not succeed."),
        {202: RunSerializer},
        parameters=[KEY_HEADER],
    )
    def retry(self, request: Request, **_kwargs: int) -> Response:
        run = self.get_object()
        return queued(request, lambda: actions.retry_failed(run))

    @get(
        _("Its log from an offset on. Ask again with the new offset until it is finished."),
        _Log,
        parameters=[LogQuerySerializer],
    )
    def log(self, request: Request, **_kwargs: int) -> Response:
        # The run is read before its log, so that `finished` never hides the last lines.
        run, query = self.get_object(), valid(LogQuerySerializer(data=request.query_params))
        offset, end = query.validated_data["offset"], query.validated_data["end"]
        text, offset = read_log(run, offset, end)
        at_end = (end is not None and offset >= end) or (
            not run.is_active and offset >= log_length(run)
        )
        return Response({"text": text, "offset": offset, "finished": at_end})

    @get(
        _("The next line of its log that holds a text."),
        FoundLineSerializer,
        parameters=[LogSearchSerializer],
        url_path="log/find",
    )
    def find(self, request: Request, **_kwargs: int) -> Response:
        query = valid(LogSearchSerializer(data=request.query_params))
        return Response(find_line(self.get_object(), **query.validated_data))

    @get(
        _("The rows that it rejected, each with its column and its reason."),
        RejectedRowSerializer(many=True),
        pagination_class=ById,
    )
    def rejects(self, _request: Request, **_kwargs: int) -> Response:
        return paged(
            self, RejectedRow.objects.filter(table__run=self.get_object()), RejectedRowSerializer
        )

    @get(
        _("The rows in which a comparison found source and target to differ."),
        DifferenceSerializer(many=True),
        pagination_class=ById,
    )
    def differences(self, _request: Request, **_kwargs: int) -> Response:
        rows = Difference.objects.filter(table__run=self.get_object())
        return paged(self, rows, DifferenceSerializer)

    @post(
        _("Queue a repair of the tables in which a comparison found differences."),
        {202: RunSerializer},
        parameters=[KEY_HEADER],
    )
    def repair(self, request: Request, **_kwargs: int) -> Response:
        run = self.get_object()
        return queued(request, lambda: actions.repair(run, Trigger.API))


def queued(request: Request, queue: Callable[[], Run]) -> Response:
    (run,) = once(request, lambda: [queue()])
    return accepted(request, run)


def accepted(request: Request, run: Run) -> Response:
    headers = {"Location": reverse("api:run-detail", [run.pk], request=request)}
    return Response(RunSerializer(run).data, status.HTTP_202_ACCEPTED, headers=headers)
