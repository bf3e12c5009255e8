from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from common.confirmation import is_confirmed
from common.controls import posted, searched
from common.filters import containing
from common.paging import ByName, page_of
from common.redirects import after_saving, try_to_delete
from common.validation import valid_or_told
from datasources.forms import DatasourceForm
from datasources.models import Datasource
from datasources.serializers import (
    ConnectionSerializer,
    DatasourceSerializer,
    TableQuerySerializer,
    refusal,
)
from engine.errors import SyncError
from engine.plans import ReadPlan
from engine.schema import TableName
from teams import audit
from teams.access import current, visible
from teams.models import Role

_LISTED_TABLES = 500


def datasource_list(request: HttpRequest) -> HttpResponse:
    datasources = visible(Datasource.objects.select_related("project"))
    search = searched(request)
    page = page_of(datasources.filter(containing("name", search)), request, ByName)
    return render(request, "datasources/list.html", {"page": page, "search": search})


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    saved = None if pk is None else get_object_or_404(Datasource, pk=pk)
    form, answer = DatasourceForm(saved, posted(request)), ""
    action = request.POST.get("action")
    confirm = is_confirmed(form.typed)
    if action == "save" or confirm:
        data = {"name": form.name, "version": form.version, **form.sharing, **form.connection}
        serializer = DatasourceSerializer(saved, data=data | {"confirm": confirm})
        if serializer.is_valid():
            return after_saving(request, serializer.save())
        form.errors = serializer.errors
    elif action == "test":
        connection = ConnectionSerializer(saved, data=form.connection)
        try:
            answer = connection.test() if connection.is_valid() else ""
            form.errors = connection.errors
        except SyncError as error:
            form.errors = refusal(error)
    return render(
        request, "datasources/form.html", {"form": form, "answer": answer, "lead": _("Connected")}
    )


def browse(request: HttpRequest, pk: int) -> HttpResponse:
    datasource = get_object_or_404(Datasource, pk=pk)
    context: dict[str, Any] = {"datasource": datasource}
    search = searched(request).casefold()
    try:
        query = valid_or_told(TableQuerySerializer(data=request.GET))
        name = context["name"] = TableName(*map(query.validated_data.get, ("table", "schema")))
        with datasource.connect() as connector:
            context["server"] = connector.test()
            context["schemas"] = connector.schemas()
            tables = [each for each in connector.tables(name.schema) if search in each.casefold()]
            context |= {"tables": tables[:_LISTED_TABLES], "unlisted": len(tables[_LISTED_TABLES:])}
            if name.name:
                table = context["table"] = connector.describe_for_people(name)
                context["unique"] = {column for key in table.unique_keys for column in key}
                if current().has(Role.OPERATOR, datasource.project_id):
                    context["sample"] = connector.sample(ReadPlan(name))
    except SyncError as error:
        context["error"] = str(error)
    return render(request, "datasources/browse.html", context)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    datasource = get_object_or_404(Datasource, pk=pk)
    return try_to_delete(request, datasource, audit.delete, "datasource-list")
