"""The audit page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from common.controls import filter_controls
from common.paging import LatestFirst, page_of
from teams import access, audit
from teams.models import Role


def event_list(request: HttpRequest) -> HttpResponse:
    filters = audit.EventFilter(request.GET, audit.events())
    found = filters.qs if filters.is_valid() else audit.events().none()
    fields = filter_controls(filters)
    names = [*access.projects(Role.ADMIN).values_list("name", flat=True), *audit.deleted_projects()]
    fields["project"].offer([("", _("Any")), *((name, name) for name in dict.fromkeys(names))])
    context = {
        "page": page_of(found, request, LatestFirst),
        "fields": fields.values(),
        "filtered": any(field.value for field in fields.values()),
    }
    return render(request, "teams/audit.html", context)
