"""The routes of a job whose target follows its source."""

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api import get, paged, post, shape
from common.paging import LatestFirst
from common.validation import StrictSerializer, valid
from engine.drift.changes import ChangeKind, Remedy
from jobs.api import JobViewSet
from jobs.models import SchemaChange
from runs.models import Trigger
from runs.table_pauses import resolve_and_run

_Resolved = shape("Resolved", run=serializers.IntegerField(allow_null=True))


class SchemaChangeSerializer(serializers.ModelSerializer[SchemaChange]):
    table = serializers.IntegerField(source="mapping_id", allow_null=True)
    kind = serializers.CharField(help_text=", ".join(ChangeKind))
    run = serializers.IntegerField(source="run_id", allow_null=True)

    class Meta:
        model = SchemaChange
        fields = ["id", "table", "kind", "message", "sql", "run", "created_at"]


class RemedySerializer(StrictSerializer):
    remedy = serializers.ChoiceField(
        [each.value for each in Remedy], help_text=_("The one that the table's `paused` names.")
    )


class SchemaRoutes(JobViewSet):
    @get(
        _("The changes of schema in all of its tables, newest first."),
        SchemaChangeSerializer(many=True),
        pagination_class=LatestFirst,
    )
    def changes(self, _request: Request, **_kwargs: int) -> Response:
        return paged(self, self.get_object().schema_changes.all(), SchemaChangeSerializer)

    @get(
        _("One table's changes of schema, newest first."),
        SchemaChangeSerializer(many=True),
        pagination_class=LatestFirst,
        url_path="tables/<int:table>/changes",
    )
    def table_changes(self, _request: Request, table: int, **_kwargs: int) -> Response:
        return paged(self, self.mapping(table).schema_changes.all(), SchemaChangeSerializer)

    @post(
        _("Apply the remedy for a table's pause, and queue a run."),
        _Resolved,
        request=RemedySerializer,
        url_path="tables/<int:table>/resolve",
    )
    def table_resolve(self, request: Request, table: int, **_kwargs: int) -> Response:
        mapping, asked = self.mapping(table), valid(RemedySerializer(data=request.data))
        run = resolve_and_run(mapping, asked.validated_data["remedy"], Trigger.API)
        return Response({"run": run and run.pk})
