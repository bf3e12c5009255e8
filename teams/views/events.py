"""The audit page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from common.controls import filter_controls
from common.filters import matching
from common.paging import LatestFirst, page_of
from teams import access, audit
from teams.models import Role


def event_list(request: HttpRequest) -> HttpResponse:
    filters = audit.EventFilter(request.GET, audit.events())
    fields = filter_controls(filters)
    names = [*access.projects(Role.ADMIN).values_list("name", flat=True), *audit.deleted_projects()]
    fields["project"].offer_names(dict.fromkeys(names), _("Any"))
    context = {
        "page": page_of(matching(filters), request, LatestFirst),
        "fields": fields.values(),
        "filtered": any(field.value for field in fields.values()),
    }
    return render(request, "teams/audit.html", context)
