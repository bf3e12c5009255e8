"""Paging by position, for pages and API alike. It never counts rows, so it is flat in time."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request


class ById(CursorPagination):
    ordering = "id"
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 500

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> Any:
        try:
            return super().paginate_queryset(queryset, request, view)
        except ValidationError, ValueError:
            raise NotFound(self.invalid_cursor_message) from None


def _ordered(ordering: str) -> type[ById]:
    return type("Ordered", (ById,), {"ordering": ordering})


ByName = _ordered("name")
ByPosition = _ordered("position")
ByUsername = _ordered("username")
LatestFirst = _ordered("-id")
LatestQueuedFirst = _ordered("-queued_at")
LatestVersionFirst = _ordered("-number")


@dataclass(frozen=True)
class Page:
    items: list[Any]
    previous: str | None
    next: str | None


def page_of(queryset: QuerySet[Any], request: HttpRequest, order: type[ById]) -> Page:
    paginator = order()
    try:
        items = paginator.paginate_queryset(queryset, Request(request))
    except NotFound:
        raise Http404 from None
    return Page(items, paginator.get_previous_link(), paginator.get_next_link())
