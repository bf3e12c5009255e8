from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_filters import CharFilter, FilterSet
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from common.api import describe_list, get, post, shape
from common.validation import StrictSerializer, blame, valid
from datasources.models import Datasource
from datasources.serializers import (
    ConnectionSerializer,
    DatasourceSerializer,
    TableQuerySerializer,
    refusal,
)
from engine.connectors import KINDS, connector_class
from engine.errors import SyncError
from engine.plans import ReadPlan
from engine.schema import Column, TableName
from teams import audit
from teams.access import visible


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(**options))


_Server = shape("Server", server=serializers.CharField())
_Tables = shape("Tables", schemas=_texts(), tables=_texts())
_Column = shape(
    "SourceColumn",
    name=serializers.CharField(),
    type=serializers.CharField(),
    nullable=serializers.BooleanField(),
    comment=serializers.CharField(required=False),
)
_Columns = shape(
    "Columns",
    columns=_Column(many=True),
    comment=serializers.CharField(),
    primary_key=_texts(),
    unique_keys=serializers.ListField(child=_texts()),
)
_Sample = shape(
    "Sample", columns=_Column(many=True), rows=serializers.ListField(child=_texts(allow_null=True))
)
_Setting = shape(
    "Setting",
    **{name: serializers.CharField() for name in ("name", "label", "default")},
    **{name: serializers.BooleanField() for name in ("required", "secret")},
    choices=_texts(),
)
Kind = shape(
    "Kind",
    kind=serializers.CharField(),
    label=serializers.CharField(),
    settings=_Setting(many=True),
)


class QuerySerializer(StrictSerializer):
    query = serializers.CharField()


class DatasourceFilter(FilterSet):  # type: ignore[misc]
    project = CharFilter("project__name")

    class Meta:
        model = Datasource
        fields = ["name", "kind"]


@describe_list(
    gettext_lazy(
        "The databases and file stores that jobs read and write. Secrets are never sent back."
    )
)
class DatasourceViewSet(viewsets.ModelViewSet[Datasource]):
    queryset = Datasource.objects.select_related("project")
    serializer_class = DatasourceSerializer
    filterset_class = DatasourceFilter

    def get_queryset(self) -> QuerySet[Datasource]:
        return visible(super().get_queryset())

    def perform_destroy(self, instance: Datasource) -> None:
        audit.delete(instance)

    @get(gettext_lazy("Each kind of datasource, with its settings."), Kind(many=True), detail=False)
    def kinds(self, _request: Request) -> Response:
        return Response([described(kind, connector_class(kind)) for kind in KINDS])

    @post(
        gettext_lazy("Try a connection without saving it."),
        _Server,
        request=ConnectionSerializer,
        operation_id="connection_test",
        detail=False,
        url_path="test",
    )
    def test_unsaved(self, request: Request) -> Response:
        try:
            return Response({"server": valid(ConnectionSerializer(data=request.data)).test()})
        except SyncError as error:
            raise serializers.ValidationError(refusal(error)) from None

    @post(gettext_lazy("Connect, and say what answered."), _Server)
    def test(self, _request: Request, **_kwargs: int) -> Response:
        with self.get_object().connect() as connector:
            return Response({"server": connector.test()})

    @get(
        gettext_lazy("Its schemas, and the tables of one of them."),
        _Tables,
        parameters=[TableQuerySerializer],
    )
    def tables(self, request: Request, **_kwargs: int) -> Response:
        schema = _table_name(request, needs_table=False).schema
        with self.get_object().connect() as connector:
            return Response({"schemas": connector.schemas(), "tables": connector.tables(schema)})

    @get(gettext_lazy("A table's columns and keys."), _Columns, parameters=[TableQuerySerializer])
    def columns(self, request: Request, **_kwargs: int) -> Response:
        with self.get_object().connect() as connector:
            table = connector.describe_for_people(_table_name(request))
        keys = {"primary_key": table.primary_key, "unique_keys": table.unique_keys}
        columns = [_column(each) | {"comment": each.comment} for each in table.columns]
        return Response({"columns": columns, **keys, "comment": table.comment})

    @get(gettext_lazy("A table's first rows."), _Sample, parameters=[TableQuerySerializer])
    def sample(self, request: Request, **_kwargs: int) -> Response:
        return self._sample(ReadPlan(_table_name(request)))

    @post(gettext_lazy("A query's columns and first rows."), _Sample, request=QuerySerializer)
    def query(self, request: Request, **_kwargs: int) -> Response:
        query = valid(QuerySerializer(data=request.data)).validated_data["query"]
        with blame("query"):
            if not (system := self.get_object().system).speaks_sql:
                raise SyncError(_("%(system)s takes no SQL.") % {"system": _(system.label)})
            return self._sample(ReadPlan(query=query))

    def _sample(self, plan: ReadPlan) -> Response:
        with self.get_object().connect() as connector:
            sample = connector.sample(plan)
        return Response({"columns": list(map(_column, sample.columns)), "rows": sample.rows})


def described(kind: str, system: Any) -> dict[str, Any]:
    """A kind of datasource or of alert channel, as `Kind` has it."""
    settings = [
        {name: getattr(field, name) for name in ("name", "default", "required", "secret")}
        | {"label": _(field.label), "choices": [value for value, _label in field.choices]}
        for field in system.fields
    ]
    return {"kind": kind, "label": _(system.label), "settings": settings}


def _column(column: Column) -> dict[str, Any]:
    return {"name": column.name, "type": str(column.type), "nullable": column.nullable}


def _table_name(request: Request, *, needs_table: bool = True) -> TableName:
    query = valid(TableQuerySerializer(data=request.query_params)).validated_data
    if needs_table and not query["table"]:
        raise serializers.ValidationError({"table": [_("Name a table.")]})
    return TableName(query["table"], query["schema"])
