"""The one place where a request is let in or kept out, for pages and API alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from django.conf import settings
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.module_loading import import_string
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from teams import access
from teams.models import Role


class Anyone(Enum):
    """Rules that no project has a say in."""

    AT_ALL = auto()
    SIGNED_IN = auto()
    SITE_ADMIN = auto()


Need = Role | Anyone


@dataclass(frozen=True)
class Rule:
    """What a route needs: `read` for GET, and `write`, if it differs, for the other methods.

    A role is needed in the project of the `model` that the URL's `pk` names, which `path` leads
    to. With no `pk` it is needed in any project, and the view narrows what it touches.
    """

    read: Need
    write: Need | None = None
    model: type[Model] | None = None
    path: str = "project"

    def need(self, method: str | None) -> Need:
        return self.read if method in SAFE_METHODS else self.write or self.read


_UNKNOWN_ROUTE = Rule(Anyone.SITE_ADMIN)


def admit(request: HttpRequest) -> None:
    """Raises unless the current user may make this request."""
    route = request.resolver_match
    assert route
    rule = import_string(settings.ROUTE_RULES).get(route.view_name, _UNKNOWN_ROUTE)
    need, project_id = rule.need(request.method), _project_of(rule, route.kwargs)
    request.__dict__["project_id"] = project_id
    if isinstance(need, Role):
        access.require(need, project_id)
    elif need is Anyone.SITE_ADMIN:
        access.require_site_admin()


def _project_of(rule: Rule, arguments: Mapping[str, Any]) -> int | None:
    if rule.model is None or "pk" not in arguments:
        return None
    # To an outsider, another project's things do not exist.
    rows = access.visible(rule.model._default_manager.filter(pk=arguments["pk"]), rule.path)
    for project_id in rows.order_by().values_list(rule.path, flat=True):
        return int(project_id)
    raise Http404


class PagePermissions:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with access.acting_as(request.user):
            return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, *_arguments: object) -> None:
        # The API knows its user only after it has read the request's token.
        if ApiPermissions not in getattr(getattr(view, "cls", None), "permission_classes", ()):
            admit(request)


class ApiPermissions(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:  # noqa: ARG002
        if not request.user.is_authenticated:
            return False
        access.act_as(request.user)
        admit(request._request)
        return True
